import pytest

from graphmind_jax.core.requests import Completion, Select
from tests.methods.harness import run, script

COST, CHANGE = "The pens cost 6 * 3 = 18.", "He gets 50 - 18 = 32. The answer is 32."


def selects(done):
    return [request for request in done.requests if isinstance(request, Select)]


def steps(done):
    return done.result.details["graph"]["steps"]


def test_the_loop_selects_concludes_and_expands_until_an_answer():
    done = run("graphmind", script(conclude=[COST, CHANGE]))
    assert [len(select.graph.steps) for select in selects(done)] == [0, 1]
    assert [(step["theorem"], step["uses"]) for step in steps(done)] == [
        ("t0", [0]),
        ("t0", [1, 3]),
    ]
    assert steps(done)[1]["text"] == "He gets 50 - 18 = 32."
    assert (done.result.answer, done.result.paths, done.result.fallbacks) == ("32", 1, ())


def test_each_prompt_extends_the_last_and_ends_with_the_selected_theorem():
    first, second = run("graphmind", script(conclude=[COST, CHANGE])).chats()
    assert second.messages[:-1] == first.messages[:-1]
    assert first.prefill == "Hint: Theorem 0.\n"
    assert second.prefill == f"{first.prefill}{COST}\nHint: Theorem 0.\n"


@pytest.mark.parametrize(
    ("reply", "answer"), [("18.", "18"), ("So the answer is 18.", "18"), ("", None)]
)
def test_the_answer_that_is_asked_for_completes_our_sentence(reply, answer):
    done = run("graphmind", script(conclude=COST, answer=reply), max_inference_steps=1)
    assert done.chats("answer")[0].prefill.endswith(f"{COST}\nThe answer is")
    assert (done.result.answer, done.result.paths) == (answer, answer is not None)
    assert "unmarked_answer" not in done.result.fallbacks


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        (Completion("50 - 1", "length"), None),
        (Completion("32.\nThat is 50 - 1", "length"), "32"),
        (Completion("First the pens cost 6 * 3 = 18, leaving 32."), "32"),
    ],
)
def test_other_replies_are_not_passed_off_as_the_end_of_our_sentence(reply, answer):
    done = run("graphmind", script(conclude=COST, answer=[reply]), max_inference_steps=1)
    assert done.result.answer == answer


@pytest.mark.parametrize("ending", ["So the correct answer is 32.", "#### 32", "\\boxed{32}"])
def test_any_statement_of_the_answer_ends_the_loop_and_stays_out_of_the_graph(ending):
    done = run("graphmind", script(conclude=f"He gets 50 - 6 * 3 = 32.\n{ending}"))
    assert (done.result.answer, len(done.chats()), done.result.fallbacks) == ("32", 1, ())
    assert steps(done)[0]["text"] == "He gets 50 - 6 * 3 = 32."


@pytest.mark.parametrize("step", ["He is left with \\boxed{32} dollars.", "50 - 18 = \\boxed{32}"])
def test_a_box_inside_a_step_is_part_of_it(step):
    assert steps(run("graphmind", script(conclude=step)))[0]["text"] == step


def test_the_step_limit_asks_for_an_answer_and_is_counted():
    done = run(
        "graphmind",
        script(conclude=[COST, "18 + 1 = 19", "19 + 1 = 20"], answer="The answer is 18."),
        max_inference_steps=3,
    )
    assert (len(steps(done)), done.result.answer, done.result.fallbacks) == (
        3,
        "18",
        ("step_limit",),
    )


@pytest.mark.parametrize("restated", ["So it is 3 * 6 = 18.", "The pens cost $18.", ""])
def test_a_step_that_adds_nothing_ends_the_loop(restated):
    done = run("graphmind", script(conclude=[COST, restated], answer="The answer is 18."))
    assert (len(done.chats("conclude")), done.result.fallbacks) == (2, ("answer_requested",))


@pytest.mark.parametrize(
    "idle", ["Bo's pens cost 3 * 6 = 18.", "Now take the $18 from what he pays."]
)
def test_a_step_with_old_numbers_but_new_words_does_not_end_the_loop(idle):
    assert run("graphmind", script(conclude=[COST, idle, CHANGE])).result.answer == "32"


@pytest.mark.parametrize(
    "work",
    [
        ["Half of the pens is 6 / 2 = 3.", "A red pen costs $3.", "A blue pen costs $3."],
        [COST, "Let x + y = 18.", "Then x - 1 = 18."],
    ],
)
def test_a_given_number_or_an_equation_in_unknowns_restates_no_result(work):
    assert run("graphmind", script(conclude=[*work, CHANGE])).result.answer == "32"


@pytest.mark.parametrize(
    ("reply", "step"),
    [
        (f"{COST} {CHANGE}", COST),
        (f"He buys pens. {COST} The answer is 50 - 18 = 32.", f"He buys pens. {COST}"),
        (
            "The pens cost:\n\\[\n6 \\times 3 = 18\n\\]\nNext, subtract.",
            "The pens cost: 6 * 3 = 18",
        ),
        (
            "**Step 1:** \\(\\frac{6}{2} \\cdot 3 = \\$9\\). So 9 + 1 = 10.",
            "Step 1: (6/2) * 3 = $9.",
        ),
    ],
)
def test_a_step_ends_with_its_first_calculation(reply, step):
    done = run("graphmind", script(conclude=[reply, CHANGE]))
    assert (steps(done)[0]["text"], done.result.fallbacks) == (step, ("several_steps",))


def test_a_branch_that_never_forks_is_counted():
    assert joined([COST, CHANGE] * 2, mappings="2").result.fallbacks == ("duplicate_branch",)


def test_a_whole_solution_in_one_reply_is_cut_to_its_first_step():
    done = run(
        "graphmind", script(conclude=[f"{COST}\n{CHANGE}", "50 - 18 = 32\nThe answer is 32."])
    )
    assert (len(steps(done)), done.result.fallbacks) == (2, ("several_steps",))


def test_the_ablations_change_only_the_policy():
    model = script(conclude=CHANGE)
    runs = [run("graphmind_mean", model), run("graphmind", model, selection="random")]
    assert [selects(done)[0].policy for done in runs] == ["mean", "random"]
    assert runs[0].chats() == runs[1].chats()


def joined(replies, **settings):
    model = script(conclude=replies, conditions=settings.pop("conditions", ""))
    return run("graphmind_sot", model, **{"betti": "0", "mappings": "1"} | settings)


def test_auxiliary_conditions_become_nodes_unless_they_invent_a_number():
    done = joined([CHANGE], betti="2", conditions="1. The pens cost 6 * 3 = 17.\n2. Tax is $9.")
    assert selects(done)[1].graph.conditions[2:] == (COST, "How much change does he get?")
    assert done.result.fallbacks == ("condition_rejected",)


def test_wrong_arithmetic_is_repaired_along_with_the_answer():
    replies = ["The pens cost 6 * 3 = 19.", "He gets 50 - 18 = 33. The answer is 33."]
    done = joined(replies)
    assert done.chats()[1].prefill.splitlines()[1] == COST
    assert done.result.answer == "32"
    assert joined(replies, check_arithmetic=False, check_numbers=False).result.answer == "33"


def test_without_repair_a_wrong_step_is_retried_with_the_next_theorem():
    done = joined(["The pens cost 6 * 3 = 19.", COST, CHANGE], repair=False)
    assert [step["theorem"] for step in steps(done)] == ["t1", "t0"]


def test_a_step_that_adds_nothing_is_retried_with_the_next_theorem():
    done = joined([COST, COST, CHANGE])
    assert [step["theorem"] for step in steps(done)] == ["t0", "t1"]
    assert (done.result.answer, done.result.fallbacks) == ("32", ())


def test_a_number_with_no_source_fails_its_step():
    replies = ["The pens cost 6 * 9 = 54. The answer is 54.", COST, CHANGE]
    assert joined(replies).result.answer == "32"
    assert joined(replies, check_numbers=False).result.answer == "54"
    kept = joined(replies, step_retries=0).result
    assert kept.details["branches"][0]["faults"] == ["9 has no source"]
    assert kept.fallbacks == ("inexact_step_kept", "no_exact_branch")


def test_minimality_prunes_what_the_answer_does_not_need():
    replies = ["Also 50 + 6 = 56.", COST, CHANGE]
    assert [step["uses"] for step in steps(joined(replies))] == [[0], [1, 3]]
    assert len(steps(joined(replies, minimality=False))) == 3


def test_a_branch_shares_the_steps_that_it_repeats_and_then_forks():
    other = ["It is 3 * 6 = 18.", "Half is 18 / 2 = 9.", "So 50 - 9 = 41. The answer is 41."]
    done = joined([COST, CHANGE, *other], mappings="2")
    assert [chat.prefill[-3] for chat in done.chats()] == ["0", "0", "1", "1", "0"]
    first, second = (branch["graph"]["steps"] for branch in done.result.details["branches"])
    assert first[0] == second[0]
    assert (done.result.answer, done.result.paths) == ("32", 2)  # The smaller of two exact ones.


def test_agreement_stops_early_and_outranks_size():
    short, long = "6 * 3 = 18. The answer is 18.", "50 - 6 * 3 = 32. The answer is 32."
    replies = [short, COST, CHANGE, long]
    done = joined(replies, mappings="5")
    assert (done.result.answer, done.result.paths) == ("32", 3)
    assert joined(replies, mappings="5", early_stop=False).result.paths == 5


def test_as_advice_the_theorem_follows_the_problem_and_the_rest_is_cots_prompt():
    first, second = run("graphmind", script(conclude=[COST, CHANGE]), hints="advice").chats()
    (plain,) = run("cot", script(solve=CHANGE)).chats()
    assert first.messages[:-1] == plain.messages[:-1]
    assert first.messages[-1].content.startswith(plain.messages[-1].content)
    assert first.messages[-1].content.endswith("Theorem 0.")
    assert (second.messages[:-1], second.prefill) == (first.messages, f"{COST}\n")


@pytest.mark.parametrize("method", ["graphmind", "graphmind_sot"])
@pytest.mark.parametrize(("confidence", "taken"), [(0.5, 1), (0.95, 2), (1, 3)])
def test_a_sure_selector_ends_the_loop_but_never_before_a_step(method, confidence, taken):
    model = script(conclude=[COST, "He gets 50 - 18 = 32.", "The answer is 32."], answer="32.")
    plain = {"betti": "0", "mappings": "1"} if method == "graphmind_sot" else {}
    done = run(method, model, stops=(1.0, 0.9, 1.0), stop_confidence=confidence, **plain)
    assert (len(done.chats("conclude")), done.result.answer) == (taken, "32")
    assert done.result.details["graph"].get("stopped_by_selector", False) == (taken < 3)
    assert "step_limit" not in done.result.fallbacks


@pytest.mark.parametrize("name", ["graphmind", "graphmind_sot"])
def test_a_state_with_no_candidate_still_gets_an_answer(name, monkeypatch):
    monkeypatch.setattr("tests.methods.harness.THEOREMS", ())
    assert run(name, lambda chat: "50 - 6 * 3 = 32. The answer is 32.").result.answer == "32"

import json

import pytest

from graphmind_jax.core.machine import from_plan
from graphmind_jax.core.problem import AnswerKind, Example, Problem
from graphmind_jax.core.requests import Completion
from graphmind_jax.methods.baselines import active_prompt
from tests.methods.harness import drive, last_message, run, script


def says(*values):
    return [f"Working {n}. The answer is {value}." for n, value in enumerate(values)]


def test_few_shot_cot_is_one_call_and_zero_shot_is_two():
    few = run("cot", script(solve=says(32)))
    assert (few.result.answer, few.result.paths, len(few.chats())) == ("32", 1, 1)
    zero = run("cot", script(reason="It is 50 - 18.", answer="The answer is 32."), shots=0)
    assert (zero.result.answer, zero.result.paths) == ("32", 1)
    assert "It is 50 - 18." in [message.content for message in zero.chats("answer")[0].messages]


def test_self_consistency_votes_over_five_chains_requested_together():
    done = run("cot_sc", script(solve=[*says(7, 32, "$32.00", 9), "No idea."]))
    assert (done.result.answer, done.result.paths) == ("32", 4)
    assert [[chat.n for chat in batch] for batch in done.batches] == [[5]]


def test_the_calculator_cuts_at_the_first_error_and_continues_from_the_right_value():
    wrong = "They cost 6 * 3 = 19.\nHe gets 50 - 19 = 31.\nThe answer is 31."
    model = script(solve=wrong, **{"continue": "He gets 50 - 18 = 32.\nThe answer is 32."})
    done = run("cot_calc", model)
    assert done.chats("continue")[0].prefill == "They cost 6 * 3 = 18.\n"
    assert (done.result.answer, done.result.details["repairs"]) == ("32", 1)


def test_a_corrected_line_that_holds_the_answer_needs_no_further_call():
    done = run("cot_calc", script(solve="He gets 50 - 18 = 33. The answer is 33."))
    assert (done.result.answer, len(done.chats())) == ("32", 1)
    assert done.result.details["solution"] == "He gets 50 - 18 = 32. The answer is 32."


def test_a_corrected_line_that_only_opens_with_a_marker_is_continued():
    wrong = "Answer: The pens cost 6 * 3 = 19.\nHe gets 50 - 19 = 31.\nThe answer is 31."
    model = script(**{"solve": wrong, "continue": "He gets 50 - 18 = 32.\nThe answer is 32."})
    assert run("cot_calc", model).result.answer == "32"


def test_the_calculator_is_cot_while_the_arithmetic_holds():
    model = script(solve="50 - 6 * 3 = 32\nThe answer is 32.")
    assert run("cot_calc", model).requests == run("cot", model).requests


def test_tot_follows_the_most_voted_plan_and_solution():
    votes = ['{"best": 2}'] * 3 + ["I like plan 1"] * 2 + ['{"best": 5}', *["Solution 3"] * 4]
    model = script(plan=[f"Plan: p{n}" for n in range(5)], vote=votes, solve=says(1, 2, 3, 4, 5))
    done = run("tot", model)
    assert all(last_message(chat).endswith("p1") for chat in done.chats("solve"))
    assert (done.result.answer, done.result.paths, len(done.chats())) == ("3", 5, 20)


def test_tot_asks_for_a_plan_last_and_counts_one_that_is_cut_short():
    plans = [Completion("First add", "length"), *["Plan: add"] * 4]
    done = run("tot", script(plan=plans, vote=['{"best": 2}'], solve=says(1)))
    assert last_message(done.chats("plan")[0]).endswith("Do not solve it.")
    assert done.result.fallbacks == ("plan_truncated",)


def test_got_aggregates_the_best_three_and_refines_the_best():
    scores = [f'{{"score": {n}}}' for n in (2, 5, 4, 3, 1, 9, 1, 1, 9, 1, 1, 1)]
    model = script(
        generate=says(1, 2, 3, 4), aggregate=says(5, 6, 7, 8), refine=says(9), score=scores
    )
    done = run("got", model)
    merged = last_message(done.chats("aggregate")[0])
    assert [f"answer is {n}." in merged for n in (1, 2, 3, 4)] == [False, True, True, True]
    assert "answer is 6." in last_message(done.chats("refine")[0])
    assert (done.result.answer, done.result.paths) == ("6", 12)  # The incumbent survives a tie.
    assert done.result.fallbacks == ("scores_tied",)


@pytest.mark.parametrize(("solved", "fallbacks"), [((1, 1, 3), ()), ((1, 2, 3), ("scores_tied",))])
def test_a_tie_counts_only_between_different_answers_at_the_top(solved, fallbacks):
    votes = [f'{{"best": {n}}}' for n in (1, 2, 2, 1, 3)]
    model = script(plan=["Plan: p"], vote=votes * 2, solve=says(*solved, 4, 5))
    result = run("tot", model).result
    assert (result.answer, result.fallbacks) == ("1", fallbacks)


def parts(count):
    chained = [{"question": f"q{n}?", "answer": n, "needs": [n]} for n in range(count)]
    return json.dumps({"parts": chained})


def test_aot_contracts_until_the_question_is_atomic():
    model = script(
        solve=says(1, 2, 3, 4),
        decompose=[parts(3), parts(2)],
        contract=["Simpler problem: Easier?", "Easiest?"],
        ensemble=says(4),
    )
    done = run("aot", model)
    assert [last_message(chat) for chat in done.chats("solve")[2:]] == ["Easier?", "Easiest?"]
    known = last_message(done.chats("contract")[0])
    assert "q0? 0" in known and "q1?" not in known
    assert (done.result.answer, done.result.paths, done.result.fallbacks) == ("4", 4, ())


def test_one_round_aot_is_six_calls_and_defaults_to_the_direct_solution():
    model = script(solve=says(1, 2, 3), decompose=parts(5), contract="Easier?", ensemble=says(9))
    done = run("aot", model, aot_depth=1)
    assert (done.result.answer, done.result.paths, len(done.chats())) == ("1", 3, 6)
    assert done.result.fallbacks == ("ensemble_disagrees",)


def test_active_prompt_teaches_with_the_most_uncertain_question():
    training = [
        Example(Problem(name, f"{name}?"), "8", "It is 4*2 = <<4*2=8>>8.\n#### 8")
        for name in ("sure", "torn", "lost")
    ]

    def model(chat):
        spread = {"sure?": 1, "torn?": 2, "lost?": 4}[last_message(chat)]
        return f"The answer is {chat.sample % spread}."

    config = active_prompt.ActivePromptConfig(shots=2, active_samples=4)
    chosen = drive(from_plan(lambda e: active_prompt.select_exemplars(config, e)), training, model)
    assert len(chosen.chats()) == 12
    done = run("active_prompt", script(solve=says(32)), exemplars=chosen.result.exemplars)
    shown = [message.content for message in done.chats()[0].messages[1:-1]]
    rationale = "It is 4*2 = 8.\nThe answer is 8."
    assert shown == ["lost?", rationale, "torn?", rationale]


def test_active_prompt_writes_a_program_out_with_its_results():
    problem = Problem("p", "What is the growth?", AnswerKind.FINQA)
    training = [Example(problem, "0.25", program="subtract(5, 4), divide(#0, 4)")]
    config = active_prompt.ActivePromptConfig(active_samples=2)
    plan = from_plan(lambda e: active_prompt.select_exemplars(config, e))
    (chosen,) = drive(plan, training, lambda chat: "The answer is 3.").result.exemplars
    assert chosen.steps == ("The difference is 5 - 4 = 1.", "The ratio is 1 / 4 = 0.25.")


def test_a_narrow_margin_is_more_uncertain():
    narrow, wide = ["Yes", "No"] * 5, ["Yes"] * 9 + ["No"]
    assert active_prompt.uncertainty(narrow) > active_prompt.uncertainty(wide)

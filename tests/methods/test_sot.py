import functools
import json
import random
from dataclasses import replace

import pytest

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.problem import AnswerKind, Problem
from graphmind_jax.core.requests import Completion
from graphmind_jax.methods import registry, sot, structured
from graphmind_jax.methods.exemplars import exemplars_for
from graphmind_jax.methods.prompting import answer_form, numbered
from graphmind_jax.methods.sot_prompts import read_conditions
from tests.methods.harness import last_message, run, script

RESOLUTIONS = ["The answer is 1.", "a\nb\nThe answer is 2.", "a\nThe answer is 3."]


def reviewed(exact=(False, True, True), best=1):
    return json.dumps({"exact": exact, "best": best})


def model(**changes):
    facts = "\n".join(f"{n + 1}. Fact {n}." for n in range(10))
    return script(**{"conditions": facts, "resolve": RESOLUTIONS, "review": reviewed()} | changes)


def test_algorithm_1_at_the_papers_settings_takes_three_requests():
    done = run("sot", model())
    assert [(each.stage, each.n) for each in done.requests] == [
        *(("conditions", 1), ("resolve", 3), ("review", 1))
    ]
    assert done.result.details["sot"]["conditions"] == [f"Fact {n}." for n in range(7)]
    # The first is shortest and preferred, but inexact. The others tie.
    result = done.result
    assert (result.answer, result.paths, result.fallbacks) == ("3", 3, ("scores_tied",))


@pytest.mark.parametrize("kind", AnswerKind)
def test_the_stages_share_one_conversation_whose_example_has_seven_conditions(kind):
    (example,) = exemplars_for(Problem("", "", kind), 1)
    problem, solution = example.problem, example.solution
    asking, solving, reviewing = run("sot", model(resolve=solution), problem).requests[:3]
    assert asking.messages[2].content.splitlines()[-1].startswith("7. ")
    assert solving.messages[:-2] == asking.messages
    assert reviewing.messages[:-1] == solving.messages[:-1]
    assert solving.messages[-2].content.endswith("7. Fact 6.")
    assert answer_form(problem) in last_message(solving)


def test_the_score_outranks_length():
    result = run("sot", model(review=reviewed(best="Solution 2"))).result
    assert (result.answer, result.fallbacks) == ("2", ())


def test_analyse_estimates_only_what_is_auto():
    estimate = model(analyse='{"conditions": 2, "approaches": 5}')
    done = run("sot", estimate, betti="auto", mappings="1")
    assert (len(done.result.details["sot"]["conditions"]), len(done.chats("resolve"))) == (2, 1)


def test_repeated_conditions_and_a_lack_of_exact_resolutions_are_counted():
    replies = model(conditions="1. Same.\n2. Same.", review=reviewed(exact=[False] * 3))
    result = run("sot", replies, betti="2").result
    assert result.details["sot"]["conditions"] == ["Same."]
    assert result.fallbacks == ("conditions_missing", "no_exact_resolution")


def test_a_repeated_or_unanswered_resolution_is_not_reviewed():
    replies = model(
        resolve=["The answer is 4.", "Hm.", "The answer is 4."],
        review='{"exact": true, "best": 1}',
    )
    done = run("sot", replies)
    assert "Solution 2" not in last_message(done.chats("review")[0])
    marks = [(c["exact"], c["score"]) for c in done.result.details["sot"]["candidates"]]
    assert marks == [(True, 0), (None, None), (True, 0)]


@pytest.mark.parametrize(
    "reply", ["Fine.", reviewed(exact=[True]), reviewed(best=4), reviewed(["?"] * 3)]
)
def test_a_review_that_does_not_cover_every_resolution_is_never_guessed_at(reply):
    result = run("sot", model(review=reply)).result
    assert {each["exact"] for each in result.details["sot"]["candidates"]} == {None}
    assert result.fallbacks[:2] == ("review_retried", "review_unusable")


@pytest.mark.parametrize(
    ("stage", "stages", "asked", "answer"),
    [
        ("freeness", ["resolve", "review"], ["exact", "best"], "3"),
        ("exactness", ["conditions", "resolve", "review"], ["best"], "1"),
        ("scoring", ["conditions", "resolve", "review"], ["exact"], "3"),
    ],
)
def test_a_stage_can_be_ablated(stage, stages, asked, answer):
    done = run("sot", model(), skip_stages=(stage,))
    assert [each.stage for each in done.requests] == stages
    assert (done.requests[-1].schema["required"], done.result.answer) == (asked, answer)


SLIPS = [
    "6 * 3 = 20.\nThe answer is 30.",
    "6 * 3 = 18.\nThe answer is 32.",
    "So 6 * 3 = 20.\n#### 30",
]


@pytest.mark.parametrize(("check", "answer"), [("vote", "30"), ("arithmetic", "32")])
def test_our_checks_choose_without_a_review(check, answer):
    done = run("sot", model(resolve=SLIPS), exactness=check)
    assert (done.chats("review"), done.result.answer) == ([], answer)


def test_where_every_resolution_miscalculates_all_of_them_vote():
    slips = ["1 + 1 = 3. The answer is 3.", SLIPS[0], SLIPS[2]]
    result = run("sot", model(resolve=slips), exactness="arithmetic").result
    assert (result.answer, result.fallbacks) == ("30", ("no_exact_resolution",))


def test_without_minimality_the_first_valid_resolution_wins():
    assert run("sot", model(), skip_stages=("minimality",)).result.answer == "2"


def test_a_stage_can_be_replaced():
    def first(config, state):
        yield ()
        return replace(state, chosen=0)

    plan = functools.partial(sot.sot, stages=sot.STAGES | {"minimality": first})
    assert run(replace(sot.SOT, plan=plan), model()).result.answer == "1"


@pytest.mark.parametrize("bad", [{"betti": "many"}, {"mappings": "0"}, {"skip_stages": ("x",)}])
def test_bad_settings_name_their_flag(bad):
    with pytest.raises(GraphMindError, match=f"--{next(iter(bad))}"):
        sot.SotConfig(**bad)


SINGLE = json.dumps(
    {
        "conditions": ["Fact."],
        "resolutions": [{"solution": text, "exact": True} for text in RESOLUTIONS],
        "minimal": 2,
    }
)


def test_the_single_call_form():
    done = run("sot_single", script(syzygy=f"Here:\n```json\n{SINGLE}\n```"))
    result = done.result
    assert (result.answer, result.paths, result.fallbacks, len(done.chats())) == ("2", 3, (), 1)
    assert result.details["sot"]["chosen"] == 1


def test_a_single_call_that_ignores_the_format_is_counted():
    result = run("sot_single", script(syzygy="The answer is 5.")).result
    assert (result.answer, result.fallbacks) == ("5", ("syzygy_unstructured",))


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ('{"exact": true}', True),
        ("No gaps, so exact: yes", True),
        ("Not exact.", False),
        ("?", None),
    ],
)
def test_verdicts_are_read_tolerantly(text, verdict):
    assert structured.parse_verdict(text, "exact") is verdict


@pytest.mark.parametrize(
    ("text", "key", "value"),
    [
        ("Score (1-10): 8", "score", 8),
        ('{"score": 9, "reason": "This score reflects 2 clear steps"}', "score", 9),
        ('{"best": 3, "reason": "It is the best of the 5 plans"}', "best", 3),
        ("Plan 3 is the best, as it takes 2 steps.", "best", 3),
        ("7 out of 10", "score", 7),
        ("Either 3 or 4.", "score", None),
        ('{"score": 11}', "score", None),
    ],
)
def test_numbers_are_read_tolerantly_but_never_guessed(text, key, value):
    assert structured.parse_integer(text, key, range(1, 11)) == value


def test_a_denial_of_gaps_is_no_denial_of_exactness():
    assert structured.parse_verdict("The solution is exact, with no gaps.", "exact") is True


def test_latex_survives_json_whether_or_not_it_is_escaped():
    for text in (r'["\boxed{\frac{1}{2}}"]', r'["\\boxed{\\frac{1}{2}}"]'):
        assert structured.parse_json(text) == [r"\boxed{\frac{1}{2}}"]


@pytest.mark.parametrize(
    ("text", "finish"),
    [
        ("Sure! Here they are:\n\n1. It costs 3.\n\n2) 1.5 are left.\n\nShall I go on?", "stop"),
        ("- It costs 3.\n* 1.5 are left.", "stop"),
        ("**Condition 1:** It costs 3.\n**Condition 2:** 1.5 are left.", "stop"),
        ("Conditions:\nIt costs 3.\n1.5 are left.", "stop"),
        ("1. It costs 3.\r\n2. 1.5 are left.\r\n3. The total is 4", "length"),
    ],
)
def test_only_whole_items_are_conditions(text, finish):
    assert read_conditions(Completion(text, finish)) == ("It costs 3.", "1.5 are left.")


def test_any_list_of_conditions_is_read_back():
    draw = random.Random(0)
    words = ["x", "3", "1.5", "$y$", "-2", "\\frac{1}{2}", "is", "2.", "(A)", "é"]
    for _ in range(200):
        lines = (" ".join(draw.choices(words, k=4)) for _ in range(draw.randint(1, 12)))
        conditions = tuple(dict.fromkeys(lines))
        assert read_conditions(Completion(numbered(conditions))) == conditions


def test_the_single_call_never_chooses_what_it_marked_inexact():
    reply = SINGLE.replace('2.", "exact": true', '2.", "exact": false')
    result = run("sot_single", script(syzygy=reply)).result
    assert (result.answer, result.fallbacks) == ("1", ("syzygy_incomplete",))


@pytest.mark.parametrize("method", ["cot", "sot", "sot_single"])
@pytest.mark.parametrize(
    ("labels", "rule", "shows_no"),
    [(("aunt", "niece"), "", False), (("yes", "no"), "", True), (("a", "b"), "Apply it.", True)],
)
def test_labels_with_no_rule_and_no_verdict_are_shown_examples_that_name_something(
    method, labels, rule, shows_no
):
    problem = Problem("p", "Who is she?", AnswerKind.LABEL, choices=labels, instruction=rule)
    spec = registry.find(method)
    shown = " ".join(each.content for each in next(spec.plan(spec.config(), problem))[0].messages)
    assert ("The answer is No." in shown, "is northeast." in shown) == (shows_no, not shows_no)


def test_the_paper_makes_a_call_for_each_condition():
    model = script(
        conditions=["1. Pens cost 18.\n2. Too many.", "2. Pens cost 18.", "2. He pays 50."],
        resolve="The answer is 32.",
    )
    done = run("sot", model, betti=3, mappings=1, exactness="vote", conditions_at_once=False)
    assert [chat.prefill for chat in done.chats("conditions")] == ["", *["1. Pens cost 18.\n"] * 2]
    assert done.result.details["sot"]["conditions"] == ["Pens cost 18.", "He pays 50."]

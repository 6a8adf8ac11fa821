import functools
import json
from dataclasses import replace

import pytest

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.methods import sot, structured
from tests.methods.harness import last_message, run, script

RESOLUTIONS = ["The answer is 1.", "a\nb\nThe answer is 2.", "a\nThe answer is 3."]


def model(**changes):
    stages = {
        "condition": [f"Fact {n}." for n in range(10)],
        "resolve": RESOLUTIONS,
        "exactness": ['{"exact": false}', '{"exact": true}'],
        "score": '{"score": 8}',
    }
    return script(**stages | changes)


def test_algorithm_1_at_the_papers_settings():
    done = run("sot", model())
    shape = [(batch[0].stage, len(batch)) for batch in done.batches]
    assert shape == [("condition", 1)] * 7 + [("resolve", 3), ("exactness", 3), ("score", 3)]
    seen = [message.content for message in done.chats("condition")[-1].messages]
    assert all(f"Fact {n}." in seen for n in range(6))
    prompts = {last_message(chat) for chat in done.chats("resolve")}
    assert len(prompts) == 3 and all("7. Fact 6." in prompt for prompt in prompts)
    # The first is shortest but inexact; the others tie on score.
    assert (done.result.answer, done.result.paths, done.result.fallbacks) == (
        "3",
        3,
        ("scores_tied",),
    )


def test_the_score_outranks_length():
    scores = ['{"score": 10}', "Score: 9/10", '{"score": 4}']
    result = run("sot", model(score=scores)).result
    assert (result.answer, result.fallbacks) == ("2", ())


def test_analyse_estimates_only_what_is_auto():
    done = run(
        "sot", model(analyse='{"conditions": 2, "approaches": 5}'), betti="auto", mappings="1"
    )
    assert (len(done.chats("condition")), len(done.chats("resolve"))) == (2, 1)


def test_repeated_conditions_and_a_lack_of_exact_resolutions_are_counted():
    result = run("sot", model(condition="Same.", exactness="No."), betti="2").result
    assert result.details["sot"]["conditions"] == ["Same."]
    assert result.fallbacks == (
        "condition_retried",
        "condition_unusable",
        "scores_tied",
        "no_exact_resolution",
    )


@pytest.mark.parametrize(
    ("stage", "gone", "answer"),
    [("freeness", "condition", "3"), ("exactness", "exactness", "1"), ("scoring", "score", "3")],
)
def test_a_stage_can_be_ablated(stage, gone, answer):
    done = run("sot", model(), skip_stages=(stage,))
    assert (done.chats(gone), done.result.answer) == ([], answer)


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


def test_a_preamble_is_no_condition():
    result = run("sot", model(condition="Sure! Here is one:\n\nA pen costs 3."), betti="1").result
    assert result.details["sot"]["conditions"] == ["A pen costs 3."]


def test_the_single_call_never_chooses_what_it_marked_inexact():
    reply = SINGLE.replace('2.", "exact": true', '2.", "exact": false')
    result = run("sot_single", script(syzygy=reply)).result
    assert (result.answer, result.fallbacks) == ("1", ("syzygy_incomplete",))

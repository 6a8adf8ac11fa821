"""The methods that ask the judge."""

import itertools

import pytest
from scipy import stats

from graphmind_jax.core.problem import Outcome, Problem
from graphmind_jax.core.requests import Assess, Verdict
from graphmind_jax.methods import Attempt, conclude
from graphmind_jax.methods.assessing import Judged
from graphmind_jax.methods.graphmind_judge import certainty, lead_chance
from tests.methods.harness import run, script


def chains(*answers):
    return lambda chat: f"The answer is {answers[chat.sample]}."


def judge(**scores):
    return lambda text: scores.get("_" + text.rstrip(".").split()[-1])


def test_one_chain_that_the_judge_trusts_is_enough():
    done = run("graphmind_judge", chains(32), solver=judge(_32=0.99))
    assert (done.result.answer, len(done.chats())) == ("32", 1)
    assert done.result.details["judged"][0]["chosen"]


def test_the_judge_outweighs_the_vote_but_never_stops_against_it():
    done = run(
        "graphmind_judge", chains(5, 32, 5, 5, 5, 5, 32, 7), solver=judge(_5=0.1, _32=0.99, _7=0.1)
    )
    assert done.result.answer == "32"
    assert [r.n for r in done.requests if not isinstance(r, Assess)] == [1, 1, 2, 4]


def test_its_chains_are_those_of_cot_sc():
    model = chains(*range(6))
    judged = run("graphmind_judge", model, solver=lambda _: 0.1, max_samples=6)
    assert judged.chats() == run("cot_sc", model, samples=6).chats()


@pytest.mark.parametrize("vote_only", [True, False])
def test_without_verdicts_the_vote_decides(vote_only):
    done = run("graphmind_judge", chains(32, 32, 32, 32), vote_only=vote_only)
    assert (done.result.answer, len(done.chats())) == ("32", 4)
    assert done.result.fallbacks == (() if vote_only else ("judge_cannot_read",))
    assert any(isinstance(request, Assess) for request in done.requests) != vote_only


def test_spellings_of_one_answer_lead_together_in_any_order():
    for order in set(itertools.permutations(["0.333333", "0.3333333", "1/3", "5"])):
        solutions = tuple(Attempt("", each, Outcome.ANSWERED) for each in order)
        judged = Judged(Problem("p", "q"), solutions, (Verdict(None, 1.0),) * 4)
        assert certainty(judged) == lead_chance(3, 1)


@pytest.mark.parametrize(
    ("name", "flags"),
    [("cot_sc", {"samples": 4}), ("graphmind_judge", {"vote_only": True, "max_samples": 4})],
)
def test_the_winning_spelling_does_not_depend_on_order(name, flags):
    orders = set(itertools.permutations(["0.333333", "1/3", "1/3", "5"]))
    assert {run(name, chains(*order), **flags).result.answer for order in orders} == {"1/3"}


@pytest.mark.parametrize(("first", "second"), [(1, 0), (4, 0), (3, 1), (5, 3), (40, 30)])
def test_a_lead_is_a_beta_tail(first, second):
    assert lead_chance(first, second) == pytest.approx(stats.beta.sf(0.5, first + 1, second + 1))


@pytest.mark.parametrize("best", [0.9, 0.3])
def test_the_judge_is_sots_exactness_stage(best):
    replies = ["The answer is 5.", "So.\nThe answer is 32.", "The answer is 7."]
    model = script(resolve=replies)
    done = run("sot", model, solver=judge(_5=0.1, _32=best, _7=0.1), betti="0", judge="shipped")
    assert [each["exact"] for each in done.result.details["sot"]["candidates"]] == [
        False,
        True,
        False,
    ]
    assert done.result.answer == "32"


def test_sot_asks_the_llm_about_what_the_judge_cannot_read():
    model = script(resolve="The answer is 5.", review='{"exact": [true], "best": 1}')
    done = run("sot", model, betti="0", judge="shipped")
    assert len(done.chats("review")) == 1
    assert "judge_cannot_read" in done.result.fallbacks


def test_the_judge_picks_graphmind_sots_branch():
    steps = ["50 - 3 = 47. The answer is 47.", "50 - 6 * 3 = 32. The answer is 32."]
    settings = {"betti": "0", "mappings": "2", "solver": judge(_47=0.2, _32=0.8)}
    assert run("graphmind_sot", script(conclude=steps), **settings).result.answer == "47"
    done = run("graphmind_sot", script(conclude=steps), judge="shipped", **settings)
    assert done.result.answer == "32"


def test_an_attempt_with_an_answer_is_answered():
    assert conclude(Attempt("text", "4")).outcome is Outcome.ANSWERED
    assert conclude(Attempt("text")).outcome is Outcome.NO_ANSWER

"""Our additions around the LLM's conclusions: the calculator, and a selector that declines."""

import numpy as np
import pytest

from graphmind_jax.core.problem import Problem
from graphmind_jax.core.requests import Embed, Ranking, Select, Vectors
from tests.methods import harness
from tests.methods.harness import SHOP, last_message, run, script

PAGE = Problem("p", "Why did sales rise?", premises=tuple(f"Plant {n} grew." for n in range(300)))


@pytest.fixture
def ranked(monkeypatch):
    """Makes the selector give one ranking."""

    def rank(ranking, usual=harness.respond):
        def respond(request, *rest):
            if isinstance(request, Embed):
                return Vectors(np.ones((len(request.texts), 1), np.float32))
            return ranking if isinstance(request, Select) else usual(request, *rest)

        monkeypatch.setattr(harness, "respond", respond)

    return rank


@pytest.mark.parametrize(("recompute", "answer"), [(True, "32"), (False, "33")])
def test_a_wrong_result_is_corrected_before_it_joins_the_graph(recompute, answer):
    model = script(conclude=["6 * 3 = 19", "50 - 18 = 33\nThe answer is 33."])
    done = run("graphmind", model, hints="paper", recompute=recompute)
    assert (done.result.answer, len(done.result.fallbacks)) == (answer, 2 * recompute)
    assert ("- 6 * 3 = 18" in last_message(done.chats()[1])) is recompute


def test_the_llm_keeps_its_calculator_when_the_selector_is_unsure(ranked):
    ranked(Ranking(harness.THEOREMS, (0.1,) * 6, confidence=0.1))
    replies = {"solve": "6 * 3 = 19\nThe answer is 31.", "continue": "The answer is 32."}
    done = run("graphmind", script(**replies), theorem_confidence=0.5, recompute=True)
    assert done.result.answer == "32"
    assert done.chats() == run("cot_calc", script(**replies), SHOP).chats()


@pytest.mark.parametrize(
    "name", ["graphmind", "graphmind_checked", "graphmind_sot", "selector_only"]
)
def test_a_declined_question_goes_to_the_llm_with_the_whole_context(ranked, name):
    ranked(Ranking((), (), confidence=0.02))
    done = run(name, script(solve="The answer is 7."), PAGE)
    assert "premises_cut" in done.result.fallbacks
    assert done.result.details["graph"]["confidence"] == 0.02
    assert "selector_declined" in done.result.fallbacks
    if name == "selector_only":
        assert (done.result.answer, done.chats()) == (None, [])
    else:
        assert done.result.answer == "7"
        assert all(each in last_message(done.chats()[0]) for each in PAGE.premises)

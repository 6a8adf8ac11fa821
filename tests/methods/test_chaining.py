"""The loop over whole steps, with a scripted selector."""

import pytest

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.graph import Theorem
from graphmind_jax.core.problem import AnswerKind, Problem
from graphmind_jax.core.requests import Chat, Completion, Move, Ranking, Select
from graphmind_jax.domains.text import TEXT
from tests.methods.harness import build

JOIN, WRONG = Theorem("join", "Roads join."), Theorem("wrong", "Roads end.")
TRIP = Problem(
    "trip", "Is there a road a-d?", AnswerKind.LABEL, ("a-b", "b-c", "c-d"), ("Yes", "No")
)


def join(problem, theorem, facts):
    """a-b and b-d do not join, so a proof that begins with b-d leads nowhere."""
    (a, b), (c, d) = (fact.split("-") for fact in facts)
    if theorem != JOIN or b != c or facts == ("a-b", "b-d"):
        return None
    return f"{a}-{d}" + ". The answer is Yes." * (f"{a}-{d}" == "a-d")


def moves(graph):
    """It prefers a wrong theorem and the last roads, and never uses a fact twice."""
    used = {use for step in graph.steps for use in step.uses} | {len(graph.conditions) - 1}
    roads = [(n, text.split("-")) for n, text in enumerate(graph.facts) if n not in used]
    pairs = [(i, j) for i, one in roads[::-1] for j, other in roads if one[1] == other[0]]
    found = [(theorem, pair) for pair in pairs for theorem in (WRONG, JOIN)]
    return tuple(Move(theorem, pair, 0.01**rank) for rank, (theorem, pair) in enumerate(found))


def solve(problem=TRIP, model=None, stop=None, **settings):
    method = build("graphmind", domain=TEXT, chooses_moves=True, **settings)
    state, chats = method.init(problem), []
    while requests := method.requests(state):
        (request,) = requests
        if isinstance(request, Select):
            done = stop and stop(request.graph)
            reply = Ranking((), (), done, moves=moves(request.graph))
        else:
            assert isinstance(request, Chat)
            chats.append(request)
            reply = Completion(model(request))
        state = method.update(state, [reply])
    return method.result(state), chats


def test_it_goes_back_from_a_dead_end_and_repeats_no_try():
    tries = []
    result, chats = solve(step=lambda *given: tries.append(given[1:]) or join(*given))
    graph = result.details["graph"]
    assert (result.answer, chats) == ("Yes", [])
    assert len(set(tries)) == len(tries) == len(graph["steps"]) + len(graph["rejected"])
    drawn = [(step["text"], step["uses"], step["guessed"], step["by"]) for step in graph["steps"]]
    assert drawn == [
        ("b-d", [1, 2], False, "function"),
        ("a-c", [0, 1], False, "function"),
        ("a-d.", [5, 2], False, "function"),
    ]
    assert graph["rejected"][0] | {"statement": ""} == {
        "theorem": "wrong",
        "statement": "",
        "uses": [1, 2],
        "before": 0,
        "by": "function",
    }


def test_a_fact_that_is_stated_twice_makes_no_second_try():
    tries, twice = [], Problem("t", "Is there a road a-d?", premises=("a-b", "b-c", "a-b"))
    result, _ = solve(twice, step=lambda *given: tries.append(given[1:]))
    assert len(tries) == 2 and result.fallbacks == ("no_candidate_left",)


def test_the_limit_counts_tries_and_a_function_has_no_llm_to_fall_back_on():
    result, chats = solve(step=join, max_inference_steps=3)
    graph = result.details["graph"]
    assert len(graph["steps"]) + len(graph["rejected"]) == 3
    assert (result.answer, result.fallbacks, chats) == (None, ("step_limit",), [])


def test_a_known_fact_is_not_added_again():
    result, _ = solve(step=lambda problem, theorem, facts: "a-b.")
    assert result.details["graph"]["steps"] == []


def test_a_function_must_return_text():
    with pytest.raises(GraphMindError, match="must return text or None, not bool"):
        solve(step=lambda problem, theorem, facts: True)


def llm(chat, eager=False):
    if chat.stage != "conclude":
        return "The answer is Yes."
    lines = chat.messages[-1].content.splitlines()
    facts = tuple(line[2:].rstrip(".") for line in lines if line.startswith("- "))
    text = join(TRIP, JOIN if lines[-1].endswith(JOIN.statement) else WRONG, facts)
    if eager and text == "b-d":
        return "b-d\nThe answer is No."
    return text.split(". The")[0] if text else "The theorem does not apply."


def is_done(graph):
    return float("a-d" in graph.facts)


@pytest.mark.parametrize("eager", [False, True])
def test_the_llm_may_refuse_and_the_selector_says_when_the_proof_is_done(eager):
    result, chats = solve(model=lambda chat: llm(chat, eager), stop=is_done)
    assert [step["text"] for step in result.details["graph"]["steps"]] == ["b-d", "a-c", "a-d"]
    assert (result.answer, chats[-1].stage) == ("Yes", "answer")
    assert result.fallbacks == ("early_answer",) * eager
    assert "- a-b" not in chats[0].messages[-1].content  # Only the chosen facts.


def test_without_a_proof_the_llm_gets_the_whole_problem():
    def model(chat):
        return "It does not apply." if chat.stage == "conclude" else "The answer is No."

    result, chats = solve(model=model)
    assert result.answer == "No" and all(p in chats[-1].messages[-1].content for p in TRIP.premises)


@pytest.mark.parametrize("form", ["If: {needs}\nThen: {fact}", "If: {needs}\n{fact}"])
def test_what_a_step_needs_is_not_taken_for_its_conclusion(form):
    def model(chat):
        return form.format(needs="x-y.", fact=llm(chat)) if chat.stage == "conclude" else llm(chat)

    result, chats = solve(model=model, stop=is_done)
    assert [step["text"] for step in result.details["graph"]["steps"]] == ["b-d", "a-c", "a-d"]
    assert TRIP.question not in chats[0].messages[-1].content
    assert "a-d" in chats[-1].messages[-1].content

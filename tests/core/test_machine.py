import pytest

from graphmind_jax.core.machine import ask, from_plan, together
from graphmind_jax.core.requests import Chat, Completion


def echo(name, rounds):
    heard = []
    for index in range(rounds):
        heard.append((yield from ask(Chat(f"{name}{index}", ()))).text)
    return heard


def answer(method, state):
    return method.update(state, [Completion(r.stage.upper()) for r in method.requests(state)])


def test_together_merges_rounds_and_returns_values_in_order():
    method = from_plan(lambda _: together([echo("a", 2), echo("b", 0), echo("c", 1)]))
    state = method.init(None)
    assert [request.stage for request in method.requests(state)] == ["a0", "c0"]
    state = answer(method, answer(method, state))
    assert method.requests(state) == ()
    assert method.result(state) == (["A0", "A1"], [], ["C0"])


def test_an_empty_batch_does_not_end_a_plan():
    def plan(_):
        yield from together([])
        yield from together([echo("a", 0)])
        return (yield from echo("b", 1))

    method = from_plan(plan)
    assert method.result(answer(method, method.init(None))) == ["B0"]


def test_a_state_can_be_forked():
    method = from_plan(lambda _: echo("a", 1))
    state = method.init(None)
    left, right = (method.update(state, [Completion(text)]) for text in ("left", "right"))
    assert (method.result(left), method.result(right)) == (["left"], ["right"])


def test_misuse_is_refused():
    method = from_plan(lambda _: echo("a", 1))
    state = method.init(None)
    with pytest.raises(ValueError, match="not finished"):
        method.result(state)
    with pytest.raises(ValueError, match="1 requests got 0 replies"):
        method.update(state, [])

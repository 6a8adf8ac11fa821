"""The interface between algorithms and the driver: four pure functions.

An algorithm is easiest to read as straight-line code, so ours are written as *plans*:
generators that yield requests and receive replies. `from_plan` turns a plan into a `Method`
whose state is the frozen record of the replies so far. Replaying the plan over that record
recovers its place, so any state can be resumed, compared or forked.
"""

import weakref
from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar, overload

from graphmind_jax.core import requests as rq

T = TypeVar("T")
In = TypeVar("In")
Out = TypeVar("Out")

Plan = Generator[tuple[rq.Request, ...], tuple[rq.Reply, ...], T]
History = tuple[tuple[rq.Reply, ...], ...]


@dataclass(frozen=True)
class Method(Generic[In, Out]):
    """A state machine. It has finished when `requests` returns nothing.

    The requests of one state may run concurrently. `update` gets their replies in order.
    """

    init: Callable[[In], Any]
    requests: Callable[[Any], tuple[rq.Request, ...]]
    update: Callable[[Any, Sequence[rq.Reply]], Any]
    result: Callable[[Any], Out]


@dataclass(frozen=True)
class PlanState:
    item: Any
    history: History
    pending: tuple[rq.Request, ...]
    value: Any = None


def from_plan(plan: Callable[[In], Plan[Out]]) -> Method[In, Out]:
    """Makes a state machine of a plan, which must depend on its item and replies alone."""
    # Each live state's generator, paused at that state. The first `update` of a state continues the
    # generator, and so need not replay the plan.
    paused: dict[int, Plan[Out]] = {}

    def advance(item: In, history: History, running: Plan[Out] | None) -> PlanState:
        unseen = history[-1:] if running else (None, *history)
        running = running or plan(item)
        try:
            for replies in unseen:
                pending = _advance(running, replies)
        except StopIteration as finished:
            return PlanState(item, history, (), finished.value)
        state = PlanState(item, history, pending)
        paused[id(state)] = running
        weakref.finalize(state, paused.pop, id(state), None)
        return state

    def update(state: PlanState, replies: Sequence[rq.Reply]) -> PlanState:
        if len(replies) != len(state.pending):
            raise ValueError(f"{len(state.pending)} requests got {len(replies)} replies")
        return advance(state.item, (*state.history, tuple(replies)), paused.pop(id(state), None))

    def result(state: PlanState) -> Out:
        if state.pending:
            raise ValueError("the method has not finished")
        return state.value

    return Method(lambda item: advance(item, (), None), lambda state: state.pending, update, result)


@overload
def ask(request: rq.Chat) -> Plan[rq.Completion]: ...
@overload
def ask(request: rq.Embed) -> Plan[rq.Vectors]: ...
@overload
def ask(request: rq.Select) -> Plan[rq.Ranking]: ...
@overload
def ask(request: rq.Assess) -> Plan[rq.Verdicts]: ...
@overload
def ask(request: rq.RunProgram) -> Plan[rq.ProgramRun]: ...
def ask(request: rq.Request) -> Plan[Any]:
    """Makes one request: `reply = yield from ask(request)`."""
    (reply,) = yield (request,)
    return reply


def together(plans: Iterable[Plan[T]]) -> Plan[tuple[T, ...]]:
    """Runs plans side by side, merging their requests, and returns their values in order."""
    running = dict(enumerate(plans))
    inbox: dict[int, tuple[rq.Reply, ...] | None] = dict.fromkeys(running)
    values: dict[int, T] = {}
    while inbox:
        waiting = {}
        for index, replies in inbox.items():
            try:
                waiting[index] = _advance(running[index], replies)
            except StopIteration as finished:
                values[index] = finished.value
        received = iter((yield tuple(r for batch in waiting.values() for r in batch)))
        inbox = {index: tuple(next(received) for _ in batch) for index, batch in waiting.items()}
    return tuple(values[index] for index in running)


def _advance(plan: Plan[Any], replies: tuple[rq.Reply, ...] | None) -> tuple[rq.Request, ...]:
    """Runs a plan to its next real requests; an empty batch would read as finished."""
    pending = next(plan) if replies is None else plan.send(replies)
    while not pending:
        pending = plan.send(())
    return tuple(pending)

"""Counts paths and fallbacks without threading counters through every stage.

A stage yields a note as it would a request. `tallied` answers the notes itself, so the driver
never sees one.
"""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar, cast

from graphmind_jax.core.machine import Plan

T = TypeVar("T")


@dataclass(frozen=True)
class Tally(Generic[T]):
    value: T
    paths: int
    fallbacks: tuple[str, ...]


@dataclass(frozen=True)
class _Note:
    fallback: str | None  # None notes a path.


def fallback(name: str) -> Plan[None]:
    """Records that a stage could not do its job. The run's summary counts these by name."""
    yield cast(Any, (_Note(name),))


def count_path() -> Plan[None]:
    """Records one complete solution with a scorable answer (SoT paper, A.4)."""
    yield cast(Any, (_Note(None),))


def tallied(plan: Plan[T]) -> Plan[Tally[T]]:
    """Runs a plan, keeping its notes and passing its requests on."""
    notes: list[str | None] = []
    replies: Any = None
    while True:
        try:
            batch: tuple[Any, ...] = plan.send(replies)
        except StopIteration as finished:
            return Tally(finished.value, notes.count(None), tuple(filter(None, notes)))
        notes += [item.fallback for item in batch if isinstance(item, _Note)]
        received = iter((yield tuple(item for item in batch if not isinstance(item, _Note))))
        replies = tuple(None if isinstance(item, _Note) else next(received) for item in batch)

"""The replies to one problem, which may come from several rows."""

import dataclasses
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any


@dataclasses.dataclass(frozen=True)
class Pool:
    """The replies to one problem."""

    replies: tuple[str, ...]
    finishes: tuple[str, ...]  # Why each ended: "stop", unless the row says otherwise.
    completion_tokens: tuple[int | None, ...]
    id: str = ""  # As the row gave it.
    single: bool = False  # Given as `reply`, not as `replies`.
    adaptive: bool = False  # The sampler chose how many to draw by looking at their answers.
    question: str = ""
    premises: tuple[str, ...] = ()
    failed: int = 0  # Requests that gave no reply, and so cast no vote.
    key: str = ""  # Rows that share one are samples of one problem.
    whole: bool = False  # The log repeats this row for each filter that scored it.
    filter: str = ""  # That filter's name, where the log gives it.


def joined(parts: Sequence[Pool]) -> Pool:
    """The pool of all the rows of one problem."""
    parts = _once_a_run(parts) if parts[0].whole else parts
    if len(parts) == 1:
        return parts[0]
    lists: Any = {
        name: tuple(each for part in parts for each in getattr(part, name))
        for name in ("replies", "finishes", "completion_tokens")
    }
    return dataclasses.replace(parts[0], **lists, single=False, failed=sum(p.failed for p in parts))


def _once_a_run(parts: Sequence[Pool]) -> list[Pool]:
    """Counts a reply once for each run. Copies under different filters come from the same run."""
    filters: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
    for part in parts:
        filters[part.replies][part.filter] += 1
    runs = {replies: max(counts.values()) for replies, counts in filters.items()}
    if not any(part.filter for part in parts):  # An older log: only the proportions are known.
        repeats = math.gcd(*runs.values())
        runs = {replies: count // repeats for replies, count in runs.items()}
    kept = []
    for part in parts:
        runs[part.replies] -= 1
        kept += [part] * (runs[part.replies] >= 0)
    return kept

"""From similarities to a ranking of the library (GraphMind, eq. 8), and how good it is."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from graphmind_jax.core.domain import Domain
from graphmind_jax.core.graph import Library, ReasoningGraph, Theorem
from graphmind_jax.core.requests import Support
from graphmind_jax.selector.config import SelectorConfig
from graphmind_jax.selector.kinds import Forecast

DECLINED = -1  # In the place of a theorem, where the selector offers none.
_MAY_USE = 0.1  # A missing condition costs more than a spare one.


def operation_groups(theorems: Sequence[Theorem]) -> np.ndarray:
    """A label for each theorem, shared by those with one effect. Any other stands alone."""
    labels: dict[str | int, int] = {}
    keys = (theorem.effect or index for index, theorem in enumerate(theorems))
    return np.array([labels.setdefault(key, len(labels)) for key in keys], np.int32)


def choose(cosines: np.ndarray, groups: np.ndarray, config: SelectorConfig) -> np.ndarray:
    """The scores by which theorems are ranked: [states, theorems], like `cosines`."""
    if config.choice == "theorem":
        return cosines
    return lead_with_operation(probabilities(cosines, config.temperature), groups)


def lead_with_operation(chances: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Gives the best theorem of each operation its operation's total, the others in proportion.

    An operation's probability can be spread over many theorems, so the single likeliest theorem
    need not carry the likeliest operation.
    """
    scores = np.empty_like(chances)
    for row, scaled in zip(chances, scores, strict=True):
        peak = np.full(groups.max() + 1, 1e-30, row.dtype)
        np.maximum.at(peak, groups, row)
        scaled[:] = row * (np.bincount(groups, row) / peak).astype(row.dtype)[groups]
    return scores


def probabilities(cosines: np.ndarray, temperature: float) -> np.ndarray:
    weights = np.exp((cosines - cosines.max(axis=1, keepdims=True)) / temperature)
    return weights / weights.sum(axis=1, keepdims=True)


def top(scores: np.ndarray, count: int) -> np.ndarray:
    """The indices of the `count` highest of `scores`, best first; ties in library order."""
    floor = np.partition(scores, -count)[-count] if 0 < count < len(scores) else -np.inf
    close = np.flatnonzero(scores >= floor)
    return close[np.argsort(-scores[close], kind="stable")[:count]]


def offered(domain: Domain, graph: ReasoningGraph, library: Library) -> np.ndarray | None:
    """Which of the library's theorems the domain lets a state choose; None for all of them."""
    candidates = domain.candidates(graph, library)
    if candidates is library.theorems:
        return None
    mask, places = np.zeros(len(library.theorems), bool), library.derived(_places)
    mask[[places[theorem.id] for theorem in candidates]] = True
    return mask


def restricted(forecast: Forecast, mask: np.ndarray | None, library: Library) -> Forecast:
    """Without the theorems that are not `offered`. A confidence is then the best one's chance."""
    if mask is None:
        return forecast
    kept = np.pad(mask, (0, len(forecast.scores) - len(mask)), constant_values=True)
    scores, places = np.where(kept, forecast.scores, -np.inf), library.derived(_places)
    proposals = tuple(each for each in forecast.proposals if mask[places[each.theorem.id]])
    return forecast._replace(
        scores=scores,
        confidence=forecast.confidence and min(forecast.confidence, float(scores.max(initial=0))),
        support=proposals[0].support if proposals else forecast.support,
        proposals=proposals,
    )


def _places(library: Library) -> dict[str, int]:
    return {theorem.id: place for place, theorem in enumerate(library.theorems)}


def likely_support(graph: ReasoningGraph, chances: np.ndarray) -> tuple[Support, ...]:
    """The facts that the next step may well use, and the latest conclusion. The goal goes apart."""
    facts, goal = graph.facts, len(graph.conditions) - 1
    kept = {*np.flatnonzero(chances[: len(facts)] >= _MAY_USE).tolist(), len(facts) - 1} - {goal}
    return tuple(Support(fact, facts[fact]) for fact in sorted(kept))


def likely_operands(values: np.ndarray, chances: np.ndarray) -> tuple[float, ...]:
    """The two numbers likeliest to be used next, and any other more likely than not.

    `values` has NaN for each node that is no number.
    """
    numbers = np.flatnonzero(~np.isnan(values))
    best = numbers[top(chances[numbers], max(2, (chances[numbers] > 0.5).sum()))]
    return tuple(values[best].tolist())


class Grades(NamedTuple):
    """How a ranking fared at each of S steps."""

    chosen: np.ndarray  # [S], the top theorem, or DECLINED.
    rank: np.ndarray  # [S], of the gold theorem, from 1.


def grade(scores: Iterable[np.ndarray], gold: np.ndarray) -> Grades:
    """`scores` gives a row for each step. Ties fall as they do in `top`.

    Where the selector declines, the gold theorem ranks past the end of any list that is scored.
    """
    rows = [
        (row.argmax(), 1 + (row > row[index]).sum() + (row[:index] == row[index]).sum())
        if row.max() > -np.inf
        else (DECLINED, np.iinfo(np.int32).max)
        for row, index in zip(scores, gold, strict=True)
    ]
    return Grades(*np.array(rows).reshape(-1, 2).T)

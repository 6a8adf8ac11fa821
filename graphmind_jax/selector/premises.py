"""Whether the facts and moves that were chosen at a gold state are those of a ready step."""

from collections.abc import Iterable, Sequence

import numpy as np

from graphmind_jax.core.encoder import Encoder
from graphmind_jax.core.graph import Library, ReasoningGraph, Step
from graphmind_jax.core.requests import Move

_COHESION = 0.5  # The best of the forms that docs/results.md lists, on validation problems.
_TIER = 4.0  # Larger than any difference in cosines.


def are_ready(state: ReasoningGraph, ready: Iterable[Step], uses: Iterable[int]) -> bool:
    """Facts that say the same are interchangeable. Edges that were guessed prove nothing."""
    facts = state.facts
    chosen = sorted(facts[use] for use in set(uses))
    return any(chosen == sorted(facts[use] for use in s.uses) for s in ready if not s.guessed)


def grade_moves(
    state: ReasoningGraph, ready: Sequence[Step], moves: Sequence[Move], library: Library
) -> tuple[float, float]:
    """The rank of the first right move, or infinity; and whether the top one has a right theorem.

    That is NaN where there is no theorem to choose. A step with guessed edges asks only for its
    theorem.
    """
    own = {theorem.id: theorem for theorem in state.theorems}
    by_statement: dict[str, list[Step]] = {}
    for step in ready:
        theorem = own.get(step.theorem) or library.by_id.get(step.theorem)
        by_statement.setdefault(theorem.statement if theorem else "", []).append(step)

    def is_right(move: Move) -> bool:
        steps = by_statement.get(move.theorem.statement, ())
        return any(step.guessed for step in steps) or are_ready(state, steps, move.uses)

    rank = next((place for place, move in enumerate(moves, 1) if is_right(move)), np.inf)
    leads = any(move.theorem.statement in by_statement for move in moves[:1])
    return rank, leads if own or library.theorems else np.nan


def most_similar(state: ReasoningGraph, count: int, encoder: Encoder) -> list[int]:
    """The control: `count` facts, each the nearest to the question and to those before it.

    Unused conclusions come first, and facts that a step has used come last.
    """
    vectors, goal = encoder.encode(state.facts), len(state.conditions) - 1
    scores = vectors @ vectors[goal] + _TIER * (np.arange(len(vectors)) > goal)
    scores[[goal, *state.used]] -= 2 * _TIER
    chosen: list[int] = []
    for _ in range(count):
        near = vectors @ vectors[chosen].sum(axis=0) / max(len(chosen), 1)
        chosen.append(int((scores + _COHESION * near).argmax()))
        scores[chosen[-1]] = -np.inf
    return chosen

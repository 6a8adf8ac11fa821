"""Figures of many samples a problem: the mean, the vote and pass@k. Pure.

They rest on the `samples` of results.jsonl alone, so an exported run or merged shards have them.
"""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from graphmind_jax import answers
from graphmind_jax.core.problem import Example

_MOST_ENUMERATED = 8  # Up to this many samples, a vote is averaged over every order of drawing.
_SHUFFLED_SAMPLES = 2**15  # Beyond, over as many seeded orders as hold this many samples.


class _Tally(NamedTuple):
    """All that the figures need of a problem. Many problems share one."""

    groups: tuple[
        tuple[int, int], ...
    ]  # For each distinct answer: its samples, and the right ones.
    size: int  # Samples without an answer count too.

    @property
    def right(self) -> int:
        return sum(right for _, right in self.groups)


def judge_samples(example: Example, votes: Sequence[str | None]) -> list[dict[str, Any]]:
    """A row's `samples`. Answers that mean the same get one spelling: the first."""
    sides = answers.sides(votes, example.problem)
    first = dict(zip(sides[::-1], votes[::-1], strict=True))
    scored = example.gold is not None
    correct = {vote: answers.is_correct(vote, example) if scored else None for vote in set(votes)}
    pairs = zip(sides, votes, strict=True)
    return [{"answer": side and first[side], "correct": correct[vote]} for side, vote in pairs]


def sample_figures(rows: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """The figures over the scored rows; none unless some have `samples`.

    In a pool, a problem with fewer than k samples uses all that it has. A method that stops early
    draws more where its samples disagree, which would bias any estimate from them: there, all
    figures but the vote's use only the first samples, as many as every problem drew.
    """
    drawn, sampled, adaptive = [], False, False
    for row in rows:
        if row["correct"] is not None:
            alone = [{"answer": row.get("prediction"), "correct": row["correct"]}]
            drawn.append([(each["answer"], each["correct"]) for each in row.get("samples", alone)])
            sampled |= "samples" in row
            adaptive |= "calls" in row or "adaptive" in row  # Only a method's rows have a cost.
    if not sampled:
        return {}
    most = max(1, (min if adaptive else max)(map(len, drawn)))
    tallies = Counter(_tally(each[:most]) for each in drawn)
    return {
        "avg_samples": sum(map(len, drawn)) / len(drawn),
        "mean_accuracy": _mean_curve(_passes, tallies, 1)["1"],
        "majority_accuracy": math.fsum(_vote(_tally(each)) for each in drawn) / len(drawn),
        "pass_at_k": _mean_curve(_passes, tallies, most),
        "majority_at_k": _mean_curve(_votes, tallies, most),
    }


def vote_credit(samples: Sequence[Mapping[str, Any]]) -> float:
    """What the vote earns on one row's `samples`, from 0 to 1."""
    return _vote(_tally([(each["answer"], each["correct"]) for each in samples]))


def _tally(samples: Sequence[tuple[str | None, bool]]) -> _Tally:
    counts = Counter(answer for answer, _ in samples if answer is not None)
    right = Counter(answer for answer, correct in samples if correct)
    return _Tally(tuple(sorted((counts[a], right[a]) for a in counts)), max(1, len(samples)))


def _mean_curve(
    curve: Callable[[_Tally], list[float]], tallies: Counter[_Tally], most: int
) -> dict[str, float]:
    curves = [(curve(tally), problems) for tally, problems in tallies.items()]
    total = tallies.total()
    return {
        str(k): math.fsum(n * values[min(k, len(values)) - 1] for values, n in curves) / total
        for k in range(1, most + 1)
    }


def _passes(tally: _Tally) -> list[float]:
    """For each k, the chance that k of the samples hold a right one (Chen et al. 2021)."""
    wrong = tally.size - tally.right
    return [1 - math.comb(wrong, k) / math.comb(tally.size, k) for k in range(1, tally.size + 1)]


def _vote(tally: _Tally) -> float:
    """Tied answers share the credit."""
    tied = [right / count for count, right in tally.groups if count == tally.groups[-1][0]]
    return sum(tied) / len(tied) if tied else 0.0


def _votes(tally: _Tally) -> list[float]:
    """For each k, the mean credit of a vote among k of the samples."""
    import numpy as np

    size = tally.size
    if tally.right in (0, size):
        return [tally.right / size] * size
    counts = [count for count, _ in tally.groups]
    blanks = size - sum(counts)
    group = np.repeat(np.arange(len(counts) + 1), [*counts, blanks]).astype(np.int32)
    if size <= _MOST_ENUMERATED:
        orders = np.array(list(set(itertools.permutations(group.tolist()))))
    else:
        copies = np.tile(group, (max(64, _SHUFFLED_SAMPLES // size), 1))
        orders = np.random.default_rng(counts).permuted(copies, axis=1)
    # The votes that each sample's answer has once that sample is drawn.
    votes = np.empty_like(orders)
    running = [*(n for count in counts for n in range(1, count + 1)), *[0] * blanks]
    np.put_along_axis(votes, orders.argsort(axis=1, kind="stable"), [running], axis=1)
    top = np.maximum.accumulate(votes, axis=1)
    leads, overtakes = (votes == top) & (votes > 0), np.diff(top, axis=1, prepend=0) > 0

    def among_leaders(values: Any) -> Any:
        """The sum over the answers that reached the top count since it last rose."""
        sums = values.cumsum(axis=1)
        return sums - np.maximum.accumulate(np.where(overtakes, sums - values, 0), axis=1)

    credit = np.array([*(right / count for count, right in tally.groups), 0.0])[orders]
    curve = (among_leaders(leads * credit) / np.maximum(among_leaders(leads), 1)).mean(axis=0)
    return [tally.right / size, *curve[1:].tolist()]  # One draw needs no estimate.

"""Votes. Only a tie between different answers depends on their order."""

import collections
import math
from collections.abc import Sequence

from graphmind_jax.answers import finqa
from graphmind_jax.answers.grading import agree, canonical
from graphmind_jax.core.problem import AnswerKind, Problem

_MOST_COMPARED = 256  # With more distinct spellings than this, only identical ones vote together.


def sides(
    answers: Sequence[str | None], problem: Problem, weights: Sequence[float] | None = None
) -> list[str | None]:
    """For each answer, the spelling that it votes for; None for no answer.

    Agreement is not transitive: 1/3 joins 0.333333 and 0.3333333, and `3` joins `x=3` and `y=3`. So
    the spellings that can join the most come first, and each later one is compared only with the
    first spelling of each group.
    """
    own = _totals(answers, weights)
    read = {answer: canonical(answer, problem) for answer in own}
    members: dict[str, list[str]] = {}
    founded: dict[str | None, str] = {}

    def same(a: str, b: str) -> bool:
        return agree(read[a], read[b], problem)

    for answer in sorted(own, key=lambda a: (_narrowness(read[a] or a, problem), -own[a], a)):
        rivals = members if len(own) <= _MOST_COMPARED else [founded.get(read[answer], answer)]
        joined = [founder for founder in rivals if founder in members and same(founder, answer)]
        founded.setdefault(read[answer], answer)
        members.setdefault(max(joined, key=own.__getitem__, default=answer), []).append(answer)

    def preference(answer: str) -> tuple[float, float, bool, int, str]:
        is_finqa = problem.kind is AnswerKind.FINQA
        narrowness = _narrowness(read[answer] or answer, problem)
        # FinQA's official metric wants the most decimals.
        usefulness = narrowness if is_finqa else -narrowness
        return own[answer], usefulness, read[answer] == answer, -len(answer), answer

    names: dict[str | None, str] = {}
    for founder, side in members.items():
        best = max(side, key=preference)
        speaks_for_all = best == founder or all(same(best, each) for each in side)
        names |= dict.fromkeys(side, best if speaks_for_all else founder)
    return [names.get(answer) for answer in answers]


def tally(
    answers: Sequence[str | None], problem: Problem, weights: Sequence[float] | None = None
) -> dict[str, float]:
    """Each side, in order of appearance, with its votes. By default an answer weighs 1."""
    return _totals(sides(answers, problem, weights), weights)


def vote(
    answers: Sequence[str | None], problem: Problem, weights: Sequence[float] | None = None
) -> str | None:
    """The answer with the most votes, in its commonest spelling. Ties go to the first."""
    totals = tally(answers, problem, weights)
    return max(totals, key=totals.__getitem__, default=None)


def _totals(answers: Sequence[str | None], weights: Sequence[float] | None) -> dict[str, float]:
    cast = collections.defaultdict(list)
    for answer, weight in zip(answers, weights or [1] * len(answers), strict=True):
        if answer:
            cast[answer].append(weight)
    return {answer: math.fsum(each) for answer, each in cast.items()}  # Exact, so in any order.


def _narrowness(answer: str, problem: Problem) -> float:
    """Lower for a spelling that agrees with more others."""
    if problem.kind is AnswerKind.FINQA:
        return finqa.decimals(answer)
    if problem.kind is AnswerKind.TEXT:
        return len(answer)
    return answer.count(".") + 2 * answer.count("=")

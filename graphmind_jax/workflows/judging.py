"""Choosing among a problem's replies by a judge-weighted vote."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from graphmind_jax import answers, judge
from graphmind_jax.core.problem import Problem
from graphmind_jax.core.progress import Progress
from graphmind_jax.core.requests import Assess, Verdict
from graphmind_jax.methods.calls import Attempt
from graphmind_jax.report.statistics import Paired
from graphmind_jax.runs.samples import vote_credit

_AT_ONCE = 256  # Problems between two looks at the progress.


class Choice(NamedTuple):
    place: int | None  # Of the chosen reply; None if none has an answer.
    fell_back: bool  # The judge could not read the problem, so the plain vote chose.
    judged: list[dict[str, Any]]  # For the trace: an entry for each reply.


def choose(folder: str, pools: Sequence[tuple[Problem, Sequence[Attempt]]]) -> list[Choice]:
    """A choice for each problem. None depends on the order of its replies."""
    model, progress, choices = judge.open_judge(folder), Progress("judging", len(pools)), []
    for first in range(0, len(pools), _AT_ONCE):
        some = pools[first : first + _AT_ONCE]
        requests = [Assess(p, tuple(a.text for a in attempts if a.answer)) for p, attempts in some]
        for (problem, attempts), verdicts in zip(some, model.assess(requests), strict=True):
            given = iter(verdicts.each)
            each = [next(given) if attempt.answer else Verdict(None, 0.0) for attempt in attempts]
            choices.append(_choice(problem, attempts, each))
        progress.show(len(choices), "")
    progress.close()
    return choices


def judge_figures(rows: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """How often the judge fell back, and its paired gain over the vote, whose ties are shared."""
    pairs = [
        (row["correct"], vote_credit(row["samples"]) if "samples" in row else row["correct"])
        for row in rows
        if row["correct"] is not None
    ]
    figures: dict[str, Any] = {"judge_fallbacks": sum(row["judge_fell_back"] for row in rows)}
    if pairs:
        paired = paired_credits(*zip(*pairs, strict=True))
        figures |= {"judge_gain": paired.difference, "judge_gain_ci95": list(paired.interval)}
    return figures


def paired_credits(first: Sequence[float], second: Sequence[float]) -> Paired:
    """Two choosers' credits from 0 to 1. A shared credit counts as the coin toss it stands for."""
    cells: list[Any] = [
        math.fsum(abs(i - a) * abs(j - b) for a, b in zip(first, second, strict=True))
        for i in (0, 1)
        for j in (0, 1)
    ]
    return Paired(*cells)


def _choice(problem: Problem, attempts: Sequence[Attempt], verdicts: Sequence[Verdict]) -> Choice:
    voters = sorted(
        (place for place, attempt in enumerate(attempts) if attempt.answer),
        key=lambda place: (attempts[place].answer or "", attempts[place].text),
    )
    votes = [attempts[place].answer for place in voters]
    winner = answers.vote(votes, problem, [verdicts[place].weight for place in voters])
    winners = [place for place in voters if attempts[place].answer == winner]
    chosen = max(winners, key=lambda place: verdicts[place].score or 0, default=None)
    judged = [
        {
            "answer": attempt.answer,
            "score": _rounded(verdict.score),
            "chosen": place == chosen,
            "steps": [{"text": step.text, "score": _rounded(step.score)} for step in verdict.steps],
        }
        for place, (attempt, verdict) in enumerate(zip(attempts, verdicts, strict=True))
    ]
    fell_back = all(verdicts[place].score is None for place in voters)
    return Choice(chosen, fell_back, [] if fell_back else judged)


def _rounded(score: float | None) -> float | None:
    return None if score is None else round(score, 4)

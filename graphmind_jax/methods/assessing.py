"""Asking our GNN judge about solutions, for the methods that use it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from graphmind_jax import answers
from graphmind_jax.core.config import Config, option
from graphmind_jax.core.machine import Plan, ask
from graphmind_jax.core.problem import Problem
from graphmind_jax.core.requests import Assess, Verdict
from graphmind_jax.methods.calls import Attempt

_EXACT = 0.5  # Likelier right than wrong.


@dataclass(frozen=True, kw_only=True)
class JudgedConfig(Config):
    """Methods that can ask the GNN judge, which is ours:"""

    judge: str | None = option(
        None,
        "A trained judge's folder, or `shipped`. In sot and graphmind_sot, it checks the "
        "candidate solutions.",
    )


@dataclass(frozen=True)
class Judged:
    """Solutions of one problem, with the judge's verdict on each."""

    problem: Problem
    solutions: tuple[Attempt, ...]
    verdicts: tuple[Verdict, ...]

    @property
    def is_readable(self) -> bool:
        return any(verdict.score is not None for verdict in self.verdicts)

    @property
    def chosen(self) -> int:
        """The best-scored solution among those whose answer wins the judge-weighted vote."""
        votes = [solution.answer for solution in self.solutions]
        winner = answers.vote(votes, self.problem, [verdict.weight for verdict in self.verdicts])
        agreeing = (k for k, vote in enumerate(votes) if vote == winner)
        return max(agreeing, key=lambda k: self.verdicts[k].score or 0.0, default=0)

    def is_exact(self, k: int) -> bool | None:
        """Whether it is likelier right than wrong, or is the chosen one. None if unreadable."""
        scores = [verdict.score for verdict in self.verdicts]
        if self.solutions[k].answer is None:
            return False
        if (score := scores[k]) is None:
            return None
        return score >= _EXACT or k == self.chosen

    def describe(self, chosen: int | None) -> list[dict[str, Any]]:
        """The verdicts as a trace shows them."""
        return [
            {
                "answer": solution.answer,
                "score": verdict.score,
                "chosen": k == chosen,
                "steps": [vars(step) for step in verdict.steps],
            }
            for k, (solution, verdict) in enumerate(zip(self.solutions, self.verdicts, strict=True))
        ]


def assess(problem: Problem, solutions: Sequence[Attempt]) -> Plan[Judged]:
    """The judge reads them together, since their agreement is evidence."""
    texts = tuple("" if each.answer is None else each.text for each in solutions)
    return Judged(problem, tuple(solutions), (yield from ask(Assess(problem, texts))).each)

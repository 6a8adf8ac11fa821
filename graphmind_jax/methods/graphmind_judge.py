"""Ours: the LLM proposes chains and the GNN judges them, until the judge and the vote are sure."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from graphmind_jax import answers
from graphmind_jax.core.config import option
from graphmind_jax.core.machine import Plan
from graphmind_jax.core.problem import Problem, Result
from graphmind_jax.core.requests import Verdict
from graphmind_jax.methods.assessing import Judged, JudgedConfig, assess
from graphmind_jax.methods.baselines.cot import chains
from graphmind_jax.methods.calls import Attempt, conclude
from graphmind_jax.methods.prompting import PromptConfig
from graphmind_jax.methods.spec import MethodSpec
from graphmind_jax.methods.tally import fallback


@dataclass(frozen=True, kw_only=True)
class GraphMindJudgeConfig(JudgedConfig, PromptConfig):
    """Method graphmind_judge:"""

    judge: str | None = option("shipped", "A trained judge's folder, or `shipped`.")
    max_samples: int = option(8, "The most solutions to sample.", minimum=1)
    # Just under what four agreeing chains give, so that a problem left to the vote can stop too.
    confidence: float = option(
        0.96, "Stop sampling once the confidence in the answer reaches this.", minimum=0, maximum=1
    )
    vote_only: bool = option(
        False, "A baseline: stop and choose by the plain vote, without the judge."
    )

    def idle(self) -> dict[str, str]:
        return {"judge": "with --vote_only"} if self.vote_only else {}


def graphmind_judge(config: GraphMindJudgeConfig, problem: Problem) -> Plan[Result]:
    """Its chains are `cot_sc`'s first ones, so the two share them through the cache."""
    drawn: tuple[Attempt, ...] = ()
    while len(drawn) < config.max_samples:
        # Each round reads the prompt again, so rounds double: 1, 1, 2, 4.
        count = min(max(1, len(drawn)), config.max_samples - len(drawn))
        drawn += yield from chains(config, problem, count, first=len(drawn))
        judged = (
            _unjudged(problem, drawn) if config.vote_only else (yield from assess(problem, drawn))
        )
        if certainty(judged) >= config.confidence:
            break
    if not (judged.is_readable or config.vote_only):
        yield from fallback("judge_cannot_read")
    return conclude(
        drawn[judged.chosen],
        votes=[each.answer for each in drawn],
        samples=[each.text for each in drawn],
        judged=[] if config.vote_only else judged.describe(judged.chosen),
    )


def certainty(judged: Judged) -> float:
    """How sure we are of the chosen answer: 0 unless it also leads the plain vote.

    Then it is the judge's score or, where it has none, the chance that the vote's lead is real.
    """
    sides = answers.sides([each.answer for each in judged.solutions], judged.problem)
    counts, chosen = Counter(filter(None, sides)), judged.chosen
    first, second, *_ = (*sorted(counts.values(), reverse=True), 0, 0)
    if first == second or counts[sides[chosen] or ""] < first:
        return 0.0
    score = judged.verdicts[chosen].score
    return lead_chance(first, second) if score is None else score


def lead_chance(first: int, second: int) -> float:
    """The chance that the leading answer is truly commoner than the next, from a flat prior.

    This is Adaptive-Consistency's rule (Aggarwal et al. 2023): a Beta tail, as a binomial sum.
    """
    draws = first + second + 1
    return sum(math.comb(draws, k) for k in range(first + 1)) / 2**draws


def _unjudged(problem: Problem, drawn: Sequence[Attempt]) -> Judged:
    return Judged(problem, tuple(drawn), (Verdict(None, 1.0),) * len(drawn))


GRAPHMIND_JUDGE = MethodSpec(
    graphmind_judge,
    GraphMindJudgeConfig,
    lambda config: min(config.max_samples, 4) * (1 if config.shots else 2),
)

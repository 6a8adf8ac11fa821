"""Ours: the LLM solves from the selector's evidence, and the selector checks what it took."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from graphmind_jax import answers
from graphmind_jax.core import graph as graphs
from graphmind_jax.core.config import option
from graphmind_jax.core.machine import Plan, ask
from graphmind_jax.core.problem import Problem, Result
from graphmind_jax.core.requests import Proposal, Select
from graphmind_jax.methods.baselines.cot import CalculatorConfig, cot_calc
from graphmind_jax.methods.selector_only import proposed
from graphmind_jax.methods.spec import MethodSpec
from graphmind_jax.methods.tally import fallback

_EVIDENCE = 6  # Rows and sentences that the LLM reads.


@dataclass(frozen=True)
class CheckedConfig(CalculatorConfig):
    """Method graphmind_checked:"""

    llm_weight: float = option(
        20.0, "The LLM's answer multiplies the selector's chance for it by this.", minimum=1
    )


def graphmind_checked(config: CheckedConfig, problem: Problem) -> Plan[Result]:
    graph = graphs.start(problem)
    ranking = yield from ask(Select(graph))
    if not (proposals := ranking.proposals):
        yield from fallback("no_formula_fits")
        return (yield from cot_calc(config, problem))
    best, *others = proposals
    if all(best.chance >= config.llm_weight * each.chance for each in others):
        return proposed(graph, ranking, best)  # Nothing that the LLM says could change it.
    solved = yield from cot_calc(config, replace(problem, premises=_evidence(problem, proposals)))

    def weight(proposal: Proposal) -> float:
        agrees = answers.equivalent(proposal.answer, solved.answer, problem)
        return proposal.chance * (config.llm_weight if agrees else 1)

    chosen = max(proposals, key=weight)
    if not answers.equivalent(chosen.answer, solved.answer, problem):
        yield from fallback("llm_overruled")
    result = proposed(
        graph, ranking, chosen, llm_answer=solved.answer, llm=solved.details["solution"]
    )
    return replace(result, paths=0)  # The LLM's paths are counted by the tally.


def _evidence(problem: Problem, proposals: Sequence[Proposal]) -> tuple[str, ...]:
    """The premises that hold the likeliest answers' operands, in their order."""
    facts = (each.fact for proposal in proposals for each in proposal.support)
    kept = [fact for fact in dict.fromkeys(facts) if fact < len(problem.premises)][:_EVIDENCE]
    return tuple(problem.premises[fact] for fact in sorted(kept))


GRAPHMIND_CHECKED = MethodSpec(
    graphmind_checked, CheckedConfig, needs_selector=True, theorem_fields=("formula",)
)

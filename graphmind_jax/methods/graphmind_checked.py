"""Ours: the LLM solves, the calculator checks its arithmetic, and the selector its operands."""

from dataclasses import dataclass, replace

from graphmind_jax import answers
from graphmind_jax.core.config import option
from graphmind_jax.core.machine import Plan, ask
from graphmind_jax.core.problem import Problem, Result
from graphmind_jax.core.requests import Proposal, Select
from graphmind_jax.methods import growth
from graphmind_jax.methods.baselines.cot import CalculatorConfig, cot_calc
from graphmind_jax.methods.declining import hand_over
from graphmind_jax.methods.retrieval import RetrievalConfig, retrieve
from graphmind_jax.methods.selector_only import proposed
from graphmind_jax.methods.spec import MethodSpec
from graphmind_jax.methods.tally import fallback


@dataclass(frozen=True)
class CheckedConfig(growth.GraphConfig, CalculatorConfig, RetrievalConfig):
    """Method graphmind_checked:"""

    llm_weight: float = option(
        20.0,
        "If the LLM agrees with one of the selector's answers, that answer's probability is "
        "multiplied by this.",
        minimum=1,
    )


def graphmind_checked(config: CheckedConfig, problem: Problem) -> Plan[Result]:
    graph = config.start(problem)
    ranking = yield from ask(Select(graph))
    if not ranking.theorems:
        return (yield from hand_over(config, config.uncut or problem, graph, ranking))
    if not (proposals := ranking.proposals):
        yield from fallback("no_formula_fits")
        return (yield from _by_the_llm(config, problem))
    best, *others = proposals
    if all(best.chance >= config.llm_weight * each.chance for each in others):
        return proposed(graph, ranking, best)  # Nothing that the LLM says could change it.
    solved = yield from _by_the_llm(config, problem)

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


def _by_the_llm(config: CheckedConfig, problem: Problem) -> Plan[Result]:
    """`cot_calc`'s own calls. It finds its own evidence, so it does not echo the selector."""
    return (yield from cot_calc(config, (yield from retrieve(config, problem))))


GRAPHMIND_CHECKED = MethodSpec(
    graphmind_checked, CheckedConfig, needs_selector=True, theorem_fields=("formula",)
)

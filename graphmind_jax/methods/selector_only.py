"""Ours, and a control: the selector's own best answer, with no LLM call."""

from dataclasses import dataclass, replace
from typing import Any

from graphmind_jax import answers
from graphmind_jax.core.config import option
from graphmind_jax.core.graph import ReasoningGraph, Step, Theorem
from graphmind_jax.core.machine import Plan, ask
from graphmind_jax.core.problem import AnswerKind, Problem, Result
from graphmind_jax.core.requests import Proposal, Ranking, Select
from graphmind_jax.methods import growth, steps
from graphmind_jax.methods.calls import Attempt, conclude
from graphmind_jax.methods.declining import declined
from graphmind_jax.methods.spec import MethodSpec

_CONSIDERED = 1000  # Theorems, among which some must give one of the problem's labels.


@dataclass(frozen=True)
class SelectorOnlyConfig(growth.GraphConfig):
    """Method selector_only:"""

    max_inference_steps: int = option(8, "The most theorems applied to a problem.", minimum=1)


def selector_only(config: SelectorOnlyConfig, problem: Problem) -> Plan[Result]:
    """A formula's value, or else the label of the rule in which a chain of rules ends."""
    graph = config.start(problem)
    shown, labels = list[dict[str, Any]](), list[str]()
    while len(graph.steps) < config.max_inference_steps:
        ranking = yield from ask(Select(graph, _CONSIDERED))
        if not ranking.theorems and not shown:
            return conclude(Attempt(), graph=(yield from declined(graph, ranking)))
        if ranking.proposals:
            return proposed(graph, ranking, ranking.proposals[0])
        if labels and (ranking.stop is None or ranking.stop > 0.5):
            break
        applied = {step.theorem for step in graph.steps}
        fitting = (t for t in ranking.theorems if t.id not in applied and _fits(t, problem))
        if (theorem := next(fitting, None)) is None:
            break
        step = Step(theorem.id, theorem.statement, tuple(each.fact for each in ranking.support))
        graph = replace(graph, steps=(*graph.steps, step))
        shown.append(steps.describe(step, theorem, ranking))
        labels += [theorem.answer] * bool(theorem.answer)
        if labels and problem.kind is not AnswerKind.LABEL_SET:
            break
    text = f"The answer is {', '.join(labels)}." if labels else ""
    return _result(graph, shown, Attempt(text, answers.extract(text, problem)))


def proposed(graph: ReasoningGraph, ranking: Ranking, proposal: Proposal, **details: Any) -> Result:
    """The result that rests on a formula and its operands."""
    text = f"{proposal.expression} = {proposal.answer}"
    step = Step(proposal.theorem.id, text, tuple(each.fact for each in proposal.support))
    chosen = replace(ranking, support=proposal.support, confidence=proposal.chance)
    shown = steps.describe(step, proposal.theorem, chosen)
    return _result(
        graph, [shown], Attempt(text, proposal.answer), chance=proposal.chance, **details
    )


def _fits(theorem: Theorem, problem: Problem) -> bool:
    if not theorem.answer:
        return not theorem.formula
    return answers.extract(f"The answer is {theorem.answer}.", problem) is not None


def _result(graph: ReasoningGraph, shown: list[Any], solution: Attempt, **details: Any) -> Result:
    drawn = {"conditions": list(graph.conditions), "steps": shown}
    return replace(
        conclude(solution, graph=drawn, **details), paths=int(solution.answer is not None)
    )


SELECTOR_ONLY = MethodSpec(
    selector_only, SelectorOnlyConfig, lambda config: 0, True, theorem_fields=("formula", "answer")
)

"""Ours: what a method does when the selector declines a question, by offering no theorem."""

from dataclasses import replace
from typing import Any

from graphmind_jax.core.graph import ReasoningGraph
from graphmind_jax.core.machine import Plan
from graphmind_jax.core.problem import Problem, Result
from graphmind_jax.core.requests import Ranking
from graphmind_jax.methods.baselines.cot import CalculatorConfig, cot_calc
from graphmind_jax.methods.tally import fallback


def declined(graph: ReasoningGraph, ranking: Ranking) -> Plan[dict[str, Any]]:
    """Counts it, and returns the graph as a trace shows it."""
    yield from fallback("selector_declined")
    shown = {"conditions": list(graph.conditions), "steps": []}
    return shown | {"declined": True, "confidence": ranking.confidence}


def hand_over(
    config: CalculatorConfig, problem: Problem, graph: ReasoningGraph, ranking: Ranking
) -> Plan[Result]:
    """The LLM solves the problem, with a calculator."""
    shown = yield from declined(graph, ranking)
    result = yield from cot_calc(config, problem)
    shown["unaided"] = result.details["solution"]
    return replace(result, details={**result.details, "graph": shown})

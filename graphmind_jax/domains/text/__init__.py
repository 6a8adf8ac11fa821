"""Any rules in words or symbols. Facts link through their terms, and a step is chosen whole."""

from dataclasses import replace

from graphmind_jax.core.domain import Domain
from graphmind_jax.core.graph import ReasoningGraph, Step
from graphmind_jax.core.problem import Problem
from graphmind_jax.domains.arithmetic import ARITHMETIC
from graphmind_jax.domains.text.config import StepsConfig
from graphmind_jax.domains.text.layout import lay_out
from graphmind_jax.methods import growth


def start(problem: Problem) -> ReasoningGraph:
    """The question is one node. Only where there are no premises does it hold the facts too."""
    question = (problem.question,) if problem.premises else problem.sentences
    return ReasoningGraph(problem.premises + question, theorems=problem.theorems)


def expand(
    graph: ReasoningGraph, theorem: str, text: str, uses: tuple[int, ...] | None = None
) -> ReasoningGraph:
    if uses is None:
        return growth.expand(graph, theorem, text)
    return replace(graph, steps=(*graph.steps, Step(theorem, text, uses)))


TEXT = Domain(
    start=start,
    expand=expand,
    lay_out=lay_out,
    annotate=ARITHMETIC.annotate,  # For rows that have a worked solution, and no steps.
    presets={"steps": StepsConfig, "paper": ARITHMETIC.presets["paper"]},
    # A user's rules may have an arithmetic of their own, such as a clock's.
    defaults={"max_inference_steps": 24, "recompute": False},
)

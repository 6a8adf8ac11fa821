"""The settings of GraphMind's loop, and the request for a ranking that they describe."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal, cast

from graphmind_jax.core.config import option
from graphmind_jax.core.domain import StepFunction
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.graph import NO_THEOREM, ReasoningGraph
from graphmind_jax.core.machine import Plan, ask
from graphmind_jax.core.requests import Ranking, Select
from graphmind_jax.gnn import parts
from graphmind_jax.methods.growth import GraphConfig
from graphmind_jax.methods.prompting import PromptConfig
from graphmind_jax.methods.retrieval import RetrievalConfig

SHOWN = 5  # The candidates that a trace lists for each step.
# For the options that are left at None, unless the selector's domain has defaults of its own.
DEFAULTS: dict[str, Any] = {
    "max_inference_steps": 8,
    "hints": "paper",
    "theorem_confidence": 0.0,
    "recompute": True,
}


@dataclass(frozen=True)
class StepConfig(GraphConfig, PromptConfig):
    """Methods graphmind, graphmind_mean and graphmind_sot:"""

    max_inference_steps: int | None = option(
        None, "The most theorems tried on a problem. Default: the domain's own, or 8.", minimum=1
    )
    hints: str | None = option(
        None,
        "How the LLM is shown a theorem: with its supporting facts (paper), inside one "
        "continuing solution (inline), or after the problem (advice). Default: the domain's own.",
        choices=("paper", "inline", "advice"),
    )
    narrow_conditions: bool = option(
        True,
        "Ours: with --hints=paper, show the LLM only the conditions that the selector expects the "
        "step to use.",
    )

    @property
    def most_steps(self) -> int:
        return self.max_inference_steps or DEFAULTS["max_inference_steps"]


@dataclass(frozen=True)
class MeanConfig(StepConfig):
    selection: ClassVar[str] = "mean"

    def idle(self) -> dict[str, str]:
        return {"narrow_conditions": "on graphmind_mean, which has no selector to narrow them"}


@dataclass(frozen=True)
class SelectionConfig(StepConfig):
    """Methods graphmind and graphmind_sot:"""

    selection: str = option(
        "gnn",
        "How theorems are ranked: by the selector (gnn), or by the mean embedding of the facts "
        "(mean). random and none are baselines.",
        choices=("gnn", "mean", "random", "none"),
    )
    stop_confidence: float = option(
        0.95,
        "Ours: end the loop once the selector's probability that no step is left exceeds this. 1 "
        "turns that off.",
        minimum=0,
        maximum=1,
    )

    def idle(self) -> dict[str, str]:
        unread = ("stop_confidence", "theorem_confidence") * (self.selection != "gnn")
        return dict.fromkeys(unread, f"with --selection={self.selection}")


@dataclass(frozen=True)
class GraphMindConfig(SelectionConfig, RetrievalConfig):
    """Method graphmind:"""

    theorem_confidence: float | None = option(
        None,
        "Ours: if the selector's confidence in its theorem is below this, the LLM finishes by "
        "chain of thought. 0 turns that off. Default: the domain's own.",
        minimum=0,
        maximum=1,
    )
    recompute: bool | None = option(
        None,
        "Ours: recompute the arithmetic in each of the LLM's conclusions, and correct a wrong "
        "result. Default: on, except in the text and kinship domains.",
    )
    step: str | StepFunction | None = option(
        None,
        "Ours: a function, given as package:NAME, that applies each theorem in place of the LLM. "
        "Give llm to have the LLM apply them. Default: the domain's own, or llm.",
    )
    chooses_moves: bool = False  # Whether the selector ranks whole steps. The commands fill it in.

    def __post_init__(self) -> None:
        if self.step is not None:
            object.__setattr__(self, "step", parts.name_of("step", self.step))
        super().__post_init__()

    @property
    def step_function(self) -> StepFunction | None:
        if self.step in (None, "llm"):
            return None
        if not callable(function := parts.find("step", cast(str, self.step))):
            raise GraphMindError(
                f"--step={self.step} is a {type(function).__name__}, not a function"
            )
        return function

    def idle(self) -> dict[str, str]:
        of_the_llm = ("hints", "stop_confidence", "theorem_confidence", "recompute")
        idle = super().idle()
        if self.chooses_moves and self.hints != "paper":
            idle["hints"] = "with a selector of whole steps, which always uses the same prompt"
        if self.selection == "none" and self.step_function:
            idle["step"] = "with --selection=none, which gives it no theorem to apply"
        by_function = f"with --step={self.step}; --step=llm has the LLM draw the conclusions"
        return idle | dict.fromkeys(of_the_llm * bool(self.step_function), by_function)


def select(config: SelectionConfig, graph: ReasoningGraph, top_k: int = SHOWN) -> Plan[Ranking]:
    """Graph encoding and theorem matching (eqs. 6 to 8)."""
    if config.selection == "none":
        return Ranking((NO_THEOREM,), (0.0,))
    policy = cast(Literal["gnn", "mean", "random"], config.selection)
    return (yield from ask(Select(graph, top_k, policy)))

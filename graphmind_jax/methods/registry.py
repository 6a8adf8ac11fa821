"""Finds a method by name, and makes it ready for the driver."""

from dataclasses import replace

from graphmind_jax.core.config import Config
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.machine import Method, Plan, from_plan
from graphmind_jax.core.problem import Problem, Result
from graphmind_jax.gnn.parts import imported
from graphmind_jax.methods import (
    graphmind,
    graphmind_checked,
    graphmind_judge,
    graphmind_sot,
    selector_only,
    sot,
    sot_single,
)
from graphmind_jax.methods.baselines import active_prompt, aot, cot, got, llm_arc, tot
from graphmind_jax.methods.growth import GraphConfig
from graphmind_jax.methods.retrieval import RetrievalConfig, retrieve
from graphmind_jax.methods.spec import MethodSpec
from graphmind_jax.methods.tally import tallied

_BUILT_IN = {
    "graphmind": graphmind.GRAPHMIND,
    "graphmind_mean": graphmind.GRAPHMIND_MEAN,
    "sot": sot.SOT,
    "sot_single": sot_single.SOT_SINGLE,
    "graphmind_sot": graphmind_sot.GRAPHMIND_SOT,
    "graphmind_judge": graphmind_judge.GRAPHMIND_JUDGE,
    "graphmind_checked": graphmind_checked.GRAPHMIND_CHECKED,
    "selector_only": selector_only.SELECTOR_ONLY,
    "cot": cot.COT,
    "cot_sc": cot.COT_SC,
    "cot_calc": cot.COT_CALC,
    "tot": tot.TOT,
    "got": got.GOT,
    "aot": aot.AOT,
    "active_prompt": active_prompt.ACTIVE_PROMPT,
    "llm_arc": llm_arc.LLM_ARC,
}
NAMES = tuple(_BUILT_IN)
# In neither paper.
OURS = ("graphmind_sot", "graphmind_judge", "graphmind_checked", "selector_only", "cot_calc")


def find(name: str | MethodSpec) -> MethodSpec:
    """A built-in method, the `MethodSpec` at `package.module:attribute`, or the spec itself."""
    if isinstance(name, MethodSpec):
        return name
    if not isinstance(name, str):
        raise GraphMindError(
            f"--method must be a name or a MethodSpec, not a {type(name).__name__}"
        )
    if name in _BUILT_IN:
        return _BUILT_IN[name]
    if ":" not in name:
        raise GraphMindError(
            f"unknown method {name!r}: choose from {', '.join(NAMES)}, or give package.module:NAME"
        )
    try:
        spec = imported(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise GraphMindError(f"cannot load method {name!r}: {error}") from None
    if not isinstance(spec, MethodSpec):
        raise GraphMindError(f"method {name!r} is a {type(spec).__name__}, not a MethodSpec")
    return spec


def build(spec: MethodSpec, config: Config, retrieval: RetrievalConfig) -> Method[Problem, Result]:
    """Wraps a plan in what all methods share: premise retrieval, and the tally."""

    def solve(problem: Problem) -> Plan[Result]:
        kept, own = (yield from retrieve(retrieval, problem)), config
        is_chosen = getattr(config, "premise_tokens", None) is not None  # Then it always holds.
        if kept is not problem and isinstance(config, GraphConfig) and not is_chosen:
            own = replace(config, uncut=problem)
        return (yield from spec.plan(own, kept))

    def plan(problem: Problem) -> Plan[Result]:
        tally = yield from tallied(solve(problem))
        result = tally.value
        return replace(
            result, paths=result.paths + tally.paths, fallbacks=result.fallbacks + tally.fallbacks
        )

    return from_plan(plan)

"""A domain as a value: all that the loop and the selector need to know about one subject."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from graphmind_jax.core.encoder import Encoder
from graphmind_jax.core.graph import Chain, Library, ReasoningGraph, Theorem
from graphmind_jax.core.machine import Plan
from graphmind_jax.core.problem import Example, Problem

# From a graph, a theorem's id, its conclusion, and the facts that it used; None if unknown.
Expand = Callable[[ReasoningGraph, str, str, tuple[int, ...] | None], ReasoningGraph]
# In the LLM's place: what follows from some facts by a theorem, or None if it does not apply.
StepFunction = Callable[[Problem, Theorem, tuple[str, ...]], str | None]


@dataclass(frozen=True)
class Solved:
    """Problems whose gold solutions are to be read as chains."""

    dataset: str
    examples: Sequence[Example]
    graphs: Sequence[ReasoningGraph]  # How each one starts.
    library: Library | None  # None asks for one to be found, with at most `library_size` theorems.
    encoder: Encoder
    library_size: int = 80
    seed: int = 0


@dataclass(frozen=True)
class Annotated:
    library: Library
    chains: Sequence[tuple[Example, Chain]]  # An example that cannot be read is left out.
    # How many steps' theorems were named, matched, guessed and left out.
    labels: Counter[str] = field(default_factory=Counter)


def whole_library(graph: ReasoningGraph, library: Library) -> Sequence[Theorem]:
    return library.theorems


@dataclass(frozen=True, eq=False)
class Domain:
    """Pure functions and defaults. `dataclasses.replace` makes a new domain from a built-in one.

    Attributes:
      start: the graph that a problem begins as: its facts, then its question. Where a row states
        its proof, the facts must be its premises, in their order.
      expand: the graph with one more step. Facts that are given must become its edges.
      lay_out: a state as nodes and edges, from the state, the library and the network's settings.
      annotate: reads gold solutions as chains. Rows that state their `steps` do not need it.
      presets: the networks that can read its layout, as classes of settings. The first is the
        default.
      candidates: those theorems of the library that a state may choose.
      defaults: values for the flags of GraphMind's loop that the user leaves out.
      read: a plan that has the LLM restate a problem as facts, before the loop begins.
      catalogue: the library file that `prepare` takes when it is given none.
      selector: the folder of its shipped selector.
      paper_selector: that of its shipped selector with the paper's network, for `--as_published`.
      benchmarks: the datasets that this selector serves by default, each with the defaults that
        were chosen for selectors trained on it.
      knows_task: whether this selector was trained for a task of those datasets.
    """

    start: Callable[[Problem], ReasoningGraph]
    expand: Expand
    lay_out: Callable[[ReasoningGraph, Library, Any], Any]
    annotate: Callable[[Solved], Annotated]
    presets: Mapping[str, type[Any]]
    candidates: Callable[[ReasoningGraph, Library], Sequence[Theorem]] = whole_library
    defaults: Mapping[str, Any] = field(default_factory=dict)
    read: Callable[[Problem], Plan[Problem]] | None = None
    catalogue: Path | None = None
    selector: Path | None = None
    paper_selector: Path | None = None
    benchmarks: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    knows_task: Callable[[str], bool] = lambda task: True

    @property
    def default_preset(self) -> Any:
        return next(iter(self.presets.values()))

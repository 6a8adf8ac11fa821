"""All that a head says about learning. `head.py` and `loop.py` both build on it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jax
import jraph
import numpy as np

from graphmind_jax.gnn.graphs import Graphs
from graphmind_jax.gnn.training.batching import BatchPlan, Examples, Shared
from graphmind_jax.gnn.training.update import Loss
from graphmind_jax.gnn.weights import Params

Swap = Callable[[Any], Any]  # From a table of vectors, [rows, D], to another.


class Texts(NamedTuple):
    """Where a task keeps its vectors of texts. With this, `tuning.py` can train their encoder.

    Attributes:
      problems: [S], shared by graphs that have most of their texts in common. None if none do.
      read: from graphs, and which of them are meant, to the vectors that those read.
      candidates: from an update's `shared` to its candidates' vectors; from None, to all of them.
      swap: applies a function to each table of vectors in detached constants and their pack.
      validate: the task's validation of some weights, with a function applied to its vectors.
    """

    problems: np.ndarray | None
    read: Callable[[Graphs, np.ndarray], np.ndarray]
    candidates: Callable[[Any], np.ndarray]
    swap: Callable[[Swap, Any, jraph.GraphsTuple], tuple[Any, jraph.GraphsTuple]]
    validate: Callable[[Swap, Params], Mapping[str, float]]


@dataclass(frozen=True)
class Task:
    """Pure functions and their data.

    Attributes:
      init: from a key to the first weights.
      constants: arrays that every update reads, such as embeddings. They stay on the devices.
      validate: from the averaged weights and the constants to metrics, after each epoch.
      score: the metric whose highest value picks the best epoch. Without one, the last is best.
      extras: arrays to keep beside the exported weights, such as a vocabulary.
      starts_useful: the first weights are validated too, and are kept if no epoch does as well.
      logits: from the weights, the constants and a pack to [queries, candidates].
      held_out: makes the validation graphs, and says which of them to use.
      detach: cuts the constants down to what one pack reads, and points the pack at that.
      texts: where its vectors of texts lie, if their encoder may be trained too.
      plan: draws its batches, from the arguments of `BatchPlan`.
    """

    init: Callable[[jax.Array], Params]
    constants: Any
    loss: Loss
    graphs: Graphs
    examples: Examples
    shared: Shared | None = None
    validate: Callable[[Params, Any], Mapping[str, float]] | None = None
    score: str = ""
    extras: Mapping[str, np.ndarray] = field(default_factory=dict)
    starts_useful: bool = False
    logits: Callable[[Params, Any, Any], jax.Array] | None = None
    held_out: Callable[[], tuple[Graphs, np.ndarray]] | None = None
    detach: Callable[[Any, Any], tuple[Any, Any]] = lambda *both: both
    texts: Texts | None = None
    plan: Callable[..., BatchPlan] = BatchPlan

    def start(self, seed: int = 0) -> Params:
        """The first weights, on the host."""
        return jax.device_get(self.init(jax.random.key(seed)))

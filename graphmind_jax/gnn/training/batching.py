"""The order in which training visits its examples."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jraph
import numpy as np

from graphmind_jax.gnn import packing
from graphmind_jax.gnn.config import GnnConfig
from graphmind_jax.gnn.graphs import EMPTY, Graphs

_EPOCH, _STEP = range(2)  # Independent streams of random numbers.

# The graphs of one epoch: [X], or [X, K] for groups of K that must lie side by side in one pack,
# padded with EMPTY. A function draws them afresh for each epoch, always as many.
Examples = np.ndarray | Callable[[np.random.Generator], np.ndarray]
# From the graphs of one update and a generator, to arrays of one shape that every device gets.
Shared = Callable[[np.ndarray, np.random.Generator], Any]


class Batch(NamedTuple):
    """One update's input."""

    graph: jraph.GraphsTuple  # Each array has a leading axis of devices.
    shared: Any


class BatchPlan:
    """Every batch of a run as a function of its step, so that the step is the data position.

    The whole run is drawn in advance, and gets the one shape that fits all of its batches.
    """

    def __init__(
        self,
        graphs: Graphs,
        examples: Examples,
        config: GnnConfig,
        shards: int = 1,
        shared: Shared | None = None,
    ) -> None:
        self._graphs, self._seed, self._shared = graphs, config.seed, shared
        epochs = []
        for epoch in range(config.train_epoch):
            rng = np.random.default_rng([config.seed, _EPOCH, epoch])
            drawn = examples(rng) if callable(examples) else examples
            self.steps_per_epoch = math.ceil(len(drawn) / config.batch_size)
            groups = drawn.reshape(len(drawn), -1).astype(np.int32)
            batches = packing.even_batches(graphs, groups, self.steps_per_epoch, rng)
            epochs.append(_shard(batches, shards))
        self._slots = np.stack(epochs).reshape(-1, *epochs[0].shape[1:])
        self.steps = len(self._slots)
        self.capacity = packing.capacity_for(graphs, self._slots)

    def widen(self, capacity: packing.Capacity) -> None:
        """Makes the shape at least this large, to share a compiled step with another schedule."""
        self.capacity = jax.tree.map(max, self.capacity, capacity)

    @property
    def padding_waste(self) -> float:
        """The share of node slots that hold no node."""
        nodes = self._graphs.n_node[self._slots[self._slots != EMPTY]].sum()
        return float(1 - nodes / (self._slots[..., 0].size * self.capacity.nodes))

    def slots(self, step: int) -> np.ndarray:
        """The graphs of one update: [shards, G], padded with `EMPTY`."""
        return self._slots[step]

    def batches(self, first: int, length: int, shards: Any = slice(None)) -> Batch:
        """These shards of `length` steps, stacked. Past the end of the run, the last repeats."""
        steps = np.minimum(np.arange(first, first + length), self.steps - 1)
        graph = packing.pack(self._graphs, self._slots[steps][:, shards], self.capacity)
        if self._shared is None:
            return Batch(graph, None)
        shared = (
            self._shared(slots[slots != EMPTY], np.random.default_rng([self._seed, _STEP, step]))
            for step, slots in zip(steps, self._slots[steps], strict=True)
        )
        return Batch(graph, jax.tree.map(lambda *leaves: np.stack(leaves), *shared))


def _shard(batches: np.ndarray, shards: int) -> np.ndarray:
    """[batches, slots, K] to [batches, shards, G], keeping the shards even and the groups whole."""
    spare = -batches.shape[1] % shards
    rounds = np.pad(batches, ((0, 0), (0, spare), (0, 0)), constant_values=EMPTY)
    rounds = rounds.reshape(len(batches), -1, shards, batches.shape[2])
    rounds[:, 1::2] = rounds[:, 1::2, ::-1]
    return rounds.swapaxes(1, 2).reshape(len(batches), shards, -1)

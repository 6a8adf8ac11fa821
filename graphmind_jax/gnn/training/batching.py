"""The order in which training visits its examples."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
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

    graph: Any  # A `jraph.GraphsTuple`, or what holds one. Each array has an axis of devices.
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
            groups = drawn.reshape(len(drawn), -1).astype(np.int32)
            epochs.append(_shard(self._deal(groups, config.batch_size, rng), shards))
        widest = max(each.shape[2] for each in epochs)
        self._slots = np.concatenate([_padded(each, widest) for each in epochs])
        self.steps, self.steps_per_epoch = len(self._slots), len(epochs[0])
        self.capacity = packing.capacity_for(graphs, self._slots)

    def widen(self, other: "BatchPlan", spare: float = 1.0) -> None:
        """Makes the shape at least `spare` times the other's, to share a compiled step with it."""
        wanted = jax.tree.map(lambda size: int(size * spare), other.capacity)
        self.capacity = jax.tree.map(
            max, self.capacity, wanted._replace(graphs=self.capacity.graphs)
        )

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
        steps = self._steps(first, length)
        graph = packing.pack(self._graphs, self._slots[steps][:, shards], self.capacity)
        return Batch(graph, jax.tree.map(lambda *leaves: np.stack(leaves), *map(self._draw, steps)))

    def _deal(self, examples: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
        """One epoch's batches of `examples` [X, K]: [batches, slots, K]."""
        return packing.even_batches(self._graphs, examples, math.ceil(len(examples) / size), rng)

    def _steps(self, first: int, length: int) -> np.ndarray:
        return np.minimum(np.arange(first, first + length), self.steps - 1)

    def _draw(self, step: int) -> Any:
        """What every device gets at this step."""
        if self._shared is None:
            return None
        slots = self._slots[step]
        return self._shared(slots[slots != EMPTY], np.random.default_rng([self._seed, _STEP, step]))

    def _widen_slots(self, graphs: int) -> None:
        self._slots = _padded(self._slots, max(graphs, self.capacity.graphs))
        self.capacity = self.capacity._replace(graphs=self._slots.shape[2])


def _padded(slots: np.ndarray, graphs: int) -> np.ndarray:
    return np.pad(slots, ((0, 0), (0, 0), (0, graphs - slots.shape[2])), constant_values=EMPTY)


def _shard(batches: np.ndarray, shards: int) -> np.ndarray:
    """[batches, slots, K] to [batches, shards, G], keeping the shards even and the groups whole."""
    spare = -batches.shape[1] % shards
    rounds = np.pad(batches, ((0, 0), (0, spare), (0, 0)), constant_values=EMPTY)
    rounds = rounds.reshape(len(batches), -1, shards, batches.shape[2])
    rounds[:, 1::2] = rounds[:, 1::2, ::-1]
    return rounds.swapaxes(1, 2).reshape(len(batches), shards, -1)

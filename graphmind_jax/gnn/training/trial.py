"""The training step without folders or validation, for checks and benchmarks."""

from collections.abc import Sequence

import jax
import numpy as np
from jax.sharding import Mesh

from graphmind_jax.gnn import devices
from graphmind_jax.gnn.config import GnnConfig
from graphmind_jax.gnn.graphs import EMPTY
from graphmind_jax.gnn.training import loop, update
from graphmind_jax.gnn.training.batching import Batch
from graphmind_jax.gnn.training.task import Task


class Trial:
    """Members that take `steps` updates at each call, with the host's packing included."""

    def __init__(self, task: Task, configs: Sequence[GnnConfig], mesh: Mesh, steps: int) -> None:
        self._mesh, self._steps = mesh, steps
        self.plans, self._trainer = loop.set_up(task, configs, mesh)
        first = [self._trainer.init(task.start(config.seed)) for config in configs]
        self.states, self._constants = devices.place((first, task.constants), mesh)

    def __call__(self, first: int = 0) -> float:
        """Trains on the batches from `first`, and returns the first member's mean loss."""
        return self.train(self.batches(first))

    def batches(self, first: int = 0) -> list[Batch]:
        """Each member's batches for one call, on the devices."""
        packed = (plan.batches(first, self._steps) for plan in self.plans)
        return [update.place_batches(each, self._mesh) for each in packed]

    def train(self, batches: list[Batch]) -> float:
        counts = devices.place(np.full(len(batches), self._steps, np.int32), self._mesh)
        ended = self._trainer.advance(self.states, self._constants, batches, counts)
        self.states, figures = jax.block_until_ready(ended)
        return float(figures[0]["loss"])

    @property
    def graphs(self) -> int:
        """Of all members, in a call from step 0."""
        slots = (plan.slots(step) for plan in self.plans for step in range(self._steps))
        return sum(int((each != EMPTY).sum()) for each in slots)

"""The training loop: the effects around `update.py`'s pure step."""

import contextlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.sharding import Mesh
from tqdm import tqdm

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.progress import say
from graphmind_jax.gnn import devices, folder, signals, update
from graphmind_jax.gnn.checkpoints import Checkpoints, Progress
from graphmind_jax.gnn.config import DeviceConfig, GnnConfig
from graphmind_jax.gnn.graphs import Graphs
from graphmind_jax.gnn.metrics import BOARD, MetricsLog
from graphmind_jax.gnn.schedule import Examples, Schedule, Shared

_PROFILED_CALLS = 3  # After the first, which compiles.


@dataclass(frozen=True)
class Task:
    """What a head asks the loop to learn.

    Attributes:
      params: fresh weights, as `update.init` makes them.
      constants: arrays that every update reads, such as embeddings. They stay on the devices.
      validate: from the averaged weights and the constants to metrics, after each epoch.
      score: the metric whose highest value picks the best epoch. Without one, the last is best.
      extras: arrays to keep beside the exported weights, such as a vocabulary.
      starts_useful: the fresh weights are validated too, and are kept if no epoch does as well.
    """

    params: update.Params
    constants: Any
    loss: update.Loss
    graphs: Graphs
    examples: Examples
    shared: Shared | None = None
    validate: Callable[[update.Params, Any], Mapping[str, float]] | None = None
    score: str = ""
    extras: Mapping[str, np.ndarray] = field(default_factory=dict)
    starts_useful: bool = False


class Trained(NamedTuple):
    """How a run ended."""

    steps: int
    stopped_early: bool
    best: dict[str, Any]  # The line of metrics.jsonl for the weights that were kept.
    start: Mapping[str, float] = MappingProxyType(
        {}
    )  # The fresh weights' metrics, if they compete.


def fit(task: Task, out: Path, config: GnnConfig, hardware: DeviceConfig, mesh: Mesh) -> Trained:
    """Trains into the folder `out`, or resumes the run that is there."""
    with contextlib.ExitStack() as stack:
        return _Run(task, out, config, hardware, mesh, stack).finish()


class _Run:
    """One process's part in a run. Every process computes; process 0 also logs and exports."""

    def __init__(
        self,
        task: Task,
        out: Path,
        config: GnnConfig,
        hardware: DeviceConfig,
        mesh: Mesh,
        stack: contextlib.ExitStack,
    ) -> None:
        self.task, self.out, self.config, self.hardware = task, out, config, hardware
        self.mesh, self.stack = mesh, stack
        self.schedule = Schedule(task.graphs, task.examples, config, mesh.size, task.shared)
        steps = self.schedule.steps
        self.trainer = update.build_trainer(task.loss, config, steps, mesh)
        self.constants = devices.place(task.constants, mesh)
        self.signals = stack.enter_context(signals.deferred())
        self.checkpoints = stack.enter_context(contextlib.closing(Checkpoints(out)))
        self.state, self.progress = self._resume(
            devices.place(self.trainer.init(task.params), mesh)
        )
        self.step = int(devices.local(self.state.step))
        self.start: Mapping[str, float] = {}
        if task.starts_useful and task.validate:
            self.start = task.validate(task.params, devices.local(self.constants))
            if not self.step:
                self.progress = Progress(float(devices.gather(self.start[task.score])[0]))
        self.unread: list[tuple[int, Any]] = []  # Figures that are still on the devices, by step.
        self.log = None
        if devices.leads():
            self.log = stack.enter_context(contextlib.closing(MetricsLog(out, self.step)))
        quiet = None if devices.leads() else True  # None: a bar on a terminal only.
        bar = tqdm(desc="training", total=steps, initial=self.step, unit="step", disable=quiet)
        self.bar = stack.enter_context(bar)

    def finish(self) -> Trained:
        schedule, every = self.schedule, self.hardware.checkpoint_steps
        length = min(self.hardware.steps_per_call, schedule.steps_per_epoch)
        profile, calls = self.stack.enter_context(contextlib.ExitStack()), 0
        batches = update.place_batches(schedule.batches(self.step, length), self.mesh)
        while self.step < schedule.steps and not self._out_of_patience():
            if calls == 1 and self.hardware.profile:
                profile.enter_context(jax.profiler.trace(self.out / BOARD))
            to_epoch_end = schedule.steps_per_epoch - self.step % schedule.steps_per_epoch
            count = min(length, to_epoch_end, every - self.step % every)
            signalled = self._poll()
            arguments = (
                self.state,
                self.constants,
                batches,
                devices.place(np.int32(count), self.mesh),
            )
            self.state, figures = self.trainer.advance(*arguments)
            self.step, calls = self.step + count, calls + 1
            # While the devices work, the host packs the next call and logs the previous one.
            batches = update.place_batches(schedule.batches(self.step, length), self.mesh)
            self._log_unread()
            self.unread.append((self.step, figures))
            stop = signalled()
            if stop or count == to_epoch_end or self.step % every == 0:
                self._save(count == to_epoch_end)
            if calls == 1 + _PROFILED_CALLS:
                profile.close()
            if stop:
                if self.log:
                    say(f"Saved step {self.step} in {self.out}; the same command resumes.")
                raise signals.leave(stop)
        if self.start and not self.progress.best_step and self.log:
            folder.write_weights(self.out, self.task.params, self.task.extras)
        rows = [*folder.read_metrics(self.out), {"step": 0, "epoch": 0, **self.start}]
        best = next((row for row in rows if row["step"] == self.progress.best_step), {})
        return Trained(self.step, self.step < schedule.steps, best, self.start)

    def _resume(self, fresh: update.TrainState) -> tuple[update.TrainState, Progress]:
        """The last good checkpoint. Lost weights are exported again, or else learned again."""
        state, progress = self.checkpoints.latest(fresh) or (fresh, Progress())
        try:
            lost = not (progress.best_step == 0 or folder.read_weights(self.out))
        except GraphMindError:
            lost = True
        if devices.gather(lost).any():
            best = self.checkpoints.restore(progress.best_step, fresh)
            if best is None:
                raise GraphMindError(
                    f"{self.out / folder.WEIGHTS} and the checkpoint of step {progress.best_step} "
                    "are both lost: train into a new folder"
                )
            if devices.leads():
                say(f"note: {self.out / folder.WEIGHTS} is restored from step {progress.best_step}")
                folder.write_weights(self.out, devices.local(best[0].average), self.task.extras)
        return state, progress

    def _poll(self) -> Callable[[], int]:
        """Asks for any process's signal. Reading the answer does not wait for the next call."""
        if jax.process_count() == 1:
            return lambda: max(self.signals, default=0)
        agreed = devices.largest(max(self.signals, default=0), self.mesh)
        return lambda: int(jax.device_get(devices.local(agreed)))

    def _out_of_patience(self) -> bool:
        return 0 < self.config.patience <= self.progress.stale_epochs

    def _log_unread(self, metrics: Mapping[str, float] | None = None) -> None:
        while self.unread:
            step, figures = self.unread.pop()
            values = jax.device_get(devices.local(figures))
            self._require_finite(step, values["loss"])
            self.bar.update(step - self.bar.n)
            if self.log:
                row = {name: float(values[name]) for name in ("loss", "learning_rate")}
                epoch = -(-step // self.schedule.steps_per_epoch)
                self.log.write(step, epoch, row | dict(metrics or {}))

    def _save(self, ends_epoch: bool) -> None:
        """Logs and exports before it saves, so that a kill in between loses neither."""
        self._require_finite(self.step, *jax.tree.leaves(devices.local(self.state.params)))
        self._log_unread(self._end_epoch() if ends_epoch else None)
        self.checkpoints.save(self.step, self.state, self.progress)

    def _end_epoch(self) -> Mapping[str, float]:
        """Validates, and exports the weights if they are the best."""
        task, average = self.task, devices.local(self.state.average)
        metrics = task.validate(average, devices.local(self.constants)) if task.validate else {}
        self._require_finite(self.step, *metrics.values())
        score = float(devices.gather(metrics.get(task.score, 0.0))[0])
        if score >= self.progress.best_score:
            self.progress = Progress(score, self.step)
            if self.log:
                folder.write_weights(self.out, average, task.extras)
        else:
            self.progress = self.progress._replace(stale_epochs=self.progress.stale_epochs + 1)
        self.bar.set_postfix(metrics)
        return metrics

    def _require_finite(self, step: int, *arrays: Any) -> None:
        if not all(np.isfinite(array).all() for array in jax.device_get(arrays)):
            raise GraphMindError(
                f"the loss is not finite by step {step}: train into a new folder with a lower "
                f"--learning_rate; {self.out} keeps its last good checkpoint, if it had one"
            )

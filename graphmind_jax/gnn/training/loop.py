"""The training loop: the effects around `update.py`'s pure step."""

import contextlib
import itertools
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.sharding import Mesh
from tqdm import tqdm

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.gnn import devices, storage
from graphmind_jax.gnn.config import DeviceConfig, GnnConfig
from graphmind_jax.gnn.training import signals, update
from graphmind_jax.gnn.training.batching import Batch, BatchPlan
from graphmind_jax.gnn.training.checkpoints import Checkpoints, Progress, Saved
from graphmind_jax.gnn.training.metrics import BOARD, MetricsLog
from graphmind_jax.gnn.training.task import Task
from graphmind_jax.gnn.training.tuning import TextPlan
from graphmind_jax.system import files
from graphmind_jax.system.children import cores
from graphmind_jax.system.progress import say

_PROFILED_CALLS = 3  # After the first, which compiles.
_SLOW_STEPS_PER_CALL = 4  # With a text encoder on a CPU, where one takes about a second.


class Trained(NamedTuple):
    """How a run ended."""

    steps: int
    stopped_early: bool
    best: dict[str, Any]  # The line of metrics.jsonl for the weights that were kept.
    start: Mapping[str, float]  # The initial weights' metrics, if those weights may be kept.


class Member(NamedTuple):
    """One network to train. Members of one `fit` share their data, and `config.program()`."""

    task: Task
    config: GnnConfig
    out: Path


def fit(
    members: Sequence[Member], hardware: DeviceConfig, mesh: Mesh, saved: Saved | None = None
) -> list[Trained]:
    """Trains each member into its folder, or resumes the run that is there."""
    task, configs = members[0].task, [each.config for each in members]
    with contextlib.ExitStack() as stack:
        stack.enter_context(files.needing_room(members[0].out))
        received = stack.enter_context(signals.deferred())
        plans, trainer = set_up(task, configs, mesh)
        constants = devices.place(task.constants, mesh)
        runs = [
            _Run(member, constants, plan, trainer, mesh, stack, saved)
            for member, plan in zip(members, plans, strict=True)
        ]
        if saved:  # A place that cannot be written should show before any work is done.
            for run in runs:
                saved(run.out)
        _advance(runs, trainer, constants, hardware, mesh, received)
        for run in runs:
            run.finish()
            if saved:  # `finish` may have written the weights of a start that no epoch beat.
                saved(run.out)
        devices.gather(0)  # No process reads a folder before process 0 has written it.
        return [run.result() for run in runs]


def set_up(
    task: Task, configs: Sequence[GnnConfig], mesh: Mesh
) -> tuple[list[BatchPlan], update.Trainer]:
    """Each member's batches, all of one shape, and the program that takes them."""
    plans = [task.plan(task.graphs, task.examples, c, mesh.size, task.shared) for c in configs]
    for plan, other in itertools.product(plans, repeat=2):
        plan.widen(other)
    # On a CPU an update keeps little more than one core busy, and gains nothing from `vmap`.
    threads = cores() if mesh.size == 1 and _is_cpu(mesh) else 0
    return plans, update.build_trainer(task.loss, configs, plans[0].steps, mesh, threads)


def _is_cpu(mesh: Mesh) -> bool:
    return bool(mesh.devices.flat[0].platform == "cpu")


def _advance(
    runs: Sequence["_Run"],
    trainer: update.Trainer,
    constants: Any,
    hardware: DeviceConfig,
    mesh: Mesh,
    received: Sequence[int],
) -> None:
    """A run that has ended keeps its place in the program, and nothing reads its state again."""
    per_epoch, every = runs[0].plan.steps_per_epoch, hardware.checkpoint_steps
    length = min(hardware.steps_per_call, per_epoch)
    is_heavy = isinstance(runs[0].plan, TextPlan) and _is_cpu(mesh)
    if is_heavy:  # A signal waits for a call's end.
        length = min(length, _SLOW_STEPS_PER_CALL)
    own = devices.own_shards(mesh)

    def packed() -> list[Batch]:
        return [update.place_batches(r.plan.batches(r.step, length, own), mesh) for r in runs]

    batches, states = packed(), [run.state for run in runs]
    with contextlib.ExitStack() as profile:
        for calls in itertools.count():
            if not (going := [run for run in runs if not run.has_ended]):
                return
            if calls == 1 and hardware.profile:
                profile.enter_context(jax.profiler.trace(runs[0].out / BOARD))
            count = min(length, *(n - run.step % n for run in going for n in (per_epoch, every)))
            signalled = _poll(received, mesh)
            placed = devices.place(np.array([count * (r in going) for r in runs], np.int32), mesh)
            states, figures = trainer.advance(states, constants, batches, placed)
            for run in going:
                run.state, run.step = states[runs.index(run)], run.step + count
            # While the devices work, the host packs the next call and logs the previous one.
            batches = packed()
            for run in going:
                run.log_unread()
                run.unread.append((run.step, figures[runs.index(run)]))
            stop = signalled()
            for run in going:
                if stop or run.step % per_epoch == 0 or run.step % every == 0:
                    run.save(ends_epoch=run.step % per_epoch == 0)
                if is_heavy:  # A save's copies of the state must not add to an update's memory.
                    run.checkpoints.wait()
                if stop and run.log:
                    run.checkpoints.wait()
                    say(f"Saved step {run.step} in {run.out}; the same command resumes.")
            if calls == _PROFILED_CALLS:
                profile.close()
            if stop:
                raise signals.leave(stop)


def _poll(received: Sequence[int], mesh: Mesh) -> Callable[[], int]:
    """Asks for any process's signal. Reading the answer does not wait for the next call."""
    if jax.process_count() == 1:
        return lambda: max(received, default=0)
    agreed = devices.largest(max(received, default=0), mesh)
    return lambda: int(jax.device_get(devices.local(agreed)))


class _Run:
    """One member's folder. Every process computes; process 0 also logs and exports."""

    def __init__(
        self,
        member: Member,
        constants: Any,
        plan: BatchPlan,
        trainer: update.Trainer,
        mesh: Mesh,
        stack: contextlib.ExitStack,
        saved: Saved | None,
    ) -> None:
        self.task, self.config, self.out = task, config, out = member
        self.constants, self.plan, self.first = constants, plan, task.start(config.seed)
        self.checkpoints = stack.enter_context(contextlib.closing(Checkpoints(out, saved)))
        state, self.progress = self._resume(trainer.init(self.first))
        self.state, self.step = devices.place(state, mesh), int(state.step)
        self.start: Mapping[str, float] = {}
        if task.starts_useful and task.validate:
            self.start = task.validate(self.first, devices.local(constants))
            if not self.step and task.score:
                self.progress = Progress(float(devices.gather(self.start[task.score])[0]))
        self.unread: list[tuple[int, Any]] = []  # Figures that are still on the devices, by step.
        self.log = None
        if devices.leads():
            self.log = stack.enter_context(contextlib.closing(MetricsLog(out, self.step)))
        quiet = None if devices.leads() else True  # None: a bar on a terminal only.
        bar = tqdm(desc="training", total=plan.steps, initial=self.step, disable=quiet)
        self.bar = stack.enter_context(bar)

    @property
    def has_ended(self) -> bool:
        is_stale = 0 < self.config.patience <= self.progress.stale_epochs
        return is_stale or self.step >= self.plan.steps

    def finish(self) -> None:
        self.checkpoints.wait()
        if self.start and not self.progress.best_step and self.log:
            storage.write_weights(self.out, self.first, self.task.extras)

    def result(self) -> Trained:
        rows = [*storage.read_metrics(self.out), {"step": 0, "epoch": 0, **self.start}]
        best = next((row for row in rows if row["step"] == self.progress.best_step), {})
        return Trained(self.step, self.step < self.plan.steps, best, self.start)

    def _resume(self, fresh: update.TrainState) -> tuple[update.TrainState, Progress]:
        """The last good checkpoint. Lost weights are exported from it, or else retrained."""
        state, progress = self.checkpoints.latest(fresh) or (fresh, Progress())
        try:
            lost = not (progress.best_step == 0 or storage.read_weights(self.out))
        except GraphMindError:
            lost = True
        if devices.gather(lost).any():
            best = self.checkpoints.restore(progress.best_step, fresh)
            if best is None:
                raise GraphMindError(
                    f"{self.out / storage.WEIGHTS} and the checkpoint of step {progress.best_step} "
                    "are both lost: train into a new folder"
                )
            if devices.leads():
                say(
                    f"note: {self.out / storage.WEIGHTS} is restored from step {progress.best_step}"
                )
                storage.write_weights(self.out, best[0].average, self.task.extras)
        return state, progress

    def log_unread(self, metrics: Mapping[str, float] | None = None) -> None:
        while self.unread:
            step, figures = self.unread.pop()
            values = jax.device_get(devices.local(figures))
            self._require_finite(step, values["loss"])
            self.bar.update(step - self.bar.n)
            if self.log:
                row = {name: float(values[name]) for name in ("loss", "learning_rate")}
                epoch = -(-step // self.plan.steps_per_epoch)
                self.log.write(step, epoch, row | dict(metrics or {}))

    def save(self, ends_epoch: bool) -> None:
        """Logs and exports before it saves, so that a kill in between loses neither."""
        self._require_finite(self.step, *jax.tree.leaves(devices.local(self.state.params)))
        self.log_unread(self._end_epoch() if ends_epoch else None)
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
                storage.write_weights(self.out, average, task.extras)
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

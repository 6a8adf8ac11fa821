"""The training loop: the effects around `update.py`'s pure step."""

import contextlib
import dataclasses
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from flax import traverse_util
from jax.sharding import Mesh
from tqdm import tqdm

from graphmind_jax.core import files
from graphmind_jax.core.encoder import Encoder
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.selector import devices, records, update
from graphmind_jax.selector import folder as stored
from graphmind_jax.selector.config import DeviceConfig, SelectorConfig
from graphmind_jax.selector.corpus import (
    Corpus,
    Schedule,
    build_corpus,
    data_hash,
    embedder,
    held_out,
)
from graphmind_jax.selector.network import Network, init_params
from graphmind_jax.selector.states import Embed
from graphmind_jax.selector.validation import Validator
from graphmind_jax.theorems.library import write_library
from graphmind_jax.theorems.prepared import Prepared


class Trained(NamedTuple):
    """How a run ended."""

    steps: int
    stopped_early: bool
    best: dict[str, Any]  # The line of metrics.jsonl for the weights that were kept.


def train(
    prepared: Prepared,
    out: str | Path,
    encoder: Encoder,
    config: SelectorConfig | None = None,
    hardware: DeviceConfig | None = None,
) -> Trained:
    """Trains a selector into the folder `out`, or resumes the run that is there.

    `encoder` is asked only for texts that `prepared` has no embedding of.
    """
    out, config, hardware = Path(out), config or SelectorConfig(), hardware or DeviceConfig()
    if config.balance_labels is None:
        config = dataclasses.replace(config, balance_labels=prepared.balance_labels)
    embed = embedder(prepared, encoder)
    manifest = _manifest(prepared, config, embed)
    _check_destination(out, manifest)
    mesh = devices.open_mesh(hardware)
    corpus = build_corpus(prepared, config, embed)
    with contextlib.ExitStack() as stack:
        if hardware.process_id == 0:
            stack.enter_context(files.locked(out))
            stored.write_manifest(out, manifest)
            if not (out / stored.LIBRARY).exists():  # The user may have added to it.
                write_library(out / stored.LIBRARY, prepared.library)
        return _Run(corpus, config, hardware, mesh, out, stack).finish()


class _Run:
    """One process's part in a run. Every process computes; process 0 also logs and exports."""

    def __init__(
        self,
        corpus: Corpus,
        config: SelectorConfig,
        hardware: DeviceConfig,
        mesh: Mesh,
        out: Path,
        stack: contextlib.ExitStack,
    ) -> None:
        self.config, self.hardware, self.mesh, self.out = config, hardware, mesh, out
        self.vocabulary = corpus.vocabulary
        self.schedule = Schedule(corpus, config, mesh.size)
        network = Network(config, len(corpus.vocabulary))
        slices, steps = self.schedule.capacity.edges, self.schedule.steps
        self.trainer = update.build_trainer(network, slices, steps, mesh)
        self.validate = Validator(corpus, network) if len(corpus.validation) else None
        self.constants = devices.place(corpus.constants, mesh)

        params = init_params(network, corpus.constants.nodes.embeddings.shape[1])
        fresh: update.TrainState = devices.place(self.trainer.init(params), mesh)
        self.checkpoints = stack.enter_context(contextlib.closing(records.Checkpoints(out)))
        self.state, self.progress = self.checkpoints.restore(fresh) or (fresh, records.Progress())
        self.step = int(devices.local(self.state.step))
        self.log = None
        if hardware.process_id == 0:
            self.log = stack.enter_context(contextlib.closing(records.MetricsLog(out, self.step)))
        quiet = True if hardware.process_id else None  # None: a bar on a terminal only.
        bar = tqdm(desc="training", total=steps, initial=self.step, unit="step", disable=quiet)
        self.bar = stack.enter_context(bar)

    def finish(self) -> Trained:
        schedule, every = self.schedule, self.hardware.checkpoint_steps
        length = min(self.hardware.steps_per_call, schedule.steps_per_epoch)
        batches = schedule.batches(self.step, length)
        while self.step < schedule.steps and not self._out_of_patience():
            to_epoch_end = schedule.steps_per_epoch - self.step % schedule.steps_per_epoch
            count = min(length, to_epoch_end, every - self.step % every)
            self.state, losses = self.trainer.advance(
                self.state, self.constants, update.place_batches(batches, self.mesh), count
            )
            self.step += count
            batches = schedule.batches(self.step, length)  # Packed while the devices work.
            self.bar.update(count)
            self._record(np.asarray(devices.local(losses))[:count], count == to_epoch_end)
        rows = records.read_metrics(self.out)
        best = next((row for row in rows if row["step"] == self.progress.best_step), {})
        return Trained(self.step, self.step < schedule.steps, best)

    def _out_of_patience(self) -> bool:
        return 0 < self.config.patience <= self.progress.stale_epochs

    def _record(self, losses: np.ndarray, ends_epoch: bool) -> None:
        """Logs and exports before it saves, so that a kill in between loses neither."""
        self._require_finite(losses)
        rate = update.learning_rates(self.config, self.schedule.steps)(self.step - 1)
        values = {"loss": float(losses.mean()), "learning_rate": float(rate)}
        saves = ends_epoch or self.step % self.hardware.checkpoint_steps == 0
        if saves:
            self._require_finite(*jax.tree.leaves(devices.local(self.state.params)))
        if ends_epoch:
            values |= self._end_epoch()
        if self.log:
            self.log.write(self.step, -(-self.step // self.schedule.steps_per_epoch), values)
        if saves:
            self.checkpoints.save(self.step, self.state, self.progress)

    def _end_epoch(self) -> dict[str, float]:
        """Validates, and exports the weights if they are the best. With no chains, they are."""
        average = devices.local(self.state.average)
        metrics = self.validate(average, devices.local(self.constants)) if self.validate else {}
        self._require_finite(*metrics.values())
        score = devices.agree(metrics.get("val_next_op_accuracy", 0.0))
        if score >= self.progress.best_score:
            self.progress = records.Progress(score, self.step)
            if self.log:
                flat = traverse_util.flatten_dict(average, sep="/")
                stored.write_weights(self.out, flat, self.vocabulary)
        else:
            self.progress = self.progress._replace(stale_epochs=self.progress.stale_epochs + 1)
        self.bar.set_postfix(metrics)
        return metrics

    def _require_finite(self, *arrays: Any) -> None:
        if not all(np.isfinite(array).all() for array in arrays):
            raise GraphMindError(
                f"the loss is not finite by step {self.step}: train into a new folder with a lower "
                f"--learning_rate; {self.out} keeps its last good checkpoint, if it had one"
            )


def _manifest(prepared: Prepared, config: SelectorConfig, embed: Embed) -> stored.Manifest:
    theorems = prepared.library.theorems
    counts = Counter(step.theorem for chain in prepared.train for step in chain.graph.steps)
    return stored.Manifest(
        dataset=prepared.dataset,
        encoder=prepared.encoder,
        width=embed([theorems[0].statement]).shape[1],
        data_hash=data_hash(prepared),
        config=config,
        counts=dict(counts.most_common()),
        held_out=held_out(theorems, config),
    )


def _check_destination(out: Path, manifest: stored.Manifest) -> None:
    """Refuses a folder that holds other files, or another run."""
    files.check_folder(out)
    occupied = any(out.glob("[!.]*"))  # Asked first: process 0 may be writing the manifest now.
    if not (out / stored.MANIFEST).exists():
        if occupied:
            raise GraphMindError(f"--out={out} holds other files: choose a new folder")
        return
    before = stored.read_manifest(out)
    old, new = dataclasses.asdict(before.config), dataclasses.asdict(manifest.config)
    changes = [f"--{name}={old[name]}" for name in old if old[name] != new[name]]
    if (before.encoder, before.data_hash) != (manifest.encoder, manifest.data_hash):
        changes.append("other prepared chains")
    if changes:
        raise GraphMindError(
            f"{out} holds a run with {', '.join(changes)}: match it to resume, or change --out"
        )
    if (out / stored.WEIGHTS).exists() and not (out / "checkpoints").exists():
        raise GraphMindError(f"{out} holds a selector without checkpoints: change --out")

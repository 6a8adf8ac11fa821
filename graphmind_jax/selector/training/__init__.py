"""Trains a selector: its corpus, loss and validation, as a task for `gnn.loop`."""

import dataclasses
import functools
from collections import Counter
from pathlib import Path

import numpy as np

from graphmind_jax.core.encoder import Encoder
from graphmind_jax.gnn import devices, folder, loop, tracing, update
from graphmind_jax.gnn.config import DeviceConfig
from graphmind_jax.gnn.loop import Trained
from graphmind_jax.selector import folder as stored
from graphmind_jax.selector.config import SelectorConfig
from graphmind_jax.selector.graph.layout import relations
from graphmind_jax.selector.graph.states import Embed
from graphmind_jax.selector.network import Network, example_inputs
from graphmind_jax.selector.overlap import write_problems
from graphmind_jax.selector.training import losses
from graphmind_jax.selector.training.corpus import (
    Corpus,
    build_corpus,
    data_hash,
    embedder,
    held_out,
)
from graphmind_jax.selector.training.validation import Validator
from graphmind_jax.theorems.library import write_library
from graphmind_jax.theorems.prepared import Prepared


def train(
    prepared: Prepared,
    out: str | Path,
    encoder: Encoder,
    config: SelectorConfig | None = None,
    hardware: DeviceConfig | None = None,
    cache: Path | None = None,
) -> Trained:
    """Trains a selector into the folder `out`, or resumes the run that is there.

    `encoder` is asked only for texts that `prepared` has no embedding of. With `cache`, the
    graphs' arrays are kept under that folder.
    """
    out = folder.local_path(out)
    config, hardware = config or SelectorConfig(), hardware or DeviceConfig()
    if config.balance_labels is None:
        config = dataclasses.replace(config, balance_labels=prepared.balance_labels)
    embed = embedder(prepared, encoder)
    folder.check_destination(out, stored.MANIFEST)
    mesh = devices.open_mesh(hardware)
    before = stored.read_manifest(out) if (out / stored.MANIFEST).exists() else None
    config = stored.as_resumed(out, config) if before else config
    manifest = _manifest(prepared, config, embed)
    if before:
        folder.check_resumable(out, _changes(before, manifest))
    task = task_of(build_corpus(prepared, config, embed, cache), config)
    manifest = dataclasses.replace(
        manifest, code=tracing.with_params(manifest.code, config, task.params)
    )
    if before:
        folder.check_resumable(out, tracing.changes(before.code, manifest.code))
    with folder.writing(out) as leads:
        if leads:
            if not before:
                stored.write_manifest(out, manifest)
            write_problems(out, prepared.train)
            if not (out / stored.LIBRARY).exists():  # The user may have added to it.
                write_library(out / stored.LIBRARY, prepared.library)
        return loop.fit(task, out, config, hardware, mesh)


def task_of(corpus: Corpus, config: SelectorConfig) -> loop.Task:
    network = Network(config, len(corpus.vocabulary))
    width, size = corpus.constants.nodes.embeddings.shape[1], len(corpus.theorems)
    room = min(size, config.batch_size + config.negatives)

    def candidates(states: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return losses.draw_candidates(corpus.labels[states], size, config.negatives, room, rng)

    return loop.Task(
        params=update.init(network, config.seed, *example_inputs(config, width)),
        constants=corpus.constants,
        loss=functools.partial(losses.terms, network),
        graphs=corpus.graphs,
        examples=corpus.train,
        shared=candidates,
        validate=Validator(corpus, network) if len(corpus.validation) else None,
        score="val_next_op_accuracy",
        extras={"vocabulary": corpus.vocabulary},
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
        code=tracing.describe(config, len(relations(config))),
    )


def _changes(before: stored.Manifest, now: stored.Manifest) -> list[str]:
    changes = folder.changed_settings(before.config, now.config)
    if (before.encoder, before.data_hash) != (now.encoder, now.data_hash):
        changes.append("other prepared chains")
    return changes or tracing.changes(before.code, now.code)

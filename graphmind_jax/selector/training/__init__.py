"""Trains a selector: its corpus, loss and validation, as a task for `gnn.loop`."""

import dataclasses
import functools
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from graphmind_jax.core.encoder import Encoder
from graphmind_jax.gnn import devices, folder, loop, tracing, update
from graphmind_jax.gnn.config import DeviceConfig
from graphmind_jax.gnn.loop import Trained
from graphmind_jax.selector import folder as stored
from graphmind_jax.selector.config import FormulaConfig, SelectorConfig, preset, preset_for
from graphmind_jax.selector.formulas import training as formulas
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

_STEPS_FOR_HALF = 20  # Of each theorem. With few, a network learns them by heart and nothing else.


def train(
    prepared: Prepared,
    out: str | Path,
    encoder: Encoder,
    config: SelectorConfig | FormulaConfig | None = None,
    hardware: DeviceConfig | None = None,
    cache: Path | None = None,
) -> Trained:
    """Trains a selector into the folder `out`, or resumes the run that is there.

    `encoder` is asked only for texts that `prepared` has no embedding of. With `cache`, the
    graphs' arrays are kept under that folder.
    """
    out = folder.local_path(out)
    config, hardware = config or preset(preset_for(prepared.library))(), hardware or DeviceConfig()
    embed = embedder(prepared, encoder)
    folder.check_destination(out, stored.MANIFEST)
    mesh = devices.open_mesh(hardware)
    before = stored.read_manifest(out) if (out / stored.MANIFEST).exists() else None
    if isinstance(config, SelectorConfig):
        config = _settled(stored.as_resumed(out, config) if before else config, prepared)
    manifest = _manifest(prepared, config, embed)
    if before:
        folder.check_resumable(out, _changes(before, manifest))
    if isinstance(config, SelectorConfig):
        task = task_of(build_corpus(prepared, config, embed, cache), config)
    else:
        task = formulas.task_of(prepared, config, embed)
    manifest = dataclasses.replace(
        manifest, code=tracing.with_params(manifest.code, config, task.params)
    )
    if before:
        folder.check_resumable(out, tracing.changes(before.code, manifest.code))
    with folder.writing(out) as leads:
        if leads:
            if not before:
                stored.write_manifest(out, manifest)
            write_problems(out, prepared.train, brief=isinstance(config, FormulaConfig))
            if not (out / stored.LIBRARY).exists():  # The user may have added to it.
                write_library(out / stored.LIBRARY, prepared.library)
        return loop.fit(task, out, config, hardware, mesh)


def task_of(corpus: Corpus, config: SelectorConfig) -> loop.Task:
    network = Network(config, len(corpus.vocabulary))
    width, size = corpus.constants.nodes.embeddings.shape[1], len(corpus.theorems)
    room = min(size, config.batch_size + config.negatives)
    # A theorem that is only ever a negative would learn to lose everywhere.
    taught = np.unique(corpus.labels[corpus.train].clip(-1))
    offered = taught[taught >= 0] if config.anchor else np.arange(size)

    def candidates(states: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return losses.draw_candidates(corpus.labels[states], offered, config.negatives, room, rng)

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
        starts_useful=config.anchor,
    )


def _settled(config: SelectorConfig, prepared: Prepared) -> SelectorConfig:
    """With the settings that were left to the chains."""
    statements = {theorem.statement for theorem in prepared.library.theorems}
    texts = {step.text for chain in prepared.train for step in chain.graph.steps}
    found: dict[str, Any] = {
        "balance_labels": prepared.balance_labels,
        "conclusions": not texts <= statements,
    }
    taught = [
        step.theorem for chain in prepared.train for step in chain.graph.steps if step.theorem
    ]
    evidence = len(taught) / (len(taught) + _STEPS_FOR_HALF * len(set(taught)) + 1e-9)
    found["correction"] = round(evidence, 3) if config.anchor else 1.0
    unset: Any = {name: value for name, value in found.items() if getattr(config, name) is None}
    return dataclasses.replace(config, **unset)


def _manifest(
    prepared: Prepared, config: SelectorConfig | FormulaConfig, embed: Embed
) -> stored.Manifest:
    theorems = prepared.library.theorems
    counts = Counter(
        step.theorem for chain in prepared.train for step in chain.graph.steps if step.theorem
    )
    return stored.Manifest(
        dataset=prepared.dataset,
        encoder=prepared.encoder,
        width=embed([theorems[0].statement]).shape[1],
        data_hash=data_hash(prepared),
        config=config,
        counts=dict(counts.most_common()),
        held_out=held_out(theorems, config) if isinstance(config, SelectorConfig) else (),
        code=tracing.describe(config, config.relations),
    )


def _changes(before: stored.Manifest, now: stored.Manifest) -> list[str]:
    if isinstance(before.config, FormulaConfig) != isinstance(now.config, FormulaConfig):
        return ["another --preset"]
    changes = folder.changed_settings(before.config, now.config)
    if (before.encoder, before.data_hash) != (now.encoder, now.data_hash):
        changes.append("other prepared chains")
    return changes or tracing.changes(before.code, now.code)

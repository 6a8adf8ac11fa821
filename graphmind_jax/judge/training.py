"""Trains a judge: its data and its loss, handed to the shared loop."""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.gnn import devices, loop, packing, tracing, update
from graphmind_jax.gnn import folder as shared
from graphmind_jax.gnn.config import DeviceConfig
from graphmind_jax.graphs.layout import Edge
from graphmind_jax.judge import batches, folder, network, validation
from graphmind_jax.judge import corpus as corpora
from graphmind_jax.judge.config import JudgeConfig

_MAX_DRAWS = 4  # Ways of dealing the replies into pools that are kept in memory.
_VALIDATION_SIZE = 4  # In larger pools the vote is nearly always right.


def train(prepared: Path, out: Path, config: JudgeConfig, hardware: DeviceConfig) -> loop.Trained:
    """Trains into `out`, or resumes the run that is there."""
    mesh = devices.open_mesh(hardware)
    code = tracing.describe(config, len(Edge) * config.edges)
    shared.check_destination(out, folder.MANIFEST)
    corpus, record = corpora.load(prepared)
    old = folder.read_manifest(out) if (out / folder.MANIFEST).exists() else None
    if old:  # Before the slow part.
        data = ["other data"] * (old.data_hash != record["data_hash"])
        shared.check_resumable(out, shared.changed_settings(old.config, config) + data)
    task = build_task(corpus, config)
    code = tracing.with_params(code, config, task.params)
    if old:
        shared.check_resumable(out, tracing.changes(old.code, code))
    manifest = folder.Manifest(record["data_hash"], corpora.counts(corpus), config, code)
    with shared.writing(out) as leads:
        if leads:
            folder.write_manifest(out, manifest)
        return loop.fit(task, out, config, hardware, mesh)


def build_task(corpus: corpora.Corpus, config: JudgeConfig) -> loop.Task:
    vocabulary = batches.build_vocabulary(corpus, config.word_problems)
    corpus = corpus._replace(blocks=batches.encode(corpus.blocks, vocabulary))
    rng, count = np.random.default_rng(config.seed), min(config.train_epoch, _MAX_DRAWS)
    draws = [batches.draw_training(corpus, config, rng) for _ in range(count)]
    draw = batches.Draw(*map(np.concatenate, zip(*draws, strict=True)))
    if not (~corpus.right[draw.rows[:, 1:]] & (draw.rows[:, 1:] >= 0)).any():
        raise GraphMindError("a judge learns from wrong solutions, and these problems have none")
    graphs = batches.graphs_of(corpus.blocks, draw, corpus.right, config.edges)
    model = network.for_vocabulary(config, vocabulary)
    first = np.arange(1)
    example = packing.pack(graphs, first, packing.capacity_for(graphs, first))
    held_out = batches.draw_validation(corpus, _VALIDATION_SIZE, 1)
    return loop.Task(
        params=update.init(model, config.seed, example),
        constants=(),
        loss=functools.partial(network.loss, model),
        graphs=graphs,
        examples=lambda rng: rng.permutation(len(graphs))[: -(-len(graphs) // count)],
        validate=_validator(model, corpus, held_out) if len(held_out.rows) else None,
        score="val_log_share",
        extras={"vocabulary": vocabulary},
    )


def _validator(model: network.Network, corpus: corpora.Corpus, draw: batches.Draw) -> Any:
    graphs = batches.graphs_of(corpus.blocks, draw, corpus.right, model.config.edges)
    forward = devices.jit(model.apply)

    def validate(params: update.Params, _: Any) -> Mapping[str, float]:
        found = validation.metrics(corpus, draw, *validation.predict(forward, params, graphs))
        return {name: float(value) for name, value in found.items()}

    return validate

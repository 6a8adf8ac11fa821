"""Trains a judge: its data and its loss, handed to the shared loop."""

import functools
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.gnn import devices, packing, tracing
from graphmind_jax.gnn.config import DeviceConfig
from graphmind_jax.gnn.graphs import Graphs
from graphmind_jax.gnn.training import folders, loop
from graphmind_jax.gnn.training.checkpoints import Saved
from graphmind_jax.gnn.training.head import Head, head_of
from graphmind_jax.gnn.training.task import Task
from graphmind_jax.gnn.training.transfer import Start, read_start, starting_from
from graphmind_jax.gnn.weights import Params, initialiser
from graphmind_jax.judge import batches, manifest, network
from graphmind_jax.judge.config import JudgeConfig
from graphmind_jax.judge.reader.layout import Edge
from graphmind_jax.judge.training import corpus as corpora
from graphmind_jax.judge.training import validation

_FORMAT = folders.Format(
    "judge", manifest.MANIFEST, manifest.read_manifest, manifest.write_manifest
)
_MAX_DRAWS = 4  # Random divisions of the replies into pools that are kept in memory.
_VALIDATION_SIZE = 4  # In larger pools the vote is nearly always right.


def train(
    prepared: Path,
    outs: Mapping[Path, JudgeConfig],
    hardware: DeviceConfig,
    init_from: Path | None = None,
    saved: Saved | None = None,
) -> list[loop.Trained]:
    """Trains a judge into each folder, or resumes the run that is there.

    Each seed draws its own pools, and so has its own number of steps: seeds train one after
    another.
    """
    mesh = devices.open_mesh(hardware)
    first = next(iter(outs.values()))
    start, corpus, described = _inputs(prepared, first, init_from)
    manifests = {out: replace(described, config=c, code=_code(c)) for out, c in outs.items()}
    task_at = functools.lru_cache(1)(
        lambda seed: build_task(corpus, replace(first, seed=seed), start)
    )
    return folders.train(
        _FORMAT, manifests, lambda c: task_at(c.seed), hardware, mesh, saved, lambda c: c.seed
    )


def head(prepared: Path, config: JudgeConfig, init_from: Path | None = None) -> Head:
    start, corpus, described = _inputs(prepared, config, init_from)
    describe = functools.partial(folders.describe, _FORMAT, described)
    return head_of(build_task(corpus, config, start), config, describe)


def build_task(corpus: corpora.Corpus, config: JudgeConfig, start: Start | None = None) -> Task:
    known = start.vocabulary if start else np.zeros(0, np.uint32)
    vocabulary = batches.build_vocabulary(corpus, config.word_problems, known)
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
    task = Task(
        init=initialiser(model, example),
        constants=(),
        loss=functools.partial(network.loss, model),
        graphs=graphs,
        examples=lambda rng: rng.permutation(len(graphs))[: -(-len(graphs) // count)],
        score="val_log_share",
        extras={"vocabulary": vocabulary},
        logits=functools.partial(network.vote_logits, model),
    )
    if len((held := batches.draw_validation(corpus, _VALIDATION_SIZE, 1)).rows):
        pools = batches.graphs_of(corpus.blocks, held, corpus.right, config.edges)
        validate = _validator(model, corpus, held, pools)
        task = replace(task, validate=validate, held_out=lambda: (pools, np.arange(len(pools))))
    return starting_from(start, task) if start else task


def _inputs(
    prepared: Path, config: JudgeConfig, init_from: Path | None
) -> tuple[Start | None, corpora.Corpus, manifest.Manifest]:
    code, start = _code(config), None
    if init_from:
        start = read_start(init_from, manifest.read_manifest(init_from).config, config)
    corpus, record = corpora.load(prepared)
    sources = record["data_hash"] + (f"+{start.digest}" if start else "")
    return start, corpus, manifest.Manifest(sources, corpora.counts(corpus), config, code)


def _code(config: JudgeConfig) -> tracing.Code:
    return tracing.describe(config, len(Edge) * config.edges)


def _validator(
    model: network.Network, corpus: corpora.Corpus, draw: batches.Draw, graphs: Graphs
) -> Any:
    forward = devices.jit(model.apply)

    def validate(params: Params, _: Any) -> Mapping[str, float]:
        found = validation.metrics(corpus, draw, *validation.predict(forward, params, graphs))
        return {name: float(value) for name, value in found.items()}

    return validate

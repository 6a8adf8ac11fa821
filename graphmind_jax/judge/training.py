"""Trains a judge: its data and its loss, handed to the shared loop."""

import functools
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.gnn import devices, loop, packing, tracing, update
from graphmind_jax.gnn import storage as shared
from graphmind_jax.gnn.config import DeviceConfig
from graphmind_jax.gnn.graphs import Graphs
from graphmind_jax.gnn.head import Head, head_of
from graphmind_jax.gnn.task import Task
from graphmind_jax.gnn.transfer import Start, read_start, starting_from
from graphmind_jax.graphs.layout import Edge
from graphmind_jax.judge import batches, manifest, network, validation
from graphmind_jax.judge import corpus as corpora
from graphmind_jax.judge.config import JudgeConfig

_MAX_DRAWS = 4  # Ways of dealing the replies into pools that are kept in memory.
_VALIDATION_SIZE = 4  # In larger pools the vote is nearly always right.


def train(
    prepared: Path,
    outs: Mapping[int, Path],
    config: JudgeConfig,
    hardware: DeviceConfig,
    init_from: Path | None = None,
) -> list[loop.Trained]:
    """Trains a judge for each seed into its folder, or resumes the runs that are there.

    A seed deals its own pools, and so has its own number of steps: they train one after another.
    """
    mesh = devices.open_mesh(hardware)
    start, corpus, described = _inputs(prepared, config, init_from)
    olds = {
        seed: _begun(out, described, seed) for seed, out in outs.items()
    }  # Before the slow part.
    ended = []
    for seed, out in outs.items():
        own = replace(config, seed=seed)
        task = build_task(corpus, own, start)
        code = tracing.with_params(described.code, own, task.init)
        if old := olds[seed]:
            shared.check_resumable(out, tracing.changes(old.code, code))
        with shared.writing(out) as leads:
            if leads:
                manifest.write_manifest(out, replace(described, config=own, code=code))
            ended += loop.fit(task, {seed: out}, own, hardware, mesh)
    return ended


def head(prepared: Path, config: JudgeConfig, init_from: Path | None = None) -> Head:
    start, corpus, described = _inputs(prepared, config, init_from)

    def describe(out: Path) -> None:
        shared.check_destination(out, manifest.MANIFEST)
        if (out / manifest.MANIFEST).exists() and manifest.read_manifest(out) != described:
            raise GraphMindError(f"{out} holds another judge: save to a new folder")
        manifest.write_manifest(out, described)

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
        init=update.initialiser(model, example),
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
    code = tracing.describe(config, len(Edge) * config.edges)
    start = None
    if init_from:
        start = read_start(init_from, manifest.read_manifest(init_from).config, config)
    corpus, record = corpora.load(prepared)
    sources = record["data_hash"] + (f"+{start.digest}" if start else "")
    return start, corpus, manifest.Manifest(sources, corpora.counts(corpus), config, code)


def _begun(out: Path, now: manifest.Manifest, seed: int) -> manifest.Manifest | None:
    shared.check_destination(out, manifest.MANIFEST)
    if not (out / manifest.MANIFEST).exists():
        return None
    old = manifest.read_manifest(out)
    changes = shared.changed_settings(old.config, replace(now.config, seed=seed))
    shared.check_resumable(
        out, changes + ["other data or --init_from"] * (old.data_hash != now.data_hash)
    )
    return old


def _validator(
    model: network.Network, corpus: corpora.Corpus, draw: batches.Draw, graphs: Graphs
) -> Any:
    forward = devices.jit(model.apply)

    def validate(params: update.Params, _: Any) -> Mapping[str, float]:
        found = validation.metrics(corpus, draw, *validation.predict(forward, params, graphs))
        return {name: float(value) for name, value in found.items()}

    return validate

"""From prepared chains to a selector's folder, by our loop or by a user's own."""

import contextlib
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from graphmind_jax.core.encoder import Encoder
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.gnn import devices, loop, storage, tracing
from graphmind_jax.gnn.config import DeviceConfig
from graphmind_jax.gnn.head import Head, head_of
from graphmind_jax.gnn.loop import Trained
from graphmind_jax.gnn.task import Task
from graphmind_jax.gnn.transfer import Start, read_start, starting_from
from graphmind_jax.selector import manifest as stored
from graphmind_jax.selector.config import FormulaConfig, SelectorConfig, preset, preset_for
from graphmind_jax.selector.formulas import training as formulas
from graphmind_jax.selector.graph.states import Embed
from graphmind_jax.selector.overlap import write_problems
from graphmind_jax.selector.training.corpus import (
    build_corpus,
    data_hash,
    embedder,
    held_out,
)
from graphmind_jax.selector.training.task import task_of
from graphmind_jax.theorems.library import write_library
from graphmind_jax.theorems.prepared import Prepared

AnyConfig = SelectorConfig | FormulaConfig

_STEPS_FOR_HALF = 20  # Of each theorem. With few, a network learns them by heart and nothing else.


def train(
    prepared: Prepared,
    out: str | Path,
    encoder: Encoder,
    config: AnyConfig | None = None,
    hardware: DeviceConfig | None = None,
    cache: Path | None = None,
) -> Trained:
    """Trains one selector into the folder `out`, or resumes the run that is there."""
    config = config or preset(preset_for(prepared.library))()
    outs = {config.seed: storage.local_path(out)}
    return train_seeds(prepared, outs, encoder, config, hardware or DeviceConfig(), cache)[0]


def train_seeds(
    prepared: Prepared,
    outs: Mapping[int, Path],
    encoder: Encoder,
    config: AnyConfig,
    hardware: DeviceConfig,
    cache: Path | None = None,
    init_from: Path | None = None,
) -> list[Trained]:
    """Trains a selector for each seed into its folder, from one corpus and one compiled step.

    `encoder` is asked only for texts that `prepared` has no embedding of. With `cache`, the
    graphs' arrays are kept under that folder.
    """
    if len(outs) > 1 and isinstance(config, SelectorConfig) and config.held_out_theorems:
        raise GraphMindError("--held_out_theorems differ by seed: train each with its own --seed")
    embed, mesh, begun = embedder(prepared, encoder), devices.open_mesh(hardware), {}
    for seed, out in outs.items():
        storage.check_destination(out, stored.MANIFEST)
        if (out / stored.MANIFEST).exists():
            begun[seed] = stored.read_manifest(out)
            config = (
                stored.as_resumed(out, config) if isinstance(config, SelectorConfig) else config
            )
    config, start = _settled(replace(config, seed=min(outs)), prepared, init_from)
    manifest = _manifest(prepared, config, embed, start)
    for seed, before in begun.items():  # Before the slow part.
        now = replace(manifest, config=replace(config, seed=seed))
        storage.check_resumable(outs[seed], _changes(before, now))
    task = _task(prepared, config, embed, cache, start)
    code = tracing.with_params(manifest.code, config, task.init)
    for seed, before in begun.items():
        storage.check_resumable(outs[seed], tracing.changes(before.code, code))
    with contextlib.ExitStack() as stack:
        for seed, out in outs.items():
            if stack.enter_context(storage.writing(out)):
                own = replace(manifest, config=replace(config, seed=seed), code=code)
                _describe(out, own, prepared, start)
        return loop.fit(task, outs, config, hardware, mesh)


def head(
    prepared: Prepared,
    encoder: Encoder,
    config: AnyConfig,
    cache: Path | None = None,
    init_from: Path | None = None,
) -> Head:
    embed = embedder(prepared, encoder)
    config, start = _settled(config, prepared, init_from)
    manifest = _manifest(prepared, config, embed, start)

    def describe(out: Path) -> None:
        storage.check_destination(out, stored.MANIFEST)
        if (out / stored.MANIFEST).exists() and _changes(stored.read_manifest(out), manifest):
            raise GraphMindError(f"{out} holds another selector: save to a new folder")
        _describe(out, manifest, prepared, start)

    return head_of(_task(prepared, config, embed, cache, start), config, describe)


def _task(
    prepared: Prepared, config: AnyConfig, embed: Embed, cache: Path | None, start: Start | None
) -> Task:
    known = start.vocabulary.tolist() if start else []
    if isinstance(config, FormulaConfig):
        task = formulas.task_of(prepared, config, embed, known)
    else:
        task = task_of(build_corpus(prepared, config, embed, cache, known), config)
    return starting_from(start, task) if start else task


def _describe(
    out: Path, manifest: stored.Manifest, prepared: Prepared, start: Start | None
) -> None:
    if not (out / stored.MANIFEST).exists():
        stored.write_manifest(out, manifest)
    brief = isinstance(manifest.config, FormulaConfig)
    write_problems(out, prepared.train, brief, start and start.folder)
    if not (out / stored.LIBRARY).exists():  # The user may have added to it.
        write_library(out / stored.LIBRARY, prepared.library)


def _settled(
    config: AnyConfig, prepared: Prepared, init_from: Path | None
) -> tuple[AnyConfig, Start | None]:
    """With the settings that were left to the chains; and the weights to start from, if any."""
    start = None
    if init_from:
        source = stored.read_manifest(init_from)
        if source.encoder != prepared.encoder:
            raise GraphMindError(
                f"the weights in {init_from} read the encoder {source.encoder}, but the chains "
                f"were prepared with {prepared.encoder}"
            )
        start = read_start(init_from, source.config, config)
    if isinstance(config, FormulaConfig):
        return config, start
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
    return replace(config, **unset), start


def _manifest(
    prepared: Prepared, config: AnyConfig, embed: Embed, start: Start | None
) -> stored.Manifest:
    theorems = prepared.library.theorems
    counts = Counter(
        step.theorem for chain in prepared.train for step in chain.graph.steps if step.theorem
    )
    return stored.Manifest(
        dataset=prepared.dataset,
        encoder=prepared.encoder,
        width=embed([theorems[0].statement]).shape[1],
        data_hash=data_hash(prepared) + (f"+{start.digest}" if start else ""),
        config=config,
        counts=dict(counts.most_common()),
        held_out=held_out(theorems, config) if isinstance(config, SelectorConfig) else (),
        code=tracing.describe(config, config.relations),
    )


def _changes(before: stored.Manifest, now: stored.Manifest) -> list[str]:
    if isinstance(before.config, FormulaConfig) != isinstance(now.config, FormulaConfig):
        return ["another --preset"]
    changes = storage.changed_settings(before.config, now.config)
    if (before.encoder, before.data_hash) != (now.encoder, now.data_hash):
        changes.append("other prepared chains or --init_from")
    return changes or tracing.changes(before.code, now.code)

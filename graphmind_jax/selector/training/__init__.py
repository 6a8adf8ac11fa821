"""From prepared chains to a selector's folder, by our loop or by a user's own."""

import contextlib
import functools
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from graphmind_jax.core.encoder import Encoder
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.gnn import devices, loop, storage, tracing
from graphmind_jax.gnn.checkpoints import Saved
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
    outs = {Path(out): config}
    return train_together(prepared, outs, encoder, hardware or DeviceConfig(), cache)[0]


def train_together(
    prepared: Prepared,
    outs: Mapping[Path, AnyConfig],
    encoder: Encoder,
    hardware: DeviceConfig,
    cache: Path | None = None,
    init_from: Path | None = None,
    saved: Saved | None = None,
) -> list[Trained]:
    """Trains a selector into each folder, from one corpus and one compiled step.

    `encoder` is asked only for texts that `prepared` has no embedding of. With `cache`, the
    graphs' arrays are kept under that folder.
    """
    embed, mesh = embedder(prepared, encoder), devices.open_mesh(hardware)
    begun, manifests, chains_hash = {}, {}, data_hash(prepared)
    for out, config in outs.items():
        storage.check_destination(out, stored.MANIFEST)
        if (out / stored.MANIFEST).exists():
            begun[out] = stored.read_manifest(out)
            if isinstance(config, SelectorConfig):
                config = stored.as_resumed(out, config)
        config, start = _settled(config, prepared, init_from)
        manifests[out] = _manifest(prepared, chains_hash, config, embed, start)
    for out, before in begun.items():  # Before the slow part.
        storage.check_resumable(out, _changes(before, manifests[out]))
    if len({(each.config.program(), each.held_out) for each in manifests.values()}) > 1:
        raise GraphMindError(
            "these selectors differ in more than a seed, as with --held_out_theorems: "
            "train each by itself"
        )
    task_at = functools.cache(_tasks(prepared, config, embed, cache, start))
    members = [
        loop.Member(task_at(m.config.temperature), m.config, o) for o, m in manifests.items()
    ]
    for task, config, out in cast(Any, members):
        code = tracing.with_params(manifests[out].code, config, task.init)
        manifests[out] = replace(manifests[out], code=code)
        if out in begun:
            storage.check_resumable(out, tracing.changes(begun[out].code, code))
    with contextlib.ExitStack() as stack:
        for out, manifest in manifests.items():
            if stack.enter_context(storage.writing(out)):
                _describe(out, manifest, prepared, start)
        return loop.fit(members, hardware, mesh, saved)


def head(
    prepared: Prepared,
    encoder: Encoder,
    config: AnyConfig,
    cache: Path | None = None,
    init_from: Path | None = None,
) -> Head:
    embed = embedder(prepared, encoder)
    config, start = _settled(config, prepared, init_from)
    manifest = _manifest(prepared, data_hash(prepared), config, embed, start)

    def describe(out: Path) -> None:
        storage.check_destination(out, stored.MANIFEST)
        if (out / stored.MANIFEST).exists() and _changes(stored.read_manifest(out), manifest):
            raise GraphMindError(f"{out} holds another selector: save to a new folder")
        _describe(out, manifest, prepared, start)

    task = _tasks(prepared, config, embed, cache, start)(config.temperature)
    return head_of(task, config, describe)


def _tasks(
    prepared: Prepared, config: AnyConfig, embed: Embed, cache: Path | None, start: Start | None
) -> Callable[[float], Task]:
    """From a temperature, which validation reads, to the task."""
    known = start.vocabulary.tolist() if start else []
    if isinstance(config, FormulaConfig):
        build: Any = functools.partial(formulas.task_of, prepared, embed=embed, known=known)
    else:
        build = functools.partial(task_of, build_corpus(prepared, config, embed, cache, known))

    def task_at(temperature: float) -> Task:
        task = build(replace(config, temperature=temperature))
        return starting_from(start, task) if start else task

    return task_at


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
    prepared: Prepared, chains_hash: str, config: AnyConfig, embed: Embed, start: Start | None
) -> stored.Manifest:
    theorems = prepared.library.theorems
    counts = Counter(
        step.theorem for chain in prepared.train for step in chain.graph.steps if step.theorem
    )
    return stored.Manifest(
        dataset=prepared.dataset,
        encoder=prepared.encoder,
        width=embed([theorems[0].statement]).shape[1],
        data_hash=chains_hash + (f"+{start.digest}" if start else ""),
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

"""From prepared chains to a selector's folder, by our loop or by a user's own."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from graphmind_jax.core.encoder import Encoder, tunable
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.gnn import devices, tracing
from graphmind_jax.gnn.config import DeviceConfig
from graphmind_jax.gnn.training import folders
from graphmind_jax.gnn.training.checkpoints import Saved
from graphmind_jax.gnn.training.head import Head, head_of
from graphmind_jax.gnn.training.loop import Trained
from graphmind_jax.gnn.training.task import Task
from graphmind_jax.gnn.training.transfer import Start, read_start, starting_from
from graphmind_jax.gnn.training.tuning import Tuner
from graphmind_jax.gnn.weights import check_fit
from graphmind_jax.selector import manifest as stored
from graphmind_jax.selector.kinds import Embed, Learning, NetworkConfig
from graphmind_jax.selector.overlap import write_problems
from graphmind_jax.selector.training.corpus import data_hash, embedder
from graphmind_jax.theorems.assembly import library_usage
from graphmind_jax.theorems.library import write_library
from graphmind_jax.theorems.prepared import Prepared


def train(
    prepared: Prepared,
    out: str | Path,
    encoder: Encoder,
    config: NetworkConfig | None = None,
    hardware: DeviceConfig | None = None,
    cache: Path | None = None,
) -> Trained:
    """Trains one selector into the folder `out`, or resumes the run that is there."""
    config = config or prepared.open_domain().default_preset()
    outs = {Path(out): config}
    return train_together(prepared, outs, encoder, hardware or DeviceConfig(), cache)[0]


def train_together(
    prepared: Prepared,
    outs: Mapping[Path, NetworkConfig],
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
    manifests, chains_hash = {}, data_hash(prepared)
    for out, config in outs.items():
        config, start = _settled(config, prepared, init_from)
        manifests[out] = _manifest(prepared, chains_hash, config, embed, start)
    if len({(each.config.program(), each.held_out) for each in manifests.values()}) > 1:
        raise GraphMindError(
            "these selectors differ in more than a seed, as with --held_out_theorems: "
            "train each by itself"
        )
    task_for = _tasks(prepared, config, encoder, cache, start)
    return folders.train(_format(prepared, start), manifests, task_for, hardware, mesh, saved)


def head(
    prepared: Prepared,
    encoder: Encoder,
    config: NetworkConfig,
    cache: Path | None = None,
    init_from: Path | None = None,
) -> Head:
    embed = embedder(prepared, encoder)
    config, start = _settled(config, prepared, init_from)
    manifest = _manifest(prepared, data_hash(prepared), config, embed, start)
    describe = functools.partial(folders.describe, _format(prepared, start), manifest)
    return head_of(_tasks(prepared, config, encoder, cache, start)(config), config, describe)


def _tasks(
    prepared: Prepared,
    config: NetworkConfig,
    encoder: Encoder,
    cache: Path | None,
    start: Start | None,
) -> Callable[[NetworkConfig], Task]:
    """From a config to its task. Only the temperature, which validation reads, may differ."""
    known = start.vocabulary.tolist() if start else []
    tuner = _tuner(encoder, start) if config.train_encoder else None
    embed = tuner.embed if tuner else embedder(prepared, encoder)
    learning = Learning(prepared, embed, cache, known, start.folder if start else None)
    builder = functools.cache(lambda: config.tasks(learning))

    @functools.cache
    def task_at(temperature: float) -> Task:
        task = builder()(replace(config, temperature=temperature))
        task = starting_from(start, task) if start else task
        if tuner and not task.texts:
            raise GraphMindError(
                f"--train_encoder cannot train the network of {type(config).__name__}: its task "
                "has no `texts`, which says where the encoder's vectors go"
            )
        return tuner.tuned(task, config) if tuner else task

    return lambda own: task_at(own.temperature)


def _tuner(encoder: Encoder, start: Start | None) -> Tuner:
    model = tunable(encoder).trainable()
    if start and start.encoder:
        check_fit(f"the encoder's weights in {start.folder}", start.encoder, model.params)
        model = replace(model, params=start.encoder)
    return Tuner(model)


def _format(prepared: Prepared, start: Start | None) -> folders.Format:
    def write(out: Path, manifest: stored.Manifest) -> None:
        if not (out / stored.MANIFEST).exists():
            stored.write_manifest(out, manifest)
        brief = prepared.library.has_formulas and manifest.config.READS_ALL_PREMISES
        write_problems(out, prepared.train, brief, start and start.folder)
        if not (out / stored.LIBRARY).exists():  # The user may have added to it.
            write_library(out / stored.LIBRARY, prepared.library)

    inputs = ("data_hash", "encoder", "domain")
    return folders.Format("selector", stored.MANIFEST, stored.read_manifest, write, inputs)


def _settled(
    config: NetworkConfig, prepared: Prepared, init_from: Path | None
) -> tuple[NetworkConfig, Start | None]:
    """The config with its data-dependent defaults filled in, and any weights to start from."""
    if not any(chain.graph.steps for chain in prepared.train):
        raise GraphMindError("the prepared proofs have no step to train on")
    start = None
    if init_from:
        source = stored.read_manifest(init_from)
        if source.encoder != prepared.encoder:
            raise GraphMindError(
                f"the weights in {init_from} read the encoder {source.encoder}, but the proofs "
                f"were prepared with {prepared.encoder}"
            )
        if source.config.train_encoder and not config.train_encoder:
            raise GraphMindError(
                f"the weights in {init_from} read their own tuned encoder: give --train_encoder, "
                "with --encoder_learning_rate=0 to keep it as it is"
            )
        start = read_start(init_from, source.config, config)
    config.check(prepared.library, "the prepared library")
    if not config.CHOOSES_MOVES and any(chain.graph.theorems for chain in prepared.train):
        raise GraphMindError(
            "these problems have theorems of their own, which this network cannot rank: use "
            "--domain=text with its default preset"
        )
    return config.settled(prepared), start


def _manifest(
    prepared: Prepared, chains_hash: str, config: NetworkConfig, embed: Embed, start: Start | None
) -> stored.Manifest:
    return stored.Manifest(
        dataset=prepared.dataset,
        domain=prepared.domain,
        encoder=prepared.encoder,
        width=embed(prepared.train[0].graph.conditions[-1:]).shape[1],
        data_hash=chains_hash + (f"+{start.digest}" if start else ""),
        config=config,
        counts=dict(library_usage(prepared.train).most_common()),
        held_out=config.held_out(prepared.library),
        code=tracing.describe(config, config.relations),
    )

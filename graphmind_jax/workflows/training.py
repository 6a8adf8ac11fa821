"""`train`, from frozen settings to the figures of the finished run."""

import dataclasses
from dataclasses import dataclass, field
from typing import Any

from graphmind_jax.core.config import Config, option
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.files import cache_root
from graphmind_jax.embedding.encoders import EncoderConfig, open_encoder
from graphmind_jax.gnn.config import DeviceConfig
from graphmind_jax.gnn.folder import local_path
from graphmind_jax.selector.config import PRESETS, SelectorConfig
from graphmind_jax.theorems.prepared import load_prepared


@dataclass(frozen=True)
class TrainConfig(Config):
    """Input and output."""

    prepared: str | None = option(None, "The folder that graphmind prepare wrote.")
    out: str | None = option(None, "The selector folder to write, or to resume.")
    preset: str = option(
        "default", "Where the other flags' defaults come from.", choices=tuple(PRESETS)
    )


@dataclass(frozen=True)
class Training:
    """All the settings of one `train`. `model` has already taken its defaults from the preset."""

    run: TrainConfig
    model: SelectorConfig = field(default_factory=SelectorConfig)
    hardware: DeviceConfig = field(default_factory=DeviceConfig)
    encoder: EncoderConfig = field(default_factory=EncoderConfig)


def train(job: Training) -> dict[str, Any]:
    """Trains or resumes. Returns `out`, `steps`, `stopped_early` and the best epoch's metrics."""
    if not job.run.prepared or not job.run.out:
        raise GraphMindError("train needs --prepared and --out")
    out = local_path(job.run.out)
    prepared = load_prepared(job.run.prepared)
    name = job.encoder.encoder or prepared.encoder
    encoder = open_encoder(dataclasses.replace(job.encoder, encoder=name))

    from graphmind_jax.gnn.devices import keep_compilations
    from graphmind_jax.selector import training

    keep_compilations(cache_root(job.encoder.cache_dir))
    ended = training.train(prepared, out, encoder, job.model, job.hardware)
    return {
        "out": str(out),
        "steps": ended.steps,
        "stopped_early": ended.stopped_early,
    } | ended.best

"""`train`, from frozen settings to the figures of the finished run."""

import dataclasses
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from graphmind_jax.core.config import Config, option
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.files import cache_root, user_path
from graphmind_jax.embedding.encoders import EncoderConfig, open_encoder
from graphmind_jax.gnn.config import DeviceConfig
from graphmind_jax.gnn.folder import local_path
from graphmind_jax.judge.config import JudgeConfig
from graphmind_jax.selector.config import PRESETS, FormulaConfig, SelectorConfig
from graphmind_jax.theorems.prepared import load_prepared

if TYPE_CHECKING:
    from graphmind_jax.gnn.loop import Trained


@dataclass(frozen=True)
class TrainConfig(Config):
    """Input and output."""

    prepared: str | None = option(None, "What graphmind prepare wrote, for a selector or a judge.")
    out: str | None = option(None, "The model's folder to write, or to resume.")
    preset: str | None = option(
        None,
        "Where the other flags' defaults come from. Default: the one that suits the library.",
        choices=tuple(PRESETS),
    )


@dataclass(frozen=True)
class Training:
    """All the settings of one `train`. `model` has already taken its defaults from the preset."""

    run: TrainConfig
    model: SelectorConfig | FormulaConfig | JudgeConfig = field(default_factory=SelectorConfig)
    hardware: DeviceConfig = field(default_factory=DeviceConfig)
    encoder: EncoderConfig = field(default_factory=EncoderConfig)


def train(job: Training) -> dict[str, Any]:
    """Trains or resumes. Returns `out`, `steps`, `stopped_early` and the best epoch's metrics."""
    if not job.run.prepared or not job.run.out:
        raise GraphMindError("train needs --prepared and --out")
    out = local_path(job.run.out)
    if isinstance(job.model, JudgeConfig):
        ended = _train_judge(job, job.model, user_path(job.run.prepared), out)
    else:
        ended = _train_selector(job, job.model, job.run.prepared, out)
    return {
        "out": str(out),
        "steps": ended.steps,
        "stopped_early": ended.stopped_early,
        **{f"start_{name}": value for name, value in ended.start.items()},
    } | ended.best


def _train_selector(
    job: Training, model: SelectorConfig | FormulaConfig, source: str, out: Path
) -> "Trained":
    prepared = load_prepared(source)
    name = job.encoder.encoder or prepared.encoder
    encoder = open_encoder(dataclasses.replace(job.encoder, encoder=name))

    from graphmind_jax.gnn.devices import keep_compilations
    from graphmind_jax.selector import training

    cache = cache_root(job.encoder.cache_dir)
    keep_compilations(cache)
    return training.train(prepared, out, encoder, model, job.hardware, cache)


def _train_judge(job: Training, model: JudgeConfig, source: Path, out: Path) -> "Trained":
    if (
        job.run.preset not in (None, "default")
        or job.encoder.encoder
        or job.encoder.embedding_base_url
    ):
        raise GraphMindError(f"{source} is for a judge, which has no --preset and no --encoder")

    from graphmind_jax.gnn.devices import keep_compilations
    from graphmind_jax.judge import training

    keep_compilations(cache_root(job.encoder.cache_dir))
    return training.train(source, out, model, job.hardware)

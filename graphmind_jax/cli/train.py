"""`graphmind train`."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

from graphmind_jax.cli.flags import Flags, peek
from graphmind_jax.core.config import Config, option
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.files import cache_root
from graphmind_jax.embedding.encoders import EncoderConfig, open_encoder
from graphmind_jax.selector.config import PRESETS, DeviceConfig, preset
from graphmind_jax.theorems.prepared import load_prepared


@dataclass(frozen=True)
class TrainConfig(Config):
    """Input and output."""

    prepared: str | None = option(None, "The folder that graphmind prepare wrote.")
    out: str | None = option(None, "The selector folder to write, or to resume.")
    preset: str = option(
        "default", "Where the other flags' defaults come from.", choices=tuple(PRESETS)
    )


def configs(argv: Sequence[str]) -> Sequence[type[Config]]:
    return (TrainConfig, preset(peek(argv, "preset") or "default"), DeviceConfig, EncoderConfig)


def run(flags: Flags) -> None:
    paths = flags.read(TrainConfig)
    if not paths.prepared or not paths.out:
        raise GraphMindError("train needs --prepared and --out")
    config, hardware = flags.read(preset(paths.preset)), flags.read(DeviceConfig)
    prepared = load_prepared(paths.prepared)
    wanted = flags.read(EncoderConfig)
    encoder = open_encoder(dataclasses.replace(wanted, encoder=wanted.encoder or prepared.encoder))

    from graphmind_jax.selector.devices import keep_compilations
    from graphmind_jax.selector.training import train

    keep_compilations(cache_root(wanted.cache_dir))
    trained = train(prepared, paths.out, encoder, config, hardware)
    if hardware.process_id == 0:
        ending = "stopped early" if trained.stopped_early else "finished"
        print(f"Training {ending} after {trained.steps} steps. The selector is in {paths.out}.")
        if "val_top1" in trained.best:
            print(
                "Best epoch {epoch}: validation top-1 {val_top1:.3f}, "
                "next-operation accuracy {val_next_op_accuracy:.3f}.".format(**trained.best)
            )

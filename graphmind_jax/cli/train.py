"""`graphmind train`."""

from collections.abc import Sequence

from graphmind_jax.cli.flags import Flags, peek
from graphmind_jax.core.config import Config
from graphmind_jax.embedding.encoders import EncoderConfig
from graphmind_jax.gnn.config import DeviceConfig
from graphmind_jax.selector.config import preset
from graphmind_jax.workflows.training import TrainConfig, Training, train


def configs(argv: Sequence[str]) -> Sequence[type[Config]]:
    return (TrainConfig, preset(peek(argv, "preset") or "default"), DeviceConfig, EncoderConfig)


def read(flags: Flags) -> Training:
    paths = flags.read(TrainConfig)
    return Training(
        paths, flags.read(preset(paths.preset)), flags.read(DeviceConfig), flags.read(EncoderConfig)
    )


def run(flags: Flags) -> None:
    figures = train(read(flags))

    from graphmind_jax.gnn.devices import leads

    if leads():
        ending = "stopped early" if figures["stopped_early"] else "finished"
        print(
            "Training {} after {steps} steps. The selector is in {out}.".format(ending, **figures)
        )
        if "val_top1" in figures:
            print(
                "Best epoch {epoch}: validation top-1 {val_top1:.3f}, "
                "next-operation accuracy {val_next_op_accuracy:.3f}.".format(**figures)
            )

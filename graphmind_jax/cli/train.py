"""`graphmind train`."""

from collections.abc import Sequence

from graphmind_jax.cli.flags import Flags, peek
from graphmind_jax.core.config import Config
from graphmind_jax.embedding.encoders import EncoderConfig
from graphmind_jax.gnn.config import DeviceConfig
from graphmind_jax.judge.config import JudgeConfig
from graphmind_jax.judge.folder import is_corpus
from graphmind_jax.selector.config import preset
from graphmind_jax.workflows.training import TrainConfig, Training, train


def configs(argv: Sequence[str]) -> Sequence[type[Config]]:
    if is_corpus(peek(argv, "prepared")):
        return (TrainConfig, JudgeConfig, DeviceConfig, EncoderConfig)
    return (TrainConfig, preset(peek(argv, "preset") or "default"), DeviceConfig, EncoderConfig)


def read(flags: Flags) -> Training:
    paths = flags.read(TrainConfig)
    is_judge = is_corpus(paths.prepared)
    model = flags.read(JudgeConfig) if is_judge else flags.read(preset(paths.preset))
    return Training(paths, model, flags.read(DeviceConfig), flags.read(EncoderConfig))


def run(flags: Flags) -> None:
    job = read(flags)
    figures = train(job)

    from graphmind_jax.gnn.devices import leads

    if leads():
        ending = "stopped early" if figures["stopped_early"] else "finished"
        head = "judge" if isinstance(job.model, JudgeConfig) else "selector"
        print(
            f"Training {ending} after {figures['steps']} steps. The {head} is in {figures['out']}."
        )
        if "val_majority_accuracy" in figures:
            print(
                "Best epoch {epoch}: on validation pools of four, the judge is right in "
                "{val_accuracy:.1%} and the vote in {val_majority_accuracy:.1%}.".format(**figures)
            )
        if "val_top1" in figures:
            print(
                "Best epoch {epoch}: validation top-1 {val_top1:.3f}, "
                "next-operation accuracy {val_next_op_accuracy:.3f}.".format(**figures)
            )

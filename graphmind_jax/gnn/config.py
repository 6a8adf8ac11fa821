"""The settings that every head shares."""

import dataclasses
from typing import Any, ClassVar

from graphmind_jax.core.config import Config, option
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.gnn import parts

# Networks that differ in nothing else can train in one compiled program.
VARIABLE = ("seed", "learning_rate", "weight_decay", "temperature", "encoder_learning_rate")
# With --train_encoder: the encoder's key in `params`, and that of its settings among the extras.
ENCODER, ENCODER_SETTINGS = "encoder", "encoder_settings"


def part_option(kind: str, default: str, what: str) -> str:
    return option(default, f"{what}: {', '.join(parts.BUILT_IN[kind])}, or your package:NAME.")


@dataclasses.dataclass(frozen=True, kw_only=True)
class GnnConfig(Config):
    """The network and the training recipe. From Python, the four parts also take the objects."""

    # The settings that stored weights depend on.
    STRUCTURE: ClassVar[tuple[str, ...]] = ("layer", "readout", "hidden", "layers")

    layer: str = part_option("layer", "rgcn", "The message-passing layer")
    readout: str = part_option("readout", "attention", "How nodes are pooled")
    objective: str = part_option("objective", "info_nce", "The contrastive loss")
    optimizer: str = part_option("optimizer", "adamw", "The optimizer")

    hidden: int = option(64, "Width of node states.", minimum=1)
    layers: int = option(2, "Message-passing layers, the paper's K.", minimum=1)
    train_epoch: int = option(8, "Passes over the training examples.", minimum=1)
    batch_size: int = option(128, "The most examples in one update, over all devices.", minimum=1)
    learning_rate: float = option(4e-3, "Peak of the warm-up and cosine schedule.", minimum=0)
    weight_decay: float = option(0.1, "For optimizers that take a weight_decay.", minimum=0)
    averaging: float = option(0.99, "Decay of the weights' moving average.", minimum=0, maximum=1)
    dropout: float = option(0.2, "Dropout on node states.", minimum=0, maximum=0.9)
    patience: int = option(
        3, "Stop after this many epochs without improvement. 0 never stops early.", minimum=0
    )
    bfloat16: bool = option(False, "Multiply matrices in bfloat16, for accelerators.")
    seed: int = option(0, "Seeds the weights, batches and dropout.", minimum=0, maximum=2**31 - 1)

    def __post_init__(self) -> None:
        for kind in parts.BUILT_IN:
            object.__setattr__(self, kind, parts.name_of(kind, getattr(self, kind)))
        super().__post_init__()

    def program(self) -> tuple[Any, ...]:
        """Equal for configs that can share a compiled step."""
        # Someone's own optimizer may read its decay's value, which is traced where it varies.
        decay = None if self.optimizer in parts.BUILT_IN["optimizer"] else self.weight_decay
        return type(self), decay, *(v for name, v in vars(self).items() if name not in VARIABLE)

    def structure(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.STRUCTURE}


@dataclasses.dataclass(frozen=True)
class DeviceConfig(Config):
    """Where and how training runs. None of these changes what is learned."""

    devices: int | None = option(None, "Devices to train on; all by default.", minimum=1)
    coordinator: str | None = option(
        None, "HOST:PORT of process 0, to train on several hosts; auto on Slurm or a TPU pod."
    )
    num_processes: int = option(1, "Processes that train together.", minimum=1)
    process_id: int = option(0, "This process's number, from 0.", minimum=0)
    steps_per_call: int = option(32, "Updates in one call to the device.", minimum=1)
    checkpoint_steps: int = option(
        2000, "Also save a checkpoint after this many updates.", minimum=1
    )
    profile: bool = option(False, "Write a JAX profiler trace of a few calls under tensorboard/.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.process_id >= self.num_processes:
            raise GraphMindError("--process_id must be less than --num_processes")
        if self.coordinator == "auto":
            if self.num_processes > 1:
                raise GraphMindError("--coordinator=auto finds --num_processes by itself")
        elif (self.num_processes > 1) != (self.coordinator is not None):
            raise GraphMindError("several hosts need both --coordinator and --num_processes")
        elif self.coordinator is not None and not self.coordinator.rpartition(":")[2].isdigit():
            raise GraphMindError(
                f"--coordinator must be HOST:PORT or auto, not {self.coordinator!r}"
            )
        if self.coordinator and self.devices is not None:
            raise GraphMindError("--devices is for one process: several use all of their devices")


@dataclasses.dataclass(frozen=True)
class CodeConfig(Config):
    """Models that were trained with someone's own code."""

    allow_code: tuple[str, ...] = option(
        (),
        "The packages that a trained folder may import, if it uses someone's own layer or "
        "domain. Default: $GRAPHMIND_ALLOW_CODE.",
    )

"""The judge's settings."""

import dataclasses

from graphmind_jax.core.config import option
from graphmind_jax.gnn.config import GnnConfig, part_option


@dataclasses.dataclass(frozen=True, kw_only=True)
class JudgeConfig(GnnConfig):
    """The judge's network and training recipe."""

    STRUCTURE = (*GnnConfig.STRUCTURE, "edges")

    layer: str = part_option("layer", "attention", "The message-passing layer")
    hidden: int = option(48, "Width of node states.", minimum=1)
    layers: int = option(3, "Message-passing layers.", minimum=1)
    train_epoch: int = option(6, "Passes over the replies.", minimum=1)
    batch_size: int = option(
        32, "Problems, each with its replies, in one update, over all devices.", minimum=1
    )
    weight_decay: float = option(1.0, "For optimizers that take a weight_decay.", minimum=0)
    averaging: float = option(0.997, "Decay of the weights' moving average.", minimum=0, maximum=1)
    patience: int = option(
        0, "Stop after this many epochs without improvement. 0 never stops early.", minimum=0
    )
    dropout: float = option(0.1, "Dropout on node states.", minimum=0, maximum=0.9)
    word_dropout: float = option(0.5, "Dropout on word features.", minimum=0, maximum=0.9)
    word_problems: int = option(
        20, "A word becomes a feature only if it occurs in this many problems.", minimum=1
    )
    right_share: float = option(
        0.5,
        "The fraction of the right replies that each epoch uses. Using fewer imitates a weaker "
        "model.",
        minimum=0.01,
        maximum=1,
    )
    made_share: float = option(
        0.5,
        "The fraction of the corrupted solutions and altered problems that each epoch uses.",
        minimum=0,
        maximum=1,
    )
    edges: bool = option(
        True, "Pass messages along the edges. --noedges trains a baseline without them."
    )

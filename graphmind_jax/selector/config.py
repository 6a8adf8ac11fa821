"""The selector's settings, and the named configurations."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from graphmind_jax.core.config import Config, option, options_of
from graphmind_jax.core.errors import GraphMindError


@dataclasses.dataclass(frozen=True)
class SelectorConfig(Config):
    """The graph, the network and the training recipe."""

    inverse_edges: bool = option(True, "Add the reverse of each directed edge.")
    goal_edges: bool = option(True, "Give the question a node type, linked to the other facts.")
    order_edges: bool = option(True, "Link each sentence, and each number, to the next.")
    quantities: bool = option(True, "Give each number a node that holds the words around it.")
    quantity_edges: bool = option(True, "Link numbers that share a unit or divide each other.")
    marks: bool = option(True, "Mark nodes as used or unused, and by their place in the state.")
    words: bool = option(True, "Give sentences and theorems learned word features.")
    edges: bool = option(True, "Pass messages. --noedges trains the control without them.")

    hidden: int = option(64, "Width of node states.", minimum=1)
    layers: int = option(2, "Message-passing layers, the paper's K.", minimum=1)
    message_attention: bool = option(False, "Let each node weigh the messages that it receives.")
    readout: str = option("attention", "How nodes are pooled.", choices=("mean", "attention"))
    vocabulary: int = option(12_000, "The most word features to learn.", minimum=1)
    temperature: float = option(0.1, "InfoNCE's temperature.", minimum=1e-4)
    choice: str = option(
        "operation",
        "Rank by similarity alone, or lead with the likeliest operation.",
        choices=("theorem", "operation"),
    )

    train_epoch: int = option(8, "Passes over the training steps.", minimum=1)
    batch_size: int = option(128, "The most states in one update, over all devices.", minimum=1)
    learning_rate: float = option(4e-3, "Peak of the warm-up and cosine schedule.", minimum=0)
    weight_decay: float = option(0.1, "AdamW's weight decay.", minimum=0)
    averaging: float = option(0.99, "Decay of the weights' moving average.", minimum=0, maximum=1)
    dropout: float = option(0.2, "Dropout on node states.", minimum=0, maximum=0.9)
    word_dropout: float = option(0.6, "Chance of hiding a word feature.", minimum=0, maximum=0.9)
    text_dropout: float = option(0.5, "Chance of hiding an embedding.", minimum=0, maximum=0.9)
    negatives: int = option(128, "Theorems sampled as negatives, beside the batch's.", minimum=0)
    operation_weight: float = option(1.0, "Weight of the operation-level loss.", minimum=0)
    lookahead_weight: float = option(4.0, "Weight of the loss on each node's next use.", minimum=0)
    balance_labels: bool | None = option(
        None, "Draw steps as `prepare` balanced them. Default: as `prepare` was told."
    )
    patience: int = option(3, "Stop after this many epochs without a gain; 0 never.", minimum=0)
    held_out_theorems: float = option(
        0.0, "Share of the library to keep out of training, for probe.", minimum=0, maximum=0.9
    )
    bfloat16: bool = option(False, "Multiply matrices in bfloat16, for accelerators.")
    seed: int = option(0, "Seeds the weights, batches and dropout.", minimum=0, maximum=2**31 - 1)


@dataclasses.dataclass(frozen=True)
class DeviceConfig(Config):
    """Where and how training runs. None of these changes what is learned."""

    devices: int | None = option(None, "Devices to train on; all by default.", minimum=1)
    coordinator: str | None = option(None, "HOST:PORT of process 0, to train on several hosts.")
    num_processes: int = option(1, "Processes that train together.", minimum=1)
    process_id: int = option(0, "This process's number, from 0.", minimum=0)
    steps_per_call: int = option(32, "Updates in one call to the device.", minimum=1)
    checkpoint_steps: int = option(2000, "Also save this often within an epoch.", minimum=1)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.process_id >= self.num_processes:
            raise GraphMindError("--process_id must be less than --num_processes")
        if (self.num_processes > 1) != (self.coordinator is not None):
            raise GraphMindError("several hosts need both --coordinator and --num_processes")
        if self.coordinator is not None and not self.coordinator.rpartition(":")[2].isdigit():
            raise GraphMindError(f"--coordinator must be HOST:PORT, not {self.coordinator!r}")
        if self.num_processes > 1 and self.devices is not None:
            raise GraphMindError("--devices is for one process: several use all of their devices")


PRESETS: Mapping[str, Mapping[str, Any]] = {
    "default": {},
    # Section 3 of the GraphMind paper, with none of our additions.
    "paper": {
        "inverse_edges": False,
        "goal_edges": False,
        "order_edges": False,
        "quantities": False,
        "quantity_edges": False,
        "marks": False,
        "words": False,
        "message_attention": False,
        "readout": "mean",
        "choice": "theorem",
        "word_dropout": 0.0,
        "text_dropout": 0.0,
        "negatives": 16,
        "operation_weight": 0.0,
        "lookahead_weight": 0.0,
    },
}


def preset(name: str) -> type[SelectorConfig]:
    """`SelectorConfig` with the defaults of a named configuration: `preset("paper")(layers=2)`."""
    if name not in PRESETS:
        raise GraphMindError(f"--preset must be one of {', '.join(PRESETS)}, not {name!r}")
    fields = [
        (f.name, f.type, dataclasses.field(default=PRESETS[name][f.name], metadata=f.metadata))
        for f in options_of(SelectorConfig)
        if f.name in PRESETS[name]
    ]
    return dataclasses.make_dataclass(
        SelectorConfig.__name__,
        fields,
        bases=(SelectorConfig,),
        namespace={"__doc__": SelectorConfig.__doc__, "__module__": __name__},
        frozen=True,
    )

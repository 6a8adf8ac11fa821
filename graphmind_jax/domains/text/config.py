"""The settings of a selector that chooses a step's premises together with its theorem."""

import math
from dataclasses import dataclass

from graphmind_jax.core.config import option
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.graph import Library
from graphmind_jax.domains.text.layout import RELATIONS
from graphmind_jax.selector.kinds import Learning, Matcher, NetworkConfig, Serving, Tasks
from graphmind_jax.theorems.prepared import Prepared

MOST_PREMISES = 12
_UPDATES, _EPOCHS = 2000, (3, 30)  # What the default number of epochs aims at, and its limits.
_TUNING_UPDATES = 400  # With --train_encoder, whose updates are far dearer.


@dataclass(frozen=True, kw_only=True)
class StepsConfig(NetworkConfig):
    """A selector of whole steps, which the text domain trains."""

    STRUCTURE = (*NetworkConfig.STRUCTURE, "edges", "order")
    READS_ALL_PREMISES = True
    CHOOSES_MOVES = True
    STATES_AT_ONCE = 512

    order: str = option(
        "premises",
        "What is chosen first: a step's premises, which is ours; or its theorem, from the whole "
        "graph, as in the paper's equation 8.",
        choices=("premises", "theorem"),
    )
    edges: bool = option(
        True,
        "Use the edges and the similarities between nodes. --noedges trains a baseline without "
        "them.",
    )
    most_premises: int | None = option(
        None, "The most facts that a step may use. Default: the most in training.", minimum=1
    )
    fewest_premises: int | None = option(
        None, "The fewest facts that a step may use. Default: the fewest in training.", minimum=0
    )
    bare_steps: bool | None = option(
        None, "Let a step combine facts with no theorem. Default: on if some training step does."
    )
    train_epoch: int | None = option(  # type: ignore[assignment]
        None,
        f"Passes over the examples. Default: enough for about {_UPDATES:,} updates, or "
        f"{_TUNING_UPDATES} with --train_encoder.",
        minimum=1,
    )
    batch_size: int = option(32, "The most examples in one update, over all devices.", minimum=1)
    patience: int = option(
        0, "Stop after this many epochs without improvement. 0 never stops early.", minimum=0
    )
    dropout: float = option(0.1, "Dropout on node states.", minimum=0, maximum=0.9)
    vocabulary: int = option(12_000, "The most word features to learn.", minimum=1)
    word_dropout: float = option(0.2, "Dropout on word features.", minimum=0, maximum=0.9)
    text_dropout: float = option(0.5, "Dropout on text embeddings.", minimum=0, maximum=0.9)
    negatives: int = option(
        128, "Theorems sampled as negatives, in addition to those in the batch.", minimum=0
    )

    def idle(self) -> dict[str, str]:
        return {} if self.order == "theorem" else {"readout": "with --order=premises"}

    @property
    def relations(self) -> int:
        return len(RELATIONS) * self.edges

    def check(self, library: Library, source: object) -> None:
        """It needs no library: a problem may have its own theorems, and a step may have none."""

    def settled(self, prepared: Prepared) -> "StepsConfig":
        if prepared.balance_labels:
            raise GraphMindError(
                "this network learns from whole proofs: prepare them without --balance_labels"
            )
        steps = [(chain, step) for chain in prepared.train for step in chain.graph.steps]
        sizes = [len(chain.graph.premises_of(step)) for chain, step in steps]
        fewest, most = self.fewest_premises or 0, self.most_premises or MOST_PREMISES
        for (chain, _), size in zip(steps, sizes, strict=True):
            if not fewest <= size <= most:
                raise GraphMindError(
                    f"a step of problem {chain.id} uses {size} facts, and the limits are "
                    f"{fewest} to {most}: change the step, --fewest_premises or --most_premises"
                )
        states = sum(len(chain.graph.steps) + 1 for chain in prepared.train)
        updates = _TUNING_UPDATES if self.train_encoder else _UPDATES
        epochs = math.ceil(updates * self.batch_size / states)
        return self.or_else(
            most_premises=max([1, *sizes]),
            fewest_premises=min(sizes, default=1),
            bare_steps=any(not (step.theorem or step.guessed) for _, step in steps),
            train_epoch=min(max(epochs, _EPOCHS[0]), _EPOCHS[1]),
        )

    def tasks(self, learning: Learning) -> Tasks:
        from graphmind_jax.domains.text.training import tasks

        return tasks(learning, self)

    def matcher(self, serving: Serving) -> Matcher:
        from graphmind_jax.domains.text.search import MoveMatcher

        return MoveMatcher(serving, self).forecasts

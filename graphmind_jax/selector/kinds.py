"""What a kind of selector network must supply. Its class of settings stands for it.

A domain lists such classes as its presets. Their methods import JAX only when they are called.
"""

import dataclasses
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

from graphmind_jax.core.config import option
from graphmind_jax.core.domain import Domain
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.graph import Library, ReasoningGraph
from graphmind_jax.core.requests import Move, Proposal, Support
from graphmind_jax.gnn.config import GnnConfig
from graphmind_jax.theorems.prepared import Prepared

if TYPE_CHECKING:
    import numpy as np

    from graphmind_jax.gnn.training.task import Task

_UPDATES_AN_EPOCH, _SMALLEST_BATCH = 20, 16

Embed = Callable[[Sequence[str]], "np.ndarray"]


class Forecast(NamedTuple):
    """What a selector expects of one state's next step. `Ranking` explains the later fields."""

    scores: "np.ndarray"  # For the library's theorems, then the state's own. Higher is better.
    stop: float | None = None
    operands: tuple[float, ...] = ()
    confidence: float | None = None
    support: tuple[Support, ...] = ()
    proposals: tuple[Proposal, ...] = ()
    moves: tuple[Move, ...] | None = None


class Learning(NamedTuple):
    """What a network is trained from."""

    prepared: Prepared
    embed: Embed
    cache: Path | None = None  # A folder for arrays that are slow to build.
    known: Sequence[int] = ()  # Word features that the vocabulary must include.
    start: Path | None = None  # The selector that is fine-tuned.


class Serving(NamedTuple):
    """What a trained network is opened from."""

    folder: Path
    domain: Domain
    library: Library
    params: Any
    vocabulary: "np.ndarray"
    embed: Embed
    width: int  # Of the encoder's vectors.


# The settings that only --train_encoder reads.
OF_TUNING = ("encoder_learning_rate", "encoder_dropout")

Tasks = Callable[[Any], "Task"]  # From settings that differ at most in their temperature.
# From states, and the most moves that are wanted for each.
Matcher = Callable[[Sequence[ReasoningGraph], int], list[Forecast]]


@dataclasses.dataclass(frozen=True, kw_only=True)
class NetworkConfig(GnnConfig):
    READS_ALL_PREMISES: ClassVar[bool] = False  # It finds its own evidence, so none is cut.
    CHOOSES_MOVES: ClassVar[bool] = False  # It ranks whole steps, with a problem's own theorems.
    # At inference. This many word problems fit the smallest pack.
    STATES_AT_ONCE: ClassVar[int] = 16

    temperature: float = option(0.1, "The contrastive loss's temperature.", minimum=1e-4)
    train_encoder: bool = option(
        False, "Train the text encoder with the network. The paper keeps it frozen."
    )
    encoder_learning_rate: float = option(
        1e-4, "With --train_encoder, the peak of the encoder's own schedule.", minimum=0
    )
    encoder_dropout: float = option(
        0.1, "With --train_encoder, dropout on the encoder's states.", minimum=0, maximum=0.9
    )

    @property
    def relations(self) -> int:
        """How many types of edge its layers read."""
        raise NotImplementedError

    def tasks(self, learning: Learning) -> Tasks:
        raise NotImplementedError

    def matcher(self, serving: Serving) -> Matcher:
        raise NotImplementedError

    def check(self, library: Library, source: object) -> None:
        """Refuses a library that this network cannot rank."""
        if not library.theorems:
            raise GraphMindError(f"{source} has no theorems, and this network needs a library")

    def settled(self, prepared: Prepared) -> Self:
        """A copy with every setting filled in whose default depends on the training data."""
        return self

    def for_size(self, prepared: Prepared) -> dict[str, Any]:
        """Other defaults for few chains, which would give the usual batches too few updates."""
        steps = sum(len(chain.graph.steps) for chain in prepared.train)
        steps = sum(map(sum, prepared.draws)) if getattr(self, "balance_labels", False) else steps
        batch = max(_SMALLEST_BATCH, 2 ** (steps // _UPDATES_AN_EPOCH).bit_length() // 2)
        usual = type(self)
        if usual.train_epoch is None or batch >= usual.batch_size:
            return {}
        return {"batch_size": batch, "train_epoch": max(usual.train_epoch, 10), "patience": 0}

    def held_out(self, library: Library) -> tuple[str, ...]:
        """The ids of the theorems that training must not see."""
        return ()

    def or_else(self, **found: Any) -> Self:
        unset = {name: value for name, value in found.items() if getattr(self, name) is None}
        return dataclasses.replace(self, **unset)

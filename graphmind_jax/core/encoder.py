"""What the rest of the program needs from a text encoder."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from graphmind_jax.core.errors import GraphMindError

if TYPE_CHECKING:
    import numpy as np


class Encoder(Protocol):
    """The shared encoder of conditions, conclusions and theorems (GraphMind, section 3.2)."""

    @property
    def name(self) -> str:
        """Identifies the vector space: vectors from encoders of different names never mix."""

    def encode(self, texts: Sequence[str]) -> "np.ndarray":
        """float32 [texts, width] with rows of unit length. A row depends on its text alone."""


@runtime_checkable
class Tunable(Encoder, Protocol):
    """An encoder whose weights are at hand, for `--train_encoder`."""

    def trainable(self) -> Any:
        """A `gnn.bert.TextModel` that gives this encoder's vectors; or a refusal that says why."""

    def tuned(self, params: Any, settings: "np.ndarray") -> Encoder:
        """Another encoder, from those two fields of such a model after training."""


def tunable(encoder: Encoder) -> Tunable:
    if isinstance(encoder, Tunable):
        return encoder
    raise GraphMindError(
        f"--train_encoder needs the weights of the encoder, and {encoder.name} gives only vectors: "
        "prepare with a local model of BERT's family"
    )


def check_encoder(made: str, name: str, encoder: Encoder) -> None:
    """Refuses any encoder but `name`. `made` says what was made with that one."""
    if encoder.name != name:
        advice = ": the model's pooling settings were not applied then, so prepare and train again"
        is_repooled = encoder.name.startswith(f"{name} [")
        raise GraphMindError(
            f"{made} with the encoder {name}, not {encoder.name}{advice * is_repooled}"
        )

"""What the rest of the program needs from a text encoder."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    import numpy as np


class Encoder(Protocol):
    """The shared encoder of conditions, conclusions and theorems (GraphMind, section 3.2)."""

    @property
    def name(self) -> str:
        """Identifies the vector space: vectors from encoders of different names never mix."""

    def encode(self, texts: Sequence[str]) -> "np.ndarray":
        """float32 [texts, width] with rows of unit length. A row depends on its text alone."""

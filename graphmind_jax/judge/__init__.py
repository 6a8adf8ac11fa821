"""A head on `gnn` that scores solutions. Importing this package does not import JAX."""

from pathlib import Path
from typing import TYPE_CHECKING

from graphmind_jax.judge.manifest import SHIPPED, fingerprint, locate

if TYPE_CHECKING:
    from graphmind_jax.judge.serving import Judge

__all__ = ["SHIPPED", "fingerprint", "open_judge"]


def open_judge(folder: str | Path = SHIPPED) -> "Judge":
    """The judge in `folder`, which may also be the word `shipped`."""
    from graphmind_jax.judge.serving import Judge

    return Judge(locate(folder))

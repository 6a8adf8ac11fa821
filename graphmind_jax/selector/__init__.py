"""The theorem selector: a relational GNN over reasoning graphs, trained with InfoNCE.

Importing this package does not import JAX. Training is `selector.training.train`, and
measuring is `selector.probe.probe`.
"""

from graphmind_jax.selector.config import SelectorConfig, preset
from graphmind_jax.selector.manifest import fingerprint
from graphmind_jax.selector.overlap import trained_on
from graphmind_jax.selector.serving import SHIPPED, encoder_name, open_selector

__all__ = [
    "SHIPPED",
    "SelectorConfig",
    "encoder_name",
    "fingerprint",
    "open_selector",
    "preset",
    "trained_on",
]

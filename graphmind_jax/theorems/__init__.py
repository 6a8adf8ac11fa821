"""Theorem libraries, and the step-annotated chains that a selector is trained on."""

from graphmind_jax.theorems.gold import gold_chains
from graphmind_jax.theorems.library import Library, read_library, write_library
from graphmind_jax.theorems.prepared import Prepared, load_prepared, save_prepared

__all__ = [
    "Library",
    "Prepared",
    "gold_chains",
    "load_prepared",
    "read_library",
    "save_prepared",
    "write_library",
]

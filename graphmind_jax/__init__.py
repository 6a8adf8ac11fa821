"""GraphMind and Syzygy of Thoughts in JAX."""

from graphmind_jax import _moved

_moved.forward_modules()

"""GraphMind and Syzygy of Thoughts in JAX."""

"""A reasoning state as a typed graph, and many of them as arrays."""

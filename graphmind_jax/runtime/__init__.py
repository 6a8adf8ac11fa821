"""Runs plans: the driver, and the tools that answer their requests."""

from graphmind_jax.runs.folder import read_run

__all__ = ["read_run"]

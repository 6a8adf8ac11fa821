"""The papers' tables and figures, and benchmarks. Run each as `python -m experiments.NAME`."""

import graphmind_jax  # noqa: F401  (It forwards the modules here that have moved.)

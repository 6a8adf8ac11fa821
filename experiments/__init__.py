"""The papers' tables and figures, and benchmarks. Run each as `python -m experiments.NAME`."""

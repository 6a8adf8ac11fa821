"""Ablations and benchmarks of the selector."""

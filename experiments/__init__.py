"""The papers' tables and figures, in `papers`, and our own measurements, in `benchmarks`."""

"""Files, buckets, processes and the terminal, for every package that has effects."""

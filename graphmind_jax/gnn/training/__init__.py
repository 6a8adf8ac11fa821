"""How any head trains, in the order of a run.

`folders` checks and locks `--out`. `loop` takes batches from `batching` through the pure step in
`update`, and writes `checkpoints` and `metrics`. `transfer` starts a run from stored weights.
"""

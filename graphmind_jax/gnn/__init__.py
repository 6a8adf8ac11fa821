"""Graph learning that knows nothing of theorems or solutions. A head brings data and a loss.

Importing this package, `config`, `parts` or `storage` does not import JAX.

Data
  `graphs.collect` keeps many typed graphs as flat arrays. `packing.pack` pads some of them into a
  true `jraph.GraphsTuple`, whose last graph is padding; `packs_of` and `pack_all` choose shapes
  for validation and serving. `inputs` has bags of hashed words, and dropout.

Network
  A head is a Flax module. It embeds `graph.nodes` to [N, H], runs `stack.Stack(config)`, and pools
  with `stack.Readout(config)` or `readouts.pool`. Layers, readouts, objectives and optimizers are
  values: `parts` finds them from the names in a `config.GnnConfig`, which a head's config extends.

Training
  The head's loss returns named `objectives.Term`s; `objectives.contrast` makes one from the
  configured objective. In `training`, a `task.Task` holds that loss with its data. `head.head_of`
  turns it into pure functions for a user's loop, and `folders.train` runs it on all devices, in a
  folder that resumes or is refused, given the head's `Format`. `judge/training/` shows them all.

Serving
  `tracing.verify(folder, config, code, relations)` refuses code that the user has not allowed, or
  that has changed. `storage.read_weights` gives the parameters, `weights.check_shapes` that they
  fit the network, and `weights.served` compiles it at full precision.

tests/gnn/head.py is a whole small head.

Shapes: N node slots, E edge slots, G graph slots without the padding graph, R relations, H hidden.
"""

"""Graph learning that knows nothing of theorems or solutions. A head brings data and a loss.

Importing this package, `config`, `parts` or `folder` does not import JAX.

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
  configured objective. `loop.fit` runs a `loop.Task` on all devices, with checkpoints, resuming,
  early stopping, metrics and the export of the best weights:

      mesh = devices.open_mesh(hardware)  # Before any other use of JAX.
      code = tracing.describe(config, relations)  # For the head's manifest.
      folder.check_destination(out, "head.json")
      if (out / "head.json").exists():
          changes = folder.changed_settings(old.config, config) + tracing.changes(old.code, code)
          folder.check_resumable(out, changes)  # Add the head's own, such as other data.
      task = loop.Task(update.init(network, config.seed, ...), constants, loss, graphs, examples)
      with folder.writing(out) as leads:
          if leads:
              write_manifest(...)
          trained = loop.fit(task, out, config, hardware, mesh)

Serving
  `tracing.verify(folder, config, code, relations)` refuses code that the user has not allowed, or
  that has changed. `folder.read_weights` gives the parameters, `update.check_shapes` that they fit
  the network, and `devices.jit` compiles at the training's precision.

tests/gnn/head.py is a whole head in 60 lines.

Shapes: N node slots, E edge slots, G graph slots without the padding graph, R relations, H hidden.
"""

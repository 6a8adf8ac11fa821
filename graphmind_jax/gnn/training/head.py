"""A task as a record of pure functions, for a training loop of your own."""

import dataclasses
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import jraph
import numpy as np

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.paths import user_path
from graphmind_jax.gnn import storage
from graphmind_jax.gnn.config import GnnConfig
from graphmind_jax.gnn.training import update
from graphmind_jax.gnn.training.batching import BatchPlan
from graphmind_jax.gnn.training.task import Task
from graphmind_jax.gnn.training.tuning import Tokenized
from graphmind_jax.gnn.weights import Params, check_fit

_SPARE = 1.1  # Room in a batch, so that another seed's epoch seldom needs another shape.


class Batch(NamedTuple):
    """A pytree that holds all that `apply` and `loss` read."""

    graph: jraph.GraphsTuple  # Padded. Its `globals` are the labels.
    tables: Any  # What its nodes and the candidates point into.
    negatives: Any  # The candidates that InfoNCE contrasts, where those are sampled.
    tokens: Any = None  # With `train_encoder`, its texts. `tables` then holds their numbers.


class Head(NamedTuple):
    """`init`, `apply` and `loss` are pure, and work under `jit`, `grad` and `vmap`.

    Attributes:
      init: `init(key)` gives the weights: fresh ones, or those of `init_from`.
      apply: `apply(params, batch)` gives logits, [queries, candidates].
      loss: `loss(params, batch, key=None)` gives the loss, and each term's mean by name. A key
        turns dropout on.
      batches: `batches(split, seed=0)` yields one epoch of `train` or `validation`, in one shape.
      save: `save(params, folder)` writes a folder that the other commands open.
    """

    init: Callable[[jax.Array], Params]
    apply: Callable[[Params, Batch], jax.Array]
    loss: Callable[..., tuple[jax.Array, dict[str, jax.Array]]]
    batches: Callable[..., Iterator[Batch]]
    save: Callable[[Params, str | os.PathLike[str]], None]


def head_of(task: Task, config: GnnConfig, describe: Callable[[Path], None]) -> Head:
    """`describe` writes the files of a folder, all but the weights."""

    def apply(params: Params, batch: Batch) -> jax.Array:
        assert task.logits
        batch = jax.tree.map(jnp.asarray, batch)
        return task.logits(params, batch.tables, _pack(batch))

    def loss(params: Params, batch: Batch, key: jax.Array | None = None) -> Any:
        batch = jax.tree.map(jnp.asarray, batch)
        seed = None if key is None else jax.random.bits(key, dtype=jnp.uint32)
        return update.combine(task.loss(params, batch.tables, _pack(batch), batch.negatives, seed))

    def schedule(split: str, seed: int) -> BatchPlan:
        if split not in ("train", "validation"):
            raise GraphMindError(f"the split must be train or validation, not {split!r}")
        if split == "train":
            graphs, examples = task.graphs, task.examples
        elif task.held_out:
            graphs, examples = task.held_out()
        else:
            raise GraphMindError("the prepared folder has no validation problems: prepare more")
        epoch = dataclasses.replace(config, seed=seed, train_epoch=1)
        return task.plan(graphs, examples, epoch, shared=task.shared)

    def batches(split: str = "train", seed: int = 0) -> Iterator[Batch]:
        drawn = schedule(split, seed)
        drawn.widen(schedule(split, 0), _SPARE)
        return (one(drawn, step) for step in range(drawn.steps))

    def one(drawn: BatchPlan, step: int) -> Batch:
        graph, shared = drawn.batches(step, 1)
        tables, graph = task.detach(task.constants, jax.tree.map(lambda leaf: leaf[0, 0], graph))
        negatives = jax.tree.map(lambda leaf: leaf[0], shared)
        if isinstance(graph, Tokenized):
            return Batch(graph.graph, tables, negatives, graph.tokens)
        return Batch(graph, tables, negatives)

    def save(params: Params, out: str | os.PathLike[str]) -> None:
        place, params = user_path(out), jax.device_get(params)
        check_fit("these weights", params, jax.eval_shape(task.init, jax.random.key(0)))
        if not all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(params)):
            raise GraphMindError("these weights are not all finite, so they are not saved")
        if (place / storage.METRICS).exists():
            raise GraphMindError(f"{place} holds a trained network: save to another folder")
        describe(place)
        storage.write_weights(place, params, task.extras)

    return Head(task.init, apply, loss, batches, save)


def _pack(batch: Batch) -> Any:
    return batch.graph if batch.tokens is None else Tokenized(batch.graph, batch.tokens)

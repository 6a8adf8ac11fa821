"""`--init_from`: a stored network's weights, as the start of a task with more words."""

import dataclasses
import hashlib
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.gnn import storage
from graphmind_jax.gnn.config import ENCODER, GnnConfig
from graphmind_jax.gnn.training.task import Task
from graphmind_jax.gnn.weights import Params, check_fit

# A row for padding, then one for each feature.
_WORD_TABLES = ("['words']['embedding']", "['features']")


class Start(NamedTuple):
    folder: Path
    params: Params
    vocabulary: np.ndarray
    digest: str  # Of the weights.
    encoder: Params | None = None  # If it was trained too. `params` is without it.


def read_start(source: Path, stored: GnnConfig, config: GnnConfig) -> Start:
    """Refuses a `config` under which the stored weights would mean something else."""
    if type(stored).STRUCTURE != type(config).STRUCTURE:
        raise GraphMindError(
            f"--init_from={source} is another kind of network than this data needs"
        )
    for name, was in stored.structure().items():
        if getattr(config, name) != was:
            raise GraphMindError(
                f"the weights in {source} were trained with --{name}={was}, and do not fit "
                f"--{name}={getattr(config, name)}"
            )
    digest = hashlib.sha256(storage.weights_path(source).read_bytes()).hexdigest()[:8]
    params, vocabulary = storage.read_weights(source, "vocabulary")
    encoder = params.pop(ENCODER, None)
    return Start(source, params, vocabulary, digest, encoder)


def starting_from(start: Start, task: Task) -> Task:
    """The task's vocabulary includes the start's. A new word's row is zero, so it says nothing."""
    vocabulary = task.extras["vocabulary"]
    rows = np.append(0, 1 + np.searchsorted(vocabulary, start.vocabulary))

    def carried(path: Any, leaf: np.ndarray) -> np.ndarray:
        if not jax.tree_util.keystr(path).endswith(_WORD_TABLES) or len(leaf) != len(rows):
            return leaf
        table = np.zeros((1 + len(vocabulary), *leaf.shape[1:]), leaf.dtype)
        table[rows] = leaf
        return table

    params = jax.tree.map_with_path(carried, start.params)
    wanted = jax.eval_shape(task.init, jax.random.key(0))
    check_fit(f"the weights in {start.folder}", params, wanted)
    return dataclasses.replace(
        task, init=lambda key: jax.tree.map(jnp.asarray, params), starts_useful=True
    )

"""How well scores choose among the replies to validation problems."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from graphmind_jax.gnn import packing
from graphmind_jax.gnn.graphs import EMPTY, Graphs
from graphmind_jax.judge.batches import Draw
from graphmind_jax.judge.corpus import Corpus


def predict(forward: Callable[..., Any], params: Any, graphs: Graphs) -> tuple[np.ndarray, ...]:
    """The logits of being right and of the vote's weight, each [P, K]."""
    found = np.zeros((2, *graphs.globals.right.shape))
    for slots, graph in packing.packs_of(graphs, np.arange(len(graphs)), 128):
        logits = np.array(jax.device_get(forward(params, graph)[:2]))
        found[:, slots[slots != EMPTY]] = logits[:, slots != EMPTY]
    return tuple(found)


def credit(corpus: Corpus, draw: Draw, weights: np.ndarray) -> np.ndarray:
    """What a vote under `weights`, [P, K], earns in each pool. Tied answers share it."""
    members = draw.rows[:, 1:]
    answers = corpus.blocks.claims[corpus.blocks.n_node.cumsum()[members] - 1]
    same = (answers[:, :, None] == answers[:, None, :]) & (members >= 0)[:, None, :]
    totals = (same * weights[:, None, :]).sum(axis=2) * (members >= 0)
    leading = np.isclose(totals, totals.max(axis=1, keepdims=True), rtol=1e-9, atol=0)
    shares = leading / np.maximum(same.sum(axis=2), 1)
    return (shares * corpus.right[members]).sum(axis=1) / shares.sum(axis=1)


def metrics(corpus: Corpus, draw: Draw, right: np.ndarray, vote: np.ndarray) -> dict[str, float]:
    offered = draw.rows[:, 1:] >= 0
    labels = corpus.right[draw.rows[:, 1:]] & offered
    weights = np.exp(vote - vote.max(axis=1, keepdims=True)) * offered
    share = (weights * labels).sum(axis=1) / weights.sum(axis=1)
    return {
        "val_accuracy": credit(corpus, draw, weights).mean(),
        "val_majority_accuracy": credit(corpus, draw, offered * 1.0).mean(),
        "val_best_accuracy": labels.any(axis=1).mean(),
        "val_log_share": np.log(np.where(labels.any(axis=1), share + 1e-9, 1)).mean(),
        "val_log_loss": np.logaddexp(0, np.where(labels, -right, right))[offered].mean(),
    }

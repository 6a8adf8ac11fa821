"""Contrastive objectives, and the terms that a head's loss is made of.

An objective maps `(logits, positive, offered)`, each [Q, C], to a loss for each of Q queries.
`offered` marks the candidates that are not padding, and `positive` those of them that are right:
at least one in each row.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.gnn import parts


class Term(NamedTuple):
    """`weight` times the mean of `values` where `real`, over the whole batch on all devices."""

    values: jax.Array
    real: Any  # bool, shaped like `values`.
    weight: float = 1.0


def info_nce(logits: jax.Array, positive: jax.Array, offered: jax.Array) -> jax.Array:
    """-log of the softmax mass on the positives (van den Oord et al., 2018)."""
    everything, matching = (
        jax.nn.logsumexp(jnp.where(mask, logits, -1e30), axis=1) for mask in (offered, positive)
    )
    return everything - matching


def sigmoid(logits: jax.Array, positive: jax.Array, offered: jax.Array) -> jax.Array:
    """Each candidate classified alone. The positives and the negatives count equally."""
    losses = optax.sigmoid_binary_cross_entropy(logits, positive.astype(logits.dtype))
    right, wrong = (
        (losses * mask).sum(axis=1) / jnp.maximum(mask.sum(axis=1), 1)
        for mask in (positive, offered & ~positive)
    )
    return right + wrong


def contrast(
    objective: str, logits: jax.Array, positive: Any, offered: Any, weight: float = 1.0
) -> Term:
    """The named objective on `logits` [Q, C]. A row with no offered positive is padding."""
    offered = jnp.broadcast_to(offered, logits.shape)
    positive = positive & offered
    real = positive.any(axis=1)
    # Padding rows are made ordinary, since a masked NaN would still poison the gradient.
    padding, first = ~real[:, None], jnp.arange(logits.shape[1])[None] == 0
    function = parts.find("objective", objective)
    values = function(logits, positive | (padding & first), offered | padding)
    if getattr(values, "shape", None) != real.shape:
        raise GraphMindError(
            f"the objective {objective} must return a loss for each row of its logits, "
            f"{real.shape}, not {getattr(values, 'shape', type(values).__name__)}"
        )
    return Term(values, real, weight)

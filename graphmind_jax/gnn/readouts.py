"""The built-in readouts. A readout is a Flax module from a pack to a row for each graph."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import jraph

from graphmind_jax.gnn.packing import owners


def pool(graph: jraph.GraphsTuple, weights: jax.Array) -> jax.Array:
    """Each graph's sum of nodes [N, H] under `weights` [N]: [G + 1, H], the padding graph last."""
    weighted = graph.nodes * weights[:, None]
    return jraph.segment_sum(weighted, owners(graph), len(graph.n_node), indices_are_sorted=True)


def mean_weights(graph: jraph.GraphsTuple) -> jax.Array:
    return 1 / jnp.asarray(graph.n_node)[owners(graph)]


def softmax_weights(graph: jraph.GraphsTuple, logits: jax.Array) -> jax.Array:
    return jraph.segment_softmax(logits, owners(graph), len(graph.n_node), indices_are_sorted=True)


class MeanReadout(nn.Module):
    def __call__(self, graph: jraph.GraphsTuple) -> jax.Array:
        return pool(graph, mean_weights(graph))


class AttentionReadout(nn.Module):
    """The mean, beside a pool under learned softmax weights."""

    @nn.compact
    def __call__(self, graph: jraph.GraphsTuple) -> jax.Array:
        logits = nn.Dense(1, use_bias=False)(graph.nodes)[:, 0]
        weights = (mean_weights(graph), softmax_weights(graph, logits))
        return jnp.concatenate([pool(graph, each) for each in weights], axis=1)

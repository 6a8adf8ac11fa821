"""The built-in layers. A layer is a Flax module from a pack with nodes [N, H] to [N, H]."""

from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import jraph
import numpy as np

from graphmind_jax.gnn.packing import Edges

# Half of LeCun's deviation, since a node adds up its own term and one for each relation.
kernel_init = nn.initializers.variance_scaling(0.25, "fan_in", "normal")
_relations_init = nn.initializers.variance_scaling(0.25, "fan_in", "normal", batch_axis=0)


class RelationalLayer(nn.Module):
    """R-GCN's sum (Schlichtkrull et al., 2018): W x_i + b + sum_r mean_j W_r x_j.

    With `attention`, a node weighs each message by how well it matches the node's own state.
    """

    attention: bool = False
    dtype: Any = None  # Of the products; the nodes' own by default.

    @nn.compact
    def __call__(self, graph: jraph.GraphsTuple, slices: tuple[int, ...] = ()) -> jax.Array:
        """With `slices`, `graph.edges` is just the weights, in runs of that many per relation."""
        x = graph.nodes.astype(self.dtype or graph.nodes.dtype)
        graph = _typed(graph, slices)._replace(nodes=x)
        width, relations = x.shape[1], len(graph.edges.limits)
        own = nn.Dense(width, dtype=x.dtype, kernel_init=kernel_init, name="self")(x)
        if not relations:
            return own
        kernels = self.param("relations", _relations_init, (relations, width, width))

        def gate(messages: jax.Array, receivers: jax.Array) -> jax.Array:
            return 2 * nn.sigmoid((messages * receivers).sum(axis=1, keepdims=True) / width**0.5)

        return own + relational_sum(graph, kernels, gate if self.attention else None)


class GatedLayer(nn.Module):
    """A gated graph network's step (Li et al., 2016): a GRU reads each node's messages."""

    @nn.compact
    def __call__(self, graph: jraph.GraphsTuple) -> jax.Array:
        x = graph.nodes
        width, relations = x.shape[1], len(graph.edges.limits)
        received = jnp.zeros_like(x)
        if relations:
            kernels = self.param("relations", _relations_init, (relations, width, width))
            received = relational_sum(graph, kernels)
        return nn.GRUCell(width, dtype=x.dtype, recurrent_kernel_init=kernel_init)(x, received)[0]


def relational_sum(
    graph: jraph.GraphsTuple,
    kernels: jax.Array,
    gate: Callable[[jax.Array, jax.Array], jax.Array] | None = None,
) -> jax.Array:
    """For each node, the sum over its edges of weight * sender @ kernels[relation]: [N, H'].

    `gate(messages, receivers)` gives each message a further weight, [messages, 1].
    """
    x, edges = graph.nodes, graph.edges
    starts = np.cumsum((0, *edges.limits), dtype=np.int32)
    place = (edges.relation * (edges.relation.cumsum(axis=0) + starts[None, :-1])).sum(axis=1) - 1
    order = (
        jnp.full(starts[-1], len(place))
        .at[place]
        .set(jnp.arange(len(place)), mode="drop", wrap_negative_indices=False)
    )
    senders, receivers, weight = (
        each.at[order].get(mode="fill", fill_value=0)
        for each in map(jnp.asarray, (graph.senders, graph.receivers, edges.weight))
    )
    pairs = zip(jnp.split(x[senders], starts[1:-1]), kernels.astype(x.dtype), strict=True)
    messages = jnp.concatenate([part @ kernel for part, kernel in pairs])
    if gate:
        weight = weight * gate(messages, x[receivers])
    return jraph.segment_sum(messages * weight, receivers, len(x))


def _typed(graph: jraph.GraphsTuple, slices: tuple[int, ...]) -> jraph.GraphsTuple:
    if isinstance(graph.edges, Edges):
        return graph
    relation = np.repeat(np.eye(len(slices), dtype=bool), slices, axis=0)
    return graph._replace(edges=Edges(relation, graph.edges[:, None], limits=slices))

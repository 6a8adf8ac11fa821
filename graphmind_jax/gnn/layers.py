"""The built-in layers. A layer is a Flax module from a pack with nodes [N, H] to [N, H]."""

from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import jraph

from graphmind_jax.gnn.messages import relational_sum as relational_sum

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
    def __call__(self, graph: jraph.GraphsTuple) -> jax.Array:
        x = graph.nodes.astype(self.dtype or graph.nodes.dtype)
        graph = graph._replace(nodes=x)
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

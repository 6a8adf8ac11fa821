"""The configured layers and readout, as a head's network uses them."""

import inspect
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import jraph

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.gnn import parts
from graphmind_jax.gnn.config import GnnConfig
from graphmind_jax.gnn.inputs import keep


class Stack(nn.Module):
    """`config.layers` blocks of x + dropout(relu(layer(norm(x)))), then a norm."""

    config: GnnConfig

    @nn.compact
    def __call__(self, graph: jraph.GraphsTuple, noise: jax.Array | None = None) -> jax.Array:
        """`graph.nodes` is [N, H], and so is the result. `noise` turns dropout on."""
        config, x = self.config, graph.nodes
        for index in range(config.layers):
            normed = nn.LayerNorm(name=f"norms_{index}")(x).astype(dtype_of(config))
            layer = build("layer", config.layer).copy(name=f"layers_{index}")
            update = call("layer", config.layer, layer, graph._replace(nodes=normed))
            if update.shape != x.shape:
                update = nn.Dense(x.shape[1], name=f"projections_{index}")(update)
            x = x + dropout(config, noise, index, nn.relu(update))
        return nn.LayerNorm(name=f"norms_{config.layers}")(x)


class Readout(nn.Module):
    """The configured readout: nodes [N, H] to [G, F], without the padding graph."""

    config: GnnConfig

    @nn.compact
    def __call__(self, graph: jraph.GraphsTuple) -> jax.Array:
        name = self.config.readout
        return call("readout", name, build("readout", name).copy(name="pool"), graph)[:-1]


def dropout(config: GnnConfig, noise: jax.Array | None, index: int, update: jax.Array) -> jax.Array:
    """Of the update of the layer at `index`."""
    return update * keep(noise, 2 + index, update.shape[1], config.dropout)


def dtype_of(config: GnnConfig) -> Any:
    """Of the operands of matrix products. Weights stay in float32."""
    return jnp.bfloat16 if config.bfloat16 else jnp.float32


def build(kind: str, name: str) -> nn.Module:
    """The layer or readout called `name`: a module, or what makes one from no arguments."""
    part = parts.find(kind, name)
    if not isinstance(part, nn.Module):
        try:
            inspect.signature(part).bind()
        except (TypeError, ValueError) as error:
            raise GraphMindError(
                f"the {kind} {name} must be a Flax module that needs no arguments: {error}"
            ) from None
        part = part()
    if not isinstance(part, nn.Module):
        raise GraphMindError(f"the {kind} {name} is a {type(part).__name__}, not a Flax module")
    return part


def call(kind: str, name: str, module: Any, graph: jraph.GraphsTuple) -> jax.Array:
    """A layer's row for each node, or a readout's for each graph. Neither sees the labels."""
    rows = module(graph._replace(globals=None))
    if isinstance(rows, jraph.GraphsTuple):  # As jraph's own models return.
        rows = rows.nodes if kind == "layer" else rows.globals
    count, what = (len(graph.nodes), "node") if kind == "layer" else (len(graph.n_node), "graph")
    if getattr(rows, "ndim", None) != 2 or len(rows) != count:
        raise GraphMindError(
            f"the {kind} {name} must return a row for each {what}, [{count}, width], "
            f"not {getattr(rows, 'shape', type(rows).__name__)}"
        )
    return rows

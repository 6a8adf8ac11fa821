"""The relational GNN, its readout and the theorem encoder (GraphMind, eqs. 6 to 8).

Shapes: N node slots, E edge slots, G graph slots, C theorems, D embedding width, H hidden width.
"""

import functools
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import jraph
import numpy as np
from flax import traverse_util

from graphmind_jax.selector.config import SelectorConfig
from graphmind_jax.selector.layout import MARK_VALUES, MARKS, relations
from graphmind_jax.selector.packing import Nodes
from graphmind_jax.selector.states import BAG_WIDTH, HOW, WHEN, Tables

Params = Any

# The inputs are a unit vector and sums of a few rows, so fan-in is no guide to their scale.
_INPUT_SPREADS = {"text": 0.3, "words": 0.03, "marks": 0.1}


class RelationalLayer(nn.Module):
    """R-GCN's sum (Schlichtkrull et al., 2018): W x_i + b + sum_r mean_j W_r x_j."""

    attention: bool = False
    dtype: Any = jnp.float32

    @nn.compact
    def __call__(self, graph: jraph.GraphsTuple, slices: tuple[int, ...]) -> jax.Array:
        """`graph.nodes` is [N, H]; `slices` gives each relation's number of edge slots."""
        width = graph.nodes.shape[1]
        own = nn.Dense(width, dtype=self.dtype, name="self")(graph.nodes)
        if not slices:
            return own
        kernels = self.param("relations", nn.initializers.normal(), (len(slices), width, width))

        def message(weights: jax.Array, senders: jax.Array, receivers: jax.Array, _: None) -> Any:
            parts = jnp.split(senders.astype(self.dtype), np.cumsum(slices)[:-1])
            pairs = zip(parts, jnp.unstack(kernels.astype(self.dtype)), strict=True)
            messages = jnp.concatenate([part @ kernel for part, kernel in pairs])
            if self.attention:
                match = (messages * receivers).sum(axis=1) / width**0.5
                weights = weights * 2 * nn.sigmoid(match)
            return messages * weights[:, None]

        return jraph.GraphNetwork(
            update_edge_fn=message,
            update_node_fn=lambda nodes, sent, received, _: own + received,
        )(graph).nodes


class Network(nn.Module):
    """Maps states and theorems to unit vectors in one space. No weight belongs to a theorem."""

    config: SelectorConfig
    vocabulary_size: int

    def setup(self) -> None:
        config = self.config
        dtype = jnp.bfloat16 if config.bfloat16 else jnp.float32
        dense = functools.partial(nn.Dense, dtype=dtype)
        hidden = config.hidden
        self.text = dense(hidden)
        self.words = nn.Embed(self.vocabulary_size + 1, hidden)
        self.marks = dense(hidden, use_bias=False)
        self.norms = [nn.LayerNorm() for _ in range(config.layers + 1)]
        self.layers = [
            RelationalLayer(config.message_attention, dtype) for _ in range(config.layers)
        ]
        self.node_head = nn.Dense(WHEN + HOW + 1)
        self.state_head = nn.Sequential([dense(2 * hidden), nn.relu, dense(hidden)])
        self.theorem_head = nn.Sequential([nn.LayerNorm(), dense(hidden)])

    def states(
        self,
        graph: jraph.GraphsTuple,
        tables: Tables,
        slices: tuple[int, ...],
        seed: jax.Array | None = None,
    ) -> tuple[jax.Array, jax.Array]:
        """State vectors [G, H] and lookahead logits [N, WHEN + HOW]. A seed turns dropout on."""
        config, nodes = self.config, graph.nodes
        noise = None if seed is None else _mix(nodes.identity.astype(jnp.uint32) + _mix(seed))
        marks = jax.nn.one_hot(nodes.marks, MARK_VALUES).reshape(-1, MARKS * MARK_VALUES)
        x = self._embed(tables.embeddings[nodes.text], tables.bags[nodes.bag], noise)
        x = x + self.marks(marks)
        for index, layer in enumerate(self.layers):
            update = nn.relu(layer(graph._replace(nodes=self.norms[index](x)), slices))
            x = x + update * _keep(noise, 2 + index, config.hidden, config.dropout)
        x = self.norms[-1](x)
        logits = self.node_head(x)
        return _unit(self.state_head(self._readout(x, logits, graph.n_node))), logits[:, :-1]

    def theorems(self, tables: Tables) -> jax.Array:
        """Theorem vectors [C, H], through the same input layer as the nodes."""
        return _unit(self.theorem_head(self._embed(tables.embeddings, tables.bags, None)))

    def _embed(self, embeddings: jax.Array, bags: jax.Array, noise: jax.Array | None) -> jax.Array:
        config = self.config
        x = self.text(embeddings) * _keep(noise, 0, 1, config.text_dropout)
        if self.vocabulary_size:
            kept = (bags > 0) * _keep(noise, 1, BAG_WIDTH, config.word_dropout)
            table = self.words.embedding
            total = sum_rows(table, jnp.where(kept > 0, bags, len(table)).T)
            x = x + total / (1 if noise is None else 1 - config.word_dropout)
        return x.astype(jnp.float32)

    def _readout(self, x: jax.Array, logits: jax.Array, n_node: jax.Array) -> jax.Array:
        graphs = len(n_node)
        owner = jnp.repeat(jnp.arange(graphs), n_node, total_repeat_length=len(x))
        weights = [1 / n_node[owner]]
        if self.config.readout == "attention":
            # The nodes that the next step is likely to use, and a free attention head.
            weights.append(nn.softmax(logits[:, :WHEN])[:, 1])
            weights.append(jraph.segment_softmax(logits[:, -1], owner, graphs))
        pools = [jraph.segment_sum(x * w[:, None], owner, graphs, True) for w in weights]
        return jnp.concatenate(pools, axis=1)[:-1]


def param_shapes(network: Network, width: int) -> Params:
    """The network's weights, as shapes, for embeddings `width` wide."""
    slices = (1,) * len(relations(network.config))
    index, ends = np.zeros(2, np.int32), np.zeros(len(slices), np.int32)
    nodes = Nodes(index, index, np.zeros((2, MARKS), np.int8), index)
    graph = jraph.GraphsTuple(nodes, ends.astype(np.float32), ends, ends, None, index + 1, index)
    tables = Tables(np.zeros((1, width), np.float32), np.zeros((1, BAG_WIDTH), np.int32))

    def both(module: Network, graph: jraph.GraphsTuple, tables: Tables) -> Any:
        return module.states(graph, tables, slices), module.theorems(tables)

    return jax.eval_shape(
        lambda *x: network.init(jax.random.key(0), *x, method=both), graph, tables
    )


def init_params(network: Network, width: int) -> Params:
    """Fresh weights. They are drawn in numpy, which has nothing to compile."""
    rng = np.random.default_rng(network.config.seed)

    def draw(path: tuple[Any, ...], leaf: jax.ShapeDtypeStruct) -> np.ndarray:
        if leaf.ndim == 1:
            return np.full(leaf.shape, path[-1] == "scale", np.float32)
        spread = _INPUT_SPREADS.get(path[1], 0.5 * leaf.shape[-2] ** -0.5)
        return spread * rng.standard_normal(leaf.shape, np.float32)

    return traverse_util.path_aware_map(draw, param_shapes(network, width))


@jax.custom_vjp
def sum_rows(table: jax.Array, rows: jax.Array) -> jax.Array:
    """`table[rows].sum(0)`, skipping rows past the end: [V, H] and [B, N] give [N, H].

    Neither pass builds the [B, N, H] array, which would take a third of a training step on a CPU.
    """

    def add(total: jax.Array, row: jax.Array) -> tuple[jax.Array, None]:
        return total + table.at[row].get(mode="fill", fill_value=0), None

    return jax.lax.scan(add, jnp.zeros((rows.shape[1], table.shape[1]), table.dtype), rows)[0]


def _sum_rows_backward(saved: tuple[jax.Array, jax.Array], grad: jax.Array) -> tuple[Any, None]:
    table, rows = saved

    def add(total: jax.Array, row: jax.Array) -> tuple[jax.Array, None]:
        return total.at[row].add(grad, mode="drop"), None

    return jax.lax.scan(add, jnp.zeros_like(table), rows)[0], None


sum_rows.defvjp(lambda table, rows: (sum_rows(table, rows), (table, rows)), _sum_rows_backward)


def _unit(x: jax.Array) -> jax.Array:
    x = x.astype(jnp.float32)
    return x * jax.lax.rsqrt((x * x).sum(axis=-1, keepdims=True) + 1e-12)


def _keep(noise: jax.Array | None, site: int, width: int, rate: float) -> jax.Array | float:
    """A scaled dropout mask [N, width], hashed from each node's noise.

    Unlike `nn.Dropout`, it does not depend on a node's slot, so any sharding gives the same loss.
    """
    if noise is None or not rate:
        return 1.0
    counters = (site * 2**16 + np.arange(width, dtype=np.uint32)) * np.uint32(0x9E3779B9)
    return (_mix(noise[:, None] + counters[None]) >= np.uint32(rate * 2**32)) / (1 - rate)


def _mix(x: jax.Array) -> jax.Array:
    """MurmurHash3's finaliser, on uint32."""
    x = (x ^ (x >> 16)) * np.uint32(0x85EBCA6B)
    x = (x ^ (x >> 13)) * np.uint32(0xC2B2AE35)
    return x ^ (x >> 16)

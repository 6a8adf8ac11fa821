"""Graphs packed into padded `jraph.GraphsTuple`s of one fixed shape.

A pack is what `jraph.pad_with_graphs` would make: nodes and edges lie graph by graph, and the last
graph holds the padding of both. Receivers are sorted. An `EMPTY` slot is a graph with no nodes.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import jraph
import numpy as np
from flax import struct

from graphmind_jax.gnn.graphs import EMPTY, Graphs, ranges

_SMALLEST_BUCKET = 32


@struct.dataclass
class Edges:
    """A pack's `edges`. A padding edge is all zeros."""

    relation: Any  # bool [E, R], one-hot.
    weight: Any  # [E, 1]: one over the receiver's degree in that relation.
    features: Any = None  # [E, F], if the graphs have any.
    # As in `Capacity`. They are static, so that a layer can group by relation.
    limits: tuple[int, ...] = struct.field(pytree_node=False, default=())
    most_senders: tuple[int, ...] = struct.field(pytree_node=False, default=())
    most_receivers: tuple[int, ...] = struct.field(pytree_node=False, default=())


class Capacity(NamedTuple):
    """The shape of a pack."""

    graphs: int  # Not counting the padding graph.
    nodes: int
    edges: int
    limits: tuple[int, ...]  # Edges of each relation.
    # The distinct nodes at either end of each relation's edges. Left out, they may be any number.
    most_senders: tuple[int, ...] = ()
    most_receivers: tuple[int, ...] = ()


def capacity_for(graphs: Graphs, slots: np.ndarray) -> Capacity:
    """The smallest shape that holds each pack of `slots`, [..., graphs per pack]."""
    flat = slots.reshape(-1, slots.shape[-1])
    filled = flat != EMPTY

    def most(counts: np.ndarray) -> int:
        return int((counts[flat] * filled).sum(axis=1).max())

    def by_relation(counts: np.ndarray) -> tuple[int, ...]:
        return tuple(_round_up(most(column)) for column in counts.T)

    return Capacity(
        graphs=slots.shape[-1],
        nodes=_round_up(most(graphs.n_node) + 1),
        edges=_round_up(most(graphs.n_edge.sum(axis=1))),
        limits=by_relation(graphs.n_edge),
        most_senders=by_relation(graphs.n_sender),
        most_receivers=by_relation(graphs.n_receiver),
    )


def pack(graphs: Graphs, slots: np.ndarray, capacity: Capacity) -> jraph.GraphsTuple:
    """Packs each row of `slots`, [..., capacity.graphs]. Every array gets those leading axes."""
    flat = slots.reshape(-1, capacity.graphs)
    filled = flat != EMPTY

    def taker(starts: np.ndarray, counts: np.ndarray, size: int) -> tuple[Any, np.ndarray]:
        """A function from a flat array to the packs' rows of it; and each graph's count of rows."""
        counts = np.column_stack([counts, size - counts.sum(axis=1)])
        rows = ranges(np.pad(starts[flat], ((0, 0), (0, 1))), counts)
        padding = ranges(size * np.arange(1, len(flat) + 1) - counts[:, -1], counts[:, -1])

        def take(values: np.ndarray, fill: int = 0) -> np.ndarray:
            source = values if len(values) else np.zeros((1, *values.shape[1:]), values.dtype)
            taken = source.take(rows, axis=0, mode="clip")
            taken[padding] = fill
            return taken.reshape(*slots.shape[:-1], size, *values.shape[1:])

        return take, counts.astype(np.int32).reshape(*slots.shape[:-1], -1)

    def per_graph(values: np.ndarray) -> np.ndarray:
        padded = np.zeros((len(flat), capacity.graphs + 1, *values.shape[1:]), values.dtype)
        padded[:, :-1][filled] = values[flat[filled]]
        return padded.reshape(*slots.shape[:-1], *padded.shape[1:])

    take_nodes, n_node = taker(graphs.node_start, graphs.n_node[flat] * filled, capacity.nodes)
    edge_counts = graphs.n_edge[flat].sum(axis=2) * filled
    take_edges, n_edge = taker(graphs.edge_start, edge_counts, capacity.edges)
    first_node = n_node.cumsum(axis=-1, dtype=np.int32) - n_node
    offset = np.repeat(first_node.ravel(), n_edge.ravel()).reshape(*slots.shape[:-1], -1)
    relations = max(1, len(capacity.limits))
    one_hot = np.eye(relations + 1, relations, dtype=bool)  # Its last row is for padding.
    return jraph.GraphsTuple(
        nodes=jax.tree.map(take_nodes, graphs.nodes),
        edges=Edges(
            relation=one_hot.take(take_edges(graphs.relation, relations), axis=0),
            weight=take_edges(graphs.weight)[..., None],
            features=jax.tree.map(take_edges, graphs.edge_features),
            limits=capacity.limits,
            most_senders=capacity.most_senders,
            most_receivers=capacity.most_receivers,
        ),
        senders=take_edges(graphs.senders) + offset,
        receivers=take_edges(graphs.receivers) + offset,
        globals=jax.tree.map(per_graph, graphs.globals),
        n_node=n_node,
        n_edge=n_edge,
    )


def pack_all(graphs: Graphs, smallest: int = _SMALLEST_BUCKET) -> jraph.GraphsTuple:
    """All of `graphs`, in order, in one of a few shapes, each twice the last. For serving."""
    need = capacity_for(graphs, np.arange(len(graphs)))
    least = max(smallest, 4 * need.graphs, need.nodes, need.edges // 4, *need.limits)
    size = 1 << (least - 1).bit_length()
    slots = np.full(size // 4, EMPTY)
    slots[: len(graphs)] = np.arange(len(graphs))
    return pack(graphs, slots, Capacity(size // 4, size, 4 * size + 8, (size,) * len(need.limits)))


def packs_of(
    graphs: Graphs, chosen: np.ndarray, size: int
) -> Iterator[tuple[np.ndarray, jraph.GraphsTuple]]:
    """The `chosen` graphs in packs of one shape and at most `size`, each with its slots."""
    count = math.ceil(len(chosen) / size)
    if count:
        slots = even_batches(graphs, chosen[:, None], count, np.random.default_rng(0))[..., 0]
        capacity = capacity_for(graphs, slots)
        yield from ((row, pack(graphs, row, capacity)) for row in slots)


def even_batches(
    graphs: Graphs, examples: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Shuffles `examples`, [X, K] graphs, into `count` batches: [count, slots, K], large first.

    Each batch gets one example from each band of sizes, so little padding is needed.
    """
    shuffled = examples[rng.permutation(len(examples))]
    sizes = (graphs.n_node + graphs.n_edge.sum(axis=1))[shuffled] * (shuffled != EMPTY)
    bands = np.full(math.ceil(len(examples) / count) * count, EMPTY)
    bands[: len(examples)] = np.argsort(-sizes.sum(axis=1), kind="stable")
    places = rng.permuted(bands.reshape(-1, count), axis=1).T
    return np.where(places[..., None] == EMPTY, EMPTY, shuffled[places])


def owners(graph: jraph.GraphsTuple) -> jax.Array:
    """The graph of each node: [N], sorted. Padding nodes have G."""
    slots = len(jax.tree.leaves(graph.nodes)[0])
    return jnp.repeat(jnp.arange(len(graph.n_node)), graph.n_node, total_repeat_length=slots)


def first_nodes(graph: jraph.GraphsTuple) -> jax.Array:
    """The place of each graph's first node: [G + 1], with the padding graph's last."""
    return jnp.cumsum(graph.n_node) - graph.n_node


def real_graphs(graph: jraph.GraphsTuple) -> jax.Array:
    """Which slots hold a graph: bool [G]. For nodes, see `jraph.get_node_padding_mask`."""
    return graph.n_node[:-1] > 0


def _round_up(count: int) -> int:
    return max(8, -(-int(count) // 8) * 8)

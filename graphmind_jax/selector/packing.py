"""States packed into padded `jraph.GraphsTuple`s of one fixed shape.

As in jraph, the last graph of a pack holds its padding nodes. Edges, though, are ordered by
relation and not by graph, each relation in a slice of fixed size. A relational layer then costs
one small matrix product per relation, on the edges that have it.
"""

import math
from typing import Any, NamedTuple

import jraph
import numpy as np

from graphmind_jax.selector.states import States

EMPTY = -1  # A slot that holds no state, or no theorem.
_SMALLEST_BUCKET = 32


class Capacity(NamedTuple):
    """The shape of a pack."""

    graphs: int  # Not counting the padding graph.
    nodes: int
    edges: tuple[int, ...]  # For each relation.


class Nodes(NamedTuple):
    text: Any  # [N], a row of `Tables.embeddings`.
    bag: Any  # [N], a row of `Tables.bags`.
    marks: Any  # [N, MARKS]
    identity: Any  # [N]; seeds dropout, which so does not depend on how a batch is sharded.


def deal(states: States, chosen: np.ndarray, hands: int, rng: np.random.Generator) -> np.ndarray:
    """Shuffles states into `hands` batches of nearly equal size: [hands, slots], large ones first.

    Each batch gets one state from each band of sizes, so little padding is needed.
    """
    shuffled = rng.permutation(chosen)
    sizes = states.n_node[shuffled] + states.n_edge[shuffled].sum(axis=1)
    bands = np.full(math.ceil(len(chosen) / hands) * hands, EMPTY)
    bands[: len(chosen)] = shuffled[np.argsort(-sizes, kind="stable")]
    return rng.permuted(bands.reshape(-1, hands), axis=1).T


def shard(batches: np.ndarray, shards: int) -> np.ndarray:
    """[batches, slots] to [batches, shards, slots per shard], keeping the shards even."""
    spare = -batches.shape[1] % shards
    rounds = np.pad(batches, ((0, 0), (0, spare)), constant_values=EMPTY)
    rounds = rounds.reshape(len(batches), -1, shards)
    rounds[:, 1::2] = rounds[:, 1::2, ::-1]
    return rounds.swapaxes(1, 2)


def capacity_for(states: States, slots: np.ndarray) -> Capacity:
    """The smallest shape that holds each pack of `slots`, [..., slots per pack]."""
    n_node, n_edge = _counts(states, slots.reshape(-1, slots.shape[-1]))
    edges = n_edge.sum(axis=1).max(axis=0)
    return Capacity(
        graphs=slots.shape[-1],
        nodes=_round_up(n_node.sum(axis=1).max() + 1),
        edges=tuple(_round_up(count) for count in edges),
    )


def bucket_for(states: States) -> Capacity:
    """One of a few shapes, each twice the last, that holds all of `states` in one pack."""
    need = capacity_for(states, np.arange(len(states)))
    size = 1 << (max(_SMALLEST_BUCKET, 4 * need.graphs, need.nodes, *need.edges) - 1).bit_length()
    return Capacity(size // 4, size, (size,) * len(need.edges))


def pack(states: States, slots: np.ndarray, capacity: Capacity) -> jraph.GraphsTuple:
    """Packs each row of `slots`, [..., capacity.graphs]. Every array gets those leading axes."""
    flat = slots.reshape(-1, capacity.graphs)
    packs, edge_slots = len(flat), sum(capacity.edges)
    n_node, n_edge = _counts(states, flat)
    first_node = n_node.cumsum(axis=1) - n_node
    first_edge = n_edge.cumsum(axis=1) - n_edge + np.cumsum((0, *capacity.edges))[:-1]
    which = np.arange(packs)

    identity = np.zeros(packs * capacity.nodes, np.int32)  # Padding is the blank node.
    to = _ranges(first_node + capacity.nodes * which[:, None], n_node)
    identity[to] = _ranges(states.node_start[flat], n_node)

    ends = np.full((2, packs * edge_slots), capacity.nodes - 1, np.int32)
    weights = np.zeros(packs * edge_slots, np.float32)
    to = _ranges(first_edge + edge_slots * which[:, None, None], n_edge)
    source = _ranges(states.edge_start[flat], n_edge)
    offset = np.repeat(first_node.ravel(), n_edge.sum(axis=2).ravel())
    ends[0, to], ends[1, to] = states.ends[source, 0] + offset, states.ends[source, 1] + offset
    weights[to] = states.weights[source]

    def per_pack(values: np.ndarray) -> np.ndarray:
        return values.reshape(*slots.shape[:-1], len(values) // packs, *values.shape[1:])

    def with_padding(counts: np.ndarray, total: int) -> np.ndarray:
        counts = np.column_stack([counts, total - counts.sum(axis=1)])
        return per_pack(counts.astype(np.int32).ravel())

    rows = states.rows[identity]
    return jraph.GraphsTuple(
        nodes=Nodes(*map(per_pack, (rows[:, 0], rows[:, 1], states.marks[identity], identity))),
        edges=per_pack(weights),
        senders=per_pack(ends[0]),
        receivers=per_pack(ends[1]),
        globals=None,
        n_node=with_padding(n_node, capacity.nodes),
        n_edge=with_padding(n_edge.sum(axis=2), edge_slots),
    )


def _counts(states: States, slots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    filled = slots != EMPTY
    return states.n_node[slots] * filled, states.n_edge[slots] * filled[..., None]


def _ranges(starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """`range(start, start + count)` for each pair, joined."""
    counts = counts.ravel()
    return np.repeat(starts.ravel() - (counts.cumsum() - counts), counts) + np.arange(counts.sum())


def _round_up(count: int) -> int:
    return max(8, -(-int(count) // 8) * 8)

"""Many graphs with typed edges, as flat arrays on the host."""

from dataclasses import dataclass
from typing import Any

import numpy as np

EMPTY = -1  # A slot that holds nothing.


@dataclass(frozen=True)
class Graphs:
    """S graphs, one after another. Within each, edges are ordered by receiver."""

    nodes: Any  # A tree of arrays, each [nodes, ...].
    globals: Any  # A tree of arrays, each [S, ...], or None.
    n_node: np.ndarray  # [S]
    n_edge: np.ndarray  # [S, R]
    n_sender: np.ndarray  # [S, R]: the distinct nodes that send along each relation.
    n_receiver: np.ndarray  # [S, R]
    node_start: np.ndarray  # [S]
    edge_start: np.ndarray  # [S]
    senders: np.ndarray  # [edges], counted within the graph.
    receivers: np.ndarray  # [edges]
    relation: np.ndarray  # [edges]
    weight: np.ndarray  # [edges]: one over the receiver's degree in that relation.
    edge_features: np.ndarray | None  # [edges, F]

    def __len__(self) -> int:
        return len(self.n_node)


def collect(
    nodes: Any,
    n_node: Any,
    edges: Any,
    n_edge: Any,
    relations: int,
    globals: Any = None,
    edge_features: np.ndarray | None = None,
) -> Graphs:
    """Graphs from their nodes and edges, each joined in the graphs' order.

    Args:
      nodes: a tree of arrays [nodes, ...]: inputs and targets alike. Packs pad them with zeros.
      n_node: [S]
      edges: [edges, 3]: sender, receiver and relation. Nodes are counted within their graph.
      n_edge: [S]
      relations: how many there are, R.
      globals: a tree of arrays [S, ...], such as labels. Packs pad them with zeros.
      edge_features: [edges, F], for layers that read them.
    """
    n_node, n_edge = np.asarray(n_node, np.int64), np.asarray(n_edge, np.int64)
    edges = np.asarray(edges).reshape(-1, 3)
    node_start, edge_start = n_node.cumsum() - n_node, n_edge.cumsum() - n_edge
    order, weight = np.empty(len(edges), np.int32), np.empty(len(edges), np.float32)
    counts, n_sender, n_receiver = np.empty((3, len(n_node), relations), np.int32)
    for first in range(0, len(n_node), 4096):  # In parts, so that the scratch arrays stay small.
        part = slice(first, first + 4096)
        span = slice(edge_start[first], edge_start[first] + n_edge[part].sum())
        owner = np.repeat(np.arange(len(n_edge[part])), n_edge[part])
        limits = np.column_stack([n_node[part][owner]] * 2 + [np.full(len(owner), relations)])
        if ((edges[span] < 0) | (edges[span] >= limits)).any():
            raise ValueError("an edge names a node outside its graph, or an unknown relation")
        start, relation = node_start[part][owner] - node_start[first], edges[span, 2]
        outbox, inbox = ((start + edges[span, end]) * relations + relation for end in (0, 1))
        ranked = np.argsort(inbox, kind="stable")
        order[span], weight[span] = span.start + ranked, 1 / np.bincount(inbox)[inbox[ranked]]
        shares = (None, 1 / np.bincount(outbox)[outbox], 1 / np.bincount(inbox)[inbox])
        for total, share in zip((counts, n_sender, n_receiver), shares, strict=True):
            tally = np.bincount(owner * relations + relation, share, total[part].size)
            total[part] = tally.round().reshape(total[part].shape)
    return Graphs(
        nodes=nodes,
        globals=globals,
        n_node=n_node,
        n_edge=counts,
        n_sender=n_sender,
        n_receiver=n_receiver,
        node_start=node_start,
        edge_start=edge_start,
        senders=edges[order, 0].astype(np.int32, copy=False),
        receivers=edges[order, 1].astype(np.int32, copy=False),
        relation=edges[order, 2].astype(np.int16),
        weight=weight,
        edge_features=None if edge_features is None else edge_features[order],
    )


def ranges(starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """`range(start, start + count)` for each pair, joined."""
    counts = counts.ravel()
    return np.repeat(starts.ravel() - (counts.cumsum() - counts), counts) + np.arange(counts.sum())

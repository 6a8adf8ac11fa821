"""Messages multiplied by their relation's matrix, the bulk of a training step.

Within a relation, a node sends the same message along each of its edges, so one product serves them
all. Where a relation has far fewer receivers than senders, their rows are summed first, and each
receiver takes one product. A CPU computes only those products. An accelerator is quicker with one
large product of every node and every relation, which is also the way for a pack of any contents.

Shapes: N nodes, E edges, R relations, P pairs of a node and a relation, H and H' widths.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import jraph
import numpy as np

from graphmind_jax.gnn.packing import Edges

Gate = Callable[[jax.Array, jax.Array], jax.Array]

_IN_BOUNDS: Any = {"mode": "promise_in_bounds", "wrap_negative_indices": False}
_EDGES_FOR_A_PRODUCT = 4  # Summing the rows of so many edges costs about as much as one product.
_WORTH_COMPILING = 2**24  # Multiplications of all pairs. Fewer take a tenth of a millisecond.


class _Pairs(NamedTuple):
    """The distinct pairs of a pack, relation by relation."""

    nodes: jax.Array  # [P]
    of_edge: jax.Array  # [E]: the pair whose product is the edge's message.
    delivers: jax.Array  # bool [E]: one edge of each pair.
    summed: jax.Array  # The edges whose rows are summed first, padded with E.
    fits: jax.Array  # Whether the pack keeps within its static counts.


def relational_sum(
    graph: jraph.GraphsTuple, kernels: jax.Array, gate: Gate | None = None
) -> jax.Array:
    """For each node, the sum over its edges of weight * sender @ kernels[relation]: [N, H'].

    `gate(messages, receivers)` gives each message a further weight, [messages, 1].
    """
    graph = jax.tree.map(jnp.asarray, graph._replace(globals=None))
    kernels, receivers = kernels.astype(graph.nodes.dtype), graph.receivers

    def received(messages: jax.Array, weights: jax.Array) -> jax.Array:
        zeros = jnp.zeros((len(graph.nodes), messages.shape[1]), jnp.float32)
        return zeros.at[receivers].add(messages * weights, **_IN_BOUNDS)

    if not gate:
        return _quickest(graph, kernels, received, may_sum=True)
    messages = _quickest(graph, kernels, lambda messages, _: messages, may_sum=False)
    return received(messages, graph.edges.weight * gate(messages, graph.nodes[receivers]))


def sorted_sum(rows: jax.Array, segments: jax.Array, count: int) -> jax.Array:
    """`segment_sum` after a sort, without which a TPU adds rows one by one."""
    segments, order = jax.lax.sort_key_val(segments, jnp.arange(len(segments)))
    return jraph.segment_sum(rows[order], segments, count, indices_are_sorted=True)


def _quickest(
    graph: jraph.GraphsTuple, kernels: jax.Array, finish: Gate, may_sum: bool
) -> jax.Array:
    """`finish` of each edge's message and weight. With `may_sum`, an edge may carry others' too."""
    edges = graph.edges

    def of_all_pairs() -> jax.Array:
        products = jnp.einsum("nh,rhk->nrk", graph.nodes, kernels, preferred_element_type="float32")
        rows = graph.senders * len(kernels) + _relations(edges)
        return finish(_take(products.reshape(-1, kernels.shape[2]), rows), edges.weight)

    def on_cpu() -> jax.Array:
        saved = np.subtract(edges.most_senders, edges.most_receivers) * _EDGES_FOR_A_PRODUCT
        sums = may_sum & (saved > edges.limits)
        sizes = np.where(sums, edges.most_receivers, edges.most_senders)
        pairs = _find_pairs(graph, sums, sizes)
        of_distinct = functools.partial(_of_distinct_pairs, graph, kernels, pairs, sums, sizes)
        # A layer may have rewired the pack, which the counts then do not describe.
        return jax.lax.cond(pairs.fits, lambda: finish(*of_distinct()), of_all_pairs)

    is_counted = len(edges.most_senders) == edges.relation.shape[1] == len(kernels)
    if not is_counted or len(graph.nodes) * kernels.size < _WORTH_COMPILING:
        return of_all_pairs()
    return jax.lax.platform_dependent(cpu=on_cpu, default=of_all_pairs)


def _find_pairs(graph: jraph.GraphsTuple, sums: np.ndarray, sizes: np.ndarray) -> _Pairs:
    """A relation has room for `sizes` pairs: of its receivers if it `sums`, else of its senders."""
    count, total, edges = len(graph.nodes), sizes.sum(), jnp.arange(len(graph.senders))
    relation, real = _relations(graph.edges), graph.edges.relation.any(axis=1)
    is_summed = real & jnp.asarray(sums)[relation]
    ends = jnp.where(is_summed, graph.receivers, graph.senders)
    cells = relation * count + ends
    last = jnp.full(len(sizes) * count, -1).at[cells].max(jnp.where(real, edges, -1), **_IN_BOUNDS)
    ranks = (last >= 0).reshape(-1, count).cumsum(axis=1)
    places = (ranks - 1 + (sizes.cumsum() - sizes)[:, None]).ravel()
    of_edge = jnp.where(real, _take(places, cells), 0).clip(max=total - 1)
    # A pair that starts as a sum has no node of its own, and neither has padding.
    nodes = jnp.full(total, count).at[jnp.where(real & ~is_summed, of_edge, total)].set(ends)
    room = np.dot(sums, graph.edges.limits)
    (summed,) = jnp.nonzero(is_summed, size=room, fill_value=len(edges))
    fits = (ranks[:, -1] <= sizes).all() & (is_summed.sum() <= room)
    return _Pairs(nodes, of_edge, _take(last, cells) == edges, summed, fits)


def _of_distinct_pairs(
    graph: jraph.GraphsTuple, kernels: jax.Array, pairs: _Pairs, sums: np.ndarray, sizes: np.ndarray
) -> tuple[jax.Array, jax.Array]:
    x, weights = graph.nodes, graph.edges.weight
    rows = _take(jnp.pad(x, ((0, 1), (0, 0))), pairs.nodes)
    if sums.any():
        senders, targets, shares = (
            each.at[pairs.summed].get(mode="fill", fill_value=0)
            for each in (graph.senders, pairs.of_edge, weights)
        )
        rows = rows.astype(jnp.float32).at[targets].add(_take(x, senders) * shares, **_IN_BOUNDS)
        is_summed = (graph.edges.relation & sums[None]).any(axis=1, keepdims=True)
        weights = jnp.where(is_summed, pairs.delivers[:, None], weights)
    slices = jnp.split(rows.astype(x.dtype), sizes.cumsum()[:-1])
    products = [
        jnp.matmul(own, kernel, preferred_element_type=jnp.float32)
        for own, kernel in zip(slices, jnp.unstack(kernels), strict=True)
    ]
    return _take(jnp.concatenate(products), pairs.of_edge), weights


def _relations(edges: Edges) -> jax.Array:
    """Each edge's, as a number. Padding has 0."""
    return (edges.relation * np.arange(edges.relation.shape[1], dtype=np.int32)[None]).sum(axis=1)


def _take(table: jax.Array, rows: jax.Array) -> jax.Array:
    return table.at[rows].get(**_IN_BOUNDS)

"""Messages multiplied by their relation's matrix, the bulk of a training step.

Edges are grouped into blocks of one size, each of one relation. An accelerator takes all blocks in
one batched product and one sorted sum. A CPU takes them in turn, so that they stay in its cache.

Shapes: N nodes, E edges, R relations, K blocks of B edges, H and H' widths.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import jraph
import numpy as np

Gate = Callable[[jax.Array, jax.Array], jax.Array]

_BLOCK = 128
_LANES = 2  # Loops that a CPU can run side by side.
_IN_BOUNDS: Any = {"mode": "promise_in_bounds", "wrap_negative_indices": False}


class _Blocks(NamedTuple):
    senders: Any  # [K, B]
    receivers: Any  # [K, B]
    relation: Any  # [K]
    used: Any  # The blocks after this many are empty.


def relational_sum(
    graph: jraph.GraphsTuple, kernels: jax.Array, gate: Gate | None = None
) -> jax.Array:
    """For each node, the sum over its edges of weight * sender @ kernels[relation]: [N, H'].

    `gate(messages, receivers)` gives each message a further weight, [messages, 1].
    """
    x = jnp.asarray(graph.nodes)
    blocks, weights = _group(graph)
    if gate:
        return _at_once(x, kernels.astype(x.dtype), weights, blocks, gate)
    return _sum(x, kernels.astype(x.dtype), weights, blocks)


def sorted_sum(rows: jax.Array, segments: jax.Array, count: int) -> jax.Array:
    """`segment_sum` after a sort, without which a TPU adds rows one by one."""
    segments, order = jax.lax.sort_key_val(segments, jnp.arange(len(segments)))
    return jraph.segment_sum(rows[order], segments, count, indices_are_sorted=True)


def _group(graph: jraph.GraphsTuple) -> tuple[_Blocks, jax.Array]:
    """The blocks, and their edges' weights [K, B, 1], which are 0 where a block is not full."""
    count, relations = graph.edges.relation.shape
    size = min(_BLOCK, 8 * (1 + count // (16 * relations)))
    # One number for each edge sorts far quicker than a key with a value. Padding comes first.
    keys = (graph.edges.relation * np.arange(1, relations + 1, dtype=np.int32)[None]).sum(axis=1)
    keys = jnp.sort(keys * count + jnp.arange(count), stable=False)
    bounds = jnp.searchsorted(keys, count * np.arange(1, relations + 2), method="scan_unrolled")
    needed = -(-jnp.diff(bounds) // size)
    ends, block = needed.cumsum(), np.arange(count // size + relations)
    relation = (block[:, None] >= ends[None, :-1]).sum(axis=1)
    first = bounds[relation] + size * (block - (ends - needed)[relation])
    places = first[:, None] + np.arange(size)[None]
    edges = keys.at[places].get(mode="clip") % count
    senders, receivers, weights = (
        jnp.asarray(each).at[edges].get(**_IN_BOUNDS)
        for each in (graph.senders, graph.receivers, graph.edges.weight)
    )
    real = places < bounds[relation + 1][:, None]
    return _Blocks(senders, receivers, relation, ends[-1]), jnp.where(real[..., None], weights, 0)


@jax.custom_vjp
def _sum(x: jax.Array, kernels: jax.Array, weights: jax.Array, blocks: _Blocks) -> jax.Array:
    return jax.lax.platform_dependent(x, kernels, weights, blocks, cpu=_in_turn, default=_at_once)


def _sum_backward(saved: tuple[Any, ...], grad: jax.Array) -> tuple[Any, ...]:
    ways = {"cpu": _backward_in_turn, "default": _backward_at_once}
    found = jax.lax.platform_dependent(grad, *saved, **ways)
    return *(each.astype(like.dtype) for each, like in zip(found, saved, strict=False)), None


_sum.defvjp(lambda *given: (_sum(*given), given), _sum_backward)


def _at_once(
    x: jax.Array, kernels: jax.Array, weights: jax.Array, blocks: _Blocks, gate: Gate | None = None
) -> jax.Array:
    messages = _product(x[blocks.senders], kernels[blocks.relation]).reshape(weights.size, -1)
    receivers, weights = blocks.receivers.ravel(), weights.reshape(-1, 1)
    if gate:
        weights = weights * gate(messages, x[receivers])
    return sorted_sum(messages * weights, receivers, len(x))


def _backward_at_once(
    grad: jax.Array, x: jax.Array, kernels: jax.Array, weights: jax.Array, blocks: _Blocks
) -> tuple[jax.Array, ...]:
    sent, kernel = x[blocks.senders], kernels[blocks.relation].mT
    by_edge, by_block, by_weight = _gradients(grad[blocks.receivers], sent, kernel, weights)
    return (
        sorted_sum(by_edge.reshape(weights.size, -1), blocks.senders.ravel(), len(x)),
        jraph.segment_sum(by_block, blocks.relation, len(kernels), indices_are_sorted=True),
        by_weight,
    )


def _in_turn(x: jax.Array, kernels: jax.Array, weights: jax.Array, blocks: _Blocks) -> jax.Array:
    def add(at: jax.Array, total: jax.Array) -> jax.Array:
        sent = x.at[blocks.senders[at]].get(**_IN_BOUNDS)
        messages = _product(sent, kernels[blocks.relation[at]]) * weights[at]
        return total.at[blocks.receivers[at]].add(messages, **_IN_BOUNDS)

    return _in_lanes(blocks.used, add, jnp.zeros((len(x), kernels.shape[2]), jnp.float32))


def _backward_in_turn(
    grad: jax.Array, x: jax.Array, kernels: jax.Array, weights: jax.Array, blocks: _Blocks
) -> tuple[jax.Array, ...]:
    turned = kernels.mT

    def add(at: jax.Array, totals: tuple[jax.Array, ...]) -> tuple[jax.Array, ...]:
        senders, relation = blocks.senders[at], blocks.relation[at]
        received = grad.at[blocks.receivers[at]].get(**_IN_BOUNDS)
        found = _gradients(received, x.at[senders].get(**_IN_BOUNDS), turned[relation], weights[at])
        parts = zip(totals, (senders, relation, at), found, strict=True)
        return tuple(total.at[where].add(part, **_IN_BOUNDS) for total, where, part in parts)

    zeros = tuple(jnp.zeros(each.shape, jnp.float32) for each in (x, kernels, weights))
    return _in_lanes(blocks.used, add, zeros)


def _gradients(
    received: jax.Array, sent: jax.Array, turned: jax.Array, weights: jax.Array
) -> tuple[jax.Array, ...]:
    """For one block or a batch of them: of the senders' rows, the kernel and the weights."""
    back = _product(received.astype(sent.dtype), turned)
    by_kernel = _product(sent.mT, (received * weights).astype(sent.dtype))
    return back * weights, by_kernel, (back * sent).sum(axis=-1, keepdims=True)


def _in_lanes(count: jax.Array, add: Callable[[jax.Array, Any], Any], zeros: Any) -> Any:
    cuts = [count * lane // _LANES for lane in range(_LANES + 1)]
    totals = [jax.lax.fori_loop(first, last, add, zeros) for first, last in pairwise(cuts)]
    return jax.tree.map(lambda first, *others: sum(others, first), *totals)


def _product(left: jax.Array, right: jax.Array) -> jax.Array:
    return jnp.matmul(left, right, preferred_element_type=jnp.float32)

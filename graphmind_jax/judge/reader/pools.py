"""Several solutions of one problem as one graph, in which equal values are one node."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from graphmind_jax.judge.reader.layout import Block, Edge, Node

MARKS = 6
_CROWD = 10  # Larger pools are marked as this size, the largest that training meets.


class Blocks(NamedTuple):
    """Many blocks, end to end."""

    kinds: np.ndarray
    bags: np.ndarray
    claims: np.ndarray
    edges: np.ndarray
    n_node: np.ndarray
    n_edge: np.ndarray


class Pools(NamedTuple):
    """P graphs, end to end. Each has its problem, its shared values, then each solution."""

    kinds: np.ndarray  # [N]
    bags: np.ndarray  # [N, BAG_WIDTH]
    marks: np.ndarray  # [N, MARKS]: how far the other solutions agree with a node.
    sizes: np.ndarray  # [P, 1 + K]: the shared nodes, then those of each solution.
    edges: np.ndarray  # [E, 3], with nodes counted within their graph.
    n_edge: np.ndarray  # [P]


def join(blocks: Sequence[Block]) -> Blocks:
    kinds, bags, claims, edges = map(np.concatenate, zip(*blocks, strict=True))
    n_node, n_edge = np.array([(len(each.kinds), len(each.edges)) for each in blocks], np.int32).T
    return Blocks(kinds, bags, claims, edges, n_node, n_edge)


def assemble(blocks: Blocks, rows: np.ndarray, together: np.ndarray) -> Pools:
    """A graph for each of `rows`, [P, 1 + K]: a problem's block, then its solutions' or -1.

    Where `together`, [P], is false, the solutions share nothing but the problem.
    """
    width, filled = rows.shape[1], rows >= 0
    counts = blocks.n_node[rows] * filled
    source, slot = _gather(blocks.n_node, rows, counts)
    kinds, claims, pool = blocks.kinds[source], blocks.claims[source], slot // width
    others = (filled.sum(axis=1) - 2) * together

    # A fact is a claim within one pool. Each solution that makes it counts once.
    claiming = np.flatnonzero((claims != 0) & (others[pool] > 0))
    facts, fact = np.unique(pool[claiming] << 32 | claims[claiming], return_inverse=True)
    pairs, pair = np.unique(fact * width + slot[claiming] % width, return_inverse=True)
    ends = np.zeros(len(pairs), bool)
    ends[pair[kinds[claiming] == Node.ANSWER]] = True
    is_value = np.zeros(len(facts), bool)
    is_value[fact[np.isin(kinds[claiming], (Node.STEP, Node.ANSWER))]] = True
    holders = np.bincount(pairs // width, minlength=len(facts))
    enders = np.bincount(pairs // width, ends, minlength=len(facts))

    values = np.flatnonzero(is_value & (holders > 1))
    value_pool, sizes = facts[values] >> 32, counts.copy()
    n_value = np.bincount(value_pool, minlength=len(rows))
    sizes[:, 0] += n_value
    first = _starts(sizes.sum(axis=1))  # Of each graph.
    inner = (sizes.cumsum(axis=1) - sizes).ravel()  # Of each block, within its graph.
    place = first[pool] + inner[slot] + _counting(counts.ravel())
    value_place = np.full(len(facts), -1)
    value_place[values] = counts[value_pool, 0] + _counting(n_value)

    all_kinds = np.full(sizes.sum(), Node.VALUE, np.int8)
    bags = np.zeros((len(all_kinds), blocks.bags.shape[1]), blocks.bags.dtype)
    marks = np.zeros((len(all_kinds), MARKS), np.float16)
    all_kinds[place], bags[place] = kinds, blocks.bags[source]
    marks[place[claiming]] = _marks(
        holders[fact] - 1, enders[fact] - ends[pair], others[pool[claiming]]
    )
    marks[first[value_pool] + value_place[values]] = _marks(
        holders[values], enders[values], others[value_pool] + 1
    )

    taken, edge_slot = _gather(blocks.n_edge, rows, blocks.n_edge[rows] * filled)
    sender, receiver, relation = blocks.edges[taken].astype(np.int32).T
    offset = inner[edge_slot]
    own = np.where(sender < 0, ~sender, sender + offset), receiver + offset, relation
    # Values meet a solution at its answer alone, so that no step gets information from later ones.
    pair_pool = facts[pairs // width] >> 32
    pair_slot = pair_pool * width + pairs % width
    answer = inner[pair_slot] + counts.ravel()[pair_slot] - 1
    value = value_place[pairs // width]
    linked = (value >= 0) & (all_kinds[first[pair_pool] + answer] == Node.ANSWER)
    inward = answer, value, np.full(len(pairs), Edge.REACHES)
    outward = value, answer, np.where(ends, Edge.ENDS, Edge.PASSES)
    edges = [np.column_stack(own), *(np.column_stack(each)[linked] for each in (inward, outward))]
    owner = np.concatenate([edge_slot // width, pair_pool[linked], pair_pool[linked]])
    ordered = np.concatenate(edges, dtype=np.int32)[np.argsort(owner, kind="stable")]
    return Pools(all_kinds, bags, marks, sizes, ordered, np.bincount(owner, minlength=len(rows)))


def _marks(holders: np.ndarray, enders: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Agreement features for a value that `holders` of the `others` reach, and `enders` answer."""
    crowd = np.minimum(others + 1, _CROWD)
    votes = np.log1p(enders * (crowd - 1) / others) / 2
    columns = np.log(crowd) / 2, holders / others, enders / others, holders == 0, enders == 0, votes
    return np.column_stack(columns)


def _gather(sizes: np.ndarray, rows: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, ...]:
    """Where the items of the chosen blocks lie, and the place in `rows` that asked for each."""
    slot = np.repeat(np.arange(rows.size), counts.ravel())
    return _starts(sizes)[rows.ravel()[slot]] + _counting(counts.ravel()), slot


def _starts(counts: np.ndarray) -> np.ndarray:
    return counts.cumsum() - counts


def _counting(counts: np.ndarray) -> np.ndarray:
    """0, 1, ... within each run of `counts`."""
    return np.arange(counts.sum()) - np.repeat(_starts(counts), counts)

"""Pools of solutions as the graphs that the network reads."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from graphmind_jax.gnn.graphs import Graphs, collect
from graphmind_jax.judge.config import JudgeConfig
from graphmind_jax.judge.reader import pools
from graphmind_jax.judge.reader.layout import WORD, Edge
from graphmind_jax.judge.training.corpus import Corpus, Origin

LARGEST = 10  # Solutions in one training pool.

_SIZES = (2, 3, 4, 4, 4, 5, 6, 8, LARGEST)
# The fraction of pools whose solutions are each judged alone, without the vote.
_APART_SHARE = 0.35
# The fraction kept of pools with no wrong solution. They teach only calibration.
_EASY_SHARE = 0.15
_MADE_WEIGHT = 0.25  # Corruptions count little toward the chance of being right.
_MAX_FEATURES = 2**16 - 1


class Nodes(NamedTuple):
    kinds: Any
    bags: Any  # 1 + each feature's place in the vocabulary, or 0.
    marks: Any
    identity: Any  # Seeds the node's dropout.


class Labels(NamedTuple):
    sizes: Any  # [1 + K]: the shared nodes, then those of each solution.
    right: Any  # [K]
    weight: Any  # How many real pools this one stands for.


class Draw(NamedTuple):
    """Pools of a corpus's blocks."""

    rows: np.ndarray  # [P, 1 + K], as `pools.assemble` takes them.
    together: np.ndarray
    weight: np.ndarray


def build_vocabulary(corpus: Corpus, least: int, known: np.ndarray) -> np.ndarray:
    """The `known` features and those of training problems, sorted. A word needs `least` of them."""
    starts = corpus.blocks.n_node.cumsum() - corpus.blocks.n_node
    seen = [np.zeros(1, np.uint32)]
    for problem, replies, made in _problems(corpus, False):
        if len(replies):
            last = max(replies[-1], *made[-1:], 0)
            stop = starts[last] + corpus.blocks.n_node[last]
            seen.append(np.unique(corpus.blocks.bags[starts[problem] : stop]))
    features, counts = np.unique(np.concatenate(seen), return_counts=True)
    kept = (features > 0) & (counts >= np.where(features >= WORD, least, min(least, 3)))
    kept &= ~np.isin(features, known)
    commonest = np.argsort(-counts[kept], kind="stable")[: _MAX_FEATURES - len(known)]
    return np.union1d(known, features[kept][commonest])


def encode(blocks: pools.Blocks, vocabulary: np.ndarray) -> pools.Blocks:
    """The blocks with each feature's number in place of its hash."""
    bags = np.zeros(blocks.bags.shape, np.uint16)
    for first in range(0, len(bags) if len(vocabulary) else 0, 2**16):
        hashes = blocks.bags[first : first + 2**16]
        places = np.minimum(np.searchsorted(vocabulary, hashes), len(vocabulary) - 1)
        bags[first : first + 2**16] = np.where(vocabulary[places] == hashes, places + 1, 0)
    return blocks._replace(bags=bags)


def draw_training(corpus: Corpus, config: JudgeConfig, rng: np.random.Generator) -> Draw:
    """One pass: each problem's replies split into pools of many sizes, and some synthetic pools."""
    drawn = []
    for problem, replies, made in _problems(corpus, False):
        met = ~corpus.right[replies] | (rng.random(len(replies)) < config.right_share)
        left = rng.permutation(replies[met]).tolist()
        while left:
            size = _SIZES[rng.integers(len(_SIZES))]
            members, left = left[:size], left[size:]
            kept = _EASY_SHARE if corpus.right[members].all() else 1.0
            if rng.random() < kept:
                drawn.append(([problem, *members], rng.random() > _APART_SHARE, 1 / kept))
        if len(made) > 1 and rng.random() < config.made_share:
            if corpus.origin[made[0]] == Origin.MADE:
                drawn.append(([problem, *made], False, _MADE_WEIGHT))
            else:
                drawn.append(([problem, *_sampled(made, rng)], rng.random() > _APART_SHARE, 1.0))
    return _draw(drawn)


def _sampled(made: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A right solution and its wrong ones, repeated as a model's samples would repeat them."""
    size = rng.integers(3, 7)
    wrong = rng.choice(rng.choice(made[1:], 2), size)
    return np.where(rng.random(size) < rng.uniform(0.4, 0.9), made[0], wrong)


def draw_validation(corpus: Corpus, size: int, rounds: int, together: bool = True) -> Draw:
    """Each validation problem's replies dealt into pools of `size`, `rounds` times over."""
    rng, drawn = np.random.default_rng(0), []
    for problem, replies, _ in _problems(corpus, True):
        for _ in range(rounds if len(replies) else 0):
            dealt = rng.permutation(replies).tolist()
            for first in range(0, max(1, len(dealt) - size + 1), size):
                drawn.append(([problem, *dealt[first : first + size]], together, 1.0))
    return _draw(drawn, size)


def graphs_of(blocks: pools.Blocks, draw: Draw, right: np.ndarray, edges: bool = True) -> Graphs:
    """`blocks` are encoded, and `right` labels each of them."""
    parts = [
        pools.assemble(blocks, draw.rows[first : first + 8192], draw.together[first : first + 8192])
        for first in range(0, len(draw.rows), 8192)
    ]
    joined = pools.Pools(*map(np.concatenate, zip(*parts, strict=True)))
    del parts
    nodes = Nodes(*joined[:3], np.arange(len(joined.kinds), dtype=np.int32))
    members = draw.rows[:, 1:]
    labels = Labels(joined.sizes.astype(np.int32), right[members] & (members >= 0), draw.weight)
    links, n_edge = (
        (joined.edges, joined.n_edge) if edges else (joined.edges[:0], 0 * joined.n_edge)
    )
    return collect(nodes, joined.sizes.sum(axis=1), links, n_edge, len(Edge) * edges, labels)


def _problems(corpus: Corpus, held_out: bool) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """Each problem's block, and those of its replies and of its synthetic solutions."""
    starts = np.flatnonzero(corpus.origin == Origin.PROBLEM)
    for start, stop in zip(starts, [*starts[1:], len(corpus.origin)], strict=True):
        if corpus.held_out[start] == held_out:
            members = np.arange(start + 1, stop)
            is_reply = corpus.origin[members] == Origin.REPLY
            yield int(start), members[is_reply], members[~is_reply]


def _draw(drawn: list[tuple[list[int], bool, float]], largest: int = LARGEST) -> Draw:
    rows = np.full((len(drawn), 1 + largest), -1)
    for row, (members, _, _) in zip(rows, drawn, strict=True):
        row[: len(members)] = members
    together, weight = (np.array([each[column] for each in drawn]) for column in (1, 2))
    return Draw(rows, together.astype(bool), weight.astype(np.float32))

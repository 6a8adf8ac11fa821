"""Many reasoning states as flat arrays, with each text and each bag of words stored once."""

import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from graphmind_jax.core.arithmetic import operation_of
from graphmind_jax.core.graph import Chain, ReasoningGraph, Theorem
from graphmind_jax.selector import layout
from graphmind_jax.selector.config import SelectorConfig
from graphmind_jax.selector.words import Features

BAG_WIDTH = 28  # Word features of one node; the rest are dropped.
WHEN = 4  # A node is used never, by the next step, by the one after it, or later.
_OPERATIONS = ("+", "-", "*", "/", "mix")
HOW = len(_OPERATIONS) + 2  # It is used never, by one of these, or by something else.
_MIN_COUNT = 4  # Rarer features would only help to memorise problems.

Embed = Callable[[Sequence[str]], np.ndarray]


class Tables(NamedTuple):
    """What nodes point into. It stays on the device."""

    embeddings: Any  # float32 [texts, D]
    bags: Any  # int32 [bags, BAG_WIDTH]: 1 + a place in the vocabulary, or 0 for nothing.


@dataclass(frozen=True)
class States:
    """S states with N nodes and E edges in all, over R relations. Node 0 pads."""

    texts: Sequence[str]
    bags: Sequence[Features]
    n_node: np.ndarray  # [S]
    n_edge: np.ndarray  # [S, R]
    node_start: np.ndarray  # [S]
    edge_start: np.ndarray  # [S, R]
    rows: np.ndarray  # [N, 2]: places in `texts` and in `bags`.
    marks: np.ndarray  # [N, MARKS]
    lookahead: np.ndarray  # [N, 2]: when and how a node is next used. Targets, never inputs.
    ends: np.ndarray  # [E, 2]: sender and receiver, counted within the state.
    weights: np.ndarray  # [E]: one over the receiver's degree in that relation.

    def __len__(self) -> int:
        return len(self.n_node)


def from_graphs(
    graphs: Iterable[ReasoningGraph], theorems: Mapping[str, Theorem], config: SelectorConfig
) -> States:
    return _collect(((layout.lay_out(g, theorems, config), {}) for g in graphs), config)


def from_chains(
    chains: Iterable[Chain], theorems: Mapping[str, Theorem], config: SelectorConfig
) -> States:
    """The state before each step of each chain, with lookahead targets."""
    return _collect((s for c in chains for s in _states_of(c.graph, theorems, config)), config)


def build_vocabulary(states: States, first: int, size: int, always: Iterable[int]) -> np.ndarray:
    """The commonest features of the `first` states, and those in `always`, as sorted hashes."""
    bags = np.unique(states.rows[: 1 + states.n_node[:first].sum(), 1])
    counts = Counter(chain.from_iterable(states.bags[row] for row in bags)).most_common(size)
    common = [feature for feature, count in counts if count >= _MIN_COUNT]
    return np.unique(np.array([*common, *always], np.uint32))


@dataclass(frozen=True)
class Lookup:
    """Turns texts and word features into `Tables`."""

    vocabulary: np.ndarray
    embed: Embed
    width: int

    def tables(self, texts: Sequence[str], bags: Sequence[Features], rows: int = 0) -> Tables:
        """Tables of at least `rows` rows. An empty text gets zeros."""
        embeddings = np.zeros((max(rows, len(texts)), self.width), np.float32)
        wanted = [row for row, text in enumerate(texts) if text]
        for start in range(0, len(wanted), 8192):  # In parts, so that no second table is held.
            part = wanted[start : start + 8192]
            embeddings[part] = self.embed([texts[row] for row in part])
        return Tables(embeddings, self._bag_table(bags, max(rows, len(bags))))

    def theorem_tables(self, theorems: Sequence[Theorem], config: SelectorConfig) -> Tables:
        """A row for each theorem, made from its statement and operation alone."""
        bags = [layout.theorem_features(theorem.operation, config) for theorem in theorems]
        return self.tables([theorem.statement for theorem in theorems], bags)

    def _bag_table(self, bags: Sequence[Features], size: int) -> np.ndarray:
        table = np.zeros((size, BAG_WIDTH), np.int32)
        if len(self.vocabulary):
            hashes = np.fromiter(chain.from_iterable(bags), np.uint32)
            places = np.minimum(np.searchsorted(self.vocabulary, hashes), len(self.vocabulary) - 1)
            known = self.vocabulary[places] == hashes
            rows = np.repeat(np.arange(len(bags)), [len(bag) for bag in bags])[known]
            columns = np.arange(len(rows)) - np.searchsorted(rows, rows)
            fits = columns < BAG_WIDTH
            table[rows[fits], columns[fits]] = places[known][fits] + 1
        return table


_Targets = Mapping[layout.Source | None, tuple[int, int]]


def _states_of(
    graph: ReasoningGraph, theorems: Mapping[str, Theorem], config: SelectorConfig
) -> Iterator[tuple[layout.Layout, _Targets]]:
    used = layout.sources_used(graph, config)
    if used:  # The goal counts as used by the last step.
        used[-1].append((len(graph.conditions) - 1, None))
    operations = [operation_of(step.expression) for step in graph.steps]
    hows = [_OPERATIONS.index(op) + 1 if op in _OPERATIONS else HOW - 1 for op in operations]
    for now in range(len(used)):
        targets: _Targets = {
            source: (min(later - now + 1, WHEN - 1), hows[later])
            for later in reversed(range(now, len(used)))
            for source in used[later]
        }
        yield layout.lay_out(graph.before(now), theorems, config), targets


def _collect(layouts: Iterable[tuple[layout.Layout, _Targets]], config: SelectorConfig) -> States:
    texts: dict[str, int] = {"": 0}
    bags: dict[Features, int] = {(): 0}
    n_node, n_edge, ends = (array.array("i") for _ in range(3))
    rows, marks, lookahead = (array.array("i", [0] * size) for size in (2, layout.MARKS, 2))
    for (nodes, edges), targets in layouts:
        n_node.append(len(nodes))
        n_edge.extend(map(len, edges))
        ends.extend(chain.from_iterable(chain.from_iterable(edges)))
        for node in nodes:
            rows.append(texts.setdefault(node.text, len(texts)))
            rows.append(bags.setdefault(node.features, len(bags)))
            marks.extend(node.marks)
            lookahead.extend(targets.get(node.source, (0, 0)))

    node_counts = np.array(n_node, np.int64)
    edge_counts = np.array(n_edge, np.int64).reshape(len(n_node), len(layout.relations(config)))
    pairs = np.array(ends, np.int32).reshape(-1, 2)
    segment = np.repeat(np.arange(edge_counts.size), edge_counts.ravel())
    inbox = segment * node_counts.max(initial=1) + pairs[:, 1]
    _, which, degree = np.unique(inbox, return_inverse=True, return_counts=True)
    return States(
        texts=list(texts),
        bags=list(bags),
        n_node=node_counts,
        n_edge=edge_counts,
        node_start=1 + node_counts.cumsum() - node_counts,
        edge_start=edge_counts.cumsum().reshape(edge_counts.shape) - edge_counts,
        rows=np.array(rows, np.int32).reshape(-1, 2),
        marks=np.minimum(marks, layout.MARK_VALUES - 1).astype(np.int8).reshape(-1, layout.MARKS),
        lookahead=np.array(lookahead, np.int8).reshape(-1, 2),
        ends=pairs,
        weights=(1 / degree[which]).astype(np.float32),
    )

"""Many reasoning states as flat arrays, with each text and each bag of words stored once."""

import array
import enum
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from graphmind_jax.core.graph import Chain, ReasoningGraph, Theorem
from graphmind_jax.exact.arithmetic import operation_of
from graphmind_jax.gnn import inputs
from graphmind_jax.gnn.graphs import Graphs, collect
from graphmind_jax.selector.config import SelectorConfig
from graphmind_jax.selector.graph import layout, usage
from graphmind_jax.selector.graph.words import Features
from graphmind_jax.selector.kinds import Embed

USE_OPERATIONS = ("never", "+", "-", "*", "/", "mix", "other")  # By which a node is next used.

LayOut = Callable[[ReasoningGraph], layout.Layout]  # A domain's, for one library and network.


class UseTime(enum.IntEnum):
    """When a node is next used. The goal counts as used by the last step."""

    NEVER = 0
    NEXT_STEP = 1
    STEP_AFTER = 2
    LATER = 3


class Nodes(NamedTuple):
    text: Any  # [N], a row of `Tables.embeddings`.
    bag: Any  # [N], a row of `Tables.bags`.
    marks: Any  # [N, MARKS]
    identity: Any  # [N]; seeds dropout, so that it does not depend on how a batch is sharded.
    next_use: Any  # [N, 2]: a `UseTime` and a place in `USE_OPERATIONS`. Targets, never inputs.


class Tables(NamedTuple):
    """What nodes point into. It stays on the device."""

    embeddings: Any  # float32 [texts, D]
    bags: Any  # int32 [bags, bag_width]: 1 + a place in the vocabulary, or 0 for nothing.


@dataclass(frozen=True)
class States:
    """Graphs of `Nodes`, and what those point to. The first text and the first bag are empty."""

    graphs: Graphs
    texts: Sequence[str]
    bags: Sequence[Features]
    values: np.ndarray  # [nodes]: the number that each stands for, or NaN.


def from_graphs(
    graphs: Iterable[ReasoningGraph], lay_out: LayOut, config: SelectorConfig
) -> States:
    return _collect(((lay_out(graph), {}) for graph in graphs), config)


def from_chains(
    chains: Iterable[Chain], lay_out: LayOut, config: SelectorConfig, finished: Iterable[Chain] = ()
) -> States:
    """The state before each step of `chains`, with each node's next use; then `finished`, whole."""
    going = (state for each in chains for state in _states_of(each.graph, lay_out, config))
    ended: Any = ((lay_out(each.graph), {}) for each in finished)
    return _collect(chain(going, ended), config)


def build_vocabulary(states: States, first: int, size: int, always: Iterable[int]) -> np.ndarray:
    """The commonest features of the `first` states, and those in `always`, as sorted hashes."""
    rows = np.unique(states.graphs.nodes.bag[: states.graphs.n_node[:first].sum()])
    return inputs.build_vocabulary((states.bags[row] for row in rows), size, always=always)


@dataclass(frozen=True)
class Lookup:
    """Turns texts and word features into `Tables`."""

    vocabulary: np.ndarray
    embed: Embed
    width: int
    bag_width: int

    def tables(self, texts: Sequence[str], bags: Sequence[Features], rows: int = 0) -> Tables:
        """Tables of at least `rows` rows."""
        bag_table = inputs.bag_table(self.vocabulary, bags, self.bag_width, rows)
        return Tables(self.embeddings(texts, rows), bag_table)

    def embeddings(self, texts: Sequence[str], rows: int = 0) -> np.ndarray:
        """An empty text gets zeros."""
        table = np.zeros((max(rows, len(texts)), self.width), np.float32)
        wanted = [row for row, text in enumerate(texts) if text]
        for start in range(0, len(wanted), 8192):  # In parts, so that no second table is held.
            part = wanted[start : start + 8192]
            table[part] = self.embed([texts[row] for row in part])
        return table

    def theorem_tables(self, theorems: Sequence[Theorem], config: SelectorConfig) -> Tables:
        """A row for each theorem, made from its statement and effect alone."""
        bags = [config.theorem_features(theorem) for theorem in theorems]
        return self.tables([theorem.statement for theorem in theorems], bags)


_Targets = Mapping[usage.Source | None, tuple[int, int]]


def _states_of(
    graph: ReasoningGraph, lay_out: LayOut, config: SelectorConfig
) -> Iterator[tuple[layout.Layout, _Targets]]:
    used = usage.sources_used(graph, config)
    if used:
        used[-1].append((len(graph.conditions) - 1, None))
    names = (operation_of(step.expression) for step in graph.steps)
    operations = [USE_OPERATIONS.index(n if n in USE_OPERATIONS else "other") for n in names]
    for now in range(len(used)):
        targets: _Targets = {
            source: (min(later - now + 1, UseTime.LATER), operations[later])
            for later in reversed(range(now, len(used)))
            for source in used[later]
        }
        yield lay_out(graph.before(now)), targets


def _collect(layouts: Iterable[tuple[layout.Layout, _Targets]], config: SelectorConfig) -> States:
    texts: dict[str, int] = {"": 0}
    bags: dict[Features, int] = {(): 0}
    n_node, n_edge, ends, text, bag, marks, next_use = (array.array("i") for _ in range(7))
    values = array.array("d")
    names = config.relation_names
    for state, targets in layouts:
        nodes, edges = state.nodes, [*map(state.edges_of, names)]
        n_node.append(len(nodes))
        n_edge.extend(map(len, edges))
        ends.extend(chain.from_iterable(chain.from_iterable(edges)))
        for node in nodes:
            text.append(texts.setdefault(node.text, len(texts)))
            bag.append(bags.setdefault(node.features, len(bags)))
            marks.extend(node.marks)
            values.append(node.value)
            next_use.extend(targets.get(node.source, (0, 0)))

    relations = config.relations
    counts = np.array(n_edge).reshape(len(n_node), relations)
    relation = np.repeat(np.tile(np.arange(relations, dtype=np.int32), len(n_node)), n_edge)
    columns = Nodes(
        text=np.array(text),
        bag=np.array(bag),
        marks=np.minimum(marks, layout.MARK_VALUES - 1).astype(np.int8).reshape(-1, layout.MARKS),
        identity=np.arange(1, 1 + len(text), dtype=np.int32),
        next_use=np.array(next_use, np.int8).reshape(-1, 2),
    )
    typed = np.column_stack([np.asarray(ends).reshape(-1, 2), relation])
    graphs = collect(columns, n_node, typed, counts.sum(axis=1), relations)
    return States(graphs, [*texts], [*bags], np.asarray(values))

"""Term graphs as arrays, and a step as the sequence of choices that spells it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from graphmind_jax.core.graph import Theorem
from graphmind_jax.domains.text.config import StepsConfig
from graphmind_jax.domains.text.layout import Marks, TermGraph, theorem_features
from graphmind_jax.gnn import inputs
from graphmind_jax.gnn.graphs import Graphs, collect
from graphmind_jax.selector.graph.states import Lookup, Tables

BAG_WIDTH = 48

# A choice is a node's place in its graph, `LIBRARY` plus a theorem's place, or one of these.
NOTHING = -1
NO_RULE = -2  # The step only combines facts.
END = -3  # The theorem is chosen, and so are all its facts.
REJECT = -4  # No right step starts with the choices so far.
LIBRARY = 1 << 24


class Nodes(NamedTuple):
    text: Any  # [N], a row of `Tables.embeddings`.
    bag: Any  # [N], a row of `Tables.bags`.
    marks: Any  # [N, fields of `Marks`]
    identity: Any  # [N]; seeds dropout.


def spelled(facts: Sequence[int], theorem: int, config: StepsConfig) -> tuple[int, ...]:
    """The choices of a step.

    A problem's own theorem follows the first fact, since it tells which further facts are needed.
    """
    if config.order == "theorem":
        return theorem, *facts, END
    if 0 <= theorem < LIBRARY:
        return *facts[:1], theorem, *facts[1:], END
    return *facts, theorem


def tabulate(
    states: Sequence[TermGraph], lookup: Lookup, config: StepsConfig, rows: int = 0
) -> tuple[Graphs, Tables]:
    """Each text and each bag of words is stored once, in tables of at least `rows` rows."""
    texts, bags = {"": 0}, {tuple[int, ...](): 0}
    text, bag = [], []
    for state in states:
        text += [texts.setdefault(each, len(texts)) for each in state.texts]
        text += [0] * (len(state.marks) - len(state.texts))
        bag += [bags.setdefault(each, len(bags)) for each in state.features]
    marks = np.array([marks for state in states for marks in state.marks], np.int8)
    nodes = Nodes(
        np.array(text, np.int32),
        np.array(bag, np.int32),
        marks.reshape(-1, len(Marks._fields)),
        np.arange(1, 1 + len(text), dtype=np.int32),
    )
    kept = slice(None if config.edges else 0)
    contexts = np.concatenate([state.contexts[kept] for state in states])
    contexts[:, :2] = inputs.places(lookup.vocabulary, contexts[:, :2])
    graphs = collect(
        nodes,
        [len(state.marks) for state in states],
        np.concatenate([state.edges[kept] for state in states]),
        [len(state.edges[kept]) for state in states],
        config.relations,
        edge_features=contexts.astype(np.int32),
    )
    return graphs, lookup.tables([*texts], [*bags], rows)


def theorem_tables(theorems: Sequence[Theorem], lookup: Lookup) -> Tables:
    """At least one row, so that no array is empty. A row past the library is never offered."""
    statements = [theorem.statement for theorem in theorems]
    return lookup.tables(statements, [*map(theorem_features, theorems)], rows=1)

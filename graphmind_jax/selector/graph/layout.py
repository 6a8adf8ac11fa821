"""One reasoning state as typed nodes and edges (GraphMind, eqs. 1, 4 and 5). Domains add to it.

Training and serving both call a domain's `lay_out`, which is given the state alone: it cannot see
the step that is to be predicted.
"""

import enum
import math
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from graphmind_jax.core.graph import Library, ReasoningGraph, Step, Theorem
from graphmind_jax.selector.config import SelectorConfig
from graphmind_jax.selector.graph.usage import Marks, Source, Usage
from graphmind_jax.selector.graph.words import Features

MARKS = 1 + len(Marks._fields)  # Small categorical features of a node; the first is its type.
MARK_VALUES = 8

Edge = tuple[int, int]  # Sender, receiver.


class NodeType(enum.IntEnum):
    CONDITION = 0
    THEOREM = 1
    CONCLUSION = 2
    GOAL = 3
    QUANTITY = 4
    NAME = 5
    PLACE = 6
    UNREAD = 7


class Node(NamedTuple):
    text: str  # What the encoder embeds; empty for nothing.
    features: Features
    marks: tuple[int, ...]
    source: Source | None  # What a later step could use; None for a theorem.
    value: float = math.nan  # Of a number, or of a conclusion's result.


class Layout(NamedTuple):
    nodes: list[Node]  # The facts in order, then the applied theorems, then a domain's own.
    edges: dict[str, list[Edge]]  # By relation. The network reads `config.relation_names`.

    def edges_of(self, relation: str) -> list[Edge]:
        forward = self.edges.get(relation.removesuffix("_inverse"), [])
        return [(b, a) for a, b in forward] if relation.endswith("_inverse") else forward


def as_read(graph: ReasoningGraph, config: SelectorConfig) -> ReasoningGraph:
    """The state, without its conclusions if the network is not to read them."""
    if config.conclusions is False:
        return replace(graph, steps=tuple(Step(step.theorem, "", ()) for step in graph.steps))
    return graph


def sentence_graph(state: Usage, library: Library, config: SelectorConfig) -> Layout:
    """A node for each fact and applied theorem. One that the library lacks gets no embedding."""
    facts, nodes = state.graph.facts, []
    for fact, sentence in enumerate(state.sentences):
        kind = NodeType.CONDITION if fact <= state.goal else NodeType.CONCLUSION
        kind = NodeType.GOAL if fact == state.goal and config.goal_edges else kind
        features = sentence.features if config.words else ()
        nodes.append(node_of(state, config, kind, facts[fact], features, (fact, None)))
    for step in state.graph.steps:
        theorem = library.by_id.get(step.theorem) or Theorem(step.theorem, "")
        features = config.theorem_features(theorem)
        nodes.append(Node(theorem.statement, features, (NodeType.THEOREM, *Marks()), None))
    return Layout(nodes, edges_between(nodes, state))


def node_of(
    state: Usage,
    config: SelectorConfig,
    kind: NodeType,
    text: str,
    features: Features,
    source: Source,
) -> Node:
    marks, number = state.marks(source) if config.marks else Marks(), state.numbers.get(source)
    return Node(text, features, (kind, *marks), source, number.value if number else math.nan)


def edges_between(nodes: list[Node], state: Usage) -> dict[str, list[Edge]]:
    """The paper's two relations, then ours. A node may stand for one number of a sentence."""
    at = {node.source: index for index, node in enumerate(nodes) if node.source}
    applied = range(len(state.sentences), len(state.sentences) + len(state.used))
    stated = [source for source in at if source[1] is not None]
    # Once a sentence's numbers have nodes, those link to the goal in its place.
    spoken_for = {(fact, None) for fact, _ in stated} | {(state.goal, None)}
    return {
        "use_cond": [
            (at[source], theorem)
            for theorem, sources in zip(applied, state.used, strict=True)
            for source in sources
            if source in at
        ],
        "infers": [(theorem, theorem - len(applied)) for theorem in applied],
        "goal": [(at[s], state.goal) for s in at if s not in spoken_for and state.goal >= 0],
        "next": [*pairwise(range(state.goal + 1)), *pairwise(at[source] for source in stated)],
        "states": [(source[0], at[source]) for source in stated],
    }

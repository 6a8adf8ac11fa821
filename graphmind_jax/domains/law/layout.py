"""A case as a graph: its sentences read for phrases and limits, and a node for each name."""

import re
from collections import Counter
from dataclasses import replace

from graphmind_jax.core.graph import Library, ReasoningGraph
from graphmind_jax.domains.arithmetic import layout as arithmetic
from graphmind_jax.domains.law import amounts, features
from graphmind_jax.domains.law.config import SUIT_RELATIONS, RulesConfig
from graphmind_jax.domains.law.questions import DIVERSITY, TASKS, Asked, asked
from graphmind_jax.domains.law.suits import Suit, read_suit
from graphmind_jax.selector.config import SelectorConfig
from graphmind_jax.selector.graph import layout
from graphmind_jax.selector.graph.layout import Edge, Layout, Node, NodeType
from graphmind_jax.selector.graph.usage import Marks, Usage

_HEADING = re.compile(r"^(?:Clause|Contract|Facts): ")  # LegalBench's. A user would not type one.
_UNREAD = Node("", (), (NodeType.UNREAD, *Marks()), None)


def lay_out(graph: ReasoningGraph, library: Library, config: SelectorConfig) -> Layout:
    if not isinstance(config, RulesConfig):  # The paper's network, say, reads plain sentences.
        return arithmetic.lay_out(graph, library, config)
    found = asked(graph.conditions) if config.known_tasks else None
    suit = read_suit(found.facts) if found and found.task == DIVERSITY else None
    if found and (suit or found.task != DIVERSITY):
        graph = replace(graph, conditions=_as_trained(found))
    elif config.known_tasks and config.decline:  # No word of it may pass for a familiar one.
        return Layout([_UNREAD] * len(graph.facts), {})
    if config.amounts:
        graph = replace(graph, conditions=tuple(map(amounts.in_full, graph.conditions)))
    sentences = _sentences(graph, library, config)
    if suit:
        return _with_suit(sentences, suit, len(graph.conditions) - 1)
    return _with_names(sentences, graph) if config.names else sentences


def _as_trained(found: Asked) -> tuple[str, ...]:
    """As many conditions, with the task's own question last. What stood there joins the others."""
    *facts, last = (_HEADING.sub("", text) for text in found.facts)
    facts[-1:] = [f"{each} {last}".strip() for each in facts[-1:]]
    return *facts, TASKS[found.task].question


def _sentences(graph: ReasoningGraph, library: Library, config: RulesConfig) -> Layout:
    state = Usage(layout.as_read(graph, config), config)
    nodes, edges = layout.sentence_graph(state, library, config)
    read = features.limits_in_full if config.amounts else features.limits_of
    limits = library.derived(read) if config.limits else {}
    for fact, sentence in enumerate(state.sentences):
        node = nodes[fact]
        words = features.phrases(node.text, nodes[state.goal].text) if config.phrases else None
        compared = features.comparisons(sentence.numbers, limits)
        nodes[fact] = node._replace(features=compared + (node.features if words is None else words))
    return arithmetic.with_quantities(Layout(nodes, edges), state, config)


def _with_names(sentences: Layout, graph: ReasoningGraph) -> Layout:
    named, first = features.read_names(graph.conditions), len(sentences.nodes)
    nodes = [Node("", each, (NodeType.NAME, *Marks()), None) for each in named.features]
    edges = {
        "mentions": [(fact, first + name) for fact, name in named.mentions],
        "beside": [(first + a, first + b) for a, b in named.neighbours],
    }
    return Layout(sentences.nodes + nodes, sentences.edges | edges)


def _with_suit(sentences: Layout, suit: Suit, goal: int) -> Layout:
    """A node for each party, each state that several share, and what one claims of another."""
    nodes = list(sentences.nodes)
    edges: dict[str, list[Edge]] = {name: [] for name in SUIT_RELATIONS}

    def added(kind: NodeType, *marks: int) -> int:
        nodes.append(Node("", (), (kind, *Marks(*marks)), None))
        return len(nodes) - 1

    # In a mean over every party's state, the one that matters would be lost.
    states = {s: added(NodeType.PLACE) for s, n in Counter(suit.homes.values()).items() if n > 1}
    plaintiffs = {plaintiff for plaintiff, _ in suit.claims}
    defendants = suit.homes.keys() - plaintiffs
    for name, state in suit.homes.items():
        side = "plaintiff_from" if name in plaintiffs else "defendant_from"
        party = added(NodeType.NAME)
        edges[side] += [(party, states[state])] if state in states else []
    sums = max(suit.claims.values(), key=len)
    counts = (min(len(each), 2) for each in (sums, plaintiffs, defendants))
    edges["claimed"] = [(added(NodeType.QUANTITY, 0, 1 + suit.exceeds, *counts), goal)]
    edges["home"] = [(state, goal) for state in states.values()]
    return Layout(nodes, sentences.edges | edges)

"""A word problem as a graph: its sentences, and a node for each number that they state."""

from collections.abc import Iterable, Sequence

from graphmind_jax.core.graph import Library, ReasoningGraph
from graphmind_jax.exact.arithmetic import operation_of
from graphmind_jax.selector.config import SelectorConfig
from graphmind_jax.selector.graph import layout
from graphmind_jax.selector.graph.layout import Edge, Layout, NodeType
from graphmind_jax.selector.graph.usage import Usage
from graphmind_jax.selector.graph.words import Number, feature

_PAIR_WINDOW = 10  # A number is compared with this many before it, so edges grow linearly.


def lay_out(graph: ReasoningGraph, library: Library, config: SelectorConfig) -> Layout:
    state = Usage(layout.as_read(graph, config), config)
    return with_quantities(layout.sentence_graph(state, library, config), state, config)


def with_quantities(sentences: Layout, state: Usage, config: SelectorConfig) -> Layout:
    """A conclusion's node represents its result, so only the conditions' numbers get new nodes."""
    if not config.quantities:
        return sentences
    nodes = list(sentences.nodes)
    for (fact, index), number in state.numbers.items():
        if index is None:
            made_by = operation_of(state.graph.steps[fact - state.goal - 1].expression)
            features = (feature(f"by:{made_by}"), *number.features, *nodes[fact].features)
            nodes[fact] = nodes[fact]._replace(features=features)
        else:
            kind, source = NodeType.QUANTITY, (fact, index)
            nodes.append(layout.node_of(state, config, kind, "", number.features, source))
    edges = layout.edges_between(nodes, state)
    if config.quantity_edges:
        at = {node.source: index for index, node in enumerate(nodes)}
        edges |= _quantity_edges([(at[s], n, s in state.age) for s, n in state.numbers.items()])
    return Layout(nodes, edges)


def _quantity_edges(numbers: Sequence[tuple[int, Number, bool]]) -> dict[str, list[Edge]]:
    edges: dict[str, list[Edge]] = {"same_unit": [], "names_unit": [], "divides": []}
    for (i, a), (j, b) in _live_pairs(numbers):
        if a.unit and a.unit == b.unit:
            edges["same_unit"].append((i, j))
        elif b.unit in a.near:  # "$5 per hour" names the unit of "3 hours".
            edges["names_unit"].append((i, j))
        if 1 < a.value < b.value and b.value % a.value == 0:
            edges["divides"].append((i, j))
    return edges


def _live_pairs(
    numbers: Sequence[tuple[int, Number, bool]],
) -> Iterable[tuple[tuple[int, Number], tuple[int, Number]]]:
    """Nearby numbers, both ways round, unless both have been used."""
    for index, (i, a, a_used) in enumerate(numbers):
        for j, b, b_used in numbers[max(0, index - _PAIR_WINDOW) : index]:
            if not (a_used and b_used):
                yield (i, a), (j, b)
                yield (j, b), (i, a)

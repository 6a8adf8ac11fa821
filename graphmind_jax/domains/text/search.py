"""Beam search over a step's choices, for the likeliest whole steps of live states."""

import functools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import jraph
import numpy as np

from graphmind_jax.core.graph import NO_THEOREM, ReasoningGraph
from graphmind_jax.core.requests import Move, Support
from graphmind_jax.domains.text import arrays, network
from graphmind_jax.domains.text.arrays import LIBRARY, NOTHING, REJECT
from graphmind_jax.domains.text.config import StepsConfig
from graphmind_jax.domains.text.layout import TermGraph
from graphmind_jax.domains.text.network import Network
from graphmind_jax.gnn import packing
from graphmind_jax.gnn.graphs import EMPTY
from graphmind_jax.gnn.weights import check_shapes, served
from graphmind_jax.selector.graph.states import Lookup, Tables
from graphmind_jax.selector.kinds import Forecast, Serving
from graphmind_jax.selector.ranking import offered

BEAM = 24
_KEPT = 128  # Spellings of steps for each state. Several may be one step in another order.
_IMPOSSIBLE = -1e8


class _Shape(NamedTuple):
    """Of a pack."""

    states: int = 32
    room: int = 32  # In each state, for the nodes that a step can choose.
    nodes: int = 1280
    edges: int = 5120


class MoveMatcher:
    """It compiles one shape of pack, and a larger one only for a state that does not fit."""

    def __init__(self, serving: Serving, config: StepsConfig) -> None:
        self._serving, self._config = serving, config
        self._lookup = Lookup(serving.vocabulary, serving.embed, serving.width, arrays.BAG_WIDTH)
        net = Network(config, len(serving.vocabulary))
        self._theorems = jax.device_put(
            arrays.theorem_tables(serving.library.theorems, self._lookup)
        )
        self._params = jax.device_put(serving.params)
        self._search = functools.cache(lambda room: served(net, _search, room=room))
        blank = ReasoningGraph(("",))
        example = self._inputs([blank], [self._lay_out(blank)], _Shape())
        check_shapes(
            serving.folder, serving.params, net, *example, method=_search, room=_Shape().room
        )

    def forecasts(self, graphs: Sequence[ReasoningGraph], moves: int) -> list[Forecast]:
        states, sent = [*map(self._lay_out, graphs)], []
        for part, shape in _packs(states):  # Every pack is sent before the first is waited for.
            given = self._inputs([graphs[n] for n in part], [states[n] for n in part], shape)
            sent.append((part, self._search(shape.room)(self._params, *given)))
        found = {
            index: self._forecast(graphs[index], scores, spellings, stop, moves)
            for part, results in jax.device_get(sent)
            for index, scores, spellings, stop in zip(part, *results, strict=False)
        }
        return [found[index] for index in range(len(graphs))]

    def _lay_out(self, graph: ReasoningGraph) -> TermGraph:
        return self._serving.domain.lay_out(graph, self._serving.library, self._config)

    def _inputs(
        self, graphs: Sequence[ReasoningGraph], states: Sequence[TermGraph], shape: _Shape
    ) -> tuple[Any, ...]:
        domain, library = self._serving.domain, self._serving.library
        count, _, nodes, edges = shape
        tabled, tables = arrays.tabulate(states, self._lookup, self._config, nodes)
        slots = np.pad(np.arange(len(states)), (0, count - len(states)), constant_values=EMPTY)
        capacity = packing.Capacity(count, nodes, edges, (edges,) * self._config.relations)
        allowed = np.zeros((count + 1, len(self._theorems.bags)), bool)
        for row, graph in zip(allowed, graphs, strict=False):
            mask = offered(domain, graph, library)
            row[: len(library.theorems)] = True if mask is None else mask
        return packing.pack(tabled, slots, capacity), tables, self._theorems, allowed

    def _forecast(
        self, graph: ReasoningGraph, scores: Any, spellings: Any, stop: float, wanted: int
    ) -> Forecast:
        """A step's chance is summed over the orders of its facts. The likeliest order is kept."""
        library, facts = self._serving.library.theorems, graph.facts
        steps: dict[tuple[int, frozenset[int]], list[Any]] = {}
        possible = slice(min((scores > _IMPOSSIBLE).sum(), 4 * wanted))
        for chance, choices in zip(
            np.exp(scores[possible]).tolist(), spellings[possible].tolist(), strict=True
        ):
            uses = tuple(choice for choice in choices if 0 <= choice < len(facts))
            rule = max(choices)
            place = rule - LIBRARY if rule >= LIBRARY else len(library) + rule - len(facts)
            place = place if rule >= len(facts) else NOTHING
            steps.setdefault((place, frozenset(uses)), [0.0, place, uses])[0] += chance
        totals, moves = np.zeros(len(library) + len(graph.theorems)), []
        for chance, place, uses in sorted(steps.values(), key=lambda step: -step[0])[:wanted]:
            theorem = NO_THEOREM
            if place != NOTHING:
                totals[place] += chance
                own = place - len(library)
                theorem = library[place] if own < 0 else graph.theorems[own]
            moves.append(Move(theorem, uses, chance))
        support = tuple(Support(use, facts[use]) for move in moves[:1] for use in move.uses)
        confidence = moves[0].chance if moves else 0.0
        done = float(stop) if graph.steps else 0.0
        return Forecast(totals, done, (), confidence, support, (), tuple(moves))


def _search(
    net: Network,
    graph: jraph.GraphsTuple,
    tables: Tables,
    theorems: Tables,
    allowed: Any,
    room: int,
) -> tuple[jax.Array, jax.Array, jax.Array]:
    """The best spellings' log-chances [G, S] and choices [G, S, L]; and the chance to stop [G]."""
    encoded = net.encode(graph, tables, theorems, jnp.arange(allowed.shape[1]), room)
    codes, partial, depths = encoded.codes, net.begin(encoded), network.depth_of(net.config)
    graphs, ends = np.arange(len(allowed))[:, None], network.ends_step(codes, net.config)
    allowed = jnp.pad(allowed, ((0, 0), (room, 3)), constant_values=True)[:, None]
    scores, spelled = jnp.zeros((len(allowed), 1)), jnp.full((len(allowed), 1, depths), NOTHING)
    finished = []

    def best(totals: jax.Array, among: jax.Array, count: int, depth: int) -> tuple[Any, ...]:
        flat = jnp.where(among[None, None], totals, 10 * _IMPOSSIBLE).reshape(len(totals), -1)
        values, places = jax.lax.top_k(flat, min(count, flat.shape[1]))
        rows, columns = jnp.divmod(places, len(codes))
        return values, spelled[graphs, rows].at[..., depth].set(codes[columns]), rows, columns

    for depth in range(depths):
        options = net.options(encoded, partial, depth)
        options = options._replace(offered=options.offered & allowed)
        totals = scores[..., None] + network.log_chances(options)
        finished.append(best(totals, ends, _KEPT, depth)[:2])
        scores, spelled, rows, columns = best(totals, ~ends & (codes != REJECT), BEAM, depth)
        partial = net.take(encoded, partial, options, rows, columns)
    values, spellings = (jnp.concatenate(each, axis=1) for each in zip(*finished, strict=True))
    values, places = jax.lax.top_k(values, min(_KEPT, values.shape[1]))
    return values, spellings[graphs, places], jax.nn.sigmoid(net.stop(encoded))


def _packs(states: Sequence[TermGraph]) -> Iterator[tuple[list[int], _Shape]]:
    """The states of each pack, with its shape."""
    by_shape = defaultdict(list)
    for index, state in enumerate(states):
        by_shape[_shape_for(state)].append(index)
    for shape, indices in by_shape.items():
        part, nodes, edges = list[int](), 1, 0  # One node is for the padding graph.
        for index in indices:
            own_nodes, own_edges = len(states[index].marks), len(states[index].edges)
            is_full = nodes + own_nodes > shape.nodes or edges + own_edges > shape.edges
            if is_full or len(part) == shape.states:
                yield part, shape
                part, nodes, edges = [], 1, 0
            part.append(index)
            nodes, edges = nodes + own_nodes, edges + own_edges
        yield part, shape


def _shape_for(state: TermGraph) -> _Shape:
    """The usual shape, doubled in whichever way this state needs."""
    usual = _Shape()
    wider = _doubled(len(state.texts) / usual.room)
    larger = _doubled(max((len(state.marks) + 1) / usual.nodes, len(state.edges) / usual.edges))
    states = max(1, usual.states // wider)
    return _Shape(states, usual.room * wider, usual.nodes * larger, usual.edges * larger)


def _doubled(share: float) -> int:
    return 1 << (math.ceil(share) - 1).bit_length()

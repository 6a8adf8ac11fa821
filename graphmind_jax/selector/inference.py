"""The trained network, jitted, without dropout."""

from collections.abc import Sequence
from typing import Any

import jax
import jraph
import numpy as np

from graphmind_jax.core.graph import ReasoningGraph
from graphmind_jax.gnn import devices, packing
from graphmind_jax.gnn.weights import Params, check_shapes, once_for_a_network, served
from graphmind_jax.selector import model, ranking
from graphmind_jax.selector.config import SelectorConfig
from graphmind_jax.selector.graph import states
from graphmind_jax.selector.kinds import Forecast, Serving
from graphmind_jax.selector.network import Network, example_inputs, next_step_chances

_PACK_NODES = 512  # At least. Padding costs milliseconds a call, and each new shape seconds.


@once_for_a_network
def jitted(network: Network) -> tuple[Any, Any]:
    """Functions of the weights and of a pack with its tables; of the weights and theorems' tables.

    The first gives each state's vector, each node's chance of being used next, and each state's
    chance of being finished.
    """

    def read(params: Params, graph: jraph.GraphsTuple, tables: states.Tables) -> Any:
        vectors, next_use, stop = network.bind(params).states(graph, tables)
        return vectors, next_step_chances(next_use), jax.tree.map(jax.nn.sigmoid, stop)

    return devices.jit(read), served(network, "theorems")


class TheoremMatcher:
    """Scores a library for live states. It compiles once for each padding bucket."""

    def __init__(self, serving: Serving, config: SelectorConfig) -> None:
        self._serving, self._config = serving, config
        lookup = states.Lookup(serving.vocabulary, serving.embed, serving.width, config.bag_width)
        network, theorems = Network(config, len(lookup.vocabulary)), serving.library.theorems
        check_shapes(serving.folder, serving.params, network, *example_inputs(config, lookup.width))
        self._params, self._lookup = jax.device_put(serving.params), lookup
        self.encode_states, encode_theorems = jitted(network)
        self._groups = ranking.operation_groups(theorems)
        tables = lookup.theorem_tables(theorems, config)
        self._vectors = np.asarray(encode_theorems(self._params, tables))

    def forecasts(self, graphs: Sequence[ReasoningGraph], moves: int = 0) -> list[Forecast]:
        config, domain, library = self._config, self._serving.domain, self._serving.library
        batch = states.from_graphs(graphs, lambda g: domain.lay_out(g, library, config), config)
        pack = packing.pack_all(batch.graphs, _PACK_NODES)
        # A pack has a spare node, so the texts and bags of its nodes fit too.
        tables = self._lookup.tables(batch.texts, batch.bags, rows=len(pack.nodes.text))
        vectors, chances, stop = jax.device_get(self.encode_states(self._params, pack, tables))
        scores = ranking.choose(
            model.similarity(vectors[: len(graphs)], self._vectors), self._groups, config
        )
        knows_operands = config.quantities and config.lookahead_weight
        starts, ends = batch.graphs.node_start, batch.graphs.n_node.cumsum()
        return [
            Forecast(
                scores[index],
                None if stop is None else float(stop[index]),
                ranking.likely_operands(batch.values[own], chances[own]) if knows_operands else (),
                float(scores[index].max()) if config.choice == "operation" else None,
                ranking.likely_support(graphs[index], chances[own])
                if config.lookahead_weight
                else (),
            )
            for index, own in enumerate(map(slice, starts, ends))
        ]

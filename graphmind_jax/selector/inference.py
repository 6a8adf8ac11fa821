"""The trained network, jitted, without dropout."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np

from graphmind_jax.core.graph import ReasoningGraph, Theorem
from graphmind_jax.gnn import devices, packing, update
from graphmind_jax.selector import ranking
from graphmind_jax.selector.config import SelectorConfig
from graphmind_jax.selector.graph import states
from graphmind_jax.selector.network import Network, example_inputs


def jitted(network: Network) -> tuple[Any, Any]:
    """`network.states` and `network.theorems`, each taking the weights first."""
    methods = (functools.partial(network.apply, method=name) for name in ("states", "theorems"))
    return devices.jit(next(methods)), devices.jit(next(methods))


class Matcher:
    """Scores a library for live states. It compiles once for each padding bucket."""

    def __init__(
        self,
        folder: Path,
        config: SelectorConfig,
        params: update.Params,
        theorems: Sequence[Theorem],
        lookup: states.Lookup,
    ) -> None:
        self._config, self._lookup = config, lookup
        network = Network(config, len(lookup.vocabulary))
        update.check_shapes(folder, params, network, *example_inputs(config, lookup.width))
        self._params = jax.device_put(params)
        self.encode_states, encode_theorems = jitted(network)
        self._theorems = {theorem.id: theorem for theorem in theorems}
        self._groups = ranking.operation_groups(theorems)
        tables = lookup.theorem_tables(theorems, config)
        self._vectors = np.asarray(encode_theorems(self._params, tables))

    def scores(self, graphs: Sequence[ReasoningGraph]) -> np.ndarray:
        """[graphs, theorems]"""
        vectors, _ = self._encode(graphs)
        cosines = np.asarray(vectors)[: len(graphs)] @ self._vectors.T
        return ranking.choose(cosines, self._groups, self._config)

    def _encode(self, graphs: Sequence[ReasoningGraph]) -> tuple[jax.Array, jax.Array]:
        batch = states.from_graphs(graphs, self._theorems, self._config)
        pack = packing.pack_all(batch.graphs)
        # A pack has a spare node, so the texts and bags of its nodes fit too.
        tables = self._lookup.tables(batch.texts, batch.bags, rows=len(pack.nodes.text))
        return self.encode_states(self._params, pack, tables)

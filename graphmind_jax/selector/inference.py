"""The trained network, jitted, without dropout."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import jax
import jraph
import numpy as np
from flax import traverse_util

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.graph import ReasoningGraph, Theorem
from graphmind_jax.selector import packing, ranking, states
from graphmind_jax.selector.folder import MANIFEST, Manifest
from graphmind_jax.selector.network import Network, Params, param_shapes


@functools.partial(jax.jit, static_argnames=("network", "slices"))
def encode_states(
    network: Network,
    params: Params,
    graph: jraph.GraphsTuple,
    tables: states.Tables,
    slices: tuple[int, ...],
) -> jax.Array:
    return network.apply(params, graph, tables, slices, method="states")[0]


@functools.partial(jax.jit, static_argnames="network")
def encode_theorems(network: Network, params: Params, tables: states.Tables) -> Any:
    return network.apply(params, tables, method="theorems")


class Matcher:
    """Scores a library for live states. It compiles once for each padding bucket."""

    def __init__(
        self,
        manifest: Manifest,
        params: Mapping[str, np.ndarray],
        vocabulary: np.ndarray,
        theorems: Sequence[Theorem],
        embed: states.Embed,
    ) -> None:
        self._config = manifest.config
        self._network = Network(manifest.config, len(vocabulary))
        nested = traverse_util.unflatten_dict(params, sep="/")
        expected = param_shapes(self._network, manifest.width)
        if jax.tree.map(np.shape, nested) != jax.tree.map(np.shape, expected):
            raise GraphMindError(f"the selector's weights do not fit the settings in {MANIFEST}")
        self._params = jax.device_put(nested)
        self._theorems = {theorem.id: theorem for theorem in theorems}
        self._groups = ranking.operation_groups(theorems)
        self._lookup = states.Lookup(vocabulary, embed, manifest.width)
        tables = self._lookup.theorem_tables(theorems, self._config)
        self._vectors = np.asarray(encode_theorems(self._network, self._params, tables))

    def scores(self, graphs: Sequence[ReasoningGraph]) -> np.ndarray:
        """[graphs, theorems]"""
        batch = states.from_graphs(graphs, self._theorems, self._config)
        capacity = packing.bucket_for(batch)
        slots = np.full(capacity.graphs, packing.EMPTY)
        slots[: len(graphs)] = np.arange(len(graphs))
        # A pack has a spare node, so the texts and bags of its nodes fit too.
        tables = self._lookup.tables(batch.texts, batch.bags, rows=capacity.nodes)
        packed = packing.pack(batch, slots, capacity)
        vectors = encode_states(self._network, self._params, packed, tables, capacity.edges)
        cosines = np.asarray(vectors)[: len(graphs)] @ self._vectors.T
        return ranking.choose(cosines, self._groups, self._config)

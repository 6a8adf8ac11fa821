"""What training and serving rely on in a layer, as a check that you can run on your own."""

from typing import Any

import jax
import jraph
import numpy as np

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.gnn import devices, packing, parts, stack, tracing
from graphmind_jax.gnn.config import GnnConfig
from graphmind_jax.gnn.graphs import EMPTY

_RELATIONS = 3


def check_layer(layer: Any, width: int = 8) -> None:
    """Raises a `GraphMindError` that says which promise `layer`, a module or a name, breaks.

    A graph's nodes must not depend on the padding or on the other graphs of its pack. Packs of one
    shape must share one trace, and gradients must be finite.
    """
    name = parts.name_of("layer", layer)
    module, graphs = stack.build("layer", name), tracing.example_graphs(width, _RELATIONS)
    orders = np.array([[0, 1, EMPTY, EMPTY], [2, 3, 0, 1]])
    capacity = packing.capacity_for(graphs, orders)
    alone, crowded = (packing.pack(graphs, slots, capacity) for slots in orders)
    tight = packing.pack(graphs, orders[0, :2], packing.capacity_for(graphs, orders[0, :2]))
    traces = []

    def require(holds: Any, fault: str) -> None:
        if not holds:
            raise GraphMindError(f"the layer {name} {fault}")

    @devices.jit
    def run(params: Any, graph: jraph.GraphsTuple) -> tuple[jax.Array, Any]:
        traces.append(len(graph.nodes))

        def total(params: Any, nodes: jax.Array) -> tuple[jax.Array, jax.Array]:
            rows = stack.call("layer", name, module.bind(params), graph._replace(nodes=nodes))
            return (rows * jraph.get_node_padding_mask(graph)[:, None]).sum(), rows

        return jax.grad(total, (0, 1), has_aux=True)(params, graph.nodes)

    try:
        tracing.describe(GnnConfig(layer=name, hidden=width), _RELATIONS)
        shapes = jax.eval_shape(module.init, jax.random.key(0), alone)
    except (jax.errors.JAXTypeError, jax.errors.JAXIndexError) as error:
        raise GraphMindError(
            f"the layer {name} reads an array's values in Python, so JAX must trace it again for "
            "each batch"
        ) from error
    # Random weights, since a layer that starts at zero would pass whatever it did.
    rng = np.random.default_rng(0)
    params = jax.tree.map(lambda leaf: rng.normal(0, 0.3, leaf.shape).astype(leaf.dtype), shapes)
    results = [jax.device_get(run(params, pack)) for pack in (tight, alone, crowded)]
    finite = (np.isfinite(leaf).all() for leaf in jax.tree.leaves(results))
    require(
        all(finite),
        "gives a value or gradient that is not finite: check nodes that receive no message",
    )
    require(len(traces) == 2, "is traced again for a batch of the same shape")
    count, first = graphs.n_node[:2].sum(), graphs.n_node[2:].sum()
    expected, padded, beside = (rows for _, rows in results)
    for rows, cause in ((padded, "the padding"), (beside[first:], "the other graphs of the batch")):
        require(np.allclose(rows[:count], expected[:count], 1e-3, 1e-4), f"depends on {cause}")

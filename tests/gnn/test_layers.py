"""The built-in parts against plain numpy, and the contract that every layer keeps."""

import flax.linen as nn
import jax
import jraph
import numpy as np
import pytest

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.gnn import objectives, packing, parts
from graphmind_jax.gnn.config import GnnConfig
from graphmind_jax.gnn.contract import check_layer
from graphmind_jax.gnn.graphs import collect
from graphmind_jax.gnn.layers import RelationalLayer
from graphmind_jax.gnn.stack import Stack
from graphmind_jax.gnn.tracing import example_graphs
from graphmind_jax.gnn.weights import initialiser, served


@pytest.mark.parametrize("attention", [False, True])
def test_the_layer_is_a_relational_mean(attention):
    rng = np.random.default_rng(0)
    x, own, kernels, bias = (rng.normal(size=s) for s in ((4, 3), (3, 3), (2, 3, 3), 3))
    edges = [(0, 2, 0), (2, 1, 1), (1, 2, 0), (0, 2, 1), (3, 0, 0)]
    expected = x @ own + bias
    for sender, receiver, relation in edges:
        message = x[sender] @ kernels[relation]
        gate = 2 / (1 + np.exp(-message @ x[receiver] / 3**0.5)) if attention else 1
        expected[receiver] += gate * message / sum(e[1:] == (receiver, relation) for e in edges)
    graph = packing.pack_all(collect(x, [4], edges, [5], 2))
    params = {"params": {"self": {"kernel": own, "bias": bias}, "relations": kernels}}
    found = jax.jit(RelationalLayer(attention).apply)(params, graph)
    np.testing.assert_allclose(found[:4], expected, atol=1e-4)


class FromJraph(nn.Module):
    """jraph's own model, which reads `n_node`, `n_edge` and every array of the edges."""

    @nn.compact
    def __call__(self, graph):
        sizes = graph.n_edge[:, None].astype(float)
        edge, node = (jraph.concatenated_args(nn.Dense(5)) for _ in range(2))
        return jraph.GraphNetwork(edge, node)(graph._replace(globals=sizes))


class Wrong(nn.Module):
    fault: str

    def __call__(self, graph):
        x = graph.nodes
        return {
            "padding": lambda: x - x.mean(axis=0, keepdims=True),
            "neighbours": lambda: x + x.sum(axis=0, keepdims=True),
            "values": lambda: x[: int(graph.n_node[0])],
            "empty": lambda: jraph.segment_max(x[graph.senders], graph.receivers, len(x)),
            "shape": lambda: x[graph.senders],
        }[self.fault]()


@pytest.mark.parametrize("layer", [*parts.BUILT_IN["layer"], FromJraph])
def test_layers_keep_the_contract(layer):
    check_layer(layer)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("padding", "depends on the padding"),
        ("neighbours", "depends on the other graphs"),
        ("values", "trace it again for each batch"),
        ("empty", "not finite"),
        ("shape", "a row for each node"),
    ],
)
def test_the_contract_names_what_a_layer_breaks(fault, cause):
    with pytest.raises(GraphMindError, match=cause):
        check_layer(Wrong(fault))


def test_a_layers_initialisers_are_honoured_and_its_width_is_projected():
    class Narrow(nn.Module):
        @nn.compact
        def __call__(self, graph):
            return nn.Dense(2, kernel_init=nn.initializers.constant(7))(graph.nodes)

    stack, pack = Stack(GnnConfig(layer=Narrow)), packing.pack_all(example_graphs(4, 1))
    params = initialiser(stack, pack)(jax.random.key(0))["params"]
    assert (params["layers_1"]["Dense_0"]["kernel"] == 7).all()
    assert params["projections_1"]["kernel"].shape == (2, 4)


def test_the_sigmoid_objective_balances_its_two_sides():
    logits, positive = np.log([[3, 1, 1 / 3, 9]]), np.array([[True, False, False, False]])
    (found,) = jax.jit(objectives.sigmoid)(logits, positive, logits < 2)
    assert found == pytest.approx(-np.log(3 / 4) - (np.log(1 / 2) + np.log(3 / 4)) / 2)


def test_only_a_built_in_network_s_program_is_kept():
    assert served(Stack(GnnConfig())) is served(Stack(GnnConfig()))
    assert served(Stack(GnnConfig())) is not served(Stack(GnnConfig(layer="attention")))
    own = GnnConfig(layer="my_parts:Layer")
    assert served(Stack(own)) is not served(Stack(own))

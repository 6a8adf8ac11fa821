"""The CPU's and the accelerators' ways through a step, each against plain gathers."""

from dataclasses import replace

import jax
import numpy as np
import pytest

from graphmind_jax.gnn import inputs, messages, packing
from graphmind_jax.gnn.graphs import collect
from graphmind_jax.gnn.repeats import once_each


@pytest.fixture(params=["cpu", "default"])
def way(request, monkeypatch, large_packs):
    def chosen(*arguments, **ways):
        return ways[request.param](*arguments)

    monkeypatch.setattr(jax.lax, "platform_dependent", chosen)


@pytest.mark.parametrize("gate", [None, lambda sent, own: jax.nn.sigmoid(sent[:, :1] * own[:, :1])])
def test_a_relational_sum_and_its_gradients(way, gate):
    def plain(graph, kernels, gate):
        chosen = kernels[graph.edges.relation.argmax(axis=1)]
        sent = (graph.nodes[graph.senders][:, None] @ chosen)[:, 0]
        sent *= gate(sent, graph.nodes[graph.receivers]) if gate else 1
        return jax.ops.segment_sum(sent * graph.edges.weight, graph.receivers, len(graph.nodes))

    @jax.jit
    def both(graph, kernels, grad):
        def differentiate(function):
            def run(x, kernels, weight):
                edges = replace(graph.edges, weight=weight * graph.edges.weight)
                return function(graph._replace(nodes=x, edges=edges), kernels, gate)

            value, backward = jax.vjp(run, graph.nodes, kernels, graph.edges.weight)
            return value, *backward(grad)

        return differentiate(messages.relational_sum), differentiate(plain)

    # The first relation has two receivers, so it is summed first. The second has two senders.
    most = np.array([[7, 2], [2, 7], [7, 7]])
    capacity = packing.Capacity(1, 8, 48, (16, 16, 48), *map(tuple, most.T.tolist()))
    rng = np.random.default_rng(0)
    # The last has too many edges to sum, as a layer that changes their relations might leave it.
    for counts in [(0, 0, 0), (16, 0, 31), (16, 16, 16), (0, 0, 48), (1, 1, 1), (30, 9, 0)]:
        relation = np.repeat(np.arange(3), counts)
        edges = np.column_stack([rng.integers(most[relation]), relation])
        x, kernels, grad = (rng.standard_normal(s, np.float32) for s in ((7, 3), (3, 3, 2), (8, 2)))
        graph = packing.pack(collect(x, [7], edges, [len(edges)], 3), np.arange(1), capacity)
        rewired = graph._replace(senders=graph.receivers, receivers=graph.senders)
        for each in (graph, rewired):
            for found, expected in zip(*both(each, kernels, grad), strict=True):
                np.testing.assert_allclose(found, expected, atol=1e-4)


def test_rows_that_repeat_have_the_value_and_gradients_of_a_plain_gather(way):
    rng = np.random.default_rng(0)
    table, kernel, grad = (rng.standard_normal(s, np.float32) for s in ((9, 3), (3, 2), (7, 2)))

    @jax.jit
    def found(rows):
        value, backward = jax.vjp(lambda t, k: once_each(lambda x: x @ k, t, rows), table, kernel)
        return value, *backward(grad)

    for distinct in range(1, 8):
        rows = rng.permutation(np.resize(rng.permutation(9)[:distinct], 7))
        expected = table[rows] @ kernel, np.eye(9)[rows].T @ grad @ kernel.T, table[rows].T @ grad
        for ours, theirs in zip(found(rows), expected, strict=True):
            np.testing.assert_allclose(ours, theirs, atol=1e-5)


def test_bags_have_the_value_and_gradient_of_a_plain_gather(way):
    table, weights = np.random.default_rng(0).normal(size=(2, 3, 2)).astype(np.float32)
    bags = np.array([[1, 1], [2, 1], [0, 0]])
    counts = np.array([[0, 2, 0], [0, 1, 1], [0, 0, 0]])

    @jax.jit
    def both(table):
        value, backward = jax.vjp(lambda table: inputs.embed_bags(table, bags), table)
        return value, backward(weights)[0]

    np.testing.assert_allclose(both(table), [counts @ table, counts.T @ weights], atol=1e-6)

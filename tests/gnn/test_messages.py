"""The CPU's and the accelerators' ways through a step, each against plain gathers."""

from dataclasses import replace

import jax
import numpy as np
import pytest

from graphmind_jax.gnn import inputs, messages, packing
from graphmind_jax.gnn.graphs import collect


@pytest.fixture(params=["cpu", "default"])
def way(request, monkeypatch):
    def chosen(*arguments, **ways):
        return ways[request.param](*arguments)

    monkeypatch.setattr(jax.lax, "platform_dependent", chosen)


def test_a_relational_sum_and_its_gradients(way):
    def plain(graph, kernels):
        chosen = kernels[graph.edges.relation.argmax(axis=1)]
        sent = (graph.nodes[graph.senders][:, None] @ chosen)[:, 0] * graph.edges.weight
        return jax.ops.segment_sum(sent, graph.receivers, len(graph.nodes))

    @jax.jit
    def both(graph, kernels, grad):
        def differentiate(function):
            def run(x, kernels, weight):
                edges = replace(graph.edges, weight=weight * graph.edges.weight)
                return function(graph._replace(nodes=x, edges=edges), kernels)

            value, backward = jax.vjp(run, graph.nodes, kernels, graph.edges.weight)
            return value, *backward(grad)

        return differentiate(messages.relational_sum), differentiate(plain)

    rng, capacity = np.random.default_rng(0), packing.Capacity(1, 8, 64, (64,) * 4)
    # Blocks hold 16 edges here: relations with none, exactly one block, and several.
    for counts in [(0, 0, 0, 0), (16, 0, 33, 1), (17, 17, 17, 13), (0, 0, 0, 64), (1, 1, 1, 1)]:
        relation = np.repeat(np.arange(4), counts)
        edges = np.column_stack([rng.integers(7, size=(len(relation), 2)), relation])
        x, kernels, grad = (rng.standard_normal(s, np.float32) for s in ((7, 3), (4, 3, 2), (8, 2)))
        graph = packing.pack(collect(x, [7], edges, [len(edges)], 4), np.arange(1), capacity)
        for found, expected in zip(*both(graph, kernels, grad), strict=True):
            np.testing.assert_allclose(found, expected, atol=1e-4)


def test_bags_have_the_value_and_gradient_of_a_plain_gather(way):
    table, weights = np.random.default_rng(0).normal(size=(2, 3, 2)).astype(np.float32)
    bags = np.array([[1, 1], [2, 1], [0, 0]])
    counts = np.array([[0, 2, 0], [0, 1, 1], [0, 0, 0]])

    @jax.jit
    def both(table):
        value, backward = jax.vjp(lambda table: inputs.embed_bags(table, bags), table)
        return value, backward(weights)[0]

    np.testing.assert_allclose(both(table), [counts @ table, counts.T @ weights], atol=1e-6)

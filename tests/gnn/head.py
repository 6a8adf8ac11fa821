"""A whole small head on the core: which graph of a group has an edge of relation 1?"""

import contextlib

import flax.linen as nn
import jax
import numpy as np

from graphmind_jax.gnn import devices, inputs, objectives, packing, stack, storage
from graphmind_jax.gnn.config import DeviceConfig, GnnConfig
from graphmind_jax.gnn.graphs import EMPTY, collect
from graphmind_jax.gnn.training import loop
from graphmind_jax.gnn.training.task import Task
from graphmind_jax.gnn.weights import initialiser
from graphmind_jax.system import files

CONFIG = GnnConfig(hidden=8, layers=1, train_epoch=4, batch_size=4, learning_rate=0.03, patience=0)
GROUP, EPOCH = 3, 5


class Scorer(nn.Module):
    config: GnnConfig

    @nn.compact
    def __call__(self, graph, seed=None):
        noise = inputs.noise_of(graph.nodes["identity"], seed)
        x = nn.Dense(self.config.hidden)(graph.nodes["x"])
        graph = graph._replace(nodes=stack.Stack(self.config)(graph._replace(nodes=x), noise))
        return nn.Dense(1)(stack.Readout(self.config)(graph))[:, 0]


def task(config=CONFIG):
    right = np.arange(20 * GROUP) % GROUP == 1
    n_node = 2 + np.arange(len(right)) % 2
    nodes = {"x": np.ones((n_node.sum(), 2), np.float32), "identity": np.arange(n_node.sum())}
    edges = [(0, 1, int(each)) for each in right]
    graphs = collect(nodes, n_node, edges, np.ones(len(right)), 2, globals=right)
    groups = np.arange(len(right)).reshape(-1, GROUP)
    groups[::2, -1] = EMPTY
    network = Scorer(config)
    score = devices.jit(network.apply)

    def loss(params, constants, graph, shared, seed):
        columns = (
            network.apply(params, graph, seed),
            graph.globals[:-1],
            packing.real_graphs(graph),
        )
        grouped = (column.reshape(-1, GROUP) for column in columns)
        return {"ranking": objectives.contrast(config.objective, *grouped)}

    def validate(params, constants):
        scores = np.zeros(len(graphs))
        for slots, pack in packing.packs_of(graphs, np.arange(len(graphs)), 32):
            scores[slots[slots != EMPTY]] = np.asarray(score(params, pack))[slots != EMPTY]
        return {"val_margin": float(scores[right].min() - scores[~right].max())}

    init = initialiser(network, packing.pack_all(graphs))
    return Task(init, None, loss, graphs, groups, None, validate, "val_margin")


def train(out, config=CONFIG, made=None, **hardware):
    hardware = DeviceConfig(steps_per_call=2, **hardware)
    mesh = devices.open_mesh(hardware)
    with files.locked(out) if devices.leads() else contextlib.nullcontext():
        return loop.fit([loop.Member(made or task(config), config, out)], hardware, mesh)[0]


def leaves(out):
    return jax.tree.leaves(storage.read_weights(out))

"""What can be checked of a GPU or a TPU without one: the programs that they would be given."""

import re
from dataclasses import replace

import jax
import numpy as np
import pytest
from jax.sharding import AbstractMesh, AxisType

from graphmind_jax.gnn import devices, packing
from graphmind_jax.gnn.training import update
from graphmind_jax.gnn.training.batching import BatchPlan
from graphmind_jax.selector import inference
from graphmind_jax.selector.network import Network
from graphmind_jax.selector.training.corpus import build_corpus
from graphmind_jax.selector.training.task import task_of
from tests.selector import toys


@pytest.fixture(scope="module")
def steps(prepared, jax_settings):
    """Two seeds' step on four devices, and the serving step: with arguments and loops allowed."""
    config, corpus = toys.TINY, build_corpus(prepared, toys.TINY, toys.WordEncoder().encode)
    task = task_of(corpus, config)
    mesh = AbstractMesh((4,), (devices.AXIS,), axis_types=(AxisType.Auto,))  # As `Mesh` has it.
    batches = BatchPlan(task.graphs, task.examples, config, mesh.size, task.shared).batches(0, 2)
    members = [config, replace(config, seed=1, learning_rate=0.1, temperature=0.2)]
    trainer = update.build_trainer(task.loss, members, 10, mesh)
    state = trainer.init(task.start())
    serve, _ = inference.jitted(Network(config, len(corpus.vocabulary)))
    _, pack = next(packing.packs_of(task.graphs, np.arange(4), 4))
    return {
        "train": (
            trainer.advance,
            ([state] * 2, task.constants, [batches] * 2, np.int32([2, 2])),
            1,
        ),
        "serve": (serve, (task.start(), pack, task.constants.nodes), 0),
    }


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
@pytest.mark.parametrize("name", ["train", "serve"])
def test_a_step_lowers_to_whole_array_operations_and_only_serving_fixes_the_precision(
    steps, name, platform, large_packs
):
    step, arguments, loops = steps[name]
    flat = jax.jit(lambda *leaves: jax.tree.leaves(step(*structure.unflatten(leaves))))
    leaves, structure = jax.tree.flatten(arguments)
    program = jax.export.export(flat, platforms=[platform])(*leaves).mlir_module()
    # In newer JAX a GPU's `cumsum` is one operation, which is exported with a loop to define it.
    program = re.sub(r"(?ms)^  func\.func private @chlo\.scan\.impl.*?^  }", "", program)
    assert not re.search(r"@\w*callback|stablehlo\.(infeed|outfeed|send|recv)", program)
    assert program.count("stablehlo.while") == loops  # Only over the updates of one call.
    products = re.findall(r"stablehlo\.dot_general.*", program)
    assert products and all(("HIGHEST" in product) == (name == "serve") for product in products)
    assert ("all_reduce" in program) == (name == "train")


def test_a_cpu_s_shortcuts_give_an_accelerator_s_gradients_in_bfloat16(prepared, request):
    config = replace(toys.TINY, goal_edges=True, anchor=False, bfloat16=True)
    task = task_of(build_corpus(prepared, config, toys.WordEncoder().encode), config)
    batches = BatchPlan(task.graphs, task.examples, config, 1, task.shared).batches(0, 1)
    graph = jax.tree.map(lambda leaf: leaf[0, 0], batches.graph)
    given = task.start(), task.constants, graph, batches.shared[0], np.uint32(3)

    def gradient():
        step = jax.jit(jax.grad(lambda *given: update.combine(task.loss(*given))[0]))
        return np.concatenate([np.ravel(leaf) for leaf in jax.tree.leaves(step(*given))])

    plain = gradient()
    request.getfixturevalue("large_packs")
    assert np.linalg.norm(gradient() - plain) < 0.03 * np.linalg.norm(plain)

"""The training step, as pure functions: a head's loss over a device mesh, and the optimizer."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import jraph
import numpy as np
import optax
from jax.sharding import Mesh
from jax.sharding import PartitionSpec as P

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.gnn import devices, optimizers
from graphmind_jax.gnn.config import GnnConfig
from graphmind_jax.gnn.objectives import Term
from graphmind_jax.gnn.schedule import Batch

Params = Any
# `loss(params, constants, graph, shared, seed)` on one device's pack. The seed is for
# `inputs.noise_of`; None means no dropout.
Loss = Callable[[Params, Any, jraph.GraphsTuple, Any, jax.Array | None], Mapping[str, Term]]


class TrainState(NamedTuple):
    step: Any
    params: Params
    average: Params  # The moving average of `params`: what is validated and served.
    optimizer: optax.OptState


class Trainer(NamedTuple):
    """`advance(state, constants, batches, count)` takes the first `count` of stacked batches.

    It returns the new state and the figures to log, and consumes the old state.
    """

    init: Callable[[Params], TrainState]
    advance: Any


def init(network: nn.Module, seed: int, *inputs: Any, method: Any = None) -> Params:
    """Fresh weights on the host, from each module's own initialisers."""
    run = jax.jit(lambda seed, *given: network.init(jax.random.key(seed), *given, method=method))
    return jax.device_get(run(np.uint32(seed), *inputs))


def check_shapes(
    folder: object, params: Params, network: nn.Module, *inputs: Any, method: Any = None
) -> None:
    """Refuses stored weights that are not this network's."""
    fresh = jax.eval_shape(lambda *x: network.init(jax.random.key(0), *x, method=method), *inputs)
    if jax.tree.map(np.shape, params) != jax.tree.map(np.shape, fresh):
        raise GraphMindError(f"the weights in {folder} do not fit the settings beside them")


def over_mesh(loss: Loss, mesh: Mesh) -> Callable[..., tuple[jax.Array, dict[str, jax.Array]]]:
    """`total(params, constants, batch, seed)`: the whole batch's loss, and each term's mean."""

    def total(params: Params, constants: Any, batch: Batch, seed: jax.Array | None) -> Any:
        graph = jax.tree.map(lambda leaf: leaf[0], batch.graph)
        terms = loss(params, constants, graph, batch.shared, seed)
        sums = {k: (jnp.where(t.real, t.values, 0).sum(), t.real.sum()) for k, t in terms.items()}
        sums = jax.lax.psum(sums, devices.AXIS) if mesh.size > 1 else sums
        means = {name: value / jnp.maximum(count, 1) for name, (value, count) in sums.items()}
        return sum(term.weight * means[name] for name, term in terms.items()), means

    if mesh.size == 1:  # Summing gradients over one device would still copy them.
        return total
    return jax.shard_map(
        total,
        mesh=mesh,
        in_specs=(P(), P(), Batch(P(devices.AXIS), P()), P()),
        out_specs=P(),
        check_vma=False,  # Layers are written without regard to a mesh.
    )


def build_trainer(loss: Loss, config: GnnConfig, steps: int, mesh: Mesh) -> Trainer:
    optimizer = optimizers.build(config, steps)
    total = over_mesh(loss, mesh)

    def start(params: Params) -> TrainState:
        state = TrainState(np.int32(0), params, params, jax.jit(optimizer.init)(params))
        return jax.tree.map(np.array, state)  # On the host, each with a buffer of its own.

    def update(state: TrainState, constants: Any, batch: Batch) -> tuple[TrainState, jax.Array]:
        seed = state.step.astype(jnp.uint32) + np.uint32(config.seed * 0x9E3779B9 % 2**32)
        differentiate = jax.value_and_grad(total, has_aux=True)
        (value, _), grads = differentiate(state.params, constants, batch, seed)
        updates, moments = optimizer.update(grads, state.optimizer, state.params)
        params = optax.apply_updates(state.params, updates)
        # The average forgets quickly at first, or a short run would keep its random start.
        decay = jnp.minimum(config.averaging, state.step / (state.step + 10))
        average = optax.incremental_update(params, state.average, 1 - decay)
        return TrainState(state.step + 1, params, average, moments), value

    def advance(
        state: TrainState, constants: Any, batches: Batch, count: jax.Array
    ) -> tuple[TrainState, dict[str, jax.Array]]:
        def body(index: jax.Array, carry: tuple[TrainState, jax.Array]) -> Any:
            batch = jax.tree.map(lambda leaf: leaf[index], batches)
            state, value = update(carry[0], constants, batch)
            return state, carry[1] + value

        # Unlike `lax.scan`, this takes the short call that ends an epoch without recompiling.
        state, losses = jax.lax.fori_loop(0, count, body, (state, jnp.float32(0)))
        rate = optimizers.learning_rates(config, steps)(state.step - 1)
        return state, {"loss": losses / count, "learning_rate": jnp.asarray(rate)}

    return Trainer(start, devices.jit(advance, donate_argnums=0))


def place_batches(batches: Batch, mesh: Mesh) -> Batch:
    """Sends each device its shard of stacked batches."""
    graph = devices.place(batches.graph, mesh, P(None, devices.AXIS))
    return Batch(graph, devices.place(batches.shared, mesh))

"""The training step, as pure functions: the loss over a device mesh, and the optimiser."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import jraph
import numpy as np
import optax
from jax.sharding import Mesh
from jax.sharding import PartitionSpec as P

from graphmind_jax.selector import losses
from graphmind_jax.selector.config import SelectorConfig
from graphmind_jax.selector.corpus import Batch, Constants
from graphmind_jax.selector.devices import AXIS, place
from graphmind_jax.selector.network import Network, Params
from graphmind_jax.selector.packing import EMPTY


class TrainState(NamedTuple):
    step: Any
    params: Params
    average: Params  # The moving average of `params`: what is validated and served.
    optimizer: optax.OptState


class Trainer(NamedTuple):
    """`advance(state, constants, batches, count)` takes the first `count` of stacked batches.

    It returns the new state and each step's loss, and consumes the old state.
    """

    init: Callable[[Params], TrainState]
    advance: Any


def learning_rates(config: SelectorConfig, steps: int) -> optax.Schedule:
    warmup = steps // 20
    peak = config.learning_rate
    return optax.warmup_cosine_decay_schedule(peak / 20, peak, warmup, steps, peak / 20)


def build_loss(network: Network, slices: tuple[int, ...], mesh: Mesh) -> Callable[..., jax.Array]:
    """`loss(params, constants, batch, seed)` over all devices. With no seed, no dropout."""
    return jax.shard_map(
        functools.partial(_loss, network, slices),
        mesh=mesh,
        in_specs=(P(), P(), Batch(P(AXIS), P()), P()),
        out_specs=P(),
        check_vma=False,  # The network's loops are written without regard to a mesh.
    )


def build_trainer(network: Network, slices: tuple[int, ...], steps: int, mesh: Mesh) -> Trainer:
    config = network.config
    optimizer = optax.chain(
        optax.clip_by_global_norm(1.0),
        optax.adamw(
            learning_rates(config, steps),
            b2=0.99,
            weight_decay=config.weight_decay,
            mask=lambda params: jax.tree.map(lambda leaf: leaf.ndim > 1, params),
        ),
    )
    loss = build_loss(network, slices, mesh)

    def init(params: Params) -> TrainState:
        # On the host, with buffers of their own, as donation needs.
        shapes = jax.eval_shape(optimizer.init, params)
        moments = jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), shapes)
        return TrainState(np.int32(0), params, jax.tree.map(np.copy, params), moments)

    def update(state: TrainState, constants: Constants, batch: Batch) -> tuple[TrainState, Any]:
        seed = state.step.astype(jnp.uint32) + np.uint32(config.seed * 0x9E3779B9 % 2**32)
        value, grads = jax.value_and_grad(loss)(state.params, constants, batch, seed)
        updates, moments = optimizer.update(grads, state.optimizer, state.params)
        params = optax.apply_updates(state.params, updates)
        # The average forgets quickly at first, or a short run would keep its random start.
        decay = jnp.minimum(config.averaging, state.step / (state.step + 10))
        average = optax.incremental_update(params, state.average, 1 - decay)
        return TrainState(state.step + 1, params, average, moments), value

    def advance(
        state: TrainState, constants: Constants, batches: Batch, count: jax.Array
    ) -> tuple[TrainState, jax.Array]:
        def body(index: jax.Array, carry: tuple[TrainState, jax.Array]) -> Any:
            batch = jax.tree.map(lambda leaf: leaf[index], batches)
            state, value = update(carry[0], constants, batch)
            return state, carry[1].at[index].set(value)

        # Unlike `lax.scan`, this takes the short call that ends an epoch without recompiling.
        return jax.lax.fori_loop(0, count, body, (state, jnp.zeros(len(batches.candidates))))

    return Trainer(init, jax.jit(advance, donate_argnums=0))


def place_batches(batches: Batch, mesh: Mesh) -> Batch:
    """Sends each device its shard of stacked batches."""
    return Batch(place(batches.shards, mesh, P(None, AXIS)), place(batches.candidates, mesh))


def _loss(
    network: Network,
    slices: tuple[int, ...],
    params: Params,
    constants: Constants,
    batch: Batch,
    seed: jax.Array | None,
) -> jax.Array:
    """The mean loss of the whole batch, from one device's shard."""
    config = network.config
    graph, labels, lookahead = jax.tree.map(lambda leaf: leaf[0], batch.shards)
    apply: Any = functools.partial(network.apply, params)
    states, node_logits = apply(graph, constants.nodes, slices, seed, method="states")
    rows = jax.tree.map(lambda table: table[batch.candidates], constants.theorems)
    logits = states @ apply(rows, method="theorems").T / config.temperature

    def operations(theorems: jax.Array) -> jax.Array:
        return jnp.where(theorems == EMPTY, EMPTY, constants.groups[theorems])

    def mean(values: jax.Array, real: jax.Array) -> jax.Array:
        return jax.lax.psum(jnp.where(real, values, 0).sum(), AXIS) / jax.lax.psum(real.sum(), AXIS)

    values = losses.info_nce(logits, labels, batch.candidates)
    if config.operation_weight:
        by_operation = losses.info_nce(logits, operations(labels), operations(batch.candidates))
        values += config.operation_weight * by_operation
    total = mean(values, labels != EMPTY)
    if config.lookahead_weight:
        by_node = losses.lookahead_loss(node_logits, lookahead)
        total += config.lookahead_weight * mean(by_node, jraph.get_node_padding_mask(graph))
    return total

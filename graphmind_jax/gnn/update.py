"""The training step, as pure functions: a head's loss over a device mesh, and the optimizer."""

import functools
from collections.abc import Callable, Mapping, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import jraph
import numpy as np
import optax
from jax.sharding import Mesh
from jax.sharding import PartitionSpec as P
from jax.tree_util import keystr

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.gnn import devices, optimizers
from graphmind_jax.gnn.batching import Batch
from graphmind_jax.gnn.config import GnnConfig
from graphmind_jax.gnn.objectives import Term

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
    """`advance(states, constants, batches, count)` takes the first `count` of stacked batches.

    `states` and `batches` have an entry for each seed. It returns the new states and each one's
    figures to log, and consumes the old states.
    """

    init: Callable[[Params], TrainState]
    advance: Any


def initialiser(network: nn.Module, *inputs: Any, method: Any = None) -> Callable[..., Params]:
    """From a key to fresh weights, by each module's own initialisers."""
    run = jax.jit(lambda key, *given: network.init(key, *given, method=method))
    return lambda key: run(key, *inputs)


def check_shapes(
    folder: object, params: Params, network: nn.Module, *inputs: Any, method: Any = None
) -> None:
    """Refuses stored weights that are not this network's."""
    fresh = jax.eval_shape(lambda *x: network.init(jax.random.key(0), *x, method=method), *inputs)
    check_fit(f"the weights in {folder}", params, fresh)


def check_fit(subject: str, params: Params, wanted: Params) -> None:
    """Names the first weight that one tree lacks, or has in another shape."""
    given, needed = (
        {keystr(path, simple=True, separator="/"): leaf.shape for path, leaf in flat}
        for flat in map(jax.tree.leaves_with_path, (params, wanted))
    )
    for name in sorted(given.keys() | needed.keys()):
        if given.get(name) != needed.get(name):
            raise GraphMindError(
                f"{subject} do not fit the settings: {name} is {given.get(name, 'absent')}, "
                f"and should be {needed.get(name, 'absent')}"
            )


def combine(
    terms: Mapping[str, Term], over: str | None = None
) -> tuple[jax.Array, dict[str, jax.Array]]:
    """The loss, and each term's mean; with `over`, across the devices of that axis."""
    sums = {k: (jnp.where(t.real, t.values, 0).sum(), t.real.sum()) for k, t in terms.items()}
    sums = jax.lax.psum(sums, over) if over else sums
    means = {name: value / jnp.maximum(count, 1) for name, (value, count) in sums.items()}
    return jnp.asarray(sum(term.weight * means[name] for name, term in terms.items())), means


def over_mesh(loss: Loss, mesh: Mesh) -> Callable[..., tuple[jax.Array, dict[str, jax.Array]]]:
    """`total(params, constants, batch, seed)`: the whole batch's loss, and each term's mean."""

    def total(params: Params, constants: Any, batch: Batch, seed: jax.Array | None) -> Any:
        graph = jax.tree.map(lambda leaf: leaf[0], batch.graph)
        terms = loss(params, constants, graph, batch.shared, seed)
        return combine(terms, devices.AXIS if mesh.size > 1 else None)

    if mesh.size == 1:  # Summing gradients over one device would still copy them.
        return total
    return jax.shard_map(
        total,
        mesh=mesh,
        in_specs=(P(), P(), Batch(P(devices.AXIS), P()), P()),
        out_specs=P(),
        check_vma=False,  # Layers are written without regard to a mesh.
    )


def build_trainer(
    loss: Loss,
    config: GnnConfig,
    steps: int,
    mesh: Mesh,
    seeds: Sequence[int] = (),
    in_turn: bool = False,
) -> Trainer:
    """Several `seeds` share one program: under `vmap` or, `in_turn`, one after another."""
    optimizer = optimizers.build(config, steps)
    total = over_mesh(loss, mesh)
    salts = np.array([seed * 0x9E3779B9 % 2**32 for seed in seeds or [config.seed]], np.uint32)

    def start(params: Params) -> TrainState:
        state = TrainState(np.int32(0), params, params, jax.jit(optimizer.init)(params))
        return jax.tree.map(np.array, state)  # On the host, each with a buffer of its own.

    def update(
        state: TrainState, constants: Any, batch: Batch, salt: Any
    ) -> tuple[TrainState, jax.Array]:
        seed = state.step.astype(jnp.uint32) + salt
        differentiate = jax.value_and_grad(total, has_aux=True)
        (value, _), grads = differentiate(state.params, constants, batch, seed)
        updates, moments = optimizer.update(grads, state.optimizer, state.params)
        params = optax.apply_updates(state.params, updates)
        # The average forgets quickly at first, or a short run would keep its random start.
        decay = jnp.minimum(config.averaging, state.step / (state.step + 10))
        average = optax.incremental_update(params, state.average, 1 - decay)
        return TrainState(state.step + 1, params, average, moments), value

    def run(
        constants: Any, count: jax.Array, state: TrainState, batches: Batch, salt: Any
    ) -> tuple[TrainState, dict[str, jax.Array]]:
        def body(index: jax.Array, carry: tuple[TrainState, jax.Array]) -> Any:
            batch = jax.tree.map(lambda leaf: leaf[index], batches)
            state, value = update(carry[0], constants, batch, salt)
            return state, carry[1] + value

        # Unlike `lax.scan`, this takes the short call that ends an epoch without recompiling.
        state, losses = jax.lax.fori_loop(0, count, body, (state, jnp.float32(0)))
        rate = optimizers.learning_rates(config, steps)(state.step - 1)
        return state, {"loss": losses / count, "learning_rate": jnp.asarray(rate)}

    def advance(
        states: Sequence[TrainState], constants: Any, batches: Sequence[Batch], count: jax.Array
    ) -> Any:
        member = functools.partial(run, constants, count)
        if len(states) == 1:
            found = [member(states[0], batches[0], salts[0])]
        else:
            stacked = [jax.tree.map(lambda *x: jnp.stack(x), *each) for each in (states, batches)]
            if in_turn:
                together = jax.lax.map(lambda own: member(*own), (*stacked, salts))
            else:
                together = jax.vmap(member)(stacked[0], stacked[1], salts)
            found = [jax.tree.map(itemgetter(k), together) for k in range(len(states))]
        return tuple(map(list, zip(*found, strict=True)))

    return Trainer(start, jax.jit(advance, donate_argnums=0))


def place_batches(batches: Batch, mesh: Mesh) -> Batch:
    """Sends each device its shard of stacked batches."""
    graph = devices.place(batches.graph, mesh, P(None, devices.AXIS))
    return Batch(graph, devices.place(batches.shared, mesh))

"""The training step, as pure functions: a head's loss over a device mesh, and the optimizer."""

import functools
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from operator import itemgetter
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.sharding import Mesh
from jax.sharding import PartitionSpec as P

from graphmind_jax.gnn import devices, optimizers
from graphmind_jax.gnn.config import VARIABLE, GnnConfig
from graphmind_jax.gnn.objectives import Term
from graphmind_jax.gnn.training.batching import Batch
from graphmind_jax.gnn.weights import Params

# `loss(params, constants, graph, shared, seed)` on one device's pack. The seed is for
# `inputs.noise_of`; None means no dropout. Where members differ in `temperature`, it is a keyword.
Loss = Callable[..., Mapping[str, Term]]


class TrainState(NamedTuple):
    step: Any
    params: Params
    average: Params  # The moving average of `params`: what is validated and served.
    optimizer: optax.OptState


class Trainer(NamedTuple):
    """`advance(states, constants, batches, counts)` takes the first few of stacked batches.

    `states`, `batches` and `counts` have an entry for each member. The counts are equal, or 0 for
    a member that has ended, whose state is not read again. It returns the new states and each
    one's figures to log, and consumes the old states.
    """

    init: Callable[[Params], TrainState]
    advance: Any


def combine(
    terms: Mapping[str, Term], over: str | None = None
) -> tuple[jax.Array, dict[str, jax.Array]]:
    """The loss, and each term's mean; with `over`, across the devices of that axis."""
    sums = {k: (jnp.where(t.real, t.values, 0).sum(), t.real.sum()) for k, t in terms.items()}
    sums = jax.lax.psum(sums, over) if over else sums
    means = {name: value / jnp.maximum(count, 1) for name, (value, count) in sums.items()}
    return jnp.asarray(sum(term.weight * means[name] for name, term in terms.items())), means


def over_mesh(loss: Loss, mesh: Mesh) -> Callable[..., tuple[jax.Array, dict[str, jax.Array]]]:
    """`total(params, constants, batch, seed, keywords)`: the batch's loss, and its terms."""

    def total(params: Params, constants: Any, batch: Batch, seed: Any, keywords: Any) -> Any:
        graph = jax.tree.map(lambda leaf: leaf[0], batch.graph)
        terms = loss(params, constants, graph, batch.shared, seed, **keywords)
        return combine(terms, devices.AXIS if mesh.size > 1 else None)

    if mesh.size == 1:  # Summing gradients over one device would still copy them.
        return total
    return jax.shard_map(
        total,
        mesh=mesh,
        in_specs=(P(), P(), Batch(P(devices.AXIS), P()), P(), P()),
        out_specs=P(),
        check_vma=False,  # Layers are written without regard to a mesh.
    )


def build_trainer(
    loss: Loss, configs: Sequence[GnnConfig], steps: int, mesh: Mesh, threads: int = 0
) -> Trainer:
    """One program for members whose configs differ only in what is `VARIABLE`.

    Several run under `vmap`; or with `threads`, each calls the program by itself.
    """
    config, total = configs[0], over_mesh(loss, mesh)
    settings = _what_differs(configs)

    def start(params: Params) -> TrainState:
        moments = jax.jit(optimizers.build(config, steps).init)(params)
        state = TrainState(np.int32(0), params, params, moments)
        return jax.tree.map(np.array, state)  # On the host, each with a buffer of its own.

    def update(
        state: TrainState, constants: Any, batch: Batch, own: dict[str, Any]
    ) -> tuple[TrainState, jax.Array]:
        seed = state.step.astype(jnp.uint32) + own["salt"]
        keywords = {name: own[name] for name in own.keys() & {"temperature"}}
        differentiate = jax.value_and_grad(total, has_aux=True)
        (value, _), grads = differentiate(state.params, constants, batch, seed, keywords)
        optimizer = optimizers.build(config, steps, **own)
        updates, moments = optimizer.update(grads, state.optimizer, state.params)
        params = optax.apply_updates(state.params, updates)
        # The average forgets quickly at first, or a short run would keep its random start.
        decay = jnp.minimum(config.averaging, state.step / (state.step + 10))
        average = optax.incremental_update(params, state.average, 1 - decay)
        return TrainState(state.step + 1, params, average, moments), value

    def run(
        constants: Any, count: jax.Array, state: TrainState, batches: Batch, own: Any
    ) -> tuple[TrainState, dict[str, jax.Array]]:
        def body(index: jax.Array, carry: tuple[TrainState, jax.Array]) -> Any:
            batch = jax.tree.map(lambda leaf: leaf[index], batches)
            state, value = update(carry[0], constants, batch, own)
            return state, carry[1] + value

        # Unlike `lax.scan`, this takes the short call that ends an epoch without recompiling.
        state, losses = jax.lax.fori_loop(0, count, body, (state, jnp.float32(0)))
        peak = own.get("learning_rate", config.learning_rate)
        rate = optimizers.learning_rates(peak, steps)(state.step - 1)
        return state, {"loss": losses / count, "learning_rate": jnp.asarray(rate)}

    def advance(states: Any, constants: Any, batches: Any, counts: jax.Array) -> Any:
        member = functools.partial(run, constants, counts.max())
        if len(states) == 1:
            found = [member(states[0], batches[0], settings[0])]
        else:
            together = jax.vmap(member)(*map(_stacked, (states, batches, settings)))
            found = [jax.tree.map(itemgetter(k), together) for k in range(len(states))]
        return tuple(map(list, zip(*found, strict=True)))

    if len(configs) == 1 or not threads:
        return Trainer(start, jax.jit(advance, donate_argnums=0))

    alone = jax.jit(run, donate_argnums=2)
    compiled: list[Any] = []

    def side_by_side(states: Any, constants: Any, batches: Any, counts: jax.Array) -> Any:
        members = [*zip(np.asarray(devices.local(counts)), states, batches, settings, strict=True)]
        if not compiled:  # Here, or each thread would compile it.
            compiled.append(alone.lower(constants, *members[0]).compile())

        def work(member: Any) -> Any:
            return jax.block_until_ready(compiled[0](constants, *member))

        with ThreadPoolExecutor(threads) as pool:
            return tuple(map(list, zip(*pool.map(work, members), strict=True)))

    return Trainer(start, side_by_side)


def place_batches(batches: Batch, mesh: Mesh) -> Batch:
    """Sends each device its shard of stacked batches, which hold only this process's shards."""
    return Batch(devices.place_shards(batches.graph, mesh), devices.place(batches.shared, mesh))


def _what_differs(configs: Sequence[GnnConfig]) -> list[dict[str, Any]]:
    """For each member. A setting that all share stays a constant of the program."""
    varied = [n for n in VARIABLE if n != "seed" and len({vars(c).get(n) for c in configs}) > 1]
    return [
        {"salt": np.uint32(each.seed * 0x9E3779B9 % 2**32)}
        | {name: np.float32(getattr(each, name)) for name in varied}
        for each in configs
    ]


def _stacked(trees: Sequence[Any]) -> Any:
    return jax.tree.map(lambda *leaves: jnp.stack(leaves), *trees)

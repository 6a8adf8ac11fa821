"""Proofs as a task. At each state, every step that is ready counts as right."""

import dataclasses
import functools
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import jraph
import numpy as np
import optax

from graphmind_jax.core.graph import Chain, ReasoningGraph, Step, Theorem
from graphmind_jax.domains.text import arrays, layout, network
from graphmind_jax.domains.text.arrays import LIBRARY, NO_RULE, NOTHING, REJECT
from graphmind_jax.domains.text.config import StepsConfig
from graphmind_jax.domains.text.network import Network
from graphmind_jax.gnn import devices, inputs, packing
from graphmind_jax.gnn.graphs import Graphs
from graphmind_jax.gnn.objectives import Term, contrast
from graphmind_jax.gnn.training.task import Task
from graphmind_jax.gnn.training.tuning import most_examples
from graphmind_jax.gnn.weights import Params, initialiser
from graphmind_jax.selector import model
from graphmind_jax.selector.graph.states import Lookup
from graphmind_jax.selector.kinds import Learning, Tasks
from graphmind_jax.selector.training.corpus import Constants
from graphmind_jax.selector.training.task import detach, with_texts
from graphmind_jax.theorems.assembly import library_usage

_SPARED = 16  # The most parts of ready steps that are never taught as wrong.
_LEAST_PROBLEMS = 3  # A word is a feature only if this many problems contain it.
_VALIDATION_BATCH = 64


class Targets(NamedTuple):
    """A state's labels, in the choices of `arrays`. All are `NOTHING` where the proof is done."""

    taken: Any  # [L]: the proof's own next step.
    right: Any  # [L, any]: the next choices of all ready steps that begin as it has so far.
    spared: Any  # [_SPARED]
    has_begun: Any  # Whether the state has a conclusion.


def tasks(learning: Learning, config: StepsConfig) -> Tasks:
    prepared, embed = learning.prepared, learning.embed
    domain, library = prepared.open_domain(), prepared.library
    places = {theorem.id: LIBRARY + place for place, theorem in enumerate(library.theorems)}
    train, held = (list(_states(chains)) for chains in (prepared.train, prepared.validation))
    states = [domain.lay_out(graph.before(at), library, config) for graph, at in train + held]
    taught = [library.by_id[name] for name in library_usage(prepared.train)]
    whole = (s for s, (graph, at) in zip(states, train, strict=False) if at == len(graph.steps))
    vocabulary = inputs.build_vocabulary(
        (sorted({word for bag in state.features for word in bag}) for state in whole),
        config.vocabulary,
        _LEAST_PROBLEMS,
        [*learning.known, *_telling(taught)],
    )
    lookup = Lookup(vocabulary, embed, embed(states[0].texts[:1]).shape[1], arrays.BAG_WIDTH)
    graphs, tables = arrays.tabulate(states, lookup, config)
    tables = tables._replace(bags=tables.bags[:, : max(1, (tables.bags > 0).sum(axis=1).max())])
    labels = [_targets(graph, at, places, config) for graph, at in train + held]
    widest = max(len(choices) for each in labels for choices in each.right)
    labels = [each._replace(right=[_padded(r, widest) for r in each.right]) for each in labels]
    targets = Targets(*(np.array(column, np.int32) for column in zip(*labels, strict=True)))
    depth = (targets.taken != NOTHING).sum(axis=1).max()
    targets = targets._replace(taken=targets.taken[:, :depth], right=targets.right[:, :depth])
    return functools.partial(
        _task,
        dataclasses.replace(graphs, globals=targets),
        Constants(tables, arrays.theorem_tables(library.theorems, lookup), None),
        vocabulary,
        np.array(sorted(places[each.id] - LIBRARY for each in taught), int),
        len(library.theorems),
        len(train),
        max(len(state.texts) for state in states),
    )


def _task(
    graphs: Graphs,
    constants: Constants,
    vocabulary: np.ndarray,
    taught: np.ndarray,
    size: int,
    split: int,
    room: int,
    config: StepsConfig,
) -> Task:
    net = Network(config, len(vocabulary))
    everything = np.arange(size) if size else np.array([NOTHING])
    is_last = graphs.globals.taken[:, 0] == NOTHING  # Of its proof's states.
    problems = is_last.cumsum() - is_last
    positives = most_examples(config, problems[:split]) * graphs.globals.right[0].size
    slots = max(1, min(size, positives + config.negatives))
    held = np.arange(split, len(graphs))

    def candidates(states: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        # A theorem that is only ever a negative would learn to lose everywhere.
        right = graphs.globals.right[states] - LIBRARY
        return model.draw_candidates(right, taught, config.negatives, slots, rng)

    def walk(params: Params, *given: Any, **keywords: Any) -> Any:
        return net.apply(params, *given, method=_follow, room=room, **keywords)

    def loss(
        params: Params, constants: Any, graph: Any, drawn: Any, seed: Any, **keywords: Any
    ) -> Any:
        return _terms(config, graph, *walk(params, constants, graph, drawn, seed, **keywords))

    def logits(params: Params, constants: Constants, graph: jraph.GraphsTuple) -> jax.Array:
        """For each state, the scores of its first choice: its nodes, then the theorems."""
        choices, _ = walk(params, constants, graph, everything, None)
        return jnp.where(choices.offered, choices.logits, -1e4)[:-1, 0, :-2]

    @devices.jit
    def figures(params: Params, constants: Constants, graph: jraph.GraphsTuple) -> Any:
        return _figures(graph, *walk(params, constants, graph, everything, None))

    packs = [pack for _, pack in packing.packs_of(graphs, held, _VALIDATION_BATCH)]

    def validate(params: Params, constants: Constants) -> dict[str, float]:
        found = jax.device_get([figures(params, constants, pack) for pack in packs])
        totals = jax.tree.map(lambda *parts: sum(parts), *found)
        means = {name: float(total / max(count, 1)) for name, (total, count) in totals.items()}
        return means | {"val_chance": math.exp(-means["val_loss"])}  # A geometric mean.

    _, example = next(packing.packs_of(graphs, np.arange(1), 1))
    task = Task(
        init=initialiser(
            net, constants, example, everything, None, method=functools.partial(_follow, room=room)
        ),
        constants=constants,
        loss=loss,
        graphs=graphs,
        examples=np.arange(split),
        shared=candidates,
        validate=validate if packs else None,
        score="val_chance" if packs else "",
        extras={"vocabulary": vocabulary},
        logits=logits,
        held_out=(lambda: (graphs, held)) if packs else None,
        detach=detach,
    )
    return with_texts(task, problems)


class Choices(NamedTuple):
    """Each [G, rows, columns]. The first L rows follow the proof, and the others a wrong choice."""

    logits: Any
    offered: Any
    positive: Any


def _follow(
    net: Network,
    constants: Constants,
    graph: jraph.GraphsTuple,
    drawn: Any,
    seed: Any,
    room: int,
    temperature: Any = None,
) -> tuple[Choices, jax.Array]:
    """Spells the proof's own step. Beside each choice it makes a wrong one, to be rejected."""
    gold, rows = graph.globals, jax.tree.map(lambda table: table[drawn], constants.theorems)
    encoded = net.encode(graph, constants.nodes, rows, drawn, room, seed, temperature)
    codes, partial = encoded.codes[None], net.begin(encoded)
    is_spared = (gold.spared[:, :, None] == codes[None]).any(axis=1)
    goes_on = ~network.ends_step(codes, net.config) & (codes != REJECT)
    noise = inputs.noise_of(graph.nodes.identity[encoded.slots[:, 0]], seed)
    followed, astray, is_astray = [], [], None
    for depth in range(gold.taken.shape[1]):
        options = net.options(encoded, partial, depth)
        is_step = (gold.taken[:, depth, None] != NOTHING) & (graph.n_node[:, None] > 0)
        right = (gold.right[:, depth, :, None] == codes[None]).any(axis=1) & is_step
        offered = options.offered[:, 0]
        followed.append(Choices(options.logits[:, 0], offered, right & offered))
        if is_astray is not None:
            rejected = (codes == REJECT) & is_astray
            astray.append(Choices(options.logits[:, 1], options.offered[:, 1], rejected))
        wrong = offered & goes_on & ~right & ~is_spared & is_step
        # Half the network's own preference, so that both likely and unlikely slips are met.
        liking = options.logits[:, 0] / 2 + inputs.gumbel(noise, 100 + depth, codes.shape[1])
        own = (gold.taken[:, depth, None] == codes).argmax(axis=1)
        columns = jnp.stack([own, jnp.where(wrong, liking, -jnp.inf).argmax(axis=1)], axis=1)
        partial = net.take(encoded, partial, options, jnp.zeros_like(columns), columns)
        is_astray = wrong.any(axis=1, keepdims=True)
    return jax.tree.map(lambda *r: jnp.stack(r, axis=1), *followed, *astray), net.stop(encoded)


def _terms(config: StepsConfig, graph: Any, choices: Choices, stop: jax.Array) -> dict[str, Term]:
    """InfoNCE (eq. 13) on each choice, and our terms for rejecting and for stopping."""
    gold, depth = graph.globals, graph.globals.taken.shape[1]

    def term(rows: slice, weight: float) -> Term:
        logits, offered, positive = (each[:, rows].reshape(-1, each.shape[2]) for each in choices)
        return contrast(config.objective, logits, positive, offered, weight)

    is_done = (gold.taken[:, 0] == NOTHING).astype(stop.dtype)
    stopping = optax.sigmoid_binary_cross_entropy(stop, is_done)
    return {
        "choice": term(slice(depth), 1.0),
        "reject": term(slice(depth, None), 0.5),
        "stop": Term(stopping, gold.has_begun > 0, 0.25),
    }


def _figures(graph: Any, choices: Choices, stop: jax.Array) -> dict[str, tuple[Any, Any]]:
    """Sums and counts. `val_top1` is the share of steps in which every choice is right."""
    gold, depth = graph.globals, graph.globals.taken.shape[1]
    logits, offered, positive = (each[:, :depth] for each in choices)
    chances = jnp.exp(network.log_chances(network.Options(logits, offered, None)))
    is_choice, is_step = positive.any(axis=2), positive.any(axis=(1, 2))
    chance = jnp.where(is_choice, (chances * positive).sum(axis=2), 1).prod(axis=1)
    is_best = jnp.take_along_axis(positive, chances.argmax(axis=2, keepdims=True), axis=2)[..., 0]
    found = {
        "val_loss": (-jnp.log(jnp.maximum(chance, 1e-30)), is_step),
        "val_top1": ((is_best | ~is_choice).all(axis=1), is_step),
        "val_stop_accuracy": ((stop > 0) == (gold.taken[:, 0] == NOTHING), gold.has_begun > 0),
    }
    return {name: ((values * real).sum(), real.sum()) for name, (values, real) in found.items()}


def _telling(theorems: Sequence[Theorem]) -> list[int]:
    """The features that tell theorems apart. With the common ones, all start out nearly alike."""
    counts = Counter(word for each in theorems for word in layout.theorem_features(each))
    return [word for word, count in counts.items() if count <= max(1, len(theorems) / 4)]


def _states(chains: Sequence[Chain]) -> Iterator[tuple[ReasoningGraph, int]]:
    """A proof with each of its steps' numbers, and then its length. A step left out has none."""
    for graph in (chain.graph for chain in chains):
        yield from ((graph, at) for at, step in enumerate(graph.steps) if _is_labelled(step))
        yield graph, len(graph.steps)


def _is_labelled(step: Step) -> bool:
    return bool(step.theorem) or not step.guessed


def _targets(
    graph: ReasoningGraph, at: int, places: Mapping[str, int], config: StepsConfig
) -> Targets:
    depth, facts = network.depth_of(config), graph.before(at).facts
    own = {theorem.id: node for node, theorem in enumerate(graph.theorems, len(facts))}
    texts = dict(enumerate([*facts, *(theorem.statement for theorem in graph.theorems)]))
    ready = [
        arrays.spelled(
            graph.premises_of(step),
            own.get(step.theorem, places.get(step.theorem, NO_RULE)),
            config,
        )
        for step in filter(_is_labelled, graph.ready(at))
    ]
    taken = ready[0][:depth] if ready else ()

    def alike(choices: Sequence[int]) -> list[int]:
        """With every node that says the same."""
        said = {texts[choice] for choice in choices if choice in texts}
        return [*dict.fromkeys([*choices, *(n for n in texts if texts[n] in said)])]

    right = [
        [each[n] for each in ready if n < len(each) and each[:n] == taken[:n] and n < len(taken)]
        for n in range(depth)
    ]
    spared = [choice for each in ready for choice in each]
    return Targets(
        _padded(taken, depth),
        [alike(each) for each in right],
        _padded(alike(spared), _SPARED),
        at > 0,
    )


def _padded(choices: Sequence[int], size: int) -> list[int]:
    return [*choices, *[NOTHING] * size][:size]

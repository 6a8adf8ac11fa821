"""What a user's own parts compute, recorded so that a change is noticed.

The record is a digest of the traced program. So it follows helpers, constants, keywords and
initialisers, and ignores comments and the rest of the file.
"""

import dataclasses
import hashlib
import importlib.metadata
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeVar

import flax.errors
import jax
import jax.extend.core
import numpy as np

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.gnn import objectives, optimizers, packing, parts, stack
from graphmind_jax.gnn.config import GnnConfig
from graphmind_jax.gnn.graphs import Graphs, collect
from graphmind_jax.system.progress import say

C = TypeVar("C", bound=GnnConfig)
Code = Mapping[str, Mapping[str, str]]  # For each kind of part that is not a built-in.

_LIBRARIES = ("jax", "flax", "optax", "jraph", "graphmind-jax")  # Each can change a trace.


def describe(config: GnnConfig, relations: int, edge_features: int = 0) -> Code:
    """The record for a manifest. It refuses a part that cannot be loaded or does not fit."""
    code = _describe(config, parts.BUILT_IN, relations, edge_features)
    parts.allow(*(getattr(config, kind) for kind in code))  # The user has just asked for these.
    return code


def with_params(code: Code, config: GnnConfig, init: Any) -> Code:
    """Adds what the optimizer does to the real parameters, which it may tell apart by name."""
    if "optimizer" not in code:
        return code
    params = jax.eval_shape(init, jax.random.key(0))
    return {**code, "optimizer": {**code["optimizer"], "update": _digest(_update(config), params)}}


def changes(recorded: Code, current: Code) -> list[str]:
    """The parts that kept their name and now compute something else, in words."""
    found = []
    for kind, now in current.items():
        before = recorded.get(kind, now)
        digests = {"trace", "update"} & before.keys() & now.keys()
        if before["name"] == now["name"] and any(before[key] != now[key] for key in digests):
            if before["libraries"] == now["libraries"]:
                found.append(f"other code for the {kind} {now['name']}")
            else:
                say(
                    f"note: cannot tell whether the {kind} {now['name']} has changed, "
                    f"since it was recorded under {before['libraries']}"
                )
    return found


def verify(
    folder: object,
    config: C,
    recorded: Code,
    relations: int,
    edge_features: int = 0,
    kinds: Iterable[str] = ("layer", "readout"),
) -> C:
    """A stored config whose parts of these `kinds` are allowed, and as they were."""
    admitted = {kind: parts.admit(kind, getattr(config, kind), folder) for kind in kinds}
    for kind, namesakes in admitted.items():
        for name in namesakes:
            config = dataclasses.replace(config, **{kind: name})  # type: ignore[arg-type]
            changed = changes(recorded, _describe(config, [kind], relations, edge_features))
            if not changed:
                break
        else:
            raise GraphMindError(
                f"{folder} was trained with {changed[0]}: restore it, or train again"
            )
    return config


def example_graphs(width: int, relations: int, edge_features: int = 0) -> Graphs:
    """Four small random graphs. One has a single node and no edge."""
    rng = np.random.default_rng(0)
    n_node = np.array([5, 1, 7, 3])
    n_edge = np.array([9, 0, 14, 4]) * (relations > 0)
    ends = rng.integers(np.repeat(n_node, n_edge)[:, None], size=(n_edge.sum(), 2))
    edges = np.column_stack([ends, np.arange(len(ends)) % max(relations, 1)])
    nodes = rng.standard_normal((n_node.sum(), width), np.float32)
    features = rng.standard_normal((len(ends), edge_features), np.float32)
    return collect(
        nodes, n_node, edges, n_edge, relations, None, features if edge_features else None
    )


def _describe(config: GnnConfig, kinds: Iterable[str], relations: int, edge_features: int) -> Code:
    return {
        kind: {
            "name": str(name),
            "trace": _digest(*_program(kind, config, relations, edge_features)),
            "libraries": ", ".join(f"{each} {_version(each)}" for each in _LIBRARIES),
        }
        for kind in kinds
        if (name := getattr(config, kind)) not in parts.BUILT_IN[kind]
    }


def _program(kind: str, config: GnnConfig, relations: int, edge_features: int) -> tuple[Any, ...]:
    """A function that exercises the part, gradient included, and arguments for it."""
    name = getattr(config, kind)
    matrix = np.zeros((4, 1024), np.float32)  # Wide enough for a loss on the top k.
    if kind == "objective":

        def loss(logits: jax.Array, positive: jax.Array, offered: jax.Array) -> jax.Array:
            return objectives.contrast(name, logits, positive, offered).values.sum()

        return jax.value_and_grad(loss), matrix, matrix > 0, matrix > 0
    if kind == "optimizer":
        return _update(config), {"kernel": matrix, "bias": matrix[0]}
    module = stack.build(kind, name)

    def run(key: jax.Array, graph: Any) -> Any:
        def total(params: Any, nodes: jax.Array) -> jax.Array:
            bound = module.bind(params)
            return stack.call(kind, name, bound, graph._replace(nodes=nodes)).sum()

        params = module.init(key, graph)
        if other := set(params) - {"params"}:
            raise GraphMindError(f"the {kind} {name} may keep only params, not {min(other)}")
        try:
            return jax.value_and_grad(total, (0, 1))(params, graph.nodes)
        except flax.errors.InvalidRngError:
            raise GraphMindError(
                f"the {kind} {name} draws random numbers: leave dropout to --dropout"
            ) from None

    graph = packing.pack_all(example_graphs(config.hidden, relations, edge_features))
    return run, jax.eval_shape(lambda: jax.random.key(0)), graph


def _update(config: GnnConfig) -> Any:
    optimizer = optimizers.build(config, 100)
    return lambda tree: optimizer.update(tree, optimizer.init(tree), tree)


def _digest(function: Any, *arguments: Any) -> str:
    with jax.default_matmul_precision("highest"):  # Whatever the environment has set.
        program = jax.make_jaxpr(function)(*arguments)
    digest = hashlib.sha256(re.sub(r" at \S+", "", str(program)).encode())  # No address or path.
    for constant in _constants(program):
        is_key = jax.dtypes.issubdtype(jax.typeof(constant).dtype, jax.dtypes.prng_key)
        digest.update(np.asarray(jax.random.key_data(constant) if is_key else constant).tobytes())
    return digest.hexdigest()[:16]


def _constants(program: Any) -> Iterator[Any]:
    """A jitted helper, a loop or a branch holds its own."""
    if isinstance(program, jax.extend.core.ClosedJaxpr):
        yield from program.consts
    if isinstance(program, jax.extend.core.ClosedJaxpr | jax.extend.core.Jaxpr):
        for equation in program.eqns:
            for inner in jax.tree.leaves(equation.params):
                yield from _constants(inner)


def _version(package: str) -> str:
    found = importlib.metadata.distributions(name=package)
    return next((each.version for each in found), "unknown")

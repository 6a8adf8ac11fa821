"""A network's parameters: making fresh ones, refusing stored ones that do not fit, and serving."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import flax.linen as nn
import jax
from jax.tree_util import keystr

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.gnn import devices, parts

Params = Any
F = TypeVar("F", bound=Callable[..., Any])

_KEPT_PROGRAMS = 16


def once_for_a_network(build: F) -> F:
    """Keeps what `build(network, ...)` makes, so that opening a folder again traces nothing.

    That is only for built-in networks. A user's code can change under the same name.
    """
    kept = functools.lru_cache(_KEPT_PROGRAMS)(build)

    @functools.wraps(build)
    def find(network: Any, *arguments: Any, **keywords: Any) -> Any:
        is_built_in = type(network).__module__.startswith("graphmind_jax.") and all(
            getattr(network.config, kind) in parts.BUILT_IN[kind] for kind in ("layer", "readout")
        )
        return (kept if is_built_in else build)(network, *arguments, **keywords)

    return cast(F, find)


@once_for_a_network
def served(network: nn.Module, method: Any = None, **static: Any) -> Any:
    """A method of the network, compiled by `devices.jit`. It takes the weights first."""
    return devices.jit(functools.partial(network.apply, method=method, **static))


def initialiser(network: nn.Module, *inputs: Any, method: Any = None) -> Callable[..., Params]:
    """From a key to fresh weights, by each module's own initialisers."""
    run = jax.jit(lambda key, *given: network.init(key, *given, method=method))
    return lambda key: run(key, *inputs)


def check_shapes(
    folder: object, params: Params, network: nn.Module, *inputs: Any, **static: Any
) -> None:
    """Refuses stored weights that are not this network's. `static` are keywords of its `init`."""
    fresh = _fresh(network, **static).eval_shape(*inputs)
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


@once_for_a_network
def _fresh(network: nn.Module, **static: Any) -> Any:
    return jax.jit(lambda *inputs: network.init(jax.random.key(0), *inputs, **static))

"""A network's parameters: making fresh ones, and refusing stored ones that do not fit."""

from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
from jax.tree_util import keystr

from graphmind_jax.core.errors import GraphMindError

Params = Any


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

"""The judge, which is in neither paper: a graph network that scores written solutions.

The rest of the code uses only the names below. Each loads at its first use, so importing this
package does not import JAX.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from graphmind_jax.judge.config import JudgeConfig as JudgeConfig
    from graphmind_jax.judge.logs.pairing import load_pools as load_pools
    from graphmind_jax.judge.logs.pools import Pool as Pool
    from graphmind_jax.judge.manifest import MANIFEST as MANIFEST
    from graphmind_jax.judge.manifest import SHIPPED as SHIPPED
    from graphmind_jax.judge.manifest import fingerprint as fingerprint
    from graphmind_jax.judge.manifest import is_corpus as is_corpus
    from graphmind_jax.judge.manifest import locate as locate
    from graphmind_jax.judge.manifest import read_manifest as read_manifest
    from graphmind_jax.judge.picking.choice import Chosen as Chosen
    from graphmind_jax.judge.picking.choice import choose as choose
    from graphmind_jax.judge.picking.picks import Pick as Pick
    from graphmind_jax.judge.picking.picks import pick as pick
    from graphmind_jax.judge.picking.picks import pick_file as pick_file
    from graphmind_jax.judge.serving import open_judge as open_judge
    from graphmind_jax.judge.training.preparing import prepare as prepare
    from graphmind_jax.judge.training.task import head as head
    from graphmind_jax.judge.training.task import train as train

_NAMES = {
    "config": ("JudgeConfig",),
    "manifest": ("MANIFEST", "SHIPPED", "fingerprint", "is_corpus", "locate", "read_manifest"),
    "serving": ("open_judge",),
    "logs.pools": ("Pool",),
    "logs.pairing": ("load_pools",),
    "picking.choice": ("Chosen", "choose"),
    "picking.picks": ("Pick", "pick", "pick_file"),
    "training.preparing": ("prepare",),
    "training.task": ("head", "train"),
}
_MODULES = {name: module for module, names in _NAMES.items() for name in names}
__all__ = [*_MODULES]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)

"""Domains by name: a built-in's, or `package:NAME`. Each is imported when it is first needed."""

import sys
import uuid
from typing import Any

from graphmind_jax.core.domain import Domain
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.graph import Library
from graphmind_jax.gnn import parts
from graphmind_jax.methods.graphmind_config import DEFAULTS

BUILT_IN = tuple(parts.NAMED["domain"])
_WITH_DEFAULTS = (*DEFAULTS, "step")

_unnamed: dict[Domain, str] = {}  # Objects that no module holds, so only this process has them.


def find(name: str) -> Domain:
    """This imports it: for a name that a folder holds, use `admit`."""
    domain = parts.find("domain", name)
    if not isinstance(domain, Domain):
        raise GraphMindError(f"the domain {name} is a {type(domain).__name__}, not a gm.Domain")
    for flag in {*domain.defaults}.union(*domain.benchmarks.values()) - {*_WITH_DEFAULTS}:
        raise GraphMindError(
            f"in the domain {name}, {flag} can have no default; these can: "
            + ", ".join(_WITH_DEFAULTS)
        )
    return domain


def admit(name: str, folder: object) -> Domain:
    """The domain that `folder` names, if it is a built-in or the user has allowed its code."""
    if name.startswith("unnamed:") and name not in parts.allowed_names():
        raise GraphMindError(
            f"{folder} was made with a domain that cannot be imported: define it at the top of a "
            "module, and prepare again"
        )
    return find(parts.admit("domain", parts.name_of("domain", name), folder)[0])


def name_of(domain: Any) -> str:
    """What a folder records for a name or an object. The user gave it, so it is now allowed."""
    if isinstance(domain, Domain):
        name: Any = parts.Given(_import_name(domain))
        name.value = domain
    elif isinstance(domain, str):
        find(name := parts.name_of("domain", domain))
    else:
        raise GraphMindError(f"--domain must be a name or a gm.Domain, not {type(domain).__name__}")
    if name not in BUILT_IN:
        parts.allow(name)
    return name


def benchmarks() -> dict[str, str]:
    """The name of the domain of each dataset that has a shipped selector."""
    return {dataset: name for name in BUILT_IN for dataset in find(name).benchmarks}


def loop_defaults(domain: Domain | None, dataset: str) -> dict[str, Any]:
    """The loop's defaults, overridden by this benchmark's, and then by the domain's."""
    owner = benchmarks().get(dataset)
    tuned = find(owner).benchmarks[dataset] if owner else {}
    if domain is None:
        return {**DEFAULTS, **tuned}
    return {**DEFAULTS, **tuned, **domain.defaults, **domain.benchmarks.get(dataset, {})}


def default_for(dataset: str, library: Library | None) -> str:
    """For solutions that state no steps, and for folders that record no domain."""
    usual = benchmarks().get(dataset, "arithmetic")
    if library is None:
        return usual
    if library.has_formulas:
        return "finance"
    calculates = any(theorem.operation for theorem in library.theorems)
    return "arithmetic" if calculates and usual != "law" else "law"


def _import_name(domain: Domain) -> str:
    """A domain has no name of its own, since a changed copy would keep it."""
    if built_in := [name for name in BUILT_IN if find(name) is domain]:
        return built_in[0]
    held = [
        f"{module}:{name}"
        for module, contents in list(sys.modules.items())
        # Skips the script's second name, and the `_` of an interactive prompt.
        if module not in ("__mp_main__", "builtins")
        for name, value in list(getattr(contents, "__dict__", {}).items())
        if value is domain
    ]
    if held:
        return min(held, key=lambda name: name.startswith("__main__"))
    # Two domains must never share a name, in this process or in another.
    return _unnamed.setdefault(domain, f"unnamed:domain_{uuid.uuid4().hex[:12]}")

"""What `solve` and `eval` share: a method's flags, and the selector and judge that it needs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from graphmind_jax import judge as judges
from graphmind_jax.commands import published
from graphmind_jax.commands.flags import Flags, names, peek
from graphmind_jax.core.config import Config
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.methods import registry
from graphmind_jax.methods.assessing import JudgedConfig
from graphmind_jax.methods.graphmind_config import DEFAULTS, GraphMindConfig
from graphmind_jax.methods.growth import GraphConfig
from graphmind_jax.methods.retrieval import RetrievalConfig
from graphmind_jax.methods.spec import MethodSpec
from graphmind_jax.runs.code import method_name
from graphmind_jax.selector.manifest import library_of, read_manifest
from graphmind_jax.theorems import domain_names

SHARED = {"seed", "cache_dir", "premise_tokens"}  # Several configs have these.
_SHAPE_REPLIES = ("llm_temperature", "max_tokens", "extra_body", "prefill", "thinking")
_RETRYING = ("sot", "graphmind_sot", "tot", "got", "aot")


def method_configs(argv: Sequence[str]) -> list[type[Config]]:
    """The chosen method's config, then every built-in one, for --help and `idle_flags`."""
    names = filter(None, (peek(argv, "method"), *registry.NAMES))
    return [registry.find(name).config for name in names]


def as_published(flags: Flags, method: str | MethodSpec) -> tuple[Flags, published.Published]:
    """A method of ours, in a sweep beside the papers', gets only the same context as they do."""
    if method_name(method) in registry.OURS:
        flags, _ = published.apply(flags, published.FOR_SOLVING, RetrievalConfig)
        return flags, published.Published()
    own = registry.find(method).config
    return published.apply(flags, published.FOR_SOLVING, RetrievalConfig, own)


def read_method(flags: Flags, spec: MethodSpec) -> Config:
    """A thinking model copies the worked examples' brevity, so by default it gets none."""
    return (flags.or_else(shots=0) if flags.given.get("thinking") else flags).read(spec.config)


def idle_flags(method: str | MethodSpec, config: Config) -> dict[str, str]:
    """The flags that would change nothing for this method, each with the reason."""
    name, spec = method_name(method), registry.find(method)
    takers = {other: names(registry.find(other).config) for other in registry.NAMES}
    idle = {
        flag: f"on {name}, only on {', '.join(k for k, own in takers.items() if flag in own)}"
        for flag in set().union(*takers.values()) - names(spec.config) - SHARED
    }
    if name in registry.NAMES and name not in _RETRYING:
        idle["reply_retries"] = f"on {name}, only on {', '.join(_RETRYING)}"
    if name in registry.OURS:
        idle["as_published"] = f"on {name}, which is ours and in neither paper"
    if name == "selector_only":
        idle |= dict.fromkeys(_SHAPE_REPLIES, f"on {name}, which asks no LLM")
    if not uses_selector(spec, config):
        idle["selector"] = f"here, as {name} uses no selector"
    if not spec.setup:
        idle["train_data"] = f"on {name}, which does not learn from solved problems"
    return idle | config.idle()


def for_selector(
    spec: MethodSpec,
    config: Config,
    retrieval: RetrievalConfig,
    selector: Path | None,
    dataset: str,
    recorded: Mapping[str, Any] | None = None,
) -> tuple[Config, RetrievalConfig]:
    """The settings, with the selector's domain and its defaults. A resumed run keeps its own."""
    given, manifest, domain = config, read_manifest(selector) if selector else None, None
    if selector and manifest:
        _check_library(spec, selector)
        domain, dataset = domain_names.admit(manifest.domain, selector), manifest.dataset
    if isinstance(config, GraphConfig):
        defaults = domain_names.loop_defaults(domain, dataset)
        unset = [name for name in defaults if getattr(config, name, "") is None]
        kept = {name: recorded.get(name) for name in DEFAULTS} if recorded else {}
        config = replace(config, domain=domain, **{name: (defaults | kept)[name] for name in unset})
    network = manifest.config if manifest and getattr(config, "selection", "gnn") == "gnn" else None
    if isinstance(config, GraphMindConfig):
        step = config.step if config.step_function else None  # A run names one only if it ran.
        config = replace(config, step=step, chooses_moves=bool(network and network.CHOOSES_MOVES))
        # Some flags turn out to have no effect only once the selector is known.
        for name, where in config.idle().items():
            if name not in given.idle() and getattr(given, name) != getattr(type(given), name):
                raise GraphMindError(f"--{name} has no effect {where}")
    # Stated proofs count every premise, whichever network or policy then reads them.
    is_whole = domain and domain.default_preset.CHOOSES_MOVES
    return config, retrieval.settled(bool(is_whole or (network and network.READS_ALL_PREMISES)))


def _check_library(spec: MethodSpec, selector: Path) -> None:
    if wanted := spec.theorem_fields:
        theorems = library_of(selector).theorems
        if not any(getattr(theorem, name) for theorem in theorems for name in wanted):
            raise GraphMindError(
                f"this method needs theorems that have a {' or an '.join(wanted)}, and those of "
                f"{selector} have none"
            )


def asks_llm(spec: MethodSpec, config: Config) -> bool:
    """Whether the method calls an LLM. A user's method is assumed to, whatever its estimate."""
    return method_name(spec) not in registry.NAMES or bool(spec.calls(config))


def uses_selector(spec: MethodSpec, config: Config) -> bool:
    return spec.needs_selector and getattr(config, "selection", "") != "none"


def judge_folder(config: Config) -> Path | None:
    """The judge that a method's settings ask for."""
    flag = config.judge if isinstance(config, JudgedConfig) else None
    return judges.locate(flag) if flag else None

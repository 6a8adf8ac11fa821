"""The files of a selector folder that serving reads. Needs no JAX."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.gnn import parts
from graphmind_jax.gnn.storage import METRICS as METRICS
from graphmind_jax.gnn.storage import weights_path
from graphmind_jax.selector import migration
from graphmind_jax.selector.kinds import OF_TUNING, NetworkConfig
from graphmind_jax.system import files
from graphmind_jax.theorems.library import Library, identity, read_library

VERSION = 4  # Covers the weights, and so the features that they read.
MANIFEST = "selector.json"
LIBRARY = "library.json"
PROBE = "probe.json"


@dataclass(frozen=True)
class Manifest:
    """What a selector was trained on, and how."""

    dataset: str
    domain: str
    encoder: str
    width: int  # Of the encoder's vectors.
    data_hash: str
    config: NetworkConfig
    counts: Mapping[str, int]  # Training steps of each theorem that has any.
    held_out: tuple[str, ...] = ()  # Theorems that training never saw.
    code: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # See `gnn.tracing`.


def write_manifest(folder: Path, manifest: Manifest) -> None:
    described = {"network": _network_name(manifest.config), "config": vars(manifest.config)}
    files.write_json(folder / MANIFEST, vars(manifest) | described, VERSION)


def read_manifest(folder: Path) -> Manifest:
    """It imports no code that the manifest names, but for a user's own class of settings."""
    if not (folder / MANIFEST).is_file():
        raise GraphMindError(f"{folder} is not a selector: it has no {MANIFEST}")
    content = files.read_json(folder / MANIFEST, VERSION)
    network = parts.admit("network", str(content.get("network", "theorems")), folder)[0]
    library = library_of(folder) if content["version"] < 4 and (folder / LIBRARY).exists() else None
    try:
        if content["version"] < 4:
            content = migration.upgraded(content, library)
            network = content["network"]
        kind, settings = parts.find("network", parts.name_of("network", network)), content["config"]
        # A folder that says nothing of its encoder's training had a frozen one.
        silent = set() if settings.get("train_encoder") else {"train_encoder", *OF_TUNING}
        for name in vars(kind()).keys() - settings.keys() - silent:  # No default may stand in.
            raise KeyError(name)
        del content["version"], content["network"]
        content["domain"] = parts.name_of("domain", str(content["domain"]))
        content["config"] = kind(**settings)
        content["held_out"] = tuple(content["held_out"])
        content["counts"] = {name: int(count) for name, count in content["counts"].items()}
        content["code"] = {
            kind: {key: record[key] for key in ("name", "trace", "libraries")}
            for kind, record in content.get("code", {}).items()
        }
        return Manifest(**content)
    except (AttributeError, KeyError, TypeError, ValueError, GraphMindError) as error:
        raise GraphMindError(f"{folder / MANIFEST} is damaged: {error!r}") from None


def library_of(folder: Path) -> Library:
    return read_library(folder / LIBRARY, may_be_empty=True)


def fingerprint(folder: str | Path) -> str:
    """Changes when the selector's choices could: with its settings, library or weights."""
    folder = Path(folder)
    manifest, content = read_manifest(folder), files.read_json(folder / MANIFEST, VERSION)
    settings: Any = [manifest.domain, content["config"]]
    if content["version"] < 4:  # Run folders hold these hashes.
        settings = migration.hashed_settings(content)
    theorems = [*map(identity, library_of(folder).theorems)]
    described = json.dumps([manifest.encoder, settings, theorems])
    return hashlib.sha256(described.encode() + weights_path(folder).read_bytes()).hexdigest()[:16]


def _network_name(config: NetworkConfig) -> str:
    """A built-in's name, or `package:NAME`. A preset only changes defaults, so it has none."""
    kind = next(each for each in type(config).__mro__ if "_IS_PRESET" not in vars(each))
    name = parts.name_of("network", kind)
    if built_in := [short for short, path in parts.NAMED["network"].items() if path == name]:
        return built_in[0]
    parts.allow(name)  # The user's domain, which is allowed, brought it.
    return name

"""The files of a selector folder that serving reads. Needs no JAX."""

import dataclasses
import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from graphmind_jax.core import files
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.gnn.folder import METRICS as METRICS
from graphmind_jax.gnn.folder import weights_path
from graphmind_jax.selector.config import SelectorConfig
from graphmind_jax.theorems.library import read_library

VERSION = 2  # Covers the weights, and so the features of graph/. 2 names the layer and its kin.
MANIFEST = "selector.json"
LIBRARY = "library.json"
PROBE = "probe.json"

# The settings of format 1, in the order in which they are hashed.
_FIRST_SETTINGS = (
    *("inverse_edges", "goal_edges", "order_edges", "quantities", "quantity_edges", "marks"),
    *("words", "edges", "hidden", "layers", "message_attention", "readout", "vocabulary"),
    *("temperature", "choice", "train_epoch", "batch_size", "learning_rate", "weight_decay"),
    *("averaging", "dropout", "word_dropout", "text_dropout", "negatives", "operation_weight"),
    *("lookahead_weight", "balance_labels", "patience", "held_out_theorems", "bfloat16", "seed"),
)
# What format 1 did in place of each later setting. A setting is hashed only if it differs.
_LATER_SETTINGS = {"layer": "rgcn", "objective": "info_nce", "optimizer": "adamw", "stop_weight": 0}


@dataclass(frozen=True)
class Manifest:
    """What a selector was trained on, and how."""

    dataset: str
    encoder: str
    width: int  # Of the encoder's vectors.
    data_hash: str
    config: SelectorConfig
    counts: Mapping[str, int]  # Training steps of each theorem that has any.
    held_out: tuple[str, ...] = ()  # Theorems that training never saw.
    code: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # See `gnn.tracing`.


def write_manifest(folder: Path, manifest: Manifest) -> None:
    files.write_json(folder / MANIFEST, vars(manifest) | {"config": vars(manifest.config)}, VERSION)


def read_manifest(folder: Path) -> Manifest:
    """It imports none of the code that the manifest names."""
    if not (folder / MANIFEST).is_file():
        raise GraphMindError(f"{folder} is not a selector: it has no {MANIFEST}")
    content = files.read_json(folder / MANIFEST, VERSION)
    try:
        settings = (_LATER_SETTINGS if content.pop("version") == 1 else {}) | content["config"]
        for name in (*_FIRST_SETTINGS, *_LATER_SETTINGS):  # A default must not stand in for one.
            if name not in settings:
                raise KeyError(name)
        content["config"] = SelectorConfig(**settings)
        content["held_out"] = tuple(content["held_out"])
        content["counts"] = {name: int(count) for name, count in content["counts"].items()}
        content["code"] = {
            kind: {key: record[key] for key in ("name", "trace", "libraries")}
            for kind, record in content.get("code", {}).items()
        }
        return Manifest(**content)
    except (AttributeError, KeyError, TypeError, ValueError, GraphMindError) as error:
        raise GraphMindError(f"{folder / MANIFEST} is damaged: {error!r}") from None


def as_resumed(folder: Path, config: SelectorConfig) -> SelectorConfig:
    """`config` without the defaults that came after `folder`, so that its old command resumes."""
    stored, defaults = files.read_json(folder / MANIFEST, VERSION)["config"], SelectorConfig()
    kept: Any = {
        name: was
        for name, was in _LATER_SETTINGS.items()
        if name not in stored and getattr(config, name) == getattr(defaults, name)
    }
    return dataclasses.replace(config, **kept)


def fingerprint(folder: str | Path) -> str:
    """Changes when the selector's choices could: with its settings, library or weights."""
    folder = Path(folder)
    manifest = read_manifest(folder)
    settings = dataclasses.asdict(manifest.config)
    named = {name: settings[name] for name in _FIRST_SETTINGS}
    named |= {
        name: settings[name] for name, was in _LATER_SETTINGS.items() if settings[name] != was
    }
    theorems = [(t.id, t.statement, t.operation) for t in read_library(folder / LIBRARY).theorems]
    described = json.dumps([manifest.encoder, named, theorems])
    return hashlib.sha256(described.encode() + weights_path(folder).read_bytes()).hexdigest()[:16]

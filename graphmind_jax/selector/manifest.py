"""The files of a selector folder that serving reads. Needs no JAX."""

import dataclasses
import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.gnn.storage import METRICS as METRICS
from graphmind_jax.gnn.storage import weights_path
from graphmind_jax.selector.config import FormulaConfig, SelectorConfig
from graphmind_jax.system import files
from graphmind_jax.theorems.library import identity, read_library

VERSION = 3  # Covers the weights, and so the features that they read.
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
# The settings that each format added, with what earlier ones did. Only another value is hashed.
_ADDED: dict[int, dict[str, Any]] = {
    2: {"layer": "rgcn", "objective": "info_nce", "optimizer": "adamw", "stop_weight": 0},
    3: {
        "names": False,
        "limits": False,
        "phrases": False,
        "conclusions": True,
        "anchor": False,
        "correction": 1.0,
    },
}
_LATER_SETTINGS = _ADDED[2] | _ADDED[3]


@dataclass(frozen=True)
class Manifest:
    """What a selector was trained on, and how."""

    dataset: str
    encoder: str
    width: int  # Of the encoder's vectors.
    data_hash: str
    config: SelectorConfig | FormulaConfig
    counts: Mapping[str, int]  # Training steps of each theorem that has any.
    held_out: tuple[str, ...] = ()  # Theorems that training never saw.
    code: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # See `gnn.tracing`.


def write_manifest(folder: Path, manifest: Manifest) -> None:
    described = {
        "config": vars(manifest.config),
        "formulas": isinstance(manifest.config, FormulaConfig),
    }
    files.write_json(folder / MANIFEST, vars(manifest) | described, VERSION)


def read_manifest(folder: Path) -> Manifest:
    """It imports none of the code that the manifest names."""
    if not (folder / MANIFEST).is_file():
        raise GraphMindError(f"{folder} is not a selector: it has no {MANIFEST}")
    content = files.read_json(folder / MANIFEST, VERSION)
    try:
        version, settings = content.pop("version"), content["config"]
        kind = FormulaConfig if content.pop("formulas", False) else SelectorConfig
        for later in range(version + 1, VERSION + 1):
            settings = _ADDED[later] | settings
        for name in vars(kind()).keys() - settings.keys():  # A default must not stand in for one.
            raise KeyError(name)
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


def as_resumed(folder: Path, config: SelectorConfig) -> SelectorConfig:
    """`config` without the defaults that came after `folder`, so that its old command resumes."""
    read_manifest(folder)  # It names any damage.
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
    if isinstance(manifest.config, SelectorConfig):
        later = [name for name, was in _LATER_SETTINGS.items() if settings[name] != was]
        settings = {name: settings[name] for name in (*_FIRST_SETTINGS, *later)}
    theorems = [*map(identity, read_library(folder / LIBRARY).theorems)]
    described = json.dumps([manifest.encoder, settings, theorems])
    return hashlib.sha256(described.encode() + weights_path(folder).read_bytes()).hexdigest()[:16]

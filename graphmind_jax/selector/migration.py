"""Opens the manifests of formats 1 to 3, which record no domain."""

from collections.abc import Mapping
from typing import Any

from graphmind_jax.core.graph import Library
from graphmind_jax.theorems.domain_names import default_for

# The settings of format 1, in the order in which they are hashed.
_FIRST_SETTINGS = (
    *("inverse_edges", "goal_edges", "order_edges", "quantities", "quantity_edges", "marks"),
    *("words", "edges", "hidden", "layers", "message_attention", "readout", "vocabulary"),
    *("temperature", "choice", "train_epoch", "batch_size", "learning_rate", "weight_decay"),
    *("averaging", "dropout", "word_dropout", "text_dropout", "negatives", "operation_weight"),
    *("lookahead_weight", "balance_labels", "patience", "held_out_theorems", "bfloat16", "seed"),
)
# The settings that each format added, with the values that earlier formats implied. A setting is
# hashed only if it has a different value.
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
_OF_LAW = ("names", "limits", "phrases")
_LATER_OF_LAW = {"amounts": False, "known_tasks": False, "decline": False, "rewordings": 1}


def upgraded(content: Mapping[str, Any], library: Library | None) -> dict[str, Any]:
    """As format 4 holds it, with the domain that lays its states out as they were in training."""
    kept = {name: value for name, value in content.items() if name != "formulas"}
    if content.get("formulas"):
        settings = {"generated": 0.0, "decline": False} | content["config"]
        return kept | {"domain": "finance", "network": "formulas", "config": settings}
    settings = _completed(content)
    if settings.pop("message_attention"):
        settings["layer"] = "attention"
    if any(settings[name] for name in _OF_LAW):
        return kept | {"domain": "law", "network": "rules", "config": settings | _LATER_OF_LAW}
    settings = {name: value for name, value in settings.items() if name not in _OF_LAW}
    domain = default_for(content["dataset"], library)
    return kept | {"domain": domain, "network": "theorems", "config": settings}


def hashed_settings(content: Mapping[str, Any]) -> dict[str, Any]:
    """What the fingerprint of such a folder has always taken."""
    settings = _completed(content)
    if content.get("formulas"):
        return settings
    later = [name for name, was in (_ADDED[2] | _ADDED[3]).items() if settings[name] != was]
    return {name: settings[name] for name in (*_FIRST_SETTINGS, *later)}


def _completed(content: Mapping[str, Any]) -> dict[str, Any]:
    settings = dict(content["config"])
    for later in range(content["version"] + 1, 4):
        settings = _ADDED[later] | settings
    return settings

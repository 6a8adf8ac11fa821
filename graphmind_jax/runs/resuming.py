"""Whether the work in a folder is the work that a command asks for."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from graphmind_jax.core.errors import FolderTaken, GraphMindError
from graphmind_jax.core.problem import Outcome
from graphmind_jax.llm.redaction import public_flags
from graphmind_jax.runs.folder import (
    RESULTS,
    RUN,
    SUMMARY,
    TRACES,
    offsets,
    read_manifest,
    read_rows,
    read_summary,
)

# What a resumed run must share with its start, besides `flags`, and how to name a change.
_FIXED_FLAGS = {"method": "method", "dataset": "dataset", "model_id": "model", "shard": "shard"}
_FIXED_INPUTS = {
    "data_hash": "the data (its problems, answers or proofs)",
    "replies_hash": "the source of the replies",
    "train_hash": "the training problems",
    "selector_hash": "the selector",
    "judge_hash": "the judge",
    "user_code_hash": "the code of your method or step",
}


def begun_run(path: Path) -> dict[str, Any] | None:
    """The manifest of the run that `path` holds, if it has results worth protecting.

    If every problem failed, say on a mistyped model, the folder can be reused with other settings.
    """
    if not (path / RUN).exists():
        if found := [name for name in (RESULTS, TRACES, SUMMARY) if (path / name).exists()]:
            raise GraphMindError(f"{path} holds a {found[0]} but no {RUN}: choose another --out")
        return None
    begun, failed = read_manifest(path), set()
    for row in read_rows(path):
        if row["outcome"] != Outcome.ERROR:
            return begun
        failed.add(row["id"])
    # With results.jsonl lost, the other files are all that is left of the results.
    is_spared = offsets(path / TRACES).keys() - failed or (read_summary(path) or {}).get("n")
    return begun if is_spared else None


def check_resumable(path: Path, manifest: Mapping[str, Any]) -> dict[str, Any] | None:
    """Like `begun_run`, but refuses another run's folder."""
    if begun := begun_run(path):
        # An older folder recorded no such hashes.
        later = {name: manifest.get(name) for name in ("user_code_hash", "replies_hash")}
        refuse_changes(path, later | begun, manifest)
    return begun


def refuse_changes(path: Path, begun: Mapping[str, Any], now: Mapping[str, Any]) -> None:
    """Raises if the work in `path` was begun with other flags or data."""
    if changes := differences(begun, json.loads(json.dumps(now))):
        raise FolderTaken(
            f"{path} holds a different run: {'; '.join(changes)}. Change that back, or choose "
            "another --out (replies already paid for are reused)"
        )


def differences(begun: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    """What changed between two manifests that would change the results."""

    def changed(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
        # A flag that only one of them has was added or removed by an upgrade.
        names = [name for name in new if name in old and old[name] != new[name]]
        return [f"--{name} was {_shown(old[name])}, now {_shown(new[name])}" for name in names]

    def settings(manifest: Mapping[str, Any]) -> dict[str, Any]:
        named = {flag: manifest.get(key) for key, flag in _FIXED_FLAGS.items()}
        if str(named["method"]).startswith("score"):
            named["replies"] = manifest.get("model")
        return named | public_flags(manifest.get("flags", {}))

    changes = changed(settings(begun), settings(now))
    if begun.get("data_hash") != now["data_hash"]:
        changes += changed(begun.get("selection", {}), now["selection"])
    return changes or [
        f"{name} changed" for key, name in _FIXED_INPUTS.items() if begun.get(key) != now.get(key)
    ]


def _shown(value: Any) -> str:
    if isinstance(value, Mapping):  # A shard.
        return f"{value['index']}/{value['count']}"
    return "unset" if value is None else ",".join(value) if isinstance(value, list) else str(value)

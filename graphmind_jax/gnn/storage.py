"""What the folders of all heads share: weights and metrics."""

import json
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.system import files

if TYPE_CHECKING:
    import numpy as np

WEIGHTS = "weights.npz"
METRICS = "metrics.jsonl"
CHECKPOINTS = "checkpoints"


def write_weights(folder: Path, params: Any, extras: Mapping[str, "np.ndarray"]) -> None:
    """Exports parameters in half precision, beside `extras`. Checkpoints keep them in full."""
    import numpy as np
    from flax import traverse_util

    arrays: dict[str, Any] = dict(extras)
    for name, value in traverse_util.flatten_dict(params, sep="/").items():
        fits = np.abs(value).max(initial=0) <= np.finfo(np.float16).max
        arrays[name] = np.asarray(value, np.float16 if fits else np.float32)
    with files.atomic(folder / WEIGHTS) as scratch:
        np.savez_compressed(scratch, **arrays)


def weights_path(folder: Path) -> Path:
    if not (folder / WEIGHTS).is_file():
        raise GraphMindError(f"{folder} has no weights yet: run the same graphmind train again")
    return folder / WEIGHTS


def read_weights(folder: Path, *extras: str) -> tuple[Any, ...]:
    """The tree of parameters in float32, then each of the named extras."""
    import numpy as np

    try:
        with weights_path(folder).open("rb") as file:
            arrays = dict(np.load(file))
        wanted = [arrays[name] for name in extras]
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError, OSError):
        raise GraphMindError(
            f"{folder / WEIGHTS} is damaged: the same graphmind train restores it from a checkpoint"
        ) from None
    params: dict[str, Any] = {}
    for name, value in arrays.items():
        *path, leaf = name.split("/")
        if path:
            branch = params
            for key in path:
                branch = branch.setdefault(key, {})
            branch[leaf] = value.astype(np.float32)
    return params, *wanted


def read_metrics(folder: Path) -> list[dict[str, Any]]:
    """The logged rows. A torn last line is dropped; damage elsewhere is named, and skipped."""
    from graphmind_jax.system.progress import say

    path, rows = folder / METRICS, []
    lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
    for number, line in enumerate(lines, 1):
        try:
            row = json.loads(line)
            rows.append(row | {"step": int(row["step"])})
        except (ValueError, TypeError, KeyError):
            say(f"note: {path}, line {number}, is damaged and left out")
    return rows

"""Where a sweep keeps each cell. A folder that the first release named its own way is kept."""

import os.path
import re
import urllib.parse
from collections.abc import Sequence
from pathlib import Path

from graphmind_jax.commands.sweep.cells import Varied, settings
from graphmind_jax.core.hashing import digest

_LONGEST_NAME = 120


def run_folder(out: Path, model: str, dataset: str, method: str, varied: Varied, seed: str) -> Path:
    above, last = (model or "default", dataset), f"seed{seed}"
    name = "-".join([method, *settings(tuple(sorted(varied))), last])
    released = "-".join([method, *(flag + value for flag, value in varied), last])
    return _folder(out / "runs", (*above, name), (*above, released))


def selector_folder(out: Path, source: str, varied: Varied, seed: str | None = None) -> Path:
    """`source` names the dataset, and the model if one writes the chains."""
    parts = [source, *settings(tuple(sorted(varied))), seed and f"seed{seed}"]
    name = "-".join(filter(None, parts)) or "given"
    return _folder(out / "selectors", [name], [name])


def readable(name: str) -> str:
    """A folder's name. One that had to be changed ends in a hash, so that no two share one."""
    plain = re.sub(r"[^\w.=+-]+", "_", name).strip("._")
    if len(plain.encode()) > _LONGEST_NAME:
        plain = f"{plain[:25]}_{plain[-25:]}"
    return name if plain == name else f"{plain}-{digest(name)[:6]}"


def _folder(root: Path, names: Sequence[str], released: Sequence[str]) -> Path:
    old = root.joinpath(*(urllib.parse.quote(name, safe="") for name in released))
    is_begun = os.path.isdir(old)  # noqa: PTH112  (Path's raises for a name that is too long.)
    return old if is_begun else root.joinpath(*map(readable, names))

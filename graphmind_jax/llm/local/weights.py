"""From `--model` to a GGUF file on disk: a path, or a hub repository to fetch or convert."""

import hashlib
import os
import re
from pathlib import Path

from filelock import FileLock

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.hashing import digest
from graphmind_jax.core.paths import user_path
from graphmind_jax.system.files import read_json, write_json
from graphmind_jax.system.progress import Bar, say

_VERSION = 1
_HUB_NAME = re.compile(r"(?P<repository>\w[\w.-]*/\w[\w.-]*)(:(?P<variant>[\w./-]+))?")
_SAMPLES, _SAMPLE_BYTES = 512, 4096


def is_path(model: str) -> bool:
    """Whether `model` names a GGUF file or a folder of safetensors, present or not."""
    if os.path.exists(user_path(model) / "config.json"):  # noqa: PTH110  (Never raises.)
        return True
    named_file = model.lower().endswith(".gguf") and not re.match(r"[\w.-]+/[\w.-]+:", model)
    return named_file or os.path.isfile(user_path(model))  # noqa: PTH113


def check_name(model: str) -> None:
    """Refuses what the embedded server could never load, without touching the network."""
    path = user_path(model)
    if not is_path(model):
        if not _HUB_NAME.fullmatch(model):
            raise GraphMindError(
                f"unknown model {model!r}: give a GGUF file, a hub name (OWNER/NAME), an OpenAI"
                " model, or the --base_url of a server that has it"
            )
    elif not path.exists():
        raise GraphMindError(f"the model file {path} does not exist")
    elif path.is_file():
        with path.open("rb") as file:
            if file.read(4) != b"GGUF":
                raise GraphMindError(f"{path} is not a GGUF file")


def fingerprint(path: Path) -> str:
    """Identifies weights, wherever they lie, from samples spread through each file."""
    hashed = hashlib.sha256()
    files = (
        [path] if path.is_file() else sorted([*path.glob("*.safetensors"), *path.glob("*.json")])
    )
    for each in files:
        size = each.stat().st_size
        hashed.update(str(size).encode())
        with each.open("rb") as file:
            for offset in range(0, size, max(_SAMPLE_BYTES, size // _SAMPLES)):
                file.seek(offset)
                hashed.update(file.read(_SAMPLE_BYTES))
    return hashed.hexdigest()


def find(model: str, cache: Path) -> Path | None:
    """The model's GGUF file, if it is already on disk."""
    if is_path(model) and user_path(model).is_file():
        return user_path(model)
    folder = _folder(model, cache)
    path = folder / "converted-q4_0.gguf"
    if (folder / "download.json").exists():
        path = Path(read_json(folder / "download.json", _VERSION)["path"])
    return path if path.is_file() else None


def obtain(model: str, cache: Path) -> Path:
    """The model's GGUF file, downloaded or converted if need be. A model is fetched once."""
    if path := find(model, cache):
        return path
    from graphmind_jax.llm.local import convert, hub  # Slow to import, and seldom needed.

    folder = _folder(model, cache)
    folder.mkdir(parents=True, exist_ok=True)
    with Bar(desc=f"preparing {model}", leave=False), FileLock(folder / ".lock"):
        if path := find(model, cache):  # Another process held the lock, and made it.
            return path
        for stale in [*folder.glob(".*.partial.*"), folder / "download.json"]:
            stale.unlink(missing_ok=True)
        source = user_path(model) if is_path(model) else hub.download(model)
        if source.is_file():
            write_json(folder / "download.json", {"path": str(source)}, _VERSION)
            return source
        say(f"Converting {model} to a 4-bit GGUF file, once.")
        convert.convert(source, folder / "converted-q4_0.gguf")
        return folder / "converted-q4_0.gguf"


def _folder(model: str, cache: Path) -> Path:
    if is_path(model):
        return cache / "models" / f"local--{fingerprint(user_path(model))[:16]}"
    repository, _, variant = model.partition(":")
    name = repository.replace("/", "--") + (f"--{digest(variant.lower())[:8]}" if variant else "")
    return cache / "models" / name

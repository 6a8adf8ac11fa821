"""From `--model` to a GGUF file on disk: a path, or a hub repository to fetch or convert."""

import hashlib
import json
import os
import re
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.files import read_json, write_json
from graphmind_jax.core.hashing import digest
from graphmind_jax.core.progress import say

_VERSION = 1
_HUB_NAME = re.compile(r"(?P<repository>\w[\w.-]*/\w[\w.-]*)(:(?P<variant>[\w./-]+))?")
_PREFERRED = ("q4_0", "q4_k_m", "q4_k_s", "q5_k_m", "q8_0", "f16")  # Fastest on a CPU first.
_PART = re.compile(r"-\d{5}-of-(\d{5})\.gguf$")
_FOR_CONVERSION = re.compile(
    r"model[^/]*\.safetensors|tokenizer(_config)?\.json|chat_template\.(jinja|json)"
)
_SAMPLES, _SAMPLE_BYTES = 512, 4096


def is_path(model: str) -> bool:
    """Whether `model` names a GGUF file or a folder of safetensors, present or not."""
    if os.path.exists(Path(model).expanduser() / "config.json"):  # noqa: PTH110  (Never raises.)
        return True
    named_file = model.lower().endswith(".gguf") and not re.match(r"[\w.-]+/[\w.-]+:", model)
    return named_file or os.path.isfile(Path(model).expanduser())  # noqa: PTH113


def check_name(model: str) -> None:
    """Refuses what the embedded server could never load, without touching the network."""
    path = Path(model).expanduser()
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
    if is_path(model) and Path(model).expanduser().is_file():
        return Path(model).expanduser()
    folder = _folder(model, cache)
    path = folder / "converted-q4_0.gguf"
    if (folder / "download.json").exists():
        path = Path(read_json(folder / "download.json", _VERSION)["path"])
    return path if path.is_file() else None


def obtain(model: str, cache: Path) -> Path:
    """The model's GGUF file, downloaded or converted if need be. A model is fetched once."""
    if path := find(model, cache):
        return path
    folder = _folder(model, cache)
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):
        if path := find(model, cache):  # Another process held the lock, and made it.
            return path
        for stale in [*folder.glob(".*.partial.*"), folder / "download.json"]:
            stale.unlink(missing_ok=True)
        source = Path(model).expanduser() if is_path(model) else _download(model)
        if source.is_file():
            write_json(folder / "download.json", {"path": str(source)}, _VERSION)
            return source
        from graphmind_jax.llm.local.convert import convert

        say(f"Converting {model} to a 4-bit GGUF file, once.")
        convert(source, folder / "converted-q4_0.gguf")
        return folder / "converted-q4_0.gguf"


def choose_gguf(files: Sequence[str], variant: str | None) -> list[str]:
    """The best GGUF among a repository's files, with all its parts if it is split."""
    names = sorted(f for f in files if f.endswith(".gguf") and "mmproj" not in f.lower())
    for wanted in (variant.lower(),) if variant else (*_PREFERRED, ""):
        if matches := sorted((name for name in names if wanted in name.lower()), key=len):
            return [name for name in names if _PART.sub("", name) == _PART.sub("", matches[0])]
    return []


def _folder(model: str, cache: Path) -> Path:
    if is_path(model):
        return cache / "models" / f"local--{fingerprint(Path(model).expanduser())[:16]}"
    repository, _, variant = model.partition(":")
    name = repository.replace("/", "--") + (f"--{digest(variant.lower())[:8]}" if variant else "")
    return cache / "models" / name


def _download(model: str) -> Path:
    """A GGUF file or a folder of safetensors. The hub's client resumes and renames when whole."""
    import httpx2
    from huggingface_hub import errors, hf_hub_download, list_repo_files

    repository, _, variant = model.partition(":")
    failures = (OSError, httpx2.HTTPError, errors.HFValidationError)
    try:
        files = list_repo_files(repository)
        chosen = choose_gguf(files, variant)
        if not chosen:
            try:  # Publishers keep a GGUF, a third of the size, in a repository of its own.
                sibling = f"{repository}-GGUF"
                if parts := choose_gguf(list_repo_files(sibling), variant):
                    say(f"Downloading {parts[0]} from {sibling}, once.")
                    return min(Path(hf_hub_download(sibling, name)) for name in parts)
            except failures:
                pass
            if variant:
                raise GraphMindError(f"{repository} has no GGUF file that matches {variant!r}")
            chosen = [name for name in files if _FOR_CONVERSION.fullmatch(name)]
            if "config.json" not in files or not any(n.endswith(".safetensors") for n in chosen):
                raise GraphMindError(f"{repository} holds neither GGUF nor safetensors weights")
            from graphmind_jax.llm.local.convert import check_architecture

            config = Path(hf_hub_download(repository, "config.json"))
            check_architecture(json.loads(config.read_bytes()), repository)
        say(f"Downloading {repository}, once.")
        first = min(Path(hf_hub_download(repository, name)) for name in chosen)
        return first if first.suffix == ".gguf" else first.parent
    except failures as error:
        reason = (str(error).strip() or type(error).__name__).splitlines()[0][:200]
        raise GraphMindError(
            f"cannot download {repository} ({reason}); check the name, the network and, for a"
            " gated model, HF_TOKEN, or give --model a GGUF file"
        ) from None

"""Chooses a hub repository's files, says what they will take, and fetches them."""

import contextlib
import re
import shutil
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import httpx2
import huggingface_hub as hub
from huggingface_hub import constants, errors

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.llm.local import convert
from graphmind_jax.llm.local.downloads import REVISIONS, fetch
from graphmind_jax.system.progress import say

_PREFERRED = ("q4_0", "q4_k_m", "q4_k_s", "q5_k_m", "q8_0", "f16", "")  # Fastest on a CPU first.
_NOT_WEIGHTS = re.compile(r"mmproj|(^|[/._-])imatrix\.gguf$|(^|/)imatrix", re.IGNORECASE)
_PART = re.compile(r"-\d{5}-of-(\d{5})\.gguf$")
_DESCRIPTION = re.compile(
    r"config\.json|model\.safetensors\.index\.json|tokenizer(_config)?\.json|tokenizer\.model"
    r"|chat_template\.(jinja|json)"
)
_CONVERTED_SHARE = 0.32  # Of 16-bit weights, once at 4 bits with an 8-bit vocabulary.
_FAILURES = (OSError, httpx2.HTTPError, errors.HFValidationError)


def download(model: str) -> Path:
    """A GGUF file, or a folder of safetensors. The hub's client resumes and renames when whole.

    Without a variant, weights that we can convert come before any ready GGUF: they give every
    user the same file, which is the one that our figures were measured on.
    """
    repository, _, variant = model.partition(":")
    try:
        files = _listing(repository)
        refusal = GraphMindError(
            f"{repository} has no GGUF file that matches {variant!r}"
            if variant
            else f"{repository} holds neither GGUF nor safetensors weights"
        )
        if not variant and "config.json" in files and any(".safetensors" in f for f in files):
            small = filter(_DESCRIPTION.fullmatch, files)  # Enough to refuse the model.
            folder = min(fetch(repository, n, REVISIONS.get(repository)) for n in small).parent
            try:
                convert.check(folder, repository)
                shards = convert.shard_names(folder, files, repository)
            except GraphMindError as unfit:
                refusal = unfit
            else:
                _fetch(repository, shards, files, _CONVERTED_SHARE)
                return folder
        if not choose_gguf(files, variant):
            with contextlib.suppress(*_FAILURES):  # Publishers often keep GGUFs apart.
                files, repository = _listing(f"{repository}-GGUF"), f"{repository}-GGUF"
        if parts := choose_gguf(files, variant):
            return _fetch(repository, parts, files)
        raise refusal
    except _FAILURES as error:
        reason = (str(error).strip() or type(error).__name__).splitlines()[0][:200]
        raise GraphMindError(
            f"cannot download {repository} ({reason}); check the name, the network and, for a"
            " gated model, HF_TOKEN, or give --model a GGUF file"
        ) from None


def choose_gguf(files: Iterable[str], variant: str | None) -> list[str]:
    """The best GGUF among a repository's files, with all its parts if it is split."""
    names = sorted(f for f in files if f.endswith(".gguf") and not _NOT_WEIGHTS.search(f))
    for wanted in (variant,) if variant else _PREFERRED:
        # Whole words only: F16 is not BF16, nor Q4_K IQ4_K.
        word = re.compile(rf"(?<![a-z0-9]){re.escape(wanted)}(?![a-z0-9])" * bool(wanted), re.I)
        if matches := [name for name in names if word.search(name)]:
            best = _PART.sub("", min(matches, key=lambda name: len(_PART.sub("", name))))
            return [name for name in names if _PART.sub("", name) == best]
    return []


def _listing(repository: str) -> dict[str, int]:
    """Each file's size in bytes."""
    entries = hub.list_repo_tree(repository, recursive=True, revision=REVISIONS.get(repository))
    return {entry.path: entry.size for entry in entries if hasattr(entry, "size")}


def _fetch(
    repository: str, names: Sequence[str], sizes: Mapping[str, int], converted_share: float = 0.0
) -> Path:
    """Returns the first of the files."""
    revision = REVISIONS.get(repository)
    missing = [n for n in names if not hub.try_to_load_from_cache(repository, n, revision=revision)]
    size = sum(sizes[name] for name in missing)
    need = size + converted_share * sum(sizes[name] for name in names)
    cache = Path(constants.HF_HUB_CACHE)
    free = shutil.disk_usage(next(each for each in (cache, *cache.parents) if each.exists())).free
    if need > free:
        raise GraphMindError(
            f"{repository} needs {need / 1e9:.1f} GB of disk, and {cache} has {free / 1e9:.1f} GB"
            " free: make room, or set HF_HOME and --cache_dir to a larger disk"
        )
    if missing:
        say(
            f"Downloading {repository}, once: {size / 1e9:.1f} GB to fetch, and about"
            f" {need / 1e9:.1f} GB of disk in all."
        )
    return min(fetch(repository, name, revision) for name in names)

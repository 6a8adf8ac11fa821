"""The folder that `prepare` writes and `train` reads."""

import contextlib
import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from tokenize import TokenError
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from graphmind_jax.core.domain import Domain
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.graph import Chain
from graphmind_jax.core.paths import user_path
from graphmind_jax.system import files
from graphmind_jax.system.progress import say
from graphmind_jax.theorems import domain_names
from graphmind_jax.theorems.chain_files import Draws, chain_lines, read_chains
from graphmind_jax.theorems.library import Library, identity, read_library, write_library

if TYPE_CHECKING:
    import numpy as np

VERSION = 2  # Format 1 has no domain, no theorems of a problem's own, and no mark on a guess.
_MANIFEST = "prepared.json"
_CHECKED = ("train.jsonl", "validation.jsonl", "texts.json", "embeddings.npy")
_SETTINGS = ("dataset", "domain", "encoder", "balance_labels")
_FINISHED = {"dataset": str, "encoder": str, "balance_labels": bool, "record": dict}


@dataclass(frozen=True)
class Prepared:
    """All that training needs.

    Attributes:
      embeddings: a vector for each statement, condition and conclusion.
      draws: for each step of each `train` chain, how often a balanced epoch holds it.
      balance_labels: whether training follows `draws` unless it is told otherwise.
      record: the flags and the yield of the run that made it, as JSON values.
      domain: its name. By default, the one that suits the library.
    """

    dataset: str
    encoder: str
    library: Library
    train: tuple[Chain, ...]
    validation: tuple[Chain, ...]
    embeddings: Mapping[str, "np.ndarray"]
    draws: tuple[tuple[int, ...], ...] = ()
    balance_labels: bool = False
    record: Mapping[str, Any] = field(default_factory=dict)
    domain: str = ""

    def __post_init__(self) -> None:
        if not self.domain:
            object.__setattr__(self, "domain", domain_names.default_for(self.dataset, self.library))

    def open_domain(self) -> Domain:
        return domain_names.admit(self.domain, "the prepared folder")


@contextlib.contextmanager
def claim(folder: Path, library: str | None = None, encoding: str | None = None) -> Iterator[None]:
    """Holds a folder for one `prepare`, or refuses before any work if writing would lose a file.

    `library` is the file that the run reads its theorems from, if any.
    """
    manifest, kept = folder / _MANIFEST, folder / "library.json"
    reread = library is not None and kept.exists() and kept.samefile(library)
    others = [path for path in folder.glob("[!.]*") if not (reread and path == kept)]
    if others and not manifest.exists():
        raise GraphMindError(f"--out={folder} holds other files: choose a new folder")
    if kept.exists() and not reread:
        _check_replaceable(folder, library, encoding)
    with files.locked(folder):
        if not manifest.exists():
            files.write_json(manifest, {"complete": False}, VERSION)
        yield


def finished_record(folder: Path) -> Mapping[str, Any] | None:
    """The record of the `prepare` that has finished in a folder that `claim` holds, if one has."""
    manifest = _read_manifest(folder)
    return manifest.get("record", {}) if manifest["complete"] else None


def save_prepared(folder: str | Path, prepared: Prepared) -> None:
    import numpy as np

    folder = user_path(folder)
    files.check_folder(folder)
    is_ours = (folder / _MANIFEST).exists()
    if not is_ours and (taken := [name for name in _CHECKED if (folder / name).exists()]):
        raise GraphMindError(
            f"{folder} is not a prepared folder, but has {taken[0]}: choose another"
        )
    before = _read_manifest(folder).get("checksums", {}) if is_ours else {}
    draws = prepared.draws or [(1,) * len(chain.graph.steps) for chain in prepared.train]
    chains = {
        "train.jsonl": chain_lines(zip(prepared.train, draws, strict=True)),
        "validation.jsonl": chain_lines((chain, None) for chain in prepared.validation),
    }
    found = None if prepared.record.get("library_given") else library_digest(prepared.library)
    manifest = {"complete": False, "found_library": found, "checksums": before}
    # The manifest is moved twice. In between, it marks the folder as prepared by us but unfinished.
    names = (_MANIFEST, "library.json", *_CHECKED, _MANIFEST)
    with files.together(*(folder / name for name in names)) as (begun, library, *checked, ended):
        new = dict(zip(_CHECKED, checked, strict=True))
        files.write_json(begun, manifest, VERSION)
        write_library(library, prepared.library)
        for name, text in chains.items():
            files.write_text(new[name], text)
        files.write_json(new["texts.json"], {"texts": list(prepared.embeddings)}, VERSION)
        with new["embeddings.npy"].open("wb") as file:
            # Given a real file, NumPy writes from C, and loses the cause of a failure.
            np.save(SimpleNamespace(write=file.write), np.stack([*prepared.embeddings.values()]))
        manifest |= {key: getattr(prepared, key) for key in _SETTINGS}
        manifest |= {
            "complete": True,
            "train_chains": len(prepared.train),
            "validation_chains": len(prepared.validation),
            "checksums": {name: files.checksum(path) for name, path in new.items()},
            "record": prepared.record,
        }
        files.write_json(ended, manifest, VERSION)
        for name, text in chains.items():
            _keep_edits(folder / name, before.get(name), text)


def load_prepared(folder: str | Path) -> Prepared:
    """Reads a prepared folder. The embeddings stay on disk until they are used.

    A statement or step that was edited afterwards has no entry in `embeddings`.
    """
    folder = user_path(folder)
    if not (folder / _MANIFEST).is_file():
        raise GraphMindError(f"{folder} is not a prepared folder: run graphmind prepare first")
    manifest = _read_manifest(folder)
    if not manifest["complete"]:
        raise GraphMindError(f"{folder} is unfinished: run the same graphmind prepare again")
    if lost := [name for name in _CHECKED if not (folder / name).is_file()]:
        raise _damaged(folder / lost[0], "it is missing")
    recorded = manifest.get("checksums", {})  # The first release kept counts only.
    changed = [n for n in _CHECKED if n in recorded and files.checksum(folder / n) != recorded[n]]
    if made := [name for name in changed if not name.endswith(".jsonl")]:
        raise _damaged(folder / made[0], "it is not as it was written")
    library = read_library(folder / "library.json", may_be_empty=True)
    train, validation = (_part(folder, name, library, manifest) for name in ("train", "validation"))
    for name in changed:
        say(f"note: {folder / name} was edited or damaged after it was prepared")
    return Prepared(
        dataset=manifest["dataset"],
        encoder=manifest["encoder"],
        library=library,
        train=tuple(chain for chain, _ in train),
        validation=tuple(chain for chain, _ in validation),
        embeddings=_embeddings(folder, checked=bool(recorded)),
        draws=tuple(draws for _, draws in train),
        balance_labels=manifest["balance_labels"],
        record=manifest["record"],
        domain=str(manifest.get("domain", "")),
    )


def domain_of(folder: Path) -> str | None:
    """The name of the domain of a finished folder, without reading its chains."""
    if not (folder / _MANIFEST).is_file() or not (manifest := _read_manifest(folder))["complete"]:
        return None
    return manifest.get("domain") or domain_names.default_for(
        manifest["dataset"], read_library(folder / "library.json")
    )


def _read_manifest(folder: Path) -> dict[str, Any]:
    manifest = files.read_json(folder / _MANIFEST, VERSION)
    needed = _FINISHED if manifest.get("complete") else {"complete": bool}
    if bad := [name for name, kind in needed.items() if not isinstance(manifest.get(name), kind)]:
        raise GraphMindError(
            f"{folder / _MANIFEST} is damaged, or graphmind did not write it: it has no {bad[0]!r}"
        )
    return manifest


def _part(
    folder: Path, name: str, library: Library, manifest: Mapping[str, Any]
) -> list[tuple[Chain, Draws]]:
    path, key = folder / f"{name}.jsonl", f"{name}_chains"
    chains, written = read_chains(path, library), manifest.get(key, manifest["record"].get(key))
    if isinstance(written, int) and len(chains) < written:
        raise GraphMindError(
            f"{path} is cut short, with {len(chains):,} of {written:,} chains: run the same "
            f"graphmind prepare again or, if you removed some, lower {key} in {_MANIFEST}"
        )
    return chains


def _embeddings(folder: Path, checked: bool) -> dict[str, "np.ndarray"]:
    import numpy as np

    path = folder / "embeddings.npy"
    texts = files.read_json(folder / "texts.json", VERSION).get("texts")
    if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
        raise _damaged(folder / "texts.json", "it has no list of texts")
    try:
        table = np.asarray(np.load(path, mmap_mode="r"))
    except (ValueError, EOFError, SyntaxError, TokenError):
        raise _damaged(path, "it is truncated, or is not an array") from None
    if table.ndim != 2 or len(table) != len(texts):
        raise _damaged(
            path, f"it does not have one vector for each of the {len(texts):,} in texts.json"
        )
    if not checked and not np.isfinite(table).all():
        raise _damaged(path, "it holds values that are not finite")
    return dict(zip(texts, table, strict=True))


def _damaged(path: Path, cause: str) -> GraphMindError:
    return GraphMindError(f"{path} is damaged ({cause}): run the same graphmind prepare again")


def _keep_edits(path: Path, recorded: str | None, text: str) -> None:
    """Sets a chain file aside unless it is as it was written, or no more than the new text."""
    if not path.exists() or text.encode().startswith(path.read_bytes()):
        return
    if (found := files.checksum(path)) != recorded:
        kept = path.replace(path.with_name(f"{path.name}.{found[:8]}.bak"))
        say(f"note: {path} may hold your edits, so it is kept as {kept.name}")


def _check_replaceable(folder: Path, library: str | None, encoding: str | None) -> None:
    """Raises unless the old library can be recovered: it was generated, or is the given file."""
    kept = folder / "library.json"
    try:
        digest = library_digest(read_library(kept, may_be_empty=True))
    except GraphMindError as error:
        raise GraphMindError(f"{error}; correct it, or delete it to have it made again") from None
    given = library_digest(read_library(library, encoding)) if library else None
    if digest not in (_read_manifest(folder).get("found_library"), given):
        raise GraphMindError(
            f"{kept} was edited or supplied: pass it as --library, or choose another --out"
        )


def library_digest(library: Library) -> str:
    content = [*map(identity, library.theorems)], dict(library.cues)
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()

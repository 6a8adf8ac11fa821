"""The folder that `prepare` writes and `train` reads."""

import contextlib
import dataclasses
import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from graphmind_jax.core import files
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.graph import Chain, ReasoningGraph, Step
from graphmind_jax.theorems.library import Library, read_library, write_library

if TYPE_CHECKING:
    import numpy as np

VERSION = 1
_MANIFEST = "prepared.json"


@dataclass(frozen=True)
class Prepared:
    """All that training needs.

    Attributes:
      embeddings: a vector for each statement, condition and conclusion.
      draws: for each step of each `train` chain, how often a balanced epoch holds it.
      balance_labels: whether training follows `draws` unless it is told otherwise.
      record: the flags and the yield of the run that made it, as JSON values.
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


@contextlib.contextmanager
def claim(folder: Path, library: str | None = None) -> Iterator[None]:
    """Holds a folder for one `prepare`, or refuses before any work if writing would lose a file.

    `library` is the file that the run reads its theorems from, if any.
    """
    manifest, kept = folder / _MANIFEST, folder / "library.json"
    reread = library is not None and kept.exists() and kept.samefile(library)
    others = [path for path in folder.glob("[!.]*") if not (reread and path == kept)]
    if others and not manifest.exists():
        raise GraphMindError(f"--out={folder} holds other files: choose a new folder")
    if (
        kept.exists()
        and not reread
        and library_digest(read_library(kept)) not in _replaceable(manifest, library)
    ):
        raise GraphMindError(
            f"{kept} was edited or supplied: pass it as --library, or choose another --out"
        )
    with files.locked(folder):
        if not manifest.exists():
            files.write_json(manifest, {"complete": False}, VERSION)
        yield


def is_complete(folder: Path) -> bool:
    """Whether a `prepare` has finished in a folder that `claim` holds."""
    return bool(files.read_json(folder / _MANIFEST, VERSION).get("complete"))


def save_prepared(folder: str | Path, prepared: Prepared) -> None:
    import numpy as np

    folder = Path(folder)
    # Until the last line, the manifest marks the folder as ours but not to be read.
    found = None if prepared.record.get("library_given") else library_digest(prepared.library)
    files.write_json(folder / _MANIFEST, {"complete": False, "found_library": found}, VERSION)
    write_library(folder / "library.json", prepared.library)
    draws = prepared.draws or [(1,) * len(chain.graph.steps) for chain in prepared.train]
    train = [_row(c) | {"draws": d} for c, d in zip(prepared.train, draws, strict=True)]
    for name, rows in (("train", train), ("validation", map(_row, prepared.validation))):
        files.write_text(folder / f"{name}.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    files.write_json(folder / "texts.json", {"texts": list(prepared.embeddings)}, VERSION)
    with files.atomic(folder / "embeddings.npy") as scratch:
        np.save(scratch, np.stack(list(prepared.embeddings.values())))
    names = ("dataset", "encoder", "balance_labels")
    manifest = {"complete": True, **{name: getattr(prepared, name) for name in names}}
    manifest |= {"found_library": found, "record": prepared.record}
    files.write_json(folder / _MANIFEST, manifest, VERSION)


def load_prepared(folder: str | Path) -> Prepared:
    """Reads a prepared folder. The embeddings stay on disk until they are used.

    A statement or step that was edited afterwards has no entry in `embeddings`.
    """
    import numpy as np

    folder = Path(folder)
    if not (folder / _MANIFEST).is_file():
        raise GraphMindError(f"{folder} is not a prepared folder: run graphmind prepare first")
    manifest = files.read_json(folder / _MANIFEST, VERSION)
    if not manifest.get("complete"):
        raise GraphMindError(f"{folder} is unfinished: run the same graphmind prepare again")
    library = read_library(folder / "library.json")
    train = _read_chains(folder / "train.jsonl", library)
    validation = _read_chains(folder / "validation.jsonl", library)
    try:
        texts = files.read_json(folder / "texts.json", VERSION)["texts"]
        table = np.asarray(np.load(folder / "embeddings.npy", mmap_mode="r"))
        return Prepared(
            dataset=manifest["dataset"],
            encoder=manifest["encoder"],
            library=library,
            train=tuple(chain for chain, _ in train),
            validation=tuple(chain for chain, _ in validation),
            embeddings=dict(zip(texts, table, strict=True)),
            draws=tuple(draws for _, draws in train),
            balance_labels=manifest["balance_labels"],
            record=manifest["record"],
        )
    except (KeyError, ValueError, EOFError) as error:
        raise GraphMindError(f"{folder} is damaged ({error}): prepare it again") from None


def _replaceable(manifest: Path, library: str | None) -> set[str | None]:
    """The digests of libraries that can be had again: the one that was found, or the given one."""
    found = files.read_json(manifest, VERSION).get("found_library")
    return {found, library_digest(read_library(library)) if library else None}


def library_digest(library: Library) -> str:
    content = [dataclasses.astuple(theorem) for theorem in library.theorems], dict(library.cues)
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _row(chain: Chain) -> dict[str, Any]:
    return {"id": chain.id, **dataclasses.asdict(chain.graph)}


def _read_chains(path: Path, library: Library) -> list[tuple[Chain, tuple[int, ...]]]:
    known = {theorem.id for theorem in library.theorems}
    chains = []
    for number, line in enumerate(path.read_bytes().splitlines(), 1):
        try:
            chain, draws = _parse_chain(json.loads(line))
        except (KeyError, TypeError, ValueError) as error:
            raise GraphMindError(f"{path}, line {number}, is not a chain: {error!r}") from None
        if lost := {step.theorem for step in chain.graph.steps} - known:
            raise GraphMindError(
                f"{path}, line {number}, uses the theorem {min(lost)!r}, which the library lacks: "
                "put it back, or run graphmind prepare with --library"
            )
        chains.append((chain, draws))
    return chains


def _parse_chain(row: dict[str, Any]) -> tuple[Chain, tuple[int, ...]]:
    conditions = tuple(row["conditions"])
    steps = tuple(Step(**step | {"uses": tuple(step["uses"])}) for step in row["steps"])
    draws = tuple(row.get("draws", (1,) * len(steps)))
    for known, step in enumerate(steps, len(conditions)):
        if not all(0 <= index < known for index in step.uses):
            raise ValueError("a step uses a fact that does not come before it")
    if len(draws) != len(steps):
        raise ValueError("draws and steps differ in number")
    return Chain(row["id"], ReasoningGraph(conditions, steps)), draws

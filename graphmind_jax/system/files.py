"""The file conventions that every stored format shares: atomic writes, locks and a version."""

import contextlib
import hashlib
import json
import os
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import platformdirs

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.paths import is_address, user_path

# The system's own words. Libraries in C++ and Rust pass them on, but not the error's number.
_NO_ROOM = re.compile("No space left on device|Dis[ck] quota exceeded|File too large")
_NUMPY_NO_ROOM = re.compile(r"\d+ requested and \d+ written|Not enough free space")


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def cache_root(cache_dir: str | None = None) -> Path:
    """Where replies, embeddings, models and downloads are kept."""
    chosen = cache_dir or os.environ.get("GRAPHMIND_CACHE")
    return user_path(chosen) if chosen else platformdirs.user_cache_path("graphmind-jax")


class NoRoomError(GraphMindError, OSError):
    """A disk, or the user's share of it, is full."""


@contextlib.contextmanager
def needing_room(place: Path | None = None) -> Iterator[None]:
    """Turns a full disk into one error message, whichever library reports it."""
    try:
        yield
    except Exception as error:
        cause = _NO_ROOM.search(_NUMPY_NO_ROOM.sub("No space left on device", str(error)))
        if isinstance(error, GraphMindError) or not cause:
            raise
        where = place or getattr(error, "filename", None) or "the output"
        raise NoRoomError(
            f"cannot write to {where}: {cause[0]}; make room, and the same command resumes"
        ) from error


@contextlib.contextmanager
def together(*paths: Path) -> Iterator[list[Path]]:
    """Yields a scratch name for each file or new folder, and moves them in order on success.

    None moves until all are on disk, so a full disk leaves every one as it was.
    """
    check_local(paths[0])
    scratches = [path.with_name(f".{uuid.uuid4().hex[:8]}.partial.{path.name}") for path in paths]
    try:
        with needing_room(paths[0].parent):
            for path in paths:
                path.parent.mkdir(parents=True, exist_ok=True)
            yield scratches
            for scratch in filter(Path.is_file, scratches):
                with scratch.open("rb+") as file:
                    os.fsync(file.fileno())
            for scratch, path in zip(scratches, paths, strict=True):
                scratch.replace(path)
    finally:
        for scratch in filter(Path.exists, scratches):
            shutil.rmtree(scratch) if scratch.is_dir() else scratch.unlink()


@contextlib.contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """`together` for one path."""
    with together(path) as (scratch,):
        yield scratch


def check_local(out: Path) -> None:
    if is_address(out):
        raise GraphMindError("the output is an address, not a folder: only `train` writes to one")


def check_folder(out: Path) -> None:
    check_local(out)
    if out.exists() and not out.is_dir():
        raise GraphMindError(f"--out={out} is a file, not a folder")


def check_unread(flag: str, written: Iterable[Path], read: Iterable[Path]) -> None:
    """Raises if `flag` would write over an input, by whatever links and names they are reached."""
    sources = [path for path in read if path.exists()]
    for target in filter(Path.exists, written):
        for source in sources:
            if source.samefile(target):
                raise GraphMindError(
                    f"--{flag} would write over {source}, which the command reads:"
                    f" choose another --{flag}"
                )


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Makes a folder and holds it for this process. The lock ends with the process."""
    import filelock

    check_folder(folder)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(folder / ".lock").acquire(blocking=False)
    except filelock.Timeout:
        raise GraphMindError(f"another process is writing {folder}: choose another --out") from None
    with lock:
        yield


def check_version(path: Path, found: int, known: int) -> None:
    if found > known:
        raise GraphMindError(f"{path} has format {found}, newer than {known}: upgrade graphmind")


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="backslashreplace")


def write_json(path: Path, content: Mapping[str, Any], version: int) -> None:
    write_text(path, json.dumps({"version": version, **content}, indent=2) + "\n")


def read_json(path: Path, version: int) -> dict[str, Any]:
    """Reads what `write_json` wrote, in format `version` or an earlier one."""
    try:
        content = json.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        raise GraphMindError(f"{path} does not exist") from None
    except (ValueError, RecursionError) as error:
        raise GraphMindError(f"{path} is damaged: it is not valid JSON ({error})") from None
    found = content.get("version") if isinstance(content, dict) else None
    if not isinstance(found, int):
        raise GraphMindError(f"{path} has no format version, so graphmind did not write it")
    check_version(path, found, version)
    return content

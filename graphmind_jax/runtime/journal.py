"""JSON Lines files that grow a line at a time and survive a cut at any byte."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from graphmind_jax.core.errors import GraphMindError


def append(path: Path, record: Mapping[str, Any]) -> None:
    """Adds a line. What a crash or a full disk left of an earlier one stays a line of its own."""
    line = json.dumps(record, default=_plain).encode() + b"\n"
    try:
        with path.open("a+b") as file:
            if file.tell():
                file.seek(-1, 2)
                line = line if file.read(1) == b"\n" else b"\n" + line
            file.write(line)
    except OSError as error:
        raise GraphMindError(
            f"cannot write {path}: {error.strerror}; mend that, and the same command resumes"
        ) from None


def scan(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each intact record with its byte offset. A missing file has none."""
    if not path.exists():
        return
    offset = 0
    with path.open("rb") as file:
        for line in file:
            try:
                record = json.loads(line)
            except ValueError:
                record = None
            if isinstance(record, dict):
                yield offset, record
            offset += len(line)


def _plain(value: Any) -> Any:
    """A stand-in for what JSON lacks: a stray type in a trace must not cost a paid result."""
    if isinstance(value, Mapping):
        return dict(value)
    return value.tolist() if hasattr(value, "tolist") else str(value)

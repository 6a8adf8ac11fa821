"""JSON Lines files that grow a line at a time and survive truncation at any byte."""

import io
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from graphmind_jax.core.errors import GraphMindError


class Journal:
    """Appends to a file, which it opens at the first line. Each line is flushed at once."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file: io.FileIO | None = None

    def append(self, record: Mapping[str, Any]) -> None:
        line = json.dumps(record, default=_plain).encode() + b"\n"
        try:
            if self._file is None:
                self._file = io.FileIO(self._path, "a+")
                # Keeps a half-written last line separate from the next.
                if self._file.seek(0, io.SEEK_END):
                    self._file.seek(-1, io.SEEK_END)
                    line = line if self._file.read(1) == b"\n" else b"\n" + line
            while line:
                line = line[self._file.write(line) :]
        except OSError as error:
            self.close()
            raise GraphMindError(
                f"cannot write {self._path}: {error.strerror}; fix that, and the run resumes"
            ) from None

    def close(self) -> None:
        """A later line opens the file again."""
        if self._file is not None:
            self._file.close()
            self._file = None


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

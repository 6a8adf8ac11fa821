"""The records of a file of replies, however large."""

import gzip
import io
import json
import sys
from collections.abc import Iterator
from pathlib import Path

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.data.decoding import encoding_of, read_text, undecodable, unpacked
from graphmind_jax.data.json_files import json_records
from graphmind_jax.data.record import Record, keyed

_MARKS = ("reply", "replies", "resps", "custom_id", "eval")  # Fields that make an object a row.
_HELD_WHOLE = 4 * 2**20  # Bytes. A larger file of JSON Lines is read a line at a time.


def file_records(path: Path, encoding: str | None) -> Iterator[Record]:
    if not path.is_file():
        raise GraphMindError(f"{path} {'is no file' if path.exists() else 'does not exist'}")
    if path.suffix == ".eval":
        return _archived(path)
    is_lines = unpacked(path).suffix in (".jsonl", ".ndjson")
    if is_lines and path.stat().st_size > _HELD_WHOLE / (1 if unpacked(path) == path else 4):
        return _streamed(path, encoding)
    return json_records(read_text(path, encoding), path, _MARKS)


def _streamed(path: Path, encoding: str | None) -> Iterator[Record]:
    number = 0
    try:
        with path.open("rb") if unpacked(path) == path else gzip.GzipFile(path) as file:
            name = encoding_of(b"".join(file.readlines(_HELD_WHOLE)), path, encoding)
            file.seek(0)
            for number, line in enumerate(io.TextIOWrapper(file, name), 1):
                if text := line.strip().lstrip("\ufeff"):
                    fields = keyed(json.loads(text, strict=False).items())
                    yield Record(path, f"line {number}", number - 1, fields)
    except UnicodeDecodeError:
        raise undecodable(f"{path}, after line {number}", name) from None
    except (AttributeError, EOFError, OSError, RecursionError, ValueError) as error:
        raise GraphMindError(
            f"{path}, line {number}: a file this large must have one object on each line ({error})"
        ) from None


def _archived(path: Path) -> Iterator[Record]:
    """Inspect's .eval is a zip archive, packed with Zstandard, with a member for each sample."""
    if sys.version_info >= (3, 14):
        import zipfile
    else:
        from backports.zstd import zipfile
    try:
        with zipfile.ZipFile(path) as archive:
            names = dict.fromkeys(n for n in archive.namelist() if n.startswith("samples/"))
            for index, name in enumerate(names):
                yield Record(
                    path, name, index, {"eval": {}, "samples": [json.loads(archive.read(name))]}
                )
    except (zipfile.BadZipFile, ValueError) as error:
        raise GraphMindError(f"{path} is damaged, or is not an Inspect log: {error}") from None

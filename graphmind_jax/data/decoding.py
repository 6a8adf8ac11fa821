"""The one path from a file's bytes to text, and the limits on what is read."""

import gzip
import logging
import re
import unicodedata
import zlib
from pathlib import Path

from graphmind_jax.core.errors import GraphMindError

MAX_FILE_BYTES = 512 * 2**20  # FinQA's train file, the largest benchmark file, has under 100 MB.
MAX_RECORDS = 1_000_000
MAX_FIELD_CHARACTERS = 1_000_000
MAX_DEPTH = 64

log = logging.getLogger("graphmind_jax.data")

_NOT_TEXT = {
    b"PK\x03\x04": "a workbook or zip archive: save it as CSV, or unpack it",
    b"\xd0\xcf\x11\xe0": "an Excel workbook: save it as CSV",
    b"\x1f\x8b": "compressed with gzip: end its name with .gz",
    b"%PDF-": "a PDF document: give CSV, TSV, JSON or JSON Lines",
    b"version https://git-lfs": "a Git LFS pointer: fetch its content with `git lfs pull`",
}


def check_size(path: Path) -> None:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise _too_large(path)


def unpacked(path: Path) -> Path:
    """The name that tells a file's format: `a.jsonl` for `a.jsonl.gz`."""
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def read_bytes(path: Path) -> bytes:
    """A file's content, unpacked if its name ends in .gz."""
    try:
        check_size(path)
        content = bytearray()
        # A pipe or a packed file has no size to check beforehand.
        with path.open("rb") if unpacked(path) == path else gzip.open(path) as file:
            while len(content) <= MAX_FILE_BYTES and (chunk := file.read(2**22)):
                content += chunk
    except FileNotFoundError:
        raise GraphMindError(f"{path} does not exist") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise GraphMindError(f"{path} is cut short, damaged or not a gzip file: {error}") from None
    except OSError as error:
        raise GraphMindError(f"{path} cannot be read: {error.strerror}") from None
    if len(content) > MAX_FILE_BYTES:
        raise _too_large(path)
    return bytes(content)


def read_text(path: Path, encoding: str | None = None) -> str:
    """A file's text, with `\\n` line ends and without byte-order marks."""
    content = read_bytes(path)
    for magic, what in _NOT_TEXT.items():
        if content.startswith(magic):
            raise GraphMindError(f"{path} is {what}")
    content = content.removesuffix(b"\x1a")  # DOS ended files with Ctrl-Z.
    name = encoding_of(content, path, encoding)
    try:
        text = content.decode(name).rstrip("\x1a\0")
    except UnicodeDecodeError as error:
        line = content[: error.start].decode(name, "replace").count("\n") + 1
        raise undecodable(f"{path}, line {line}", name) from None
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise GraphMindError(f"{path}, line {line}: a NUL byte: the file is binary or damaged")
    return _unfenced(text.replace("\n\ufeff", "\n").lstrip("\ufeff"))


def encoding_of(content: bytes, path: Path, named: str | None) -> str:
    """A Unicode file keeps its own encoding, since one `named` serves all of a command's files."""
    import chardet

    try:
        "".encode(named or "utf-8")
    except (LookupError, ValueError):
        raise GraphMindError(f"--encoding={named} is not a known text encoding") from None
    found = chardet.detect(
        content,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        max_bytes=MAX_FILE_BYTES,
        prefer_superset=False,
        compat_names=False,
    )["encoding"]
    if found in (None, "ascii"):
        return named or "utf-8"
    if found.startswith("utf"):
        return found
    if not named:
        log.warning("%s is not Unicode, and is read as %s (--encoding overrides)", path, found)
    return named or found


def undecodable(place: str, name: str) -> GraphMindError:
    return GraphMindError(
        f"{place}: not valid {name.upper()}: "
        "save the file as UTF-8, or name its encoding, as in --encoding=cp1251"
    )


def tidy(text: str) -> str:
    """One spelling for text that looks the same: composed accents, plain spaces, no padding."""
    if "\x1b" in text or "\0" in text:
        text = re.sub(r"\x1b\[[\d;]*m|\x00", "", text)  # A terminal's colours, an export's padding.
    if not text.isascii():
        text = re.sub("[\xa0\u202f\u2009]", " ", re.sub("[\u200b\ufeff\u200e\u200f]", "", text))
        text = unicodedata.normalize("NFC", text)
    return text.replace("\r\n", "\n").strip()


def _unfenced(text: str) -> str:
    """Blanks the Markdown fence around text that was pasted from a chat."""
    opening = re.match(r"\s*```\w* *(?=\n)", text)
    if not opening or not text.rstrip().endswith("\n```"):
        return text
    return "\n" * opening[0].count("\n") + text[opening.end() :].rstrip()[:-3]


def _too_large(path: Path) -> GraphMindError:
    return GraphMindError(f"{path} is over the limit of {MAX_FILE_BYTES // 2**20} MB: split it")

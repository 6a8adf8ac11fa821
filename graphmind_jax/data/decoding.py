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

# chardet chooses among these. Short Western files would be misread if it could choose any.
_MARKED = ("utf-8-sig", "utf-16", "utf-32")
_READ = (*_MARKED, "ascii", "utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be", "cp1252")
# Any bytes pass as Windows-1252: those of UTF-8 letters or of another alphabet are refused.
_NOT_WESTERN = re.compile(rb"[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xc0-\xff]{3}")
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
        raise GraphMindError(f"{path} is cut short, damaged or no gzip file: {error}") from None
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
    text = _decode(content, path, encoding).rstrip("\x1a\0")  # DOS ended files with Ctrl-Z.
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise GraphMindError(f"{path}, line {line}: a NUL byte: the file is binary or damaged")
    return _unfenced(text.replace("\n\ufeff", "\n").lstrip("\ufeff"))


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


def _decode(content: bytes, path: Path, encoding: str | None) -> str:
    import chardet

    found = chardet.detect(
        content.rstrip(b"\x1a"),
        max_bytes=MAX_FILE_BYTES,
        include_encodings=_READ,
        compat_names=False,
    )["encoding"]
    name = found if found in _MARKED else encoding or found or "utf-8"
    try:
        text = content.decode(name)
    except LookupError:
        raise GraphMindError(f"--encoding={encoding} is no known text encoding") from None
    except UnicodeDecodeError as error:
        raise _undecodable(
            path, content[: error.start].decode(name, "replace"), f"not valid {name.upper()}"
        ) from None
    if name == "cp1252" and not encoding:
        if ambiguous := _NOT_WESTERN.search(content):
            raise _undecodable(path, text[: ambiguous.start()], "the encoding is in doubt")
        log.warning("%s is read as Windows-1252 (--encoding overrides)", path)
    return text


def _undecodable(path: Path, before: str, fault: str) -> GraphMindError:
    line = before.count("\n") + 1
    return GraphMindError(
        f"{path}, line {line}: {fault}: "
        "save the file as UTF-8, or name its encoding, as in --encoding=cp1251"
    )

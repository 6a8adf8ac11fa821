"""An output replaces only a file of its own kind. Each kind is known by how its files begin."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.report import tables

_OPENING_CHARACTERS = 8192
_PAGE = r'<!doctype html>\n<html lang="en">\n<head>\n(<meta [^\n]*>\n)+<title>'


@dataclass(frozen=True)
class Kind:
    name: str
    recognises: Callable[[Path], bool]


def check_replaceable(path: Path, kind: Kind, flag: str = "--out") -> None:
    """Raises unless `path` is free, an empty file, or an earlier output of this kind."""
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return
    if not (path.is_file() and kind.recognises(path)):
        raise GraphMindError(
            f"{path} exists and is not {kind.name} as graphmind writes it: choose another "
            f"{flag}, or move that file"
        )


def holds_tables(path: Path, *first_columns: tuple[str, ...]) -> bool:
    """Whether the file holds only our tables, the first of which opens with such columns."""
    suffix, opening = path.suffix.lower(), _text(path, _OPENING_CHARACTERS)
    begins = any(tables.opens_with(opening, suffix, columns) for columns in first_columns)
    return begins and tables.holds_nothing_else(_text(path), suffix)


def _is_report(path: Path) -> bool:
    if path.suffix.lower() in tables.FORMATS:
        runs = ("Run", "n", "Correct", "Accuracy (%)")
        return holds_tables(path, runs, ("Selector", "Steps"), ("Judge", "Best epoch"))
    return _is_page(path, "GraphMind report<")


def _is_page(path: Path, title: str) -> bool:
    return bool(re.match(_PAGE + title, _text(path, _OPENING_CHARACTERS)))


def _text(path: Path, size: int = -1) -> str:
    with path.open(encoding="utf-8", errors="replace") as file:
        return file.read(size)


REPORT = Kind("a report", _is_report)
SOLUTION = Kind("a solution's page", lambda path: _is_page(path, "GraphMind: "))

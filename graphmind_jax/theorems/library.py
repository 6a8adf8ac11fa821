"""The theorem library, as a JSON file that people read, edit and write themselves."""

import difflib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from graphmind_jax.core import files
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.graph import Theorem
from graphmind_jax.theorems.cues import CUES

VERSION = 1
OPERATIONS = ("+", "-", "*", "/", "^", "mix", "compare", "max", "min")
_FIELDS = ("id", "statement", "operation", "cues")


@dataclass(frozen=True)
class Library:
    """The theorems that a selector chooses from.

    `cues` maps an id to what a gold step must show to be labelled with it. Where several theorems
    fit a step, the first wins. Selection reads the statements only.
    """

    theorems: tuple[Theorem, ...]
    cues: Mapping[str, tuple[str, ...]] = field(default_factory=dict)


def read_library(path: str | Path) -> Library:
    """Reads `{"version": 1, "theorems": [...]}`, or just the list."""
    try:
        content = json.loads(Path(path).read_bytes())
    except FileNotFoundError:
        raise GraphMindError(f"the library {path} does not exist") from None
    except (ValueError, RecursionError) as error:
        raise GraphMindError(f"{path} is not valid JSON: {error}") from None
    if isinstance(content, dict):
        version = content.get("version", VERSION)
        if version not in range(1, VERSION + 1):
            raise GraphMindError(f"{path} has format {version!r}, not {VERSION}: upgrade graphmind")
        content = content.get("theorems")
    if not isinstance(content, list) or not content:
        raise GraphMindError(f'{path} needs a list of "theorems", each with an id and a statement')
    theorems: dict[str, Theorem] = {}
    cues = {}
    for number, entry in enumerate(content, 1):
        if fault := _fault(entry):
            raise GraphMindError(f"{path}, theorem {number}: {fault}")
        name = str(entry["id"]).strip()
        if name in theorems:
            raise GraphMindError(f"{path}, theorem {number}: the id {name!r} is used twice")
        statement = " ".join(entry["statement"].split())
        theorems[name] = Theorem(name, statement, entry.get("operation") or "")
        if entry.get("cues"):
            cues[name] = tuple(entry["cues"])
    return Library(tuple(theorems.values()), cues)


def write_library(path: str | Path, library: Library) -> None:
    """Writes one theorem a line, so that the file is easy to read and to compare."""
    lines = []
    for theorem in library.theorems:
        values = (theorem.id, theorem.statement, theorem.operation, library.cues.get(theorem.id))
        entry = {key: value for key, value in zip(_FIELDS, values, strict=True) if value}
        lines.append("  " + json.dumps(entry, ensure_ascii=False))
    body = ",\n".join(lines)
    files.write_text(Path(path), f'{{"version": {VERSION}, "theorems": [\n{body}\n]}}\n')


def _fault(entry: Any) -> str | None:
    if not isinstance(entry, dict):
        return 'write it as {"id": "...", "statement": "..."}'
    if unknown := [key for key in entry if key not in _FIELDS]:
        return f"unknown field {unknown[0]!r}; the fields are {', '.join(_FIELDS)}"
    if type(entry.get("id")) not in (str, int) or not str(entry["id"]).strip():
        return "it needs an id"
    if not isinstance(entry.get("statement"), str) or not entry["statement"].strip():
        return "it needs a statement"
    if entry.get("operation") not in (None, "", *OPERATIONS):
        return f"the operation {entry['operation']!r} is none of {' '.join(OPERATIONS)}"
    cues = entry.get("cues") or []
    if not isinstance(cues, list) or not all(isinstance(cue, str) for cue in cues):
        return "cues must be a list of names"
    if unknown := [cue for cue in cues if cue not in CUES]:
        close = difflib.get_close_matches(unknown[0], CUES, n=1)
        return f"unknown cue {unknown[0]!r}" + (f"; did you mean {close[0]!r}?" if close else "")
    return None

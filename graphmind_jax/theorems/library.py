"""The theorem library, as a JSON file that people read, edit and write themselves."""

import contextlib
import difflib
import json
from pathlib import Path
from typing import Any

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.graph import Library as Library
from graphmind_jax.core.graph import Theorem
from graphmind_jax.core.paths import user_path
from graphmind_jax.data.decoding import read_text
from graphmind_jax.data.json_files import unique
from graphmind_jax.data.record import REPEATED
from graphmind_jax.exact import formulas
from graphmind_jax.system import files
from graphmind_jax.theorems.cues import CUES

VERSION = 1
OPERATIONS = ("+", "-", "*", "/", "^", "mix", "compare", "max", "min")
_FIELDS = ("id", "statement", "operation", "formula", "answer", "cues")
_OPENING = f'{{"version": {VERSION}, "theorems": ['


def read_library(
    path: str | Path, encoding: str | None = None, *, may_be_empty: bool = False
) -> Library:
    """Reads `{"version": 1, "theorems": [...]}`, or just the list.

    A folder's library is empty where every problem has its own theorems.
    """
    try:
        content = json.loads(read_text(user_path(path), encoding), object_pairs_hook=unique)
    except (ValueError, RecursionError) as error:
        raise GraphMindError(f"{path} is not valid JSON: {error}") from None
    if isinstance(content, dict):
        if fault := _repeated(content):
            raise GraphMindError(f"{path}: {fault}")
        version = content.get("version", VERSION)
        if version not in range(1, VERSION + 1):
            raise GraphMindError(f"{path} has format {version!r}, not {VERSION}: upgrade graphmind")
        content = content.get("theorems")
    if not isinstance(content, list) or not (content or may_be_empty):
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
        theorems[name] = Theorem(name, statement, *(entry.get(key) or "" for key in _FIELDS[2:5]))
        if entry.get("cues"):
            cues[name] = tuple(entry["cues"])
    if len({bool(theorem.formula) for theorem in theorems.values()}) > 1:
        raise GraphMindError(f"{path}: give every theorem a formula, or none")
    return Library(tuple(theorems.values()), cues)


def identity(theorem: Theorem) -> tuple[str, ...]:
    """What hashes take of a theorem. Stored hashes rely on empty later fields being left out."""
    fields = tuple(vars(theorem).values())
    return fields if any(fields[3:]) else fields[:3]


def write_library(path: str | Path, library: Library) -> None:
    """Writes one theorem a line, so that the file is easy to read and to compare."""
    path = user_path(path)
    if path.exists() and not _is_library(path):
        raise GraphMindError(
            f"{path} is not a theorem library, so it is not overwritten: choose another name"
        )
    with contextlib.suppress(GraphMindError):  # It may be the user's own file, given as --library.
        if read_library(path) == library:
            return
    lines = []
    for theorem in library.theorems:
        values = (*vars(theorem).values(), library.cues.get(theorem.id))
        entry = {key: value for key, value in zip(_FIELDS, values, strict=True) if value}
        lines.append("  " + json.dumps(entry, ensure_ascii=False))
    body = ",\n".join(lines)
    files.write_text(path, f"{_OPENING}\n{body}\n]}}\n")


def _is_library(path: Path) -> bool:
    """Whether a file is a library, or what is left of one that `write_library` wrote."""
    try:
        return bool(read_library(path, may_be_empty=True))
    except GraphMindError:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return f"{_OPENING}\n".encode().startswith(file.readline(100))


def _repeated(entry: dict[str, Any]) -> str | None:
    twice = [key for key, value in entry.items() if value is REPEATED]
    return f"{twice[0]!r} is given twice: each theorem needs braces of its own" if twice else None


def _fault(entry: Any) -> str | None:
    if not isinstance(entry, dict):
        return 'write it as {"id": "...", "statement": "..."}'
    if fault := _repeated(entry):
        return fault
    if unknown := [key for key in entry if key not in _FIELDS]:
        return f"unknown field {unknown[0]!r}; the fields are {', '.join(_FIELDS)}"
    if type(entry.get("id")) not in (str, int) or not str(entry["id"]).strip():
        return "it needs an id"
    if not isinstance(entry.get("statement"), str) or not entry["statement"].strip():
        return "it needs a statement"
    if entry.get("operation") not in (None, "", *OPERATIONS):
        return f"the operation {entry['operation']!r} is none of {' '.join(OPERATIONS)}"
    if bad := [key for key in ("formula", "answer") if not isinstance(entry.get(key) or "", str)]:
        return f"the {bad[0]} must be text"
    if (formula := entry.get("formula")) and not formulas.arity(formula):
        return (
            f"the formula {formula!r} is not arithmetic over a, b and so on to e, like (a - b) / b"
        )
    cues = entry.get("cues") or []
    if not isinstance(cues, list) or not all(isinstance(cue, str) for cue in cues):
        return "cues must be a list of names"
    if unknown := [cue for cue in cues if cue not in CUES]:
        close = difflib.get_close_matches(unknown[0], CUES, n=1)
        return f"unknown cue {unknown[0]!r}" + (f"; did you mean {close[0]!r}?" if close else "")
    return None

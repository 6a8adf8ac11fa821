"""Users' own files: CSV, TSV, JSON and JSON Lines with a column of questions."""

import ast
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.problem import Example, Problem
from graphmind_jax.data.config import DataConfig
from graphmind_jax.data.decoding import log
from graphmind_jax.data.formats import records_of
from graphmind_jax.data.golds import read_golds
from graphmind_jax.data.record import REPLY_FIELDS, Record, field_key
from graphmind_jax.data.rows import Row

_ROLES = ("question", "answer", "premises", "choices", "solution", "id")
_MAX_LITERAL_CHARACTERS = 100_000


def custom(path: Path, config: DataConfig) -> Iterator[Example]:
    flags = {role: getattr(config, f"{role}_column") for role in _ROLES}
    others = [name for flag in flags.values() for name in flag.split(",")]
    records = list(records_of(path, [flags["question"]], config, others))
    columns = _columns(records, flags, path) if records else {}
    used = {name for names in columns.values() for name in names}
    rows = [_row(record, columns) for record in records]
    for row, name, gold in zip(rows, _ids(records, columns), read_golds(rows, config), strict=True):
        record = row.record
        premises = (each for c in columns["premises"] for each in _listed(record, c, "\n"))
        problem = Problem(name, row.question, gold.kind, tuple(premises), gold.choices)
        worked = row.answer if isinstance(row.answer, str) and "####" in row.answer else ""
        solution = record.optional(*columns["solution"]) or worked
        yield Example(problem, gold.value, solution, columns=record.others(used))


def _columns(records: Sequence[Record], flags: dict[str, str], path: Path) -> dict[str, list[str]]:
    """The columns that the file has for each role."""
    present = dict.fromkeys(name for record in records for name in record.fields)
    columns = {}
    for role, flag in flags.items():
        several = role in ("premises", "choices") and field_key(flag) not in present
        names = [field_key(name) for name in (flag.split(",") if several else [flag])]
        columns[role] = [name for name in names if name in present]
        if columns[role] != names and flag and (flag != role or role == "question"):
            raise GraphMindError(
                f"{path} has no {flag!r} column (found: {', '.join(list(present)[:20])}): "
                f"name the right one with --{role}_column"
            )
    used = (REPLY_FIELDS, *columns.values())
    if unused := [name for name in present if not any(name in names for names in used)]:
        hint = "" if columns["answer"] else "; no answers were found (see --answer_column)"
        log.warning("%s: columns not shown to the model: %s%s", path, ", ".join(unused[:20]), hint)
    return columns


def _row(record: Record, columns: dict[str, list[str]]) -> Row:
    question = record.optional(*columns["question"])
    if not question:
        raise record.error("the question is empty: fill it in or delete the row")
    if re.fullmatch(r"(?:grand |sub)?totals?:?", question, re.IGNORECASE):
        raise record.error(f"{question!r} is a spreadsheet's total, not a question: delete the row")
    answer: str | tuple[str, ...] = ""
    typed = False
    for name in columns["answer"]:
        listed = isinstance(record.get(name), list)
        answer = tuple(filter(None, record.texts(name))) if listed else record.optional(name)
        values = record.items(name) if listed else [record.get(name)]
        typed = not any(isinstance(value, str) for value in values)
    return Row(record, question, answer, typed, _choices(record, columns["choices"]))


def _ids(records: Sequence[Record], columns: dict[str, list[str]]) -> list[str]:
    seen: dict[str, Record] = {}
    for record in records:
        # pandas writes a column of whole numbers as 1.0, 2.0 once a cell in it is empty.
        name = (
            re.sub(r"^(\d+)\.0$", r"\1", record.optional(*columns["id"]))
            or f"row-{record.index + 1}"
        )
        if seen.setdefault(name, record) is not record:
            raise record.error(f"the id {name!r} is also that of {seen[name].place}")
    return list(seen)


def _choices(record: Record, names: Sequence[str]) -> tuple[str, ...]:
    if len(names) == 1:
        options = _listed(record, names[0], "\n|;,", keep_empty=True)
    else:
        options = [record.optional(name) for name in names]
    while options and not options[-1]:
        options.pop()
    if len(options) == 1:  # Such as `A) red B) green`.
        options = re.split(r"\s+(?=\(?[B-Z]\) )", options[0])
    if len(options) == 1 or len(options) > len(ascii_uppercase) or not all(options):
        raise record.error(
            f"expected 2 to {len(ascii_uppercase)} choices, none empty, and found "
            f"{len(options)}: separate them with | or give a JSON list"
        )
    letters = [
        re.match(rf"\(?{letter}(?:\)|[.:]\s)\s*(?=\S)", option, re.IGNORECASE)
        for letter, option in zip(ascii_uppercase, options, strict=False)
    ]
    if all(letters):
        return tuple(match.string[match.end() :] for match in letters if match)
    return tuple(options)


def _listed(record: Record, name: str, separators: str, keep_empty: bool = False) -> list[str]:
    """A cell's items: a list, a list written out, or text parted by the first separator it has."""
    value = record.get(name)
    if not isinstance(value, list | dict):
        text = record.optional(name)
        value = _literal(text)
        if value is None:
            separator = next((each for each in separators if each in text), "\n")
            if separator == "," and ", " in text:
                separator = ", "  # Keeps `1,200` whole.
            value = re.split("\n+" if separator == "\n" else re.escape(separator), text)
    if isinstance(value, dict):
        if [key.upper() for key in map(str, sorted(value))] != list(ascii_uppercase[: len(value)]):
            raise record.error(f"{name!r} must be a list, or an object with the keys A, B, ...")
        value = [value[key] for key in sorted(value)]
    items = [record.as_text(each, name) for each in value]
    return items if keep_empty else list(filter(None, items))


def _literal(text: str) -> Any:
    """The list that a cell spells out in JSON or, as pandas saves it, in Python."""
    if text[:1] + text[-1:] in ("[]", "{}") and len(text) <= _MAX_LITERAL_CHARACTERS:
        try:
            return json.loads(text)
        except (ValueError, RecursionError):
            pass
        try:
            # numpy prints arrays without commas, which Python would read as one string.
            value = ast.literal_eval(re.sub(r"(?<=[^,\\ \[]')\s+(?='[^,\]])", ", ", text))
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return None
        return value if isinstance(value, list | dict) else None
    return None

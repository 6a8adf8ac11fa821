"""The cells of a user's file that state a proof: a problem's own `theorems`, and its `steps`."""

import itertools
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any

from graphmind_jax.core.graph import Step, Theorem
from graphmind_jax.core.problem import Example
from graphmind_jax.data.choices import literal
from graphmind_jax.data.decoding import MAX_FIELD_CHARACTERS
from graphmind_jax.data.record import REPEATED, Record

_KEYS = {"theorems": ("id", "statement"), "steps": ("theorem", "uses", "text")}


def proof_columns(records: Sequence[Record], taken: Collection[str]) -> list[str]:
    """Which of `theorems` and `steps` state proofs. Other files use these names for other things.

    If any row has a key that only proofs use, the whole column is read as proofs. A malformed row
    is then an error, and is not silently ignored.
    """

    def shows(name: str, *keys: str) -> bool:
        return name not in taken and any(_has_key(r.fields.get(name), keys) for r in records)

    steps = shows("steps", "uses", "theorem")
    theorems = shows("theorems", *(_KEYS["theorems"] if steps else ["statement"]))
    return ["theorems"] * theorems + ["steps"] * steps


def read_theorems(record: Record) -> tuple[Theorem, ...]:
    theorems: dict[str, Theorem] = {}
    for where, entry in _entries(record, "theorems"):
        name, statement = (_text(record, where, entry, key) for key in _KEYS["theorems"])
        if name in theorems:
            raise record.error(f"{where}: the id {name!r} is used twice")
        theorems[name] = Theorem(name, " ".join(statement.split()))
    return tuple(theorems.values())


def read_steps(record: Record, premises: Sequence[str]) -> tuple[Step, ...]:
    """The file's indices count the blank ones among `premises`, and those returned do not."""
    blanks = list(itertools.accumulate((not each for each in premises), initial=0))
    facts, steps = list(premises), []
    for where, entry in _entries(record, "steps"):
        if fault := _index_fault(entry.get("uses"), facts, len(premises)):
            raise record.error(f"{where}: {fault}")
        uses = tuple(index - blanks[min(index, len(premises))] for index in entry["uses"])
        facts.append(_text(record, where, entry, "text"))
        steps.append(Step(_text(record, where, entry, "theorem", optional=True), facts[-1], uses))
    return tuple(steps)


def check_proof(record: Record, example: Example) -> None:
    """Holds an `Example` that was built in Python to the rules for a row."""
    problem = example.problem
    for name, parts, kind in (
        ("theorems", problem.theorems, Theorem),
        ("steps", example.steps, Step),
    ):
        if not all(isinstance(part, kind) for part in parts):
            raise record.error(f"each of its {name} must be a {kind.__name__}")
        entries = [{key: getattr(part, key) for key in _KEYS[name]} for part in parts]
        record = replace(record, fields={**record.fields, name: entries})
    read_theorems(record)
    read_steps(record, problem.premises)


def _has_key(cell: Any, keys: Sequence[str]) -> bool:
    if isinstance(cell, str):  # Not parsed here, since JSON that is damaged must be refused.
        pattern = rf"""[{{,]\s*["'](?:{"|".join(keys)})["']\s*:"""
        return cell.lstrip().startswith(("[", "{")) and bool(re.search(pattern, cell))
    entries = cell if isinstance(cell, list) else [cell]
    return any(isinstance(entry, dict) and key in entry for entry in entries for key in keys)


def _entries(record: Record, name: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """The objects of a cell, each with its name in a message. An empty cell has none."""
    cell, keys = record.get(name), _KEYS[name]
    if not isinstance(cell, list | dict):
        text = record.optional(name)
        cell = literal(text, MAX_FIELD_CHARACTERS) if text else []
    if not isinstance(cell, list):
        raise record.error(f"{name!r} must be a JSON list of objects with {', '.join(keys)}")
    for number, entry in enumerate(cell, 1):
        where = f"{name.removesuffix('s')} {number}"
        if not isinstance(entry, dict):
            raise record.error(f"{where} must be an object with {', '.join(keys)}")
        for key, value in entry.items():
            if key not in keys:
                raise record.error(f"{where}: unknown key {key!r}; the keys are {', '.join(keys)}")
            if value is REPEATED:
                raise record.error(f"{where}: {key!r} is given twice")
        yield where, entry


def _text(
    record: Record, where: str, entry: dict[str, Any], key: str, optional: bool = False
) -> str:
    if isinstance(entry.get(key), bool | list | dict):
        raise record.error(f"{where}: {key!r} must be text")
    if not (text := record.as_text(entry.get(key), key)) and not optional:
        raise record.error(f"{where}: {key!r} is missing or empty")
    return text


def _index_fault(uses: Any, facts: Sequence[str], premises: int) -> str | None:
    if not isinstance(uses, list | tuple):
        return "'uses' must be a list of indices, such as [0, 2]"
    seen = set()
    for index in uses:
        if type(index) is not int:
            shown = repr(index) if isinstance(index, str) else index
            return f"'uses' has {shown}, but an index is a whole number, such as 0"
        if not 0 <= index < len(facts):
            return (
                f"'uses' has {index}, which is not a premise or an earlier step: indices count "
                f"from 0 through {premises} premise(s), then {len(facts) - premises} earlier "
                "step(s)"
            )
        if not facts[index]:
            return f"'uses' has {index}, which is a blank premise"
        if index in seen:
            return f"'uses' has {index} twice"
        seen.add(index)
    return None

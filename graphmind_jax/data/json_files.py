"""JSON and JSON Lines, told apart by content, with a line number for each record."""

import json
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.data.decoding import MAX_DEPTH, MAX_RECORDS
from graphmind_jax.data.record import REPEATED, Record, field_key, keyed

_SPACE = re.compile(r"(?:\s+|(?://|#)[^\n]*)*+")  # Comment lines between records hold no data.


def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A JSON object, in which a key with two values has the value `REPEATED`."""
    fields = dict(pairs)
    if len(fields) < len(pairs):  # Unlike !=, `in` finds that NaN is itself.
        fields |= {name: REPEATED for name, value in pairs if value not in [fields[name]]}
    return fields


_DECODER = json.JSONDecoder(parse_float=Decimal, object_pairs_hook=unique, strict=False)


def json_records(text: str, path: Path, names: Sequence[str]) -> Iterator[Record]:
    """The objects of an array, of successive lines, or of an array inside one wrapping object.

    An object with one of the fields `names` is a record, and no wrapper.
    """
    if text.count("\n{") > MAX_RECORDS:  # Known at once, without parsing them.
        raise GraphMindError(f"{path} is over the limit of {MAX_RECORDS:,} records: split it")
    wanted = set(map(field_key, names))
    line, counted, index = 1, 0, 0
    for start, value, in_array in _values(text, path):
        line, counted = line + text.count("\n", counted, start), start
        place = f"line {line}"
        if not isinstance(value, dict):
            raise GraphMindError(f"{path}, {place}: expected an object with a {names[0]!r} field")
        if _too_deep(value):
            raise GraphMindError(f"{path}, {place}: nested more than {MAX_DEPTH} levels deep")
        wraps = not in_array and not _has(value, wanted)
        if wraps and (twice := [name for name in value if value[name] is REPEATED]):
            raise GraphMindError(f"{path}, {place}: {twice[0]!r} is given twice")
        inner = _unwrapped(value, wanted) if wraps else None
        for number, each in enumerate([value] if inner is None else inner, start=1):
            place = place if inner is None else f"record {number}"
            if not isinstance(each, dict):
                raise GraphMindError(f"{path}, {place}: expected an object")
            yield Record(path, place, index, keyed(each.items()))
            index += 1


def _has(value: Any, wanted: set[str]) -> bool:
    return isinstance(value, dict) and not wanted.isdisjoint(map(field_key, value))


def _unwrapped(wrapper: dict[str, Any], wanted: set[str]) -> list[Any] | None:
    lists = [v for v in wrapper.values() if isinstance(v, list) and v and _has(v[0], wanted)]
    if len(lists) == 1:
        return lists[0]
    if wrapper and all(_has(each, wanted) for each in wrapper.values()):
        return [each if _has(each, {"id"}) else {"id": k, **each} for k, each in wrapper.items()]
    return None


def _values(text: str, path: Path) -> Iterator[tuple[int, Any, bool]]:
    """Each top-level value or element of a top-level array, with where it starts."""
    position, in_array = _skip(text, 0), False
    try:
        while position < len(text):
            if text[position] == "[]"[in_array]:
                in_array, end = not in_array, position + 1
            else:
                value, end = _DECODER.raw_decode(text, position)
                yield position, value, in_array
            position = _skip(text, end)
            if text.startswith(",", position):
                position = _skip(text, position + 1)
        if in_array:
            raise json.JSONDecodeError("the array is never closed", text, position)
    except (RecursionError, ValueError, ArithmeticError) as error:
        if isinstance(error, json.JSONDecodeError):
            cause = f"not valid JSON ({error.msg.removesuffix(' at').lower()})"
            # In JSON Lines, the fault of a torn line shows only on the next one.
            torn = not in_array and text[text.rfind("\n", 0, error.pos) + 1 :].startswith("{")
            position = position if torn else error.pos
        elif isinstance(error, RecursionError):
            cause = f"nested more than {MAX_DEPTH} levels deep"
        else:
            cause = "a number is too long"
        line = text.count("\n", 0, position) + 1
        raise GraphMindError(f"{path}, line {line}: {cause}") from None


def _skip(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    assert space
    return space.end()


def _too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        members = (each.values() if isinstance(each, dict) else each for each in level)
        level = [each for inner in members for each in inner if type(each) in (dict, list)]
        if not level:
            return False
    return True

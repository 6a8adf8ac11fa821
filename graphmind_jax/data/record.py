"""A row of any file format, which knows where it came from."""

import functools
import json
import math
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.data.decoding import MAX_FIELD_CHARACTERS, tidy, unpacked

REPEATED = object()  # The value of a field that a record has twice, with different values.
REPLY_FIELDS = ("reply", "replies")  # A file of replies may serve as its own data.

_SURROGATE = re.compile("[\ud800-\udfff]")


@functools.lru_cache(maxsize=4096)
def field_key(name: str) -> str:
    """What counts in a column's name: not its case, padding, separators or a closing colon."""
    return re.sub(r"[\s_-]+", "_", tidy(name).casefold().strip("\"':*# ")).strip("_")


def keyed(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Fields by `field_key`. A clash is an error only for whoever reads that field."""
    fields: dict[str, Any] = {}
    for name, value in pairs:
        key = field_key(name)
        fields[key] = REPEATED if key in fields and fields[key] != value else value
    return fields


@dataclass(frozen=True)
class Record:
    path: Path
    place: str  # "line 7", or "row 7" where a format has no lines.
    index: int  # Among the file's records, from zero.
    fields: Mapping[str, Any]
    delimiter: str = ""  # Of the table that it is a row of.

    @property
    def id(self) -> str:
        """A name from the file's name and the record's position, such as `test-17`."""
        return f"{unpacked(self.path).stem}-{self.index}"

    def id_in(self, task: str) -> str:
        return f"{task}/{self.id}" if task and task not in unpacked(self.path).stem else self.id

    def own_id(self, name: str) -> str:
        """The publisher's id, unless that is a mere row number."""
        given = self.optional(name)
        return self.id if not given or given.isdigit() else given

    def error(self, cause: str) -> GraphMindError:
        return GraphMindError(f"{self.path}, {self.place}: {cause}")

    def has(self, name: str) -> bool:
        return field_key(name) in self.fields

    def get(self, name: str) -> Any:
        value = self.fields.get(field_key(name))
        if value is REPEATED:
            raise self.error(f"{name!r} is given twice, with different values")
        return value

    def optional(self, *names: str) -> str:
        """The text of the first of these fields that has any."""
        return next(filter(None, (self.as_text(self.get(name), name) for name in names)), "")

    def text(self, *names: str) -> str:
        """Like `optional`, but there must be some."""
        self.check_finite(names[0])
        if found := self.optional(*names):
            return found
        if any(map(self.has, names)):
            raise self.error(f"{next(filter(self.has, names))!r} is empty")
        present = ", ".join(list(self.fields)[:12]) or "none"
        raise self.error(f"no {names[0]!r} field (found: {present}): check --dataset")

    def check_finite(self, name: str) -> None:
        value = self.get(name)
        for each in value if isinstance(value, list) else [value]:
            if isinstance(each, float) and not math.isfinite(each):
                raise self.error(
                    f"{name!r} is {json.dumps(each)}, not a finite number: "
                    "fill it in or delete the row"
                )

    def items(self, name: str) -> list[Any]:
        value = self.get(name)
        if not isinstance(value, list):
            raise self.error(f"{name!r} must be a list: check --dataset")
        return value

    def texts(self, name: str) -> tuple[str, ...]:
        return tuple(self.as_text(each, name) for each in self.items(name))

    def others(self, used: Collection[str]) -> dict[str, str]:
        """The fields that no reader uses, as text. None of them is worth refusing a file for."""
        found = {}
        for name, value in self.fields.items():
            if name not in used and name not in REPLY_FIELDS and value is not REPEATED:
                try:
                    found[name] = self.as_text(value, name)
                except GraphMindError:
                    found[name] = json.dumps(value, default=str)[:MAX_FIELD_CHARACTERS]
        return found

    def as_text(self, value: Any, name: str) -> str:
        """A single value of field `name`, as text. Numbers are written out in full."""
        if isinstance(value, float):
            value = Decimal(repr(value))
        if isinstance(value, Decimal):
            if value.is_finite() and abs(value.adjusted()) > 100:
                raise self.error(f"{name!r} holds a number with over 100 digits")
            value = None if value.is_nan() else re.sub(r"\.0*$", "", f"{value:f}")
        if isinstance(value, list | dict) or value is REPEATED:
            raise self.error(f"{name!r} must be text or a number, not a list or an object")
        text = "" if value is None else str(value)
        if len(text) > MAX_FIELD_CHARACTERS:
            raise self.error(f"{name!r} is over the limit of {MAX_FIELD_CHARACTERS:,} characters")
        if not text.isascii() and _SURROGATE.search(text):
            raise self.error(f"{name!r} holds half of a Unicode character")
        return tidy(text)

"""Reads the ledger and transcripts, and says so when part of one is lost."""

import functools
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from graphmind_jax.llm.calls import DAMAGE
from graphmind_jax.system.files import check_version
from graphmind_jax.system.progress import say

T = TypeVar("T")

_say_once = functools.cache(say)


def read_lines(path: Path, version: int, parse: Callable[[Any], T], loss: str) -> list[T]:
    """The intact lines, parsed. A killed process can tear one, so damage is no reason to stop."""
    if not path.exists():
        return []
    found, damaged = [], []
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                record = json.loads(line)
                check_version(path, record.get("version", version), version)
                found.append(parse(record))
            except DAMAGE:
                damaged += [number] * bool(line.strip())
    if damaged:
        more = f" and {len(damaged) - 1} more" if damaged[1:] else ""
        _say_once(f"Note: {path} is damaged at line {damaged[0]}{more}, so {loss}.")
    return found

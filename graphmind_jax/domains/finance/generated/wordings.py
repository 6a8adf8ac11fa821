"""The model-written patterns of `wordings.toml`, whose first lines give their notation."""

import functools
import re
import tomllib
from pathlib import Path
from random import Random
from typing import NamedTuple

_CHOICE = re.compile(r"\[([^\[\]]*)\]")


class Calculation(NamedTuple):
    formula: str
    operands: list[tuple[str, str]]  # An item's letter, and a column's.
    questions: list[str]
    needs: str = ""  # "positive" operands, or those with the first "greater" or "smaller".
    weight: float = 1.0


class Wordings(NamedTuple):
    items: list[str]
    segments: list[str]
    owners: list[str]
    heading: str
    statements: list[str]
    frames: list[str]
    narrowed: str
    asides: list[str]
    parts: dict[str, str]
    calculations: list[Calculation]
    others: dict[str, list[str]]  # By kind, questions that no formula answers.


@functools.cache
def wordings() -> Wordings:
    content = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    content["calculations"] = [
        Calculation(operands=[*map(tuple, each.pop("operands"))], **each)
        for each in content["calculations"]
    ]
    return Wordings(**content)


def expand(pattern: str, rng: Random) -> str:
    """One of the texts that a pattern stands for, with its `{slots}` still empty."""
    pattern = re.sub(r"<(\w+)>", lambda part: wordings().parts[part[1]], pattern)
    while _CHOICE.search(pattern):
        pattern = _CHOICE.sub(lambda choice: rng.choice(choice[1].split("|")), pattern)
    return " ".join(pattern.split())

"""The cells of a user's file that hold several items: options and premises."""

import ast
import json
import re
from collections.abc import Sequence
from string import ascii_uppercase
from typing import Any

from graphmind_jax.data.json_files import unique
from graphmind_jax.data.pages import lines_of
from graphmind_jax.data.record import REPEATED, Record

_MAX_LITERAL_CHARACTERS = 100_000
_SEPARATORS = ("|", ";", ", ", ",")  # With ", " first, `1,200` stays whole.
# Dollars enclose a formula unless they stand beside digits, as in `$5|$6` and `5$|6$`.
_QUOTED_OR_ESCAPED = re.compile(
    r'(?<![^\s|;,])(?:"[^"]*"|\$[^$\s,;][^$]{0,200}\$(?![^\s|;,]))|\\[|;,]'
)


def read_choices(records: Sequence[Record], names: Sequence[str]) -> list[tuple[str, ...]]:
    """Each row's options, from one column or from a column for each."""
    if len(names) != 1:
        return [_options(record, [record.optional(name) for name in names]) for record in records]
    (name,) = names
    lists = [_given_list(record, name) for record in records]
    texts = [
        r.optional(name) if each is None else "" for r, each in zip(records, lists, strict=True)
    ]
    ways = [_ways_to_part(text) for text in texts]
    # A column keeps to one separator, so the others are part of the options.
    shared = {each for each in _SEPARATORS if all(each in way for way in ways if way)}
    return [
        _options(record, _parted(record, text, way, shared) if given is None else given)
        for record, given, text, way in zip(records, lists, texts, ways, strict=True)
    ]


def read_premises(record: Record, name: str) -> list[str]:
    """A list keeps its blank items, since a proof's indices count them."""
    given, raw = _given_list(record, name), record.get(name)
    if given is None:
        return lines_of(_indent(str(raw)) + record.optional(name))
    if isinstance(raw, list) and any("\t" in each for each in given):
        pairs = zip(map(str, raw), given, strict=True)
        return [each and _indent(own) + each + _indent(own[::-1]) for own, each in pairs]
    return given


def _indent(text: str) -> str:
    """The tabs that open a text, which in a table stand for empty cells."""
    return text[: len(text) - len(text.lstrip("\t"))]


def _options(record: Record, options: list[str]) -> tuple[str, ...]:
    while options and not options[-1]:
        options.pop()
    if len(options) == 1:  # Such as `A) red B) green`.
        options = re.split(r"(?<=\S)\s+(?=\(?[B-Z]\) )", options[0])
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


def _parted(record: Record, text: str, ways: dict[str, list[str]], shared: set[str]) -> list[str]:
    if not ways:
        return _lines(text)
    first, *rest = [each for each in ways if each in shared] or ways
    for other in rest if first == "|" else ():
        # Bars also write absolute values and "divides", as in `2|x|, 3|x|` and `a|b, b|c`.
        bars = [option.count("|") for option in ways[other]]
        paired = sum(map(bool, bars)) > 1 and not any(count % 2 for count in bars)
        # `a|b, c, d` is lopsided at its bar, and `Rome, Italy|Lima, Peru` is not.
        uneven = len({option.count(other) for option in ways[first]}) > 1
        if all(bars) or paired or (uneven and other != "," and len(bars) > len(ways[first])):
            raise record.error(
                f"the choices {text[:80]!r} could be split at '|' or at {other.strip()!r}: give "
                "a JSON list, or one choice a line"
            )
    return ways[first]


def _ways_to_part(text: str) -> dict[str, list[str]]:
    """The items that each separator gives. One inside brackets or quotes does not count."""
    if "\n" in text:
        return {}
    masked, ways = _masked(text), {}
    for separator in _SEPARATORS:
        cuts = [match.span() for match in re.finditer(re.escape(separator), masked)]
        edges = [0, *(edge for cut in cuts for edge in cut), len(text)]
        items = [text[a:b].strip() for a, b in zip(edges[::2], edges[1::2], strict=True)]
        # `x, |x|, 2` is not split at its bars: that leaves a comma at an item's edge.
        dangles = any(item.strip(",;") != item for item in items if item.strip(",;"))
        if cuts and items[0] and not dangles and not (separator == "," and ", " in ways):
            ways[separator] = items
    return ways


def _masked(text: str) -> str:
    text = _QUOTED_OR_ESCAPED.sub(lambda match: "_" * len(match[0]), text)
    opened: list[int] = []
    spans: list[tuple[int, int]] = []
    for bracket in re.finditer(r"[()\[\]{}]", text):
        if bracket[0] in "([{":
            opened.append(bracket.start())
        elif opened:  # Of any shape, for intervals such as [0, 1).
            spans.append((opened.pop(), bracket.end()))
    masked, covered = list(text), len(text)
    for start, end in reversed(spans):  # The outermost first.
        if end <= covered:
            masked[start:end], covered = "_" * (end - start), start
    return "".join(masked)


def _lines(text: str) -> list[str]:
    return [line.strip() for line in re.split("\n+", text)]


def _given_list(record: Record, name: str) -> list[str] | None:
    """The items of a cell that holds a list, or spells one out."""
    value = record.get(name)
    if not isinstance(value, list | dict) and (value := literal(record.optional(name))) is None:
        return None
    if isinstance(value, dict):
        keys = sorted(value, key=lambda key: str(key).upper())
        lettered = [str(key).upper() for key in keys] == list(ascii_uppercase[: len(value)])
        if not lettered or REPEATED in value.values():
            raise record.error(
                f"{name!r} must be a list, or an object with the keys A, B, ..., each once"
            )
        value = [value[key] for key in keys]
    return [record.as_text(each, name) for each in value]


def literal(text: str, limit: int = _MAX_LITERAL_CHARACTERS) -> Any:
    """The list that a cell spells out in JSON or, as pandas saves it, in Python."""
    if text[:1] + text[-1:] in ("[]", "{}") and len(text) <= limit:
        try:
            return json.loads(text, object_pairs_hook=unique)
        except (ValueError, RecursionError):
            pass
        try:
            # numpy prints arrays without commas, which Python would read as one string.
            value = ast.literal_eval(re.sub(r"(?<=[^,\\ \[]')\s+(?='[^,\]])", ", ", text))
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return None
        return value if isinstance(value, list | dict) else None
    return None

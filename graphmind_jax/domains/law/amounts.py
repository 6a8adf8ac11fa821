"""Sums of money, read with the grammar that scoring has."""

import functools
import re
from collections.abc import Callable
from fractions import Fraction

from graphmind_jax.answers import numerals
from graphmind_jax.exact.quantities import CARDINALS

_IN_WORDS = re.compile(
    rf"\b(?:a|{'|'.join(CARDINALS)})\b(?=[a-z, -]{{1,80}}(?:dollars|bucks)\b)", re.IGNORECASE
)
_PART = re.compile(
    r"\b(?<!and )(?:an? )?(half|quarter)(?: of)?(?: an?)?[ -]([mb]illion)\b(?<!a half .illion)",
    re.IGNORECASE,
)
_DOLLARS = re.compile(r"(?:[ -](?:US |U\.S\. )?(?:dollars?|bucks|USD)\b|\$)", re.IGNORECASE)
_ASKS_FOR = re.compile(r"\b(?:for|and|is|seeks|seeking|claims|wants) $")  # Not "case 123456".
_NO_UNIT = re.compile(r"[^\w ]|$| (?:for|in|and|from|each|against|over|on|plus|claim|damages|\()")
_OTHER_MONEY = re.compile(r"[€£₹¥]|R\$|EUR|GBP|CHF|INR|Rs|rupees", re.IGNORECASE)


def respelled(text: str, spell: Callable[[Fraction], str], bare: bool = False) -> str:
    """`text` with each sum in dollars as `spell` gives it.

    With `bare`, a figure with a scale or a group mark is such a sum, though it has no sign.
    """
    text = _PART.sub(lambda m: f"{0.5 if m[1].lower() == 'half' else 0.25} {m[2]}", text)
    at = 0
    while words := _IN_WORDS.search(text, at):
        text, at = numerals.in_digits(text, words.start()), words.start() + 1
    for found in reversed(numerals.mentions(text)):
        said, after = text[found.start : found.end], text[found.end :]
        unit = _DOLLARS.match(after)
        is_asked = (found.value or 0) >= 3000 and _ASKS_FOR.search(text, 0, found.start)
        is_large = found.scale or found.grouped or is_asked
        is_bare = bare and is_large and _NO_UNIT.match(after)
        is_money = (found.money or unit or is_bare) and not found.percent
        if is_money and found.value is not None and not _OTHER_MONEY.search(said + after[:7]):
            sum_ = spell(abs(found.value) * (found.scale or 1))
            sum_ = f"({sum_})" if said.startswith("(") else sum_
            text = text[: found.start] + sum_ + after[unit.end() if unit else 0 :]
    return text


@functools.lru_cache(maxsize=4096)
def in_full(text: str) -> str:
    """`$2 million` as `$2,000,000`."""
    return respelled(text, lambda value: f"${float(value):,.2f}".removesuffix(".00"))

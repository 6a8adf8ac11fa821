"""What a question asks for, where that decides how a number in the reply is read."""

import functools
import re
from typing import NamedTuple

from graphmind_jax.answers.numerals import SCALES, SHORT_SCALES
from graphmind_jax.answers.reply import sentences

_MONEY = r"(?:(?:us ?)?[$€£] ?|usd |dollars? )"
_UNIT = re.compile(
    rf"(?:\b(?:in|many|number of|nearest) |\(){_MONEY}?"
    r"(?P<scale>dozen|thousand|lakh|crore|[mb]illion|trillion|mn|bn)s?(?![\w-])"
    rf"|(?:\bin |\(){_MONEY}(?P<short>k|mm?|b)\b|(?P<zeros>(?:\bin |\()\$?'?000s?\b)"
)
_ASKS = re.compile(r"\b(?<!than )(?:what|how|which|calculate|find|compute|determine)\b")
_MOVEMENT = re.compile(
    r"\b(?:(?P<change>(?:decrease|loss)(?: or |/| ?\( ?)(?:increase|gain)"
    r"|(?<!much )(?<!his )(?<!her )(?<!in )chang(?:e[sd]?)|increas\w+|grow(?:th)?|grew|rise"
    r"|varia(?:tion|nce)|fluctuat\w+|roi|(?<=[el] )return|gain or loss"
    r"|difference(?=.{0,200}\b(?:(?:19|20)\d\d|from .{1,60} to)\b))"
    r"|decreas\w+|declin\w+|reduc\w+|drop\w*|fall|fell|down|lower|less|fewer|los[et])\b"
)
_YEAR = re.compile(
    r"\b(?:what|which|birth|find the|is the) (?:\w+ )?year\b(?![- ](?:over|end|on|to|\d))"
)
_ASKS_MONEY = re.compile(r"\b(?:(?:many|in) (?:dollars|euros|rupees)|much money)\b")
ASKS_SHARE = re.compile(
    r"%|percent|\b(?:rate|ratio|portion|share|margin|growth|return|roi)\b", re.I
)
_WHEN = re.compile(r"\bwhen (?:is|was|were|did|does|will)\b")


class Asked(NamedTuple):
    unit: int | None  # 1000 for "in thousands".
    movement: bool  # A change, or a decrease.
    change: bool  # So a decrease is negative.
    year: bool
    money: bool  # So `5 m` is no length.
    share: bool  # So a percentage is likelier than the numbers beside it.
    amount: bool  # So the answer is no yes or no.


@functools.lru_cache(maxsize=4096)
def asked(question: str) -> Asked:
    question = question.lower()
    parts = sentences(question) or [""]
    last = next((each for each in reversed(parts) if _ASKS.search(each)), parts[-1])
    opening = _ASKS.search(last)
    # "If rates fall, what is the change?" asks for the first movement after its "what".
    movement = _MOVEMENT.search(last, opening.start() if opening else 0) or _MOVEMENT.search(last)
    return Asked(
        _unit(last) or _unit(question) or (1 if re.search(r"\bin dollars\b", last) else None),
        bool(movement),
        bool(movement and movement["change"]),
        bool(_YEAR.search(last) or _WHEN.search(last)),
        bool(_ASKS_MONEY.search(last)),
        bool(ASKS_SHARE.search(last)),
        bool(opening),
    )


def _unit(text: str) -> int | None:
    named = _UNIT.search(text)
    if not named:
        return None
    return SCALES.get(named["scale"]) or SHORT_SCALES[named["short"] or "k"]

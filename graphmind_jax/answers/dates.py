"""Calendar dates, spelled MM/DD/YYYY as the Date benchmark asks."""

import re

from graphmind_jax.answers.reply import UNDECIDED, plain
from graphmind_jax.core.problem import Problem

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTH = (
    r"jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
_DAY = r"(\d{1,2})(?:st|nd|rd|th)?"
_DATE = re.compile(
    r"\b(?:(\d{1,2})[-/.](\d{1,2})[-/.](\d{4})"
    r"|(\d{4})[-/.](\d{1,2})[-/.](\d{1,2})"
    rf"|({MONTH})\.?[- ](?:the )?{_DAY},?[- ](?:of )?(\d{{4}})"
    rf"|{_DAY}\.?[- ](?:of )?({MONTH})\.?,?[- ](\d{{4}}))(?!\d)",
    re.IGNORECASE | re.ASCII,
)
_ORDERS = ("mdy", "ymd", "mdy", "dmy")  # Of the alternatives above.


def stated(text: str, problem: Problem) -> str | None:
    line = plain(text).partition("\n")[0]
    found = list(_DATE.finditer(line))
    if not found:
        return None
    if len(found) > 1 and _spell(found[0]) != _spell(found[1]):
        if line[found[0].end() : found[1].start()].strip(" ,") == "or":
            return UNDECIDED
        if re.search(r"\w+ \w+ \w+", line[: found[0].start()]):
            return None  # A line of reasoning, which its last date ends.
    return _spell(found[0])


def implied(text: str, problem: Problem) -> str | None:
    return next(filter(None, map(_spell, reversed(list(_DATE.finditer(plain(text)))))), None)


def sole_date(text: str) -> str | None:
    """The date that `text` consists of."""
    match = _DATE.fullmatch(text.strip())
    return _spell(match) if match else None


def _spell(match: re.Match[str]) -> str | None:
    assert match.lastindex
    order = _ORDERS[match.lastindex // 3 - 1]
    parts = dict(zip(order, filter(None, match.groups()), strict=True))
    month = int(parts["m"]) if parts["m"].isdigit() else _MONTHS.index(parts["m"][:3].lower()) + 1
    day = int(parts["d"])
    if month > 12:
        month, day = day, month
    return f"{month:02}/{day:02}/{parts['y']}" if 1 <= month <= 12 and 1 <= day <= 31 else None

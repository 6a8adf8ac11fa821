"""Every way to read a number or a date in a cell, by the convention that gives it."""

import datetime
import re
import unicodedata
from fractions import Fraction

from graphmind_jax.answers.dates import sole_date
from graphmind_jax.answers.numbers import MAX_DIGITS, spell

# From a convention (point, comma; mdy, dmy; or any) to the value in canonical spelling.
Readings = dict[str, str]

_CURRENCY = r"(?:(?:US|R|C|A)?[$€£¥₹]|USD|EUR|GBP|CHF|Rs\.?)"
_AMOUNT = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+]?) ?{_CURRENCY}? ?(?P<inner>[-(]?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?)\.?(?:[eE](?P<power>[-+]?\d{1,2}))?"
    r"(?:/(?P<bottom>[1-9]\d*))?"
    rf"(?P<after>-?) ?(?:%|°[CF]?|{_CURRENCY})?(?P<close>\))?"
    r"(?: (?!(?:[ap]m|pi|i)\b)[a-z]+(?:/[a-z]+)?){0,2}"
)
_CONVENTIONS = {
    name: re.compile(
        rf"(?P<whole>\d*|[1-9]\d{{0,2}}(?P<gap>[{gap}' ])(?:\d{{2,3}}(?P=gap))*\d{{3}})"
        rf"(?:[{mark}](?P<part>\d+))?"
    )
    for name, mark, gap in (("point", ".", ","), ("comma", ",", "."))
}
_MIDNIGHT = re.compile(r"[ T](?:00?:00(?::00(?:\.0+)?)?(?:Z|\+00:00)?|12:00(?::00)? ?AM)$")
_WEEKDAY = re.compile(r"^(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? ")
_ALL_DIGITS = re.compile(r"(\d{1,2})([-/.]) ?(\d{1,2})\2 ?(\d{4})", re.ASCII)


def number_readings(text: str) -> Readings:
    """The values of a number with its sign, currency or unit; empty if `text` is none."""
    if not text.isascii():
        if re.search("[¹²³⁰⁴-⁹]", text):
            return {}  # Normalising would make 102 of 10².
        text = unicodedata.normalize("NFKC", re.sub(r"(?<=\d)(?=[¼-¾⅐-⅞])", " ", text))
    text = re.sub("[−–]", "-", text).replace("’", "'").replace("⁄", "/")
    if mixed := re.fullmatch(r"(-?)(\d{1,9}) (\d{1,9})/([1-9]\d{0,8})", text):
        value = int(mixed[2]) + Fraction(int(mixed[3]), int(mixed[4]))
        return {"any": spell(-value if mixed[1] else value)}
    match = _AMOUNT.fullmatch(text) if len(text) <= MAX_DIGITS else None
    if not match or bool(match["close"]) != bool(match["open"] or match["inner"] == "("):
        return {}
    # Accountants write a negative amount in brackets, or with the sign after it.
    negative = match["close"] or "-" in (match["sign"], match["inner"], match["after"])
    scale = Fraction(10) ** int(match["power"] or 0) / int(match["bottom"] or 1)
    readings = {}
    for name, pattern in _CONVENTIONS.items():
        if parts := pattern.fullmatch(match["digits"]):
            digits = re.sub(r"\D", "", parts["whole"])
            value = Fraction(f"{digits or 0}.{parts['part'] or 0}") * scale
            readings[name] = spell(-value if negative else value)
    return readings


def date_readings(text: str) -> Readings:
    """The dates, as MM/DD/YYYY, that `text` may be; empty if it is none."""
    text = _WEEKDAY.sub("", _MIDNIGHT.sub("", text))
    match = _ALL_DIGITS.fullmatch(text)
    if not match:
        return {"any": found} if (found := sole_date(text)) else {}
    first, second, year = int(match[1]), int(match[3]), int(match[4])
    readings = {}
    for order, month, day in (("mdy", first, second), ("dmy", second, first)):
        try:
            readings[order] = f"{datetime.date(year, month, day):%m/%d}/{year:04}"
        except ValueError:
            continue
    if match[2] == "." and "dmy" in readings:  # Dates with dots put the day first.
        return {"dmy": readings["dmy"]}
    return readings

"""What the stages share. Their patterns read marked text, in which a space follows each token."""

import re

LIMIT = 75_000  # Dollars, which the amount in controversy must exceed.


class Unclear(Exception):
    """The text says something that the reader cannot account for."""


def require(holds: object) -> None:
    if not holds:
        raise Unclear


def either(listed: str) -> str:
    """A pattern for any of these patterns, each of which ends at a comma before white space."""
    return "(?:" + "|".join(re.split(r",\s+", listed.strip())) + ")"


def word(listed: str) -> re.Pattern[str]:
    return re.compile(rf"\b{either(listed)}\b")


PERSON = r"@\w+"
GROUP = rf"(?:{PERSON}(?: , {PERSON})*(?: ,)?(?: and {PERSON})+|{PERSON})"
SUM = r"\$(\d+)c"  # In cents.

SUES = either("""sues?, sued, suing, (?:accus|nam)(?:es?|ed|ing), tak(?:es?|ing), took, charges?,
    hits?, vs?, versus""")
SEEKS = either("""(?:seek|demand|claim|want|ask|request|assert|pray)(?:s|ed|ing)?, sought, recover,
    (?:fil|alleg|pursu|rais|commenc|initiat|institut|lodg|litigat)(?:es?|ed|ing), bring(?:s|ing)?,
    brought, (?:plead|add|start|launch)(?:s|ed|ing)?""")
CLAIM = either("""(?:claim|suit|lawsuit|action|count|complaint|case|demand|amount|sum)s?, damages,
    relief, stakes""")
MORE_THAN = either(
    "more than, greater than, in excess of, exceed(?:s|ing)?, over, above, beyond, >"
)
MORE_THAN += " "

_BE = "(?:is|are|am|was|were|being|been|gets?|got)"
_ADVERB = either("""also, both, each, all, jointly, together, then, now, later, further, who, has,
    additionally, separately, have, had, will, would, likewise, recently, and, [;,],
    (?:decides?|decided|wants?|plans?|intends?|going|like|wish(?:es)?) to""")
BETWEEN = rf"(?:(?:{_ADVERB}|{_BE}) ){{0,6}}"  # A subject and its verb.
PASSIVE = rf"{BETWEEN}{_BE} {BETWEEN}(?:sued|named|accused) "


def people(text: str) -> list[str]:
    return re.findall(PERSON, text)

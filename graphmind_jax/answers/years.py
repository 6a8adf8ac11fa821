"""Years and dates that say when an amount held, and are no amount themselves."""

import re

from graphmind_jax.answers.asking import asked
from graphmind_jax.answers.dates import MONTH
from graphmind_jax.answers.numerals import PERCENT
from graphmind_jax.core.problem import AnswerKind, Problem

_YEAR = r"(?:19|20)\d\d"
_DAY = r"[0-3]?\d(?:st|nd|rd|th)?"
_TIME = re.compile(
    r"(?<![\w$€£₹¥])(?<!\d[.,/])(?<![^\w]-)(?<!^-)"
    rf"(?:(?P<date>(?:{MONTH})\.? {_DAY} ?,? ?{_YEAR}|{_DAY} (?:of )?(?:{MONTH})\.?,? {_YEAR}"
    rf"|\d\d?/\d\d?/{_YEAR}|{_YEAR}-\d\d-\d\d)"
    rf"|(?:{MONTH})\.? {_DAY}|(?P<year>{_YEAR})(?:[-/](?:19|20)?\d\d)?)"
    rf"(?!\w|[.,]\d| ?(?:{PERCENT}|thousand|[mb]illion|dollars))",
    re.IGNORECASE | re.ASCII,
)
_DATES_IT = re.compile(
    rf"\b(?:in|during|since|until|fiscal|year|fy|as of|end of|{MONTH}"
    r"|(?-i:For)|(?:is|are|was|were) [-$]*[\d.,]+%? for) \Z",  # Not "sold for 2000".
    re.IGNORECASE,
)
_SPANS = re.compile(
    rf"\b(?:from|between) {_YEAR} (?:to|and|through) (?:19|20)\d\d\b", re.IGNORECASE
)
_COUNTS = re.compile(r" (?!sales|(?:wa|ha|i|thi|hi|it|a|v)s\b)[a-z]+s\b")
_STATES_IT = re.compile(
    r"(?:\A|[=≈:\n]|\b(?:is|are|was|were|be|equals|ha[sd]|total of|comes to|totall?ed|reached"
    r"|(?:\w+ed|fell|rose|grew) by|(?:in|de)crease of))"
    r"[ $*]*(?:(?:about|approximately) )?\Z"
)
# "2013 sales were 36%": the year belongs to the subject, though it stands where a value is due.
_IN_SUBJECT = re.compile(
    rf"'s|(?: [a-z-]+){{0,3}}:| (?:to|and|vs\.?) {_YEAR}\b|"
    r"(?: (?!which|that)[a-z-]+){0,4} (?:was|were|is|are|had|saw|fell|rose|grew|[a-z]+ed)"
    rf"(?: [a-z]+){{0,4}} [$(-]*(?!{_YEAR}\b)\d"
)


def undated(text: str, problem: Problem) -> str:
    """Tidy `text` with a word in place of each, unless the question asks for a year.

    In a financial report a bare 2014 is a year unless it is given as the value. Elsewhere it is a
    number unless a word such as "in" dates something by it, here or in the question.
    """
    if asked(problem.question).year:
        return text

    def without(time: re.Match[str]) -> str:
        if time["date"]:
            return "then"
        if problem.kind is AnswerKind.FINQA:
            is_stated = _STATES_IT.search(text, max(0, time.start() - 36), time.start())
            is_time = not (time["year"] and is_stated) or bool(_IN_SUBJECT.match(text, time.end()))
        else:
            in_question = (t for t in _TIME.finditer(problem.question) if t[0] == time[0])
            is_time = bool(time["year"]) and any(map(_dates, (time, *in_question)))
        return "then" if is_time else time[0]

    return _TIME.sub(without, text)


def _dates(year: re.Match[str]) -> bool:
    text, start, end = year.string, year.start(), year.end()
    spans = _SPANS.finditer(text, max(0, start - 24), end + 16)
    introduced = _DATES_IT.search(text, max(0, start - 32), start)
    is_spanned = any(span.start() < start < span.end() for span in spans)
    is_named = text.endswith("he ", 0, start) and _IN_SUBJECT.match(
        text, end
    )  # "the 2014 ratio was"
    is_count = _COUNTS.match(text, end)  # "in 2000 seconds"
    return bool(introduced or is_spanned or is_named) and not is_count

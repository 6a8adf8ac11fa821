"""MATH's exact match: the behaviour of `is_equiv` in hendrycks/math, quirks included."""

import re

# In the publisher's order, which matters: each sees what the ones before it have left.
_BEFORE_UNITS = (
    ("\n", ""),
    ("\\!", ""),
    ("\\\\", "\\"),
    ("tfrac", "frac"),
    ("dfrac", "frac"),
    *((mark, "") for mark in ("\\left", "\\right", "^{\\circ}", "^\\circ", "\\$")),
)
_AFTER_UNITS = (("\\%", ""), (" .", " 0."), ("{.", "{0."))
_INTEGER = r"(0|-?[1-9][0-9]*)"


def exact_match(a: str, b: str) -> bool:
    """Whether two answers are equal once normalised; or as they stand, if either cannot be."""
    try:
        return _normalised(a) == _normalised(b)
    except ValueError:
        return a == b


def _normalised(text: str) -> str:
    text, *units = _replaced(text, _BEFORE_UNITS).split("\\text{ ")
    if len(units) > 1:
        raise ValueError("several units")
    text = re.sub(r"^\.", "0.", _replaced(text, _AFTER_UNITS))
    text = re.sub(r"^[^=]{0,2}=(?=[^=]*\Z)", "", text)
    text = _braced_fractions(_braced_roots(text).replace(" ", ""))
    return re.sub(rf"^{_INTEGER}/{_INTEGER}\Z", r"\\frac{\1}{\2}", "1/2" if text == "0.5" else text)


def _replaced(text: str, pairs: tuple[tuple[str, str], ...]) -> str:
    for old, new in pairs:
        text = text.replace(old, new)
    return text


def _braced_roots(text: str) -> str:
    head, *tails = text.split("\\sqrt")
    if "" in tails:
        raise ValueError("a root of nothing")
    return "\\sqrt".join([head, *(re.sub(r"^([^{])", r"{\1}", tail) for tail in tails)])


def _braced_fractions(text: str) -> str:
    parts = text.split("\\frac")
    for index, tail in enumerate(parts[1:], 1):
        if not tail:
            raise ValueError("a fraction of nothing")
        if tail[0] != "{":
            if len(tail) == 1:
                return text
            parts[index] = f"{{{tail[0]}}}" + re.sub(r"^([^{])", r"{\1}", tail[1:])
    return "\\frac".join(parts)

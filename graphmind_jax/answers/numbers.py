"""Numbers and lists of numbers, read exactly."""

import re
import unicodedata
from fractions import Fraction

from graphmind_jax.answers.endings import dangles
from graphmind_jax.answers.reply import UNDECIDED, claim, listing, plain, sentences
from graphmind_jax.core.arithmetic import format_number
from graphmind_jax.core.problem import Problem
from graphmind_jax.core.quantities import CARDINALS, readings_in

MAX_DIGITS = 120

_SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_SCALES |= {"lakh": 10**5, "crore": 10**7}
_BELOW_ZERO = re.compile(r"(?: ?°[CF]?| degrees?)? below zero")
_NUMBER = re.compile(
    r"(?:(?<![\w)%])(?P<sign>-|negative |(?<!\d )minus )[$€£₹¥]? ?(?<!- )|(?<![A-Za-z\d^]))"
    r"(?:(?:(?P<whole>\d{1,9}) (?=\d{1,2}/\d))?"
    r"(?P<digits>(?:[1-9]\d{0,2}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|(?<!\.)\.\d+))"
    r"(?: ?/ ?(?P<bottom>\d+(?:\.\d+)?)(?!,\d{3}))?"
    r"(?:(?:e| ?[x×*] ?10\^\{?)(?P<power>[-+]?\d{1,2})(?!\d)\}?)?"
    rf"(?:(?P<percent> ?(?:%|per ?cent\b))| (?P<scale>{'|'.join(_SCALES)})\b)?",
    re.IGNORECASE | re.ASCII,
)
_LEAD = re.compile(
    r"(?:[\s$€£₹¥*_\"'(\[<~≈=]|about|approximately|approx\.|around|roughly|exactly|usd|rs\.?"
    r"|therefore|thus|either|between|,|[a-z] ?=)*",
    re.IGNORECASE,
)
_CALCULATES = re.compile(r"\)*(?: [a-z/]+){0,2}? ?(?:[+*/×÷^]|-(?= ?[$(]?\d)|x) ?[$(]*\.?\d")
_ALTERNATIVE = re.compile(r"\$?( [a-z]+)?,? (?:or|to|and) (?:maybe |possibly )?\${0,2}")
_SPELLINGS = (
    (re.compile(r"[−–]"), "-"),
    (re.compile(r"\{,\}|,\\! ?|(?<=\d)(?:\\,|[\u202f\u2009\xa0])(?=\d{3}(?!\d))"), ","),
    (re.compile(r"(?<=\d) ?(?=\\[dt]?frac)"), " "),
    (re.compile(r"\\[dt]?frac ?(?:\{(-?[\d.,]+)\}|(\d)) ?(?:\{([\d.]+)\}|(\d))"), r"\1\2/\3\4"),
    (re.compile(r"-\((\d+/\d+)\)"), r"-\1"),
    (re.compile(r"\\times|\\cdot"), "×"),
    (re.compile(r"\\div"), "÷"),
    (re.compile(r"\\approx"), "≈"),
    (re.compile(r"\^\{2\}"), "^2"),
    (re.compile(r"<<[^<>]*>>"), ""),
    (
        re.compile(r"[¼-¾⅐-⅞]"),
        lambda c: " " + unicodedata.normalize("NFKD", c[0]).replace("⁄", "/"),
    ),
)


def stated_number(text: str, problem: Problem) -> str | None:
    if whole := re.fullmatch(r"([1-9][0-9]{0,29})\.?", text):  # The usual case, kept quick.
        return whole[1]
    found = stated_mention(text, problem)
    if isinstance(found, re.Match):
        return spell(_scaled(found, problem))
    return found


def implied_number(text: str, problem: Problem) -> str | None:
    if found := mentions(tidy(text)):
        return spell(_scaled(found[-1], problem))
    return _in_words(text) if len(text.split()) <= 2 else None


def stated_mention(text: str, problem: Problem) -> re.Match[str] | str | None:
    """The number that a statement gives; as a string if it is in words or `UNDECIDED`."""
    text = tidy(text)
    sentence = claim(text)
    found = mentions(sentence)
    if not found:
        return _in_words(sentence)
    first = found[0]
    leads = _LEAD.fullmatch(sentence[: first.start()])
    if not leads and any(map(mentions, sentences(text)[1:])):
        return None  # "Answer:" heads a whole solution here.
    if dangles(text) and (not leads or re.fullmatch(r" ?[-+*/×÷x=]", text[first.end() :])):
        return UNDECIDED
    if _CALCULATES.match(sentence, first.end()) or (not leads and "=" in sentence):
        equals = max(sentence.rfind("="), sentence.rfind("≈"))
        return next((each for each in found if 0 <= equals < each.start()), UNDECIDED)
    if not leads:  # In "after 3 days she has 45", the 3 comes from the question.
        given = readings_in(problem.question)
        return next((each for each in found if value_of(each) not in given), found[-1])
    return UNDECIDED if len(found) > 1 and _hedges(first, found[1]) else first


def stated_list(text: str, problem: Problem) -> str | None:
    sentence = listing(tidy(text))
    # `5 + 10 = 15` gives one value.
    results = re.sub(r"[\d.]+(?: ?[-+*/×÷] ?[\d.]+)*( ?=)?", _unless_worked, sentence)
    return ", ".join(spell(value_of(each)) for each in mentions(results)) or None


def implied_list(text: str, problem: Problem) -> str | None:
    found = (stated_list(sentence, problem) for sentence in reversed(sentences(text)))
    return next(filter(None, found), None)


def same_number(a: str, b: str) -> bool:
    """Exact equality, but a repeating fraction equals its rounding to six decimals or more.

    At least four digits must be left of it: all tiny values round alike.
    """
    fraction, decimal = (a, b) if "/" in a else (b, a)
    decimals = len(decimal.partition(".")[2])
    if "/" in fraction and decimals >= 6 and len(decimal.lstrip("-0.")) >= 4:
        return round(Fraction(fraction), decimals) == Fraction(decimal)
    return a == b


def same_list(a: str, b: str) -> bool:
    """The same values, each as often, in any order."""
    left, right = (sorted(each.split(", "), key=Fraction) for each in (a, b))
    return len(left) == len(right) and all(map(same_number, left, right))


def tidy(text: str) -> str:
    """Respells LaTeX and typographic numbers in ASCII."""
    text = plain(text)
    for pattern, replacement in _SPELLINGS:
        text = pattern.sub(replacement, text)
    return text


def mentions(text: str) -> list[re.Match[str]]:
    """The numbers of tidy text that have a value."""
    return [
        match
        for match in _NUMBER.finditer(text)
        if len(match[0]) <= MAX_DIGITS and float(match["bottom"] or 1)
    ]


def sole_number(text: str) -> Fraction | None:
    """The value of text that is one number, with at most a currency and a unit."""
    text = tidy(text)
    found = mentions(text)
    if len(found) != 1 or not _LEAD.fullmatch(text[: found[0].start()]):
        return None
    is_unit = re.fullmatch(r"[ $]*(?:[A-Za-z/.]{2,} ?){0,2}", text[found[0].end() :][:40])
    return value_of(found[0]) if is_unit else None


def value_of(mention: re.Match[str]) -> Fraction:
    """The value as written, whatever percent sign or scale word follows."""
    value = Fraction(mention["digits"].replace(",", "")) / Fraction(mention["bottom"] or 1)
    value = (value + int(mention["whole"] or 0)) * Fraction(10) ** int(mention["power"] or 0)
    return -value if mention["sign"] else value


def spell(value: Fraction) -> str:
    """A plain decimal where that is exact, and else a fraction in lowest terms."""
    decimals = value.denominator.bit_length()
    return str(value) if 10**decimals % value.denominator else format_number(value, decimals)


def _unless_worked(match: re.Match[str]) -> str:
    return "" if match[1] and re.search("[-+*/×÷]", match[0]) else match[0]


def _hedges(first: re.Match[str], second: re.Match[str]) -> bool:
    """Tells "5 or 6" from one value said twice: "3/4 or 75%", "120 minutes, or 2 hours"."""
    gap = _ALTERNATIVE.fullmatch(first.string, first.end(), second.start())
    if not gap or (gap[1] and not first.string.startswith(gap[1], second.end())):
        return False
    a, b = (value_of(each) / (100 if each["percent"] else 1) for each in (first, second))
    return abs(a - b) > (0 if a.denominator == b.denominator == 1 else abs(a) / 100)


def _scaled(mention: re.Match[str], problem: Problem) -> Fraction:
    if _BELOW_ZERO.match(mention.string, mention.end()):
        asks_depth = re.search(r"[Hh]ow (?:many \w+|far|much) below", problem.question)
        return value_of(mention) if asks_depth else -abs(value_of(mention))
    scale = (mention["scale"] or "").lower()
    if not scale or re.search(rf"\b(?:in|many|of) {scale}", problem.question, re.IGNORECASE):
        return value_of(mention)
    return value_of(mention) * _SCALES[scale]


def _in_words(text: str) -> str | None:
    """The whole number, written in words, that `text` starts with."""
    words = re.findall(r"[a-z]+", text.lower())[:20]
    if not words or words[0] not in CARDINALS:
        return None
    total = group = 0
    for word in words:
        if word in CARDINALS:
            if group % 10 or group % 100 == 10:
                return None  # "three and four"
            group += CARDINALS[word]
        elif word in ("hundred", "dozen"):
            group *= 100 if word == "hundred" else 12
        elif word in _SCALES:
            total, group = total + group * _SCALES[word], 0
        elif (
            re.fullmatch(r"of|or|a|point|half|(?:third|quarter|\w+th)s?", word)
            and "mon" not in word
        ):
            return None  # "one of them", "two thirds"
        elif word != "and":
            break
    return str(total + group)

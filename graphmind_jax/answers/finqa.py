"""FinQA's answers: yes, no, or a number in which a percent sign divides by 100."""

import functools
import re
from fractions import Fraction

from graphmind_jax.answers import numbers, numerals, programs
from graphmind_jax.answers.asking import ASKS_SHARE, asked
from graphmind_jax.answers.reply import UNDECIDED, plain, sentences
from graphmind_jax.core.problem import Example, Problem

DECIMALS = 5  # The official scorer rounds to these.
TOLERANCE = Fraction(1, 100)

_VERDICTS = {"yes": "yes", "true": "yes", "no": "no", "false": "no"}
_VERDICT = re.compile(r"\W*(yes|no|true|false)(?! \w)\b", re.IGNORECASE)
# In mid-sentence. The "no" of "no change" is none.
_VERDICT_WITHIN = re.compile(
    r"\b(?:yes\b|no(?=\s*(?:[,;:!()]|[-—] |—|$)| (?:it|they|the|there|as|because|since|or)\b))",
    re.IGNORECASE,
)
_TIMES_100 = re.compile(r"[×*x] ?100(?![\d,]|\.\d| [a-z])|\b100 ?[×*x]")
_SUMS = re.compile(
    r"(?:add|subtract)\(-?([\d.]+), [^()]*\)"
    r"(?:, (?:(?:add|subtract)\([^()]*|divide\(#\d+, (?:const_)?\d)\))*"
)
_GIVES_PERCENT = re.compile(r"(?:multiply|subtract)\([^()]*\b(?:const_)?100\b[^()]*\)\s*$")


def stated(text: str, problem: Problem) -> str | None:
    if (
        result := programs.run(plain(text).partition("\n")[0].strip(), problem.premises)
    ) is not None:
        return result
    if verdict := _verdict(text.replace(" because", ", because")):
        return verdict
    if (verdict := _verdict_within(sentences(plain(text))[:1], problem)) is not None:
        return verdict
    return numbers.spelled(numbers.stated_mention(text, problem), problem)


def implied(text: str, problem: Problem) -> str | None:
    if (
        result := programs.run(plain(text).rpartition("\n")[2].strip(), problem.premises)
    ) is not None:
        return result
    last = re.sub(r"^(?:so|thus|therefore),? ", "", "".join(sentences(text)[-1:]).lower())
    verdict = _verdict(last) or _verdict(text) or _verdict_within(sentences(plain(text)), problem)
    return numbers.implied_number(text, problem) if verdict is None else verdict


def as_worked(answer: str, working: str, problem: Problem) -> str:
    """A bare number gets its percent sign, if the working last reached it as a percentage."""
    if not re.fullmatch(r"-?[\d.]+", answer) or asked(problem.question).unit:
        return answer
    size, text = abs(Fraction(answer)), numerals.tidy(working)
    for each in reversed(numerals.mentions(text, accounts=True)):
        if each.value is None or not _rounds_to(abs(each.value), size, decimals(answer)):
            continue
        if each.percent:
            return f"{answer}%"
        if each.money or each.scale:
            break
        line = text[max(0, each.start - 160) : each.start].rpartition("\n")[2]
        if re.search(r"[=≈] ?(?:\\boxed\{)?-?\Z", line):
            step = re.split(r"[=≈]", line)[-2]
            is_share = re.search(r"[/÷]|frac", line) or ASKS_SHARE.search(problem.question)
            if is_share and _TIMES_100.search(step):
                return f"{answer}%"
            if re.search(r"\d.*[-+*/×÷].*\d|frac", step):
                break  # Another calculation gives it.
    return answer


def same(a: str, b: str) -> bool:
    """The official rule: equal after rounding to five decimals."""
    if a in _VERDICTS or b in _VERDICTS:
        return a == b
    return round(float(_value(a)), DECIMALS) == round(float(_value(b)), DECIMALS)


def close(answer: str, gold: str, example: Example) -> bool:
    """Our rule for free text: the gold, rounded to the decimals shown, and within 1% of it."""
    is_literal = answer.endswith("%") and _gold_is_percent(example)
    return _shows(answer, gold) or (is_literal and _shows(answer.rstrip("%"), gold))


def agree(a: str, b: str) -> bool:
    """Whether `b` would be right if `a` were the gold."""
    return _shows(b, a)


def decimals(answer: str) -> int:
    """How many decimals of its value an answer shows. A fraction shows them all."""
    if "/" in answer:
        return numerals.MAX_DIGITS
    return len(answer.rstrip("%").partition(".")[2]) + 2 * answer.endswith("%")


def _shows(answer: str, gold: str) -> bool:
    if answer in _VERDICTS or gold in _VERDICTS:
        return answer == gold
    return same(answer, gold) or _rounds_to(_value(gold), _value(answer), decimals(answer))


def _rounds_to(exact: Fraction, shown: Fraction, places: int) -> bool:
    return abs(shown - exact) <= min(Fraction(1, 2 * 10**places), abs(exact) * TOLERANCE)


def _gold_is_percent(example: Example) -> bool:
    """Whether 12.5 means 12.5%: its program ends with 100, or adds the page's percentages bare."""
    if sums := _SUMS.fullmatch(example.program):
        shown = re.compile(rf"(?<![\d.]){re.escape(sums[1])}(?:\.?0*)%")
        if any(map(shown.search, example.problem.premises)):
            return True
    return bool(_GIVES_PERCENT.search(example.program))


def _verdict(text: str) -> str | None:
    match = _VERDICT.match(plain(text).lstrip())
    return _VERDICTS[match[1].lower()] if match else None


def _verdict_within(parts: list[str], problem: Problem) -> str | None:
    """The last sentence's yes or no, wherever it stands, unless an amount is asked for."""
    for sentence in [] if asked(problem.question).amount else reversed(parts):
        if said := {each.lower() for each in _VERDICT_WITHIN.findall(sentence)}:
            return said.pop() if len(said) == 1 else UNDECIDED
    return None


@functools.lru_cache(maxsize=4096)  # A vote compares each answer many times.
def _value(answer: str) -> Fraction:
    return Fraction(answer.rstrip("%")) / (100 if answer.endswith("%") else 1)

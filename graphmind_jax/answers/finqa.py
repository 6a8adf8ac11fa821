"""FinQA's answers: yes, no, or a number in which a percent sign divides by 100."""

import re
from fractions import Fraction

from graphmind_jax.answers import numbers, programs
from graphmind_jax.answers.reply import plain, sentences
from graphmind_jax.core.problem import Example, Problem

DECIMALS = 5  # The official scorer rounds to these.
TOLERANCE = Fraction(1, 100)

_VERDICTS = {"yes": "yes", "true": "yes", "no": "no", "false": "no"}
_VERDICT = re.compile(r"\W*(yes|no|true|false)(?! \w)\b", re.IGNORECASE)
_GIVES_PERCENT = re.compile(r"(?:multiply|subtract)\([^()]*\b(?:const_)?100\b[^()]*\)\s*$")


def stated(text: str, problem: Problem) -> str | None:
    if (
        result := programs.run(plain(text).partition("\n")[0].strip(), problem.premises)
    ) is not None:
        return result
    if verdict := _verdict(text.replace(" because", ", because")):
        return verdict
    found = numbers.stated_mention(text, problem)
    return _spell(found) if isinstance(found, re.Match) else found


def implied(text: str, problem: Problem) -> str | None:
    if (
        result := programs.run(plain(text).rpartition("\n")[2].strip(), problem.premises)
    ) is not None:
        return result
    last = re.sub(r"^(?:so|thus|therefore),? ", "", "".join(sentences(text)[-1:]).lower())
    found = numbers.mentions(numbers.tidy(text))
    return _verdict(last) or _verdict(text) or (_spell(found[-1]) if found else None)


def same(a: str, b: str) -> bool:
    """The official rule: equal after rounding to five decimals."""
    if a in _VERDICTS or b in _VERDICTS:
        return a == b
    return round(float(_value(a)), DECIMALS) == round(float(_value(b)), DECIMALS)


def close(answer: str, gold: str, example: Example) -> bool:
    """Our rule for free text: the gold, rounded to the decimals shown, and within 1% of it."""
    if same(answer, gold):
        return True
    if answer in _VERDICTS or gold in _VERDICTS:
        return False
    digits, target = answer.rstrip("%"), _value(gold)
    targets = [target * 100] if answer.endswith("%") else [target]
    if answer.endswith("%") and _GIVES_PERCENT.search(example.program):
        targets.append(target)
    half_unit = Fraction(1, 2 * 10 ** len(digits.partition(".")[2]))
    slack = 0 if "/" in digits else half_unit
    return any(abs(Fraction(digits) - t) <= min(slack, abs(t) * TOLERANCE) for t in targets)


def _verdict(text: str) -> str | None:
    match = _VERDICT.match(plain(text).lstrip())
    return _VERDICTS[match[1].lower()] if match else None


def _spell(mention: re.Match[str]) -> str:
    # "Million" is dropped: gold values are in the units of the table.
    return numbers.spell(numbers.value_of(mention)) + ("%" if mention["percent"] else "")


def _value(answer: str) -> Fraction:
    return Fraction(answer.rstrip("%")) / (100 if answer.endswith("%") else 1)

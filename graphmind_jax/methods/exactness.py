"""Exactness and minimality, checked on the graph rather than asked of a model."""

import re
from collections.abc import Iterable
from fractions import Fraction

from graphmind_jax.answers import split_answer
from graphmind_jax.core.graph import ReasoningGraph
from graphmind_jax.exact import arithmetic
from graphmind_jax.exact.quantities import NUMBER, find_quantities, readings_in, to_fraction
from graphmind_jax.methods.growth import source_of

# The stated constants: numbers that need no premise. Those of a unit need the unit to be named.
_ALWAYS = (0, 1, 2, 100)
_UNITS = {
    "second|minute|hour": (60, 3600),
    "hour|day|daily": (24,),
    "day|daily|week": (5, 7),
    "day|daily|month": (30, 31),
    "day|daily|year|annual": (365,),
    "week|month|quarter": (4,),
    "week|year|annual": (52,),
    "month|year|annual|inch|f[eo]+t": (12,),
    "yard|f[eo]+t": (3,),
    "ounce|pound": (16,),
    "kilo|milli|gram|lit[er]+|met[er]+|thousand|million|billion": (1000,),
    "decade|dime": (10,),
    "leg|wheel|side|square": (4,),
    "average|mean": (3, 4, 5),
}
_MAX_REPAIRS = 8

# Notation that does not mean what its numbers and operators alone would.
_NOT_LITERAL = re.compile(
    r"\d \d|\d:\d|\d!|[\d)] \(\$?\d|[a-z]\(\d|[\\√π²³¼½¾]"  # Mixed numbers, times, functions.
    r"|\d\)? of \$?\(?\d(?<!% of \d)"  # `1/2 of 8 + 1`
    r"(?>[^=]{0,200}?(?<!% )[-+*/x])[^=]{0,200}+="
    r"|\dx ?[-+]|[a-z]\^|\d and \d+/"  # Algebra, and `1 and 1/4`.
    r"|[-+] ?\d[\d.]* ?%(?! ?(?:of|[*x×]))|remainder of \d|\d (?:r|remainder) ?\d",
    re.IGNORECASE,
)
_IN_BRACKETS = re.compile(r"\$?\(\s?\$?(\d[\d,.]*+)\s?\)")  # How accountants write a negative.
_ROUNDING = re.compile(r"round|approx|about|nearest|whole|full|at least|need|remain", re.IGNORECASE)
# With these, the two sides of an equation may be in different units.
_MEASURE = re.compile(
    r"\d ?(percent|cent|dozen|hundred|thousand|million|billion|second|minute|hour|day|week|month"
    r"|year|inch|f[eo]+t|yard|ounce|pound|[kcm]?m\b|k?g\b|met[er]+|gram)",
    re.IGNORECASE,
)
_FACTORS = (7, 12, 16, 24, 60, 100, 1000, 3600, 10**6, 10**9)


def adds_up(text: str) -> bool:
    """Whether no calculation in `text` is certainly wrong."""
    return _first_error(text) is None


def first_wrong(lines: Iterable[str]) -> int | None:
    """The place of the first line that does not add up. A doubtful line is passed over."""
    return next((place for place, line in enumerate(lines) if not adds_up(line)), None)


def repair(text: str, context: str = "") -> str:
    """Corrects each wrong result, and its later uses in the same text.

    Where `context` has that number too, a later mention may mean something else, so only the
    stated answer is corrected with it.
    """
    for _ in range(_MAX_REPAIRS):
        if (wrong := _first_error(text)) is None:
            break
        rest, start = text[wrong.end :], 0
        if abs(wrong.stated) in readings_in(context):
            start = len(rest) - len(split_answer(rest)[1])
        rest = rest[:start] + _substitute(rest[start:], wrong.stated, wrong.exact)
        text = text[: wrong.start] + arithmetic.format_number(wrong.exact) + rest
    return text


def untraced(graph: ReasoningGraph, text: str) -> tuple[Fraction, ...]:
    """The operands of a step that no fact, stated constant or earlier result in it supplies."""
    known = set(_constants((*graph.conditions, text)))
    missing: list[Fraction] = []
    for equation in arithmetic.find_equations(text):
        operands = arithmetic.operands(equation.expression)
        missing += [n for n in operands if n not in known and source_of(graph, n) is None]
        known.add(abs(equation.stated))
    return tuple(dict.fromkeys(missing))


def unsupported(graph: ReasoningGraph, text: str) -> tuple[Fraction, ...]:
    """Like `untraced`, but also for the numbers that `text` merely asserts."""
    results = {abs(equation.stated) for equation in arithmetic.find_equations(text)}
    known = _constants((*graph.conditions, text)) | results
    asserted = [
        quantity.value
        for quantity in find_quantities(text)
        if all(n not in known and source_of(graph, n) is None for n in quantity.readings)
    ]
    return tuple(dict.fromkeys([*untraced(graph, text), *asserted]))


def support(graph: ReasoningGraph, step: int) -> tuple[int, ...]:
    """The steps that step number `step` depends on, itself included, in order."""
    offset = len(graph.conditions)
    needed = {step}
    for index in range(step, -1, -1):
        if index in needed:
            needed.update(use - offset for use in graph.steps[index].uses if use >= offset)
    return tuple(sorted(needed))


def _first_error(text: str) -> arithmetic.Equation | None:
    """Repairing a right line does more harm than missing a wrong one, so doubtful ones pass."""
    if _NOT_LITERAL.search(text):
        return None
    if (signed := _IN_BRACKETS.sub(r"(-\1)", text)) != text and _first_error(signed) is None:
        return None
    may_round = _ROUNDING.search(text)
    measures = {match.lower() for match in _MEASURE.findall(text)}
    for equation in arithmetic.find_equations(text):
        exact, stated = equation.exact, equation.stated
        rounded = exact.denominator > 1 and stated.denominator == 1 and abs(exact - stated) < 1
        if equation.holds or (rounded and may_round):
            continue
        adds = any(sign in equation.expression for sign in "+-")
        scaled = exact * stated > 0 and max(exact / stated, stated / exact) in _FACTORS
        if not ((measures and scaled) or (len(measures) > 1 and adds)):
            return equation
    return None


def _constants(texts: Iterable[str]) -> frozenset[Fraction]:
    context = " ".join(texts).lower()
    named = (n for unit, values in _UNITS.items() if re.search(unit, context) for n in values)
    return frozenset(map(Fraction, (*_ALWAYS, *named)))


def _substitute(text: str, old: Fraction, new: Fraction) -> str:
    def swap(match: re.Match[str]) -> str:
        value = to_fraction(match["digits"]) * (-1 if match["sign"] else 1)
        return arithmetic.format_number(new) if value == old else match[0]

    return re.sub(rf"(?P<sign>(?<![\w)])-)?(?P<digits>{NUMBER})", swap, text, flags=re.ASCII)

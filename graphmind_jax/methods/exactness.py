"""Exactness and minimality, checked on the graph rather than asked of a model."""

import re
from collections.abc import Iterable
from fractions import Fraction

from graphmind_jax.core import arithmetic
from graphmind_jax.core.graph import ReasoningGraph, source_of
from graphmind_jax.core.quantities import NUMBER, find_quantities, to_fraction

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


def adds_up(text: str) -> bool:
    return all(equation.holds for equation in arithmetic.find_equations(text))


def repair(text: str) -> str:
    """Corrects each wrong result, and every later use of it in the same text."""
    for _ in range(_MAX_REPAIRS):
        wrong = next((each for each in arithmetic.find_equations(text) if not each.holds), None)
        if wrong is None:
            break
        rest = _substitute(text[wrong.end :], wrong.stated, wrong.exact)
        text = text[: wrong.start] + arithmetic.format_number(wrong.exact) + rest
    return text


def untraced(graph: ReasoningGraph, text: str) -> tuple[Fraction, ...]:
    """The operands of a step that no fact, stated constant or earlier result in it supplies."""
    known = _constants((*graph.conditions, text))
    missing: list[Fraction] = []
    for equation in arithmetic.find_equations(text):
        operands = arithmetic.operands(equation.expression)
        missing += [n for n in operands if n not in known and source_of(graph, n) is None]
        known |= {abs(equation.stated)}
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


def _constants(texts: Iterable[str]) -> frozenset[Fraction]:
    context = " ".join(texts).lower()
    named = (n for unit, values in _UNITS.items() if re.search(unit, context) for n in values)
    return frozenset(map(Fraction, (*_ALWAYS, *named)))


def _substitute(text: str, old: Fraction, new: Fraction) -> str:
    def swap(match: re.Match[str]) -> str:
        value = to_fraction(match["digits"]) * (-1 if match["sign"] else 1)
        return arithmetic.format_number(new) if value == old else match[0]

    return re.sub(rf"(?P<sign>(?<![\w)])-)?(?P<digits>{NUMBER})", swap, text, flags=re.ASCII)

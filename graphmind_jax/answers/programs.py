"""FinQA's programs: the one interpreter, for a reply's answer and for a gold solution's steps."""

import math
import operator
import re
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from graphmind_jax.answers.reply import UNDECIDED

_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "exp": math.pow,
    "greater": operator.gt,
}
_OVER_A_ROW: dict[str, Callable[[list[Any]], Any]] = {
    "table_max": max,
    "table_min": min,
    "table_sum": sum,
    "table_average": lambda cells: sum(cells) / len(cells),
}
_LARGEST = 10**30
_LONGEST_NAME = 1000
_STEP = re.compile(
    rf"({'|'.join([*_ARITHMETIC, *_OVER_A_ROW])})\(((?:[^()]|\([^()]*\))*)\)(?:, ?|(?:\.|, ?EOF)?$)"
)


class Call(NamedTuple):
    """One step of a program, carried out."""

    name: str
    row: str  # Of a `table_` operation.
    operands: tuple[Fraction, ...]
    value: Fraction  # `greater` gives 1 or 0.


def execute(
    program: str, premises: Sequence[str], number: Callable[[Fraction], float | Fraction] = float
) -> list[Call]:
    """Each step of `program`; none if it is no program. Raises ValueError if it is invalid.

    Each operand passes through `number`: the official scorer calculates with floats.
    """
    calls: list[Call] = []
    position = 0
    try:
        while step := _STEP.match(program, position):
            name = step[1]
            first, _, second = step[2].rpartition(", " if ", " in step[2] else ",")
            if name in _OVER_A_ROW:
                row, operands = first.strip(), [number(cell) for cell in _row(first, premises)]
                value = _OVER_A_ROW[name](operands)
            else:
                row, operands = "", [number(_value(each, calls)) for each in (first, second)]
                value = _ARITHMETIC[name](*operands)
            if not abs(value) < _LARGEST:
                raise OverflowError
            calls.append(
                Call(name, row, tuple(Fraction(each) for each in operands), Fraction(value))
            )
            position = step.end()
    except (ArithmeticError, LookupError) as error:
        raise ValueError(f"step {len(calls)} has no value") from error
    if calls and position < len(program):
        raise ValueError(f"step {len(calls)} is no operation")
    return calls


def run(line: str, premises: Sequence[str]) -> str | None:
    """The result, if `line` is a program; `UNDECIDED` if it is an invalid one."""
    try:
        calls = execute(line, premises)
    except ValueError:
        return UNDECIDED
    if not calls:
        return None
    if calls[-1].name == "greater":
        return "yes" if calls[-1].value else "no"
    return f"{round(float(calls[-1].value), 5) + 0.0:.5f}".rstrip("0").rstrip(".")


def _value(argument: str, calls: Sequence[Call]) -> Fraction:
    text = re.sub(r"[$,\s]|const_", "", argument.replace("const_m", "-")).partition("(")[0]
    if text.startswith("#"):
        return calls[int(text[1:])].value
    # By way of a float, which bounds the exponent of `1e999999999`.
    return Fraction(repr(float(text.rstrip("%")))) / (100 if text.endswith("%") else 1)


def _row(name: str, premises: Sequence[str]) -> list[Fraction]:
    """The cells of the last row of that name, from its premise: `name: header is cell; ...`."""
    wanted = _letters(name)
    for premise in reversed(premises):
        for colon in re.finditer(": ", premise[:_LONGEST_NAME]):
            if _letters(premise[: colon.start()]) == wanted:
                cells = premise[colon.end() :].removesuffix(".").split("; ")
                return [_value(cell.rpartition(" is ")[2], ()) for cell in cells]
    raise LookupError(f"the table has no row {name}")


def _letters(text: str) -> str:
    """What is left of a row's name however it was tokenised. `2019s` is a mangled `'s`."""
    return re.sub(r"2019s\b|\W", lambda found: found[0][4:], text.lower())

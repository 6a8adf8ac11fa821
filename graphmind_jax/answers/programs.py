"""FinQA's programs, run as its official scorer runs them. A reply may give one as its answer."""

import math
import operator
import re
from collections.abc import Callable, Sequence
from statistics import fmean

from graphmind_jax.answers.reply import UNDECIDED

_ARITHMETIC: dict[str, Callable[[float, float], float]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "exp": math.pow,
    "greater": operator.gt,
}
_OVER_A_ROW: dict[str, Callable[[list[float]], float]] = {
    "table_max": max,
    "table_min": min,
    "table_sum": sum,
    "table_average": fmean,
}
_STEP = re.compile(
    rf"({'|'.join([*_ARITHMETIC, *_OVER_A_ROW])})\(((?:[^()]|\([^()]*\))*)\)(?:, ?|(?:\.|, ?EOF)?$)"
)


def run(line: str, premises: Sequence[str]) -> str | None:
    """The result, if `line` is a program; `UNDECIDED` if it is an invalid one."""
    results: list[float] = []
    position = 0
    try:
        while step := _STEP.match(line, position):
            first, _, second = step[2].rpartition(", " if ", " in step[2] else ",")
            if step[1] in _OVER_A_ROW:
                results.append(_OVER_A_ROW[step[1]](_row(first.strip(), premises)))
            else:
                results.append(_ARITHMETIC[step[1]](*(_value(a, results) for a in (first, second))))
            position = step.end()
    except (ArithmeticError, LookupError, ValueError):
        return UNDECIDED
    if not results:
        return None
    if position < len(line) or not abs(results[-1]) < 1e30:
        return UNDECIDED
    if isinstance(results[-1], bool):
        return "yes" if results[-1] else "no"
    return f"{round(results[-1], 5) + 0.0:.5f}".rstrip("0").rstrip(".")


def _value(argument: str, results: Sequence[float]) -> float:
    text = re.sub(r"[$,\s]|const_", "", argument.replace("const_m", "-"))
    if text.startswith("#"):
        return results[int(text[1:])]
    return float(text.rstrip("%")) / (100 if text.endswith("%") else 1)


def _row(name: str, premises: Sequence[str]) -> list[float]:
    """The cells of the last row of that name, from its premise: `name: header is cell; ...`."""
    parts = (premise.rpartition(": ") for premise in premises)
    bare = re.sub(r"\W", "", name)  # Programs space it as the published, tokenised text does.
    rows = [cells for head, _, cells in parts if head and re.sub(r"\W", "", head) == bare]
    cells = rows[-1].removesuffix(".").split("; ")
    return [_value(cell.rpartition(" is ")[2].partition("(")[0], ()) for cell in cells]

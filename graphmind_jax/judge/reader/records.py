"""A solution as steps, each of which names where its operands come from."""

import enum
import functools
from typing import NamedTuple


class Source(enum.StrEnum):
    GIVEN = "given"
    STEP = "step"
    CONSTANT = "constant"  # Implied by a word of the problem, or as plain as 1 and 2.
    INVENTED = "invented"


class Check(enum.StrEnum):
    """How a step's value relates to its calculation."""

    HOLDS = "holds"
    ROUNDED = "rounded"
    SLIP = "slip"  # The arithmetic is wrong.
    IMPLIED = "implied"  # Only the value is written, and we found a calculation that gives it.
    CLAIMED = "claimed"  # Only the value is written, and we found none.
    ALGEBRA = "algebra"  # An equation. Its value is its root, where it has one that we can find.


class Operand(NamedTuple):
    role: str  # `+ - * / ^`, `~` for a value that is rounded, or `=` for a number in an equation.
    value: float  # As it enters the calculation.
    source: Source
    index: int = -1  # type: ignore[assignment]  # Of the given or the step.
    unit: str = ""  # As written here.


class Step(NamedTuple):
    """One sum, product or other operation. `2 * 3 + 1 = 7` is two steps."""

    operands: tuple[Operand, ...]
    value: float  # As the solution states it; NaN for an equation with no root.
    check: Check
    line: int
    unit: str = ""
    per: str = ""


class Line(NamedTuple):
    """A sentence of a solution."""

    text: str
    words: frozenset[str]
    stems: frozenset[str]  # With those of its heading, if it is a bare calculation.
    subject: str  # The first of the problem's names in it.


class Solution(NamedTuple):
    lines: tuple[Line, ...]
    steps: tuple[Step, ...]
    answer: Operand | None  # None for an unfinished solution.
    mentioned: frozenset[float]  # Every number in its text.


@functools.lru_cache(maxsize=2**16)
def key(value: float) -> float:
    """Equal for values that are the same but for their sign and floating-point error."""
    return round(abs(value), 6)


def leading_to_answer(solution: Solution) -> set[int]:
    """The steps that the answer depends on."""
    answer = solution.answer
    live = {answer.index} if answer and answer.source is Source.STEP else set()
    for index in reversed(range(len(solution.steps))):
        if index in live:
            live.update(o.index for o in solution.steps[index].operands if o.source is Source.STEP)
    return live

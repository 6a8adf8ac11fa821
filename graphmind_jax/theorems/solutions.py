"""The steps of a dataset's own solutions: GSM8K's annotated lines, FinQA's programs, or prose."""

import math
import re
from dataclasses import dataclass
from fractions import Fraction

from graphmind_jax.core import arithmetic
from graphmind_jax.core.graph import split_sentences
from graphmind_jax.core.problem import Example
from graphmind_jax.core.quantities import NUMBER, to_fraction

_ANNOTATION = re.compile(r"(?P<unit>[$€£]?)\s?<<(?P<expression>[^<>=]*)=[^<>]*>>")
_CALL = re.compile(r"\b(\w+)\((.*?), ([^,()]*)\)(?:, |$)")
_ARGUMENT = re.compile(rf"\$? ?(?P<sign>-?)\$? ?(?P<digits>{NUMBER}) ?(?P<percent>%?)")
_BINARY = {
    "add": ("+", "sum"),
    "subtract": ("-", "difference"),
    "multiply": ("*", "product"),
    "divide": ("/", "ratio"),
    "exp": ("^", "power"),
}


@dataclass(frozen=True)
class Line:
    """One gold step, worded as an LLM would write it."""

    text: str
    expression: str = ""
    operation: str = ""


def gold_lines(dataset: str, example: Example) -> tuple[Line, ...]:
    """The steps of an example's solution; none if it has none that can be read."""
    if example.program:
        try:
            return _program_lines(example.program, example.problem.premises)
        except (LookupError, ValueError, ArithmeticError):
            return ()
    lines = example.solution.splitlines()
    if dataset == "gsm8k" or _ANNOTATION.search(example.solution):
        return tuple(step for line in lines if (step := _annotated_line(line)))
    sentences = split_sentences("\n".join(line for line in lines if not line.startswith("####")))
    worked = [(text, found[-1]) for text in sentences if (found := arithmetic.find_equations(text))]
    steps = tuple(_calculation(text, equation.expression) for text, equation in worked)
    return steps or tuple(map(Line, sentences))


def _calculation(text: str, expression: str) -> Line:
    return Line(text, expression, arithmetic.operation_of(expression))


def _annotated_line(line: str) -> Line | None:
    """`She has 3 x 2 = <<3*2=6>>6 pens.` is a step because its annotation has an operator."""
    marks = [m for m in _ANNOTATION.finditer(line) if arithmetic.operation_of(m["expression"])]
    if not marks:
        return None
    text = " ".join(_ANNOTATION.sub(_unmarked, line).split())
    return _calculation(text, marks[-1]["expression"].replace(" ", "").lstrip("+"))


def _unmarked(mark: re.Match[str]) -> str:
    """Drops an annotation, or spells it out where the line would otherwise hide its arithmetic."""
    before = mark.string[max(0, mark.start() - 200) : mark.start()].rstrip()
    plain = mark[0].partition("<<")[0]
    if before.endswith(("=", "= -", "=-")) or not arithmetic.operation_of(mark["expression"]):
        return plain
    if re.search(r"\d\D{0,20}[-+*/x×]\s*\$?[\d.]+[^=]{0,20}$", before):
        return plain  # Shown already, as in `3 + 4 is 7`.
    return f" {mark['expression'].lstrip('+')} = {mark['unit']}"


def _program_lines(program: str, premises: tuple[str, ...]) -> tuple[Line, ...]:
    """Writes out `subtract(5, 4), divide(#0, 4)` with each reference replaced by its value."""
    lines: list[Line] = []
    values: list[Fraction | None] = []
    value: Fraction | None
    for name, first, second in _CALL.findall(program.strip()):
        if name.startswith("table_"):
            line, value = _row_line(name.removeprefix("table_"), first, premises)
        else:
            line, value = _binary_line(name, _argument(first, values), _argument(second, values))
        lines.append(line)
        values.append(value)
    return tuple(lines)


def _argument(text: str, values: list[Fraction | None]) -> Fraction:
    if text.startswith("#") and (value := values[int(text[1:])]) is not None:
        return value
    match = _ARGUMENT.match(text.strip().replace("const_m", "-").removeprefix("const_"))
    if not match:
        raise ValueError(f"{text} is no number")
    value = to_fraction(match["digits"]) / (100 if match["percent"] else 1)
    return -value if match["sign"] else value


def _written(value: Fraction) -> str:
    return f"({arithmetic.format_number(value)})" if value < 0 else arithmetic.format_number(value)


def _binary_line(name: str, left: Fraction, right: Fraction) -> tuple[Line, Fraction | None]:
    first, second = _written(left), _written(right)
    if name == "greater":
        verb = "is" if left > right else "is not"
        return Line(f"{first} {verb} greater than {second}.", "", "compare"), None
    sign, noun = _BINARY[name]
    expression = first + sign + second
    value = arithmetic.evaluate(expression)
    if value is None:  # A root has no exact value; anything else here is undefined.
        value = Fraction(math.pow(left, right) if sign == "^" else math.nan)
    text = f"The {noun} is {first} {sign} {second} = {arithmetic.format_number(value)}."
    return Line(text, expression, sign), value


def _row_line(name: str, row: str, premises: tuple[str, ...]) -> tuple[Line, Fraction]:
    numbers = _row_numbers(row, premises)
    if name in ("max", "min"):
        value = max(numbers) if name == "max" else min(numbers)
        word = "highest" if name == "max" else "lowest"
        return Line(f"The {word} {row} is {arithmetic.format_number(value)}.", "", name), value
    terms, value = " + ".join(map(_written, numbers)), sum(numbers, Fraction())
    if name == "average":
        terms, value = f"({terms}) / {len(numbers)}", value / len(numbers)
    text = f"The {name} of {row} is {terms} = {arithmetic.format_number(value)}."
    return Line(text, terms.replace(" ", ""), "mix" if name == "average" else "+"), value


def _row_numbers(row: str, premises: tuple[str, ...]) -> list[Fraction]:
    """The cells of the premise that reads `row: header is cell; header is cell.`"""
    wanted = _letters(row)
    for premise in reversed(premises):  # As in FinQA's own evaluator, the last such row counts.
        for colon in re.finditer(": ", premise):
            if _letters(premise[: colon.start()]) == wanted:
                cells = premise[colon.end() :].split("; ")
                return [_argument(cell.rpartition(" is ")[2], []) for cell in cells]
    raise LookupError(f"the table has no row {row}")


def _letters(text: str) -> str:
    """What is left of a row's name however it was tokenised."""
    return re.sub(r"2019s\b|\W", lambda found: found[0][4:], text.lower())

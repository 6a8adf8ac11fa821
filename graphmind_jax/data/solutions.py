"""The steps of a dataset's own solutions: GSM8K's annotated lines, FinQA's programs, or prose."""

import re
from dataclasses import dataclass
from fractions import Fraction

from graphmind_jax.answers import programs
from graphmind_jax.core.problem import Example
from graphmind_jax.core.sentences import split_sentences
from graphmind_jax.exact import arithmetic

_ANNOTATION = re.compile(r"(?P<unit>[$€£]?)\s?<<(?P<expression>[^<>=]*)=[^<>]*>>")
# A theorem's id in brackets, where a line or a sentence begins.
_TAG = re.compile(
    r"(?:^[ \t]*(?:[-*] |\d+[.)] )?|(?<=[.!?;] ))\[([^\[\]\n,]{1,80})\]:?(?= *[^\s(])", re.MULTILINE
)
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
    theorem: str = ""  # Its id, where the solution names it.


def gold_lines(dataset: str, example: Example) -> tuple[Line, ...]:
    """The steps of an example's solution; none if it has none that can be read."""
    if example.program:
        try:
            return _program_lines(example.program, example.problem.premises)
        except ValueError:
            return ()
    lines = example.solution.splitlines()
    if dataset != "gsm8k" and _TAG.search(example.solution):
        return _tagged_lines(" \n".join(line for line in lines if not line.startswith("####")))
    if dataset == "gsm8k" or _ANNOTATION.search(example.solution):
        return tuple(step for line in lines if (step := _annotated_line(line)))
    sentences = split_sentences("\n".join(line for line in lines if not line.startswith("####")))
    worked = [(text, found[-1]) for text in sentences if (found := arithmetic.find_equations(text))]
    steps = tuple(_calculation(text, equation.expression) for text, equation in worked)
    return steps or tuple(map(Line, sentences))


def _tagged_lines(solution: str) -> tuple[Line, ...]:
    """`[late] It came back after 40 days.` is a step, which runs on to the next tag."""
    opening, *parts = _TAG.split(solution)
    pieces = [("", text) for text in split_sentences(opening)]
    pieces += [
        (name.strip(), " ".join(text.split()))
        for name, text in zip(parts[::2], parts[1::2], strict=True)
    ]
    found = []
    for name, text in pieces:
        expression = "".join(
            equation.expression for equation in arithmetic.find_equations(text)[-1:]
        )
        found.append(Line(text, expression, arithmetic.operation_of(expression), name))
    return tuple(found)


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
    # Operands are rounded as they will be written, so that each line holds as it stands.
    calls = programs.execute(program.strip(), premises, lambda value: round(value, 6))
    return tuple(
        _row_line(call) if call.name.startswith("table_") else _binary_line(call) for call in calls
    )


def _written(value: Fraction) -> str:
    return f"({arithmetic.format_number(value)})" if value < 0 else arithmetic.format_number(value)


def _binary_line(call: programs.Call) -> Line:
    first, second = map(_written, call.operands)
    if call.name == "greater":
        verb = "is" if call.value else "is not"
        return Line(f"{first} {verb} greater than {second}.", "", "compare")
    sign, noun = _BINARY[call.name]
    text = f"The {noun} is {first} {sign} {second} = {arithmetic.format_number(call.value)}."
    return Line(text, first + sign + second, sign)


def _row_line(call: programs.Call) -> Line:
    name, value = call.name.removeprefix("table_"), arithmetic.format_number(call.value)
    if name in ("max", "min"):
        word = "highest" if name == "max" else "lowest"
        return Line(f"The {word} {call.row} is {value}.", "", name)
    terms = " + ".join(map(_written, call.operands))
    if name == "average":
        terms = f"({terms}) / {len(call.operands)}"
    text = f"The {name} of {call.row} is {terms} = {value}."
    return Line(text, terms.replace(" ", ""), "mix" if name == "average" else "+")

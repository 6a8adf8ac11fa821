"""From a FinQA program to the whole formula that it applies, as one step."""

import itertools
import re
from collections.abc import Iterator, Sequence
from fractions import Fraction

from graphmind_jax.answers import programs
from graphmind_jax.core.domain import Annotated, Solved
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.graph import Chain, ReasoningGraph, Step, Theorem
from graphmind_jax.core.problem import Example
from graphmind_jax.domains.finance.page import read_page
from graphmind_jax.exact import formulas
from graphmind_jax.theorems.cues import cues_of
from graphmind_jax.theorems.gold import matched
from graphmind_jax.theorems.library import Library

_CALL = re.compile(r"\b(?:add|subtract|multiply|divide|exp|greater)\(([^(),]*), ?([^()]*)\)")
_RESTATED = {"billion": Fraction(1000), "%": Fraction(1, 100), "cent": Fraction(1, 100)}


def annotate(solved: Solved) -> Annotated:
    if not (solved.library and solved.library.has_formulas):
        raise GraphMindError("the finance domain needs a library whose theorems have formulas")
    return matched(solved, formula_chain)


def formula_chain(example: Example, library: Library, graph: ReasoningGraph) -> Chain | None:
    """The first theorem that gives the program's result from its operands, and whose cues show.

    Programs are matched by value, so `a / b - 1` is the rate of change `(a - b) / b`.
    """
    problem = example.problem
    try:
        calls = programs.execute(example.program.strip(), problem.premises)
    except ValueError:
        return None
    result = programs.run(example.program.strip(), problem.premises)
    evidence = {problem.premises[index] for index in example.evidence}
    uses = tuple(index for index, text in enumerate(graph.conditions) if text in evidence)
    theorems = fitting(library, graph.conditions[-1])
    for literals in _literals(example.program, calls):
        scales = "const_1000" in example.program
        options = [tuple(_restatements(value, graph, scales)) for value in literals]
        for theorem in theorems:
            if formulas.arity(theorem.formula) != len(literals):
                continue
            for operands in itertools.chain(
                *map(itertools.permutations, itertools.product(*options))
            ):
                filled = formulas.fill(theorem.formula, operands)
                if formulas.answer(filled) == result:
                    step = Step(theorem.id, f"{filled} = {result}", uses, filled)
                    return Chain(problem.id, ReasoningGraph(graph.conditions, (step,)))
    return None


def fitting(library: Library, question: str) -> list[Theorem]:
    """The theorems whose cues the question shows."""
    cues = cues_of(ReasoningGraph((question,)), "", "")
    return [t for t in library.theorems if cues.issuperset(library.cues.get(t.id, ()))]


def _literals(program: str, calls: Sequence[programs.Call]) -> list[tuple[Fraction, ...]]:
    """What the operands may be. FinQA writes some figures as constants, and 100 as a figure."""
    written = iter(_CALL.findall(program))
    found: list[tuple[Fraction, bool]] = []
    for call in calls:
        names = ("",) * len(call.operands) if call.row else next(written, ())
        found += [
            (value, "const_" in name)
            for name, value in zip(names, call.operands, strict=False)
            if "#" not in name
        ]
    figures = [value for value, is_constant in found if not is_constant]
    readings = (
        dict.fromkeys(value for value in figures if value != 100),
        dict.fromkeys(figures),
        figures,
        dict.fromkeys(value for value, is_constant in found if not is_constant or value < 100),
    )
    return [each for each in dict.fromkeys(map(tuple, readings)) if each]


def _restatements(value: Fraction, graph: ReasoningGraph, scales: bool) -> Iterator[Fraction]:
    """An operand, and its value in other units where the page gives its unit."""
    value = Fraction(repr(float(value)))
    yield value
    units = {each.unit for each in read_page(graph.conditions).figures if each.value == value}
    if scales and len(graph.conditions) == 1:  # A question without its page.
        units = {"billion"}
    yield from (value * _RESTATED[unit] for unit in sorted(units & _RESTATED.keys()))

"""How the reasoning graph starts and grows (GraphMind, eqs. 4, 5, 10 and 11).

These are the `start` and `expand` of most domains. Training chains and live reasoning both grow
through a domain's pair, so the selector meets the same kind of graph in both.
"""

import functools
import re
from dataclasses import dataclass, field, replace
from fractions import Fraction

from graphmind_jax.core.config import Config
from graphmind_jax.core.domain import Domain
from graphmind_jax.core.graph import ReasoningGraph, Step
from graphmind_jax.core.machine import Plan
from graphmind_jax.core.problem import Problem
from graphmind_jax.exact import arithmetic
from graphmind_jax.exact.quantities import readings_in

_CONTENT_WORD = re.compile(r"[^\W\d_]{4,}")


@dataclass(frozen=True)
class GraphConfig(Config):
    """Base of the settings of a method that grows a graph. The commands fill its domain in."""

    domain: Domain | None = field(default=None, kw_only=True)  # Without one, this module's pair.
    # The problem before its premises were shortened, for the LLM if the selector declines it.
    uncut: Problem | None = field(default=None, kw_only=True)

    def read(self, problem: Problem) -> Plan[Problem]:
        """The problem as facts, where the domain has the LLM state them first."""
        return (
            (yield from self.domain.read(problem)) if self.domain and self.domain.read else problem
        )

    def start(self, problem: Problem) -> ReasoningGraph:
        return (self.domain.start if self.domain else start)(problem)

    def expand(
        self, graph: ReasoningGraph, theorem: str, text: str, uses: tuple[int, ...] | None = None
    ) -> ReasoningGraph:
        return (self.domain.expand if self.domain else expand)(graph, theorem, text, uses)


def start(problem: Problem) -> ReasoningGraph:
    """The initial graph: a condition for each premise and each sentence of the question."""
    return ReasoningGraph(problem.premises + problem.sentences, theorems=problem.theorems)


def expand(
    graph: ReasoningGraph,
    theorem: str,
    text: str,
    uses: tuple[int, ...] | None = None,
    expression: str | None = None,
) -> ReasoningGraph:
    """Adds a theorem and its conclusion, linked to the facts that it `uses`.

    Where those are unknown, they are guessed from the conclusion's numbers, or else its words.
    The arithmetic is read from `text`, unless a dataset's own `expression` is given.
    """
    if expression is None:
        equations = arithmetic.find_equations(text)
        expressions = [equation.expression for equation in equations]
        value = equations[-1].stated if equations else None
    else:
        expressions = [expression] if expression else []
        value = arithmetic.evaluate(expression)
    step = Step(
        theorem=theorem,
        text=text,
        uses=_likely_facts(graph, text, expressions) if uses is None else uses,
        expression=expressions[-1] if expressions else "",
        result="" if value is None else arithmetic.format_number(value),
        guessed=uses is None,
    )
    return replace(graph, steps=(*graph.steps, step))


def source_of(graph: ReasoningGraph, number: Fraction, text: str = "") -> int | None:
    """The index of the fact that supplies `number` to a step that reads `text`, if one does.

    The latest result with that value wins, then the condition that shares most words with `text`,
    then a conclusion that has no arithmetic. A fact that has supplied it before comes last.
    """
    latest_first = list(enumerate(graph.steps, len(graph.conditions)))[::-1]
    sources = [i for i, step in latest_first if step.result and _is_result(number, step.result)]
    sources += sorted(
        (i for i, condition in enumerate(graph.conditions) if number in readings_in(condition)),
        key=lambda index: -len(_words(text) & _words(graph.conditions[index])),
    )
    sources += [i for i, s in latest_first if not s.result and number in readings_in(s.text)]
    if len(sources) < 2:
        return sources[0] if sources else None
    spent = {i for s in graph.steps if number in arithmetic.operands(s.expression) for i in s.uses}
    return min(sources, key=lambda index: index in spent)


@functools.lru_cache(maxsize=4096)
def _words(text: str) -> frozenset[str]:
    return frozenset(_CONTENT_WORD.findall(text.lower()))


def _is_result(number: Fraction, result: str) -> bool:
    """Whether `number` is that result, perhaps rounded to cents."""
    value = abs(Fraction(result))
    return number == value or (number.denominator > 1 and abs(number - value) < Fraction(1, 100))


def _likely_facts(graph: ReasoningGraph, text: str, expressions: list[str]) -> tuple[int, ...]:
    numbers = [number for each in expressions for number in arithmetic.operands(each)]
    sources = {source_of(graph, number, text) for number in numbers}
    return tuple(sorted(i for i in sources if i is not None)) or _closest_facts(graph, text)


def _closest_facts(graph: ReasoningGraph, text: str) -> tuple[int, ...]:
    """For a step in words: the facts that share at least half as many words as the best one."""
    shared = [len(_words(text) & _words(fact)) for fact in graph.facts]
    best = sorted(range(len(shared)), key=lambda index: -shared[index])[:3]
    return tuple(sorted(i for i in best if shared[i] and 2 * shared[i] >= shared[best[0]]))

"""Reading one reasoning step out of a reply, and telling whether it adds anything."""

import re
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

from graphmind_jax.answers import states_answer
from graphmind_jax.core.graph import ReasoningGraph, Step, Theorem
from graphmind_jax.core.machine import Plan
from graphmind_jax.core.problem import AnswerKind
from graphmind_jax.core.requests import Ranking
from graphmind_jax.core.sentences import split_sentences
from graphmind_jax.exact.arithmetic import find_equations, operands, plain_arithmetic
from graphmind_jax.exact.quantities import readings_in
from graphmind_jax.methods import exactness
from graphmind_jax.methods.tally import fallback

_DISPLAY = re.compile(r"(?<!\s)\s*+(\\\[.{0,500}?\\\]|\$\$.{0,500}?\$\$)", re.DOTALL)
_SYMBOLIC = re.compile(r"[-+*/] ?[A-Za-z] ?=|\b[A-Za-z] ?[-+*/] ?\d+ ?=")
_CANDIDATES_SHOWN = 8
_FILLERS = frozenset({"so", "thus", "therefore", "the", "a", "is", "it", "in", "total"})


def first_step(reply: str, kind: AnswerKind, whole: bool = False) -> tuple[str, bool]:
    """The reply's first step, with the answer if that comes next, and whether more followed.

    A step ends with its line, or with the first sentence that calculates something. A `whole`
    formula may take several, so its step runs on to the answer.
    """
    text = _DISPLAY.sub(lambda block: " " + " ".join(block[1].split()), reply)
    lines = readable(text, kind).splitlines()
    pieces = [(n, sentence) for n, line in enumerate(lines) for sentence in split_sentences(line)]
    taken = pieces[:1]
    for line, sentence in pieces[1:]:
        last_line, last = taken[-1]
        if states_answer(last) and not last.endswith(":"):
            return _joined(taken), False
        goes_on = whole or last.endswith(":") or (line == last_line and not find_equations(last))
        if not (goes_on or (states_answer(sentence) and not find_equations(sentence))):
            break
        taken.append((line, sentence))
    return _joined(taken), len(taken) < len(pieces)


def readable(text: str, kind: AnswerKind) -> str:
    """The text with its arithmetic in plain notation, unless LaTeX may be the answer's own."""
    return plain_arithmetic(text) if kind.is_numeric else text


def recomputed(text: str, facts: Sequence[str]) -> Plan[str]:
    """Ours: the step with each wrong result corrected, in its stated answer too."""
    repaired = exactness.repair(text, " ".join(facts))
    if repaired != text:
        yield from fallback("arithmetic_corrected")
    return repaired


def content(step: Step) -> object:
    """What a step establishes, whatever its wording."""
    return (sorted(operands(step.expression)), step.result) if step.result else step.text


def has_stalled(graph: ReasoningGraph) -> bool:
    """Whether the last step only restates another. A small model that is done seldom says so.

    Equal numbers are not enough, since two things may cost the same. The words must also be
    repeated, or the step before must have added nothing too.
    """
    *earlier, last = graph.steps
    given = readings_in(" ".join(graph.conditions))
    repeated = _repeats(last, earlier, given)
    if not repeated:
        return not last.text
    said = _words(" ".join([graph.conditions[-1], *(step.text for step in repeated)]))
    return _words(last.text) <= said or bool(_repeats(earlier[-1], earlier[:-1], given))


def describe(
    step: Step, theorem: Theorem, ranking: Ranking, moved: Mapping[int, int] | None = None
) -> dict[str, Any]:
    """A step as a trace shows it. `moved` renumbers facts.

    Where the selector chose figures, those are what the step uses: a page may repeat a number.
    """
    figures = [each for each in ranking.support if each.span]
    uses = dict.fromkeys([each.fact for each in figures] or step.uses)
    ranked = list(zip(ranking.theorems, ranking.scores, strict=True))[:_CANDIDATES_SHOWN]
    return vars(step) | {
        "uses": [(moved or {}).get(use, use) for use in uses],
        "guessed": step.guessed and not figures,
        "statement": theorem.statement,
        "candidates": [
            {"id": t.id, "statement": t.statement, "score": s} for t, s in ranked if t.id
        ],
        **({} if ranking.confidence is None else {"confidence": round(ranking.confidence, 4)}),
        **({"figures": [vars(each) for each in figures]} if figures else {}),
    }


def _joined(pieces: Sequence[tuple[int, str]]) -> str:
    return " ".join(word for _, sentence in pieces for word in sentence.split())


def _repeats(step: Step, earlier: Sequence[Step], given: frozenset[Fraction]) -> list[Step]:
    """The earlier steps that `step` calculates again, or whose result it merely mentions.

    To quote a given number, or to set up an equation in unknowns, is not to mention a result.
    """
    is_work = step.result or _SYMBOLIC.search(step.text)
    mentioned = frozenset() if is_work else readings_in(step.text) - given
    return [
        other
        for other in earlier
        if content(other) == content(step) or (other.result and Fraction(other.result) in mentioned)
    ]


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+", text.lower())) - _FILLERS

"""Extraction and comparison, for every kind of answer."""

import operator
import re
from collections.abc import Callable
from typing import NamedTuple

from graphmind_jax.answers import choices, dates, endings, finqa, labels, latex, numbers, text
from graphmind_jax.answers.reply import (
    WINDOW,
    Statement,
    claim,
    declines,
    denies,
    ends_in_marker,
    sentences,
    statements,
    unnumbered,
)
from graphmind_jax.answers.visible import visible_text
from graphmind_jax.core.problem import AnswerKind, Example, Problem

_Reader = Callable[[str, Problem], str | None]


class _Kind(NamedTuple):
    stated: _Reader  # Reads the text after an answer marker.
    implied: _Reader  # Reads a reply in which no marker gave an answer.
    same: Callable[[str, str], bool]  # Compares two canonical spellings, the reference first.


_KINDS = {
    AnswerKind.NUMBER: _Kind(numbers.stated_number, numbers.implied_number, numbers.same_number),
    AnswerKind.FINQA: _Kind(finqa.stated, finqa.implied, finqa.agree),
    AnswerKind.LIST: _Kind(numbers.stated_list, numbers.implied_list, numbers.same_list),
    AnswerKind.CHOICE: _Kind(choices.stated, choices.implied, operator.eq),
    AnswerKind.LABEL: _Kind(labels.stated, labels.implied, text.same),
    AnswerKind.LABEL_SET: _Kind(labels.stated_set, labels.implied_set, text.same),
    AnswerKind.DATE: _Kind(dates.stated, dates.implied, operator.eq),
    AnswerKind.LATEX: _Kind(latex.stated, latex.implied, latex.same),
    AnswerKind.TEXT: _Kind(text.stated, text.implied, text.agree),
}
_AMOUNTS = (AnswerKind.NUMBER, AnswerKind.FINQA)
_NUMBERS = (*_AMOUNTS, AnswerKind.LIST)
_NUMERIC = (*_NUMBERS, AnswerKind.LATEX)
_SEVERAL = (AnswerKind.LIST, AnswerKind.LABEL_SET, AnswerKind.LATEX)
_VERDICT = re.compile(r"[*(]{0,3}([A-Za-z-]{1,30})\*{0,2}[,.:)\n]")


def extract(reply: str, problem: Problem) -> str | None:
    """The reply's answer; None if it gives none, or hedges.

    It is in canonical spelling, except that boxed LaTeX stays as written, for MATH's exact match.
    """
    visible = endings.own_part(
        visible_text(reply), problem.question, lambda before: _implied(before, problem)
    )
    if ends_in_marker(visible):
        return None
    if problem.kind in _NUMERIC:
        visible = unnumbered(visible)
    answer = _read(visible, problem)
    if answer and problem.kind is AnswerKind.FINQA:
        return finqa.as_worked(answer, visible[-2 * WINDOW :], problem)
    return answer


def equivalent(a: str | None, b: str | None, problem: Problem) -> bool:
    """Whether the scorer treats two answers as one. A missing answer never equals another."""
    return agree(canonical(a, problem), canonical(b, problem), problem)


def agree(a: str | None, b: str | None, problem: Problem) -> bool:
    """`equivalent`, for canonical spellings."""
    if a is None or b is None:
        return False
    same = _KINDS[problem.kind].same
    return a == b or same(a, b) or same(b, a)


def is_correct(answer: str | None, example: Example) -> bool:
    """Whether an extracted answer is the gold one. False where either is missing."""
    problem = example.problem
    answer, gold = canonical(answer, problem), canonical(gold_text(example), problem)
    if answer is None or gold is None:
        return False
    if problem.kind is AnswerKind.FINQA:
        return finqa.close(answer, gold, example)
    if problem.kind is AnswerKind.TEXT:
        return text.opens_with(answer, gold)
    return _KINDS[problem.kind].same(gold, answer)


def gold_text(example: Example) -> str:
    """The gold answer as a reply would state it; empty if there is none."""
    gold = example.gold
    return ", ".join(gold) if isinstance(gold, tuple) else gold or ""


def canonical(answer: str | None, problem: Problem) -> str | None:
    """The canonical spelling of a bare answer."""
    if not answer:
        return None
    if problem.kind in _NUMBERS:  # It is in the question's unit already.
        problem = problem if re.search("[^-0-9./%, ]", answer) else Problem("", "", problem.kind)
    return _KINDS[problem.kind].stated(answer[:WINDOW].strip(), problem) or None


def _read(visible: str, problem: Problem) -> str | None:
    concluded = False
    for said in _ranked(visible, problem):
        is_amount = said.boxed and problem.kind in _AMOUNTS
        statement = numbers.unboxed(said) if is_amount else said.text
        if not _may_be_negative(statement, problem):
            if declines(claim(statement)):
                return None
            if problem.kind in _NUMBERS and endings.names_no_value(statement):
                return None
            if denies(statement) and not endings.names_no_value(statement):
                visible = visible.replace(claim(statement), "")
                continue
        answer = _KINDS[problem.kind].stated(statement, problem)
        if answer and said.boxed and problem.kind is AnswerKind.LATEX:
            return statement
        if answer is not None or endings.names_no_value(statement):
            return answer or None
        concluded |= _concludes(said, problem)
    # A reply that concludes with something else does not mean a value from its working.
    return None if concluded else _implied(visible, problem)


def _ranked(visible: str, problem: Problem) -> list[Statement]:
    """The reply's statements, in the order in which they count."""
    found = statements(visible, several=problem.kind in _SEVERAL)
    if problem.kind is AnswerKind.LATEX:
        found.sort(key=lambda each: not each.boxed)
    elif problem.kind is AnswerKind.CHOICE:
        found.sort(key=lambda each: each.boxed and not choices.is_letter(each.text))
    return found


def _concludes(statement: Statement, problem: Problem) -> bool:
    """Whether a statement that could not be read is still the reply's answer."""
    is_choice = problem.kind is AnswerKind.CHOICE
    if is_choice and (not problem.choices or re.search(r"[\d\\=+^]", statement.text)):
        # It may be an option in a spelling that we miss, unless it and they are plain numbers.
        texts = (claim(statement.text), *(problem.choices or [""]))
        return not statement.boxed and None not in map(numbers.sole_number, texts)
    return endings.is_last_word(statement.text)


def _implied(visible: str, problem: Problem) -> str | None:
    kind, visible = _KINDS[problem.kind], _shortened(visible)
    if _breaks_off(visible, problem):
        verdict = _VERDICT.match(visible)  # "No, because the" has answered already.
        if not verdict or problem.kind is AnswerKind.LATEX:
            return None
        return kind.stated(verdict[1], problem) or None
    last = "".join(sentences(visible)[-1:])
    gives_up = declines(last) or endings.concludes_no_value(last, problem.kind in _NUMERIC)
    if gives_up and not any(each.lower() in last.lower() for each in problem.choices):
        return None
    return kind.implied(visible, problem) or None


def _breaks_off(visible: str, problem: Problem) -> bool:
    if problem.kind is AnswerKind.TEXT:  # Any word or bracket may end it.
        return False
    return endings.dangles(visible) or (problem.kind in _NUMERIC and endings.stops_working(visible))


def _may_be_negative(statement: str, problem: Problem) -> bool:
    """Whether words such as "unknown" or "not guilty" can be the answer itself."""
    if problem.kind in (AnswerKind.TEXT, AnswerKind.LABEL):
        return problem.kind is AnswerKind.TEXT or labels.stated(statement, problem) is not None
    return text.key(claim(statement)) in map(text.key, problem.choices)


def _shortened(visible: str) -> str:
    """The opening and the end of a long reply: an unmarked answer stands in one of them."""
    if len(visible) <= 2 * WINDOW:
        return visible.strip()
    # The word at each cut may be half of one.
    opening = visible[:WINDOW].rsplit(maxsplit=1)[:-1]
    ending = visible[-WINDOW:].split(maxsplit=1)[1:]
    return "\n".join([*sentences("".join(opening))[:1], *ending]).strip()

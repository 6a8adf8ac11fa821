"""The kind of answer that a problem's replies give, where nobody has said it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from graphmind_jax import answers
from graphmind_jax.answers.dates import MONTH
from graphmind_jax.answers.numbers import sole_number
from graphmind_jax.core.problem import AnswerKind, Problem

_SAMPLE = 16  # Replies that are read.
_BOXED = re.compile(r"\\boxed\s*\{(?!(?:\\\$|\$)?\s*-?[\d.,{} ]+(?:\\%|\\text.{0,40})?\})")
_VERDICT = re.compile(r"\W*(?:yes|no)\**(?:[.,!:\n]|$)", re.IGNORECASE)
_NUMBER = r"-?\d[\d./]*"
# Answers that hold digits or follow some, and are no one number.
_FORMS = {
    AnswerKind.DATE: rf"(?i:(?:{MONTH})\.? \d\d?\w{{0,2}},? \d{{4}})"
    rf"|(?i:\d\d?\w{{0,2}} (?:{MONTH}),? \d{{4}})"
    r"|\d\d?/\d\d?/\d{4}|\d{4}-\d\d-\d\d",
    AnswerKind.LIST: rf"{_NUMBER}(?:(?:, |,? and ){_NUMBER})+",
    AnswerKind.TEXT: r"\(?[A-J]\)?|\(?[A-J]\) .*|\d\d?:\d\d.{0,8}|(?:[A-Z][a-z]+ ){1,3}\d+",
}


def with_kind(problem: Problem, replies: Sequence[str]) -> Problem:
    """`problem`, with the kind that most replies have. Those that state an answer decide."""
    some = sorted(filter(str.strip, replies))[:: len(replies) // _SAMPLE + 1]
    stating = [reply for reply in some if answers.states_answer(reply)] or some
    kinds = Counter(_kind_of(reply, problem) for reply in stating)
    is_number = 2 * kinds[AnswerKind.NUMBER] >= len(stating)
    kind = AnswerKind.NUMBER if is_number else kinds.most_common(1)[0][0]
    return replace(problem, kind=kind, choices=("Yes", "No") * (kind is AnswerKind.LABEL))


def _kind_of(reply: str, problem: Problem) -> AnswerKind:
    if _BOXED.search(reply):
        return AnswerKind.LATEX
    said = answers.extract(reply, replace(problem, kind=AnswerKind.TEXT)) or ""
    form = next((kind for kind, form in _FORMS.items() if re.fullmatch(form, said)), None)
    if not form and sole_number(said) is not None:
        return AnswerKind.NUMBER
    if _VERDICT.match(said) or _VERDICT.match(answers.visible_text(reply)):
        return AnswerKind.LABEL
    if form and sole_number(said, unit=False) is None:
        return form
    is_number = answers.extract(reply, replace(problem, kind=AnswerKind.NUMBER))
    return AnswerKind.NUMBER if is_number else AnswerKind.TEXT

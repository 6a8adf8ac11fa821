"""The gold answers of a user's file: which kind each is, and what it says."""

import re
from collections.abc import Sequence
from string import ascii_uppercase

from graphmind_jax.answers import is_correct
from graphmind_jax.answers.text import key
from graphmind_jax.core.problem import AnswerKind, Example, Problem
from graphmind_jax.data.config import DataConfig
from graphmind_jax.data.free_golds import free_golds
from graphmind_jax.data.rows import Gold, Row

MAX_ANSWER_CHARACTERS = 1000

_MISSING = re.compile(
    r"#[A-Z/0]+[!?]|#+|#?n/a|nan|null|[-+]?inf|tbd|[-–—?]+|(?-i:NA)", re.IGNORECASE
)


def read_golds(rows: Sequence[Row], config: DataConfig) -> list[Gold]:
    kind = AnswerKind(config.answer_kind) if config.answer_kind else None
    if kind is AnswerKind.CHOICE and (bare := next((r for r in rows if not r.choices), None)):
        raise bare.record.error("no choices: name their column with --choices_column")
    if not any(row.answer for row in rows):
        return [_unanswered(row, kind, config.labels) for row in rows]
    for row in rows:
        _check_present(row, config.labels)
    if config.labels or kind in (AnswerKind.LABEL, AnswerKind.LABEL_SET):
        golds = _labelled(rows, kind, config.labels)
    else:
        letters = iter(_letters([row for row in rows if row.choices]))
        free = iter(free_golds([row for row in rows if not row.choices], kind, config))
        golds = [
            Gold(AnswerKind.CHOICE, next(letters), row.choices) if row.choices else next(free)
            for row in rows
        ]
    for row, gold in zip(rows, golds, strict=True):
        stated = ", ".join(gold.value) if isinstance(gold.value, tuple) else gold.value
        problem = Problem("", row.question, gold.kind, choices=gold.choices)
        if not is_correct(stated, Example(problem, gold.value)):
            raise row.record.error(f"the answer {row.answer!r} cannot be read as {gold.kind}")
    return golds


def _unanswered(row: Row, kind: AnswerKind | None, labels: tuple[str, ...]) -> Gold:
    usual = AnswerKind.CHOICE if row.choices else AnswerKind.LABEL if labels else AnswerKind.TEXT
    return Gold(kind or usual, None, row.choices or labels)


def _check_present(row: Row, labels: tuple[str, ...]) -> None:
    text = row.text
    if not text or (_MISSING.fullmatch(text) and text not in row.choices + labels):
        cause = f" ({text!r} marks a missing value)" if text else ", though other rows have one"
        raise row.record.error(f"no answer{cause}: fill it in or delete the row")
    if len(text) > MAX_ANSWER_CHARACTERS or "\n" in text:
        raise row.record.error(
            f"the answer must be one line of at most {MAX_ANSWER_CHARACTERS:,} characters: "
            "put a worked solution in the solution column"
        )


def _labelled(rows: Sequence[Row], kind: AnswerKind | None, labels: tuple[str, ...]) -> list[Gold]:
    answers = [row.values for row in rows]
    if kind is AnswerKind.LABEL_SET or any(len(answer) > 1 for answer in answers):
        kind = AnswerKind.LABEL_SET
        answers = [tuple(filter(None, re.split(r"\s*[,;|]\s*", ",".join(a)))) for a in answers]
    used = {key(label): label for answer in reversed(answers) for label in answer}
    labels = tuple(map(str.strip, labels)) or tuple(sorted(used.values(), key=key))
    golds = []
    for row, answer in zip(rows, answers, strict=True):
        allowed = {key(label): label for label in row.choices or labels}
        if unknown := [label for label in answer if key(label) not in allowed]:
            raise row.record.error(f"{unknown[0]!r} is none of {', '.join(allowed.values())}")
        found = tuple(sorted({allowed[key(label)] for label in answer}))
        value = found if kind is AnswerKind.LABEL_SET else found[0]
        golds.append(Gold(kind or AnswerKind.LABEL, value, tuple(allowed.values())))
    return golds


def _letters(rows: Sequence[Row]) -> list[str]:
    """Each answer as a letter. A column gives letters and option texts, or else positions."""
    named = [_named_option(row) for row in rows]
    if None not in named:
        return [ascii_uppercase[index or 0] for index in named]
    row = rows[named.index(None)]
    answers = [each.text for each in rows]
    if not all(re.fullmatch(r"[0-9]{1,2}", answer) for answer in answers):
        raise row.record.error(f"the answer {row.answer!r} is neither a choice nor its letter")
    fits = [
        base
        for base in (0, 1)
        if all(0 <= int(a) - base < len(r.choices) for a, r in zip(answers, rows, strict=True))
    ]
    if len(fits) != 1:
        raise row.record.error(
            f"the answer {row.answer!r} is not one of the choices, and nothing shows whether "
            "positions count from 0 or 1: give the choice's letter or text"
        )
    return [ascii_uppercase[int(answer) - fits[0]] for answer in answers]


def _named_option(row: Row) -> int | None:
    answer, options = row.text, list(map(key, row.choices))
    match = re.fullmatch(r"\(?([A-Za-z])(?:[).:]\s*(.*))?", answer)
    index = ascii_uppercase.index(match[1].upper()) if match else len(options)
    lettered = match and index < len(options) and key(match[2] or "") in ("", options[index])
    if answer in row.choices or key(answer) in options:
        quoted = row.choices.index(answer) if answer in row.choices else options.index(key(answer))
        if lettered and quoted != index and answer.isalpha():
            raise row.record.error(
                f"the answer {answer!r} is one choice's letter and another's text: "
                f"write the letter as ({answer})"
            )
        return quoted
    return index if lettered else None

"""The gold answers of a user's file, and their kinds.

Spellings such as 1,234 and 01/02/2024 are settled by the rest of the column, by a flag, or not at
all: then the row is named in an error.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from string import ascii_uppercase

from graphmind_jax.answers import is_correct
from graphmind_jax.answers.text import key
from graphmind_jax.core.problem import AnswerKind, Example, Problem
from graphmind_jax.data.config import DataConfig
from graphmind_jax.data.decoding import log
from graphmind_jax.data.record import Record
from graphmind_jax.data.spellings import Readings, date_readings, number_readings

MAX_ANSWER_CHARACTERS = 1000

_PAIRS = (("Yes", "No"), ("True", "False"))
_MISSING = re.compile(r"#(?:N/A|VALUE!|REF!|DIV/0!|NAME\?|NUM!|NULL!)|N/?A|NaN|nan|NULL|null|#+")
_LATEX = re.compile(r"\\[A-Za-z]+|\^|^\$.+\$$")
_NUMERIC = (None, AnswerKind.NUMBER, AnswerKind.FINQA, AnswerKind.LIST)


@dataclass(frozen=True)
class Row:
    record: Record
    question: str
    answer: str | tuple[str, ...]
    choices: tuple[str, ...]


@dataclass(frozen=True)
class Gold:
    kind: AnswerKind
    value: str | tuple[str, ...] | None
    choices: tuple[str, ...] = ()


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
        free = iter(_free([row for row in rows if not row.choices], kind, config))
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


def _parts(row: Row) -> tuple[str, ...]:
    """The answer's values. A worked solution in GSM8K's style ends with its answer."""
    if isinstance(row.answer, tuple):
        return row.answer
    # Spreadsheets keep a number as text by writing '007 or ="007".
    answer = re.sub(r"^'(?=[-\d][^']*$)|^=\"(.*)\"$", r"\1", row.answer)
    answer = re.sub(r"^\$?\\boxed\{(.*)\}\$?$", r"\1", answer)
    return (answer.rpartition("####")[2].strip() or answer,)


def _check_present(row: Row, labels: tuple[str, ...]) -> None:
    text = ", ".join(_parts(row))
    if not text or (_MISSING.fullmatch(text) and text not in row.choices + labels):
        raise row.record.error(
            f"no answer{f' ({text!r})' if text else ''}, though other rows have one: "
            "fill it in or delete the row"
        )
    if len(text) > MAX_ANSWER_CHARACTERS or "\n" in text:
        raise row.record.error(
            f"the answer must be one line of at most {MAX_ANSWER_CHARACTERS:,} characters: "
            "put a worked solution in the solution column"
        )


def _labelled(rows: Sequence[Row], kind: AnswerKind | None, labels: tuple[str, ...]) -> list[Gold]:
    answers = [_parts(row) for row in rows]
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
    answers = [", ".join(_parts(each)) for each in rows]
    if not all(re.fullmatch(r"[0-9]{1,2}", answer) for answer in answers):
        raise row.record.error(f"the answer {row.answer!r} is neither a choice nor its letter")
    fits = [
        base
        for base in (0, 1)
        if all(0 <= int(a) - base < len(r.choices) for a, r in zip(answers, rows, strict=True))
    ]
    if len(fits) != 1:
        raise row.record.error(
            f"the answer {row.answer!r} is no choice, and nothing shows whether positions count "
            "from 0 or 1: give the choice's letter or text"
        )
    return [ascii_uppercase[int(answer) - fits[0]] for answer in answers]


def _named_option(row: Row) -> int | None:
    answer, options = ", ".join(_parts(row)), list(map(key, row.choices))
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


def _free(rows: Sequence[Row], kind: AnswerKind | None, config: DataConfig) -> list[Gold]:
    values = [_parts(row) for row in rows]
    if kind in (None, AnswerKind.LIST):
        values = [_numbers_listed(parts) for parts in values]
    numbers = [
        [_numbers(p, r) if kind in _NUMERIC else {} for p in v]
        for r, v in zip(rows, values, strict=True)
    ]
    dates = [
        date_readings(v[0]) if len(v) == 1 and kind in (None, AnswerKind.DATE) else {}
        for v in values
    ]
    number = _settler([each for row in numbers for each in row], config.decimal, _usual_mark)
    date = _settler(dates, config.date_order, _usual_order)
    golds = []
    for row, parts, as_numbers, as_date in zip(rows, values, numbers, dates, strict=True):
        text = ", ".join(parts)
        pair = next((p for p in _PAIRS if key(text).capitalize() in p), None)
        if as_date:
            golds.append(Gold(AnswerKind.DATE, date(row, as_date)))
        elif all(as_numbers):
            found = tuple(number(row, each) for each in as_numbers)
            if kind is AnswerKind.LIST or len(found) > 1:
                golds.append(Gold(AnswerKind.LIST, found))
            else:
                percent = "%" if kind is AnswerKind.FINQA and "%" in text else ""
                golds.append(Gold(kind or AnswerKind.NUMBER, found[0] + percent))
        elif kind in (AnswerKind.NUMBER, AnswerKind.LIST, AnswerKind.DATE):
            raise row.record.error(f"the answer {text!r} cannot be read as {kind}")
        elif kind:
            golds.append(Gold(kind, text))
        elif pair:
            golds.append(Gold(AnswerKind.LABEL, key(text).capitalize(), pair))
        else:
            golds.append(Gold(AnswerKind.LATEX if _LATEX.search(text) else AnswerKind.TEXT, text))
    # Beside free text, a choice of two labels would tell which rows have one for an answer.
    if any(gold.kind is AnswerKind.TEXT for gold in golds):
        return [Gold(AnswerKind.TEXT, gold.value) if gold.choices else gold for gold in golds]
    return golds


def _numbers_listed(parts: tuple[str, ...]) -> tuple[str, ...]:
    """`5; 15` and `[5, 15]` as their values. Anything but a list of numbers stays as it is."""
    if len(parts) > 1 or number_readings(parts[0]) or date_readings(parts[0]):
        return parts
    text = parts[0].removeprefix("[").removesuffix("]")
    separator = next((each for each in (";", "|", ", ") if each in text), ",")
    items = tuple(item.strip(" '\"") for item in text.split(separator))
    return items if all(map(number_readings, items)) else parts


def _numbers(text: str, row: Row) -> Readings:
    readings = number_readings(text)
    typed = not row.record.delimiter and "," not in text and "point" in readings
    return {"any": readings["point"]} if typed else readings  # JSON has no decimal commas.


def _usual_mark(row: Row, readings: Readings) -> str:
    has_comma = "." in readings["comma"] and "," in str(row.answer)
    delimiter = row.record.delimiter
    if delimiter == ";" or (has_comma and delimiter not in ("", ",")):
        raise row.record.error(
            f"the answer {row.answer!r} could be {readings['point']} or {readings['comma']}: "
            "pass --decimal=point or --decimal=comma"
        )
    if has_comma:
        log.warning(
            "%s, %s: read %r as %s (--decimal=comma overrides)",
            *(row.record.path, row.record.place, row.answer, readings["point"]),
        )
    return "point"


def _usual_order(row: Row, readings: Readings) -> str:
    for order, layout in (("mdy", "MM/DD/YYYY"), ("dmy", "DD/MM/YYYY")):
        if layout in row.question.upper():
            return order
    raise row.record.error(
        f"the answer {row.answer!r} could give the month or the day first: "
        "pass --date_order=mdy or --date_order=dmy"
    )


def _settler(
    column: Sequence[Readings], flag: str | None, usual: Callable[[Row, Readings], str]
) -> Callable[[Row, Readings], str]:
    """Picks among a value's readings, by the convention that a flag or the whole column shows."""
    shown = {convention for each in column if len(each) == 1 for convention in each} - {"any"}

    def settle(row: Row, readings: Readings) -> str:
        if len(set(readings.values())) == 1:
            return next(iter(readings.values()))
        if flag or len(shown) == 1:
            return readings[flag or next(iter(shown))]
        if shown:
            raise row.record.error(
                f"the answer {row.answer!r} is ambiguous, as the column mixes "
                f"{' and '.join(sorted(shown))} spellings: choose with --decimal or --date_order"
            )
        return readings[usual(row, readings)]

    return settle

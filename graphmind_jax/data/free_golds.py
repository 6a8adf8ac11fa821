"""A user's answers that have no options or labels to choose from.

Spellings such as 1,234 and 01/02/2024 are settled by a flag or by the rest of the column. Where
neither settles one, its row is named.
"""

import re
from collections.abc import Callable, Sequence
from fractions import Fraction

from graphmind_jax.answers.text import key
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.problem import AnswerKind
from graphmind_jax.data import units
from graphmind_jax.data.config import DataConfig
from graphmind_jax.data.decoding import log
from graphmind_jax.data.rows import Gold, Row
from graphmind_jax.data.spellings import Readings, date_readings, number_readings

_Settle = Callable[[Row, Readings], str]

_PAIRS = (("Yes", "No"), ("True", "False"))
_LATEX = re.compile(r"\\[A-Za-z]+|\^|^\$.+\$$")
# Two numbers, or one with a decimal comma. 12,500 and 2,05 are each one number.
_TWO_OR_ONE = re.compile(r"-?(?:\d+,(?:0|[1-9]\d?|[1-9]\d{3,})|\d{4,},[1-9]\d\d)")
_ACCOUNTS = re.compile(r"[$€£¥₹]|^\([\d.]+\)$|,\d{3}\.\d\d\b")
_TUPLE = re.compile(r"\(-?[\d.]+(?:,-?[\d.]+)+\)")
_PARTED_BY_COMMAS = re.compile(r"\[[^ ,]+,[^ ]+\]|-?\d+,-?\d{1,2}(?:,-?\d+)+(?<!,\d{3})")
_SHORT_YEAR = re.compile(r"\d{1,2}/\d{1,2}/\d\d|\d\d\.\d\d\.\d\d|\d{1,2}-[A-Z][a-z]{2}(?:-\d\d)?")
_DAY_COUNT = re.compile(r"[2-5]\d{4}")  # 1954 to 2064, as spreadsheets store dates.
_ASKS_DATE = re.compile(
    r"\b(?:when (?:is|was|did|does|will)|(?:what|which) (?:(?:is|was) the )?date"
    r"|(?:what|which) day)\b",
    re.IGNORECASE,
)


def free_golds(rows: Sequence[Row], kind: AnswerKind | None, config: DataConfig) -> list[Gold]:
    if kind is None and config.decimal is None:
        _check_commas(rows)
    numbers = [_as_numbers(row, kind, config.decimal) for row in rows]
    dates = [date_readings(row.text) if kind in (None, AnswerKind.DATE) else {} for row in rows]
    number = _settler([each for row in numbers for each in row], config.decimal, _usual_mark)
    date = _settler(dates, config.date_order, _usual_order)
    among_dates = 2 * sum(map(bool, dates)) > len(rows)
    golds = []
    for row, as_numbers, as_date in zip(rows, numbers, dates, strict=True):
        if kind is None:
            _check_for_mangled_date(row, among_dates)
        if as_date:
            golds.append(Gold(AnswerKind.DATE, date(row, as_date)))
        elif as_numbers:
            golds.append(_numeric(tuple(number(row, each) for each in as_numbers), row, kind))
        else:
            golds.append(_verbal(row, kind))
    texts = [row for row, gold in zip(rows, golds, strict=True) if gold.kind is AnswerKind.TEXT]
    doubtful = texts if len(texts) < len(rows) / 2 else [r for r in texts if r.text[0].isdigit()]
    if doubtful and kind is None:
        first = doubtful[0]
        message = "%s, %s: %r is matched as text (%d such answers): --answer_kind sets the kind"
        log.warning(message, first.record.path, first.record.place, first.text, len(doubtful))
    # Beside free text, a pair of labels would tell a method which rows have one as their answer.
    return [Gold(AnswerKind.TEXT, gold.value) if texts and gold.choices else gold for gold in golds]


def _check_commas(rows: Sequence[Row]) -> None:
    """Refuses a comma that could either separate two numbers or mark decimals or thousands."""
    tuples = [row for row in rows if _is_tuple(row.text)]
    parted = tuples or any(_PARTED_BY_COMMAS.fullmatch(row.text) for row in rows)
    is_accounts = any(_ACCOUNTS.search(row.text) for row in rows)
    for row in rows:
        usual = row.record.delimiter == ";"  # Semicolons come with decimal commas.
        items = _items(row.text, (";", "|", ", "))
        if any(map(_TWO_OR_ONE.fullmatch, items)) and not row.text.startswith("["):
            doubtful = parted or not usual
        elif _TUPLE.fullmatch(row.text) and number_readings(row.text):
            doubtful = usual if _is_tuple(row.text) else bool(tuples) or not is_accounts
        else:
            continue
        if doubtful:
            raise row.record.error(
                f"the comma in the answer {row.text!r} is ambiguous, as it may separate two "
                "numbers: put a space after such a comma, or pass --decimal=point or "
                "--decimal=comma"
            )


def _is_tuple(text: str) -> bool:
    """(3,4) is a point, but (1,200) may be how accountants write -1200."""
    return bool(_TUPLE.fullmatch(text)) and "point" not in number_readings(text)


def _items(text: str, separators: Sequence[str]) -> tuple[str, ...]:
    text = text.removeprefix("[").removesuffix("]")
    separator = next((each for each in separators if each in text), separators[0])
    return tuple(item.strip(" '\"") for item in text.split(separator))


def _as_numbers(row: Row, kind: AnswerKind | None, decimal: str | None) -> list[Readings]:
    """The readings of each value; empty unless the answer is a number or a list of numbers."""
    if kind not in (None, AnswerKind.NUMBER, AnswerKind.FINQA, AnswerKind.LIST):
        return []
    if kind is None and decimal != "comma" and _is_tuple(row.text):
        return []
    values = row.values
    if kind in (None, AnswerKind.LIST) and len(values) == 1:
        listed = decimal == "point" or (kind and not decimal and row.record.delimiter != ";")
        if not number_readings(values[0]) or (listed and _TWO_OR_ONE.fullmatch(values[0])):
            values = _items(values[0], (";", "|", ", ", ","))
    for value in values:
        if word := units.changing_word(row, value):
            raise row.record.error(
                f"{word!r} may change the value of the answer {row.text!r}: "
                "write the number in digits alone, or pass --answer_kind=text"
            )
    found = list(map(number_readings, values))
    if not all(found) or not (kind or all(units.ends_in_unit(row, each) for each in values)):
        return []
    if decimal == "point" and any(map(_TWO_OR_ONE.fullmatch, values)) and len(values) > 1:
        return []  # Several pairs.
    return [{"any": each["point"]} for each in found] if row.typed else found


def _numeric(values: tuple[str, ...], row: Row, kind: AnswerKind | None) -> Gold:
    if kind is AnswerKind.LIST or len(values) > 1:
        return Gold(AnswerKind.LIST, values)
    percent = "%" if kind is AnswerKind.FINQA and "%" in row.text else ""
    return Gold(kind or AnswerKind.NUMBER, values[0] + percent)


def _verbal(row: Row, kind: AnswerKind | None) -> Gold:
    if kind in (AnswerKind.NUMBER, AnswerKind.LIST, AnswerKind.DATE):
        raise row.record.error(f"the answer {row.text!r} cannot be read as {kind}")
    if kind:
        return Gold(kind, row.text)
    word = key(row.text).capitalize()
    if pair := next((pair for pair in _PAIRS if word in pair), None):
        return Gold(AnswerKind.LABEL, word, pair)
    return Gold(AnswerKind.LATEX if _LATEX.search(row.text) else AnswerKind.TEXT, row.text)


def _check_for_mangled_date(row: Row, among_dates: bool) -> None:
    if _SHORT_YEAR.fullmatch(row.text):
        cause, kind = (
            "a date without its full year, or a fraction that a spreadsheet turned into a date",
            "text",
        )
    elif _DAY_COUNT.fullmatch(row.text) and (among_dates or _ASKS_DATE.search(row.question)):
        cause, kind = "a spreadsheet's number for a date", "number"
    else:
        return
    raise row.record.error(
        f"the answer {row.text!r} looks like {cause}: write dates as YYYY-MM-DD, "
        f"or pass --answer_kind={kind}"
    )


def _settler(column: Sequence[Readings], flag: str | None, usual: _Settle) -> _Settle:
    """Picks among a value's readings, by the convention that a flag or the whole column shows."""
    shown = {convention for each in column if len(each) == 1 for convention in each} - {"any"}

    def settle(row: Row, readings: Readings) -> str:
        if len(set(readings.values())) == 1:
            return next(iter(readings.values()))
        # One odd cell must not turn every 12,500 of a comma-separated file into 12.5.
        if not flag and shown == {"comma"} and row.record.delimiter != ";":
            raise _either_mark(row, readings)
        if flag or len(shown) == 1:
            return readings[flag or next(iter(shown))]
        if shown:
            raise row.record.error(
                f"the answer {row.text!r} is ambiguous, as the column mixes "
                f"{' and '.join(sorted(shown))} spellings: choose with --decimal or --date_order"
            )
        return readings[usual(row, readings)]

    return settle


def _usual_mark(row: Row, readings: Readings) -> str:
    """Semicolons come from countries with a decimal comma; commas and JSON mostly do not."""
    has_comma = abs(Fraction(readings["point"])) > abs(Fraction(readings["comma"]))
    record = row.record
    if record.delimiter == ";" or (has_comma and record.delimiter not in ("", ",")):
        raise _either_mark(row, readings)
    if has_comma:
        message = "%s, %s: read %r as %s (--decimal=comma overrides)"
        log.warning(message, record.path, record.place, row.text, readings["point"])
    return "point"


def _either_mark(row: Row, readings: Readings) -> GraphMindError:
    return row.record.error(
        f"the answer {row.text!r} could be {readings['point']} or {readings['comma']}: "
        "pass --decimal=point or --decimal=comma"
    )


def _usual_order(row: Row, readings: Readings) -> str:
    for order, layout in (("mdy", "MM/DD/YYYY"), ("dmy", "DD/MM/YYYY")):
        if layout in row.question.upper():
            return order
    raise row.record.error(
        f"the answer {row.text!r} could give the month or the day first: "
        "pass --date_order=mdy or --date_order=dmy"
    )

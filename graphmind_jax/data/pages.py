"""Tables among lines of text, in Markdown, CSV or tab-separated, as one premise for each row."""

import calendar
import csv
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from graphmind_jax.answers import numerals
from graphmind_jax.core.errors import GraphMindError

_Row = list[str]

# The first that a line shows outside quotes is its delimiter. A sentence has none.
_DELIMITERS = (
    (r"\?$", ""),
    (r"\t", "\t"),
    (r"\|", "|"),
    (r"[.:]$", ""),
    (r";\S", ";"),
    (r", ", ", "),
    (r",", ","),
)
_THOUSANDS = re.compile(r"\b\d{1,3}(?:,\d{3})+\b")
_RULE = re.compile(r":?[-=]+:?")
_YEAR = re.compile(r"(?:19|20)\d\d(?=$| ?[-/(])")
_AMOUNT = re.compile(r"-?\$-?[\d.]+|-?(?!(?:19|20)\d\d$)\d{3,}|-?\d+\.\d+%?")
_MONTHS = {month.lower() for month in calendar.month_name}
_FOOTNOTE = re.compile(r"(?: ?(?:\(\w\)|[*x€£]))*")


def lines_of(text: str) -> list[str]:
    """The lines that are not blank. If tabs separate cells, those at a line's ends are kept."""
    padding = " \r" if re.search(r"\S *\t[ \t]*\S", text) else None
    return [line.strip(padding) for line in text.split("\n") if line.strip()]


def with_rows(lines: Sequence[str]) -> list[str]:
    """`lines`, with each table as `name: header is cell; header is cell.`"""
    found: list[str] = []
    for delimiter, run in groupby(lines, _delimiter):
        own = list(run)
        rows = _rows(own, delimiter) if delimiter else []
        found += (line for table in _tables(rows) for line in _written(*table)) if rows else own
    return found


def table_lines(table: Sequence[Sequence[str]]) -> list[str]:
    """`row name: header is cell; header is cell.` for each row, after a line for the header."""
    if not table:
        return []
    corner, *headers = table[0]
    if any(map(_AMOUNT.fullmatch, headers)):  # The table has no header.
        return [_line(row[0], row[1:]) for row in table]
    # Words that open every header are said once.
    shared = os.path.commonprefix([header.split()[:-1] for header in headers])  # noqa: RUF071
    if len(headers) < 2 or len(shared) < 3 or shared[-1] in _MONTHS:
        shared = []
    headers = [" ".join(header.split()[len(shared) :]) for header in headers]
    title = ", ".join(filter(None, ["table", corner, " ".join(shared).rstrip(",")]))
    lines = [_line(title, headers)]
    for name, *cells in table[1:]:
        pairs = zip(headers + [""] * len(cells), cells, strict=False)
        lines.append(_line(name, [f"{h} is {cell}" if h and cell else cell for h, cell in pairs]))
    return lines


def _line(name: str, parts: Sequence[str]) -> str:
    return ": ".join(filter(None, [name.rstrip(":"), "; ".join(filter(None, parts))])) + "."


def _delimiter(line: str) -> str:
    bare = re.sub(r'"[^"]*"', "_", line)
    return next((each for sign, each in _DELIMITERS if re.search(sign, bare)), "")


def _rows(lines: Sequence[str], delimiter: str) -> list[_Row]:
    """The cells of a run of lines; none unless it is a table of figures."""
    is_text = delimiter == "," and not any("," in _THOUSANDS.sub("", line) for line in lines)
    rows = [] if is_text else [[*map(_tidy, _cells(line, delimiter))] for line in lines]
    if not any(map(_figures, rows[1:])):
        return []
    width = max(map(len, rows))
    if delimiter == "," and width > len(rows[0]) + bool(_YEAR.match(rows[0][0])):
        raise GraphMindError(
            f"the table under {lines[0][:60]!r} has a row of {width} cells: "
            "put quotes around each cell that contains a comma"
        )
    rows[0] = [""] * (width - len(rows[0])) + rows[0]  # Its empty corner may have been stripped.
    return [row + [""] * (width - len(row)) for row in rows]


def _cells(line: str, delimiter: str) -> _Row:
    if delimiter == "|":
        return re.split(r"(?<!\\)\|", line.removeprefix("|").removesuffix("|"))
    if '"' not in line:
        return line.split(delimiter)  # At ", ", this leaves 1,200 whole.
    short = line.replace("\r", " ")[: csv.field_size_limit()]
    return next(csv.reader([short], delimiter=delimiter[0], skipinitialspace=True))


def _tidy(cell: str) -> str:
    """Without the marks that separate a premise's cells."""
    return " ".join(re.sub(r":(?!\S)", "", numerals.tidy(cell).replace(";", ",")).split())


def _figures(row: _Row) -> list[str]:
    """The cells after the row's name that are one number each."""
    firsts = (first for cell in row[1:] for first in numerals.mentions(cell, accounts=True)[:1])
    return [m.text for m in firsts if not m.start and _FOOTNOTE.fullmatch(m.text, m.end)]


def _has_amounts(row: _Row) -> bool:
    """Figures that could not be a header's years."""
    figures = _figures(row)
    years = sorted(int(cell[:4]) for cell in figures if _YEAR.match(cell))
    return len(years) < len(figures) or any(b - a > 5 for a, b in pairwise(years))


def _tables(rows: Sequence[_Row]) -> Iterator[tuple[list[_Row], list[_Row]]]:
    """The header rows and the body of each table, since one may follow another."""
    rules = [all(map(_RULE.fullmatch, row)) for row in rows]
    head: list[_Row] = []
    body: list[_Row] = []
    for row, is_rule, above_rule in zip(rows, rules, [*rules[1:], False], strict=True):
        if is_rule or not any(row):
            continue
        labels = 0 if _has_amounts(row) else sum(map(bool, row[1:]))
        if body and labels > 1 and (above_rule or row[0] in ("", rows[0][0])):
            yield head, body
            head, body = [], []
        is_first = not head and (not row[0] or not _has_amounts(row))
        # Under a header that tells the columns apart, `stores, 2013, 2014` is a row of figures.
        is_header = not body and labels and not (row[0] and _figures(row) and _is_complete(head))
        (head if is_header or (is_first and not body) else body).append(row)
    yield (head, body) if body else (head[:1], head[1:])


def _is_complete(head: Sequence[_Row]) -> bool:
    return any(
        (all(labels) and len({*labels}) > 1) or re.search(r"\d{4}", " ".join(labels))
        for _, *labels in head
    )


def _written(head: Sequence[_Row], body: Sequence[_Row]) -> list[str]:
    if not body:
        return [" ".join(row) for row in head]
    width = len(body[0]) - 1
    # A header row with one label spans the table, so it is part of the title.
    wide = [row[1:] for row in head if sum(map(bool, row[1:])) >= min(2, width)]
    title = " ".join(c for row in head for c in (row[:1] if row[1:] in wide else row) if c)
    spread = [*map(_spread, wide[:-1]), *wide[-1:]] or [[""] * width]
    headers = [" ".join(filter(None, column)) for column in zip(*spread, strict=True)]
    lines = table_lines([[title, *headers], *_named(body)])
    return lines if head else lines[1:]


def _spread(labels: _Row) -> _Row:
    """An upper header row, with each label over all the columns that it spans."""
    places = [place for place, label in enumerate(labels) if label]
    span, rest = divmod(len(labels), len(places))
    if not rest and all(place // span == turn for turn, place in enumerate(places)):
        return [labels[place] for place in places for _ in range(span)]
    spread = list(labels)
    for left, right in pairwise(places):
        spread[left:right] = [labels[left]] * (right - left)
    return spread


def _named(body: Sequence[_Row]) -> Iterator[_Row]:
    """A row whose name is blank or repeated also takes that of the section above it."""
    counts, section = Counter(row[0] for row in body), ""
    for name, *cells in body:
        if not (name and any(cells)) and not _figures([name, *cells]):
            section = " ".join(filter(None, [name, *cells]))
            yield [section]
        else:
            is_unique = name and counts[name] == 1
            yield [name if is_unique else f"{section} {name or 'total'}".strip(), *cells]

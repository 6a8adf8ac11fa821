"""CSV and TSV as spreadsheets and people save them."""

import csv
import io
import itertools
import re
import statistics
from collections.abc import Iterator, Sequence
from pathlib import Path

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.data.decoding import MAX_FIELD_CHARACTERS, MAX_RECORDS, log, tidy
from graphmind_jax.data.record import Record, field_key, keyed

MAX_TITLE_LINES = 50

_DELIMITERS = ",\t;|"
_NO_DELIMITER = "\x1f"  # In a table of one column, a comma is just a comma.
_SPANS_LINES = re.compile(r'(?:^|\t)"[^"\n]*\n', re.MULTILINE)

_Row = tuple[int, list[str]]


def table_records(
    text: str, path: Path, names: Sequence[str], others: Sequence[str] = ()
) -> Iterator[Record]:
    """The rows under the header: the line with one of `names` and the most of `others`."""
    lines = text.split("\n", MAX_TITLE_LINES)
    skipped, delimiter = _find_header(lines[:MAX_TITLE_LINES], path, names, others)
    titles = [line for line in lines[:skipped] if line.strip(_DELIMITERS + ' "')]
    if titles := [line for line in titles if not re.match(r'"?sep=', line, re.IGNORECASE)]:
        log.warning(
            "%s: skipped %d line(s) above the header on line %d", path, len(titles), skipped + 1
        )
    rows = read_rows("\n".join(lines[skipped:]), path, delimiter, skipped + 1)
    header = [field_key(cell) for cell in next(rows)[1]]
    width = max(column for column, name in enumerate(header, start=1) if name)
    # Files that were joined repeat their header.
    body = [row for row in rows if not _repeats(row[1], header)]
    usual = max(len(header), statistics.mode([len(cells) for _, cells in body] or [0]))
    for index, (line, cells) in enumerate(body):
        # An unquoted delimiter adds a cell, which is a fault even if the extra cell is empty.
        shifted = width > 2 and len(cells) > usual and tidy(cells[width - 1])
        if shifted or any(map(tidy, cells[width:])):
            raise GraphMindError(
                f"{path}, line {line}: {len(cells)} cells under a header of {width}: "
                f"put quotes around text that contains {delimiter!r}, and name every column"
            )
        if delimiter != _NO_DELIMITER and (count := _merged_rows(cells, delimiter)):
            raise GraphMindError(
                f"{path}, line {line}: a quote joins {count} lines that each look like a row: "
                'write a quote that is part of the text as "" within quotes, or use JSON Lines'
            )
        pairs = itertools.zip_longest(header[:width], cells[:width], fillvalue="")
        fields = keyed(pair for pair in pairs if pair[0])
        yield Record(path, f"line {line}", index, fields, delimiter)


def read_rows(text: str, path: Path, delimiter: str, first_line: int = 1) -> Iterator[_Row]:
    """The rows that are not blank, each with the line that it starts on."""
    try:
        rows = _parse(text, path, delimiter, first_line, quoted=True)
    except GraphMindError:
        if delimiter not in ("\t", _NO_DELIMITER) or _SPANS_LINES.search(text):
            raise
        # Many programs write TSV with no quoting, so that a cell may start with a quotation.
        rows = _parse(text, path, delimiter, first_line, quoted=False)
    return iter(rows)


def _parse(text: str, path: Path, delimiter: str, first_line: int, quoted: bool) -> list[_Row]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_FIELD_CHARACTERS))
    reader = csv.reader(
        io.StringIO(text),
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    rows: list[_Row] = []
    line = first_line
    try:
        for cells in reader:
            if any(map(tidy, cells)):
                rows.append((line, cells))
            if len(rows) > MAX_RECORDS + 1:
                raise GraphMindError(f"{path} is over the limit of {MAX_RECORDS:,} rows: split it")
            line = first_line + reader.line_num
    except csv.Error as error:
        cause = (
            f"a cell is over the limit of {MAX_FIELD_CHARACTERS:,} characters"
            if "limit" in str(error)
            else 'a quoted cell is not closed, or has a lone " inside: write such a quote as ""'
        )
        raise GraphMindError(f"{path}, line {line}: {cause}") from None
    return rows


def _merged_rows(cells: list[str], delimiter: str) -> int:
    """How many rows two stray quotes have made into this one; 0 if it looks like one row."""
    if not any("\n" in cell for cell in cells):
        return 0
    text = delimiter.join(c if "\n" in c else c.replace(delimiter, "") for c in cells)
    text = re.sub(r"(?<=\d),(?=\d{3}\b)|[,;] ", "", text) if delimiter in ",;" else text
    rows = [line.split(delimiter) for line in text.split("\n") if line.strip()]
    if len(rows) < 2 or any(len(row) != len(cells) for row in rows):
        return 0
    numeric = {tuple(bool(re.fullmatch(r"\W*\d[\W\d]*", cell)) for cell in row[1:]) for row in rows}
    # A small table inside a cell has a header above its numbers, and no sentence in each line.
    is_prose = all(re.search(r"\w \w|\?", delimiter.join(row)) for row in rows)
    is_long = len(rows) > 2 and delimiter == "\t"
    return len(rows) if len(numeric) == 1 or is_prose or is_long else 0


def _repeats(cells: list[str], header: list[str]) -> bool:
    return len(cells) == len(header) and all(
        len(cell) < 200 and field_key(cell) == name
        for cell, name in zip(cells, header, strict=True)
    )


def _find_header(
    lines: list[str], path: Path, names: Sequence[str], others: Sequence[str]
) -> tuple[int, str]:
    needed, known = set(map(field_key, names)), set(map(field_key, [*names, *others]))
    best, found = (0, 0), None
    for (number, line), delimiter in itertools.product(enumerate(lines), _DELIMITERS):
        cells = next(csv.reader([line[:100_000]], delimiter=delimiter, skipinitialspace=True), [])
        keys = {field_key(cell) for cell in cells if len(cell) < 200}
        score = len(keys & known), min(len(cells), 2)
        if keys & needed and score > best:
            best, found = score, (number, delimiter if len(cells) > 1 else _NO_DELIMITER)
    if found is None:
        number, line = next(((n, each) for n, each in enumerate(lines, 1) if each.strip()), (1, ""))
        hint = "name it with --question_column" if others else "check --dataset"
        raise GraphMindError(
            f"{path}: no header with a {names[0]!r} column (line {number} is {line[:80]!r}): {hint}"
        )
    return found

"""Pages whose figures are known by item and column, so that questions can be written about them."""

import re
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from random import Random
from typing import NamedTuple

from graphmind_jax.core.sentences import listed
from graphmind_jax.domains.finance.generated.wordings import expand, wordings
from graphmind_jax.domains.finance.page import read_page, years_in
from graphmind_jax.exact.arithmetic import format_number

_ASIDE = re.compile(r"\([^)]*\)?|[:*]")
_NAME = re.compile(r"[A-Za-z][A-Za-z&/,.'-]*(?: [A-Za-z&/,.'-]+){0,7}")
_COLUMN = re.compile(r"\w[\w.-]*(?: [\w.-]+){0,3}")


class Cell(NamedTuple):
    value: Fraction
    fact: int


class Sheet(NamedTuple):
    premises: tuple[str, ...]
    cells: dict[tuple[str, str], Cell]  # By item and column. A lone column may have no name.
    periods: tuple[str, ...]  # The columns in order of time, if they are periods.
    owner: str = "the company"


def read_sheet(premises: tuple[str, ...]) -> Sheet:
    """The cells of a page that a short name tells apart. Years may head its rows or its columns."""
    page = read_page((*premises, ""))
    dated, undated = [], []
    for figure in page.figures:
        if figure.column is None or not figure.value:
            continue
        row, header = page.rows[figure.fact], page.columns[figure.column]
        cell = Cell(figure.value, figure.fact)
        if years_in(header) == [figure.year] and _name(row):
            dated.append(((_name(row), str(figure.year)), cell))
        elif years_in(row) == [figure.year] and _name(header):
            dated.append(((_name(header), str(figure.year)), cell))
        elif not figure.year and _name(row):
            column = _plain(header) if len(page.columns) > 1 else ""
            if not column or _COLUMN.fullmatch(column):
                undated.append(((_name(row), column), cell))
    # A quarter is a number that says nothing of how the page writes it.
    dated = [each for each in dated if years_in(each[0][1])]
    counts = Counter(key for key, _ in dated or undated)
    cells = {key: cell for key, cell in dated or undated if counts[key] == 1}
    return Sheet(premises, cells, tuple(sorted({when for _, when in cells})) if dated else ())


def invent_sheet(rng: Random, names: Sequence[str]) -> Sheet:
    """A short page of random figures, as a table or as sentences. Some items are among `names`."""
    words = wordings()
    drawn = (rng.choice(rng.choice((words.items, names or words.items))) for _ in range(6))
    items = [*dict.fromkeys(each for each in drawn if "total" not in each)] or [words.items[0]]
    if rng.random() < 0.3:  # Names that share a word are the ones that get mixed up.
        items.insert(1, similar(items[0], words.items, rng))
    items = [*dict.fromkeys(items)][: rng.choice((1, 2, 2, 3, 4, 6))]
    periods = _periods(rng) if rng.random() < 0.85 else ()
    columns = periods or tuple(rng.sample(words.segments, rng.randint(2, 4)))
    values = {item: _series(rng, len(columns)) for item in items}
    if len(items) > 1 and rng.random() < 0.3:
        values[rng.choice(("total", f"total {items[0].split()[-1]}"))] = [
            sum(each, Fraction()) for each in zip(*values.values(), strict=True)
        ]
    amounts = {(i, c): v for i in values for c, v in zip(columns, values[i], strict=True)}
    shown = columns[:: rng.choice((1, -1))]
    is_prose = len(values) < 4 and rng.random() < 0.35
    lines, facts = (_sentences if is_prose else _table)(rng, amounts, [*values], shown)
    owner = rng.choice(words.owners) if any("{owner}" in line for line in lines) else "the company"
    premises = tuple(line.replace("{owner}", owner) for line in lines)
    cells = {key: Cell(value, facts[key]) for key, value in amounts.items() if value}
    return Sheet(premises, cells, periods, owner)


def similar(item: str, names: Sequence[str], rng: Random) -> str:
    """A name that shares a word with `item`, as "net income" does with "net sales", or else any."""
    drawn = rng.choices(names, k=60)
    return next((n for n in drawn if n != item and {*n.split()} & {*item.split()}), drawn[0])


_Amounts = dict[tuple[str, str], Fraction]
_Places = dict[tuple[str, str], int]
_Written = tuple[list[str], _Places]  # The premises, and the one that holds each cell.


def _table(rng: Random, amounts: _Amounts, items: list[str], columns: Sequence[str]) -> _Written:
    money, is_turned = rng.choice(("$", "")), len(items) < 5 and rng.random() < 0.2
    rows, headers = (columns, items) if is_turned else (items, columns)
    premises = [f"{expand(wordings().heading, rng)}: {'; '.join(headers)}."]
    facts: _Places = {}
    for row in rows:
        keys = {header: (header, row) if is_turned else (row, header) for header in headers}
        cells = (f"{h} is {money}{format_number(amounts[key])}" for h, key in keys.items())
        facts |= dict.fromkeys(keys.values(), len(premises))
        premises.append(f"{row}: {'; '.join(cells)}.")
    return premises, facts


def _sentences(
    rng: Random, amounts: _Amounts, items: list[str], columns: Sequence[str]
) -> _Written:
    form = rng.choice(("${} million", "${} million", "${}", "{}"))
    premises: list[str] = []
    facts: _Places = {}
    for item in items:
        figures = {column: form.format(format_number(amounts[item, column])) for column in columns}
        groups = [columns] if rng.random() < 0.7 else [[column] for column in columns]
        for group in groups:
            parts = {
                "owner": "{owner}",
                "each": listed([f"{figures[column]} in {column}" for column in group]),
                "figures": listed([figures[column] for column in group]),
                "columns": listed(group),
            }
            facts |= {(item, column): len(premises) for column in group}
            premises.append(expand(rng.choice(wordings().statements), rng).format(x=item, **parts))
    return premises, facts


def _periods(rng: Random) -> tuple[str, ...]:
    count, year = rng.choice((2, 2, 2, 3, 3, 4, 5)), rng.randint(2000, 2026)
    if count < 5 and rng.random() < 0.15:
        suffix = rng.choice(("", f" {year}"))
        return tuple(f"Q{1 + place}{suffix}" for place in range(count))
    return tuple(str(year + place) for place in range(count))


def _series(rng: Random, count: int) -> list[Fraction]:
    size, parts = 10 ** rng.uniform(1.3, 5), rng.choice((1, 1, 10))
    signs = [rng.choice((1, -1)) for _ in range(count)] if rng.random() < 0.1 else [1] * count
    return [Fraction(round(sign * size * rng.uniform(0.6, 1.4) * parts), parts) for sign in signs]


def _plain(text: str) -> str:
    return " ".join(_ASIDE.sub(" ", text).split()).strip(" ,.")


def _name(text: str) -> str:
    return name if _NAME.fullmatch(name := _plain(text)) else ""

"""Accuracy within each value of one of the dataset's columns. Pure."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.intervals import wilson
from graphmind_jax.data.record import field_key
from graphmind_jax.report.comparison import Benchmark
from graphmind_jax.report.tables import Table, percent, span
from graphmind_jax.runs.summary import Row

BLANK = "(blank)"
DEPTH = "proof_steps"  # A field of results.jsonl that serves as a column.


@dataclass(frozen=True)
class Group:
    """One run on the problems that share a value."""

    benchmark: str
    value: str
    label: str
    n: int
    correct: int
    accuracy: float
    ci95: tuple[float, float]


def find_column(rows: Iterable[Row], column: str, holders: str = "runs") -> str:
    """The name under which rows keep a column, given as it stands in the user's file."""
    known = sorted({name for row in rows for name in _columns(row)})
    if field_key(column) not in known:
        others = f"theirs are {', '.join(known)}" if known else "they hold no extra columns"
        raise GraphMindError(f"--group_by={column} is not a column of these {holders}: {others}")
    return field_key(column)


def default_column(benchmarks: Sequence[Benchmark]) -> str | None:
    """The length of the gold proof, where problems differ in it."""
    depths = ({row[DEPTH] for row in rows_of(each) if DEPTH in row} for each in benchmarks)
    return DEPTH if any(len(each) > 1 for each in depths) else None


def title_of(column: str) -> str:
    return "steps in the gold proof" if column == DEPTH else column


def number(value: str) -> float | None:
    return float(value) if value.removeprefix("-").replace(".", "", 1).isdecimal() else None


def members(rows: Sequence[Row], column: str) -> dict[str, list[str]]:
    """The ids that have each value, in order.

    A row without the column takes its value from another run's row with the same id.
    """
    values = {row["id"]: _columns(row)[column] for row in rows if column in _columns(row)}
    found = defaultdict(list)
    for name in dict.fromkeys(row["id"] for row in rows) if values else ():
        found[BLANK if values.get(name) in (None, "") else str(values[name])].append(name)
    return {value: found[value] for value in sorted(found, key=_order)}


def groups(benchmark: Benchmark, column: str) -> tuple[Group, ...]:
    """Empty if no run has the column."""
    found = []
    for value, names in members([*rows_of(benchmark)], column).items():
        for label, run in zip(benchmark.labels, benchmark.runs, strict=True):
            if verdicts := [run.verdicts[n] for n in names if n in run.verdicts]:
                n, right = len(verdicts), sum(verdicts)
                found.append(
                    Group(benchmark.name, value, label, n, right, right / n, wilson(right, n))
                )
    return tuple(found)


def group_table(benchmark: Benchmark, column: str) -> Table:
    rows = tuple(
        (g.value, g.label, str(g.n), str(g.correct), percent(g.accuracy), span(g.ci95))
        for g in groups(benchmark, column)
    )
    header = ("Group", "Run", "n", "Correct", "Accuracy (%)", "95% interval")
    title = f"Accuracy by {title_of(column)}: {benchmark.name}"
    return Table(title, header, rows, ("Wilson intervals.",), labels=2)


def rows_of(*benchmarks: Benchmark) -> Iterator[Row]:
    return (row for each in benchmarks for run in each.runs for row in run.rows.values())


def _columns(row: Row) -> Mapping[str, Any]:
    own = {name: row[name] for name in ("task", DEPTH) if row.get(name)}
    return own | (row.get("columns") or {})


def _order(value: str) -> tuple[bool, float, str]:
    """Numbers by size, so that grade 10 follows grade 9; then words; then the blank."""
    size = number(value)
    return value == BLANK, float("inf") if size is None else size, value.casefold()

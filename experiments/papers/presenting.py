"""A sweep's results as tables, with the papers' figures beside ours and marked as theirs."""

import csv
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from experiments.grid import Cell, Grid
from graphmind_jax.core.files import write_text
from graphmind_jax.report.merging import Merged
from graphmind_jax.report.tables import FORMATS, Table, markdown

OURS, THEIRS = "ours", "paper"

_PAPERS = Path(__file__).parent


@dataclass(frozen=True)
class Results:
    grid: Grid
    runs: Mapping[Cell, Merged]  # The cells that are complete.

    def groups(self, key: Callable[[Cell], Hashable]) -> dict[Any, "Results"]:
        """The results split by `key`, in the grid's order. A part with no runs is left out."""
        cells: dict[Hashable, list[Cell]] = {}
        for cell in self.grid.cells:
            cells.setdefault(key(cell), []).append(cell)
        parts = {
            name: Results(
                Grid(self.grid.config, self.grid.out, tuple(each)),
                {cell: self.runs[cell] for cell in each if cell in self.runs},
            )
            for name, each in cells.items()
        }
        return {name: part for name, part in parts.items() if part.runs}

    @property
    def is_complete(self) -> bool:
        return len(self.runs) == len(self.grid.cells)

    @property
    def model(self) -> str:
        """The name of the first run's model."""
        return next(iter(self.runs.values())).manifest["model"].rpartition("/")[2]

    @property
    def accuracies(self) -> list[float]:
        """Of each run that has gold answers, in percent."""
        return [100 * run.accuracy for run in self.runs.values() if run.accuracy is not None]

    def accuracy_text(self) -> str:
        """The mean and sample deviation of the runs, marked if some runs are missing."""
        if not (values := self.accuracies):
            return ""
        spread = f" ± {stdev(values):.1f}" if len(values) > 1 else ""
        return f"{fmean(values):.1f}{spread}{'' if self.is_complete else '†'}"

    def notes(self) -> tuple[str, ...]:
        """How much lies behind our figures."""
        sizes = {cell.dataset: len(run.verdicts) for cell, run in self.runs.items()}
        seeds = len({cell.seed for cell in self.grid.cells})
        spread = f"Ours: over {seeds} seeds." if seeds > 1 else "Ours: one seed."
        counts = ", ".join(f"{name} {n:,}" for name, n in sizes.items())
        notes = [f"{spread} Problems: {counts}. runs.csv gives each run's 95% interval."]
        if not self.is_complete:
            notes.append(
                f"Only {len(self.runs)} of {len(self.grid.cells)} runs are complete:"
                " † marks a figure that lacks some."
            )
        return tuple(notes)

    def publish(self, *tables: Table) -> list[Path]:
        """Prints the tables, and writes them in every form."""
        print(markdown(tables))
        return write_tables(self.grid.out / "table", tables, FORMATS)


def paper_rows(name: str) -> list[dict[str, str]]:
    """A paper's table: a model, a method and the accuracy on each dataset."""
    with (_PAPERS / f"{name}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def accuracy_table(
    results: Results, title: str, paper: Sequence[Mapping[str, str]] = (), note: str = ""
) -> Table:
    """A row for each model and method, followed by the paper's row for that method.

    That is the paper's row for the same model if it has one, and else its rows for all its models
    when they are two at most, or for its first.
    """
    datasets = list(dict.fromkeys(cell.dataset for cell in results.grid.cells))
    rows = []
    for of_model in results.groups(lambda cell: cell.model).values():
        backbones = _backbones(paper, of_model.model)
        for (variant, method), part in of_model.groups(lambda c: (c.variant, c.method)).items():
            cells = {k: v.accuracy_text() for k, v in part.groups(lambda c: c.dataset).items()}
            rows.append((variant, part.model, OURS, *(cells.get(name, "") for name in datasets)))
            rows += [
                (method, row["model"], THEIRS, *(row.get(name, "") for name in datasets))
                for row in paper
                if row["method"] == method and row["model"] in backbones
            ]
    notes = list(results.notes())
    if any("±" in cell for row in rows for cell in row):
        notes.append("± is the standard deviation over seeds.")
    if paper:
        notes.append(f"Rows marked {THEIRS} are the paper's figures, not measured here. {note}")
    header = ("Method", "Model", "Source", *datasets)
    return Table(title, header, tuple(rows), tuple(notes), labels=3)


def _backbones(paper: Sequence[Mapping[str, str]], model: str) -> list[str]:
    models = list(dict.fromkeys(row["model"] for row in paper))
    same = [name for name in models if model.casefold().startswith(name.casefold())]
    return same or (models if len(models) <= 2 else models[:1])


def runs_table(results: Results) -> Table:
    """Every run's own figures, for further analysis."""

    def number(value: float | None, scale: int = 1) -> str:
        return "" if value is None else f"{scale * value:.2f}"

    rows = []
    for cell, run in results.runs.items():
        metric, official = run.official or ("", None)
        shares = (run.accuracy, *(run.interval if run.verdicts else (None, None)), official)
        rows.append(
            (
                *(cell.variant, run.manifest["model"], cell.dataset, cell.seed, metric),
                str(len(run.verdicts)),
                *(number(share, 100) for share in shares),
                *(number(run.paths), number(run.tokens)),
            )
        )
    header = (
        *("method", "model", "dataset", "seed", "official_metric", "n", "accuracy"),
        *("ci95_low", "ci95_high", "official", "paths", "tokens"),
    )
    return Table("runs", header, tuple(rows), labels=5)


def write_tables(stem: Path, tables: Sequence[Table], suffixes: Iterable[str]) -> list[Path]:
    paths = [stem.with_suffix(suffix) for suffix in suffixes]
    for path in paths:
        write_text(path, FORMATS[path.suffix](tables))
    return paths

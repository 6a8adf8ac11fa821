"""A sweep's results as tables, and the files that hold them."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from graphmind_jax.commands.sweep.cells import Cell, Grid, SelectorCell
from graphmind_jax.report.comparison import subject
from graphmind_jax.report.merging import Merged
from graphmind_jax.report.outputs import Kind, check_replaceable, holds_tables
from graphmind_jax.report.seeds import mean_and_spread, probe_cells
from graphmind_jax.report.selectors import definitions
from graphmind_jax.report.tables import FORMATS, Table, filled_table, markdown
from graphmind_jax.runs.departures import caveats, departures, events_of
from graphmind_jax.system.files import check_folder, write_text

_OPENINGS = ("Method", "Model"), ("Variant", "Seeds"), ("method", "model", "dataset", "seed")
_TABLE = Kind("a sweep's table", lambda path: holds_tables(path, *_OPENINGS))
_SPREAD = "± is the standard deviation over seeds."


@dataclass(frozen=True)
class Results:
    grid: Grid[Cell]
    runs: Mapping[Cell, Merged]  # The cells that are complete.

    def groups(self, key: Callable[[Cell], Hashable]) -> dict[Any, "Results"]:
        """The results split by `key`, in the grid's order. A part with no runs is left out."""
        cells: dict[Hashable, list[Cell]] = {}
        for cell in self.grid.cells:
            cells.setdefault(key(cell), []).append(cell)
        parts = {
            name: Results(
                Grid(self.grid.out, tuple(each)),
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
        """The name of the model that the runs called, and of any function in its place."""
        models = (run.model.rpartition("/")[2] for run in self.runs.values() if run.model)
        steps = dict.fromkeys(f"step={run.step}" for run in self.runs.values() if run.step)
        return " ".join([next(models, "no LLM"), *steps])

    @property
    def accuracies(self) -> list[float]:
        """Of each run that has gold answers, in percent."""
        return [100 * run.accuracy for run in self.runs.values() if run.accuracy is not None]

    def accuracy_text(self) -> str:
        """The mean and sample deviation of the runs, marked if some runs are missing."""
        text = mean_and_spread(self.accuracies)
        return text + "†" * bool(text and not self.is_complete)

    def notes(self) -> tuple[str, ...]:
        """Notes on the number of seeds and problems, and on anything that is missing."""
        sizes = {
            dataset: _counts(len(run.verdicts) for run in part.runs.values())
            for dataset, part in self.groups(lambda cell: cell.dataset).items()
        }
        seeds = len({cell.seed for cell in self.grid.cells})
        spread = f"The runs have {seeds} seeds." if seeds > 1 else "The runs have one seed."
        counts = ", ".join(f"{name} {n}" for name, n in sizes.items())
        notes = [f"{spread} Problems: {counts}. runs.csv gives each run's 95% interval."]
        if not self.is_complete:
            notes.append(
                f"Only {len(self.runs)} of {len(self.grid.cells)} runs are complete: † marks a "
                "figure for which some runs are missing."
            )
        return (*notes, *self._caveats())

    def _caveats(self) -> Iterator[str]:
        """What was dropped or done about thinking, with the rows that it holds for."""
        several = len(self.groups(lambda cell: cell.model)) > 1
        rows: dict[str, list[str]] = {}
        for cell, run in self.runs.items():
            for caveat in caveats(events_of(run.ended)):
                rows.setdefault(caveat, []).append(f"{cell.variant}{f' on {cell.model}' * several}")
        for caveat, names in rows.items():
            where = "every run" if len(names) == len(self.runs) else ", ".join(dict.fromkeys(names))
            yield f"In {where}, {caveat}."

    def publish(self, *tables: Table) -> list[Path]:
        rows = tuple((caveat,) for caveat in self._caveats())  # CSV has no place for a caption.
        return publish(self.grid.out, tables, [Table("Notes", ("Note",), rows)] * bool(rows))


def accuracy_table(results: Results, title: str) -> Table:
    """A row for each model and variant of a method, and a column for each dataset."""
    datasets = list(dict.fromkeys(cell.dataset for cell in results.grid.cells))
    rows = []
    for of_model in results.groups(lambda cell: cell.model).values():
        for variant, part in of_model.groups(lambda cell: cell.variant).items():
            cells = {k: v.accuracy_text() for k, v in part.groups(lambda c: c.dataset).items()}
            rows.append(
                (variant, part.model, "measured", *(cells.get(name, "") for name in datasets))
            )
    has_spread = any("±" in cell for row in rows for cell in row)
    notes = (*results.notes(), *[_SPREAD] * has_spread)
    ran = {k: subject([*v.runs.values()]) for k, v in results.groups(lambda c: c.dataset).items()}
    names = (ran.get(name, name) for name in datasets)
    return Table(title, ("Method", "Model", "Source", *names), tuple(rows), notes, labels=3)


def probe_table(
    grid: Grid[SelectorCell], scores: Mapping[SelectorCell, Mapping[str, Any]], results: Results
) -> Table:
    """A row for each variant of the selector. `scores` has each split's, and `results` the runs."""
    test = grid.cells[0].test
    by_function = {run.step for run in results.runs.values() if run.step}
    drawer = f"the step function {min(by_function)}" if by_function else results.model
    rows = []
    for variant in dict.fromkeys(cell.variant for cell in grid.cells):
        cells = [cell for cell in scores if cell.variant == variant]
        row = {"Variant": variant, "Seeds": str(len(cells))}
        for split in ("validation", "test")[: 1 + bool(test)]:
            seeds = [scores[cell][split] for cell in cells if split in scores[cell]]
            found = {"Steps": _counts(each["steps"] for each in seeds), **probe_cells(seeds)}
            row |= {f"{split.title()} {k.lower()}" if test else k: v for k, v in found.items()}
        solved = Results(results.grid, {c.run: results.runs[c.run] for c in cells if c.run})
        title = f"Test solved, with {'a step function' if by_function else drawer} (%)"
        rows.append(row | {title: mean_and_spread(solved.accuracies)})
    notes = [
        "The figures are on the validation proofs, which also chose each selector's best epoch. "
        f"{_SPREAD}"
    ]
    if test:
        notes = [
            "The validation proofs also chose each selector's best epoch. The test file is "
            f"{Path(str(test.data.data)).name}. To score a step, the selector is shown the gold "
            f"steps before it. {_SPREAD}"
        ]
    notes += definitions(title for row in rows for title, cell in row.items() if cell)
    if seen := max(each.get("test", {}).get("trained_on") or 0 for each in scores.values()):
        notes.append(f"{seen:,} of the test problems were trained on, which inflates the figures.")
    if results.runs:
        loop = (
            f"Solved: how often the whole loop reached the right answer. In that loop, {drawer} "
            "drew the conclusions."
        )
        notes += [loop, *results.notes()]
    elif len(scores) < len(grid.cells):
        notes.append(f"Only {len(scores)} of {len(grid.cells)} selectors are complete.")
    return filled_table("Probe scores", rows, notes)


def judge_table(
    grid: Grid[SelectorCell], scores: Mapping[SelectorCell, Mapping[str, Any]]
) -> Table:
    """A row for each variant of the judge."""
    columns = {"val_accuracy": "Judge (%)", "val_majority_accuracy": "Vote (%)"}
    rows = []
    for variant in dict.fromkeys(cell.variant for cell in grid.cells):
        seeds = [figures for cell, figures in scores.items() if cell.variant == variant]
        values = ([100 * each[key] for each in seeds if key in each] for key in columns)
        rows.append((variant, str(len(seeds)), *map(mean_and_spread, values)))
    note = (
        "Each figure is the accuracy of a choice among four replies to a validation problem. "
        f"Those problems also chose each judge's best epoch. {_SPREAD}"
    )
    return Table("Judges", ("Variant", "Seeds", *columns.values()), tuple(rows), (note,))


def runs_table(results: Results) -> Table:
    """Every run's own figures, for further analysis."""

    def number(value: float | None, scale: int = 1) -> str:
        return "" if value is None else f"{scale * value:.2f}"

    rows = []
    for cell, run in results.runs.items():
        metric, official = run.official or ("", None)
        shares = (run.accuracy, *(run.interval if run.verdicts else (None, None)), official)
        departed = departures(events_of(run.ended))
        rows.append(
            (
                *(cell.variant, run.manifest["model"], cell.dataset, cell.seed, metric),
                str(len(run.verdicts)),
                *(number(share, 100) for share in shares),
                *(number(run.paths), number(run.tokens)),
                *(departed["thinking"] or "", " ".join(departed["dropped"])),
            )
        )
    header = (
        *("method", "model", "dataset", "seed", "official_metric", "n", "accuracy"),
        *("ci95_low", "ci95_high", "official", "paths", "tokens", "thinking", "dropped"),
    )
    return Table("runs", header, tuple(rows), labels=5)


def check_outputs(out: Path, draws: bool) -> None:
    """Refuses, before anything runs, a folder in which a table or figure would replace a file."""
    check_folder(out)
    for name in ("runs.csv", *(f"table{suffix}" for suffix in FORMATS)):
        check_replaceable(out / name, _TABLE)
    for name in ("figure.png", "figure.pdf") if draws else ():
        check_replaceable(out / name, Kind("a sweep's figure", _is_figure))


def publish(out: Path, tables: Sequence[Table], csv_only: Sequence[Table] = ()) -> list[Path]:
    """Prints the tables, and writes them in every form."""
    print(markdown(tables))
    return [
        write_tables(out / f"table{suffix}", [*tables, *csv_only] if suffix == ".csv" else tables)
        for suffix in FORMATS
    ]


def write_tables(path: Path, tables: Sequence[Table]) -> Path:
    check_replaceable(path, _TABLE)
    write_text(path, FORMATS[path.suffix](tables))
    return path


def _is_figure(path: Path) -> bool:
    """Matplotlib signs its files, and ours lie beside a table that is titled as a figure."""
    table = path.with_name("table.csv")
    is_captioned = table.is_file() and b", Figure " in table.read_bytes()
    return is_captioned and b"Matplotlib" in path.read_bytes()


def _counts(counts: Iterable[int]) -> str:
    return " or ".join(f"{count:,}" for count in sorted(set(counts)))

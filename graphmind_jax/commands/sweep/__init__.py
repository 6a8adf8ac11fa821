"""`graphmind sweep`. Its flags hold lists, so it reads its command line itself."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from graphmind_jax.commands.sweep import estimates, tables
from graphmind_jax.commands.sweep.axes import SweepConfig, read_axes
from graphmind_jax.commands.sweep.cells import Cell, Grid, SelectorCell
from graphmind_jax.commands.sweep.grid import read_grid
from graphmind_jax.commands.sweep.running import evaluate_cells, train_cells
from graphmind_jax.commands.sweep.tables import Results
from graphmind_jax.core.config import Config
from graphmind_jax.core.errors import GraphMindError

Present = Callable[[Results], Iterable[Path]]  # Writes tables and figures, and yields them.


def configs(argv: Sequence[str]) -> Sequence[type[Config]]:
    return (SweepConfig,)


def present(results: Results) -> Iterable[Path]:
    return results.publish(tables.accuracy_table(results, "Accuracy (%)"))


def launch(
    argv: Sequence[str],
    name: str = "sweep",
    present: Present = present,
    draws: bool = False,
    defaults: Sequence[str] = (),
) -> None:
    """Runs the sweep called `name`. If `present` draws a figure, say so with `draws`."""
    axes = read_axes([*defaults, *argv])
    config, grid = axes.config, read_grid(name, axes, argv)
    trains = isinstance(grid.cells[0], SelectorCell)
    if config.list:
        for index, cell in enumerate(grid.cells):
            print(index, cell, cell.folder, sep="\t")
        return
    if config.cell is not None:
        grid = _one_cell(grid, config.cell)
    if config.dry_run:
        print(*(estimates.training_costs if trains else estimates.evaluation_costs)(grid), sep="\n")
    elif config.cell is not None:  # No table: the array's jobs would overwrite one another's.
        list((train_cells if trains else evaluate_cells)(grid, in_array=True))
        print(f"written to {grid.cells[0].folder}")
    else:
        tables.check_outputs(grid.out, draws)
        _train(grid) if trains else _evaluate(grid, present)


def _one_cell(grid: Grid[Any], index: int) -> Grid[Any]:
    if index >= len(grid.cells):
        last = len(grid.cells) - 1
        raise GraphMindError(f"--cell must be from 0 to {last}, not {index}: --list shows them")
    return replace(grid, cells=(grid.cells[index],))


def _evaluate(grid: Grid[Cell], present: Present) -> None:
    """However the sweep ends, the runs that are complete are presented."""
    runs = {}
    try:
        for cell, run in evaluate_cells(grid):
            runs[cell] = run
    finally:
        if runs:
            results = Results(grid, runs)
            listed = tables.write_tables(grid.out / "runs", [tables.runs_table(results)], [".csv"])
            for path in (*present(results), *listed):
                print(f"written to {path}")
            print(f"to browse the problems: graphmind report {grid.out / 'runs'}")


def _train(grid: Grid[SelectorCell]) -> None:
    scores = {}
    try:
        for cell, probed in train_cells(grid):
            scores[cell] = probed
    finally:
        if scores:
            judges = grid.cells[0].recipe.is_judge
            table = (tables.judge_table if judges else tables.probe_table)(grid, scores)
            for path in tables.publish(grid.out, [table]):
                print(f"written to {path}")
            if not judges:
                print(f"for curves and intervals: graphmind report {grid.out / 'selectors'}")

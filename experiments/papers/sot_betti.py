"""Syzygy of Thoughts' Figure 5, left: accuracy by Betti number, for each number of mappings."""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import fmean
from typing import Any

from experiments.papers.differences import figure_notes
from experiments.papers.sweep import Experiment
from graphmind_jax.commands.sweep.cells import Cell
from graphmind_jax.commands.sweep.tables import Results
from graphmind_jax.report import plots
from graphmind_jax.report.tables import Table

_TITLE = "Syzygy of Thoughts, Figure 5 (left): accuracy (%) by Betti number and mappings"
_NOTE = (
    "The paper only plots its figures, so they are not shown. Its text puts the end of the gains"
    " at a Betti number of 7, for GPT-4o-mini on GSM8K."
)
_PAPERS_BETTI = "7"


def present(results: Results) -> Iterator[Path]:
    bettis = list(results.groups(_setting("betti")))
    mappings = list(results.groups(_setting("mappings")))
    panels = results.groups(lambda cell: (cell.model, cell.dataset, cell.method))
    rows = []
    for (_, dataset, method), panel in panels.items():
        for betti, part in panel.groups(_setting("betti")).items():
            cells = {k: v.accuracy_text() for k, v in part.groups(_setting("mappings")).items()}
            rows.append(
                (method, panel.model, dataset, betti, *(cells.get(m, "") for m in mappings))
            )
    header = ("Method", "Model", "Dataset", "β", *(f"μ = {count}" for count in mappings))
    yield from results.publish(Table(_TITLE, header, tuple(rows), figure_notes(results, _NOTE), 3))

    with plots.figure(6.5, 3.8 * len(panels)) as drawn:
        grid = drawn.subplots(len(panels), squeeze=False)
        for (axes,), ((_, dataset, method), panel) in zip(grid, panels.items(), strict=True):
            _draw(axes, panel, bettis)
            axes.set_title(
                f"{method} on {dataset}, {panel.model} (measured); bands are 95% intervals"
            )
        yield from plots.save(drawn, results.grid.out / "figure")


def _draw(axes: Any, panel: Results, bettis: list[str]) -> None:
    for index, (count, line) in enumerate(panel.groups(_setting("mappings")).items()):
        points = line.groups(_setting("betti"))
        places = [bettis.index(betti) for betti in points]
        means = [fmean(point.accuracies or [0]) for point in points.values()]
        low, high = (
            [100 * fmean(run.interval[end] for run in p.runs.values()) for p in points.values()]
            for end in (0, 1)
        )
        axes.plot(places, means, "o-", color=plots.colour(index), label=f"μ = {count}")
        axes.fill_between(places, low, high, color=plots.colour(index), alpha=0.1, linewidth=0)
    if _PAPERS_BETTI in bettis:
        axes.axvline(bettis.index(_PAPERS_BETTI), color="grey", ls=":", label="the paper's choice")
    axes.set_xticks(range(len(bettis)), bettis)
    axes.set(xlabel="Betti number (β)", ylabel="Accuracy (%)")
    axes.legend()


def _setting(name: str) -> Callable[[Cell], str]:
    return lambda cell: getattr(cell.evaluation.method, name, "none")


EXPERIMENT = Experiment("sot_betti", present, draws=True)

if __name__ == "__main__":
    sys.exit(EXPERIMENT.run(sys.argv[1:]))

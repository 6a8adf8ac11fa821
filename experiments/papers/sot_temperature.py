"""Syzygy of Thoughts' Figure 5, middle and right: how accuracy moves with the temperature."""

import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import Any

from experiments.papers.differences import figure_notes
from experiments.papers.sweep import Experiment
from graphmind_jax.commands.sweep.cells import Cell
from graphmind_jax.commands.sweep.tables import Results
from graphmind_jax.report import plots
from graphmind_jax.report.tables import Table

_TITLE = "Syzygy of Thoughts, Figure 5 (middle, right): accuracy (%) by temperature"
_NOTE = (
    "The paper only plots its figures, so they are not shown. Its text finds SoT steady from 0 to"
    " 1, and CoT less so as the temperature rises, for GPT-4o-mini."
)


def present(results: Results) -> Iterator[Path]:
    datasets = list(results.groups(lambda cell: cell.dataset))
    rows = []
    parts = results.groups(lambda cell: (cell.model, cell.method, _temperature(cell)))
    for (_, method, temperature), part in parts.items():
        cells = {k: v.accuracy_text() for k, v in part.groups(lambda c: c.dataset).items()}
        rows.append((method, part.model, temperature, *(cells.get(d, "") for d in datasets)))
    header = ("Method", "Model", "Temperature", *datasets)
    yield from results.publish(Table(_TITLE, header, tuple(rows), figure_notes(results, _NOTE), 2))

    models = results.groups(lambda cell: cell.model).values()
    with plots.figure(12, 4 * len(models)) as drawn:
        grid = drawn.subplots(len(models), 2, squeeze=False, width_ratios=(2, 3))
        for (left, right), of_model in zip(grid, models, strict=True):
            _draw_lines(left, of_model)
            _draw_boxes(right, of_model, datasets)
        yield from plots.save(drawn, results.grid.out / "figure")


def _draw_lines(axes: Any, results: Results) -> None:
    for index, (method, part) in enumerate(results.groups(lambda cell: cell.method).items()):
        # A point that lacks a dataset would look like an effect of the temperature.
        points = {t: p for t, p in part.groups(_temperature).items() if p.is_complete}
        means = [fmean(point.accuracies or [0]) for point in points.values()]
        axes.plot(list(points), means, "o-", color=plots.colour(index), label=method)
    axes.set(xlabel="Temperature", ylabel="Macro-average accuracy (%)")
    axes.set_title(f"{results.model} (measured)")
    axes.legend()


def _draw_boxes(axes: Any, results: Results, datasets: list[str]) -> None:
    """A box for each dataset and method, over the temperatures' mean accuracies."""
    methods = results.groups(lambda cell: cell.method)
    width = 0.8 / len(methods)
    for index, part in enumerate(methods.values()):
        boxes = part.groups(lambda cell: cell.dataset)
        axes.boxplot(
            [
                [fmean(point.accuracies or [0]) for point in box.groups(_temperature).values()]
                for box in boxes.values()
            ],
            positions=[datasets.index(name) - 0.4 + width * (index + 0.5) for name in boxes],
            widths=0.85 * width,
            patch_artist=True,
            boxprops={"facecolor": plots.colour(index), "alpha": 0.6},
            medianprops={"color": "black"},
            flierprops={"markersize": 3, "markeredgecolor": plots.colour(index)},
        )
    axes.set_xticks(range(len(datasets)), datasets)
    axes.set(ylabel="Accuracy (%)", title="Spread over the temperatures")


def _temperature(cell: Cell) -> str:
    temperature = cell.evaluation.model.llm_temperature
    return "default" if temperature is None else f"{temperature:g}"


EXPERIMENT = Experiment("sot_temperature", present, draws=True)

if __name__ == "__main__":
    sys.exit(EXPERIMENT.run(sys.argv[1:]))

"""Syzygy of Thoughts' Figure 4: accuracy against paths, with tokens as the bubbles' areas."""

import math
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from experiments.papers.differences import figure_notes
from experiments.papers.presenting import paper_rows
from experiments.papers.sweep import Experiment
from graphmind_jax.commands.sweep.tables import Results
from graphmind_jax.report import plots
from graphmind_jax.report.merging import Merged
from graphmind_jax.report.tables import Table

_LARGEST_AREA = 1500  # Square points.
_NOTE = (
    "Each dataset weighs the same. The paper only plots its paths and tokens, so they are not"
    " shown. The last column is the mean of its Table 1 for GPT-4o-mini over the same datasets,"
    " and is not measured here."
)


@dataclass(frozen=True)
class Bubble:
    name: str
    method: str
    model: str
    accuracy: float
    paths: float
    tokens: float
    paper: str


def present(results: Results) -> Iterator[Path]:
    parts = results.groups(lambda cell: (cell.model, cell.variant))
    bubbles = [_bubble(part) for part in parts.values()]
    rows = tuple(
        (b.name, b.model, f"{b.accuracy:.1f}", f"{b.paths:.2f}", f"{b.tokens:.0f}", b.paper)
        for b in bubbles
    )
    header = ("Method", "Model", "Accuracy (%)", "Paths", "Tokens", "Paper's accuracy (%)")
    title = "Syzygy of Thoughts, Figure 4: cost and accuracy for one problem"
    yield from results.publish(Table(title, header, rows, figure_notes(results, _NOTE), labels=2))

    models = list(dict.fromkeys(bubble.model for bubble in bubbles))
    methods = list(dict.fromkeys(bubble.method for bubble in bubbles))
    scale = _LARGEST_AREA / (max(bubble.tokens for bubble in bubbles) or 1)
    with plots.figure(7.5, 4.2 * len(models)) as drawn:
        for model, (axes,) in zip(models, drawn.subplots(len(models), squeeze=False), strict=True):
            shown = [bubble for bubble in bubbles if bubble.model == model]
            for b in shown:
                colour = plots.colour(methods.index(b.method))
                axes.scatter(b.paths, b.accuracy, scale * b.tokens, colour, alpha=0.55)
            axes.set(xlabel="Paths per problem", ylabel="Macro-average accuracy (%)")
            axes.set_title(f"{model} (measured); a bubble's area is its tokens per problem")
            axes.margins(y=0.2)
            axes.set_xlim(0, 1.45 * max(1, *(bubble.paths for bubble in shown)))
            names = [
                (
                    f"{b.name}\n{b.tokens:,.0f} tokens",
                    b.paths,
                    b.accuracy,
                    _radius(scale * b.tokens),
                )
                for b in shown
            ]
            plots.name_points(axes, names)
        yield from plots.save(drawn, results.grid.out / "figure")


def _radius(area: float) -> float:
    return math.sqrt(area) / 2


def _bubble(part: Results) -> Bubble:
    datasets = part.groups(lambda cell: cell.dataset)

    def macro(value: Callable[[Merged], float | None]) -> float:
        return fmean(fmean(value(run) or 0 for run in d.runs.values()) for d in datasets.values())

    cell = part.grid.cells[0]
    row = next((row for row in paper_rows("sot_table1") if row["method"] == cell.method), {})
    # Table 1 ran SoT with three mappings, and varied nothing else.
    is_comparable = cell.varied in ((), (("mappings", "3"),)) and datasets.keys() <= row.keys()
    paper = f"{fmean(float(row[d].split()[0]) for d in datasets):.1f}" if is_comparable else ""
    name = cell.variant + ("" if part.is_complete else "†")
    costs = macro(lambda run: run.paths), macro(lambda run: run.tokens)
    return Bubble(name, cell.method, part.model, 100 * macro(lambda r: r.accuracy), *costs, paper)


EXPERIMENT = Experiment("sot_cost", present, draws=True)

if __name__ == "__main__":
    sys.exit(EXPERIMENT.run(sys.argv[1:]))

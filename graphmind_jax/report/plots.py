"""Figures, for the report and for the papers' experiments."""

import contextlib
import io
import itertools
import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from graphmind_jax.system.files import atomic

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Told apart with the common kinds of colour blindness, on a light or a dark ground.
_COLOURS = ("#2f7ed8", "#e08a00", "#12a075", "#cc5f9e", "#8a63d2", "#d9532b", "#3fb2d6", "#8a8f3c")
_GREY = "#8892a0"
_STYLE: dict[Any, Any] = {
    "axes.axisbelow": True,
    "axes.edgecolor": _GREY,
    "axes.grid": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 9.5,
    "font.size": 9,
    "grid.alpha": 0.2,
    "grid.color": _GREY,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "graphmind",  # The same runs give the same bytes.
    "text.parse_math": False,  # A name with dollar signs is not a formula.
    "xtick.color": _GREY,
    "xtick.labelcolor": "black",
    "ytick.color": _GREY,
    "ytick.labelcolor": "black",
}
_BELOW: Any = "outside lower center"
_MAX_NAMED_POINTS = 12
_SIDES = (
    (1, 0, "left", "center"),
    (0, 1, "center", "bottom"),
    (-1, 0, "right", "center"),
    (0, -1, "center", "top"),
)


@dataclass(frozen=True)
class Point:
    name: str
    colour: str
    tokens: float
    accuracy: float
    interval: tuple[float, float]


@dataclass(frozen=True)
class Sampled:
    """A run's own answer, and its curves over 1, 2, ... samples if it drew several."""

    name: str
    index: int
    accuracy: float
    samples: float | None  # These two are means for a problem.
    tokens: float | None
    vote: tuple[float, ...]
    passes: tuple[float, ...]


@dataclass(frozen=True)
class Curve:
    name: str
    index: int
    points: Sequence[tuple[float, float, float, float]]  # x, accuracy, and its band's two ends.


def colour(index: int) -> str:
    return _COLOURS[index % len(_COLOURS)]


@contextlib.contextmanager
def figure(width: float, height: float) -> Iterator["Figure"]:
    """A figure in the project's style, which holds until the block ends. Sizes are inches."""
    import matplotlib
    from matplotlib.figure import Figure

    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield Figure(figsize=(width, height), layout="constrained")


def save(drawn: "Figure", stem: Path) -> tuple[Path, ...]:
    """Writes a PNG to look at and a PDF for LaTeX."""
    paths = tuple(stem.with_suffix(suffix) for suffix in (".png", ".pdf"))
    for path in paths:
        with atomic(path) as scratch:
            drawn.savefig(scratch, dpi=160)
    return paths


def cost_accuracy(points: Sequence[Point]) -> str:
    """SVG: accuracy, with its interval, against tokens."""
    with figure(6, 3.1) as drawn:
        axes = drawn.subplots()
        for point in points:
            accuracy, (low, high) = 100 * point.accuracy, point.interval
            axes.vlines(point.tokens, 100 * low, 100 * high, point.colour, alpha=0.4, linewidth=3)
            axes.plot(point.tokens, accuracy, "o", color=point.colour)
        axes.set(xlabel="Tokens per problem", ylabel="Accuracy (%)")
        axes.set_xlim(0, 1.25 * max(point.tokens for point in points))
        if len(points) <= _MAX_NAMED_POINTS:
            name_points(axes, [(p.name, p.tokens, 100 * p.accuracy, 3) for p in points])
        return _svg(drawn)


def sample_curves(runs: Sequence[Sampled]) -> str:
    """SVG: the vote and pass@k, against samples and against tokens."""
    from matplotlib.lines import Line2D
    from matplotlib.ticker import MaxNLocator

    styles: dict[str, dict[str, Any]] = {
        "vote": {"linestyle": "-"},
        "pass@k": {"linestyle": "--"},
        "the run's own answer": {"linestyle": "", "marker": "*", "markersize": 10},
    }
    vote, passes, own = styles.values()
    with figure(12, 3.6 + 0.2 * math.ceil(len(runs) / 4)) as drawn:
        by_samples, by_tokens = drawn.subplots(1, 2, sharey=True)
        for run in runs:
            for axes, total in ((by_samples, run.samples), (by_tokens, run.tokens)):
                if total:
                    places = [total * k / (run.samples or 1) for k in range(1, len(run.vote) + 1)]
                    line = _line(run.index) | {"markersize": 4 * (len(places) < 40)}
                    axes.plot(places, [100 * share for share in run.vote], **line | vote)
                    axes.plot(places, [100 * share for share in run.passes], **line | passes)
                    axes.plot(total, 100 * run.accuracy, **line | own)
        by_samples.set(xlabel="Samples per problem", ylabel="Accuracy (%)")
        by_samples.xaxis.set_major_locator(MaxNLocator(integer=True))
        by_tokens.set(xlabel="Completion tokens per problem", xlim=(0, None))
        keys = [_line(run.index) | ({} if run.vote else own) for run in runs]
        keys += [{"color": _GREY, **style} for style in styles.values()]
        names = [*(run.name for run in runs), *styles]
        drawn.legend([Line2D([], [], **key) for key in keys], names, loc=_BELOW, ncols=4)
        return _svg(drawn)


def depth_curves(curves: Sequence[Curve], column: str) -> str:
    """SVG: accuracy against a numeric column."""
    from matplotlib.ticker import MaxNLocator

    with figure(12, 3.4 + 0.2 * math.ceil(len(curves) / 2)) as drawn:
        axes = drawn.subplots()
        for curve in curves:
            places, *shares = zip(*curve.points, strict=True)
            mean, low, high = ([100 * share for share in each] for each in shares)
            axes.fill_between(places, low, high, color=colour(curve.index), alpha=0.13, lw=0)
            axes.plot(places, mean, markersize=4 * (len(places) < 40), **_line(curve.index))
        axes.set(xlabel=column[0].upper() + column[1:], ylabel="Accuracy (%)", ylim=(-3, 103))
        axes.xaxis.set_major_locator(MaxNLocator(12, integer=True, steps=[1, 2, 5, 10]))
        drawn.legend(axes.lines, [curve.name for curve in curves], loc=_BELOW, ncols=2)
        return _svg(drawn)


def name_points(axes: "Axes", points: Sequence[tuple[str, float, float, float]]) -> None:
    """Names each (name, x, y, radius) in the nearest free place; a line leads to a far one."""
    from matplotlib.transforms import Bbox

    axes.autoscale_view()
    pixels = axes.figure.dpi / 72
    centres = axes.transData.transform([(x, y) for _, x, y, _ in points])
    taken = [
        Bbox([c - r * pixels, c + r * pixels]) for c, (*_, r) in zip(centres, points, strict=True)
    ]
    # If none is free, the last is used.
    places = [*itertools.product(range(3, 60, 12), _SIDES), (3, _SIDES[0])]
    for name, x, y, radius in points:
        for distance, (dx, dy, ha, va) in places:
            offset = (dx * (radius + distance), dy * (radius + distance))
            style: dict[str, Any] = {"textcoords": "offset points", "ha": ha, "va": va}
            label = axes.annotate(name, (x, y), offset, **style)
            box = label.get_window_extent()
            label.remove()
            if not box.count_overlaps(taken) and axes.bbox.count_contains(box.corners()) == 4:
                break
        leader = {"arrowstyle": "-", "color": _GREY, "shrinkB": radius} if distance > 3 else None
        axes.annotate(name, (x, y), offset, arrowprops=leader, **style).set_in_layout(False)
        taken.append(box)


def training_curves(metrics: Sequence[Mapping[str, Any]]) -> str:
    """SVG: a selector's losses and validation accuracies, from its metrics.jsonl."""
    panels = {
        "Loss": {"loss": "training", "val_loss": "validation"},
        "Validation accuracy": {"val_top1": "top 1", "val_next_op_accuracy": "same effect"},
    }
    with figure(6, 3.1) as drawn:
        for axes, (title, curves) in zip(drawn.subplots(1, 2), panels.items(), strict=True):
            for index, (key, name) in enumerate(curves.items()):
                known = [(row["step"], row[key]) for row in metrics if row.get(key) is not None]
                if known:
                    marker = "." if len(known) < 40 else ""
                    axes.plot(*zip(*known, strict=True), marker + "-", c=colour(index), label=name)
            axes.set(title=title, xlabel="Step")
            if axes.lines:
                axes.legend()
        return _svg(drawn)


def learning_curves(
    selectors: Sequence[tuple[str, Sequence[Mapping[str, Any]]]],
    panels: Mapping[str, str],
) -> str:
    """SVG: a line for each named network's metrics.jsonl, in three panels."""
    from matplotlib.ticker import MaxNLocator

    with figure(12, 3.2 + 0.2 * math.ceil(len(selectors) / 3)) as drawn:
        for axes, (key, title) in zip(drawn.subplots(1, 3), panels.items(), strict=True):
            for index, (_, metrics) in enumerate(selectors):
                known = [(row["step"], row[key]) for row in metrics if row.get(key) is not None]
                steps, values = [step for step, _ in known], [value for _, value in known]
                axes.plot(steps, values, markersize=4 * (len(known) < 40), **_line(index))
            axes.set(title=title, xlabel="Step")
            axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        drawn.legend(axes.lines, [name for name, _ in selectors], loc=_BELOW, ncols=3)
        return _svg(drawn)


def _line(index: int) -> dict[str, Any]:
    """Seven markers and eight colours tell 56 lines apart."""
    return {"color": colour(index), "marker": "os^Dv<>"[index % 7], "linewidth": 1.3}


def _svg(drawn: "Figure") -> str:
    out = io.StringIO()
    blank = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    drawn.savefig(out, format="svg", transparent=True, metadata=blank)
    document = out.getvalue()
    return document[document.index("<svg") :]

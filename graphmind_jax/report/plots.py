"""Figures, for the report and for the papers' experiments."""

import contextlib
import io
import itertools
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from graphmind_jax.core.files import atomic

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


def name_points(axes: "Axes", points: Sequence[tuple[str, float, float, float]]) -> None:
    """Names each (name, x, y, radius) in the nearest free place; a line leads to a far one."""
    from matplotlib.transforms import Bbox

    axes.autoscale_view()
    pixels = axes.figure.dpi / 72
    centres = axes.transData.transform([(x, y) for _, x, y, _ in points])
    taken = [
        Bbox([c - r * pixels, c + r * pixels]) for c, (*_, r) in zip(centres, points, strict=True)
    ]
    places = [*itertools.product(range(3, 60, 12), _SIDES), (3, _SIDES[0])]  # The last must do.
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
        "Validation accuracy": {"val_next_op_accuracy": "next operation", "val_top1": "theorem"},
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


def _svg(drawn: "Figure") -> str:
    out = io.StringIO()
    blank = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    drawn.savefig(out, format="svg", transparent=True, metadata=blank)
    document = out.getvalue()
    return document[document.index("<svg") :]

"""Runs that differ only in their seeds, averaged: accuracies, paired differences and curves."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

from graphmind_jax.report import plots
from graphmind_jax.report.comparison import Benchmark, Contrast, contrasts
from graphmind_jax.report.groups import BLANK, Group, groups, number, title_of
from graphmind_jax.report.seeds import mean_and_spread
from graphmind_jax.report.tables import Table

_SPREAD = "Each figure is the mean ± the standard deviation over seeds."


def accuracy_table(benchmark: Benchmark) -> Table:
    rows = []
    for variant in benchmark.variants:
        shares = [benchmark.runs[place].accuracy for place in variant.places]
        values = [100 * share for share in shares if share is not None]
        rows.append((variant.label, str(len(values)), mean_and_spread(values)))
    header = ("Variant", "Seeds", "Accuracy (%)")
    return Table(f"Accuracy over seeds: {benchmark.name}", header, tuple(rows), (_SPREAD,))


def mean_contrasts(benchmark: Benchmark) -> tuple[Contrast, ...]:
    """Between variants. A problem's credit is the share of seeds that solved it."""
    credits = []
    for variant in benchmark.variants:
        verdicts = defaultdict(list)
        for place in variant.places:
            for name, verdict in benchmark.runs[place].verdicts.items():
                verdicts[name].append(verdict)
        credits.append({name: fmean(each) for name, each in verdicts.items()})
    return contrasts(credits, itertools.combinations(range(len(credits)), 2))


def group_table(benchmark: Benchmark, column: str) -> Table:
    rows = tuple(
        (value, variant.label, str(len(seeds)), mean_and_spread([100 * g.accuracy for g in seeds]))
        for value, parts in _by_value(benchmark, column).items()
        for variant, seeds in zip(benchmark.variants, parts, strict=True)
        if seeds
    )
    title = f"Accuracy by {title_of(column)}, over seeds: {benchmark.name}"
    return Table(title, ("Group", "Variant", "Seeds", "Accuracy (%)"), rows, (_SPREAD,), labels=2)


def depth_plot(benchmark: Benchmark, column: str) -> str | None:
    """SVG, if the column holds only numbers, and several."""
    found = _by_value(benchmark, column)
    depths = {value: at for value in found if (at := number(value)) is not None}
    if len(depths) < max(2, len(found.keys() - {BLANK})):
        return None
    curves = [
        plots.Curve(
            variant.label,
            index,
            [(at, *_band(seeds)) for value, at in depths.items() if (seeds := found[value][index])],
        )
        for index, variant in enumerate(benchmark.variants)
    ]
    return plots.depth_curves([curve for curve in curves if curve.points], title_of(column))


def _band(seeds: Sequence[Group]) -> tuple[float, float, float]:
    """The mean, between the worst and the best seed; for one run, within its interval."""
    shares = [each.accuracy for each in seeds]
    low, high = (min(shares), max(shares)) if len(seeds) > 1 else seeds[0].ci95
    return fmean(shares), low, high


def _by_value(benchmark: Benchmark, column: str) -> dict[str, list[list[Group]]]:
    """For each value of the column, and each variant, the figures of its runs."""
    homes = {benchmark.labels[p]: i for i, v in enumerate(benchmark.variants) for p in v.places}
    found: dict[str, list[list[Group]]] = defaultdict(lambda: [[] for _ in benchmark.variants])
    for group in groups(benchmark, column):
        found[group.value][homes[group.label]].append(group)
    return dict(found)

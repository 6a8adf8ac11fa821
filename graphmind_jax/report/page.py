"""`write_report`: run folders in; one HTML page, or its tables, out."""

import contextlib
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from graphmind_jax.core import journal
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.files import write_text
from graphmind_jax.report import figures, plots
from graphmind_jax.report.browser import Browser, build_browser
from graphmind_jax.report.comparison import Benchmark, compare
from graphmind_jax.report.export import portable
from graphmind_jax.report.frame import write_page
from graphmind_jax.report.merging import Merged, load_runs
from graphmind_jax.report.tables import FORMATS
from graphmind_jax.selector import serving
from graphmind_jax.selector.folder import METRICS

_UNSHOWN = ("version", "problem_ids", "shard")


def write_report(folders: Sequence[Path], out: Path, *, traces: bool = True) -> tuple[str, ...]:
    """Compares the runs in or below `folders`, and returns warnings about missing problems.

    The suffix of `out` chooses the form: .html is the whole report, and .md, .csv and .tex are
    its tables. Without `traces`, the page holds no questions, prompts or replies.
    """
    suffix = out.suffix.lower()
    if suffix not in (".html", *FORMATS) or out.is_dir():
        raise GraphMindError(f"--out must be a file ending in .html, {', '.join(FORMATS)}: {out}")
    benchmarks = compare(load_runs(folders))
    warnings = tuple(warning for benchmark in benchmarks for warning in benchmark.warnings())
    if suffix in FORMATS:
        tables = [table for each in benchmarks for table in figures.tables(each).values()]
        write_text(out, FORMATS[suffix](tables))
        return warnings
    browsers = [build_browser(each, place, traces) for place, each in enumerate(benchmarks)]
    write_page(
        "report",
        out,
        (pack for browser in browsers for pack in browser.packs),
        sections=[_section(*each) for each in zip(benchmarks, browsers, strict=True)],
        warnings=warnings,
    )
    return warnings


def _section(benchmark: Benchmark, browser: Browser) -> dict[str, Any]:
    """What the template shows of one benchmark."""
    colours = [plots.colour(index) for index in range(len(benchmark.runs))]
    points = [
        plots.Point(label, colour, run.tokens, run.accuracy, run.interval)
        for label, colour, run in zip(benchmark.labels, colours, benchmark.runs, strict=True)
        if run.tokens and run.accuracy is not None
    ]
    ends = [abs(end) for contrast in benchmark.contrasts for end in contrast.counts.interval]
    return {
        "benchmark": benchmark,
        "tables": figures.tables(benchmark),
        "colours": colours,
        "problems": len({name for run in benchmark.runs for name in run.rows}),
        "reach": max(ends, default=1.0),
        "stacks": [_stack(run) for run in benchmark.runs],
        "cost_plot": plots.cost_accuracy(points) if points else None,
        "curves": list(_curves(benchmark)),
        "usage": browser.usage,
        "settings": [_settings(run) for run in benchmark.runs],
    }


def _stack(run: Merged) -> list[tuple[str, int]]:
    counts = Counter(map(figures.verdict, run.rows.values()))
    return [(name, counts[name]) for name in figures.VERDICTS if counts[name]]


def _settings(run: Merged) -> str:
    shown = {key: value for key, value in run.manifest.items() if key not in _UNSHOWN}
    return json.dumps(portable(shown), indent=2, ensure_ascii=False)


def _curves(benchmark: Benchmark) -> Iterator[tuple[str, str]]:
    """For each selector that is at hand: the labels of the runs that used it, and its curves."""
    users: dict[Path, list[str]] = {}
    for label, run in zip(benchmark.labels, benchmark.runs, strict=True):
        if folder := _selector_of(run):
            users.setdefault(folder, []).append(label)
    for folder, labels in users.items():
        if metrics := [row for _, row in journal.scan(folder / METRICS) if "step" in row]:
            yield ", ".join(labels), plots.training_curves(metrics)


def _selector_of(run: Merged) -> Path | None:
    """The folder that still holds the very selector that the run used, if one does."""
    if not run.manifest.get("selector"):
        return None
    for folder in (Path(run.manifest["selector"]), serving.SHIPPED):
        with contextlib.suppress(GraphMindError, OSError):
            if serving.fingerprint(folder) == run.manifest.get("selector_hash"):
                return folder
    return None

"""`write_report`: run and selector folders in; one HTML page, or its tables, out."""

import contextlib
import json
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.paths import user_path
from graphmind_jax.report import averages, figures, plots
from graphmind_jax.report.browser import Browser, build_browser
from graphmind_jax.report.comparison import Benchmark
from graphmind_jax.report.contents import Contents, read_contents
from graphmind_jax.report.export import portable
from graphmind_jax.report.finding import Folders, Place
from graphmind_jax.report.frame import write_page
from graphmind_jax.report.groups import groups, title_of
from graphmind_jax.report.judges import judge_table
from graphmind_jax.report.merging import Merged
from graphmind_jax.report.outputs import REPORT, check_replaceable
from graphmind_jax.report.sampling import sample_plot
from graphmind_jax.report.seeds import seeds_tables
from graphmind_jax.report.selectors import Trained, read_metrics, selector_table
from graphmind_jax.report.tables import FORMATS
from graphmind_jax.selector import serving
from graphmind_jax.selector.shipped import folders as shipped_folders
from graphmind_jax.system.files import write_text

_UNSHOWN = ("version", "problem_ids", "shard")


def write_report(
    folders: Folders, out: Place, *, traces: bool = True, group_by: str | None = None
) -> tuple[str, ...]:
    """Compares the runs and selectors in or below `folders`, and returns warnings about the runs.

    The suffix of `out` chooses the form: .html is the whole report, and .md, .csv and .tex are
    its tables. Without `traces`, the page holds no questions, prompts or replies.
    """
    path = report_path(out)
    contents = read_contents(folders, group_by)
    write_contents(contents, path, traces=traces)
    return contents.warnings


def report_path(out: Place) -> Path:
    """Raises unless a report may be written there."""
    path = user_path(out)
    if path.suffix.lower() not in (".html", *FORMATS) or path.is_dir():
        raise GraphMindError(f"--out must be a file ending in .html, {', '.join(FORMATS)}: {out}")
    check_replaceable(path, REPORT)
    return path


def write_contents(contents: Contents, out: Path, *, traces: bool) -> None:
    if form := FORMATS.get(out.suffix.lower()):
        write_text(out, form(contents.tables))
        return
    benchmarks = contents.benchmarks
    browsers = [build_browser(each, place, traces) for place, each in enumerate(benchmarks)]
    write_page(
        "report",
        out,
        (pack for browser in browsers for pack in browser.packs),
        sections=[_section(*e, contents.group_by) for e in zip(benchmarks, browsers, strict=True)],
        selectors=_selectors(contents.selectors) if contents.selectors else None,
        judges=_judges(contents.judges) if contents.judges else None,
        warnings=contents.warnings,
    )


def _selectors(selectors: Sequence[Trained]) -> dict[str, Any]:
    """What the template shows of the selector folders."""
    leads = [(each.probe.get("top1"), each.probe.get("top1_ci95")) for each in selectors]
    ends = [100 * end for _, interval in leads for end in interval or ()] or [0, 100]
    panels = {
        "loss": "Training loss",
        "val_loss": "Validation loss",
        "val_top1": "Validation top 1",
    }
    return {
        "each": selectors,
        "table": selector_table(selectors),
        "leads": leads,
        "seeds": seeds_tables(selectors),
        "colours": [plots.colour(index) for index in range(len(selectors))],
        "range": (math.ceil(min(ends)) - 1, math.floor(max(ends)) + 1),
        "curves": plots.learning_curves([(each.label, each.metrics) for each in selectors], panels),
        "settings": [json.dumps(each.settings, indent=2, ensure_ascii=False) for each in selectors],
    }


def _judges(judges: Sequence[Trained]) -> dict[str, Any]:
    panels = {
        "loss": "Training loss",
        "val_log_loss": "Validation loss",
        "val_accuracy": "Validation accuracy",
    }
    curves = plots.learning_curves([(each.label, each.metrics) for each in judges], panels)
    return {"table": judge_table(judges), "seeds": seeds_tables(judges), "curves": curves}


def _section(benchmark: Benchmark, browser: Browser, group_by: str | None) -> dict[str, Any]:
    """What the template shows of one benchmark."""
    homes = {place: i for i, variant in enumerate(benchmark.variants) for place in variant.places}
    colours = [plots.colour(homes[place]) for place in range(len(benchmark.runs))]
    points = [
        plots.Point(label, colour, run.tokens, run.accuracy, run.interval)
        for label, colour, run in zip(benchmark.labels, colours, benchmark.runs, strict=True)
        if run.tokens and run.accuracy is not None
    ]
    ends = [abs(end) for contrast in benchmark.contrasts for end in contrast.counts.interval]
    return {
        "benchmark": benchmark,
        "tables": figures.tables(benchmark, group_by),
        "group_by": group_by and title_of(group_by),
        "depth_plot": group_by and averages.depth_plot(benchmark, group_by),
        "groups": groups(benchmark, group_by) if group_by else (),
        "colours": colours,
        "problems": len({name for run in benchmark.runs for name in run.rows}),
        "reach": max(ends, default=1.0),
        "stacks": [_stack(run) for run in benchmark.runs],
        "cost_plot": plots.cost_accuracy(points) if points else None,
        "sample_plot": sample_plot(benchmark),
        "curves": list(_curves(benchmark)),
        "usage": browser.usage,
        "settings": [_settings(run) for run in benchmark.runs],
    }


def _stack(run: Merged) -> list[tuple[str, int]]:
    counts = Counter(map(figures.verdict, run.rows.values()))
    return [(name, counts[name]) for name in figures.VERDICTS if counts[name]]


def _settings(run: Merged) -> str:
    unshown = _UNSHOWN if run.model else (*_UNSHOWN, "model", "model_id")
    shown = {key: value for key, value in run.manifest.items() if key not in unshown}
    shown["flags"] = run.flags
    return json.dumps(portable(shown), indent=2, ensure_ascii=False)


def _curves(benchmark: Benchmark) -> Iterator[tuple[str, str]]:
    """For each selector that is at hand: the labels of the runs that used it, and its curves."""
    users: dict[Path, list[str]] = {}
    for label, run in zip(benchmark.labels, benchmark.runs, strict=True):
        if folder := _selector_of(run):
            users.setdefault(folder, []).append(label)
    for folder, labels in users.items():
        if metrics := read_metrics(folder):
            yield ", ".join(labels), plots.training_curves(metrics)


def _selector_of(run: Merged) -> Path | None:
    """The folder that still holds the very selector that the run used, if one does."""
    if not run.manifest.get("selector"):
        return None
    for folder in (Path(run.manifest["selector"]), *shipped_folders().values()):
        with contextlib.suppress(GraphMindError, OSError):
            if serving.fingerprint(folder) == run.manifest.get("selector_hash"):
                return folder
    return None

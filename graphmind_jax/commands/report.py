"""`graphmind report`: run folders and networks' folders, compared."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from graphmind_jax.commands.flags import Flags
from graphmind_jax.core.config import Config, option
from graphmind_jax.core.paths import user_path
from graphmind_jax.report import records
from graphmind_jax.report.contents import read_contents
from graphmind_jax.report.export import export_runs
from graphmind_jax.report.finding import Folders, paths_of
from graphmind_jax.report.groups import groups
from graphmind_jax.report.page import report_path, write_contents
from graphmind_jax.report.records import Comparison
from graphmind_jax.runs.pools import write_pool
from graphmind_jax.system.progress import say


@dataclass(frozen=True)
class ReportConfig(Config):
    """graphmind report FOLDER... takes runs, networks, or folders that contain them."""

    out: str | None = option(
        None,
        "The file to write: .html for the whole report; .md, .csv or .tex for its tables. "
        "Default: report.html, unless --export or --pool is given.",
        writes=(".",),
    )
    traces: bool = option(True, "Include questions, prompts and replies in the page.")
    group_by: str | None = option(
        None, "Also give accuracy for each value of this column of the data, or of `task`."
    )
    export: str | None = option(
        None,
        "Copy each run into this folder in a form to publish: ids, predictions, verdicts and "
        "costs, without dataset text, gold answers, local paths or addresses.",
    )
    pool: str | None = option(
        None,
        "Write the runs' samples to this .jsonl or .jsonl.gz file, which `score` can read.",
        writes=(".",),
    )


def compare(*folders: Any, **keywords: Any) -> Comparison:
    """The report's figures, for folders, `Run`s or lists of them. Only a keyword writes a file."""
    # Held as lists, since a temporary run's folder lasts only as long as the run.
    several = [
        list(each) if isinstance(each, Iterable) and not isinstance(each, str) else [each]
        for each in folders
    ]
    places = [getattr(each, "folder", each) for group in several for each in group]
    return _compare(places, Flags.of(keywords, configs).read(ReportConfig))


def main(flags: Flags) -> None:
    config = flags.read(ReportConfig)
    if not (config.out or config.export or config.pool):
        config = replace(config, out="report.html")
    comparison = _compare(flags.arguments, config)
    for warning in comparison.warnings:
        say(f"graphmind: warning: {warning}")
    if comparison.out:
        print(f"written to {comparison.out}")
    if config.pool:
        print(f"{comparison.pooled:,} problems pooled in {config.pool}")
    for folder in comparison.exported:
        print(f"exported to {folder}")


def configs(argv: Sequence[str]) -> Sequence[type[Config]]:
    return (ReportConfig,)


def _compare(folders: Folders, config: ReportConfig) -> Comparison:
    """The figures of whatever is in or below `folders`. Writes only what `config` names."""
    folders = paths_of(folders)
    out = report_path(config.out) if config.out else None
    contents = read_contents(folders, config.group_by)
    benchmarks, column = contents.benchmarks, contents.group_by
    parts = [part for each in benchmarks for run in each.runs for part in run.parts]
    pooled = write_pool(parts, user_path(config.pool)) if config.pool else 0
    exported = export_runs(folders, config.export) if config.export else ()
    if out:
        write_contents(contents, out, traces=config.traces)
    return Comparison(
        runs=tuple(records.run_figures(benchmarks)),
        pairs=tuple(records.differences(benchmarks)),
        groups=tuple(g for each in benchmarks for g in groups(each, column)) if column else (),
        selectors=tuple(map(records.selector_figures, contents.selectors)),
        warnings=contents.warnings,
        out=out,
        exported=exported,
        pooled=pooled,
        tables=tuple(contents.tables),
    )

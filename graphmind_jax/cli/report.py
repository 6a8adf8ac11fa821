"""`graphmind report`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from graphmind_jax.cli.flags import Flags
from graphmind_jax.core.config import Config, option
from graphmind_jax.core.progress import say
from graphmind_jax.report import export_runs, write_report
from graphmind_jax.report.merging import load_runs
from graphmind_jax.runs.pools import write_pool


@dataclass(frozen=True)
class ReportConfig(Config):
    """graphmind report RUN_DIR... takes run folders, or folders above them, and these flags:"""

    out: str | None = option(
        None,
        "The file to write: .html for the whole report; .md, .csv or .tex for its tables. "
        "Default: report.html, unless --export or --pool is given.",
    )
    traces: bool = option(True, "Include questions, prompts and replies in the page.")
    export: str | None = option(
        None,
        "Copy each RUN_DIR into this folder in a form to publish: ids, predictions, verdicts and "
        "costs, without dataset text, gold answers, local paths or addresses.",
    )
    pool: str | None = option(
        None, "Write the runs' samples to this .jsonl or .jsonl.gz file, as a pool for `score`."
    )


def configs(argv: Sequence[str]) -> Sequence[type[Config]]:
    return (ReportConfig,)


def run(flags: Flags) -> None:
    config = flags.read(ReportConfig)
    folders = [Path(argument) for argument in flags.arguments]
    if config.out or not (config.export or config.pool):
        out = Path(config.out or "report.html")
        for warning in write_report(folders, out, traces=config.traces):
            say(f"graphmind: warning: {warning}")
        print(f"written to {out}")
    if config.pool:
        runs = [part for merged in load_runs(folders) for part in merged.parts]
        print(f"{write_pool(runs, Path(config.pool)):,} problems pooled in {config.pool}")
    if config.export:
        for folder in export_runs(folders, Path(config.export)):
            print(f"exported to {folder}")

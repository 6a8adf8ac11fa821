"""`graphmind report`."""

from collections.abc import Sequence
from dataclasses import replace

from graphmind_jax.cli.flags import Flags
from graphmind_jax.core.config import Config
from graphmind_jax.core.progress import say
from graphmind_jax.workflows.comparison import ReportConfig, compare


def configs(argv: Sequence[str]) -> Sequence[type[Config]]:
    return (ReportConfig,)


def run(flags: Flags) -> None:
    config = flags.read(ReportConfig)
    if not (config.out or config.export or config.pool):
        config = replace(config, out="report.html")
    comparison = compare(flags.arguments, config)
    for warning in comparison.warnings:
        say(f"graphmind: warning: {warning}")
    if comparison.out:
        print(f"written to {comparison.out}")
    if config.pool:
        print(f"{comparison.pooled:,} problems pooled in {config.pool}")
    for folder in comparison.exported:
        print(f"exported to {folder}")

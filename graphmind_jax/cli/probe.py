"""`graphmind probe`."""

from collections.abc import Mapping, Sequence
from typing import Any

from graphmind_jax.cli.flags import Flags
from graphmind_jax.core.config import Config
from graphmind_jax.data import DataConfig
from graphmind_jax.embedding.encoders import EncoderConfig
from graphmind_jax.gnn.config import CodeConfig
from graphmind_jax.methods.retrieval import RetrievalConfig
from graphmind_jax.workflows.probing import CONTROLS, ProbeConfig, Probing, probe

_COLUMNS = ("steps", "top1", "top5", "mrr", "next_op_accuracy", "next_op_ci95")
_FORECASTS = {
    "stopping": "\nWhether to stop: right after {accuracy} {ci95} of {states} steps; "
    "stopping once all numbers are used gives {control}.",
    "operands": "Operands: exactly right at {accuracy} {ci95} of {steps} steps; "
    "taking them in reading order gives {control}.",
}


def configs(argv: Sequence[str]) -> Sequence[type[Config]]:
    return (ProbeConfig, DataConfig, RetrievalConfig, EncoderConfig, CodeConfig)


def read(flags: Flags) -> Probing:
    settings: Any = map(flags.read, configs(()))
    job = Probing(*settings)
    flags.refuse(job.data.idle() | ({} if job.run.prepared else {"controls": "without --prepared"}))
    return job


def run(flags: Flags) -> None:
    job = read(flags)
    print(_table(probe(job)))
    if not job.run.prepared:
        print(f"\nWith --prepared, probe adds the controls {', '.join(CONTROLS)}.")


def _table(summary: Mapping[str, Any]) -> str:
    rows = {"selector": summary, **summary["controls"], "held-out theorems": summary["held_out"]}
    lines = [_line("", _COLUMNS)]
    for name, row in rows.items():
        if row["steps"]:
            lines.append(_line(name, ["-" if row[key] is None else row[key] for key in _COLUMNS]))
    for name, sentence in _FORECASTS.items():
        if summary[name] and summary[name]["accuracy"] is not None:
            lines.append(sentence.format(**summary[name]))
    return "\n".join(lines)


def _line(name: str, cells: Sequence[object]) -> str:
    widths = (9, 9, 9, 9, 18, 18)
    return f"{name:20}" + "".join(f"{c!s:>{w}}" for c, w in zip(cells, widths, strict=True))

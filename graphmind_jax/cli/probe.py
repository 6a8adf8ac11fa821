"""`graphmind probe`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from graphmind_jax import data
from graphmind_jax.cli.flags import Flags
from graphmind_jax.core import files
from graphmind_jax.core.config import Config, option
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.embedding.encoders import EncoderConfig, open_encoder
from graphmind_jax.methods.retrieval import RetrievalConfig
from graphmind_jax.runtime.tools import encoder_for
from graphmind_jax.selector import fingerprint, open_selector
from graphmind_jax.theorems import gold_chains, load_prepared
from graphmind_jax.workflows.job import selector_folder

VERSION = 1
_CONTROLS = ("nearest_neighbours", "no_edges", "held_out")
_COLUMNS = ("steps", "top1", "top5", "mrr", "next_op_accuracy")


@dataclass(frozen=True)
class ProbeConfig(Config):
    """What to measure."""

    selector: str | None = option(None, "A selector folder. Default: the shipped one.")
    out: str | None = option(None, "The folder for summary.json and the trained controls.")
    prepared: str | None = option(
        None, "The chains that the selector was trained on. Adds the controls that need them."
    )
    controls: tuple[str, ...] = option(
        _CONTROLS, "Which of those to add. Each of the last two trains a selector."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if unknown := set(self.controls) - set(_CONTROLS):
            raise GraphMindError(f"unknown control {min(unknown)!r}: choose {', '.join(_CONTROLS)}")


def configs(argv: Sequence[str]) -> Sequence[type[Config]]:
    return (ProbeConfig, data.DataConfig, RetrievalConfig, EncoderConfig)


def run(flags: Flags) -> None:
    from graphmind_jax.selector import probe

    config, source = flags.read(ProbeConfig), flags.read(data.DataConfig)
    if not config.out:
        raise GraphMindError("probe needs --out")
    folder, out = selector_folder(config.selector or "shipped", source.dataset), Path(config.out)
    _check_destination(out)
    wanted = flags.read(EncoderConfig)
    encoder = open_encoder(encoder_for(wanted, folder))
    selector = open_selector(folder, encoder, files.cache_root(wanted.cache_dir))
    prepared = load_prepared(config.prepared) if config.prepared else None
    if prepared and not set(prepared.library.theorems) <= set(selector.library.theorems):
        raise GraphMindError(f"{config.prepared} has theorems that the selector {folder} lacks")
    examples, retrieval = data.load(source), flags.read(RetrievalConfig)
    chains = gold_chains(source.dataset, examples, selector.library, encoder, retrieval)
    steps = probe.Steps(source.dataset, chains, selector.library.theorems)

    summary = {"dataset": source.dataset, "selector": fingerprint(folder), "problems": len(chains)}
    summary |= probe.probe(selector, steps)
    if prepared:
        controls: Any = summary["controls"]
        recipe = (steps, prepared, encoder, selector.manifest.config)
        if "nearest_neighbours" in config.controls:
            controls["nearest_neighbours"] = probe.nearest_neighbours(steps, prepared, encoder)
        if "no_edges" in config.controls:
            controls["no_edges"] = probe.without_edges(*recipe, out / "no_edges")
        if "held_out" in config.controls:
            summary["held_out"] = probe.held_out_theorems(*recipe, out / "held_out")
    files.write_json(out / "summary.json", summary, VERSION)
    print(_table(summary))
    if not prepared:
        print(f"\nWith --prepared, probe adds the controls {', '.join(_CONTROLS)}.")


def _check_destination(out: Path) -> None:
    files.check_folder(out)
    summary = out / "summary.json"
    if summary.exists() and '"next_op_accuracy"' not in summary.read_text(errors="replace"):
        raise GraphMindError(f"{summary} is another command's: choose a new --out")


def _table(summary: Mapping[str, Any]) -> str:
    rows = {"selector": summary, **summary["controls"], "held-out theorems": summary["held_out"]}
    lines = [f"{'':20}" + "".join(f"{column:>18}" for column in _COLUMNS)]
    for name, row in rows.items():
        if row["steps"]:
            cells = ("-" if row[column] is None else row[column] for column in _COLUMNS)
            lines.append(f"{name:20}" + "".join(f"{cell:>18}" for cell in cells))
    return "\n".join(lines)

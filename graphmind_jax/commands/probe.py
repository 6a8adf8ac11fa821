"""`graphmind probe`: a selector's next-step figures on gold chains."""

import contextlib
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from graphmind_jax import data
from graphmind_jax.commands.flags import Flags
from graphmind_jax.core.config import Config, option
from graphmind_jax.core.encoder import Encoder
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.problem import Example
from graphmind_jax.data import DataConfig
from graphmind_jax.embedding.encoders import EncoderConfig, open_encoder
from graphmind_jax.gnn import parts
from graphmind_jax.gnn.config import CodeConfig
from graphmind_jax.methods.retrieval import RetrievalConfig
from graphmind_jax.report.groups import find_column, members
from graphmind_jax.runs.summary import gold_proof
from graphmind_jax.runtime.tools import encoder_for
from graphmind_jax.selector import (
    SelectorConfig,
    fingerprint,
    open_selector,
    shipped,
    trained_on,
)
from graphmind_jax.selector.manifest import PROBE
from graphmind_jax.selector.overlap import HOW_TO_SPLIT
from graphmind_jax.selector.serving import Selector
from graphmind_jax.system import files
from graphmind_jax.system.progress import say
from graphmind_jax.theorems import Prepared, gold_chains, load_prepared

if TYPE_CHECKING:
    from graphmind_jax.selector.probe import Steps

VERSION = 1
CONTROLS = ("nearest_neighbours", "no_edges", "held_out")
_RANKS = ("steps", "top1", "top5", "mrr")
# Each is a sentence, and its control's clause.
_FORECASTS = {
    "premises": (
        "Premises: exactly right at {accuracy} {ci95} of {steps} steps",
        "; similarity alone gives {control}, a difference of {difference:+} {difference_ci95}",
    ),
    "stopping": (
        "Whether to stop: right after {accuracy} {ci95} of {states} steps",
        "; stopping once all numbers are used gives {control}",
    ),
    "operands": (
        "Operands: exactly right at {accuracy} {ci95} of {steps} steps",
        "; taking them in reading order gives {control}",
    ),
}


@dataclass(frozen=True)
class ProbeConfig(Config):
    """What to measure."""

    selector: str | None = option(None, "A selector folder. Default: the dataset's shipped one.")
    out: str | None = option(
        None,
        "The folder for summary.json, and for any baselines that are trained.",
        writes=("summary.json", *CONTROLS),
    )
    prepared: str | None = option(
        None,
        "The prepared folder that the selector was trained on. It adds the controls, which "
        "are simpler baselines, that need training data.",
    )
    controls: tuple[str, ...] = option(
        CONTROLS,
        "The controls to add with --prepared, if they suit the selector. no_edges and held_out "
        "each train another selector.",
    )
    group_by: str | None = option(
        None, "Also give the figures for each value of this column of the data, or of `task`."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if unknown := set(self.controls) - set(CONTROLS):
            raise GraphMindError(f"unknown control {min(unknown)!r}: choose {', '.join(CONTROLS)}")


def probe(**keywords: Any) -> dict[str, Any]:
    """Measures a selector's next-step quality on gold chains. `out` is optional."""
    with tempfile.TemporaryDirectory() as scratch:
        return _probe(Flags.of(keywords, configs).or_else(out=scratch))


def main(flags: Flags) -> None:
    print(_table(summary := _probe(flags)))
    if not flags.read(ProbeConfig).prepared:
        added = ["no_edges"] if summary.get("chooses_moves") else CONTROLS
        print(f"\nWith --prepared, probe adds the controls {', '.join(added)}.")


def configs(argv: Sequence[str]) -> Sequence[type[Config]]:
    return (ProbeConfig, DataConfig, RetrievalConfig, EncoderConfig, CodeConfig)


def _probe(flags: Flags) -> dict[str, Any]:
    """The figures, which also go to summary.json and to the selector's own probe.json."""
    from graphmind_jax.selector import probe as measure

    config, source = flags.read(ProbeConfig), flags.read(DataConfig)
    flags.refuse(source.idle() | ({} if config.prepared else {"controls": "without --prepared"}))
    dataset, embedding = source.dataset, flags.read(EncoderConfig)
    if not config.out:
        raise GraphMindError("probe needs --out")
    out = Path(config.out)
    _check_destination(out)
    folder = shipped.choose(config.selector, dataset)
    parts.allow(*flags.read(CodeConfig).allow_code)
    encoder = open_encoder(encoder_for(embedding, folder))
    selector = open_selector(folder, encoder, files.cache_root(embedding.cache_dir))
    examples = data.load(source)
    if not config.selector:
        problems = [example.problem for example in examples]
        shipped.check_unseen(shipped.choose(None, dataset, problems), dataset, problems)
    prepared = load_prepared(config.prepared) if config.prepared else None
    if prepared and not set(prepared.library.theorems) <= set(selector.library.theorems):
        raise GraphMindError(f"{config.prepared} has theorems that the selector {folder} lacks")
    retrieval = flags.read(RetrievalConfig)
    steps, summary = gold_steps(
        selector, folder, dataset, examples, encoder, retrieval, config.group_by
    )
    summary |= measure.probe(selector, steps, encoder)
    if prepared:
        _add_controls(summary, config.controls, selector, steps, prepared, encoder, out)
    files.write_json(out / "summary.json", summary, VERSION)
    if not folder.resolve().is_relative_to(shipped.FOLDER):
        with contextlib.suppress(OSError):  # Someone else's folder may be read-only.
            files.write_json(folder / PROBE, summary, VERSION)
    return summary


def gold_steps(
    selector: Selector,
    folder: Path,
    dataset: str,
    examples: Sequence[Example],
    encoder: Encoder,
    retrieval: RetrievalConfig,
    group_by: str | None = None,
) -> tuple["Steps", dict[str, Any]]:
    """The steps to probe, and the fields of a summary that say what was probed."""
    from graphmind_jax.selector.probe import Steps

    rows = [
        {"id": e.problem.id, "task": e.problem.task, "columns": e.columns, **gold_proof(e)}
        for e in examples
    ]
    column = group_by and find_column(rows, group_by, "problems")
    chains = gold_chains(dataset, examples, selector.library, encoder, retrieval, selector.domain)
    groups = members(rows, column) if column else None
    steps = Steps(chains, selector.library.theorems, selector.manifest.config.CHOOSES_MOVES, groups)

    worked = {chain.id for chain in chains}
    seen = trained_on(folder, (each.problem for each in examples if each.problem.id in worked))
    if seen:
        say(
            f"warning: the selector was trained on {seen} of these {len(chains)} problems, "
            f"which inflates its figures: {HOW_TO_SPLIT}"
        )
    subject = {"dataset": dataset, "selector": fingerprint(folder), "problems": len(chains)}
    return steps, subject | {"trained_on": seen} | ({"group_by": column} if column else {})


def _add_controls(
    summary: dict[str, Any],
    asked: Sequence[str],
    selector: Selector,
    steps: "Steps",
    prepared: Prepared,
    encoder: Encoder,
    out: Path,
) -> None:
    from graphmind_jax.selector import controls

    given, network = (steps, prepared, encoder), selector.manifest.config
    if "nearest_neighbours" in asked and not steps.as_moves:
        summary["controls"]["nearest_neighbours"] = controls.nearest_neighbours(*given)
    if "no_edges" in asked and hasattr(network, "edges"):
        found = controls.without_edges(*given, selector.recipe(), out / "no_edges")
        summary["controls"]["no_edges"] = found
    if "held_out" in asked and isinstance(recipe := selector.recipe(), SelectorConfig):
        summary["held_out"] = controls.held_out_theorems(*given, recipe, out / "held_out")


def _check_destination(out: Path) -> None:
    files.check_folder(out)
    summary = out / "summary.json"
    if summary.exists() and '"next_op_accuracy"' not in summary.read_text(errors="replace"):
        raise GraphMindError(f"{summary} was written by another command: choose a new --out")


def _table(summary: Mapping[str, Any]) -> str:
    rankers = {"selector": summary, **summary["controls"], "held-out theorems": summary["held_out"]}
    rows = {name: row for name, row in rankers.items() if row and row["steps"]}
    for name, row in [*rows.items()]:
        groups = row.get("groups", {})
        rows |= {f"{name}, {summary['group_by']}={value}": groups[value] for value in groups}
    keys = (*_RANKS, "next_op_accuracy", "next_op_ci95")
    titles = (*_RANKS, "right_theorem", "ci95") if summary.get("chooses_moves") else keys
    chosen = {"premises": "accuracy", "similarity": "control"} if summary["premises"] else {}
    lines = [["", *titles, *chosen]]
    for name, row in rows.items():
        cells = [
            *(row[key] for key in keys),
            *map((row.get("premises") or {}).get, chosen.values()),
        ]
        lines.append([name, *("-" if cell is None else str(cell) for cell in cells)])
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    table = [
        "   ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in lines
    ]
    sentences = [
        (sentence + clause * ("control" in found) + ".").format(**found)
        for name, (sentence, clause) in _FORECASTS.items()
        if (found := summary[name]) and found["accuracy"] is not None
    ]
    return "\n".join([*table, *[""] * bool(sentences), *sentences])

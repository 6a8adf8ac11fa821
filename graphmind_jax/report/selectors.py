"""Selector folders, as the report compares them. Reads their records and none of their code."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from graphmind_jax.gnn.storage import CHECKPOINTS, WEIGHTS
from graphmind_jax.report.comparison import folder_name, numbered
from graphmind_jax.report.export import portable
from graphmind_jax.report.tables import Table, percent, span
from graphmind_jax.selector import manifest as stored
from graphmind_jax.system import journal
from graphmind_jax.system.files import read_json

_MEANINGS = {
    "Top 1": "how often the selector's first choice is right.",
    "Top 5": "how often one of its first five choices is right.",
    "MRR": "the mean reciprocal rank of the right choice, which is 1 if that always comes first.",
    "Same effect": "how often the first theorem gives the same arithmetic operation, formula or "
    "verdict as the right one.",
    "Right theorem": "how often the first choice has the right theorem, whatever its premises.",
    "Premises": "how often the selector chooses exactly the facts that the step needs.",
    "By similarity": "how often a baseline that only compares embeddings chooses those facts.",
}


@dataclass(frozen=True)
class Trained:
    """One selector or judge."""

    label: str
    folder: Path
    settings: Mapping[str, Any]
    metrics: tuple[Mapping[str, Any], ...]  # The lines of metrics.jsonl.
    probe: Mapping[str, Any]  # Empty if it was never probed.
    data_hash: str
    chooses_moves: bool = False

    @property
    def kept(self) -> Mapping[str, Any]:
        """The line of the epoch whose weights were kept, as the latest checkpoint names it."""
        saved = [path for path in self.folder.glob(f"{CHECKPOINTS}/*") if path.name.isdecimal()]
        for latest in sorted(saved, key=lambda path: -int(path.name))[:1]:
            for _, progress in journal.scan(latest / "progress" / "metadata"):
                return next((r for r in self.metrics if r["step"] == progress["best_step"]), {})
        return {}


def load_selectors(folders: Sequence[Path]) -> tuple[Trained, ...]:
    manifests = [*map(stored.read_manifest, folders)]
    found = labelled(folders, [*map(_settings, manifests)], [m.data_hash for m in manifests])
    return tuple(
        replace(each, probe=_probe(each.folder), chooses_moves=manifest.config.CHOOSES_MOVES)
        for each, manifest in zip(found, manifests, strict=True)
    )


def selector_settings(folder: Path) -> dict[str, Any]:
    """What a run records of its selector, so that a report can tell selectors and seeds apart."""
    manifest = stored.read_manifest(folder)
    return json.loads(json.dumps(_settings(manifest) | {"data_hash": manifest.data_hash}))


def labelled(
    folders: Sequence[Path], settings: Sequence[Mapping[str, Any]], data_hashes: Sequence[str]
) -> tuple[Trained, ...]:
    """The networks in these very folders, each named by the settings in which they differ."""
    varied = [
        name
        for name in dict.fromkeys(name for each in settings for name in each)
        if len({str(each[name]) for each in settings if name in each}) > 1
    ]
    varied.sort(key=lambda name: name == "seed")
    names = [" ".join(f"{k}={each[k]}" for k in varied if k in each) for each in settings]
    labels = [
        name if name and names.count(name) == 1 else f"{name} {_name(folder)}".strip()
        for name, folder in zip(names, folders, strict=True)
    ]
    return tuple(
        Trained(label, folder, each, read_metrics(folder), {}, data)
        for label, folder, each, data in zip(
            numbered(labels), folders, settings, data_hashes, strict=True
        )
    )


def read_metrics(folder: Path) -> tuple[Mapping[str, Any], ...]:
    return tuple(row for _, row in journal.scan(folder / stored.METRICS) if "step" in row)


def probe_shares(probe: Mapping[str, Any]) -> dict[str, float | None]:
    """A probe's figures by column title. `next_op_accuracy` means another thing for whole steps."""
    effect = "Right theorem (%)" if probe.get("chooses_moves") else "Same effect (%)"
    return {
        "Top 1 (%)": probe.get("top1"),
        "Top 5 (%)": probe.get("top5"),
        effect: probe.get("next_op_accuracy"),
        "Premises (%)": (probe.get("premises") or {}).get("accuracy"),
    }


def definitions(titles: Iterable[str]) -> list[str]:
    """A sentence for each probe figure that these column titles name."""
    named = " ".join(titles).lower()
    return [f"{name}: {meaning}" for name, meaning in _MEANINGS.items() if name.lower() in named]


def selector_table(selectors: Sequence[Trained]) -> Table:
    rows = []
    for each in selectors:
        probe, premises = each.probe, each.probe.get("premises") or {}
        shares = {title: percent(share) for title, share in probe_shares(probe).items()}
        row = {
            "Selector": each.label,
            "Steps": str(probe.get("steps", "")),
            "Top 1 (%)": shares.pop("Top 1 (%)"),
            "95% interval": span(probe.get("top1_ci95")),
            "Top 5 (%)": shares.pop("Top 5 (%)"),
            "MRR": "" if probe.get("mrr") is None else f"{probe['mrr']:.3f}",
        }
        effect, _ = shares
        extras = {
            effect: shares[effect],
            "Same effect, 95% interval": ""
            if each.chooses_moves
            else span(probe.get("next_op_ci95")),
            "Premises (%)": shares["Premises (%)"],
            "Premises, 95% interval": span(premises.get("ci95")),
            "By similarity (%)": percent(premises.get("control")),
        }
        rows.append(row | {title: cell for title, cell in extras.items() if cell})
    header = tuple(dict.fromkeys(title for row in rows for title in row))
    notes = [
        "A probe shows the selector the start of a gold proof, and checks its choice of the next "
        "step. Steps is the number of choices that were checked.",
        *definitions(header),
        "The intervals treat problems as independent, but not the steps of one problem.",
    ]
    if any(each.chooses_moves for each in selectors):
        notes.append(
            "A selector that chooses whole steps is right only if both the theorem and its "
            "premises are."
        )
    if len({(e.probe.get("dataset"), e.probe["steps"]) for e in selectors if e.probe}) > 1:
        notes.append("The selectors were probed on different problems.")
    if any(each.probe.get("split") == "validation" for each in selectors):
        notes.append(
            "The sweep probed the validation proofs, which also chose each selector's best epoch."
        )
    if any(each.probe.get("split") == "test" for each in selectors):
        notes.append("The sweep probed the problems of its --test_data.")
    if seen := [each.label for each in selectors if each.probe.get("trained_on")]:
        notes.append(
            f"These selectors were probed on problems that they were trained on: {'; '.join(seen)}."
        )
    if not all(each.probe for each in selectors):
        notes.append("A blank row has not been probed: run graphmind probe.")
    cells = tuple(tuple(row.get(title, "") for title in header) for row in rows)
    return Table("Selectors: probe scores", header, cells, tuple(notes))


def _settings(manifest: stored.Manifest) -> dict[str, Any]:
    inputs = {"dataset": manifest.dataset, "encoder": manifest.encoder}
    return portable(inputs | vars(manifest.config))


def _probe(folder: Path) -> Mapping[str, Any]:
    """The stored probe scores; none if the weights have changed since they were measured."""
    if not (folder / stored.PROBE).exists():
        return {}
    scores = read_json(folder / stored.PROBE, stored.VERSION)
    is_stale = (folder / WEIGHTS).exists() and scores.get("selector") != stored.fingerprint(folder)
    # A stored interval of no width came from a normal approximation, and says nothing.
    widths = {k: None for k, v in scores.items() if k.endswith("ci95") and v and v[0] == v[1]}
    return {} if is_stale else scores | widths


def _name(folder: Path) -> str:
    """A sweep calls each of its selectors' folders `selector`, so the parent names those."""
    folder = folder.resolve()
    return folder_name(folder.parent if folder.name == "selector" else folder)

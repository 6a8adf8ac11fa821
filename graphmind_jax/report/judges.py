"""Judge folders, as the report compares them. Reads their records and none of their code."""

from collections.abc import Sequence
from pathlib import Path

from graphmind_jax.judge.manifest import read_manifest
from graphmind_jax.report.export import portable
from graphmind_jax.report.selectors import Trained, labelled
from graphmind_jax.report.tables import Table, percent

_COLUMNS = {
    "val_accuracy": "Judge (%)",
    "val_majority_accuracy": "Vote (%)",
    "val_best_accuracy": "Best pick (%)",
}


def load_judges(folders: Sequence[Path]) -> tuple[Trained, ...]:
    manifests = [*map(read_manifest, folders)]
    settings = [portable(vars(each.config)) for each in manifests]
    return labelled(folders, settings, [each.data_hash for each in manifests])


def judge_table(judges: Sequence[Trained]) -> Table:
    rows = []
    for each in judges:
        validated = [row for row in each.metrics if "val_log_share" in row]
        best = max(validated, key=lambda row: row["val_log_share"], default={})
        shares = (percent(best.get(key)) for key in _COLUMNS)
        rows.append((each.label, str(best.get("epoch", "")), *shares))
    note = "On validation pools of four, which also chose each judge's best epoch."
    return Table("Judges", ("Judge", "Best epoch", *_COLUMNS.values()), tuple(rows), (note,))

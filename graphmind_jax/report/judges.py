"""Judges as they are compared: with each other from their folders, and with the vote."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from graphmind_jax.judge import read_manifest
from graphmind_jax.report.export import portable
from graphmind_jax.report.selectors import Trained, labelled
from graphmind_jax.report.statistics import Paired
from graphmind_jax.report.tables import Table, percent
from graphmind_jax.runs.samples import vote_credit

_COLUMNS = {
    "val_accuracy": "Judge (%)",
    "val_majority_accuracy": "Vote (%)",
    "val_best_accuracy": "Any reply right (%)",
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
    note = (
        "Each figure is the accuracy of a choice among four replies to a validation problem. "
        "Those problems also chose each judge's best epoch."
    )
    return Table("Judges", ("Judge", "Best epoch", *_COLUMNS.values()), tuple(rows), (note,))


def judge_figures(rows: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """How often the judge fell back, and its paired gain over the vote, whose ties are shared."""
    pairs = [
        (row["correct"], vote_credit(row["samples"]) if "samples" in row else row["correct"])
        for row in rows
        if row["correct"] is not None
    ]
    figures: dict[str, Any] = {"judge_fallbacks": sum(row["judge_fell_back"] for row in rows)}
    if pairs:
        paired = paired_credits(*zip(*pairs, strict=True))
        figures |= {"judge_gain": paired.difference, "judge_gain_ci95": list(paired.interval)}
    return figures


def paired_credits(first: Sequence[float], second: Sequence[float]) -> Paired:
    """Two choosers' credits from 0 to 1. A shared credit counts as the coin toss it stands for."""
    cells: list[Any] = [
        math.fsum(abs(i - a) * abs(j - b) for a, b in zip(first, second, strict=True))
        for i in (0, 1)
        for j in (0, 1)
    ]
    return Paired(*cells)

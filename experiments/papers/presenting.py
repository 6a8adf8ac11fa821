"""A sweep's results with the papers' figures beside the measured ones, marked as theirs."""

import csv
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from experiments.papers.differences import differences
from graphmind_jax.commands.sweep import tables
from graphmind_jax.commands.sweep.tables import Results
from graphmind_jax.report.tables import Table

THEIRS = "paper"

_PAPERS = Path(__file__).parent


def paper_rows(name: str) -> list[dict[str, str]]:
    """A paper's table: a model, a method and the accuracy on each dataset."""
    with (_PAPERS / f"{name}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def accuracy_table(
    results: Results, title: str, paper: Sequence[Mapping[str, str]], note: str = ""
) -> Table:
    """Each of our rows, followed by the paper's row for that method.

    That is the paper's row for the same model if it has one, and else its rows for all its models
    when they are two at most, or for its first.
    """
    measured = tables.accuracy_table(results, title)
    # One that names its tasks gets no figure of the paper's.
    datasets = measured.header[measured.labels :]
    models = list(dict.fromkeys(row["model"] for row in paper))

    def theirs(variant: str, model: str) -> Iterator[tuple[str, ...]]:
        for row in paper:
            if row["method"] == variant.split()[0] and row["model"] in _backbones(models, model):
                yield row["method"], row["model"], THEIRS, *(row.get(d, "") for d in datasets)

    rows = tuple(each for row in measured.rows for each in (row, *theirs(*row[:2])))
    credit = f"Rows marked {THEIRS} are the paper's figures, not measured here. {note}"
    return replace(
        measured, rows=rows, notes=(*measured.notes, credit, differences(results, models))
    )


def _backbones(models: list[str], model: str) -> list[str]:
    same = [name for name in models if model.casefold().startswith(name.casefold())]
    return same or (models if len(models) <= 2 else models[:1])

"""Syzygy of Thoughts' Table 2: GSM8K and MATH, beside published figures for other systems."""

import sys
from collections.abc import Iterable
from pathlib import Path

from experiments.papers.presenting import accuracy_table, paper_rows
from experiments.papers.sweep import Experiment
from graphmind_jax.commands.sweep.tables import Results
from graphmind_jax.report.tables import Table

_TITLE = "Syzygy of Thoughts, Table 2: accuracy (%) on GSM8K and MATH"


def present(results: Results) -> Iterable[Path]:
    own, *others = paper_rows("sot_table2")
    quoted = Table(
        "Other systems, as that table quotes them",
        ("Method", "Model", "Source", "gsm8k", "math"),
        tuple((r["method"], r["model"], "quoted by paper", r["gsm8k"], r["math"]) for r in others),
        ("Neither measured here nor checked against their sources.",),
        labels=3,
    )
    return results.publish(accuracy_table(results, _TITLE, [own]), quoted)


EXPERIMENT = Experiment("sot_table2", present)

if __name__ == "__main__":
    sys.exit(EXPERIMENT.run(sys.argv[1:]))

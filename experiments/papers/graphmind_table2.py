"""GraphMind's Table 2: theorem selection with and without the GNN."""

import sys
from collections.abc import Iterable
from pathlib import Path

from experiments.papers.presenting import accuracy_table, paper_rows
from experiments.papers.sweep import Experiment
from graphmind_jax.commands.sweep.tables import Results

_TITLE = "GraphMind, Table 2: accuracy (%) with and without the GNN"
_NOTE = "graphmind_mean is the variant that the paper calls w/o GNN."


def present(results: Results) -> Iterable[Path]:
    return results.publish(accuracy_table(results, _TITLE, paper_rows("graphmind_table2"), _NOTE))


EXPERIMENT = Experiment("graphmind_table2", present)

if __name__ == "__main__":
    sys.exit(EXPERIMENT.run(sys.argv[1:]))

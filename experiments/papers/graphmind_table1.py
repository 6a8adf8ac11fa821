"""GraphMind's Table 1: the method against five baselines, in three domains."""

import sys
from collections.abc import Iterable
from pathlib import Path

from experiments.papers.presenting import accuracy_table, paper_rows
from experiments.papers.sweep import Experiment
from graphmind_jax.commands.sweep.tables import Results

_TITLE = "GraphMind, Table 1: accuracy (%) against the baselines"
_NOTE = "They are means of three runs, on test problems that the paper does not list."


def present(results: Results) -> Iterable[Path]:
    return results.publish(accuracy_table(results, _TITLE, paper_rows("graphmind_table1"), _NOTE))


EXPERIMENT = Experiment("graphmind_table1", present)

if __name__ == "__main__":
    sys.exit(EXPERIMENT.run(sys.argv[1:]))

"""A run's metrics, in metrics.jsonl and for TensorBoard."""

import json
from collections.abc import Mapping
from pathlib import Path

from tensorboardX import SummaryWriter

from graphmind_jax.gnn.storage import METRICS, read_metrics
from graphmind_jax.system import files

BOARD = "tensorboard"


class MetricsLog:
    """Appends to both, after dropping what a killed run logged past `step`."""

    def __init__(self, folder: Path, step: int) -> None:
        self._path = folder / METRICS
        kept = [row for row in read_metrics(folder) if row["step"] <= step]
        files.write_text(self._path, "".join(json.dumps(row) + "\n" for row in kept))
        self._board = SummaryWriter(str(folder.resolve() / BOARD), purge_step=step + 1)

    def write(self, step: int, epoch: int, values: Mapping[str, float]) -> None:
        row = {"step": step, "epoch": epoch, **{k: round(v, 6) for k, v in values.items()}}
        with self._path.open("a") as file:
            file.write(json.dumps(row) + "\n")
        for name, value in values.items():
            self._board.add_scalar(name, value, step)
        self._board.flush()

    def close(self) -> None:
        self._board.close()

"""What a run leaves behind as it goes: Orbax checkpoints, and metrics in two forms."""

import json
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import orbax.checkpoint as ocp
from orbax.checkpoint import checkpoint_managers as keep
from tensorboardX import SummaryWriter

from graphmind_jax.core import files
from graphmind_jax.selector.folder import METRICS
from graphmind_jax.selector.update import TrainState


class Progress(NamedTuple):
    """Early stopping's memory. It is saved with each checkpoint."""

    best_score: float = -1.0
    best_step: int = 0
    stale_epochs: int = 0


class Checkpoints:
    """Keeps the latest and the best state under `checkpoints/`. A save is atomic."""

    def __init__(self, folder: Path) -> None:
        logging.getLogger("absl").setLevel(logging.ERROR)  # Orbax warns of its own routine.
        policies = [keep.LatestN(1), keep.BestN(get_metric_fn=lambda m: m["best_step"], n=1)]
        self._manager = ocp.CheckpointManager(
            folder.resolve() / "checkpoints",
            options=ocp.CheckpointManagerOptions(
                preservation_policy=keep.AnyPreservationPolicy(policies),
                best_fn=lambda metrics: metrics["best_step"],
                enable_async_checkpointing=False,
                cleanup_tmp_directories=True,
            ),
        )

    def save(self, step: int, state: TrainState, progress: Progress) -> None:
        is_best = step == progress.best_step
        items = ocp.args.Composite(
            state=ocp.args.StandardSave(state), progress=ocp.args.JsonSave(progress._asdict())
        )
        self._manager.save(step, args=items, metrics={"best_step": step if is_best else 0})

    def restore(self, like: TrainState) -> tuple[TrainState, Progress] | None:
        """The latest checkpoint, on the devices of `like`, whichever devices saved it."""
        step = self._manager.latest_step()
        if step is None:
            return None
        items = ocp.args.Composite(
            state=ocp.args.StandardRestore(like), progress=ocp.args.JsonRestore()
        )
        restored = self._manager.restore(step, args=items)
        return restored["state"], Progress(**restored["progress"])

    def close(self) -> None:
        self._manager.close()


class MetricsLog:
    """Appends to metrics.jsonl and TensorBoard, dropping what a killed run logged past `step`."""

    def __init__(self, folder: Path, step: int) -> None:
        self._path = folder / METRICS
        kept = [row for row in read_metrics(folder) if row["step"] <= step]
        files.write_text(self._path, "".join(json.dumps(row) + "\n" for row in kept))
        self._board = SummaryWriter(str(folder.resolve() / "tensorboard"), purge_step=step + 1)

    def write(self, step: int, epoch: int, values: Mapping[str, float]) -> None:
        row = {"step": step, "epoch": epoch, **{k: round(v, 6) for k, v in values.items()}}
        with self._path.open("a") as file:
            file.write(json.dumps(row) + "\n")
        for name, value in values.items():
            self._board.add_scalar(name, value, step)
        self._board.flush()

    def close(self) -> None:
        self._board.close()


def read_metrics(folder: Path) -> list[dict[str, Any]]:
    """The logged rows, without a torn last line."""
    text = (folder / METRICS).read_text() if (folder / METRICS).exists() else ""
    return [json.loads(line) for line in text.split("\n")[:-1]]

"""Orbax checkpoints, one folder for each step, with a checksum of each file."""

import contextlib
import functools
import json
import logging
import shutil
import sys
import uuid
import zlib
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np
import orbax.checkpoint as ocp

from graphmind_jax.gnn import devices
from graphmind_jax.gnn.storage import CHECKPOINTS
from graphmind_jax.gnn.training.update import TrainState
from graphmind_jax.system import files
from graphmind_jax.system.progress import say

_SUMS = "checksums.json"  # Orbax has none of its own for the arrays.
_UNFINISHED = ".orbax-checkpoint-tmp"
_WRITER = ThreadPoolExecutor(1)  # For all members: Orbax's saves must not overlap in a process.

Saved = Callable[[Path], None]  # Told of a network's folder at its start, each save and its end.


class Progress(NamedTuple):
    """Early stopping's memory. It is saved with each checkpoint."""

    best_score: float = -1e30
    best_step: int = 0
    stale_epochs: int = 0


class Checkpoints:
    """Keeps the best state and the two latest. A save is atomic, and runs beside training.

    Every device holds the whole state, so process 0 writes it alone, and each process reads it.
    """

    def __init__(self, folder: Path, saved: Saved | None = None) -> None:
        _hush_orbax()
        self._folder, self._root, self._saved = folder, folder.resolve() / CHECKPOINTS, saved
        alone = ocp.options.MultiprocessingOptions(
            primary_host=jax.process_index(), active_processes={jax.process_index()}
        )
        handler = ocp.CompositeCheckpointHandler(
            composite_options=ocp.CompositeOptions(multiprocessing_options=alone),
            state=ocp.StandardCheckpointHandler(multiprocessing_options=alone),
            progress=ocp.JsonCheckpointHandler(multiprocessing_options=alone),
        )
        self._orbax = ocp.Checkpointer(handler, multiprocessing_options=alone)
        self._writing: list[Future[None]] = []
        self._root.mkdir(parents=True, exist_ok=True)
        for unfinished in self._root.glob(f"*{_UNFINISHED}*") if devices.leads() else ():
            shutil.rmtree(unfinished)

    def steps(self) -> list[int]:
        return sorted(int(path.name) for path in self._root.iterdir() if path.name.isdecimal())

    def save(self, step: int, state: TrainState, progress: Progress) -> None:
        """Returns once the state is copied to the host. An earlier save's failure is raised."""
        self.wait()
        if devices.leads():
            copy = jax.tree.map(np.array, jax.device_get(devices.local(state)))
            self._writing.append(_WRITER.submit(self._write, step, copy, progress))

    def wait(self) -> None:
        while self._writing:
            self._writing.pop().result()

    def _write(self, step: int, state: TrainState, progress: Progress) -> None:
        path = self._root / str(step)
        items = ocp.args.Composite(
            state=ocp.args.StandardSave(state), progress=ocp.args.JsonSave(progress._asdict())
        )
        self._orbax.save(path, args=items)
        written = (each for each in sorted(path.rglob("*")) if each.is_file())
        sums = {each.relative_to(path).as_posix(): _checksum(each) for each in written}
        files.write_text(path / _SUMS, json.dumps(sums))
        for old in set(self.steps()[:-2]) - {progress.best_step}:
            shutil.rmtree(self._root / str(old))
        if self._saved:
            self._saved(self._folder)

    def latest(self, like: TrainState) -> tuple[TrainState, Progress] | None:
        """The last good checkpoint, on the host, whichever devices saved it."""
        steps = self.steps()
        devices.gather(0)  # Every process has its list before any is set aside.
        return next(filter(None, (self.restore(step, like) for step in reversed(steps))), None)

    def restore(self, step: int, like: TrainState) -> tuple[TrainState, Progress] | None:
        """One checkpoint. If it is damaged, it is named and set aside."""
        path = self._root / str(step)
        fault = _first_damaged(path)
        if not devices.gather(fault is not None).any():
            items = ocp.args.Composite(
                state=ocp.args.StandardRestore(like), progress=ocp.args.JsonRestore()
            )
            try:
                restored = self._orbax.restore(path, args=items)
                return restored["state"], Progress(**restored["progress"])
            except Exception:  # Orbax and TensorStore raise many kinds, and some bare ones.
                if (path / _SUMS).exists():  # The files are as written, so the fault is elsewhere.
                    raise
        if devices.leads() and path.exists():
            aside = path.rename(path.with_name(f"{step}.damaged-{uuid.uuid4().hex[:4]}"))
            say(f"note: {fault or path} is damaged; that checkpoint is set aside as {aside.name}")
        return None

    def close(self) -> None:
        with contextlib.closing(self._orbax):
            self.wait()


@functools.cache
def _hush_orbax() -> None:
    """Hides Orbax's routine warnings, and the traceback per array that a failed save prints."""
    logging.getLogger("absl").setLevel(logging.CRITICAL)
    logging.getLogger("asyncio").addFilter(lambda record: _UNFINISHED not in record.getMessage())
    report = sys.unraisablehook  # TensorStore's writes outlive the event loop of a failed save.
    sys.unraisablehook = lambda fault: (
        None if str(fault.exc_value) == "Event loop is closed" else report(fault)
    )


def _first_damaged(path: Path) -> Path | None:
    """A file that is not as it was written. Without checksums, only JSON files can tell."""
    described = (_SUMS, "progress/metadata", "state/_METADATA", "_CHECKPOINT_METADATA")
    parsed = {}
    for name in described if (path / _SUMS).exists() else described[1:]:
        try:
            parsed[name] = dict(json.loads((path / name).read_bytes()))
        except (OSError, ValueError, TypeError):
            return path / name
    for name, expected in parsed.get(_SUMS, {}).items():
        if not (path / name).is_file() or _checksum(path / name) != expected:
            return path / name
    return None


def _checksum(path: Path) -> int:
    return zlib.crc32(path.read_bytes())

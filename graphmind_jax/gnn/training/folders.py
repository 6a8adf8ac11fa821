"""From a head's manifests to trained folders: check, describe, lock and fit."""

import contextlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from graphmind_jax.core.errors import FolderTaken, GraphMindError
from graphmind_jax.gnn import devices, storage, tracing
from graphmind_jax.gnn.config import DeviceConfig
from graphmind_jax.gnn.training import loop
from graphmind_jax.gnn.training.checkpoints import Saved
from graphmind_jax.gnn.training.task import Task
from graphmind_jax.system import files

Manifest = Any  # A head's own record, with its `config`, `data_hash` and `code`.


@dataclass(frozen=True)
class Format:
    """How one kind of head describes its folder."""

    kind: str
    file: str  # Of its manifest.
    read: Callable[[Path], Manifest]
    write: Callable[[Path, Manifest], None]  # All but the weights. It may find them written.
    inputs: tuple[str, ...] = ("data_hash",)  # The manifest's fields that identify its data.

    def begun(self, out: Path) -> Manifest | None:
        """The manifest in `out`. A folder that holds other files is refused."""
        files.check_folder(out)
        occupied = any(out.glob("[!.]*"))  # Asked first: process 0 may be writing the manifest now.
        if (out / self.file).exists():
            return self.read(out)
        if occupied:
            raise GraphMindError(f"--out={out} holds other files: choose a new folder")
        return None


def train(
    form: Format,
    manifests: Mapping[Path, Manifest],
    task_for: Callable[[Any], Task],
    hardware: DeviceConfig,
    mesh: Any,
    saved: Saved | None = None,
    group: Callable[[Any], object] = lambda config: None,
) -> list[loop.Trained]:
    """Trains a network into each folder, or resumes the run that is there.

    `task_for(config)` is slow, so every folder is checked first. Configs of one `group` train
    together, and the groups in turn.
    """
    begun = {out: before for out in manifests if (before := form.begun(out))}
    for out, before in begun.items():
        _check_resumable(out, _changes(form, before, manifests[out]))
    ended: dict[Path, loop.Trained] = {}
    for key in dict.fromkeys(group(each.config) for each in manifests.values()):
        own = {out: each for out, each in manifests.items() if group(each.config) == key}
        members = [
            loop.Member(task_for(each.config), each.config, out) for out, each in own.items()
        ]
        for member, (out, each) in zip(members, own.items(), strict=True):
            own[out] = replace(
                each, code=tracing.with_params(each.code, each.config, member.task.init)
            )
            if out in begun:
                _check_resumable(out, tracing.changes(begun[out].code, own[out].code))
        with contextlib.ExitStack() as stack:
            for out, each in own.items() if devices.leads() else ():
                stack.enter_context(files.locked(out))
                form.write(out, each)
            ended |= zip(own, loop.fit(members, hardware, mesh, saved), strict=True)
    return [ended[out] for out in manifests]


def describe(form: Format, manifest: Manifest, out: Path) -> None:
    """Readies `out` for weights that a user's own loop has trained."""
    if (before := form.begun(out)) and _changes(form, before, manifest):
        raise GraphMindError(f"{out} holds another {form.kind}: save to a new folder")
    form.write(out, manifest)


def _changes(form: Format, before: Manifest, now: Manifest) -> list[str]:
    """The flags, with their earlier values, and all else in which two runs differ."""
    old, new = vars(before.config), vars(now.config)
    if old.keys() != new.keys():
        return ["another --preset"]
    changes = [f"--{name}={value}" for name, value in old.items() if value != new[name]]
    if any(vars(before)[name] != vars(now)[name] for name in form.inputs):
        changes.append("other prepared data or --init_from")
    return changes or tracing.changes(before.code, now.code)


def _check_resumable(out: Path, changes: list[str]) -> None:
    if changes:
        raise FolderTaken(
            f"{out} holds a run with {', '.join(changes)}: use the same settings to resume it, "
            "or choose another --out"
        )
    if (out / storage.WEIGHTS).exists() and not (out / storage.CHECKPOINTS).exists():
        raise GraphMindError(f"{out} holds weights without checkpoints: change --out")

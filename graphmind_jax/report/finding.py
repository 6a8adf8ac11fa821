"""From the folders that a user names to the stored folders at or below them."""

import os
from collections.abc import Iterable
from pathlib import Path

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.paths import user_path

Place = str | os.PathLike[str]
Folders = Place | Iterable[Place]


def paths_of(folders: Folders) -> list[Path]:
    several = [folders] if isinstance(folders, str | os.PathLike) else folders
    return [user_path(each) for each in several]


def find(folders: Folders, *manifests: str) -> list[tuple[Path, Path]]:
    """Each folder that has one of these files, once, after the given folder that holds it."""
    if not (given := paths_of(folders)):
        raise GraphMindError("name at least one run folder: graphmind report RUN_DIR... --out=FILE")
    found: dict[Path, tuple[Path, Path]] = {}
    for folder in given:
        if not folder.is_dir():
            cause = "is not a folder" if folder.exists() else "does not exist"
            raise GraphMindError(f"{folder} {cause}: name a folder that eval, score or train wrote")
        below = sorted(file.parent for name in manifests for file in folder.rglob(name))
        if not below:
            wanted = " or ".join(manifests)
            raise GraphMindError(f"{folder} holds no run: there is no {wanted} in it or below it")
        for each in below:
            found.setdefault(each.resolve(), (folder, each))
    return list(found.values())

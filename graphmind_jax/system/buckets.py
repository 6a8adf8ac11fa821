"""Folders at an address such as gs://bucket/x. Work is done on a local copy.

A bucket has no renames, appends or locks, so whole files are copied, through `etils.epath`.
"""

import atexit
import contextlib
import functools
import os
import re
import shutil
import tempfile
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.paths import is_address, user_path

_NOT_READ = ("checkpoints", "tensorboard")  # Only training needs these.


def local_copy(name: str | os.PathLike[str]) -> Path:
    """A folder to read: the one named, or a copy that lasts as long as the process."""
    return _fetched(str(name)) if is_address(name) else user_path(name)


class Mirror:
    """A new local folder that stands for `address`."""

    def __init__(self, address: str) -> None:
        from etils import epath

        self.address = re.sub(r":/+", "://", address, count=1).rstrip("/")
        if not self.address.startswith(("gs://", "s3://", "az://")):
            raise GraphMindError(f"{address} is neither a folder nor in gs://, s3:// or az://")
        self.folder = Path(tempfile.mkdtemp(prefix="graphmind-"))
        self._remove = atexit.register(functools.partial(shutil.rmtree, self.folder, True))
        self._root = epath.Path(self.address)
        self._copied: dict[Path, tuple[int, int]] = {}

    def names(self) -> list[str]:
        """What lies directly under the address."""
        with self._reaching():
            return _names_in(self._root) if self._root.exists() else []

    def pull(self, skipped: Collection[str] = ()) -> None:
        waiting = [Path(name) for name in self.names() if name not in skipped]
        with self._reaching():
            for name in waiting:
                if (remote := self._remote(name)).is_dir():
                    waiting += [name / each for each in _names_in(remote)]
                else:
                    (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
                    (self.folder / name).write_bytes(remote.read_bytes())
        self._copied = self._stamps()

    def push(self, first: Collection[str] = ()) -> None:
        """Sends what changed, and only then deletes what is gone, so a cut loses no checkpoint.

        After the files named `first` goes the top level: weights must be as new as the checkpoint
        that names them best. If it fails, the local folder outlasts the process.
        """
        now = self._stamps()
        _fetched.cache_clear()
        try:
            with self._reaching():
                for name in sorted(now, key=lambda name: (str(name) not in first, len(name.parts))):
                    if now[name] != self._copied.get(name):
                        self._remote(name).write_bytes((self.folder / name).read_bytes())
                for name in self._copied.keys() - now.keys():
                    self._remote(name).unlink(missing_ok=True)
        except GraphMindError as error:
            atexit.unregister(self._remove)
            raise GraphMindError(f"{error}; what is not sent is kept in {self.folder}") from error
        self._copied = now

    def _remote(self, name: Path) -> Any:
        return self._root / name.as_posix()

    def _stamps(self) -> dict[Path, tuple[int, int]]:
        found = (path for path in self.folder.rglob("[!.]*") if path.is_file())
        stats = ((path.relative_to(self.folder), path.stat()) for path in found)
        return {name: (stat.st_size, stat.st_mtime_ns) for name, stat in stats}

    @contextlib.contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Each store's library has errors of its own.
            raise GraphMindError(f"cannot use {self.address}: {error!r}") from error


def _names_in(folder: Any) -> list[str]:
    """A store may list a folder's own placeholder, and lets an object have any name."""
    return [each.name for each in folder.iterdir() if each != folder and each.name != ".."]


@functools.cache
def _fetched(address: str) -> Path:
    mirror = Mirror(address)
    mirror.pull(_NOT_READ)
    if not any(mirror.folder.iterdir()):
        raise GraphMindError(f"{address} does not exist, or is empty")
    return mirror.folder

"""Folders at an address such as gs://bucket/x. Work is done on a local copy.

A bucket has no renames, appends or locks, so whole files are copied, through fsspec.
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
from graphmind_jax.system.files import needing_room

_NOT_READ = ("checkpoints", "tensorboard")  # Only training needs these.
# Each store's options. A zonal bucket would leave an object open for appends.
_STORES: dict[str, dict[str, Any]] = {"gs": {"finalize_on_close": True}, "s3": {}, "az": {}}


def local_copy(name: str | os.PathLike[str]) -> Path:
    """A folder to read: the one named, or a copy of what is at the address now."""
    if not is_address(name):
        return user_path(name)
    mirror = Mirror(str(name))
    if not (listing := mirror.listing(_NOT_READ)):
        raise GraphMindError(f"{mirror.address} does not exist, or is empty")
    return _fetched(mirror.address, repr(listing))


class Mirror:
    """A new local folder that stands for `address`."""

    def __init__(self, address: str) -> None:
        import fsspec

        self.address = re.sub(r":/+", "://", address, count=1).rstrip("/")
        scheme, _, self._root = self.address.partition("://")
        if scheme not in _STORES:
            raise GraphMindError(f"{address} is neither a folder nor in gs://, s3:// or az://")
        with self._reaching():  # A cached listing would miss what others have written since.
            self._store = fsspec.filesystem(scheme, use_listings_cache=False, **_STORES[scheme])
        self._copied: dict[Path, tuple[int, int]] = {}

    @functools.cached_property
    def folder(self) -> Path:
        folder = Path(tempfile.mkdtemp(prefix="graphmind-"))
        self._remove = atexit.register(functools.partial(shutil.rmtree, folder, True))
        return folder

    def names(self) -> list[str]:
        """What lies directly under the address."""
        return sorted({name.parts[0] for name in self.listing()})

    def listing(self, skipped: Collection[str] = ()) -> dict[Path, Any]:
        """The store's record of each file. Objects that only mark a folder are not files."""
        with self._reaching():
            objects = self._store.find(self._root, detail=True)
        found = {}
        for key, record in sorted(objects.items()):
            inside, parts = key.startswith(f"{self._root}/"), key[len(self._root) + 1 :].split("/")
            # An object may have any name. One that is hidden or leads out of the copy is not ours.
            if inside and all(re.fullmatch(r"[^.\\:][^\\:]*", part) for part in parts):
                found[Path(*parts)] = record
        folders = {parent for name in found for parent in name.parents}
        wanted = (name for name in found if name not in folders and name.parts[0] not in skipped)
        return {name: found[name] for name in wanted}

    def pull(self, skipped: Collection[str] = ()) -> None:
        for name in self.listing(skipped):
            with self._reaching():
                content = self._store.cat_file(self._remote(name))
            with needing_room(self.folder):
                (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
                (self.folder / name).write_bytes(content)
        self._copied = self._stamps()

    def push(self, first: Collection[str] = ()) -> None:
        """Sends what changed, and only then deletes what is gone, so that no checkpoint is lost.

        The files named `first` are sent first, and then the top level, because the weights must be
        as new as the checkpoint that calls them the best. If it fails, the local folder outlasts
        the process.
        """
        now = self._stamps()
        try:
            with self._reaching():
                for name in sorted(now, key=lambda name: (str(name) not in first, len(name.parts))):
                    if now[name] != self._copied.get(name):
                        self._store.pipe_file(self._remote(name), (self.folder / name).read_bytes())
                for name in self._copied.keys() - now.keys():
                    with contextlib.suppress(FileNotFoundError):
                        self._store.rm_file(self._remote(name))
        except GraphMindError as error:
            atexit.unregister(self._remove)
            raise GraphMindError(f"{error}; what is not sent is kept in {self.folder}") from error
        self._copied = now

    def _remote(self, name: Path) -> str:
        return f"{self._root}/{name.as_posix()}"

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


@functools.cache
def _fetched(address: str, listing: str) -> Path:
    """A copy lasts as long as the process, and serves for as long as the listing is the same."""
    mirror = Mirror(address)
    mirror.pull(_NOT_READ)
    return mirror.folder

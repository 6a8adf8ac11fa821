"""The reply cache: one SQLite file that any number of processes on a machine can share."""

import contextlib
import json
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.files import check_version
from graphmind_jax.llm.calls import Served

_VERSION = 1
_BUSY_SECONDS = 300


class ReplyCache:
    """Each reply is committed as it arrives, so a killed process loses none."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._path = folder / "replies.sqlite"
        # SQLite does not wait its turn when two processes switch a new file to WAL.
        with self._explained(), FileLock(folder / "replies.lock"):
            self._db = sqlite3.connect(
                self._path, _BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
            try:
                self._prepare()
            except BaseException:
                self._db.close()
                raise

    def get(self, key: str) -> Served | None:
        with self._explained():
            row = self._db.execute("SELECT reply FROM replies WHERE key = ?", (key,)).fetchone()
        return None if row is None else Served.from_json(json.loads(row[0]))

    def put(self, key: str, served: Served) -> Served:
        """Returns what the cache now holds, which is another process's reply if that came first."""
        with self._explained():
            row = (key, json.dumps(served.to_json()))
            added = self._db.execute("INSERT OR IGNORE INTO replies VALUES (?, ?)", row).rowcount
        return served if added else self.get(key) or served

    def close(self) -> None:
        self._db.close()

    def _prepare(self) -> None:
        (found,) = self._db.execute("PRAGMA user_version").fetchone()
        check_version(self._path, found, _VERSION)
        self._db.execute("PRAGMA journal_mode = WAL")
        self._db.execute("PRAGMA synchronous = NORMAL")
        if not found:
            self._db.execute(
                "CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, reply TEXT)"
            )
            self._db.execute(f"PRAGMA user_version = {_VERSION}")

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            passing = isinstance(error, sqlite3.OperationalError)
            cure = "is the disk full or read-only?" if passing else "move it away to start afresh"
            raise GraphMindError(f"reply cache {self._path}: {error}; {cure}") from None

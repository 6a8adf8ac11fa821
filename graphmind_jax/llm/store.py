"""Keys and values in one SQLite file, for any number of threads and processes."""

import contextlib
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from filelock import FileLock

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.system.files import check_version

_VERSION = 1
_BUSY_SECONDS = 300
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


class Store:
    """A key keeps its first value. Each write is committed, so a killed process loses none.

    Args:
      name: what messages call the file.
      table: its one table, and `column` the values' column.
      pragma: how the file is kept.
    """

    def __init__(self, path: Path, name: str, table: str, column: str, pragma: str) -> None:
        self._path, self._name = path, name
        self._table, self._column, self._pragma = table, column, pragma
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None

    def read(self, keys: Iterable[Any]) -> list[Any]:
        """Each key's value, or None. The file is opened at its first use."""
        query = f"SELECT {self._column} FROM {self._table} WHERE key = ?"
        with self._transaction() as database:
            rows = [database.execute(query, (key,)).fetchone() for key in keys]
        return [row[0] if row else None for row in rows]

    def add(self, values: Mapping[Any, Any]) -> int:
        """Returns how many of the keys were new."""
        statement = f"INSERT OR IGNORE INTO {self._table} VALUES (?, ?)"
        with self._transaction() as database:
            return database.executemany(statement, values.items()).rowcount

    def damaged(self, cause: object) -> GraphMindError:
        return GraphMindError(
            f"the {self._name} {self._path} is damaged ({cause}); move it away to start afresh"
        )

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()

    __del__ = close

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock:
                self._connection = self._connection or self._connect()
                with self._connection:
                    yield self._connection
        except (sqlite3.Error, OSError) as error:
            code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR)
            if isinstance(error, sqlite3.Error) and code & 0xFF in _DAMAGED:
                raise self.damaged(error) from None
            raise GraphMindError(
                f"cannot use the {self._name} {self._path} ({error}); is the disk full or "
                "read-only? Fix that, or choose another --cache_dir"
            ) from None

    def _connect(self) -> sqlite3.Connection:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        # SQLite does not wait its turn when two processes switch a new file to WAL.
        with FileLock(self._path.with_suffix(".lock")), contextlib.ExitStack() as undo:
            database = sqlite3.connect(self._path, _BUSY_SECONDS, check_same_thread=False)
            undo.callback(database.close)
            (found,) = database.execute("PRAGMA user_version").fetchone()
            check_version(self._path, found, _VERSION)
            database.executescript(f"PRAGMA {self._pragma}; PRAGMA synchronous = NORMAL")
            if not found:
                columns = f"key PRIMARY KEY, {self._column}"
                database.execute(f"CREATE TABLE IF NOT EXISTS {self._table} ({columns})")
                database.execute(f"PRAGMA user_version = {_VERSION}")
            undo.pop_all()
        return database

"""Embeddings on disk, shared between threads, processes and runs."""

import contextlib
import hashlib
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from graphmind_jax.core.errors import GraphMindError

VERSION = 1  # In the file's name, so that releases with different formats can share a folder.
_BUSY_SECONDS = 60.0


class EmbeddingCache:
    """The stored vectors of one vector space, as bytes. The file is opened on first use."""

    def __init__(self, folder: Path, space: str) -> None:
        self._path = folder / f"embeddings-v{VERSION}.sqlite"
        self._space = space
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None

    def read(self, texts: Iterable[str]) -> dict[str, bytes]:
        """The vectors of those texts that have one."""
        query = "SELECT vector FROM embeddings WHERE key = ?"
        with self._transaction() as database:
            rows = {text: database.execute(query, (self._key(text),)).fetchone() for text in texts}
        return {text: row[0] for text, row in rows.items() if row}

    def write(self, vectors: Mapping[str, bytes]) -> None:
        rows = [(self._key(text), vector) for text, vector in vectors.items()]
        with self._transaction() as database:
            database.executemany("INSERT OR IGNORE INTO embeddings VALUES (?, ?)", rows)

    def __del__(self) -> None:
        if self._connection is not None:
            self._connection.close()

    def _key(self, text: str) -> bytes:
        content = f"{self._space}\0{text}".encode(errors="backslashreplace")
        return hashlib.blake2b(content, digest_size=16).digest()

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock:
                self._connection = self._connection or self._connect()
                with self._connection:
                    yield self._connection
        except sqlite3.Error as error:
            raise GraphMindError(
                f"cannot use the embedding cache {self._path} ({error}): "
                "free some space, delete the file, or choose another --cache_dir"
            ) from None

    def _connect(self) -> sqlite3.Connection:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        # The default journal, unlike WAL, also works on the network drives of a cluster.
        connection = sqlite3.connect(self._path, timeout=_BUSY_SECONDS, check_same_thread=False)
        connection.execute("PRAGMA page_size = 32768")  # Wastes less around rows of 1.5 KB.
        connection.execute("CREATE TABLE IF NOT EXISTS embeddings (key BLOB PRIMARY KEY, vector)")
        return connection

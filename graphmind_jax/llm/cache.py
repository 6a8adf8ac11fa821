"""The reply cache, which any number of processes on a machine can share."""

import json
from pathlib import Path

from graphmind_jax.llm.calls import DAMAGE, Served
from graphmind_jax.llm.store import Store


class ReplyCache:
    def __init__(self, folder: Path) -> None:
        path = folder / "replies.sqlite"
        # A write-ahead log commits each reply without waiting for the disk.
        self._store = Store(path, "reply cache", "replies", "reply", "journal_mode = WAL")
        self._store.read(())  # A bad file is refused before a model is fetched.

    def get(self, key: str) -> Served | None:
        (text,) = self._store.read([key])
        try:
            return None if text is None else Served.from_json(json.loads(text))
        except DAMAGE:
            raise self._store.damaged("a reply cannot be read") from None

    def put(self, key: str, served: Served) -> Served:
        """Returns what the cache now holds, which is another process's reply if that came first."""
        added = self._store.add({key: json.dumps(served.to_json())})
        return served if added else self.get(key) or served

    def close(self) -> None:
        self._store.close()

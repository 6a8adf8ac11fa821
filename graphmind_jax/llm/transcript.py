"""Replies kept beside the work that they shaped, which then outlives its cache and its server."""

from pathlib import Path

from graphmind_jax.core import journal
from graphmind_jax.core.files import check_version
from graphmind_jax.llm.calls import Served

_VERSION = 1


class Transcript:
    """With `overflows`, a prompt that once did not fit is not tried on a larger window either."""

    def __init__(self, path: Path, *, overflows: bool) -> None:
        self._journal = journal.Journal(path)
        self._overflows = overflows
        self._replies: dict[str, Served] = {}
        for _, line in journal.scan(path):
            check_version(path, line["version"], _VERSION)
            self._replies[line["key"]] = Served.from_json(line["reply"])

    def get(self, key: str) -> Served | None:
        return self._replies.get(key)

    def put(self, key: str, served: Served) -> None:
        if key not in self._replies and (self._overflows or served.finish != "overflow"):
            self._journal.append({"version": _VERSION, "key": key, "reply": served.to_json()})
            self._replies[key] = served

    def close(self) -> None:
        self._journal.close()

"""What makes a `prepare` folder safe to resume: its settings, and its model's replies."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.machine import Method
from graphmind_jax.llm.calls import Cost
from graphmind_jax.llm.transcript import Transcript
from graphmind_jax.runs.departures import departures
from graphmind_jax.runs.resuming import refuse_changes
from graphmind_jax.runtime.driver import Driver
from graphmind_jax.system import journal
from graphmind_jax.system.files import read_json, write_json
from graphmind_jax.system.progress import say
from graphmind_jax.theorems import prepared

_VERSION = 1
_SETTINGS, _REPLIES = "settings.json", "replies.jsonl"


def bind(folder: Path, settings: Mapping[str, Any]) -> None:
    """Records the folder's settings, or raises if work that cannot be redone would be lost."""
    path, finished = folder / _SETTINGS, prepared.finished_record(folder)
    replies = _count_replies(folder / _REPLIES)
    if finished is not None and not path.exists():
        raise GraphMindError(
            f"{path} is missing, so nothing shows that this command made the folder's proofs: "
            "choose another --out"
        )
    if path.exists() and (finished is not None or replies):
        begun = read_json(path, _VERSION)
        if not all(isinstance(begun.get(key), dict) for key in ("flags", "selection")):
            raise GraphMindError(f"{path} is damaged: choose another --out")
        if finished is not None:  # Editing the library and labelling anew is the intended use.
            begun["flags"].pop("library", None)
        refuse_changes(folder, begun, settings)
    if finished and replies < (needed := _replies_behind(finished)):
        raise GraphMindError(
            f"{folder / _REPLIES} has {replies:,} of the {needed:,} replies behind the folder's "
            "chains, which new replies would replace: restore it, or choose another --out"
        )
    write_json(path, settings, _VERSION)


def _count_replies(path: Path) -> int:
    """The journal's intact replies. Other lines are reported."""
    records = [record for _, record in journal.scan(path)]
    if not all({"version", "key", "reply"} <= record.keys() for record in records):
        raise GraphMindError(f"{path} is damaged: delete each line that has no key or no reply")
    if path.exists():
        with path.open("rb") as file:
            if damaged := sum(not line.isspace() for line in file) - len(records):
                say(f"note: {path} has {damaged:,} damaged line(s), which hold no reply")
    return len(records)


def _replies_behind(record: Mapping[str, Any]) -> int:
    """The first release counted calls only, and journalled none that was rejected or too long."""
    unkept = record.get("rejected_requests", 0) + record.get("verdicts", {}).get("truncated", 0)
    return record.get("replies", record.get("calls", 0) - unkept)


class Stages:
    """Runs the annotator's stages. A request that is rejected for good counts as a refusal."""

    def __init__(self, driver: Driver, folder: Path) -> None:
        self._driver = driver
        self._path = folder / _REPLIES
        self._transcript = Transcript(self._path, overflows=False)
        self._cost = Cost()
        self._events: Counter[str] = Counter()
        self._rejections: list[str] = []

    def run(self, label: str, method: Method[Any, Any], items: Sequence[Any]) -> list[Any]:
        with self._driver.keeping(self._transcript, forgiving=True):
            finished = self._driver.run(method, items, label)
        for each in finished:
            self._cost += each.cost
            self._events.update(event for call in each.calls for event in call.events)
            self._rejections += [call.rejection for call in each.calls if call.rejection]
        if self._rejections and len(self._rejections) == self._cost.calls:
            raise GraphMindError(f"the endpoint rejects every request ({self._rejections[0]})")
        return [each.value for each in finished]

    def record(self) -> dict[str, Any]:
        return {
            **self._cost.to_json(),
            **departures(self._events),
            "replies": sum(1 for _ in journal.scan(self._path)),
            "rejected_requests": len(self._rejections),
            "first_rejection": next(iter(self._rejections), None),
        }

"""What makes a `prepare` folder safe to resume: its settings, and its model's replies."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from graphmind_jax.core import journal
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.files import read_json, write_json
from graphmind_jax.core.machine import Method
from graphmind_jax.llm.calls import Cost
from graphmind_jax.llm.transcript import Transcript
from graphmind_jax.runs import folder as runs
from graphmind_jax.runtime.driver import Driver
from graphmind_jax.theorems import prepared

_VERSION = 1
_SETTINGS, _REPLIES = "settings.json", "replies.jsonl"


def bind(folder: Path, settings: Mapping[str, Any]) -> None:
    """Records a claimed folder's settings, or refuses if it holds work done with others."""
    path, complete = folder / _SETTINGS, prepared.is_complete(folder)
    if path.exists() and (complete or any(journal.scan(folder / _REPLIES))):
        begun = read_json(path, _VERSION)
        if complete:  # Editing the library and labelling the chains anew is the intended use.
            begun["flags"].pop("library", None)
        runs.refuse_changes(folder, begun, settings)
    write_json(path, settings, _VERSION)


class Stages:
    """Runs the annotator's stages. A request that is rejected for good counts as a refusal."""

    def __init__(self, driver: Driver, folder: Path) -> None:
        self._driver = driver
        self._transcript = Transcript(folder / _REPLIES, overflows=False)
        self._cost = Cost()
        self._rejections: list[str] = []

    def run(self, label: str, method: Method[Any, Any], items: Sequence[Any]) -> list[Any]:
        with self._driver.keeping(self._transcript, forgiving=True):
            finished = self._driver.run(method, items, label)
        for each in finished:
            self._cost += each.cost
            self._rejections += [call.rejection for call in each.calls if call.rejection]
        if self._rejections and len(self._rejections) == self._cost.calls:
            raise GraphMindError(f"the endpoint rejects every request ({self._rejections[0]})")
        return [each.value for each in finished]

    def record(self) -> dict[str, Any]:
        return {
            **self._cost.to_json(),
            "rejected_requests": len(self._rejections),
            "first_rejection": next(iter(self._rejections), None),
        }

"""Run folders: one writer at a time, resumable after a cut at any point, and their reader.

results.jsonl and traces.jsonl grow in the order in which problems end, and are rewritten in input
order when the process stops. A problem is done once it has an intact line in each.
"""

import contextlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from graphmind_jax.core import journal
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.files import atomic, locked, read_json, write_json
from graphmind_jax.core.problem import Outcome
from graphmind_jax.llm.redaction import public_flags

VERSION = 1
RUN, RESULTS, TRACES = "run.json", "results.jsonl", "traces.jsonl"
SUMMARY, LEDGER, SETUP = "summary.json", "ledger.jsonl", "setup.jsonl"

# What a resumed run must share with its start, besides `flags`, and how to name a change.
_FIXED_FLAGS = {"method": "method", "dataset": "dataset", "model_id": "model", "shard": "shard"}
_FIXED_INPUTS = {
    "data_hash": "the data (its problems or their answers)",
    "train_hash": "the training problems",
    "selector_hash": "the selector",
}


@dataclass(frozen=True)
class Run:
    """A run folder as read, finished or not."""

    folder: Path
    manifest: Mapping[str, Any]  # run.json
    results: tuple[Mapping[str, Any], ...]  # The latest line of each problem, in input order.
    summary: Mapping[str, Any] | None  # None while the run is going, or if it was killed.

    def traces(self) -> Iterator[dict[str, Any]]:
        """The traces of `results`, read one at a time."""
        path = self.folder / TRACES
        for line in _lines(path, _offsets(path), [row["id"] for row in self.results]):
            yield json.loads(line)


def read_run(folder: Path) -> Run:
    manifest = read_json(folder / RUN, VERSION)
    rows = {row["id"]: row for _, row in journal.scan(folder / RESULTS) if "id" in row}
    order = {name: place for place, name in enumerate(manifest.get("problem_ids", ()))}
    results = sorted(rows.values(), key=lambda row: order.get(row["id"], len(order)))
    summary = read_json(folder / SUMMARY, VERSION) if (folder / SUMMARY).exists() else None
    return Run(folder, manifest, tuple(results), summary)


class RunFolder:
    """The writer. Made by `open_run`, which holds the folder's lock."""

    def __init__(self, path: Path, manifest: Mapping[str, Any], ids: Sequence[str]) -> None:
        self.path = path
        self.manifest = manifest
        self._ids = ids
        self._traces, self._results = (
            journal.Journal(path / TRACES),
            journal.Journal(path / RESULTS),
        )

    def note(self, **fields: Any) -> None:
        """Adds to run.json."""
        if any(self.manifest.get(name) != value for name, value in fields.items()):
            self.manifest = {**self.manifest, **fields}
            write_json(self.path / RUN, self.manifest, VERSION)

    def add(self, row: Mapping[str, Any], trace: Mapping[str, Any]) -> None:
        self._traces.append(trace)
        self._results.append(row)

    def close(self) -> None:
        self._traces.close()
        self._results.close()

    def tidy(self) -> None:
        """Leaves one intact line a problem in each file, in input order."""
        self.close()
        offsets = {name: _offsets(self.path / name) for name in (TRACES, RESULTS)}
        ids = [each for each in self._ids if all(each in found for found in offsets.values())]
        for name, found in offsets.items():
            path = self.path / name
            size = sum(map(len, _lines(path, found, ids)))
            places = [found[each] for each in ids]
            if not path.exists() or path.stat().st_size != size or places != sorted(places):
                with atomic(path) as scratch, scratch.open("wb") as file:
                    file.writelines(_lines(path, found, ids))

    def rows(self) -> Iterator[dict[str, Any]]:
        """The lines of results.jsonl, one at a time, so that a long run needs no more memory."""
        return (row for _, row in journal.scan(self.path / RESULTS))

    def summarize(self, summary: Mapping[str, Any] | None) -> None:
        """Writes summary.json, or with None removes one that is about to be out of date."""
        if summary is None:
            (self.path / SUMMARY).unlink(missing_ok=True)
        else:
            write_json(self.path / SUMMARY, summary, VERSION)


@contextlib.contextmanager
def open_run(
    path: Path, manifest: Mapping[str, Any], ids: Sequence[str], *, replace: bool = False
) -> Iterator[RunFolder]:
    """Starts or resumes the run that `manifest` describes, on the problems `ids`.

    With `replace`, for results that cost nothing, an earlier run of the same method gives way.
    """
    with locked(path):
        earlier = read_json(path / RUN, VERSION) if replace and (path / RUN).exists() else {}
        begun = (
            None if earlier.get("method") == manifest["method"] else check_resumable(path, manifest)
        )
        for stale in path.glob(".*.partial.*"):
            stale.unlink()
        if begun is None:
            for name in (SUMMARY, RESULTS, TRACES):
                (path / name).unlink(missing_ok=True)
            write_json(path / RUN, manifest, VERSION)
        with contextlib.closing(RunFolder(path, begun or manifest, ids)) as folder:
            if flags := folder.manifest.get("flags"):
                folder.note(flags=public_flags(flags))  # An older run.json may hold them whole.
            yield folder


def check_resumable(path: Path, manifest: Mapping[str, Any]) -> dict[str, Any] | None:
    """The manifest of the run that `path` holds, if it has any result. Refuses another run's."""
    if not (path / RUN).exists():
        if found := [name for name in (RESULTS, TRACES, SUMMARY) if (path / name).exists()]:
            raise GraphMindError(f"{path} holds a {found[0]} but no {RUN}: choose another --out")
        return None
    begun = read_json(path / RUN, VERSION)
    if all(row.get("outcome") == Outcome.ERROR for _, row in journal.scan(path / RESULTS)):
        return None  # A first try that failed, say on a mistyped model, binds nobody.
    refuse_changes(path, begun, manifest)
    return begun


def refuse_changes(path: Path, begun: Mapping[str, Any], now: Mapping[str, Any]) -> None:
    """Raises if the work in `path` was begun with other flags or data."""
    if changes := differences(begun, json.loads(json.dumps(now))):
        raise GraphMindError(
            f"{path} holds a different run: {'; '.join(changes)}. Restore that, or choose another"
            " --out (replies already paid for are reused)"
        )


def differences(begun: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    """What changed between two manifests that would change the results."""

    def changed(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
        # A flag that only one of them has was added or removed by an upgrade.
        names = [name for name in new if name in old and old[name] != new[name]]
        return [f"--{name} was {_shown(old[name])}, now {_shown(new[name])}" for name in names]

    def settings(manifest: Mapping[str, Any]) -> dict[str, Any]:
        named = {flag: manifest.get(key) for key, flag in _FIXED_FLAGS.items()}
        return named | public_flags(manifest.get("flags", {}))

    changes = changed(settings(begun), settings(now))
    if begun.get("data_hash") != now["data_hash"]:
        changes += changed(begun.get("selection", {}), now["selection"])
    return changes or [
        f"{name} changed" for key, name in _FIXED_INPUTS.items() if begun.get(key) != now.get(key)
    ]


def _shown(value: Any) -> str:
    if isinstance(value, Mapping):  # A shard.
        return f"{value['index']}/{value['count']}"
    return "unset" if value is None else ",".join(value) if isinstance(value, list) else str(value)


def _offsets(path: Path) -> dict[str, int]:
    """Where the latest line of each problem starts."""
    return {record["id"]: offset for offset, record in journal.scan(path) if "id" in record}


def _lines(path: Path, offsets: Mapping[str, int], ids: Sequence[str]) -> Iterator[bytes]:
    if not offsets:
        return
    with path.open("rb") as file:
        for name in ids:
            if name in offsets:
                file.seek(offsets[name])
                yield file.readline().removesuffix(b"\n") + b"\n"

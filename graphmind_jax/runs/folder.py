"""A run folder's files, and their reader, which names any that is damaged.

results.jsonl and traces.jsonl grow in the order in which problems end, and are rewritten in input
order when the process stops. A problem is done once it has an intact line in results.jsonl.
"""

import json
import os
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.paths import user_path
from graphmind_jax.runs import fields
from graphmind_jax.system import journal
from graphmind_jax.system.files import read_json

if TYPE_CHECKING:
    import pandas

VERSION = 1
RUN, RESULTS, TRACES = "run.json", "results.jsonl", "traces.jsonl"
SUMMARY, LEDGER, SETUP = "summary.json", "ledger.jsonl", "setup.jsonl"
FILES = (RUN, RESULTS, TRACES, SUMMARY, LEDGER, SETUP)


@dataclass(frozen=True)
class Run:
    """A run folder as read, finished or not."""

    folder: Path
    manifest: Mapping[str, Any]  # run.json
    results: tuple[Mapping[str, Any], ...]  # The latest line of each problem, in input order.
    summary: Mapping[str, Any] | None  # None while the run is going, or if it was killed.

    def __getitem__(self, name: str) -> Any:
        """A figure of the summary, such as `run["accuracy"]`."""
        return (self.summary or {})[name]

    def traces(self) -> Iterator[dict[str, Any]]:
        """The traces of `results`, read one at a time."""
        path = self.folder / TRACES
        for line in lines_at(path, offsets(path), [row["id"] for row in self.results]):
            trace = json.loads(line)
            fields.check(trace, fields.TRACE, f"{path}: problem {trace['id']!r}")
            yield trace

    def to_frame(self) -> "pandas.DataFrame":
        """A row a problem. The dataset's own columns follow, as `columns.NAME` if NAME is taken."""
        import pandas

        frame = pandas.DataFrame(list(self.results)).drop(columns="columns", errors="ignore")
        own = pandas.DataFrame([row.get("columns", {}) for row in self.results])
        return frame.join(own.rename(columns=lambda n: f"columns.{n}" if n in frame else n))


def read_run(folder: str | os.PathLike[str]) -> Run:
    folder = user_path(folder)
    # The summary first: a run that ends meanwhile must not seem to have lost results.
    manifest, summary = read_manifest(folder), read_summary(folder)
    rows = {row["id"]: row for row in read_rows(folder)}
    if loss := lost_results(folder, summary, len(rows)):
        raise GraphMindError(f"{loss}: restore it, or repeat the command that wrote it")
    order = {name: place for place, name in enumerate(manifest.get("problem_ids", ()))}
    results = sorted(rows.values(), key=lambda row: order.get(row["id"], len(order)))
    return Run(folder, manifest, tuple(results), summary)


def read_manifest(folder: Path) -> dict[str, Any]:
    manifest = read_json(folder / RUN, VERSION)
    if not all(isinstance(manifest.get(key), str) for key in ("method", "dataset")):
        raise GraphMindError(f"{folder / RUN} names no method or no dataset")
    fields.check(manifest, fields.MANIFEST, str(folder / RUN))
    return manifest


def read_summary(folder: Path) -> dict[str, Any] | None:
    if not (folder / SUMMARY).exists():
        return None
    summary = read_json(folder / SUMMARY, VERSION)
    fields.check(summary, fields.SUMMARY, str(folder / SUMMARY))
    return summary


def read_rows(folder: Path) -> Iterator[dict[str, Any]]:
    """The intact lines of results.jsonl, one at a time, so that a long run needs no more memory."""
    for _, row in journal.scan(folder / RESULTS):
        fields.check_result(row, f"{folder / RESULTS}: problem {row.get('id')!r}")
        yield row


def lost_results(folder: Path, summary: Mapping[str, Any] | None, found: int) -> str | None:
    """A file truncated at a line's end is still valid, so only the summary's count reveals it."""
    counted = sum((summary or {}).get("outcomes", {}).values())
    if found >= counted:
        return None
    return f"{folder / RESULTS} is damaged, with {found:,} of the {counted:,} results in {SUMMARY}"


def offsets(path: Path) -> dict[str, int]:
    """Where the latest line of each problem starts."""
    lines = journal.scan(path)
    return {record["id"]: offset for offset, record in lines if isinstance(record.get("id"), str)}


def lines_at(path: Path, starts: Mapping[str, int], ids: Iterable[str]) -> Iterator[bytes]:
    if not starts:
        return
    with path.open("rb") as file:
        for name in ids:
            if name in starts:
                file.seek(starts[name])
                yield file.readline().removesuffix(b"\n") + b"\n"


def in_folder(out: str | Path | None, write: Callable[[str | Path], object]) -> Run:
    """The run that `write` makes in `out`, or else in a folder that lasts as long as the result."""
    if out:
        write(out)
        return read_run(out)
    scratch = tempfile.mkdtemp(prefix="graphmind-")
    try:
        write(scratch)
        run = read_run(scratch)
    except BaseException:
        shutil.rmtree(scratch)  # Its replies are in the cache.
        raise
    weakref.finalize(run, shutil.rmtree, scratch, ignore_errors=True)
    return run

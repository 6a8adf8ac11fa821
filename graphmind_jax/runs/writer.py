"""Writes a run folder: one process at a time, and resumable after any interruption."""

import contextlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.llm.calls import Cost
from graphmind_jax.llm.config import ModelConfig
from graphmind_jax.llm.meter import Meter
from graphmind_jax.llm.redaction import public_flags
from graphmind_jax.runs.folder import (
    LEDGER,
    RESULTS,
    RUN,
    SUMMARY,
    TRACES,
    VERSION,
    lines_at,
    lost_results,
    offsets,
    read_manifest,
    read_rows,
    read_summary,
)
from graphmind_jax.runs.resuming import check_resumable
from graphmind_jax.system import journal
from graphmind_jax.system.files import atomic, locked, write_json
from graphmind_jax.system.progress import say


class RunFolder:
    """Made by `open_run`, which holds the folder's lock."""

    def __init__(self, path: Path, manifest: Mapping[str, Any], ids: Sequence[str]) -> None:
        self.path = path
        self.manifest = manifest
        self._ids = ids
        self._traces = journal.Journal(path / TRACES)
        self._results = journal.Journal(path / RESULTS)

    def note(self, **fields: Any) -> None:
        """Adds to run.json."""
        if any(k not in self.manifest or self.manifest[k] != v for k, v in fields.items()):
            self.manifest = {**self.manifest, **fields}
            write_json(self.path / RUN, self.manifest, VERSION)

    def add(self, row: Mapping[str, Any], trace: Mapping[str, Any] | None = None) -> None:
        """Appends a problem's lines, which supersede any earlier ones."""
        if trace is not None:
            self._traces.append(trace)
        self._results.append(row)

    def close(self) -> None:
        self._traces.close()
        self._results.close()

    def tidy(self) -> None:
        """Leaves one intact line a problem in each file, in input order."""
        self.close()
        for path in (self.path / TRACES, self.path / RESULTS):
            starts = offsets(path)
            size = sum(map(len, lines_at(path, starts, self._ids)))
            places = [starts[each] for each in self._ids if each in starts]
            if not path.exists() or path.stat().st_size != size or places != sorted(places):
                with atomic(path) as scratch, scratch.open("wb") as file:
                    file.writelines(lines_at(path, starts, self._ids))

    def rows(self) -> Iterator[dict[str, Any]]:
        return read_rows(self.path)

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

    With `replace`, for results that cost nothing, the run starts afresh and does not resume.
    """
    with locked(path):
        if replace and (path / RUN).exists() and read_manifest(path).get("exported"):
            raise GraphMindError(f"{path} holds an exported run: choose another --out")
        begun = check_resumable(path, manifest)
        begun = None if replace else begun
        for stale in path.glob(".*.partial.*"):
            stale.unlink()
        if begun is None:
            for name in (SUMMARY, RESULTS, TRACES):
                (path / name).unlink(missing_ok=True)
            write_json(path / RUN, manifest, VERSION)
        else:
            _meet_damage(path, ids)
        with contextlib.closing(RunFolder(path, begun or manifest, ids)) as folder:
            if flags := folder.manifest.get("flags"):
                # An older run.json may hold flags whose secrets were not removed.
                folder.note(flags=public_flags(flags))
            yield folder


def _meet_damage(path: Path, ids: Sequence[str]) -> None:
    """Names each damaged file, and keeps whatever the run could not write again."""
    done = {row["id"] for row in read_rows(path)}
    if foreign := done.difference(ids):
        raise GraphMindError(f"{path / RESULTS} holds problem {min(foreign)!r} of another run")
    if untraced := done - offsets(path / TRACES).keys():
        say(
            f"Note: {path / TRACES} lacks {len(untraced):,} problems. Their results are kept. To "
            "get their traces, choose another --out (cached replies are free)."
        )
    try:
        summary = read_summary(path)
        damage = lost_results(path, summary, len(done))
    except GraphMindError as error:
        summary, damage = None, str(error)
    if summary and "paid" in summary:
        _restore_ledger(path / LEDGER, summary)
    if damage:
        kept = path / f"summary.{len(list(path.glob('summary.*.json'))) + 1}.json"
        (path / SUMMARY).rename(kept)
        say(
            f"Note: {damage}. The lost results are computed again, and the earlier summary is "
            f"now {kept.name}."
        )


def _restore_ledger(ledger: Path, summary: Mapping[str, Any]) -> None:
    """Restores payments that the ledger has lost from the summary, so that budgets still hold."""
    with contextlib.closing(Meter(ModelConfig(), ledger)) as meter:
        known, entered = vars(Cost.from_json(summary["paid"])), vars(meter.paid)
        lost = Cost(**{name: max(0, known[name] - entered[name]) for name in known})
        if lost.calls:
            say(
                f"Note: {ledger} lacks {lost.calls:,} paid calls, which are now restored from "
                f"{SUMMARY}."
            )
            meter.pay(lost)
        for event in (Counter(summary.get("endpoint_events", {})) - meter.events).elements():
            meter.count(event)

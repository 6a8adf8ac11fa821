"""Copies of runs that are fit to publish: no dataset text, no gold, no paths and no addresses."""

import json
import re
from collections.abc import Mapping
from pathlib import Path, PureWindowsPath
from typing import Any

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.paths import user_path
from graphmind_jax.report.finding import Folders, Place, find
from graphmind_jax.report.merging import checked_run
from graphmind_jax.runs.folder import RESULTS, RUN, SUMMARY, TRACES, VERSION, Run
from graphmind_jax.system import journal
from graphmind_jax.system.files import check_unread, read_json, write_json, write_text

# A list of what may stay, so that a field added to results.jsonl is private until it is named here.
_ROW_FIELDS = (
    *("id", "task", "prediction", "correct", "outcome", "paths", "calls", "prompt_tokens"),
    *("completion_tokens", "estimate", "fallbacks", "reply_events", "samples", "adaptive"),
    "proof_steps",
)
_PRIVATE_FIELDS = {"endpoints", "first_error"}
_PATH_FIELDS = {"data", "selector"}
_PATH = re.compile(r"[/~\\]|\.\.?[/\\]|[A-Za-z]:[/\\]")
_ADDRESS = re.compile(r"\w+://[^\s\"']*")


def export_runs(folders: Folders, out: Place) -> tuple[Path, ...]:
    """Copies each of `folders` into `out`, under its own name, and returns the run folders made.

    An earlier export is replaced. Any other folder in the way is refused, and nothing is written.
    """
    planned: dict[Path, Run] = {}
    for given, folder in find(folders, RUN):
        target = user_path(out) / given.resolve().name / folder.relative_to(given)
        if target in planned:
            raise GraphMindError(
                f"{planned[target].folder} and {folder} would both be exported to {target}"
            )
        if blocked := next((each for each in target.parents if each.is_file()), None):
            raise GraphMindError(f"{blocked} is a file, not a folder: choose another --export")
        if target.exists() and not _is_replaceable(target):
            raise GraphMindError(f"{target} exists and is not an export: choose another --export")
        planned[target] = checked_run(folder)
    check_unread("export", planned, [run.folder for run in planned.values()])
    for target, run in planned.items():
        write_json(target / RUN, {**portable(run.manifest), "exported": True}, VERSION)
        rows = ({key: row[key] for key in _ROW_FIELDS if key in row} for row in run.results)
        write_text(target / RESULTS, "".join(json.dumps(row) + "\n" for row in rows))
        if run.summary is None:
            (target / SUMMARY).unlink(missing_ok=True)
        else:
            write_json(target / SUMMARY, portable(run.summary), VERSION)
    return tuple(planned)


def portable(value: Any, key: str = "") -> Any:
    """A manifest or summary without addresses, and with each path cut to its last name."""
    if isinstance(value, Mapping):
        return {k: portable(each, k) for k, each in value.items() if k not in _PRIVATE_FIELDS}
    if isinstance(value, list) and key != "problem_ids":
        return [portable(each, key) for each in value]
    if not isinstance(value, str):
        return value
    if key in _PATH_FIELDS or _PATH.match(value):
        return PureWindowsPath(value).name  # Splits at either kind of slash.
    return _ADDRESS.sub("[address]", value)


def _is_replaceable(folder: Path) -> bool:
    if (folder / RUN).exists():  # With traces, an export has been resumed, and is a run again.
        is_exported = read_json(folder / RUN, VERSION).get("exported", False)
        return is_exported and next(journal.scan(folder / TRACES), None) is None
    return folder.is_dir() and not any(folder.iterdir())

"""A run's samples as a pool that `score` reads, so that they are paid for once."""

import gzip
import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.problem import Outcome
from graphmind_jax.runs.folder import TRACES, Run
from graphmind_jax.system.files import atomic

_FIELDS = {"id", "replies", "finishes", "reply_tokens", "adaptive"}
_FINISHES = {Outcome.TRUNCATED: "length", Outcome.REFUSED: "refused"}


class _Sample(NamedTuple):
    text: str
    finish: str
    tokens: int | None


def write_pool(runs: Sequence[Run], path: Path) -> int:
    """Writes a row for each problem that ended, with every run's samples, and counts the rows.

    A row holds the problem's id and the model's words. The same runs give the same bytes.
    """
    if not path.name.endswith((".jsonl", ".jsonl.gz")):
        raise GraphMindError(f"--pool must end in .jsonl or .jsonl.gz, not {path.name!r}")
    if path.exists() and not _is_exported_pool(path):
        raise GraphMindError(f"{path} exists and is not an exported pool: choose another --pool")
    rows = _rows(runs)
    if path.exists() and (lost := _lost(path, rows)):
        raise GraphMindError(
            f"{path} holds replies to {lost!r} that these runs lack: choose another --pool"
        )
    content = "".join(json.dumps(row) + "\n" for row in rows).encode()
    with atomic(path) as scratch:
        scratch.write_bytes(gzip.compress(content, mtime=0) if path.suffix == ".gz" else content)
    return len(rows)


def _rows(runs: Sequence[Run]) -> list[dict[str, Any]]:
    samples: dict[str, list[_Sample]] = defaultdict(list)
    adaptive = False
    for run in runs:
        if run.manifest.get("data_hash") != runs[0].manifest.get("data_hash"):
            raise GraphMindError(
                f"{runs[0].folder} and {run.folder} ran on different problems: export a separate "
                "pool for each"
            )
        ended = {row["id"]: row for row in run.results if row["outcome"] != Outcome.ERROR}
        found = {t["id"]: _samples(t, ended[t["id"]]) for t in run.traces() if t["id"] in ended}
        if len(found) < len(ended):
            raise GraphMindError(
                f"{run.folder / TRACES} lacks the replies to {len(ended) - len(found):,} problems:"
                " make the pool from the folder that eval wrote, not from an export"
            )
        ragged = len(set(map(len, found.values()))) > 1
        adaptive |= ragged and any("calls" in row or "adaptive" in row for row in ended.values())
        for name, each in found.items():
            samples[name] += each
    if not samples:
        raise GraphMindError("no problem has ended yet, so there is nothing to pool")
    order = dict.fromkeys([*runs[0].manifest.get("problem_ids", ()), *samples])
    return [_row(name, samples[name], adaptive) for name in order if name in samples]


def _row(name: str, samples: Sequence[_Sample], adaptive: bool) -> dict[str, Any]:
    row: dict[str, Any] = {"id": name, "replies": [each.text for each in samples]}
    row["finishes"] = [each.finish for each in samples]
    if any(each.tokens is not None for each in samples):
        row["reply_tokens"] = [each.tokens for each in samples]
    return row | ({"adaptive": True} if adaptive else {})


def _samples(trace: Mapping[str, Any], row: Mapping[str, Any]) -> list[_Sample]:
    """The texts that the method names; else its calls, a chain for each sample number."""
    details, calls = trace["details"], trace["calls"]
    numbered = defaultdict(list)
    for call in calls:
        numbered[call.get("sample", 0)].append(call)
    chains = [_joined(numbered[number]) for number in sorted(numbered)]
    known = {each.text: each for each in [*(_joined([call]) for call in calls), *chains]}
    if isinstance(details.get("samples"), list):
        texts = [str(text).strip() for text in details["samples"]]
        return [known.get(text, _Sample(text, "stop", None)) for text in texts]
    if isinstance(details.get("votes"), list) and len(details["votes"]) == len(chains):
        return chains
    text = str(details.get("solution", calls[-1]["reply"] if calls else "")).strip()
    return [known.get(text, _Sample(text, _FINISHES.get(row["outcome"], "stop"), None))]


def _joined(calls: Sequence[Mapping[str, Any]]) -> _Sample:
    tokens = [call["completion_tokens"] for call in calls]
    text = "\n".join(call["reply"].strip() for call in calls).strip()
    return _Sample(text, calls[-1]["finish"], None if None in tokens else sum(tokens))


def _stored(path: Path) -> list[Any]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
        return list(map(json.loads, file))


def _is_exported_pool(path: Path) -> bool:
    try:
        return all({"id", "replies", "finishes"} <= row.keys() <= _FIELDS for row in _stored(path))
    except (OSError, EOFError, ValueError, AttributeError):
        return False


def _lost(path: Path, rows: Sequence[Mapping[str, Any]]) -> str | None:
    """A problem whose stored replies the new rows would drop. The file may be their last copy."""
    kept = {row["id"]: row["replies"] for row in rows}
    for old in _stored(path):
        if any(reply not in kept.get(old["id"], ()) for reply in old["replies"]):
            return old["id"]
    return None

"""The data behind the problem browser, and the theorem counts that its traces give."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from graphmind_jax.llm.calls import Cost
from graphmind_jax.report.comparison import Benchmark
from graphmind_jax.report.figures import verdict
from graphmind_jax.report.frame import pack
from graphmind_jax.report.proofs import with_proofs
from graphmind_jax.report.weak_step import with_doubts
from graphmind_jax.runs.summary import Row

# Traces are compressed in groups, so their repeated worked examples take little room. A group this
# small still opens in milliseconds.
_TRACES_PER_PACK = 16


@dataclass(frozen=True)
class Usage:
    """How one run used one theorem."""

    statement: str
    steps: int
    problems: int
    correct: int


@dataclass(frozen=True)
class Browser:
    packs: tuple[tuple[str, str], ...]  # As `frame.write_page` takes them.
    usage: tuple[tuple[Usage, ...], ...]  # For each run, commonest first.


def build_browser(benchmark: Benchmark, place: int, with_traces: bool) -> Browser:
    """Reads each trace once, and holds only a few of them unpacked."""
    packs: list[tuple[str, str]] = []
    questions: dict[str, str] = {}
    cells, usage = [], []
    proofs = {k: r["proof"] for run in benchmark.runs for k, r in run.rows.items() if "proof" in r}
    for run in benchmark.runs:
        run_cells = {name: _cell(row) for name, row in run.rows.items()}
        applied: dict[str, Sequence[str]] = {}
        traces = run.traces() if with_traces else iter(())
        while batch := list(itertools.islice(traces, _TRACES_PER_PACK)):
            for slot, trace in enumerate(batch):
                questions.setdefault(trace["id"], trace["question"])
                run_cells[trace["id"]]["trace"] = (len(packs), slot)
                steps = (trace.get("details") or {}).get("graph", {}).get("steps", ())
                applied[trace["id"]] = [step["statement"] for step in steps if step["statement"]]
            shown = [with_proofs(with_doubts(each), proofs.get(each["id"], ())) for each in batch]
            packs.append((f"traces-{place}-{len(packs)}", pack(shown)))
        cells.append(run_cells)
        usage.append(_usage(applied, run.verdicts))
    golds = {
        name: _shown(row["gold"])
        for run in benchmark.runs
        for name, row in run.rows.items()
        if row.get("gold") is not None
    }
    problems = [
        {
            "id": name,
            "question": questions.get(name, ""),
            "gold": golds.get(name),
            "cells": [each.get(name) for each in cells],
        }
        for name in dict.fromkeys(itertools.chain(*cells))
    ]
    index = pack({"runs": benchmark.labels, "problems": problems})
    return Browser(((f"index-{place}", index), *packs), tuple(usage))


def _cell(row: Row) -> dict[str, Any]:
    cell = {"verdict": verdict(row), "prediction": row.get("prediction")}
    if "samples" in row:
        cell["samples"] = [(each["answer"], each["correct"]) for each in row["samples"]]
    if "calls" in row:
        cost = Cost.from_json(row)
        tokens = cost.prompt_tokens + cost.completion_tokens
        cell |= {"calls": cost.calls, "tokens": tokens, "paths": row["paths"]}
    return cell | {"fallbacks": sorted(set(row.get("fallbacks", ())))}


def _shown(gold: Any) -> str:
    return ", ".join(map(str, gold)) if isinstance(gold, list) else str(gold)


def _usage(applied: Mapping[str, Sequence[str]], verdicts: Mapping[str, bool]) -> tuple[Usage, ...]:
    problems = defaultdict(set)
    for name, statements in applied.items():
        for statement in statements:
            problems[statement].add(name)
    return tuple(
        Usage(text, steps, len(problems[text]), sum(verdicts.get(n, False) for n in problems[text]))
        for text, steps in Counter(itertools.chain(*applied.values())).most_common()
    )

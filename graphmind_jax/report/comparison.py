"""Sorts runs into benchmarks, names them, and pairs them. Pure."""

import itertools
import json
import urllib.parse
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from graphmind_jax.core.config import options_of
from graphmind_jax.methods import registry
from graphmind_jax.report.export import portable
from graphmind_jax.report.merging import Merged
from graphmind_jax.report.statistics import SIGNIFICANCE, Paired, holm, pair

_CONVINCING_AGREEMENTS = 10
_NOT_IN_LABELS = {"context_window"}


@dataclass(frozen=True)
class Contrast:
    """A paired comparison of two runs, given by their places. `first` is not behind."""

    first: int
    second: int
    counts: Paired
    adjusted_p: float

    @property
    def is_significant(self) -> bool:
        return self.adjusted_p < SIGNIFICANCE


@dataclass(frozen=True)
class Benchmark:
    """Runs in which one id means one problem."""

    name: str
    runs: tuple[Merged, ...]
    labels: tuple[str, ...]
    contrasts: tuple[Contrast, ...]

    @property
    def models(self) -> tuple[str, ...]:
        return _models(self.runs)

    def warnings(self) -> list[str]:
        return [
            f"{self.name}, {label}: {flaw}"
            for label, run in zip(self.labels, self.runs, strict=True)
            for flaw in run.flaws()
        ]


def compare(runs: Sequence[Merged]) -> tuple[Benchmark, ...]:
    groups: list[list[Merged]] = []
    for run in runs:
        home = next((g for g in groups if all(_same_problems(run, other) for other in g)), None)
        if home is None:
            groups.append([run])
        else:
            home.append(run)
    plain = [_benchmark_name(group) for group in groups]
    files = [_source(group[0])[1] for group in groups]
    names = numbered(
        [
            f"{name} ({file})" if file and plain.count(name) > 1 else name
            for name, file in zip(plain, files, strict=True)
        ]
    )
    return tuple(
        Benchmark(name, tuple(group), _labels(group), _contrasts(group))
        for name, group in zip(names, groups, strict=True)
    )


def _benchmark_name(runs: Sequence[Merged]) -> str:
    return " ".join(filter(None, (subject(runs), runs[0].manifest.get("split"))))


def subject(runs: Sequence[Merged]) -> str:
    """The runs' dataset, with their tasks if those were chosen, or are only one."""
    dataset = runs[0].manifest["dataset"]
    tasks = sorted({row.get("task") or "" for run in runs for row in run.rows.values()} - {""})
    is_chosen = all(run.manifest.get("selection", {}).get("task") for run in runs)
    if not tasks or not (is_chosen or len(tasks) == 1):
        return dataset
    return f"{dataset} ({', '.join(tasks) if len(tasks) <= 3 else f'{len(tasks)} tasks'})"


def _same_problems(a: Merged, b: Merged) -> bool:
    """Ids are often row numbers, so runs must also share a source, or enough gold answers."""
    golds = (
        (a.rows[name].get("gold"), b.rows[name].get("gold")) for name in a.rows.keys() & b.rows
    )
    agreements = [x == y for x, y in golds if x is not None and y is not None]
    if a.manifest["dataset"] != b.manifest["dataset"] or not all(agreements):
        return False
    same_data = a.manifest.get("data_hash") == b.manifest.get("data_hash")
    return same_data or _source(a) == _source(b) or len(agreements) >= _CONVINCING_AGREEMENTS


def _source(run: Merged) -> tuple[Any, ...]:
    selection = portable(run.manifest.get("selection", {}))
    return run.manifest.get("split"), selection.get("data"), selection.get("data_version")


def _models(runs: Sequence[Merged]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(_model, runs))))


def _model(run: Merged) -> str:
    return portable(run.manifest.get("model") or "").rpartition("/")[2]


def _labels(runs: Sequence[Merged]) -> tuple[str, ...]:
    """The method, with each setting that is not its default or not the same in all runs."""
    all_flags = [portable(run.manifest.get("flags", {})) for run in runs]

    def varies(name: str) -> bool:
        return len({json.dumps(flags[name]) for flags in all_flags if name in flags}) > 1

    def label(run: Merged, flags: Mapping[str, Any]) -> str:
        method = run.manifest["method"]
        defaults = _defaults(method, run.manifest["dataset"])
        settings = [
            f"{name}={','.join(value) if isinstance(value, list) else value}"
            for name, value in flags.items()
            if name not in _NOT_IN_LABELS and value is not None
            if (value != defaults[name] if name in defaults else varies(name))
        ]
        return " ".join([method, *settings, *([_model(run)] if len(_models(runs)) > 1 else [])])

    labels = [label(run, flags).strip() for run, flags in zip(runs, all_flags, strict=True)]
    return numbered(
        [
            f"{name} ({folder_name(run.parts[0].folder)})" if labels.count(name) > 1 else name
            for name, run in zip(labels, runs, strict=True)
        ]
    )


def _defaults(method: str, dataset: str) -> dict[str, Any]:
    """As run.json spells them. A run folder must not get to name a module to import."""
    if method not in registry.NAMES:
        return {}
    spec = registry.find(method)
    own = {field.name: field.default for field in options_of(spec.config)}
    own.pop("premise_tokens", None)  # Its default depends on the selector.
    by_domain = spec.defaults.get(dataset, spec.defaults.get("", {}))
    return json.loads(json.dumps(own | {k: v for k, v in by_domain.items() if k in own}))


def folder_name(folder: Path) -> str:
    """Sweeps of the first release escaped their folders' names."""
    return urllib.parse.unquote(folder.resolve().name)


def numbered(names: Sequence[str]) -> tuple[str, ...]:
    totals = Counter(names)
    return tuple(
        f"{name} #{names[: place + 1].count(name)}" if totals[name] > 1 else name
        for place, name in enumerate(names)
    )


def _contrasts(runs: Sequence[Merged]) -> tuple[Contrast, ...]:
    """Every pair with problems in common. A sweep over methods and seeds is paired by seed."""
    seeds = [run.manifest.get("seed") for run in runs]
    methods = [run.manifest["method"] for run in runs]
    by_seed = len(set(zip(methods, seeds, strict=True))) > len(set(methods)) > 1
    found = []
    for i, j in itertools.combinations(range(len(runs)), 2):
        if by_seed and seeds[i] != seeds[j]:
            continue
        counts = pair(runs[i].verdicts, runs[j].verdicts)
        if counts.only_second > counts.only_first:
            i, j, counts = j, i, pair(runs[j].verdicts, runs[i].verdicts)
        if counts.n:
            found.append((i, j, counts))
    adjusted = holm([counts.p for _, _, counts in found])
    contrasts = (Contrast(*each, p) for each, p in zip(found, adjusted, strict=True))
    return tuple(sorted(contrasts, key=lambda contrast: -contrast.counts.difference))

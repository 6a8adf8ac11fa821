"""Sorts runs into benchmarks, names them, and pairs them. Pure."""

import itertools
import json
import re
import urllib.parse
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from graphmind_jax.core.config import options_of
from graphmind_jax.methods import registry
from graphmind_jax.report.export import portable
from graphmind_jax.report.merging import Merged
from graphmind_jax.report.statistics import SIGNIFICANCE, Paired, holm, pair
from graphmind_jax.report.variants import seeds_of, selector_words, variants
from graphmind_jax.theorems.domain_names import BUILT_IN, find, loop_defaults

_CONVINCING_AGREEMENTS = 10
_NOT_IN_LABELS = {"context_window", "step"}


@dataclass(frozen=True)
class Contrast:
    """A paired comparison of two runs, given by their indices. `first` scored no lower."""

    first: int
    second: int
    counts: Paired
    adjusted_p: float

    @property
    def is_significant(self) -> bool:
        return self.adjusted_p < SIGNIFICANCE


@dataclass(frozen=True)
class Variant:
    """Runs, given by their indices, that differ only in their own or their selector's seed."""

    label: str
    places: tuple[int, ...]


@dataclass(frozen=True)
class Benchmark:
    """Runs in which one id means one problem."""

    name: str
    runs: tuple[Merged, ...]
    labels: tuple[str, ...]
    contrasts: tuple[Contrast, ...]
    variants: tuple[Variant, ...]

    @property
    def has_seeds(self) -> bool:
        return len(self.variants) < len(self.runs)

    @property
    def steps(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(run.step for run in self.runs if run.step))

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
    return tuple(map(_benchmark, numbered(plain), groups))


def _benchmark(name: str, runs: Sequence[Merged]) -> Benchmark:
    groups = variants(runs)
    return Benchmark(
        name,
        tuple(runs),
        _labels(runs, [[place] for place in range(len(runs))]),
        contrasts([run.verdicts for run in runs], _pairs(runs, groups)),
        tuple(map(Variant, _labels(runs, groups), groups)),
    )


def _benchmark_name(runs: Sequence[Merged]) -> str:
    """A user's file or folder goes by its own name. It only shares a benchmark's format."""
    dataset, name, note = runs[0].manifest["dataset"], subject(runs), ""
    files = [_source(run)[1] for run in runs]
    if all(file is not None and file.casefold() != dataset for file in files):
        file = "given problems" if not files[0] or files[0].startswith("memory:") else files[0]
        name = file + name.removeprefix(dataset)
        note = "" if dataset == "custom" or dataset in file.casefold() else f"({dataset} format)"
    return " ".join(filter(None, (name, runs[0].manifest.get("split"), note)))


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
    return portable(run.model or "").rpartition("/")[2]


def _labels(runs: Sequence[Merged], groups: Sequence[Sequence[int]]) -> tuple[str, ...]:
    """For each group of runs: the method, and each setting that sets the group apart.

    That is one which is not its default, or not the same in all runs.
    """
    all_flags, models = [portable(run.flags) for run in runs], _models(runs)

    def varies(name: str) -> bool:
        return len({json.dumps(flags[name]) for flags in all_flags if name in flags}) > 1

    def label(group: Sequence[int]) -> str:
        run, flags = runs[group[0]], all_flags[group[0]]
        method = run.manifest["method"]
        switched = run.manifest.get("as_published") or {}
        defaults = {**_defaults(run.manifest), **switched}
        words = ["as_published"] * bool(switched) + [
            f"{name}={','.join(value) if isinstance(value, list) else value}"
            for name, value in flags.items()
            if name not in _NOT_IN_LABELS and value is not None
            if all(all_flags[place].get(name) == value for place in group)
            if (value != defaults[name] if name in defaults else varies(name))
        ]
        if run.step:  # Always shown, so that nobody takes a step function's result for an LLM's.
            words.append(f"step={re.sub(r'^[^:]*[.]', '', run.step)}")
        words += selector_words([runs[place] for place in group], runs)
        if len(models) > 1 or (models and not run.model):
            words.append(_model(run) or "(no LLM)")
        return " ".join([method, *words]).strip()

    labels = [*map(label, groups)]
    return numbered(
        [
            f"{name} ({folder_name(runs[first].parts[0].folder)})"
            if labels.count(name) > 1
            else name
            for name, (first, *_) in zip(labels, groups, strict=True)
        ]
    )


def _defaults(manifest: Mapping[str, Any]) -> dict[str, Any]:
    """A built-in method's default flags, as run.json spells them.

    A user's method or domain is not looked up: a run folder must not make us import a module.
    """
    if (method := manifest["method"]) not in registry.NAMES:
        return {}
    spec = registry.find(method)
    own = {field.name: field.default for field in options_of(spec.config)}
    own.pop("premise_tokens", None)  # Its default depends on the selector.
    domain = find(name) if (name := manifest.get("domain")) in BUILT_IN else None
    trained_on = manifest.get("selector_settings", {}).get("dataset", manifest["dataset"])
    by_domain = loop_defaults(domain, trained_on)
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


def _pairs(runs: Sequence[Merged], groups: Sequence[Sequence[int]]) -> Iterator[tuple[int, int]]:
    """Every pair of runs. Where several variants were run over seeds, those pair seed by seed."""
    repeated = {place for group in groups if len(group) > 1 < len(groups) for place in group}
    for i, j in itertools.combinations(range(len(runs)), 2):
        seeds = zip(seeds_of(runs[i]), seeds_of(runs[j]), strict=True)
        if not {i, j} <= repeated or all(a == b or None in (a, b) for a, b in seeds):
            yield i, j


def contrasts(
    credits: Sequence[Mapping[str, float]], pairs: Iterable[tuple[int, int]]
) -> tuple[Contrast, ...]:
    """Those of `pairs` that have problems in common, the largest difference first."""
    found = []
    for i, j in pairs:
        counts = pair(credits[i], credits[j])
        if counts.only_second > counts.only_first:
            i, j, counts = j, i, pair(credits[j], credits[i])
        if counts.n:
            found.append((i, j, counts))
    adjusted = holm([counts.p for _, _, counts in found])
    made = (Contrast(*each, p) for each, p in zip(found, adjusted, strict=True))
    return tuple(sorted(made, key=lambda contrast: -contrast.counts.difference))

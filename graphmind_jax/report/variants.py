"""Which runs repeat one experiment with other seeds, and what sets their selectors apart. Pure."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from graphmind_jax.report.export import portable
from graphmind_jax.report.merging import Merged

_MOST_SETTINGS = 3  # Selectors that differ in more are known by their folders.


def seeds_of(run: Merged) -> tuple[int | None, int | None]:
    """The run's own seed, and that of its selector."""
    return run.manifest.get("seed"), _settings(run).get("seed")


def variants(runs: Sequence[Merged]) -> tuple[tuple[int, ...], ...]:
    """The runs' indices, grouped where only seeds differ. A seed counts once in its group."""
    groups: dict[str, list[dict[object, int]]] = defaultdict(list)
    for place, run in enumerate(runs):
        flags = {k: v for k, v in run.flags.items() if k != "seed"}
        named = [run.manifest["method"], run.model, run.manifest.get("judge_hash")]
        alike = groups[json.dumps([*named, flags, _recipe(run)], sort_keys=True)]
        if all(seeds_of(run) in group for group in alike):
            alike.append({})
        next(group for group in alike if seeds_of(run) not in group)[seeds_of(run)] = place
    return tuple(sorted(tuple(group.values()) for alike in groups.values() for group in alike))


def selector_words(group: Sequence[Merged], runs: Sequence[Merged]) -> list[str]:
    """What tells the selectors of `group` from the others among `runs`."""
    users = [run for run in runs if _hash(run)]
    if not _hash(group[0]) or len(set(map(_hash, users))) == 1:
        return []
    own = _settings(group[0])
    varied = [k for k in own if len({str(_settings(run).get(k, own[k])) for run in users}) > 1]
    shown = [name for name in varied if name not in ("seed", "data_hash")]
    alike = [run for run in users if all(_settings(run).get(k) == own[k] for k in shown)]
    if not own or len(shown) > _MOST_SETTINGS or len(set(map(_recipe, alike))) > 1:
        return [f"selector={','.join(dict.fromkeys(_folder(run, users) for run in group))}"]
    has_seed = "seed" in varied and len(set(map(_hash, group))) == 1
    return [f"{name}={own[name]}" for name in shown] + [f"selector_seed={own['seed']}"] * has_seed


def _hash(run: Merged) -> str | None:
    return run.manifest.get("selector_hash")


def _settings(run: Merged) -> Mapping[str, Any]:
    """Empty for a run that is older than this record."""
    return run.manifest.get("selector_settings") or {}


def _recipe(run: Merged) -> str | None:
    """The same for selectors that were trained alike, whatever their seeds."""
    settings = {name: value for name, value in _settings(run).items() if name != "seed"}
    return json.dumps(settings, sort_keys=True) if settings else _hash(run)


def _folder(run: Merged, users: Sequence[Merged]) -> str:
    def name(each: Merged) -> str:
        return portable(each.manifest.get("selector") or "", "selector")

    is_shared = len({_hash(each) for each in users if name(each) == name(run)}) > 1
    return f"{name(run)}@{str(_hash(run))[:6]}" if is_shared else name(run)

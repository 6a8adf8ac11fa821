"""Networks that differ only in their seed, as a mean and a deviation."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean, stdev
from typing import Any

from graphmind_jax.report.comparison import folder_name
from graphmind_jax.report.selectors import Trained, probe_shares
from graphmind_jax.report.tables import Table, filled_table

_VALIDATED = {
    "val_top1": "Validation top 1 (%)",
    "val_next_op_accuracy": "Validation same effect (%)",
    "val_answer_accuracy": "Validation answers (%)",
    "val_accuracy": "Validation judge (%)",
}
_NOTES = (
    "Each figure is the mean ± the standard deviation over seeds. Validation figures were "
    "measured in training, at the best epoch so far. Training chooses whole steps greedily, so "
    "its top 1 can be lower than a probe's.",
    "A cell is blank if some seed lacks the figure, because it has no checkpoint or probe, or "
    "because no epoch beat its initial weights.",
)


def mean_and_spread(values: Sequence[float]) -> str:
    spread = f" ± {stdev(values):.1f}" if len(values) > 1 else ""
    return f"{fmean(values):.1f}{spread}" if values else ""


def probe_cells(probes: Sequence[Mapping[str, Any]]) -> dict[str, str]:
    """For each probe figure, its column title and its mean and deviation over the seeds."""
    shares = [*map(probe_shares, probes)]
    return {title: _cell([each.get(title) for each in shares]) for row in shares for title in row}


def seeds_tables(networks: Sequence[Trained]) -> list[Table]:
    """One table, or none if no setting has two seeds."""
    groups: dict[object, dict[int, Trained]] = defaultdict(dict)
    for each in networks:
        others = {name: value for name, value in each.settings.items() if name != "seed"}
        groups[str(others), each.data_hash][each.settings["seed"]] = each
    rows = [_row([*group.values()]) for group in groups.values() if len(group) > 1]
    return [filled_table("Over seeds", rows, _NOTES)] if rows else []


def _row(group: Sequence[Trained]) -> dict[str, str]:
    """A probe's figures count only if all were taken on the same steps."""
    kept, probes = [each.kept for each in group], [each.probe for each in group]
    probed = probe_cells(probes) | {"Top 5 (%)": ""}
    return {
        "Variant": _name(group),
        "Seeds": str(len(group)),
        **{title: _cell([each.get(key) for each in kept]) for key, title in _VALIDATED.items()},
        **(probed if len({(p.get("dataset"), p.get("steps")) for p in probes}) == 1 else {}),
    }


def _name(group: Sequence[Trained]) -> str:
    words = [word for word in group[0].label.split() if not word.startswith("seed=")]
    own = [word for word in words if not word.startswith("#")]
    return " ".join(own) or folder_name(group[0].folder.resolve().parent)


def _cell(shares: Sequence[Any]) -> str:
    """Blank unless every seed has the figure."""
    return "" if None in shares else mean_and_spread([100 * share for share in shares])

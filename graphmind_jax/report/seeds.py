"""Networks that differ only in their seed, as a mean and a deviation."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean, stdev

from graphmind_jax.report.comparison import folder_name
from graphmind_jax.report.selectors import Trained
from graphmind_jax.report.tables import Table

_PROBED = {"next_op_accuracy": "Next operation (%)", "top1": "Top 1 (%)"}
_VALIDATED = {
    "val_next_op_accuracy": "Validation next operation (%)",
    "val_top1": "Validation top 1 (%)",
    "val_answer_accuracy": "Validation answers (%)",
    "val_accuracy": "Validation judge (%)",
}
_NOTES = (
    "Mean ± sample deviation. Validation figures are those of the best epoch so far.",
    "A blank has a seed without that figure: it kept its start, or has no checkpoint or probe.",
)


def mean_and_spread(values: Sequence[float]) -> str:
    spread = f" ± {stdev(values):.1f}" if len(values) > 1 else ""
    return f"{fmean(values):.1f}{spread}" if values else ""


def seeds_tables(networks: Sequence[Trained]) -> list[Table]:
    """One table, or none if no setting has two seeds."""
    groups: dict[object, dict[int, Trained]] = defaultdict(dict)
    for each in networks:
        others = {name: value for name, value in each.settings.items() if name != "seed"}
        groups[str(others), each.data_hash][each.settings["seed"]] = each
    several = [[*g.values()] for g in groups.values() if len(g) > 1]
    columns = {
        title: cells
        for key, title in (_VALIDATED | _PROBED).items()
        if any(cells := [_cell(group, key) for group in several])
    }
    rows = tuple(
        (_name(group), str(len(group)), *cells)
        for group, *cells in zip(several, *columns.values(), strict=True)
    )
    return [Table("Over seeds", ("Variant", "Seeds", *columns), rows, _NOTES)] if rows else []


def _name(group: Sequence[Trained]) -> str:
    words = [word for word in group[0].label.split() if not word.startswith("seed=")]
    own = [word for word in words if not word.startswith("#")]
    return " ".join(own) or folder_name(group[0].folder.resolve().parent)


def _cell(group: Sequence[Trained], key: str) -> str:
    """Blank unless every seed has the figure, and for a probe, on the same steps."""
    values = [(each.probe if key in _PROBED else each.kept).get(key) for each in group]
    probed = {(each.probe.get("dataset"), each.probe.get("steps")) for each in group}
    if None in values or (key in _PROBED and len(probed) > 1):
        return ""
    return mean_and_spread([100 * (value or 0) for value in values])

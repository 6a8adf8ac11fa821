"""A report's figures, as `gm.compare` returns them."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.report.comparison import Benchmark
from graphmind_jax.report.groups import Group
from graphmind_jax.report.selectors import Trained, probe_shares
from graphmind_jax.report.tables import Table, markdown

if TYPE_CHECKING:
    import pandas

Interval = tuple[float, float]


@dataclass(frozen=True)
class RunFigures:
    """Shares are from 0 to 1. Costs are means for one problem, and None where unknown."""

    benchmark: str
    label: str
    method: str
    model: str | None  # None for a run that called no LLM.
    seed: int | None
    folder: Path  # The first, of a run in shards.
    n: int
    correct: int
    accuracy: float | None
    ci95: Interval | None
    mean_accuracy: float | None  # These three are None without several samples a problem.
    majority_accuracy: float | None
    pass_at_k: Mapping[str, float] | None
    calls: float | None
    tokens: float | None
    money: float | None


@dataclass(frozen=True)
class Difference:
    """Two runs on the problems that both scored. `first` scored no lower."""

    benchmark: str
    first: str
    second: str
    n: int
    only_first: int
    only_second: int
    difference: float
    ci95: Interval
    p: float
    holm_p: float


@dataclass(frozen=True)
class SelectorFigures:
    """A selector's probe scores, which are None if it was never probed."""

    label: str
    folder: Path
    steps: int | None
    next_op_accuracy: float | None
    next_op_ci95: Interval | None
    top1: float | None
    top5: float | None
    mrr: float | None
    premises: float | None


_PARTS = {"runs": RunFigures, "pairs": Difference, "groups": Group, "selectors": SelectorFigures}


@dataclass(frozen=True)
class Comparison:
    """Prints as the report's tables."""

    runs: tuple[RunFigures, ...]
    pairs: tuple[Difference, ...]
    groups: tuple[Group, ...]
    selectors: tuple[SelectorFigures, ...]
    warnings: tuple[str, ...]
    out: Path | None
    exported: tuple[Path, ...]
    pooled: int  # Problems written to the pool.
    tables: tuple[Table, ...] = field(repr=False)

    def __str__(self) -> str:
        return markdown(self.tables)

    def to_frame(self, part: str | None = None) -> "pandas.DataFrame":
        """`runs`, `pairs`, `groups` or `selectors`. By default the runs, if there are any."""
        import pandas

        part = part or ("runs" if self.runs else "selectors")
        if part not in _PARTS:
            raise GraphMindError(f"to_frame takes one of {', '.join(_PARTS)}, not {part!r}")
        columns = [each.name for each in dataclasses.fields(_PARTS[part])]
        return pandas.DataFrame([vars(each) for each in getattr(self, part)], columns=columns)


def run_figures(benchmarks: Sequence[Benchmark]) -> Iterator[RunFigures]:
    for benchmark in benchmarks:
        for label, run in zip(benchmark.labels, benchmark.runs, strict=True):
            yield RunFigures(
                benchmark=benchmark.name,
                label=label,
                method=run.manifest["method"],
                model=run.model,
                seed=run.manifest.get("seed"),
                folder=run.parts[0].folder,
                n=len(run.verdicts),
                correct=sum(run.verdicts.values()),
                accuracy=run.accuracy,
                ci95=run.interval if run.verdicts else None,
                mean_accuracy=run.sample_figures.get("mean_accuracy"),
                majority_accuracy=run.sample_figures.get("majority_accuracy"),
                pass_at_k=run.sample_figures.get("pass_at_k"),
                calls=run.cost.calls / len(run.ended) if run.cost else None,
                tokens=run.tokens,
                money=run.money,
            )


def differences(benchmarks: Sequence[Benchmark]) -> Iterator[Difference]:
    for benchmark in benchmarks:
        for contrast in benchmark.contrasts:
            counts = contrast.counts
            yield Difference(
                benchmark=benchmark.name,
                first=benchmark.labels[contrast.first],
                second=benchmark.labels[contrast.second],
                n=counts.n,
                only_first=counts.only_first,
                only_second=counts.only_second,
                difference=counts.difference,
                ci95=counts.interval,
                p=counts.p,
                holm_p=contrast.adjusted_p,
            )


def selector_figures(trained: Trained) -> SelectorFigures:
    scores: dict[str, Any] = {
        each.name: trained.probe.get(each.name) for each in dataclasses.fields(SelectorFigures)
    }
    scores = {name: tuple(v) if isinstance(v, list) else v for name, v in scores.items()}
    scores["premises"] = probe_shares(trained.probe)["Premises (%)"]
    scores |= {"label": trained.label, "folder": trained.folder}
    return SelectorFigures(**scores)

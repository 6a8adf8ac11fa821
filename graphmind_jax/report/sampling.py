"""What more samples buy: the vote and pass@k of the runs that drew several for a problem."""

from collections.abc import Iterator
from statistics import fmean

from graphmind_jax.core.tokens import estimate_tokens
from graphmind_jax.report import plots
from graphmind_jax.report.comparison import Benchmark
from graphmind_jax.report.merging import Merged
from graphmind_jax.report.tables import Table, percent


def sample_table(benchmark: Benchmark) -> Table:
    rows = []
    for label, run in zip(benchmark.labels, benchmark.runs, strict=True):
        if figures := run.sample_figures:
            k, passed = [*figures["pass_at_k"].items()][-1]
            shares = figures["mean_accuracy"], figures["majority_accuracy"], run.accuracy, passed
            rows.append((label, f"{figures['avg_samples']:.1f}", *map(percent, shares), k))
    header = ("Run", "Samples", "One sample (%)", "Vote (%)", "Chosen (%)", "pass@k (%)", "k")
    note = (
        "Chosen is the accuracy of the run's own answer. A tied vote gets partial credit. pass@k "
        "is the probability that at least one of k samples is right."
    )
    return Table(f"Samples: {benchmark.name}", header, tuple(rows), (note,))


def sample_plot(benchmark: Benchmark) -> str | None:
    """SVG, if any run has several samples. The other runs are points in it."""
    is_sampled = any(run.sample_figures for run in benchmark.runs)
    return plots.sample_curves(list(_sampled(benchmark))) if is_sampled else None


def _sampled(benchmark: Benchmark) -> Iterator[plots.Sampled]:
    for index, (label, run) in enumerate(zip(benchmark.labels, benchmark.runs, strict=True)):
        if run.accuracy is not None:
            figures = run.sample_figures
            yield plots.Sampled(
                label,
                index,
                run.accuracy,
                samples=figures.get("avg_samples"),
                tokens=_completion_tokens(run),
                vote=tuple(figures.get("majority_at_k", {}).values()),
                passes=tuple(figures.get("pass_at_k", {}).values()),
            )


def _completion_tokens(run: Merged) -> float | None:
    """For a problem. Prompts are left out: a pool has none, and samples may share one reading."""
    if run.cost:
        return run.cost.completion_tokens / len(run.ended)
    written = [
        sum(call["completion_tokens"] or estimate_tokens(call["reply"]) for call in trace["calls"])
        for trace in run.traces()
    ]
    return fmean(written) if written else None

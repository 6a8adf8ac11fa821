"""A benchmark's figures as tables. The page and the Markdown, CSV and LaTeX files share them."""

import math
from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from graphmind_jax.core.problem import Outcome
from graphmind_jax.llm.calls import Cost
from graphmind_jax.report import averages
from graphmind_jax.report.comparison import Benchmark, Contrast
from graphmind_jax.report.groups import group_table
from graphmind_jax.report.merging import Merged
from graphmind_jax.report.sampling import sample_table
from graphmind_jax.report.tables import Table, percent, span
from graphmind_jax.runs.summary import Row

VERDICTS = ("correct", "wrong", "unscored", *(o.value for o in Outcome if o != Outcome.ANSWERED))


def verdict(row: Row) -> str:
    """One of `VERDICTS`: the outcome, with answered problems split by their score."""
    if row["correct"]:
        return "correct"
    if row["outcome"] != Outcome.ANSWERED:
        return row["outcome"]
    return "unscored" if row["correct"] is None else "wrong"


def tables(benchmark: Benchmark, group_by: str | None = None) -> dict[str, Table]:
    """The tables that have rows, by name."""
    made = {
        "accuracy": _accuracy(benchmark),
        **({"groups": group_table(benchmark, group_by)} if group_by else {}),
        "paired": _paired(benchmark),
        **(_over_seeds(benchmark, group_by) if benchmark.has_seeds else {}),
        "samples": sample_table(benchmark),
        "cost": _cost(benchmark),
        "outcomes": _outcomes(benchmark),
    }
    return {name: table for name, table in made.items() if table.rows}


def _accuracy(benchmark: Benchmark) -> Table:
    officials = [run.official for run in benchmark.runs]
    metrics = sorted({official[0] for official in officials if official})
    has_tasks = "task_mean_accuracy" not in metrics and any(
        r.task_mean is not None for r in benchmark.runs
    )
    rows = []
    for label, run, official in zip(benchmark.labels, benchmark.runs, officials, strict=True):
        own = [percent(official[1]) if official and official[0] == m else "" for m in metrics]
        interval = span(run.interval if run.verdicts else None)
        counts = str(len(run.verdicts)), str(sum(run.verdicts.values()))
        means = [percent(run.task_mean)] * has_tasks
        rows.append((label, *counts, percent(run.accuracy), interval, *means, *own))
    header = ["Run", "n", "Correct", "Accuracy (%)", "95% interval"]
    header += ["Mean over tasks (%)"] * has_tasks
    header += [f"Official {metric.replace('_', ' ')} (%)" for metric in metrics]
    notes = ["n is the number of problems that were scored. The intervals are Wilson's."]
    if len({frozenset(run.verdicts) for run in benchmark.runs}) > 1:
        notes.append("The runs cover different problems: compare them by paired differences.")
    notes += [
        f"step= marks runs whose conclusions came from the function {step}, not from an LLM."
        for step in benchmark.steps
    ]
    summaries = [part.summary or {} for run in benchmark.runs for part in run.parts]
    notes += sorted({f"Tolerance is {s['tolerance']}." for s in summaries if s.get("tolerance")})
    title = f"Accuracy: {', '.join([benchmark.name, *benchmark.models])}"
    return Table(title, tuple(header), tuple(rows), (" ".join(notes), *benchmark.warnings()))


def _paired(benchmark: Benchmark) -> Table:
    note = (
        "Each pair is compared on the n problems that both runs scored. Only A counts those that "
        "A solved and B did not. If an interval includes zero, the difference is within noise."
    )
    title = f"Paired differences: {benchmark.name}"
    return _differences(title, benchmark.labels, benchmark.contrasts, note)


def _over_seeds(benchmark: Benchmark, group_by: str | None) -> dict[str, Table]:
    note = (
        "Each problem counts as the fraction of seeds that solved it. Only A adds up the amounts "
        "by which A leads, and Only B those by which B does. The intervals reflect the choice of "
        "problems, and not the variation between seeds."
    )
    title = f"Paired differences over seeds: {benchmark.name}"
    labels = [variant.label for variant in benchmark.variants]
    return {
        "seeds": averages.accuracy_table(benchmark),
        "seeds_paired": _differences(title, labels, averages.mean_contrasts(benchmark), note),
        **({"seeds_groups": averages.group_table(benchmark, group_by)} if group_by else {}),
    }


def _differences(
    title: str, labels: Sequence[str], contrasts: Sequence[Contrast], note: str
) -> Table:
    rows = []
    for contrast in contrasts:
        counts = contrast.counts
        low, high = counts.interval
        amounts = (counts.n, counts.only_first, counts.only_second)
        rows.append(
            (
                labels[contrast.first],
                labels[contrast.second],
                *(f"{amount:.1f}".removesuffix(".0") for amount in amounts),
                f"{100 * counts.difference:+.1f}",
                f"{100 * low:+.1f} to {100 * high:+.1f}".replace("-", "−"),
                _p_value(counts.p),
                _p_value(contrast.adjusted_p),
            )
        )
    header = ("A", "B", "n", "Only A", "Only B", "A − B (points)", "95% interval", "p", "Holm p")
    note += (
        " The intervals are Newcombe's, and p is from McNemar's exact test. Holm p is p "
        f"corrected for making {len(rows)} comparison{'s' * (len(rows) != 1)}."
    )
    return Table(title, header, tuple(rows), (note,), labels=2)


def _cost(benchmark: Benchmark) -> Table:
    is_priced = any(run.money is not None for run in benchmark.runs)
    rows, notes = [], ["Each figure is the mean for one problem. Cached replies count in full."]
    for label, run in zip(benchmark.labels, benchmark.runs, strict=True):
        if not (cost := run.cost) or not any(each.model for each in benchmark.runs):
            continue
        n = len(run.ended)
        tokens = (cost.prompt_tokens / n, cost.completion_tokens / n, run.tokens)
        calls, paths = f"{cost.calls / n:.1f}", f"{run.paths:.2f}"
        money = ["" if run.money is None else _dollars(run.money * count) for count in (1000, n)]
        rows.append((label, calls, *(f"{t:.0f}" for t in tokens), paths, *money * is_priced))
        if cost.unmetered:
            notes.append(f"{label}: tokens are estimates for {cost.unmetered:,} unmetered calls.")
        if setup := _setup(run):
            spent = setup.prompt_tokens + setup.completion_tokens
            notes.append(f"{label} also spent {setup.calls:,} calls and {spent:,} tokens on setup.")
    header = ["Run", "Calls", "Prompt tokens", "Completion tokens", "All tokens", "Paths"]
    if is_priced:
        header += ["Dollars for 1,000 problems", "Dollars for the run"]
        notes.append("Dollars are at the prices that each run was given.")
    return Table(f"Cost: {benchmark.name}", tuple(header), tuple(rows), tuple(notes))


def _dollars(amount: float) -> str:
    """To the cent, or to two digits where that would hide them."""
    places = max(2, 1 - math.floor(math.log10(amount))) if amount > 0 else 2
    return f"{amount:.{places}f}"


def _setup(run: Merged) -> Cost | None:
    """Every shard makes the same setup, so it counts once."""
    fields = (run.parts[0].summary or {}).get("setup")
    return Cost.from_json(fields) if fields else None


def _outcomes(benchmark: Benchmark) -> Table:
    counts = [Counter(map(verdict, run.rows.values())) for run in benchmark.runs]
    shown = [name for name in VERDICTS if any(name in each for each in counts)]
    rows = []
    for label, run, count in zip(benchmark.labels, benchmark.runs, counts, strict=True):
        taken = [row["fallbacks"] for row in run.ended if "fallbacks" in row]
        commonest = Counter(name for names in taken for name in names).most_common()
        fallbacks = ", ".join(f"{name} {times}" for name, times in commonest)
        rate = percent(fmean(map(bool, taken)) if taken else None)
        rows.append((label, *(str(count[name]) for name in shown), rate, fallbacks))
    names = (name.replace("_", " ").capitalize() for name in shown)
    header = ("Run", *names, "Fell back (%)", "Fallbacks")
    note = (
        "A fallback is what a method does when one of its stages fails. Fell back is the "
        "percentage of problems that had at least one."
    )
    return Table(f"Outcomes: {benchmark.name}", header, tuple(rows), (note,))


def _p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"

"""What the rest of a sweep would cost, in lines to print. Asks no model and writes nothing."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from graphmind_jax.commands.evaluate.dry_run import Estimate, estimate
from graphmind_jax.commands.evaluate.plan import plan_job
from graphmind_jax.commands.prepare import chains
from graphmind_jax.commands.sweep.cells import Cell, Grid, Recipe, SelectorCell
from graphmind_jax.runs.folder import RUN


def evaluation_costs(grid: Grid[Cell]) -> Iterator[str]:
    fresh: dict[str, Estimate] = {}  # Seeds that have not begun all cost the same.
    estimates: dict[str, list[Estimate]] = {}
    for cell in grid.cells:
        name = ", ".join(filter(None, (cell.variant, cell.dataset, cell.model)))
        if (cell.folder / RUN).exists():
            found = estimate(plan_job(cell.evaluation, offline=True))
        else:
            found = fresh[name] = fresh.get(name) or _estimate_fresh(cell)
        estimates.setdefault(name, []).append(found)
    estimates["All evaluations"] = [found for each in estimates.values() for found in each]
    yield from (_line(name, each) for name, each in estimates.items())
    yield from _preparations(cell.recipe for cell in grid.cells if cell.recipe)
    yield "Finished problems are not counted. Cached replies are counted, but are free."


def training_costs(grid: Grid[SelectorCell]) -> Iterator[str]:
    yield f"Networks to train or resume: {len(grid.cells)}. Training asks no model."
    runs = grid.runs()
    yield from evaluation_costs(runs) if runs.cells else _preparations(c.recipe for c in grid.cells)


def _line(name: str, runs: Sequence[Estimate]) -> str:
    money = [each.money for each in runs if each.money is not None]
    return (
        f"{name} ({len(runs)} run{'s' * (len(runs) != 1)}):"
        f" about {sum(each.calls for each in runs):,} calls,"
        f" {sum(each.prompt_tokens for each in runs):,} prompt and"
        f" {sum(each.completion_tokens for each in runs):,} completion tokens"
        + (f", costing about {sum(money):,.2f}" if money else "")
    )


def _preparations(recipes: Iterable[Recipe]) -> Iterator[str]:
    for folder, job in {each.prepared: each.preparation for each in recipes}.items():
        if job:
            most = chains.estimate(job)
            yield (
                f"In addition, preparing {folder.parent.name}: {most['problems']:,} problems: at "
                f"most {most['calls']:,} calls, {most['prompt_tokens']:,} prompt and "
                f"{most['completion_tokens']:,} completion tokens"
                + (f", costing {most['cost']:,.2f}" if most["cost"] else "")
            )


def _estimate_fresh(cell: Cell) -> Estimate:
    """The selector may not be trained yet. An estimate never calls it, so a shipped one serves."""
    evaluation = cell.evaluation
    if cell.recipe:
        run = replace(evaluation.run, selector="shipped")
        evaluation = replace(evaluation, run=run, encoder=None)
    return estimate(plan_job(evaluation, offline=True))

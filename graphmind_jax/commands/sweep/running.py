"""Runs a sweep's cells. Each resumes, and other processes may be running other cells."""

import contextlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from graphmind_jax import data
from graphmind_jax.commands import train
from graphmind_jax.commands.evaluate.execute import execute
from graphmind_jax.commands.evaluate.plan import plan_job
from graphmind_jax.commands.prepare.chains import prepare_chains
from graphmind_jax.commands.sweep.budget import Budget
from graphmind_jax.commands.sweep.cells import Cell, Grid, Recipe, SelectorCell
from graphmind_jax.commands.sweep.validation import probe_validation
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.hashing import digest
from graphmind_jax.embedding.encoders import open_encoder
from graphmind_jax.report.merging import Merged, load_runs
from graphmind_jax.runs.folder import RUN
from graphmind_jax.runs.provenance import flags_of
from graphmind_jax.selector import open_selector, shipped
from graphmind_jax.system import files
from graphmind_jax.system.progress import say

_TOGETHER = 8  # The most networks in one program, each with its own state and batches.


def evaluate_cells(grid: Grid[Cell], *, in_array: bool = False) -> Iterator[tuple[Cell, Merged]]:
    """Yields each run that completes. One with failed problems does not hold up the others."""
    for source in dict.fromkeys(replace(cell.evaluation.data, seed=0) for cell in grid.cells):
        data.load(source)  # A missing file must show before any call is paid for.
    _try_encoders(cell.recipe for cell in grid.cells if cell.recipe)  # So must an unknown encoder,
    for cell in grid.cells:  # and a selector that does not suit its encoder.
        job = cell.evaluation
        if (
            job.encoder
            and job.encoder.encoder
            and not cell.recipe
            and job.run.spec().needs_selector
        ):
            folder = shipped.choose(job.run.selector, job.data.dataset)
            open_selector(folder, open_encoder(job.encoder))
    budget, failures = Budget(grid.out), []
    prepared: set[Path] = set()
    trained: set[Path] = set()
    for number, cell in enumerate(grid.cells, 1):
        if (recipe := cell.recipe) and recipe.selector not in trained:
            _prepare(recipe, prepared, budget, in_array)
            say(f"training {recipe.selector}")
            with _turn(recipe.selector):
                train.execute(recipe.training)
            trained.add(recipe.selector)
        say(f"[{number}/{len(grid.cells)}] {cell}")
        model = budget.share(cell.evaluation.model, cell.folder)
        try:
            execute(plan_job(replace(cell.evaluation, model=model)))
        except GraphMindError as error:
            part = " (with what the other runs left of the budget)"
            failures.append(f"{cell}{part * (model != cell.evaluation.model)}: {error}")
            if not _only_problems_failed(cell.folder):
                raise GraphMindError(failures[-1]) from None
            say(failures[-1])
        else:
            yield cell, load_runs([cell.folder])[0]
    _raise_any(failures, grid.cells)


def train_cells(
    grid: Grid[SelectorCell], *, in_array: bool = False
) -> Iterator[tuple[SelectorCell, Mapping[str, Any]]]:
    """Yields each network's validation scores. One that diverges does not hold up the others."""
    _try_encoders(cell.recipe for cell in grid.cells)
    budget, failures = Budget(grid.out), []
    prepared: set[Path] = set()
    trained: dict[SelectorCell, Mapping[str, Any]] = {}
    groups = _groups(grid.cells)
    for number, cell in enumerate(grid.cells, 1):
        _prepare(cell.recipe, prepared, budget, in_array)
        say(f"[{number}/{len(grid.cells)}] {cell}")
        if len(group := groups.get(cell, ())) > 1:
            # After a failure each resumes by itself, so that the error is its own.
            with contextlib.suppress(GraphMindError):
                jobs = [each.recipe.training for each in group]
                trained |= zip(group, train.execute_together(jobs), strict=True)
        try:
            figures = trained.get(cell) or train.execute(cell.recipe.training)
            scores = figures if cell.recipe.is_judge else probe_validation(cell.recipe)
        except GraphMindError as error:
            failures.append(f"{cell}: {error}")
            say(failures[-1])
        else:
            yield cell, scores
    _raise_any(failures, grid.cells)


def _groups(cells: Sequence[SelectorCell]) -> dict[SelectorCell, list[SelectorCell]]:
    """Cells that can train in one program, under the first of them."""
    alike = defaultdict(list)
    for cell in cells:
        alike[cell.recipe.training.program()].append(cell)
    parts = (
        each[at : at + _TOGETHER]
        for each in alike.values()
        for at in range(0, len(each), _TOGETHER)
    )
    return {part[0]: part for part in parts}


def _try_encoders(recipes: Iterable[Recipe]) -> None:
    for config in dict.fromkeys(each.preparation.encoder for each in recipes if each.preparation):
        if config and config.encoder:
            open_encoder(config).encode([""])


def _prepare(recipe: Recipe, done: set[Path], budget: Budget, in_array: bool) -> None:
    """Prepares again from the caches, so that changed flags or data are noticed.

    An array's other jobs may be reading the chains: there, unchanged flags are enough.
    """
    job, folder = recipe.preparation, recipe.prepared
    if job is None or folder in done:
        return
    stamp, flags = folder / ".sweep", digest(list(map(flags_of, vars(job).values())))
    with _turn(folder):
        if not (in_array and stamp.exists() and stamp.read_text(encoding="ascii") == flags):
            say(f"preparing {folder}")
            stamp.unlink(missing_ok=True)
            prepare_chains(replace(job, model=budget.share(job.model, folder)))
            files.write_text(stamp, flags)
    done.add(folder)


@contextlib.contextmanager
def _turn(folder: Path) -> Iterator[None]:
    """Waits until no other job of the sweep is making a folder that cells share."""
    import filelock

    folder.parent.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(folder.with_name(f".{folder.name}.lock")):
        yield


def _only_problems_failed(folder: Path) -> bool:
    """Whether the run reached every problem, and some but not all of them ended in an error."""
    if not (folder / RUN).exists():
        return False
    (run,) = load_runs([folder])
    return 0 < len(run.ended) < len(run.rows) == len(run.expected)


def _raise_any(failures: Sequence[str], cells: Sequence[object]) -> None:
    if failures:
        raise GraphMindError(f"{len(failures)} of {len(cells)} runs failed; {failures[0]}")

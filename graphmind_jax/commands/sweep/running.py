"""Runs a sweep's cells. Each resumes, and other processes may be running other cells."""

import contextlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from graphmind_jax.commands import train
from graphmind_jax.commands.evaluate.execute import execute
from graphmind_jax.commands.evaluate.plan import plan_job
from graphmind_jax.commands.prepare.chains import prepare_chains
from graphmind_jax.commands.sweep.budget import Budget
from graphmind_jax.commands.sweep.cells import Cell, Grid, Recipe, SelectorCell
from graphmind_jax.commands.sweep.probing import probe_cell
from graphmind_jax.core.errors import FolderTaken, GraphMindError
from graphmind_jax.core.hashing import digest
from graphmind_jax.llm.faults import Halt, ModelUnavailable
from graphmind_jax.report.merging import Merged, load_runs
from graphmind_jax.runs.folder import read_summary
from graphmind_jax.runs.provenance import flags_of
from graphmind_jax.system import files
from graphmind_jax.system.progress import say

_TOGETHER = 8  # The most networks in one program, each with its own state and batches.


def evaluate_cells(grid: Grid[Cell], selectors: "Selectors") -> None:
    """A cell that fails does not hold up the others, unless they would all fail as it did."""
    failures = _Failures(len(grid.cells))
    unavailable = set()
    for number, cell in enumerate(grid.cells, 1):
        given = cell.evaluation.model
        server, label = (given.model, given.base_url), str(cell)
        if server in unavailable:
            failures.count += not _is_complete(cell)
            continue
        try:
            if cell.recipe:
                selectors.train(cell.recipe)
            say(f"[{number}/{len(grid.cells)}] {cell}")
            model = selectors.budget.share(given, cell.folder)
            label += " (with what the other runs left of the budget)" * (model != given)
            execute(plan_job(replace(cell.evaluation, model=model)))
        except GraphMindError as error:
            failures.add(label, error)
            if isinstance(error, ModelUnavailable):
                unavailable.add(server)
    failures.raise_any()


def complete_runs(grid: Grid[Cell]) -> dict[Cell, Merged]:
    """Also those that an earlier command finished and this one did not reach."""
    return {cell: load_runs([cell.folder])[0] for cell in grid.cells if _is_complete(cell)}


def train_cells(
    grid: Grid[SelectorCell], selectors: "Selectors"
) -> Iterator[tuple[SelectorCell, Mapping[str, Any]]]:
    """Yields each network's scores, once any run of it is complete. The others survive a failure.

    Networks that were already started go first, so that one with other flags is refused before a
    new one is trained.
    """
    failures = _Failures(len(grid.cells))
    trained: dict[SelectorCell, Mapping[str, Any]] = {}
    cells = sorted(grid.cells, key=lambda cell: not cell.folder.exists())
    begun = sum(cell.folder.exists() for cell in cells)
    groups = _groups(cells[:begun]) | _groups(cells[begun:])
    for number, cell in enumerate(cells, 1):
        try:
            selectors.prepare(cell.recipe)
            say(f"[{number}/{len(cells)}] {cell}")
            if len(group := groups.get(cell, ())) > 1:
                # After a failure each resumes by itself, so that the error is its own.
                with contextlib.suppress(GraphMindError):
                    jobs = [each.recipe.training for each in group]
                    trained |= zip(group, train.execute_together(jobs), strict=True)
            figures = trained.get(cell) or train.execute(cell.recipe.training)
            scores = figures if cell.recipe.is_judge else probe_cell(cell)
            if run := cell.run:
                model = selectors.budget.share(run.evaluation.model, run.folder)
                execute(plan_job(replace(run.evaluation, model=model)))
        except GraphMindError as error:
            failures.add(str(cell), error)
        else:
            yield cell, scores
    failures.raise_any()


class Selectors:
    """Makes the chains and selectors that cells share. Each is tried once.

    Attributes:
      budget: the whole sweep's.
    """

    def __init__(self, out: Path, in_array: bool) -> None:
        self.budget = Budget(out)
        self._in_array = in_array
        self._tried: dict[Path, GraphMindError | None] = {}

    def resume(self, recipes: Iterable[Recipe], with_training: bool) -> None:
        """Resumes those already started, since only that shows whether they had the same flags.

        Those that were finished come first, and cost no call. Other failures wait for their cells.
        """
        begun = [each for each in recipes if each.prepared.exists()]
        for recipe in sorted(begun, key=lambda each: not each.selector.exists()):
            try:
                (self.train if with_training and recipe.selector.exists() else self.prepare)(recipe)
            except (FolderTaken, Halt):
                raise
            except GraphMindError:
                continue

    def train(self, recipe: Recipe) -> None:
        def make() -> None:
            say(f"training {recipe.selector}")
            train.execute(recipe.training)

        self.prepare(recipe)
        self._once(recipe.selector, make)

    def prepare(self, recipe: Recipe) -> None:
        """Prepares again from the caches, so that changed flags or data are noticed.

        An array's other jobs may be reading the chains: there, unchanged flags are enough.
        """
        job, folder = recipe.preparation, recipe.prepared
        if job is None:
            return

        def make() -> None:
            stamp, flags = folder / ".sweep", digest(list(map(flags_of, vars(job).values())))
            if not (self._in_array and stamp.exists() and stamp.read_text("ascii") == flags):
                say(f"preparing {folder}")
                prepare_chains(replace(job, model=self.budget.share(job.model, folder)))
                files.write_text(stamp, flags)

        self._once(folder, make)

    def _once(self, folder: Path, make: Callable[[], None]) -> None:
        if folder not in self._tried:
            self._tried[folder] = None
            try:
                with _turn(folder):
                    make()
            except GraphMindError as error:
                self._tried[folder] = error
        if failure := self._tried[folder]:
            raise failure


class _Failures:
    def __init__(self, cells: int) -> None:
        self.count = 0
        self._cells = cells
        self._first = ""

    def add(self, label: str, error: GraphMindError) -> None:
        """Raises if the whole sweep must stop."""
        line = f"{label}: {error}"
        if isinstance(error, FolderTaken | Halt):
            raise type(error)(line) from None
        self.count, self._first = self.count + 1, self._first or line
        say(line)

    def raise_any(self) -> None:
        if self.count:
            raise GraphMindError(
                f"{self.count} of {self._cells} runs are incomplete; {self._first}"
            )


def _is_complete(cell: Cell) -> bool:
    return bool((read_summary(cell.folder) or {}).get("complete"))


def _groups(cells: Sequence[SelectorCell]) -> dict[SelectorCell, list[SelectorCell]]:
    """Groups the cells that can train in one compiled program, keyed by each group's first."""
    alike = defaultdict(list)
    for cell in cells:
        alike[cell.recipe.training.program()].append(cell)
    parts = (
        each[at : at + _TOGETHER]
        for each in alike.values()
        for at in range(0, len(each), _TOGETHER)
    )
    return {part[0]: part for part in parts}


@contextlib.contextmanager
def _turn(folder: Path) -> Iterator[None]:
    """Waits until no other job of the sweep is making a folder that cells share."""
    import filelock

    folder.parent.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(folder.with_name(f".{folder.name}.lock")):
        yield

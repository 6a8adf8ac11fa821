"""A resumable sweep over methods, datasets, models and seeds, which every launcher shares.

Run by itself, it tabulates the grid that its flags give:

    python -m experiments.sweep --method=cot,graphmind --dataset=gsm8k,svamp --seed=0,1,2
"""

import dataclasses
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from experiments.grid import Cell, Grid, SweepConfig, Training, read_grid, step_flags
from experiments.papers.presenting import Results, accuracy_table, runs_table, write_tables
from graphmind_jax import data
from graphmind_jax.cli import prepare, train
from graphmind_jax.cli.flags import describe
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.progress import say
from graphmind_jax.llm.calls import Cost, total
from graphmind_jax.llm.config import ModelConfig
from graphmind_jax.llm.meter import Meter
from graphmind_jax.report.merging import Merged, load_runs
from graphmind_jax.runs.folder import LEDGER, RUN
from graphmind_jax.workflows.dry_run import Estimate, estimate
from graphmind_jax.workflows.evaluation import evaluate

FLAG_FILES = Path(__file__).parent / "papers"


@dataclass(frozen=True)
class Experiment:
    """A grid, given by flags/NAME.flags, and what to make of its results."""

    name: str
    present: Callable[[Results], Iterable[Path]]  # Writes tables and figures, and yields them.

    def run(self, argv: Sequence[str]) -> int:
        """Runs one command line and returns its exit status."""
        flag_file = FLAG_FILES / f"{self.name}.flags"
        if {"-h", "--help"}.intersection(argv):
            print(f"{flag_file.read_text(encoding='utf-8')}{describe([SweepConfig])}")
            return 0
        try:
            grid = read_grid(self.name, [f"--flagfile={flag_file}", *argv])
            if grid.config.dry_run:
                _estimate(grid)
            else:
                self._sweep(grid)
        except (GraphMindError, OSError) as error:
            print(f"{self.name}: error:", " ".join(str(error).split()), file=sys.stderr)
            return 1
        except KeyboardInterrupt:
            print(f"\n{self.name}: interrupted; the same command resumes", file=sys.stderr)
            return 130
        return 0

    def _sweep(self, grid: Grid) -> None:
        """However the sweep ends, the runs that are complete are presented."""
        for source in {cell.dataset: cell.evaluation.data for cell in grid.cells}.values():
            data.load(source)  # A missing file must show before any call is paid for.
        runs: dict[Cell, Merged] = {}
        try:
            for cell, run in _evaluate(grid):
                runs[cell] = run
        finally:
            if runs:
                results = Results(grid, runs)
                listed = write_tables(grid.out / "runs", [runs_table(results)], [".csv"])
                for path in (*self.present(results), *listed):
                    print(f"written to {path}")
                print(f"to browse the problems: graphmind report {grid.out / 'runs'}")


class _Budget:
    """Makes --token_budget and --money_budget hold for the sweep's folder as a whole."""

    def __init__(self, out: Path, model: ModelConfig) -> None:
        self._model = model
        self._is_set = model.token_budget is not None or model.money_budget is not None
        ledgers = list(out.rglob(LEDGER)) if self._is_set else []
        self._paid = {ledger: Meter(model, ledger).paid for ledger in ledgers}
        self._open: Path | None = None

    def share(self, ledger: Path) -> dict[str, float]:
        """The budgets of the step that writes `ledger`: whatever the other steps have left."""
        if not self._is_set:
            return {}
        model = self._model
        if self._open:
            self._paid[self._open] = Meter(model, self._open).paid
        self._open = ledger
        others = total(cost for path, cost in self._paid.items() if path != ledger)
        spent = {
            "token_budget": others.prompt_tokens + others.completion_tokens,
            "money_budget": model.price(others.prompt_tokens, others.completion_tokens) or 0,
        }
        limits = {name: getattr(model, name) for name in spent}
        return {k: max(0, limit - spent[k]) for k, limit in limits.items() if limit is not None}


def _evaluate(grid: Grid) -> Iterator[tuple[Cell, Merged]]:
    """Yields each run that completes. One with failed problems does not hold up the others."""
    budget = _Budget(grid.out, grid.cells[0].evaluation.model)
    trained: set[Training | None] = {None}
    failures = []
    for number, cell in enumerate(grid.cells, 1):
        if cell.training and cell.training not in trained:
            _train(cell.training, budget.share(cell.training.prepared / LEDGER))
            trained.add(cell.training)
        say(f"[{number}/{len(grid.cells)}] {cell}")
        share = budget.share(cell.folder / LEDGER)
        model = dataclasses.replace(cell.evaluation.model, **share)  # type: ignore[arg-type]
        try:
            evaluate(dataclasses.replace(cell.evaluation, model=model))
        except GraphMindError as error:
            part = " (with what the other runs left of the budget)" if share else ""
            failures.append(f"{cell}{part}: {error}")
            if not _only_problems_failed(cell.folder):
                raise GraphMindError(failures[-1]) from None
            say(failures[-1])
        else:
            yield cell, load_runs([cell.folder])[0]
    if failures:
        raise GraphMindError(f"{len(failures)} of {len(grid.cells)} runs failed; {failures[0]}")


def _only_problems_failed(folder: Path) -> bool:
    """Whether the run reached every problem, and some but not all of them ended in an error."""
    if not (folder / RUN).exists():
        return False
    (run,) = load_runs([folder])
    return 0 < len(run.ended) < len(run.rows) == len(run.expected)


def _train(training: Training, budget: dict[str, float]) -> None:
    """Both commands resume, and `train` refuses a folder that other flags or data made."""
    say(f"making the selector in {training.folder}")
    limits = [f"--{name}={value}" for name, value in budget.items()]
    prepare.run(step_flags([*training.argv, *limits, f"--out={training.prepared}"]))
    folders = [f"--prepared={training.prepared}", f"--out={training.selector}"]
    train.run(step_flags([*training.argv, *folders]))


def _estimate(grid: Grid) -> None:
    fresh: dict[str, Estimate] = {}  # Seeds that have not begun all cost the same.
    costs: dict[str, list[Cost]] = {}
    for cell in grid.cells:
        name = ", ".join(filter(None, (cell.variant, cell.dataset, cell.model)))
        if (cell.folder / RUN).exists():
            found = estimate(cell.evaluation)
        else:
            found = fresh[name] = fresh.get(name) or _estimate_fresh(cell)
        cost = Cost(found.calls, found.prompt_tokens, found.completion_tokens)
        costs.setdefault(name, []).append(cost)
    model = grid.cells[0].evaluation.model
    costs["All evaluations"] = [cost for each in costs.values() for cost in each]
    for name, each in costs.items():
        cost = total(each)
        price = model.price(cost.prompt_tokens, cost.completion_tokens)
        print(
            f"{name} ({len(each)} run{'s' * (len(each) != 1)}): about {cost.calls:,} calls, "
            f"{cost.prompt_tokens:,} prompt and {cost.completion_tokens:,} completion tokens"
            + ("" if price is None else f", costing about {price:,.2f}")
        )
    for training in dict.fromkeys(filter(None, (cell.training for cell in grid.cells))):
        print(f"Besides, preparing {training.folder.name}:", end=" ")
        prepare.run(step_flags([*training.argv, "--dry_run"]))
    print("Finished problems are not counted. Cached replies are counted, but are free.")


def _estimate_fresh(cell: Cell) -> Estimate:
    """The selector may not be trained yet. An estimate never asks it, so the shipped one does."""
    evaluation = cell.evaluation
    if cell.training:
        run = dataclasses.replace(evaluation.run, selector="shipped")
        evaluation = dataclasses.replace(evaluation, run=run, encoder=None)
    return estimate(evaluation)


def present(results: Results) -> Iterable[Path]:
    return results.publish(accuracy_table(results, "Accuracy (%)"))


EXPERIMENT = Experiment("sweep", present)

if __name__ == "__main__":
    sys.exit(EXPERIMENT.run(sys.argv[1:]))

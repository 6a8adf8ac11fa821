"""What a sweep is made of: one cell for each combination of values. Pure."""

from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from graphmind_jax.commands.evaluate import Evaluation
from graphmind_jax.commands.prepare import Preparation
from graphmind_jax.commands.train import Training
from graphmind_jax.judge import JudgeConfig

Varied = tuple[tuple[str, str], ...]  # The varied flags that a cell takes, with its values.


@dataclass(frozen=True)
class Recipe:
    """How a sweep makes one selector, or one judge."""

    preparation: Preparation | None  # None where the user gave the chains.
    training: Training

    @property
    def is_judge(self) -> bool:
        return isinstance(self.training.model, JudgeConfig)

    @property
    def prepared(self) -> Path:
        return Path(str(self.training.run.prepared))

    @property
    def selector(self) -> Path:
        return Path(str(self.training.run.out))


@dataclass(frozen=True)
class Cell:
    """One evaluation."""

    method: str
    dataset: str
    model: str  # Empty for the default.
    seed: str
    varied: Varied
    evaluation: Evaluation
    recipe: Recipe | None  # Of the selector that it needs, which other cells may share.

    @property
    def variant(self) -> str:
        return " ".join([self.method, *settings(self.varied)])

    @property
    def folder(self) -> Path:
        return Path(self.evaluation.run.out or "")

    def __str__(self) -> str:
        return ", ".join(
            filter(None, (self.variant, self.dataset, self.model, f"seed {self.seed}"))
        )


@dataclass(frozen=True)
class SelectorCell:
    """One selector to train and probe."""

    seed: str
    varied: Varied
    recipe: Recipe
    test: Evaluation | None = None  # Its problems are probed.
    run: Cell | None = None  # The end-to-end evaluation on those problems.

    @property
    def variant(self) -> str:
        return " ".join(settings(self.varied)) or ("judge" if self.recipe.is_judge else "selector")

    @property
    def folder(self) -> Path:
        return self.recipe.selector

    def __str__(self) -> str:
        return f"{self.variant}, seed {self.seed}"


C = TypeVar("C", Cell, SelectorCell)


@dataclass(frozen=True)
class Grid(Generic[C]):
    out: Path
    cells: tuple[C, ...]

    def runs(self) -> "Grid[Cell]":
        """The evaluations."""
        found = (cell if isinstance(cell, Cell) else cell.run for cell in self.cells)
        return Grid(self.out, tuple(filter(None, found)))


def settings(varied: Varied) -> list[str]:
    return [f"{name}={value}" for name, value in varied]

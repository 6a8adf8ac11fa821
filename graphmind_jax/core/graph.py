"""The reasoning graph (GraphMind, eq. 1) as plain records. A domain builds it."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Theorem:
    """A general rule that helps an LLM take one step."""

    id: str
    statement: str
    operation: str = ""  # As `arithmetic.operation_of` names it; empty for a verbal rule.
    formula: str = ""  # The whole calculation, over operands a, b, ...: see `formulas`.
    answer: str = ""  # The label that follows wherever the rule applies.

    @property
    def effect(self) -> str:
        """What applying it does. Theorems that share one lead to the same result."""
        return self.formula or self.operation or (self.answer and f"answer:{self.answer}")


NO_THEOREM = Theorem("", "")


@dataclass(frozen=True)
class Library:
    """The theorems that a selector chooses from.

    `cues` maps an id to what a gold step must show to be labelled with it. Where several theorems
    fit a step, the first wins. Selection reads the statements only.
    """

    theorems: tuple[Theorem, ...]
    cues: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    @property
    def has_formulas(self) -> bool:
        return any(theorem.formula for theorem in self.theorems[:1])

    @functools.cached_property
    def by_id(self) -> Mapping[str, Theorem]:
        return {theorem.id: theorem for theorem in self.theorems}

    def derived(self, function: Callable[["Library"], T]) -> T:
        """`function(self)`, computed once, so that a large library does not slow each state."""
        known: dict[Any, T] = vars(self).setdefault("_derived", {})
        if function not in known:
            known[function] = function(self)
        return known[function]


@dataclass(frozen=True)
class Step:
    """A theorem node, its conclusion node, and the edges that lead to them."""

    theorem: str  # A theorem's id, or empty if that is unknown. Infers runs from it to `text`.
    text: str
    uses: tuple[int, ...]  # UseCond edges, as indices into `ReasoningGraph.facts`.
    expression: str = ""  # The step's arithmetic, if it has any.
    result: str = ""  # The value of `expression` as stated, in plain decimals.
    guessed: bool = field(default=False, compare=False)  # `uses` was inferred from `text`.


@dataclass(frozen=True)
class ReasoningGraph:
    """The conditions of a problem, of which the last is the goal, and the steps so far."""

    conditions: tuple[str, ...]
    steps: tuple[Step, ...] = ()
    theorems: tuple[Theorem, ...] = ()  # The problem's own, beside those of the library.

    @property
    def facts(self) -> tuple[str, ...]:
        """What a step can use: the conditions, then the conclusions."""
        return self.conditions + tuple(step.text for step in self.steps)

    @property
    def used(self) -> frozenset[int]:
        """The indices of the facts that some step has used."""
        return frozenset(use for step in self.steps for use in step.uses)

    def before(self, step: int) -> "ReasoningGraph":
        """The state from which step number `step` was taken."""
        return replace(self, steps=self.steps[:step])

    def premises_of(self, step: Step) -> tuple[int, ...]:
        """The facts that it uses, without the goal, to which a guess may point."""
        return tuple(use for use in step.uses if use != len(self.conditions) - 1)

    def ready(self, step: int) -> tuple[Step, ...]:
        """The steps from number `step` on whose facts are all known by then. Each is right."""
        known = len(self.conditions) + step
        return tuple(each for each in self.steps[step:] if all(use < known for use in each.uses))


@dataclass(frozen=True)
class Chain:
    """A solved problem: each step is one training example for the selector."""

    id: str
    graph: ReasoningGraph

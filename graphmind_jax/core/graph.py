"""The reasoning graph (GraphMind, eq. 1) as plain records. `graphs/growth.py` builds it."""

from dataclasses import dataclass, replace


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


@dataclass(frozen=True)
class Step:
    """A theorem node, its conclusion node, and the edges that lead to them."""

    theorem: str  # A theorem's id, or empty if that is unknown. Infers runs from it to `text`.
    text: str
    uses: tuple[int, ...]  # UseCond edges, as indices into `ReasoningGraph.facts`.
    expression: str = ""  # The step's arithmetic, if it has any.
    result: str = ""  # The value of `expression` as stated, in plain decimals.


@dataclass(frozen=True)
class ReasoningGraph:
    """The conditions of a problem, of which the last is the goal, and the steps so far."""

    conditions: tuple[str, ...]
    steps: tuple[Step, ...] = ()

    @property
    def facts(self) -> tuple[str, ...]:
        """What a step can use: the conditions, then the conclusions."""
        return self.conditions + tuple(step.text for step in self.steps)

    def before(self, step: int) -> "ReasoningGraph":
        """The state from which step number `step` was taken."""
        return replace(self, steps=self.steps[:step])


@dataclass(frozen=True)
class Chain:
    """A solved problem: each step is one training example for the selector."""

    id: str
    graph: ReasoningGraph

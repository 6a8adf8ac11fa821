"""What the judge can read: word problems that give numbers and ask for one, up to a size."""

from fractions import Fraction

from graphmind_jax import answers
from graphmind_jax.core.problem import AnswerKind, Problem
from graphmind_jax.graphs.conditions import Conditions, read_conditions
from graphmind_jax.graphs.reading import read_solution
from graphmind_jax.graphs.records import Solution

MAX_CHARACTERS = 12_000  # Of a problem or a solution.
MAX_GIVENS = 64
MAX_STEPS = 200
MAX_SOLUTIONS = 256  # Of one problem.


def text_of(problem: Problem) -> str:
    return "\n".join((*problem.premises, problem.question))


def conditions_of(problem: Problem) -> Conditions | None:
    """None if the judge cannot read the problem."""
    if problem.kind is not AnswerKind.NUMBER or len(text_of(problem)) > MAX_CHARACTERS:
        return None
    conditions = read_conditions(text_of(problem))
    return conditions if 0 < len(conditions.givens) <= MAX_GIVENS else None


def solution_of(conditions: Conditions, reply: str, answer: str | None) -> Solution | None:
    """None if the judge cannot read the reply. `answer` is as `answers.extract` spells it."""
    text = answers.visible_text(reply)
    if len(text) > MAX_CHARACTERS or len(answer or "") > 30:
        return None
    solution = read_solution(conditions, text, None if answer is None else float(Fraction(answer)))
    return solution if len(solution.steps) <= MAX_STEPS and solution.lines else None

"""The three ways to ask for one step of GraphMind, or for the answer after the last."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from graphmind_jax.core.problem import Problem
from graphmind_jax.core.requests import Message
from graphmind_jax.methods import growth
from graphmind_jax.methods.exemplars import Exemplar, exemplars_for
from graphmind_jax.methods.prompting import answer_form, dialogue, options, render, worked_dialogue

ANSWER = "The answer is"
HINT = "Hint:"
_ADVICE = "A rule that may help with one step, if it fits:"
THEN = "Then:"
# Model-written: a question, the facts and the theorem of one try, and the fact that follows.
# None shows a refusal: after one, a small model refuses right steps as often as wrong ones.
_TRIES = (
    ("Is Pim shy?", ("Pim is a torb.",), "Torbs are not noisy.", "Pim is not noisy."),
    (
        "Is the valve north of the gate?",
        ("The valve is north of the tank.", "The tank is north of the shed."),
        "If X is north of Y and Y is north of Z, then X is north of Z.",
        "The valve is north of the shed.",
    ),
    ("Is Odo a gleep?", ("Odo is a member.",), "Every member is a gleep.", "Odo is a gleep."),
)


@dataclass(frozen=True)
class Asking:
    """What a prompt is made from."""

    problem: Problem
    shots: int
    opening: str  # The whole problem, as the model reads it.
    steps: tuple[tuple[str, str], ...]  # Each theorem so far, and what the model made of it.


def with_conditions(
    asking: Asking, goal: str, conditions: Sequence[str], statement: str
) -> tuple[Message, ...]:
    """Equation 9: the supporting conditions and the theorem, for the next conclusion."""
    task = (
        "Apply the theorem to the conditions, and write"
        if statement
        else "From the conditions, write"
    )
    system = (
        f"{task} the next conclusion in one line. If that settles the question, "
        f"add a line with {answer_form(asking.problem)}."
    )
    exemplars = exemplars_for(asking.problem, asking.shots)
    shown = (turn for each in exemplars for turn in _derivations(each, bool(statement)))
    return dialogue(system, shown, _given(asking.problem, conditions, statement, goal))


def with_premises(
    problem: Problem, shots: int, facts: Sequence[str], statement: str
) -> tuple[Message, ...]:
    """Equation 9 for a step that may be a wrong try, which the model must be free to refuse.

    The reply begins with what the step needs, since a small model that may refuse at once always
    does. It also refuses whatever leaves the question open, so only a bare step is shown that.
    """
    task = "Apply the theorem to the conditions" if statement else "Combine the conditions"
    system = (
        f'{task}. Take them as true, however strange their words. After "If:" write what the step '
        f'needs, and after "{THEN}" the new fact, in one sentence. Where a need is plainly not '
        f'met, write "{THEN} The theorem does not apply."'
    )

    def posed(question: str, known: Sequence[str], rule: str) -> str:
        return _posed("", (), known, rule) if statement else _posed(question, (), known, "")

    shown = (
        (
            posed(question, known + (rule,) * (not statement), rule),
            f"If: {' '.join(known)}\n{THEN} {fact}",
        )
        for question, known, rule, fact in _TRIES[:shots]
    )
    question = problem.question if problem.premises else problem.sentences[-1]
    return dialogue(system, shown, posed(question, facts, statement))


def with_hints(asking: Asking, last: str) -> tuple[Message, ...]:
    """One solution that we and the model write in turn: a hint from us, a step from it.

    After a step, the model begins either a hint, where we stop it, or the answer. If each step were
    a separate turn, a small model would write several at once and seldom say that it is done.
    """
    system = (
        "Solve the problem step by step, one short line a step. Each step follows a hint: hints "
        f"are often wrong, so ignore one that does not fit. End with {answer_form(asking.problem)}."
    )
    shown = (
        (render(e.problem), f"{_hinted(zip(e.hints, e.steps, strict=True))}{ANSWER} {e.answer}.")
        for e in exemplars_for(asking.problem, asking.shots)
    )
    begun = Message("assistant", _hinted(asking.steps) + last)
    return (*dialogue(system, shown, asking.opening), begun)


def with_advice(asking: Asking, statement: str, last: str = "") -> tuple[Message, ...]:
    """`cot`'s prompt and the steps so far. Outside the solution, a theorem is easier to skip."""
    problem = asking.problem
    asked = f"{asking.opening}\n\n{_ADVICE} {statement}" if statement else asking.opening
    messages = worked_dialogue(problem, exemplars_for(problem, asking.shots), asked)
    begun = "".join(f"{text}\n" for _, text in asking.steps) + last
    return (*messages, Message("assistant", begun)) if begun else messages


def hint(statement: str) -> str:
    return f"{HINT} {statement}\n"


def _hinted(steps: Iterable[tuple[str, str]]) -> str:
    return "".join(f"{hint(statement)}{text}\n" for statement, text in steps)


def _given(problem: Problem, conditions: Sequence[str], statement: str, goal: str = "") -> str:
    goal = goal or growth.start(problem).conditions[-1]
    return _posed(goal, options(problem), conditions, statement, problem.own_instruction)


def _posed(
    goal: str, allowed: Sequence[str], conditions: Sequence[str], statement: str, rule: str = ""
) -> str:
    """What stays the same through a problem comes first."""
    lines = [goal and f"Question: {goal}", *allowed, "Conditions:", *(f"- {c}" for c in conditions)]
    return "\n".join(filter(None, [rule, *lines, statement and f"Theorem: {statement}"]))


def _derivations(exemplar: Exemplar, with_theorems: bool) -> Iterator[tuple[str, str]]:
    """A worked example, as a turn for each step, or one turn where a formula covers them all."""
    if exemplar.formula and with_theorems:
        statement, *figures = exemplar.formula
        solved = "\n".join((*exemplar.steps, f"{ANSWER} {exemplar.answer}."))
        yield _given(exemplar.problem, figures, statement), solved
        return
    known = list(growth.start(exemplar.problem).conditions[:-1])
    for place, (statement, text) in enumerate(
        zip(exemplar.theorems, exemplar.steps, strict=True), 1
    ):
        ending = f"\n{ANSWER} {exemplar.answer}." * (place == len(exemplar.steps))
        yield _given(exemplar.problem, known, statement * with_theorems), text + ending
        known.append(text)

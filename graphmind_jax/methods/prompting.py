"""The prompt pieces that methods share.

What is common comes first and what varies comes last, so that a server can reuse the prefix.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from graphmind_jax.core.config import Config, option
from graphmind_jax.core.problem import AnswerKind, Problem
from graphmind_jax.core.requests import Message
from graphmind_jax.methods.exemplars import Exemplar, exemplars_for

_FORMS = {
    AnswerKind.NUMBER: "a number",
    AnswerKind.FINQA: "a number (ratios and percentages to five decimals, as fractions of 1), "
    "or yes or no",
    AnswerKind.LIST: "the values, separated by commas",
    AnswerKind.CHOICE: "the letter of an option",
    AnswerKind.LABEL: "one of the allowed answers",
    AnswerKind.LABEL_SET: "every allowed answer that applies, separated by commas",
    AnswerKind.DATE: "a date as MM/DD/YYYY",
    AnswerKind.LATEX: "the result in \\boxed{}",
    AnswerKind.TEXT: "the answer alone",
}


@dataclass(frozen=True)
class PromptConfig(Config):
    """Prompts, for every method:"""

    shots: int = option(3, "The most worked examples in a prompt.", minimum=0)
    reply_retries: int = option(
        1, "How many times to ask again after an unusable reply.", minimum=0
    )


def render(problem: Problem) -> str:
    """The problem as the model reads it."""
    given = [*(theorem.statement for theorem in problem.theorems), *problem.premises]
    lines = [problem.own_instruction, *given, problem.question, *options(problem)]
    return "\n".join(filter(None, lines))


def options(problem: Problem) -> list[str]:
    """The lines that say what the answer may be."""
    if problem.kind is AnswerKind.CHOICE:
        return [f"({chr(ord('A') + i)}) {text}" for i, text in enumerate(problem.choices)]
    return [f"Allowed answers: {', '.join(problem.choices)}"] if problem.choices else []


def answer_form(problem: Problem) -> str:
    """How to end a solution. It holds no placeholder, which a small model would echo."""
    return f'"The answer is" and {_FORMS[problem.kind]}'


def dialogue(system: str, turns: Iterable[tuple[str, str]], last: str) -> tuple[Message, ...]:
    """A conversation: instructions, earlier (user, assistant) turns, and the user's last turn."""
    earlier = (m for q, a in turns for m in (Message("user", q), Message("assistant", a)))
    return (Message("system", system), *earlier, Message("user", last))


def follow_up(messages: tuple[Message, ...], reply: str, last: str) -> tuple[Message, ...]:
    return (*messages, Message("assistant", reply), Message("user", last))


def numbered(texts: Iterable[str], label: str = "") -> str:
    """`1. text` lines or, with a label, `Label 1:` paragraphs."""
    if label:
        return "\n\n".join(f"{label} {i}:\n{text}" for i, text in enumerate(texts, 1))
    return "\n".join(f"{i}. {text}" for i, text in enumerate(texts, 1))


def solution_prompt(
    config: PromptConfig,
    problem: Problem,
    extra: str = "",
    exemplars: Sequence[Exemplar] | None = None,
) -> tuple[Message, ...]:
    """Asks for a whole worked solution, with `extra` placed after the problem."""
    if exemplars is None:
        exemplars = exemplars_for(problem, config.shots)
    return worked_dialogue(
        problem, exemplars, f"{render(problem)}\n\n{extra}" if extra else render(problem)
    )


def worked_dialogue(
    problem: Problem, exemplars: Sequence[Exemplar], last: str
) -> tuple[Message, ...]:
    return dialogue(
        f"Solve the problem step by step, one short line a step. End with {answer_form(problem)}.",
        [(render(each.problem), each.solution) for each in exemplars],
        last,
    )


def review_prompt(problem: Problem, work: str, question: str) -> tuple[Message, ...]:
    """Asks about work that has been done on a problem."""
    system = "You are a strict reviewer of solutions. Reply in JSON."
    return dialogue(system, (), f"Problem:\n{render(problem)}\n\n{work}\n\n{question}")

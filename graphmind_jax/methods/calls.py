"""Asking for a solution, and turning one into a result."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from graphmind_jax import answers
from graphmind_jax.core.machine import Plan, ask, together
from graphmind_jax.core.problem import AnswerKind, Outcome, Problem, Result
from graphmind_jax.core.requests import Chat, Completion
from graphmind_jax.methods.tally import count_path, fallback

T = TypeVar("T")

SAMPLING = 0.7  # The temperature wherever samples must differ.
_RETRY_STRIDE = 1_000_003  # Keeps a retry's sample number apart from those of its siblings.
_UNANSWERED = {
    "stop": Outcome.NO_ANSWER,
    "length": Outcome.TRUNCATED,
    "overflow": Outcome.TRUNCATED,
    "refused": Outcome.REFUSED,
}


@dataclass(frozen=True)
class Attempt:
    """A solution, and the answer read from it."""

    text: str = ""
    answer: str | None = None
    outcome: Outcome = Outcome.NO_ANSWER  # With an answer, this becomes ANSWERED.

    def __post_init__(self) -> None:
        if self.answer is not None and self.outcome is Outcome.NO_ANSWER:
            object.__setattr__(self, "outcome", Outcome.ANSWERED)


def solution_tokens(problem: Problem) -> int:
    """The most for one whole solution. Competition and exam questions need longer ones."""
    return 800 if problem.kind in (AnswerKind.LATEX, AnswerKind.CHOICE) else 400


def attempt(problem: Problem, chat: Chat) -> Plan[Attempt]:
    """Asks for a whole solution, and counts it as a path if it has an answer."""
    return (yield from read_path(problem, (yield from ask(chat))))


def attempts(problem: Problem, chat: Chat) -> Plan[tuple[Attempt, ...]]:
    """`attempt` for each of the chat's `n` samples, which share one reading of the prompt."""
    reply = yield from ask(chat)
    return (yield from together(read_path(problem, each) for each in reply.samples))


def read_path(problem: Problem, reply: Completion) -> Plan[Attempt]:
    solution = yield from read_solution(problem, reply)
    if solution.answer is not None:
        yield from count_path()
    return solution


def read_solution(problem: Problem, reply: Completion) -> Plan[Attempt]:
    """Reads the answer. The last number of a reply that was cut short is no answer."""
    stated = answers.states_answer(reply.text)
    readable = reply.finish == "stop" or (reply.finish == "length" and stated)
    answer = answers.extract(reply.text, problem) if readable else None
    if answer is None:
        yield from fallback("unanswered_solution")
        return unanswered(reply)
    if not stated:
        yield from fallback("unmarked_answer")
    return Attempt(reply.text.strip(), answer, Outcome.ANSWERED)


def unanswered(reply: Completion) -> Attempt:
    return Attempt(reply.text.strip(), None, _UNANSWERED[reply.finish])


def ask_until(
    chat: Chat,
    parse: Callable[[Completion], T | None],
    retries: int,
    first: Completion | None = None,
) -> Plan[T | None]:
    """Asks until `parse` accepts a reply. Each retry, and giving up, is a counted fallback.

    `first` is the reply to the first try, where the caller has it already.
    """
    for retry in range(retries + 1):
        if retry:
            yield from fallback(f"{chat.stage}_retried")
            warmer = max(chat.temperature, SAMPLING)
            chat = replace(chat, temperature=warmer, sample=chat.sample + _RETRY_STRIDE)
        reply = first if first and not retry else (yield from ask(chat))
        if reply.finish == "overflow":
            break
        if reply.finish != "refused" and (value := parse(reply)) is not None:
            return value
    yield from fallback(f"{chat.stage}_unusable")
    return None


def conclude(solution: Attempt, **details: Any) -> Result:
    """The result that rests on `solution`. Paths and fallbacks are added from the tally."""
    return Result(solution.answer, solution.outcome, 0, (), {"solution": solution.text, **details})

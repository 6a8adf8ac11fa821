"""Graph of Thoughts (Besta et al. 2024): generate, then aggregate and refine in turn."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from graphmind_jax.core.config import option
from graphmind_jax.core.machine import Plan, together
from graphmind_jax.core.problem import Problem, Result
from graphmind_jax.core.requests import Chat
from graphmind_jax.methods import structured
from graphmind_jax.methods.calls import Attempt, attempts, conclude, solution_tokens
from graphmind_jax.methods.prompting import PromptConfig, numbered, solution_prompt
from graphmind_jax.methods.spec import MethodSpec

_TEMPERATURE = 1.0
_MERGED = 3  # Thoughts that one aggregation reads.
_TASKS = {
    "aggregate": "Combine what is right in these attempts into one correct, complete solution.",
    "refine": "Mend any mistake in this attempt, and write the complete solution again.",
}


@dataclass(frozen=True)
class GotConfig(PromptConfig):
    """Method got:"""

    got_beam: int = option(4, "Thoughts made in a round, and kept after it (b).", minimum=1)
    got_rounds: int = option(3, "Rounds (L): generate, aggregate, refine, aggregate...", minimum=1)
    got_scores: int = option(1, "Scores sampled for each thought.", minimum=1)


@dataclass(frozen=True)
class Thought:
    name: str
    parents: tuple[str, ...]
    solution: Attempt
    score: float  # 0 without an answer or a readable score.


def got(config: GotConfig, problem: Problem) -> Plan[Result]:
    thoughts: tuple[Thought, ...] = ()
    for round_ in range(config.got_rounds):
        beam = [each for each in _best(thoughts)[: config.got_beam] if each.solution.answer]
        if not beam:
            operation, parents = "generate", []
        elif round_ % 2:
            operation, parents = "aggregate", beam[:_MERGED]
        else:
            operation, parents = "refine", beam[:1]
        thoughts += yield from _think(config, problem, operation, parents, len(thoughts))
    yield from structured.note_tie(problem, [(t.solution.answer, t.score) for t in thoughts])
    graph = [
        {"name": t.name, "parents": t.parents, "answer": t.solution.answer, "score": t.score}
        for t in thoughts
    ]
    return conclude(_best(thoughts)[0].solution, thoughts=graph)


def _best(thoughts: Sequence[Thought]) -> list[Thought]:
    """Best first. The sort is stable, so an incumbent survives a tie."""
    return sorted(thoughts, key=lambda each: (each.solution.answer is None, -each.score))


def _think(
    config: GotConfig, problem: Problem, operation: str, parents: Sequence[Thought], first: int
) -> Plan[tuple[Thought, ...]]:
    """One round's thoughts, numbered from `first`."""
    shown = numbered((each.solution.text for each in parents), "Attempt")
    prompt = solution_prompt(config, problem, f"{shown}\n\n{_TASKS[operation]}" if parents else "")
    limit = solution_tokens(problem)
    chat = Chat(operation, prompt, limit, _TEMPERATURE, sample=first, n=config.got_beam)
    thoughts = []
    # One after another, so that the server reads the problem once for all the scores.
    for number, solution in enumerate((yield from attempts(problem, chat)), first):
        score = yield from _score(config, problem, solution, number)
        names = f"{operation} {number + 1}", tuple(parent.name for parent in parents)
        thoughts.append(Thought(*names, solution, score))
    return tuple(thoughts)


def _score(config: GotConfig, problem: Problem, solution: Attempt, number: int) -> Plan[float]:
    warmth = _TEMPERATURE if config.got_scores > 1 else 0.0
    scores = yield from together(
        structured.rate(
            config, problem, solution.text, "correctness", warmth, number * config.got_scores + n
        )
        for n in range(config.got_scores if solution.answer is not None else 0)
    )
    return statistics.fmean([each for each in scores if each] or [0])


GOT = MethodSpec(got, GotConfig, lambda c: c.got_rounds * c.got_beam * (1 + c.got_scores))

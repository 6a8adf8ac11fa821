"""Graph of Thoughts (Besta et al. 2024): generate, then aggregate and refine in turn."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from graphmind_jax.core.config import option
from graphmind_jax.core.machine import Plan, together
from graphmind_jax.core.problem import Problem, Result
from graphmind_jax.core.requests import Chat
from graphmind_jax.methods import structured
from graphmind_jax.methods.calls import Attempt, attempt, conclude, solution_tokens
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
        numbers = range(len(thoughts), len(thoughts) + config.got_beam)
        thoughts += yield from together(
            _think(config, problem, operation, parents, number) for number in numbers
        )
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
    config: GotConfig, problem: Problem, operation: str, parents: Sequence[Thought], number: int
) -> Plan[Thought]:
    attempts = numbered((each.solution.text for each in parents), "Attempt")
    extra = f"{attempts}\n\n{_TASKS[operation]}" if parents else ""
    chat = Chat(
        operation,
        solution_prompt(config, problem, extra),
        solution_tokens(problem),
        _TEMPERATURE,
        sample=number,
    )
    solution = yield from attempt(problem, chat)
    warmth = _TEMPERATURE if config.got_scores > 1 else 0.0
    scores = yield from together(
        structured.rate(
            config, problem, solution.text, "correctness", warmth, number * config.got_scores + n
        )
        for n in range(config.got_scores if solution.answer is not None else 0)
    )
    score = statistics.fmean([each for each in scores if each] or [0])
    return Thought(f"{operation} {number + 1}", tuple(p.name for p in parents), solution, score)


GOT = MethodSpec(got, GotConfig, lambda c: c.got_rounds * c.got_beam * (1 + c.got_scores))

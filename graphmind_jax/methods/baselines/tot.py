"""Tree of Thoughts (Yao et al. 2023), sample and vote: a level of plans, then one of solutions."""

from collections.abc import Sequence
from dataclasses import dataclass

from graphmind_jax.core.config import option
from graphmind_jax.core.machine import Plan, ask, together
from graphmind_jax.core.problem import Problem, Result
from graphmind_jax.core.requests import Chat, Completion
from graphmind_jax.methods import structured
from graphmind_jax.methods.calls import ask_until, attempts, conclude, solution_tokens
from graphmind_jax.methods.prompting import (
    PromptConfig,
    dialogue,
    numbered,
    render,
    review_prompt,
    solution_prompt,
)
from graphmind_jax.methods.spec import MethodSpec
from graphmind_jax.methods.tally import fallback

_TEMPERATURE = 1.0
_PLANNER = "You plan how to solve problems."
# After the problem: placed before a long one, it is forgotten, and the model solves it instead.
_PLAN_REQUEST = "Write a plan for solving this, in one or two sentences. Do not solve it."
_PLAN_DEMO = (
    "Mira buys 4 notebooks at $3 each and a pen for $5. She pays with $20. "
    f"How much change does she get?\n\n{_PLAN_REQUEST}",
    "Plan: find the cost of the notebooks, add the pen, then subtract that from what she pays.",
)


@dataclass(frozen=True)
class TotConfig(PromptConfig):
    """Method tot:"""

    tot_candidates: int = option(5, "Children sampled from each kept thought.", minimum=1)
    tot_votes: int = option(5, "Votes sampled at each level.", minimum=1)
    tot_keep: int = option(1, "Plans kept for the second level.", minimum=1)


def tot(config: TotConfig, problem: Problem) -> Plan[Result]:
    plans = yield from _plans(config, problem)
    votes = yield from _votes(config, problem, plans, "Plan")
    kept = [plans[index] for index in _ranked(votes)[: config.tot_keep]] or [""]
    prompts = [
        solution_prompt(config, problem, plan and f"Follow this plan: {plan}") for plan in kept
    ]
    count, limit = config.tot_candidates, solution_tokens(problem)
    drawn = yield from together(
        attempts(problem, Chat("solve", prompt, limit, _TEMPERATURE, sample=k * count, n=count))
        for k, prompt in enumerate(prompts)
    )
    solutions = [solution for each in drawn for solution in each]
    answered = [each for each in solutions if each.answer is not None] or solutions[:1]
    votes = yield from _votes(config, problem, [each.text for each in answered], "Solution")
    yield from structured.note_tie(
        problem, [(each.answer, count) for each, count in zip(answered, votes, strict=True)]
    )
    candidates = [each.answer for each in solutions]
    return conclude(answered[_ranked(votes)[0]], plans=plans, kept=kept, candidates=candidates)


def _plans(config: TotConfig, problem: Problem) -> Plan[list[str]]:
    def read(reply: Completion) -> str | None:
        return reply.text.strip().removeprefix("Plan:").strip() or None

    request = f"{render(problem)}\n\n{_PLAN_REQUEST}"
    messages = dialogue(_PLANNER, [_PLAN_DEMO][: config.shots], request)
    chat = Chat("plan", messages, 100, _TEMPERATURE, n=config.tot_candidates)
    samples = (yield from ask(chat)).samples
    yield from together(fallback("plan_truncated") for each in samples if each.finish == "length")
    drafts = zip(chat.singles, samples, strict=True)
    plans = yield from together(
        ask_until(single, read, config.reply_retries, draft) for single, draft in drafts
    )
    return [plan for plan in plans if plan]


def _ranked(votes: Sequence[int]) -> list[int]:
    """Indices, most voted first. The earlier wins a tie."""
    return sorted(range(len(votes)), key=lambda index: -votes[index])


def _votes(
    config: TotConfig, problem: Problem, thoughts: Sequence[str], label: str
) -> Plan[list[int]]:
    """How many votes each thought gets."""
    options = range(1, len(thoughts) + 1)
    question = f'Which {label.lower()} is the most promising? Give its number as "best".'
    messages = review_prompt(problem, numbered(thoughts, label), question)
    schema = structured.object_schema(best=structured.integer_schema(options))
    votes: list[int | None] = []
    # One after another, so that the server reads the long prompt once.
    for sample in range(config.tot_votes if len(thoughts) > 1 else 0):
        vote = yield from structured.judge(
            config,
            "vote",
            messages,
            schema,
            lambda text: structured.parse_integer(text, "best", options),
            _TEMPERATURE,
            sample,
        )
        votes.append(vote)
    return [votes.count(number) for number in options]


TOT = MethodSpec(tot, TotConfig, lambda c: c.tot_candidates * (1 + c.tot_keep) + 2 * c.tot_votes)

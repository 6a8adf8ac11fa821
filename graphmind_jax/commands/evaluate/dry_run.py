"""`--dry_run`: what an evaluation would cost, found without asking any model.

It measures the real prompts, and assumes replies of 30% of their limit. Once five problems are
done it extrapolates from them, hidden reasoning included.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

from graphmind_jax.commands.evaluate.plan import Job
from graphmind_jax.core import requests as rq
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.graph import Theorem
from graphmind_jax.core.machine import Method
from graphmind_jax.core.problem import Outcome
from graphmind_jax.llm.calls import Cost, estimate_prompt, total
from graphmind_jax.llm.config import ModelConfig
from graphmind_jax.methods import registry, structured
from graphmind_jax.runs.folder import read_rows
from graphmind_jax.runs.resuming import check_resumable

_REHEARSED_PROBLEMS = 30
_REHEARSED_ROUNDS = 40
_ENOUGH_TO_EXTRAPOLATE = 5
_USUAL_SHARE_OF_LIMIT = 0.3  # Three-shot CoT writes about 130 of its 400 tokens.
_RULE = "A rule of about the usual length, which says how one quantity follows from two others."


@dataclass(frozen=True)
class Estimate:
    """For the problems still to do, setup included. Cached replies would make it less."""

    problems: int
    calls: int
    prompt_tokens: int
    completion_tokens: int
    money: float | None  # None without prices.
    basis: str

    def __str__(self) -> str:
        price = "" if self.money is None else f", costing about {self.money:.4g}"
        return (
            f"{self.problems:,} problems to do: about {self.calls:,} calls,"
            f" {self.prompt_tokens:,} prompt tokens and {self.completion_tokens:,} completion"
            f" tokens{price}.\nEstimated from {self.basis}. Cached replies are free."
        )


def estimate(job: Job) -> Estimate:
    """Sends nothing, writes nothing, and needs no key."""
    resumed = check_resumable(job.out, job.manifest) if job.out else None
    rows = read_rows(job.out) if job.out and resumed else ()
    done = {row["id"]: Cost.from_json(row) for row in rows if row["outcome"] != Outcome.ERROR}
    pending = [each.problem for each in job.examples if each.problem.id not in done]
    if len(done) >= _ENOUGH_TO_EXTRAPOLATE or not pending:
        cost = _scaled(total(done.values()), len(pending) / max(1, len(done)))
        basis = f"the {len(done):,} problems that are done"
    else:
        method = registry.build(job.spec, job.config, job.retrieval)
        sample = pending[:: max(1, len(pending) // _REHEARSED_PROBLEMS)]
        # A user's step function must not be called with a made-up theorem.
        sample = sample if job.has_llm else []
        chats = [chat for problem in sample for chat in _rehearse(method, problem)]
        cost = _like(chats, job.spec.calls(job.config) * len(pending), job.model)
        basis = "the method's prompts and usual reply lengths, without any hidden reasoning"
    setup = job.setup_method()
    if setup and pending and not (resumed and resumed.get("setup")):
        chats = _rehearse(setup, job.training[:_REHEARSED_PROBLEMS])
        cost += _like(chats, job.spec.setup_calls(job.config, len(job.training)), job.model)
    money = job.model.price(cost.prompt_tokens, cost.completion_tokens)
    return Estimate(
        len(pending), cost.calls, cost.prompt_tokens, cost.completion_tokens, money, basis
    )


def _rehearse(method: Method[Any, Any], item: Any) -> list[rq.Chat]:
    """The prompts that a method builds around stand-in replies. Its result is never read."""
    chats: list[rq.Chat] = []
    try:
        state = method.init(item)
        for _ in range(_REHEARSED_ROUNDS):
            if not (requests := method.requests(state)):
                break
            replies = [_stand_in(request, len(chats) + i) for i, request in enumerate(requests)]
            chats += [request for request in requests if isinstance(request, rq.Chat)]
            state = method.update(state, replies)
    # Otherwise the command would report it as our own error, with no traceback.
    except OSError as error:
        raise RuntimeError(f"the method raised {error!r}") from error
    return chats


def _stand_in(request: object, number: int) -> Any:
    import numpy as np

    match request:
        case rq.Chat(n=1) if request.schema:  # An unreadable judgement would be asked for again.
            return rq.Completion(json.dumps(structured.filled(request.schema, _RULE)))
        case rq.Chat():
            filler = "so, " * round(_USUAL_SHARE_OF_LIMIT * request.max_tokens * 0.8)
            first, *others = (
                rq.Completion(f"Step {number + i}: {filler}the answer is 1.")
                for i in range(request.n)
            )
            return replace(first, others=tuple(others))
        case rq.Assess():
            return rq.Verdicts((rq.Verdict(0.5, 1.0),) * len(request.solutions))
        case rq.RunProgram():
            return rq.ProgramRun()
        case rq.Embed():
            return rq.Vectors(np.ones((len(request.texts), 1), np.float32))
        case rq.Select():
            theorems = tuple(Theorem(f"rule{rank}", _RULE) for rank in range(request.top_k))
            return rq.Ranking(theorems, (0.0,) * len(theorems))
    raise GraphMindError(f"a method asked for a {type(request).__name__}, which is not a request")


def _like(chats: Sequence[rq.Chat], calls: float, model: ModelConfig) -> Cost:
    """The cost of `calls` calls that resemble `chats`, whose samples share a prompt read."""
    if not chats:
        return Cost()
    limit = model.max_tokens or float("inf")
    samples = [chat.n for chat in chats]
    written = fmean([min(limit, _USUAL_SHARE_OF_LIMIT * c.max_tokens) for c in chats], samples)
    read = sum(map(estimate_prompt, chats)) / sum(samples)
    return Cost(round(calls), round(calls * read), round(calls * written))


def _scaled(cost: Cost, factor: float) -> Cost:
    return Cost(*(round(factor * amount) for amount in vars(cost).values()))

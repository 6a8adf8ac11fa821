"""Atom of Thoughts (Teng et al. 2025): decompose, contract to a simpler question, and repeat."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from graphmind_jax import answers
from graphmind_jax.core.config import option
from graphmind_jax.core.machine import Plan, ask, together
from graphmind_jax.core.problem import Problem, Result
from graphmind_jax.core.requests import Chat, Completion
from graphmind_jax.methods import structured
from graphmind_jax.methods.baselines.cot import chain
from graphmind_jax.methods.calls import (
    SAMPLING,
    Attempt,
    ask_until,
    conclude,
    read_solution,
    solution_tokens,
)
from graphmind_jax.methods.prompting import (
    PromptConfig,
    dialogue,
    numbered,
    render,
    solution_prompt,
)
from graphmind_jax.methods.spec import MethodSpec
from graphmind_jax.methods.tally import fallback

_MAX_PARTS = 8
_DECOMPOSE = (
    "Split the solution into sub-questions, in JSON. Give each its answer, and under "
    '"needs" the numbers of the earlier sub-questions that it builds on.'
)
_CONTRACT = (
    "Rewrite the problem as a simpler one with the same answer. State the known results as "
    "facts, drop what they replace, and keep the question. Do not solve it."
)
_SCHEMA = structured.object_schema(
    parts={
        "type": "array",
        "minItems": 1,
        "maxItems": _MAX_PARTS,
        "items": structured.object_schema(
            question={"type": "string"},
            answer={"type": "string"},
            needs={"type": "array", "items": {"type": "integer"}},
        ),
    }
)


@dataclass(frozen=True)
class AotConfig(PromptConfig):
    """Method aot:"""

    aot_depth: int = option(
        5,
        "The most times that the question is reduced to a simpler one. The authors' code does it "
        "once.",
        minimum=1,
    )


@dataclass(frozen=True)
class Part:
    """A sub-question: a node of the dependency graph."""

    question: str
    answer: str
    needs: tuple[int, ...] = ()  # Earlier parts, numbered from 1.


_DEMO = "Mira buys 4 notebooks at $3 each and a pen for $5. How much does she spend?"
_DEMO_SOLUTION = "The notebooks cost 4 * 3 = 12 dollars.\nShe spends 12 + 5 = 17 dollars."
_DEMO_PARTS = (
    Part("What do the notebooks cost?", "$12"),
    Part("How much does she spend?", "$17", (1,)),
)
_DEMO_CONTRACTED = "Mira buys notebooks for $12 and a pen for $5. How much does she spend?"


def aot(config: AotConfig, problem: Problem) -> Plan[Result]:
    direct, latest = yield from together(
        [chain(config, problem), chain(config, problem, SAMPLING, sample=1)]
    )
    solutions, current = [direct, latest], problem
    rounds: list[dict[str, Any]] = []
    limit = config.aot_depth
    while len(rounds) < limit:
        parts = yield from _decompose(config, current, latest, len(rounds))
        if parts is None:
            break
        # Each contraction removes one level of the graph, and the last level is atomic.
        limit = min(limit, len(rounds) + max(1, depth(parts) - 1))
        question = yield from _contract(config, current, parts, len(rounds))
        if question is None:
            break
        current = replace(current, question=question)
        latest = yield from chain(config, current, sample=2 + len(rounds))
        solutions.append(latest)
        rounds.append({"parts": [asdict(part) for part in parts], "contracted": question})
    chosen = yield from _ensemble(config, problem, solutions)
    return conclude(chosen, rounds=rounds, candidates=[each.answer for each in solutions])


def parse_parts(reply: Completion) -> tuple[Part, ...] | None:
    """The sub-questions of a reply. Links that do not point backwards are dropped."""
    content = structured.parse_json(reply.text)
    rows = content.get("parts") if isinstance(content, dict) else content
    if not isinstance(rows, list):
        return None
    parts: list[Part] = []
    for row in rows[:_MAX_PARTS]:
        if not (isinstance(row, dict) and row.get("question") and "answer" in row):
            break
        needs = row["needs"] if isinstance(row.get("needs"), list) else []
        earlier = tuple(n for n in range(1, len(parts) + 1) if n in needs or str(n) in needs)
        parts.append(Part(str(row["question"]), str(row["answer"]), earlier))
    return tuple(parts) or None


def depth(parts: Sequence[Part]) -> int:
    """The number of parts on the longest chain of dependencies."""
    depths: list[int] = []
    for part in parts:
        depths.append(1 + max((depths[number - 1] for number in part.needs), default=0))
    return max(depths)


def _decompose(
    config: AotConfig, problem: Problem, solution: Attempt, round_: int
) -> Plan[tuple[Part, ...] | None]:
    demo = f"{_DEMO}\n\nSolution:\n{_DEMO_SOLUTION}"
    reply = json.dumps({"parts": [asdict(part) for part in _DEMO_PARTS]})
    last = f"{render(problem)}\n\nSolution:\n{solution.text}"
    messages = dialogue(_DECOMPOSE, [(demo, reply)][: config.shots], last)
    chat = Chat("decompose", messages, solution_tokens(problem), schema=_SCHEMA, sample=round_)
    return ask_until(chat, parse_parts, config.reply_retries)


def _contract(
    config: AotConfig, problem: Problem, parts: Sequence[Part], round_: int
) -> Plan[str | None]:
    def turn(question: str, parts: Sequence[Part]) -> str:
        # The last part answers the whole question, so it is never a given.
        known = [f"{part.question} {part.answer}" for part in parts[:-1] if not part.needs]
        return f"{question}\n\nKnown results:\n{numbered(known) or 'None.'}"

    def parse(reply: Completion) -> str | None:
        question = reply.text.strip().removeprefix("Simpler problem:").strip()
        return question if question and reply.finish == "stop" else None

    demo = (turn(_DEMO, _DEMO_PARTS), f"Simpler problem: {_DEMO_CONTRACTED}")
    messages = dialogue(_CONTRACT, [demo][: config.shots], turn(problem.question, parts))
    chat = Chat("contract", messages, 300, stop=("\n\nKnown", "\n\nSolution"), sample=round_)
    return ask_until(chat, parse, config.reply_retries)


def _ensemble(config: AotConfig, problem: Problem, solutions: Sequence[Attempt]) -> Plan[Attempt]:
    """The first solution that agrees with a call which has read them all."""
    attempts = numbered((each.text for each in solutions), "Attempt")
    extra = f"{attempts}\n\nWeigh these attempts, and write the correct solution."
    reply = yield from ask(
        Chat("ensemble", solution_prompt(config, problem, extra), solution_tokens(problem))
    )
    verdict = yield from read_solution(problem, reply)
    for solution in solutions:
        if answers.equivalent(solution.answer, verdict.answer, problem):
            return solution
    yield from fallback("ensemble_disagrees")
    return solutions[0]


AOT = MethodSpec(aot, AotConfig, lambda config: 3 + 3 * min(config.aot_depth, 2))

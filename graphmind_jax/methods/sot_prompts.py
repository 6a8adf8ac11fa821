"""What SoT's stages say to the model, and how they read its replies.

The stages are turns of one conversation, so a server that keeps prefixes reads the problem once.
"""

import re
from collections.abc import Sequence
from typing import Any

from graphmind_jax.core.problem import Problem
from graphmind_jax.core.requests import Completion, Message
from graphmind_jax.methods import structured
from graphmind_jax.methods.exemplars import exemplars_for
from graphmind_jax.methods.prompting import (
    PromptConfig,
    answer_form,
    dialogue,
    follow_up,
    numbered,
    render,
    review_prompt,
    solution_prompt,
)

_QUESTIONS = {
    "exact": '"exact" lists whether each follows from the problem, with no gap or mistake.',
    "score": '"best" is the number of the one that is right, in the fewest steps.',
}
_ITEM = re.compile(r"^[ *]{0,8}(?:Condition \d+[:.]|\d+[.)](?=[ *])|[-*•] )[ *]*(.*)", re.MULTILINE)


def for_conditions(config: PromptConfig, problem: Problem, count: int) -> tuple[Message, ...]:
    """Opens the conversation. One worked example is enough to fix the form of both replies."""
    system = "Conditions are facts, hidden constraints and relations, one short line each."
    turns = []
    for example in exemplars_for(problem, min(config.shots, 1)):
        shown = example.conditions[-count:]
        turns += [
            (_asking(example.problem, len(shown)), numbered(shown)),
            (_solving(problem), example.solution),
        ]
    return dialogue(system, turns, _asking(problem, count))


def for_resolution(
    config: PromptConfig, problem: Problem, count: int, conditions: Sequence[str]
) -> tuple[Message, ...]:
    """Goes on from the request for `count` conditions. Without any, it is chain of thought's."""
    if not conditions:
        return solution_prompt(config, problem)
    opening = for_conditions(config, problem, count)
    return follow_up(opening, numbered(conditions), _solving(problem))


def for_review(
    config: PromptConfig,
    problem: Problem,
    count: int,
    conditions: Sequence[str],
    solutions: Sequence[str],
    asked: Sequence[str],
) -> tuple[Message, ...]:
    work = numbered(solutions, "Solution")
    meanings = " ".join(_QUESTIONS[name] for name in asked)
    question = f"Check the solutions. At most one answer is right. In one line of JSON, {meanings}"
    if not conditions:
        return review_prompt(problem, work, question)
    opening = for_conditions(config, problem, count)
    return follow_up(opening, numbered(conditions), f"{work}\n\n{question}")


def review_schema(count: int, asked: Sequence[str]) -> dict[str, Any]:
    """φ is asked for as a choice, since a small model gives most solutions the top rating."""
    verdicts = {"type": "array", "items": {"type": "boolean"}, "minItems": count, "maxItems": count}
    best = structured.integer_schema(range(1, count + 1))
    fields = {"exact": ("exact", verdicts), "score": ("best", best)}
    return structured.object_schema(**dict(fields[name] for name in asked))


def read_conditions(reply: Completion) -> tuple[str, ...] | None:
    """The distinct items of the reply's list, or else its lines; never a heading or a cut line."""
    text = reply.text if reply.finish == "stop" else reply.text.rpartition("\n")[0]
    lines = (line.strip() for line in _ITEM.findall(text) or text.splitlines())
    return tuple(dict.fromkeys(line for line in lines if line and line[-1] != ":")) or None


def read_review(text: str, count: int, asked: Sequence[str]) -> list[dict[str, Any]] | None:
    """What was asked of each solution; φ is 0 for the best. None unless all of it is there."""
    content = structured.parse_json(text)
    if not isinstance(content, dict):
        return None
    listed = exact if isinstance(exact := content.get("exact"), list) else [exact]
    best = structured.parse_integer(str(content.get("best")), "best", range(1, count + 1))
    found: dict[str, list[Any]] = {
        "exact": [structured.parse_verdict(str(each), "exact") for each in listed],
        "score": [best and int(k + 1 != best) for k in range(count)],
    }
    if any(len(found[name]) != count or None in found[name] for name in asked):
        return None
    return [{name: found[name][k] for name in asked} for k in range(count)]


def _asking(problem: Problem, count: int) -> str:
    return f"{render(problem)}\n\nList {count} condition{'s' * (count != 1)}. Do not solve it yet."


def _solving(problem: Problem) -> str:
    return f"Solve it, one short line a step. End with {answer_form(problem)}."

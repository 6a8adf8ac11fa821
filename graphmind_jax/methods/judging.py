"""Short judgements from the model: constrained by a JSON schema, and parsed tolerantly anyway."""

import re
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import json_repair

from graphmind_jax.core.machine import Plan
from graphmind_jax.core.problem import Problem
from graphmind_jax.core.requests import Chat, Message
from graphmind_jax.methods.calls import ask_until
from graphmind_jax.methods.prompting import PromptConfig, review_prompt

T = TypeVar("T")

_MAX_JSON = 8000  # Characters; repairing longer text is slow, and no stage needs it.
_VERDICTS = {"true": True, "yes": True, "false": False, "no": False, "not": False}


def object_schema(**properties: Mapping[str, Any]) -> dict[str, Any]:
    """An object in the form that strict servers accept: all fields required, no others."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def integer_schema(allowed: range) -> dict[str, Any]:
    return {"type": "integer", "enum": list(allowed)}


def parse_json(text: str) -> Any:
    """The JSON in a reply, despite fences, chatter or a missing bracket; None without any."""
    try:
        return json_repair.loads(text[:_MAX_JSON]) or None
    except (ValueError, RecursionError):
        return None


def parse_integer(text: str, key: str, allowed: range) -> int | None:
    """The number after `key` or, where the key is not named, the first number."""
    match = re.search(r"-?\d{1,9}", _after(key, text), re.ASCII)
    return int(match[0]) if match and int(match[0]) in allowed else None


def parse_verdict(text: str, key: str) -> bool | None:
    """The yes or no after `key` or, failing that, anywhere."""
    pattern = rf"\b({'|'.join(_VERDICTS)})\b"
    labelled = re.search(rf"{key}\W{{0,4}}:\W{{0,4}}{pattern}", text.lower())
    match = labelled or re.search(pattern, text.lower())
    return _VERDICTS[match[1]] if match else None


def judge(
    config: PromptConfig,
    stage: str,
    messages: tuple[Message, ...],
    schema: Mapping[str, Any],
    parse: Callable[[str], T | None],
    temperature: float = 0.0,
    sample: int = 0,
) -> Plan[T | None]:
    chat = Chat(stage, messages, 40, temperature, schema=schema, sample=sample)
    return ask_until(chat, lambda reply: parse(reply.text), config.reply_retries)


def rate(
    config: PromptConfig,
    problem: Problem,
    solution: str,
    criterion: str,
    temperature: float = 0.0,
    sample: int = 0,
) -> Plan[int | None]:
    """A solution's score, from 1 (worst) to 10."""
    scale = range(1, 11)
    question = f'Rate the solution from 1 (worst) to 10 (best) for {criterion}, as "score".'
    return judge(
        config,
        "score",
        review_prompt(problem, f"Solution:\n{solution}", question),
        object_schema(score=integer_schema(scale)),
        lambda text: parse_integer(text, "score", scale),
        temperature,
        sample,
    )


def _after(key: str, text: str) -> str:
    _, found, rest = text.lower().rpartition(key)
    return rest if found and re.search(r"\d", rest) else text

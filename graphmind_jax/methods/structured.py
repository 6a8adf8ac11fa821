"""Short judgements from the model: constrained by a JSON schema, and parsed tolerantly anyway."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import json_repair

from graphmind_jax import answers
from graphmind_jax.core.machine import Plan
from graphmind_jax.core.problem import Problem
from graphmind_jax.core.requests import Chat, Message
from graphmind_jax.methods.calls import ask_until
from graphmind_jax.methods.prompting import PromptConfig, review_prompt
from graphmind_jax.methods.tally import fallback

T = TypeVar("T")

_MAX_JSON = 8000  # Characters; repairing longer text is slow, and no stage needs it.
_LATEX_ESCAPE = re.compile(
    r"(?<!\\)\\(?=[bf][a-z]|t(?:imes|ext|heta|an\b|frac)|right|neq\b|[()\[\]])"
)
# A string, or else a brace that opens no object. json_repair takes quadratic time over those.
_STRAY_BRACE = re.compile(r"""("(?:[^"\\]|\\.)*+"?)|\{(?!\s*+(?:["'}]|\w++ ?:))""", re.DOTALL)
_MAX_STRAY_BRACES = 20
_SCALE = re.compile(r"\(\d+ ?(?:-|to) ?\d+\)|(?:/ ?|out of )10\b")
_LABELS = r"""["'*\s]*(?:[:=]|\bis\b|\bof\b)["'*\s]*"""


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


def filled(schema: Mapping[str, Any], text: str) -> Any:
    """A value that fits one of our schemas, with `text` for each string."""
    if "properties" in schema:
        return {name: filled(field, text) for name, field in schema["properties"].items()}
    if "items" in schema:
        return [filled(schema["items"], text)] * schema.get("minItems", 1)
    if "enum" in schema:
        return schema["enum"][-1]
    return {"boolean": True, "string": text}.get(str(schema.get("type")), 1)


def parse_json(text: str) -> Any:
    """The JSON in a reply, despite fences, chatter or a missing bracket; None without any."""
    # JSON would read the start of an unescaped \boxed or \frac as a control character.
    text = _LATEX_ESCAPE.sub(r"\\\\", text[:_MAX_JSON])
    if _STRAY_BRACE.findall(text).count("") > _MAX_STRAY_BRACES:
        text = _STRAY_BRACE.sub(r"\1", text)
    try:
        return json_repair.loads(text) or None
    except (ValueError, RecursionError):
        return None


def parse_integer(text: str, key: str, allowed: range) -> int | None:
    """The number labelled `key` or, failing that, the only number that could be meant."""
    text = _SCALE.sub("", text.lower())
    number = r"(-?\d{1,9})"
    found = re.findall(rf"{key}{_LABELS}{number}", text, re.ASCII)[:1]
    found = found or re.findall(rf"\b(?:plan|solution) {number}", text, re.ASCII)
    values = set(map(int, found or re.findall(number, text, re.ASCII)))
    return values.pop() if len(values) == 1 and min(values) in allowed else None


def parse_verdict(text: str, key: str) -> bool | None:
    """The yes or no labelled `key`, or that opens the reply, or else "is (not) `key`"."""
    text, word = text.lower(), r"(true|yes|false|no)\b"
    if match := re.search(key + _LABELS + word, text) or re.match(
        rf"\W*{word}\s*(?:[^\w\s]|$)", text
    ):
        return match[1] in ("true", "yes")
    if re.search(rf"(?:\bnot |n't |\bin){key}\b", text):
        return False
    return True if re.search(rf"\bis {key}\b", text) else None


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


def note_tie(problem: Problem, scored: Sequence[tuple[str | None, float]]) -> Plan[None]:
    """Records a fallback if different answers share the best score, so that no score decides."""
    answered = [(answer, score) for answer, score in scored if answer is not None]
    top = max((score for _, score in answered), default=0)
    best = [answer for answer, score in answered if score == top]
    if any(not answers.equivalent(answer, best[0], problem) for answer in best):
        yield from fallback("scores_tied")

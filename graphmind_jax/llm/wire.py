"""The chat-completions protocol and its dialects, as pure functions over JSON."""

import itertools
import json
from collections.abc import Mapping, Sequence, Set
from dataclasses import replace
from typing import Any

from graphmind_jax.core.requests import Chat, Message, Token
from graphmind_jax.llm.calls import Served, logprob_fields, request_digest
from graphmind_jax.llm.config import ModelConfig
from graphmind_jax.llm.faults import Fault, Kind, parts, read_error

# vLLM continues the assistant's last message only when told to; OpenAI refuses these fields.
PREFILL_FIELDS = {"continue_final_message": True, "add_generation_prompt": False}
_GO_ON = "Continue from exactly where you stopped, without repeating anything."
_BROKE_OFF = ("error", "abort", "network_error", "insufficient_system_resource")
_OUT_OF_ROOM = ("length", "model_length", "model_context_window_exceeded")
_THOUGHT_FIELDS = (
    *("reasoning", "reasoning_content", "reasoning_text", "reasoning_details"),
    *("thinking", "thinking_blocks"),
)
_IMPOSSIBLE = -9999.0  # OpenAI's log-probability for it. JSON has no infinity.


def request_body(
    request: Chat, model: str, config: ModelConfig, length_field: str | None
) -> dict[str, Any]:
    """What is sent. With no `length_field`, the reply has no limit but the context window."""
    messages = request.messages
    if messages[-1:] == (Message("assistant", ""),):  # An empty prefill has nothing to continue.
        messages = messages[:-1]
    body: dict[str, Any] = {
        "model": model,
        "messages": [{"role": m.role, "content": _encodable(m.content)} for m in messages],
        "temperature": request.temperature,
        "seed": seed_of(request, config),
    }
    if request.n > 1:
        body["n"] = request.n
    if length_field:
        body[length_field] = request.max_tokens
    if request.temperature > 0:
        body["top_p"] = 1.0  # vLLM would otherwise take the model's own preference.
    if request.stop:
        body["stop"] = list(request.stop)
    body |= logprob_fields(request, config)
    if request.prefill:
        body |= PREFILL_FIELDS
    if request.schema is not None:
        strict = request.schema.get("additionalProperties") is False
        schema = {"name": "reply", "schema": dict(request.schema), "strict": strict}
        body["response_format"] = {"type": "json_schema", "json_schema": schema}
    return body | config.extra_fields()


def seed_of(request: Chat, config: ModelConfig) -> int:
    return int(request_digest(request, config)[:8], 16) >> 1  # Some servers take 31 bits only.


def reduced(body: Mapping[str, Any], refused: Set[str]) -> tuple[dict[str, Any], list[str]]:
    """The body without what a server has refused, and which of those things it had."""
    lost = sorted(refused & parts(body))
    kept = {name: value for name, value in body.items() if name not in lost}
    if "logprobs" in lost:
        kept.pop("top_logprobs", None)
    if "system" in lost:
        kept["messages"] = _without_system(body["messages"])
    if "repeated_role" in lost:
        kept["messages"] = _alternating(kept["messages"])
    return _in_new_turn(kept) if "prefill" in lost else kept, lost


def read_reply(payload: bytes, body: Mapping[str, Any]) -> list[Served] | Fault:
    """Reads the body of a successful HTTP response to `body`. It may hold too few samples."""
    try:
        reply = json.loads(payload)
        if reply.get("error"):
            return _reported(reply["error"], body)
        return _samples(reply, body)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return Fault(Kind.MALFORMED, f"not a chat completion: {payload[:80]!r}")


def _reported(error: Any, body: Mapping[str, Any]) -> Fault:
    """Gateways report some failures with status 200, in place of the reply or of one sample."""
    code = error.get("code") if isinstance(error, dict) else None
    status = code if isinstance(code, int) and code >= 400 else 500
    return read_error(status, json.dumps({"error": error}), {}, body)


def _samples(reply: Mapping[str, Any], body: Mapping[str, Any]) -> list[Served] | Fault:
    first, *others = reply["choices"]
    choices = [first, *others][: body.get("n", 1)]
    for choice in choices:
        if (reason := choice.get("finish_reason")) in _BROKE_OFF:
            if choice.get("error"):
                return _reported(choice["error"], body)
            return Fault(Kind.SERVER_ERROR, f"the server ended the reply with {reason!r}")
    usage = reply["usage"] if isinstance(reply.get("usage"), dict) else {}
    read = _count(usage.get("prompt_tokens")) or None  # No prompt has zero tokens.
    written = _count(usage.get("completion_tokens"))
    if hidden := _only_in_total(usage):
        written = (written or 0) + hidden
    fingerprint = reply.get("system_fingerprint")
    shared: dict[str, Any] = {
        "prompt_tokens": read,
        "fingerprint": fingerprint if isinstance(fingerprint, str) else None,
    }
    samples = [_sample(choice, usage) for choice in choices]
    lengths = [
        1 + len(sample.content) + len(_thoughts(choice["message"]))
        for sample, choice in zip(samples, choices, strict=True)
    ]
    if written and len(samples) > 1 and _counts_only_the_first(reply, written):
        written = round(written * sum(lengths) / lengths[0])
        samples[1:] = (replace(s, notes=(*s.notes, "scaled_usage")) for s in samples[1:])
    return [
        replace(sample, completion_tokens=share, **shared)
        for sample, share in zip(samples, _shares(written, lengths), strict=True)
    ]


def _sample(choice: Mapping[str, Any], usage: Mapping[str, Any]) -> Served:
    message, reason = choice["message"], choice.get("finish_reason")
    content = message.get("content")
    thought = _thoughts(message) or _counts_thoughts(usage)
    if isinstance(content, list):
        thought = thought or any(part.get("type") in _THOUGHT_FIELDS for part in content)
        content = "".join(part["text"] for part in content if part.get("type") == "text")
    notes = {"null_content": content is None, "thinking": thought}
    refused = bool(message.get("refusal")) or reason in ("content_filter", "sensitive")
    return Served(
        content="" if content is None else _encodable(content),
        finish="refused" if refused else "length" if reason in _OUT_OF_ROOM else "stop",
        notes=tuple(name for name, found in notes.items() if found),
        logprobs=_tokens(choice),
    )


def _counts_thoughts(usage: Mapping[str, Any]) -> bool:
    places = (usage, usage.get("completion_tokens_details"), usage.get("output_tokens_details"))
    counts = (place.get("reasoning_tokens") for place in places if isinstance(place, dict))
    return any(counts) or _only_in_total(usage) > 0


def _only_in_total(usage: Mapping[str, Any]) -> int:
    """Gemini and xAI count thinking only there."""
    read, written, whole = (
        _count(usage.get(f"{part}_tokens")) or 0 for part in ("prompt", "completion", "total")
    )
    return max(0, whole - read - written) if read else 0


def _thoughts(message: Mapping[str, Any]) -> str:
    return str(next(filter(None, map(message.get, _THOUGHT_FIELDS)), "")).strip()


def _tokens(choice: Mapping[str, Any]) -> tuple[Token, ...]:
    """Empty if they cannot be read: that is counted, and does not cost the reply's text."""

    def pair(entry: Mapping[str, Any]) -> tuple[str, float]:
        return _encodable(entry["token"]), max(_IMPOSSIBLE, float(entry["logprob"]))

    try:
        return tuple(
            Token(*pair(entry), tuple(map(pair, entry.get("top_logprobs") or ())))
            for entry in choice["logprobs"]["content"]
        )
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
        return ()


def _counts_only_the_first(reply: Mapping[str, Any], written: int) -> bool:
    """As some llama.cpp builds do, the embedded one too. `timings` is the first sample's."""
    timings = reply.get("timings")
    return isinstance(timings, dict) and timings.get("predicted_n") == written


def _shares(total: int | None, lengths: Sequence[int]) -> Sequence[int | None]:
    """Servers count all samples' tokens together. These shares add up to that count exactly."""
    if total is None:
        return [None] * len(lengths)
    ends = list(itertools.accumulate(lengths, initial=0))
    return [total * b // ends[-1] - total * a // ends[-1] for a, b in itertools.pairwise(ends)]


def _encodable(text: str) -> str:
    """JSON can carry half a surrogate pair, and UTF-8 cannot."""
    return text.encode(errors="replace").decode()


def _count(value: Any) -> int | None:
    return value if type(value) is int and value >= 0 else None


def _without_system(messages: list[dict[str, str]]) -> list[dict[str, str]]:
    """Moves the system messages to the start of the first user turn."""
    rules = [m | {"role": "user"} for m in messages if m["role"] == "system"]
    return _alternating([*rules, *(m for m in messages if m["role"] != "system")])


def _alternating(messages: list[dict[str, str]]) -> list[dict[str, str]]:
    return [
        {"role": role, "content": "\n\n".join(m["content"] for m in turn)}
        for role, turn in itertools.groupby(messages, key=lambda m: m["role"])
    ]


def _in_new_turn(body: Mapping[str, Any]) -> dict[str, Any]:
    """Asks in a new turn for the rest of a prefilled reply.

    Stop sequences that occur in the prefill are removed, since the model may repeat it.
    """
    kept = {name: value for name, value in body.items() if name not in (*PREFILL_FIELDS, "stop")}
    begun = body["messages"][-1]["content"]
    if stops := [stop for stop in body.get("stop", ()) if stop not in begun]:
        kept["stop"] = stops
    return kept | {"messages": [*body["messages"], {"role": "user", "content": _GO_ON}]}

"""The chat-completions protocol and its dialects, as pure functions over JSON."""

import email.utils
import enum
import itertools
import json
import math
import re
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace
from typing import Any

from graphmind_jax.core.requests import Chat, Message, Token
from graphmind_jax.llm.calls import Served, logprob_fields, request_digest
from graphmind_jax.llm.config import ModelConfig

LENGTH_FIELDS = ("max_tokens", "max_completion_tokens")

# How a refusal names each thing that a request can do without. top_p is first because servers
# that take only one of it and temperature name both.
_OPTIONAL = {
    "top_p": r"\btop_p\b",
    "temperature": r"\btemperature\b",
    "response_format": r"response_format|schema|grammar|structured output",
    "max_tokens": r"\bmax_tokens\b",
    "max_completion_tokens": r"\bmax_completion_tokens\b",
    "logprobs": r"log_?probs|log.probabilities",
    "stop": r"\bstop(_sequences)?\b",
    "seed": r"\b(random_)?seed\b",
    "system": r"system (role|message|prompt|instruction)|role\b.*\bsystem|developer instruction",
    "prefill": r"continue_final_message|add_generation_prompt|prefill|final assistant|last role",
    "n": r"\bn\b|n_cmpl|completion choice|candidate",
}
# vLLM continues the assistant's last message only when told to; OpenAI refuses these fields.
PREFILL_FIELDS = {"continue_final_message": True, "add_generation_prompt": False}
_GO_ON = "Continue from exactly where you stopped, without repeating anything."
_IMPOSSIBLE = -9999.0  # OpenAI's log-probability for it. JSON has no infinity.
_QUOTA = r"insufficient[_ ](quota|credit|balance|funds)|billing_hard_limit|credit balance"
_OVERFLOW = (
    r"context_length_exceeded|exceed_context_size|maximum context length|maximum model length"
    r"|exceeds? (the )?(\w+ )?context|(prompt|input) is too long|longer than .*context"
)
_NO_MODEL = (
    r"model_not_found|(unknown|invalid|no such) model"
    r"|\bmodel\b[^,;]{0,200}(does not exist|not found)"
)
_BAD_KEY = r"invalid_api_key|api[_ ]key (is )?(not valid|invalid)|(invalid|incorrect) api[_ ]key"
_FILTERED = (
    r"content_filter|content_policy|invalid_prompt|requires moderation"
    r"|\b(input|prompt) (was|has been|is) flagged"
)
_CANNOT = r"not supported|unsupported|schema|completion choice|n_cmpl"
_CUT_SHORT = r"could not finish the message|output limit was reached"


class Kind(enum.StrEnum):
    """Why a request brought no reply. The values name events in a run's summary."""

    RATE_LIMIT = "rate_limit"
    SERVER_ERROR = "server_error"
    TIMEOUT = "timeout"
    DROPPED = "dropped_connection"
    UNREACHABLE = "unreachable"
    MALFORMED = "malformed_body"
    PARAMETER = "rejected_parameter"
    BAD_REQUEST = "bad_request"
    OVERFLOW = "context_overflow"
    FILTERED = "filtered"
    TRUNCATED = "truncated"
    BAD_KEY = "bad_key"
    NO_MODEL = "unknown_model"
    QUOTA = "quota"


@dataclass(frozen=True)
class Fault:
    kind: Kind
    message: str
    parameter: str = ""  # What to leave out of the next try.
    retry_after: float | None = None
    status: int = 0  # The HTTP status, if the fault is one.


def request_body(
    request: Chat, model: str, config: ModelConfig, length_field: str | None
) -> dict[str, Any]:
    """What is sent. With no `length_field`, the reply has no limit but the context window."""
    messages = request.messages
    if messages[-1:] == (Message("assistant", ""),):  # Nothing is begun, so nothing is continued.
        messages = messages[:-1]
    body: dict[str, Any] = {
        "model": model,
        "messages": [{"role": m.role, "content": _encodable(m.content)} for m in messages],
        "temperature": request.temperature,
        "seed": int(request_digest(request, config)[:8], 16) >> 1,  # Some take 31 bits only.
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


def reduced(body: Mapping[str, Any], refused: Set[str]) -> tuple[dict[str, Any], list[str]]:
    """The body without what a server has refused, and which of those things it had."""
    lost = sorted(refused & _parts(body))
    kept = {name: value for name, value in body.items() if name not in lost}
    if "logprobs" in lost:
        kept.pop("top_logprobs", None)
    if "system" in lost:
        kept["messages"] = _without_system(body["messages"])
    return _in_new_turn(kept) if "prefill" in lost else kept, lost


def read_reply(payload: bytes, body: Mapping[str, Any]) -> list[Served] | Fault:
    """Reads the body of a successful HTTP response to `body`. It may hold too few samples."""
    try:
        reply = json.loads(payload)
        if reply.get("error"):  # Gateways report some failures with status 200.
            code = reply["error"].get("code") if isinstance(reply["error"], dict) else None
            status = code if isinstance(code, int) and code >= 400 else 500
            return read_error(status, payload.decode(errors="replace"), {}, body)
        return _samples(reply, body)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return Fault(Kind.MALFORMED, f"not a chat completion: {payload[:80]!r}")


def read_error(
    status: int, text: str, headers: Mapping[str, str], body: Mapping[str, Any], now: float = 0.0
) -> Fault:
    """Sorts an HTTP error by what to do about it. `now` is for a Retry-After that is a date."""
    message, labels, named = _error_parts(text)

    def says(pattern: str) -> bool:
        return re.search(pattern, f"{labels} {message}", re.IGNORECASE) is not None

    def fault(kind: Kind, parameter: str = "") -> Fault:
        wait = _retry_after(headers, now)
        return Fault(kind, f"HTTP {status}: {message}", parameter, wait, status)

    if status == 402 or says(_QUOTA):
        return fault(Kind.QUOTA)
    if status == 429:
        return fault(Kind.RATE_LIMIT)
    if status == 404 or (status < 500 and says(_NO_MODEL)):
        return fault(Kind.NO_MODEL)
    if status == 403 and says(_FILTERED):  # OpenRouter's moderation.
        return fault(Kind.FILTERED)
    if status in (401, 403) or (status < 500 and says(_BAD_KEY)):
        return fault(Kind.BAD_KEY)
    if says(_CUT_SHORT):  # A reasoning model spent the limit on thinking.
        return fault(Kind.TRUNCATED)
    if status == 413 or says(_OVERFLOW):
        # Some servers refuse a prompt that fits because the longest reply would not.
        limited = says(r"max_(completion_)?tokens|in the completion|output tokens")
        limits = [field for field in LENGTH_FIELDS if limited and field in body]
        return fault(Kind.OVERFLOW, limits[0] if limits else "")
    if status < 500 and says(_FILTERED):
        return fault(Kind.FILTERED)
    # llama.cpp reports what its templates and grammars cannot do as its own failure.
    if status in (400, 422) or (status in (500, 501) and says(_CANNOT)):
        sent = _parts(body)
        blamed = [name for name in _OPTIONAL if name in sent and name == named]
        blamed += [name for name, pattern in _OPTIONAL.items() if name in sent and says(pattern)]
        if blamed:
            return fault(Kind.PARAMETER, blamed[0])
    passing = status >= 500 or status in (408, 409, 425)
    retry = {"true": True, "false": False}.get(headers.get("x-should-retry", ""), passing)
    return fault(Kind.SERVER_ERROR if retry else Kind.BAD_REQUEST)


def _samples(reply: Mapping[str, Any], body: Mapping[str, Any]) -> list[Served] | Fault:
    first, *others = reply["choices"]
    choices = [first, *others][: body.get("n", 1)]
    for choice in choices:
        if (reason := choice.get("finish_reason")) in ("error", "abort"):
            return Fault(Kind.SERVER_ERROR, f"the server ended the reply with {reason!r}")
    usage = reply["usage"] if isinstance(reply.get("usage"), dict) else {}
    read = _count(usage.get("prompt_tokens")) or None  # No prompt has zero tokens.
    written = _count(usage.get("completion_tokens"))
    if read and (whole := _count(usage.get("total_tokens")) or 0) > read + (written or 0):
        written = whole - read  # Gemini and xAI count thinking only in the total.
    fingerprint = reply.get("system_fingerprint")
    shared: dict[str, Any] = {
        "prompt_tokens": read,
        "fingerprint": fingerprint if isinstance(fingerprint, str) else None,
    }
    samples = [_sample(choice) for choice in choices]
    lengths = [
        1 + len(sample.content) + len(_thoughts(choice["message"]))
        for sample, choice in zip(samples, choices, strict=True)
    ]
    return [
        replace(sample, completion_tokens=share, **shared)
        for sample, share in zip(samples, _shares(written, lengths), strict=True)
    ]


def _sample(choice: Mapping[str, Any]) -> Served:
    message, reason = choice["message"], choice.get("finish_reason")
    content = message.get("content")
    if isinstance(content, list):
        content = "".join(part["text"] for part in content if part.get("type") == "text")
    notes = {"null_content": content is None, "thinking": bool(_thoughts(message))}
    refused = bool(message.get("refusal")) or reason == "content_filter"
    return Served(
        content="" if content is None else _encodable(content),
        finish="refused" if refused else "length" if reason == "length" else "stop",
        notes=tuple(name for name, found in notes.items() if found),
        logprobs=_tokens(choice),
    )


def _thoughts(message: Mapping[str, Any]) -> str:
    return str(message.get("reasoning") or message.get("reasoning_content") or "")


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


def _shares(total: int | None, lengths: Sequence[int]) -> Sequence[int | None]:
    """Servers count all samples' tokens together. These shares add up to that count exactly."""
    if total is None:
        return [None] * len(lengths)
    ends = list(itertools.accumulate(lengths, initial=0))
    return [total * b // ends[-1] - total * a // ends[-1] for a, b in itertools.pairwise(ends)]


def _parts(body: Mapping[str, Any]) -> set[str]:
    """The fields and roles that a request has, and its prefill."""
    roles = [message["role"] for message in body["messages"]]
    return {*body, *roles, *(["prefill"] if roles[-1:] == ["assistant"] else [])}


def _encodable(text: str) -> str:
    """JSON can carry half a surrogate pair, and UTF-8 cannot."""
    return text.encode(errors="replace").decode()


def _count(value: Any) -> int | None:
    return value if type(value) is int and value >= 0 else None


def _error_parts(text: str) -> tuple[str, str, Any]:
    """An error's message on one line, its code and type, and the parameter that it names."""
    try:
        error = json.loads(text)
        error = error[0] if isinstance(error, list) else error
        error = error.get("error", error)
    except (ValueError, LookupError, AttributeError, RecursionError):
        error = text
    if not isinstance(error, dict):
        error = {"message": error}
    message = str(error.get("message") or error.get("detail") or text)[:2000]
    printable = "".join(c if c.isprintable() else " " for c in message)
    labels = f"{error.get('code')} {error.get('type')}"[:200]
    return " ".join(printable.split()), labels, error.get("param")


def _retry_after(headers: Mapping[str, str], now: float) -> float | None:
    readers = (
        lambda: float(headers["retry-after-ms"]) / 1000,
        lambda: float(headers["retry-after"]),
        lambda: email.utils.parsedate_to_datetime(headers["retry-after"]).timestamp() - now,
    )
    for read in readers:
        try:
            if math.isfinite(seconds := read()):
                return max(0.0, seconds)
        except (KeyError, ValueError, OverflowError):
            continue
    return None


def _without_system(messages: list[dict[str, str]]) -> list[dict[str, str]]:
    """Moves the system messages to the start of the first user turn."""
    rules = [m["content"] for m in messages if m["role"] == "system"]
    rest = [m for m in messages if m["role"] != "system"]
    if rest and rest[0]["role"] == "user":
        rules.append(rest.pop(0)["content"])
    return [{"role": "user", "content": "\n\n".join(rules)}, *rest]


def _in_new_turn(body: Mapping[str, Any]) -> dict[str, Any]:
    """Asks for the rest of a begun reply. A stop found in it would cut a model that repeats it."""
    kept = {name: value for name, value in body.items() if name not in (*PREFILL_FIELDS, "stop")}
    begun = body["messages"][-1]["content"]
    if stops := [stop for stop in body.get("stop", ()) if stop not in begun]:
        kept["stop"] = stops
    return kept | {"messages": [*body["messages"], {"role": "user", "content": _GO_ON}]}

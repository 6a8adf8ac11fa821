"""One LLM call as pure data: its cache key, its reply, and what it cost.

The server reports one token count for all of a request's samples, and we split it in proportion to
their lengths. The embedded server counts only the first sample, so the others are scaled from it.
"""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from graphmind_jax.answers import has_thoughts, visible_text
from graphmind_jax.core.hashing import digest
from graphmind_jax.core.requests import Chat, Completion, Token
from graphmind_jax.core.tokens import estimate_tokens
from graphmind_jax.llm.config import ModelConfig

# The exceptions that reading a damaged record can raise.
DAMAGE = (ValueError, LookupError, TypeError, AttributeError)
# Marks a reply that the server sampled at its own temperature.
NO_TEMPERATURE = "without_temperature"

_UNPRINTED_TOKENS = 16  # End marks, and the tags of an empty thought.
_TOKENS_PER_MESSAGE = 4  # What a chat template wraps around each.
_TO_THINK = 2560  # Tokens beyond a stage's limit, under --thinking. They fit the default window.


@dataclass(frozen=True)
class Served:
    """A reply as the server gave it, which is what the cache keeps."""

    content: str
    finish: Literal["stop", "length", "refused", "overflow"]
    prompt_tokens: int | None = None  # None: the server did not say.
    completion_tokens: int | None = None
    notes: tuple[str, ...] = ()  # Oddities to count, such as "null_content".
    fingerprint: str | None = None  # The server's `system_fingerprint`.
    logprobs: tuple[Token, ...] = ()
    batch: str | None = None  # The same for samples that one reading of the prompt gave.

    @property
    def has_unseen_tokens(self) -> bool:
        """Whether more tokens were counted than the text has bytes."""
        return (self.completion_tokens or 0) > len(self.content.encode()) + _UNPRINTED_TOKENS

    @property
    def shows_thought(self) -> bool:
        """Some servers show it only by reaching the limit with too little text."""
        is_hidden = self.finish == "length" and (not self.content or self.has_unseen_tokens)
        return "thinking" in self.notes or is_hidden or has_thoughts(self.content)

    def noting(self, *notes: str) -> "Served":
        return dataclasses.replace(self, notes=(*self.notes, *notes)) if notes else self

    def to_json(self) -> dict[str, Any]:
        fields = vars(self) | {"logprobs": [vars(token) for token in self.logprobs]}
        return {k: v for k, v in fields.items() if v or k not in ("logprobs", "batch")}

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> "Served":
        """Raises one of `DAMAGE` if `to_json` did not write the fields."""
        tokens = tuple(
            Token(token["text"], token["logprob"], tuple(map(tuple, token["top"])))
            for token in fields.get("logprobs", ())
        )
        served = cls(**{**fields, "notes": tuple(fields["notes"]), "logprobs": tokens})
        counts = (served.prompt_tokens, served.completion_tokens)
        if not (isinstance(served.content, str) and all(isinstance(n, int | None) for n in counts)):
            raise TypeError("not a reply")
        return served


@dataclass(frozen=True)
class Cost:
    """Calls and tokens. For `unmetered` calls the server gave no count, and ours is an estimate."""

    calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    unmetered: int = 0

    def to_json(self) -> dict[str, Any]:
        """An estimate gets its own field, so that nobody takes it for the server's count."""
        tokens = {"prompt_tokens": self.prompt_tokens, "completion_tokens": self.completion_tokens}
        if not self.unmetered:
            return {"calls": self.calls, **tokens}
        estimate = {**tokens, "unmetered": self.unmetered}
        return {"calls": self.calls, **dict.fromkeys(tokens), "estimate": estimate}

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> "Cost":
        if "estimate" in fields:
            return cls(fields["calls"], **fields["estimate"])
        return cls(fields["calls"], fields["prompt_tokens"], fields["completion_tokens"])

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(**{name: count + getattr(other, name) for name, count in vars(self).items()})


@dataclass(frozen=True)
class Call:
    """A request, what the server said, and what the method was shown."""

    request: Chat
    served: Served
    completion: Completion
    rejection: str | None = None  # The endpoint's error, where a refusal stands in for it.

    @classmethod
    def of(cls, request: Chat, served: Served) -> "Call":
        """Drops thinking and the prefill, and applies stop sequences that the server did not."""
        text, finish = _after_prefill(request, visible_text(served.content)), served.finish
        if ends := [text.index(stop) for stop in request.stop if stop and stop in text]:
            text, finish = text[: min(ends)], "stop" if finish == "length" else finish
        return cls(request, served, Completion(text, finish, served.logprobs))

    @property
    def cost(self) -> Cost:
        return cost_of(self.request, self.served)

    @property
    def is_starved(self) -> bool:
        """Whether thinking used up tokens that the answer needed."""
        is_cut = self.completion.finish == "length" and self.served.shows_thought
        return is_cut and estimate_tokens(self.completion.text) < self.request.max_tokens

    @property
    def events(self) -> tuple[str, ...]:
        """What was unusual about the reply."""
        finish, served = self.completion.finish, self.served
        found = {
            "truncated": finish == "length",
            "refused": finish == "refused",
            "context_overflow": finish == "overflow",
            "empty": finish == "stop" and not self.completion.text.strip(),
            "thinking": served.shows_thought,
            "without_logprobs": self.request.logprobs and served.content and not served.logprobs,
            "missing_usage": self.cost.unmetered > 0,
        }
        return tuple(sorted({*served.notes, *(name for name in found if found[name])}))

    def to_json(self) -> dict[str, Any]:
        """The call as a trace shows it."""
        notes = self.served.notes
        fields = {
            "stage": self.request.stage,
            "messages": [{"role": m.role, "content": m.content} for m in self.request.messages],
            "reply": self.completion.text,
            "finish": self.completion.finish,
            "prompt_tokens": self.served.prompt_tokens,
            "completion_tokens": self.served.completion_tokens,
            "temperature": None if NO_TEMPERATURE in notes else self.request.temperature,
            "sample": self.request.sample,
            "system_fingerprint": self.served.fingerprint,
        }
        if _after_prefill(self.request, self.served.content.strip()) != self.completion.text:
            fields["raw_reply"] = self.served.content
        kept = self.served.to_json() | {"notes": list(notes)}
        return fields | {k: kept[k] for k in ("notes", "batch", "logprobs") if kept.get(k)}


def charged(samples: Sequence[Served]) -> list[Served]:
    """The samples of one request, with each reading of the prompt charged to the first to use it.

    The cache keeps the whole prompt with each, so one asked for alone costs what it would have.
    """
    first = {served.batch: i for i, served in reversed(list(enumerate(samples)))}
    return [
        dataclasses.replace(served, prompt_tokens=0)
        if served.batch and i != first[served.batch]
        else served
        for i, served in enumerate(samples)
    ]


def joined(calls: Sequence[Call]) -> Completion:
    """What a method is shown of its request's samples."""
    first, *others = (call.completion for call in calls)
    return dataclasses.replace(first, others=tuple(others)) if others else first


def total(costs: Iterable[Cost]) -> Cost:
    return sum(costs, Cost())


def cost_of(request: Chat, served: Served) -> Cost:
    prompt, completion = served.prompt_tokens, served.completion_tokens
    return Cost(
        calls=1,
        prompt_tokens=estimate_prompt(request) if prompt is None else prompt,
        completion_tokens=estimate_tokens(served.content) if completion is None else completion,
        unmetered=int(prompt is None or completion is None),
    )


def estimate_prompt(request: Chat) -> int:
    return sum(estimate_tokens(m.content) + _TOKENS_PER_MESSAGE for m in request.messages)


def with_overrides(request: Chat, config: ModelConfig) -> Chat:
    """The request with the user's temperature, limit and logprobs in place of the method's."""
    limit = config.max_tokens or (request.max_tokens + _TO_THINK if config.thinking else None)
    given: dict[str, Any] = {"temperature": config.llm_temperature, "max_tokens": limit}
    if "logprobs" in (extra := config.extra_fields()):
        given["logprobs"] = bool(extra["logprobs"])
    changes = {name: value for name, value in given.items() if value is not None}
    return dataclasses.replace(request, **changes) if changes else request


def request_digest(request: Chat, config: ModelConfig) -> str:
    """A hash of all that shapes a reply, but for who gives it. It also seeds the sampling.

    Changing what goes in makes every user pay for their cached replies again.
    """
    return digest(
        [
            [[message.role, message.content] for message in request.messages],
            request.max_tokens,
            float(request.temperature),
            list(request.stop),
            request.schema,  # Not sorted: the order of properties is the order they are written in.
            request.sample,
            config.seed if request.temperature > 0 else None,
            sorted(config.extra_fields().items()),
            *(["new turn"] if request.prefill and config.prefill is False else []),
            *sorted(logprob_fields(request, config).items()),
        ]
    )


def logprob_fields(request: Chat, config: ModelConfig) -> dict[str, Any]:
    """What asks for the method's log-probabilities, unless --extra_body settles that."""
    if not request.logprobs or "logprobs" in config.extra_fields():
        return {}
    return {"logprobs": True, "top_logprobs": int(request.logprobs)}  # llama.cpp gives none for 0.


def cache_key(endpoint: str, model: str, request: Chat, config: ModelConfig) -> str:
    return digest([endpoint, model, request_digest(request, config)])


def _after_prefill(request: Chat, text: str) -> str:
    """llama.cpp returns the prefill with the reply. In a new turn, a model may repeat its end."""
    start = request.prefill.strip()
    repeated = start if text.startswith(start) else start.rpartition("\n")[2]
    return text.removeprefix(repeated).strip()

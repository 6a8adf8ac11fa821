"""Gets one reply out of an unreliable endpoint: retries, rate limits and refused parameters."""

import asyncio
import dataclasses
import random
from collections.abc import Awaitable, Callable
from typing import Any

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.requests import Chat
from graphmind_jax.runtime import wire
from graphmind_jax.runtime.calls import Served, cost_of, digest, estimate_prompt
from graphmind_jax.runtime.config import ModelConfig
from graphmind_jax.runtime.limiter import Limiter
from graphmind_jax.runtime.meter import Meter
from graphmind_jax.runtime.progress import say
from graphmind_jax.runtime.target import Target
from graphmind_jax.runtime.wire import Fault, Kind

_FIRST_DELAY = 0.5
_LONGEST_DELAY = 30.0
_LONGEST_RETRY_AFTER = 900.0
_TRIES_TO_FIND_SERVER = 3  # One that has never answered is more likely mistyped than restarting.


class RequestFailed(Exception):
    """One request cannot be answered now. Its problem is an error; the others go on."""


class Client:
    """Raises `GraphMindError` for a fault that every other request would meet too."""

    def __init__(
        self,
        send: Callable[[dict[str, Any]], Awaitable[Served | Fault]],
        target: Target,
        config: ModelConfig,
        meter: Meter,
    ) -> None:
        self._send = send
        self._target = target
        self._config = config
        self._meter = meter
        self._limiter = Limiter(target.concurrency)
        self._length_fields = _length_fields(config, target)
        self._rejected: set[str] = set()
        self._rejected_schemas: set[str] = (
            set()
        )  # One schema's fault does not unconstrain the rest.
        self._replies = 0
        self._stopped: GraphMindError | None = None

    async def complete(
        self, request: Chat, priority: int, keep: Callable[[Served], Served]
    ) -> Served:
        """The reply, passed through `keep` as soon as it is paid for."""
        failures = 0
        unlimited: set[str] = set()
        while True:
            replies_before = self._replies
            async with (
                self._limiter.slot(priority),
                self._meter.reserve(estimate_prompt(request), request.max_tokens),
            ):
                outcome = await self._try(request, unlimited)
                if isinstance(outcome, Served):
                    return self._accept(request, outcome, keep)
                fault = outcome
                if fault.kind is Kind.FILTERED:
                    return Served("", "refused", 0, 0)
                if fault.kind is Kind.OVERFLOW:
                    if not fault.parameter or unlimited:
                        return Served("", "overflow", 0, 0)
                    unlimited.add(fault.parameter)  # The window's end comes before the limit.
                    continue
                self._meter.count(fault.kind.value)
                if fault.kind is Kind.PARAMETER:
                    self._adapt(request, fault)
                    continue
                # While others get through, a rate limit is a queue and not a failure.
                failures += fault.kind is not Kind.RATE_LIMIT or self._replies == replies_before
                delay = self._delay(fault, failures)
                if fault.kind is Kind.RATE_LIMIT and self._limiter.throttled():
                    await asyncio.sleep(delay)  # Keeping the only slot makes everyone wait.
                    continue
            await asyncio.sleep(delay)

    async def _try(self, request: Chat, unlimited: set[str]) -> Served | Fault:
        if self._stopped:
            raise self._stopped
        without = set(self._rejected)
        if self._rejected_schemas and digest(request.schema) in self._rejected_schemas:
            without.add("response_format")
        model, field = self._target.model, self._length_fields[0]
        body = wire.request_body(request, model, self._config, field, without | unlimited)
        outcome = await self._send(body)
        if without and isinstance(outcome, Served):
            whole = wire.request_body(request, model, self._config, field, set())
            lost = {name for name in without if name in whole}
            lost |= {"system"} if whole["messages"] != body["messages"] else set()
            notes = (*outcome.notes, *(f"without_{name}" for name in sorted(lost)))
            outcome = dataclasses.replace(outcome, notes=notes)
        return outcome

    def _accept(self, request: Chat, served: Served, keep: Callable[[Served], Served]) -> Served:
        self._replies += 1
        self._limiter.succeeded()
        try:
            kept = keep(served)
            self._meter.pay(cost_of(request, served))
        except GraphMindError as error:  # Nothing more is bought while it cannot be stored.
            self._stopped = error
            raise
        return kept

    def _adapt(self, request: Chat, fault: Fault) -> None:
        """Leaves the refused parameter out of later requests."""
        name = fault.parameter
        if name in self._config.extra_fields():
            raise self._stop(f"{self._target.endpoint} refuses --extra_body: {fault.message}")
        if name in wire.LENGTH_FIELDS:
            others = [field for field in self._length_fields if field != name]
            if not others:
                raise self._stop(f"{self._target.endpoint} refuses {name}: {fault.message}")
            self._length_fields = others
        elif name == "response_format":
            if not self._rejected_schemas:
                say("The server refuses a JSON schema, so such replies are not constrained.")
            self._rejected_schemas.add(digest(request.schema))
        elif name not in self._rejected:
            say(f"The server refuses `{name}`, so requests now go without it.")
            self._rejected.add(name)

    def _delay(self, fault: Fault, failures: int) -> float:
        """Seconds before the next try. Raises if there is to be none."""
        unfound = not self._replies and failures >= _TRIES_TO_FIND_SERVER
        exhausted = failures > self._config.max_retries
        if fault.kind in (Kind.BAD_KEY, Kind.NO_MODEL, Kind.QUOTA) or (
            fault.kind is Kind.UNREACHABLE and (unfound or exhausted)
        ):
            raise self._stop(self._target.explain(fault))
        asked = fault.retry_after or 0.0
        if asked > _LONGEST_RETRY_AFTER:
            raise self._stop(
                f"{self._target.endpoint} asks for a wait of {asked / 60:.0f} minutes"
                f" ({fault.message}); the same command resumes after it"
            )
        if exhausted or fault.kind is Kind.BAD_REQUEST:
            raise RequestFailed(fault.message)
        if fault.retry_after is not None and failures <= 1:
            return asked * random.uniform(1, 1.25)
        backoff = min(_LONGEST_DELAY, _FIRST_DELAY * 2 ** min(failures - 1, 16))
        return max(asked * random.uniform(1, 1.25), backoff * random.uniform(0.25, 1))

    def _stop(self, reason: str) -> GraphMindError:
        self._stopped = self._stopped or GraphMindError(reason)
        return self._stopped


def _length_fields(config: ModelConfig, target: Target) -> list[str]:
    """The names to try, in order. Ollama silently ignores the newer one, so it goes second."""
    if config.max_tokens_field:
        return [config.max_tokens_field]
    return list(reversed(wire.LENGTH_FIELDS) if target.is_openai else wire.LENGTH_FIELDS)

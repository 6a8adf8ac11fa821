"""Gets replies out of an unreliable endpoint: retries, rate limits and refused parameters."""

import asyncio
import dataclasses
import random
from collections.abc import Awaitable, Callable, Iterable, Sequence, Set
from typing import Any, TypeVar

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.requests import Chat
from graphmind_jax.llm.calls import Served, charged, cost_of, request_digest, total
from graphmind_jax.llm.config import ModelConfig
from graphmind_jax.llm.dialect import PROMPT_TRUNCATED, Dialect, was_truncated
from graphmind_jax.llm.faults import Fault, Kind
from graphmind_jax.llm.limiter import Limiter
from graphmind_jax.llm.meter import Meter
from graphmind_jax.llm.target import Target

_FIRST_DELAY = 0.5
_LONGEST_DELAY = 30.0
_LONGEST_RETRY_AFTER = 900.0
_RETRIES_TO_FIND_SERVER = 2  # One that has never answered is more likely mistyped than restarting.
_FATAL = (Kind.BAD_KEY, Kind.NO_MODEL, Kind.QUOTA)

T = TypeVar("T")
Keep = Callable[[Chat, Served], Served]


class RequestFailed(Exception):
    """One request cannot be answered now. Its problem is an error; the others go on."""


class RequestRejected(RequestFailed):
    """The endpoint objects to this very request, so a later try would fare no better."""


class Client:
    """Raises `GraphMindError` for a fault that every other request would meet too."""

    def __init__(
        self,
        send: Callable[[dict[str, Any]], Awaitable[list[Served] | Fault]],
        target: Target,
        config: ModelConfig,
        meter: Meter,
    ) -> None:
        self._send = send
        self._target = target
        self._config = config
        self._meter = meter
        self._limiter = Limiter(target.concurrency)
        self._dialect = Dialect(target, config)
        self._replies = 0
        self._stopped: GraphMindError | None = None

    async def complete(
        self, samples: Sequence[Chat], priority: int, keep: Keep, most: int | None = None
    ) -> list[Served]:
        """A reply to each sample of one prompt, passed through `keep` as soon as it is paid for.

        `most` limits the samples in one request, after the server has objected to more.
        """
        size = min(self._dialect.most_samples, most or len(samples))
        size = size if samples[0].temperature > 0 else 1  # vLLM refuses several greedy samples.

        async def buy(batch: Sequence[Chat]) -> list[Served]:
            got = await self._buy(batch, priority, keep)
            if got and most and len(got) == most:
                self._dialect.limit_samples(most)
            if rest := batch[len(got) :]:
                refused = not got and len(batch) <= self._dialect.most_samples
                fewer = len(rest) // 2 if refused else None
                got += await self.complete(rest, priority, keep, fewer)
            return got

        if len(samples) <= size:
            return await buy(samples)
        batches = (samples[start : start + size] for start in range(0, len(samples), size))
        return [served for got in await settled(map(buy, batches)) for served in got]

    async def _buy(self, batch: Sequence[Chat], priority: int, keep: Keep) -> list[Served]:
        """The replies from one request: too few, or none, if the server cannot give so many."""
        request = dataclasses.replace(batch[0], n=len(batch))
        blamed: dict[str, Fault] = {}  # Believed of other requests once this one succeeds without.
        limited, failures, replies_seen = True, 0, self._replies
        while True:
            async with self._limiter.slot(priority, request.n), self._meter.reserve(request):
                if request.n > self._dialect.most_samples:  # That was learnt while this one waited.
                    return []
                outcome = await self._try(request, blamed.keys(), limited)
                if not isinstance(outcome, Fault):
                    lasting = {name for name in blamed if not blamed[name].once}
                    self._dialect.learn(request, lasting, outcome)
                    return self._accept(batch, outcome, keep)
                fault = outcome
                if fault.kind is Kind.FILTERED:
                    return [Served("", "refused", 0, 0)] * request.n
                if fault.kind is Kind.OVERFLOW:
                    if not (limited and fault.parameter):
                        return [Served("", "overflow", 0, 0)] * request.n
                    limited = False  # The window's end will come before the limit would.
                    continue
                self._meter.count(fault.kind.value)
                if request.n > 1 and _may_be_too_many(fault, failures >= self._config.max_retries):
                    return []
                if fault.parameter:
                    if not self._dialect.can_spare(fault.parameter, blamed.keys()):
                        refusal = f"refuses {fault.parameter} ({fault.message})"
                        raise self._stop(f"{self._target.endpoint} {refusal}")
                    blamed[fault.parameter] = fault
                    continue
                # While others get through, a rate limit is a queue and not a failure.
                failures += fault.kind is not Kind.RATE_LIMIT or self._replies == replies_seen
                replies_seen = self._replies
                delay = self._delay(fault, failures)
                if fault.kind is Kind.RATE_LIMIT and self._limiter.throttled(request.n):
                    await asyncio.sleep(delay)  # Keeping the only slot makes everyone wait.
                    continue
            await asyncio.sleep(delay)

    async def _try(self, request: Chat, blamed: Set[str], limited: bool) -> list[Served] | Fault:
        if self._stopped:
            raise self._stopped
        body, lost = self._dialect.body(request, blamed, limited)
        outcome = await self._send(body)
        if isinstance(outcome, Fault):
            if outcome.kind is not Kind.TRUNCATED:
                return outcome
            outcome = [Served("", "length", None, request.max_tokens)] * request.n  # All unseen.
        if len(outcome) < request.n:
            self._meter.count("fewer_samples")
        notes = tuple(f"without_{name}" for name in lost)
        notes += (PROMPT_TRUNCATED,) * was_truncated(request, outcome[0])
        batch = request_digest(request, self._config)[:8] if len(outcome) > 1 else None
        got = [dataclasses.replace(s, notes=s.notes + notes, batch=batch) for s in outcome]
        for served in got:
            if fault := self._dialect.objection(request, body, served, blamed):
                self._pay(request, got)
                return fault
        return got

    def _accept(self, batch: Sequence[Chat], got: Sequence[Served], keep: Keep) -> list[Served]:
        self._replies += 1
        self._limiter.succeeded()
        try:
            kept = list(map(keep, batch, got))
            self._pay(batch[0], got)
        except GraphMindError as error:  # Nothing more is bought while it cannot be stored.
            raise self._stop(str(error)) from None
        return kept

    def _pay(self, request: Chat, got: Sequence[Served]) -> None:
        self._meter.pay(total(cost_of(request, served) for served in charged(got)))

    def _delay(self, fault: Fault, failures: int) -> float:
        """Seconds before the next try. Raises if there is to be none."""
        kind, asked, retries = fault.kind, fault.retry_after or 0.0, self._config.max_retries
        if kind is Kind.UNREACHABLE and not self._replies:
            retries = min(retries, _RETRIES_TO_FIND_SERVER)
        elif kind is Kind.RATE_LIMIT:
            retries *= 2  # Long enough for a limit per minute to pass.
        spent = failures > retries or asked > _LONGEST_RETRY_AFTER
        if kind in _FATAL or (spent and kind in (Kind.UNREACHABLE, Kind.RATE_LIMIT)):
            raise self._stop(self._target.explain(fault))
        if kind is Kind.BAD_REQUEST and fault.status < 500:
            raise RequestRejected(fault.message)
        if spent or kind is Kind.BAD_REQUEST:
            raise RequestFailed(fault.message)
        backoff = min(_LONGEST_DELAY, _FIRST_DELAY * 2 ** min(failures - 1, 16))
        if fault.retry_after is not None and failures <= 1:
            backoff = 0.0
        return max(asked * random.uniform(1, 1.25), backoff * random.uniform(0.25, 1))

    def _stop(self, reason: str) -> GraphMindError:
        self._stopped = self._stopped or GraphMindError(reason)
        return self._stopped


async def settled(tasks: Iterable[Awaitable[T]]) -> list[T]:
    """Like `asyncio.gather`, but a failure waits for the rest, which are being paid for."""
    values = []
    for outcome in await asyncio.gather(*tasks, return_exceptions=True):
        if isinstance(outcome, BaseException):
            raise outcome
        values.append(outcome)
    return values


def _may_be_too_many(fault: Fault, last_try: bool) -> bool:
    """Servers word a refusal of `n` in many ways, so any objection is met with fewer samples."""
    objects = fault.parameter == "n" or fault.kind is Kind.BAD_REQUEST
    return objects or (last_try and fault.kind is Kind.SERVER_ERROR)

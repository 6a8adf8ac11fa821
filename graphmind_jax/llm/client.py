"""Gets replies out of an unreliable endpoint: retries, rate limits and refused parameters."""

import asyncio
import contextlib
import dataclasses
import random
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.requests import Chat
from graphmind_jax.llm.calls import Call, Served, charged, cost_of, request_digest, total
from graphmind_jax.llm.config import LENGTH_FIELDS, ModelConfig
from graphmind_jax.llm.dialect import PROMPT_TRUNCATED, Dialect, was_truncated
from graphmind_jax.llm.faults import Fault, Halt, Kind, ModelUnavailable
from graphmind_jax.llm.limiter import Limiter
from graphmind_jax.llm.meter import Meter
from graphmind_jax.llm.target import Target
from graphmind_jax.llm.thinking import ROOMS, Stance, Thinking, as_thought, switches_in

_FIRST_DELAY = 0.5
_LONGEST_DELAY = 30.0
_LONGEST_RETRY_AFTER = 900.0
# A server that has never answered is more likely mistyped than restarting.
_RETRIES_TO_FIND_SERVER = 2
_STARVED_TO_STOP = 3
_LARGER_WINDOW = "give the server a larger context window"
_FATAL = (Kind.BAD_KEY, Kind.NO_MODEL, Kind.QUOTA)

T = TypeVar("T")
Keep = Callable[[Chat, Served], Served]


class RequestFailed(Exception):
    """One request cannot be answered now. Its problem is an error; the others go on."""


class RequestRejected(RequestFailed):
    """The endpoint objects to this very request, so a later try would fare no better."""


@dataclasses.dataclass
class _Attempt:
    """How a request is sent, which changes from one try to the next."""

    request: Chat
    stance: Stance = dataclasses.field(default_factory=Stance)
    # What this request leaves out. If it then succeeds, other requests leave that out too.
    blamed: dict[str, Fault] = dataclasses.field(default_factory=dict)
    limited: bool = True  # Whether it has a length limit.
    room: int = 0  # What its own thinking was found to need.
    body: dict[str, Any] = dataclasses.field(default_factory=dict)  # As last sent.

    @property
    def dropped(self) -> set[str]:
        return set(self.blamed)

    def take(self, stance: Stance) -> None:
        if stance.off and not self.stance.off:  # A model that does not think may take more.
            self.blamed = {k: v for k, v in self.blamed.items() if k in LENGTH_FIELDS}
        self.stance = dataclasses.replace(stance, room=max(stance.room, self.room))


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
        # The first request goes alone, to learn whether the model thinks before many are paid for.
        self._limiter = Limiter(target.concurrency, cautious=target.address is not None)
        self._thinking = Thinking(config, embedded=target.address is None)
        self._is_proven = False  # Whether some reply has had room for its answer.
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
        attempt, failures, replies_seen = _Attempt(request), 0, self._replies
        while True:
            async with self._limiter.slot(priority, request.n):
                if request.n > self._dialect.most_samples:  # That was learnt while this one waited.
                    return []
                outcome = await self._try(attempt, batch, keep)
                if not isinstance(outcome, Fault):
                    return outcome
                fault, last_try = outcome, failures >= self._config.max_retries
                if fault.kind is Kind.FILTERED:
                    return [Served("", "refused", 0, 0)] * request.n
                if fault.kind is Kind.OVERFLOW:
                    if not (attempt.limited and fault.parameter):
                        return [Served("", "overflow", 0, 0)] * request.n
                    attempt.limited = False  # The window's end will come before the limit would.
                    continue
                self._meter.count(fault.kind.value)
                if self._changes_stance(attempt, fault, last_try):
                    continue
                if request.n > 1 and (fault.parameter == "n" or _objects(fault, last_try)):
                    return []  # Servers word a refusal of `n` in many ways.
                if fault.parameter:
                    self._blame(attempt, fault)
                    continue
                # While others get through, a rate limit is a queue and not a failure.
                failures += fault.kind is not Kind.RATE_LIMIT or self._replies == replies_seen
                replies_seen = self._replies
                delay = self._delay(fault, failures)
                if fault.kind is Kind.RATE_LIMIT and self._limiter.throttled(request.n):
                    # Waiting while holding the only slot pauses every other request too.
                    await asyncio.sleep(delay)
                    continue
            await asyncio.sleep(delay)

    async def _try(
        self, attempt: _Attempt, batch: Sequence[Chat], keep: Keep
    ) -> list[Served] | Fault:
        request = attempt.request
        async with self._meter.reserve(
            request, self._dialect.limit(request, self._thinking.stance)
        ):
            attempt.take(self._thinking.stance)
            got = await self._exchange(attempt)
            if isinstance(got, Fault):
                return got
            try:
                usable = await self._usable(attempt, got)
                if isinstance(usable, Fault):
                    return usable
                return self._accept(attempt, batch, usable, keep)
            finally:
                self._pay(request, got)

    async def _exchange(self, attempt: _Attempt) -> list[Served] | Fault:
        if self._stopped:
            raise self._stopped
        request, stance = attempt.request, attempt.stance
        attempt.body, lost = self._dialect.body(request, stance, attempt.dropped, attempt.limited)
        if stance.off and not switches_in(attempt.body):
            self._thinking.without_switches()
            attempt.stance = dataclasses.replace(stance, off=False)
        outcome = await self._send(attempt.body)
        if isinstance(outcome, Fault):
            if outcome.kind is not Kind.TRUNCATED:
                return outcome
            outcome = [Served("", "length", None, self._dialect.limit(request, stance))] * request.n
        if len(outcome) < request.n:
            self._meter.count("fewer_samples")
        notes = [f"without_{name}" for name in lost]
        notes += [PROMPT_TRUNCATED] * was_truncated(request, outcome[0])
        batch = request_digest(request, self._config)[:8] if len(outcome) > 1 else None
        return [dataclasses.replace(served.noting(*notes), batch=batch) for served in outcome]

    async def _usable(self, attempt: _Attempt, got: list[Served]) -> list[Served] | Fault:
        """The replies as they are to be kept, or why they must be asked for again."""
        request, stance, thinking = attempt.request, attempt.stance, self._thinking
        had_stops = "stop" in attempt.body
        if thinking.doubts(got[0], had_stops) and await self._thinks_given_room(attempt):
            got = list(map(as_thought, got))
        got = [thinking.recognised(stance, served) for served in got]
        for served in got:
            if fault := self._dialect.objection(request, attempt.body, served, attempt.dropped):
                return fault
        if (room := thinking.room_to_repeat(stance, request, got, had_stops)) is not None:
            attempt.room = room
            return Fault(Kind.THINKING, "the model thinks before it answers")
        return [thinking.noted(stance, served) for served in got]

    async def _thinks_given_room(self, attempt: _Attempt) -> bool:
        one = dataclasses.replace(attempt.request, n=1)
        for limited in (True, False):
            got = await self._exchange(
                _Attempt(one, Stance(room=ROOMS[-1]), attempt.blamed, limited)
            )
            if not isinstance(got, Fault):
                self._pay(one, got)
                return got[0].shows_thought
        return False

    def _changes_stance(self, attempt: _Attempt, fault: Fault, last_try: bool) -> bool:
        """Whether thinking, or our settings for it, may explain a fault. If so, changes them."""
        if fault.kind is Kind.THINKING:
            return True
        if fault.kind is Kind.PARAMETER and self._thinking.suspects(attempt.stance, fault):
            return True
        objects = _objects(fault, last_try)
        if objects and self._thinking.on_trial and (sent := switches_in(attempt.body)):
            attempt.blamed[sent[0]] = fault
            return True
        # If the model's maximum reply is shorter than the room we added, send no limit.
        has_room = attempt.limited and attempt.stance.room and not self._config.limits_replies
        is_last_name = fault.parameter in LENGTH_FIELDS and self._dialect.insists(
            fault.parameter, attempt.dropped
        )
        if has_room and (is_last_name or fault.kind is Kind.BAD_REQUEST):
            attempt.blamed = {k: v for k, v in attempt.blamed.items() if k not in LENGTH_FIELDS}
            attempt.limited = False
            return True
        return False

    def _blame(self, attempt: _Attempt, fault: Fault) -> None:
        """Leaves a default of ours out of the next try. What the user set is never left out."""
        if not (needed := self._dialect.insists(fault.parameter, attempt.dropped)):
            attempt.blamed[fault.parameter] = fault
        elif self._dialect.has_taken(fault.parameter):  # So the fault is this request's own.
            raise RequestRejected(fault.message)
        else:
            raise self._stop(Halt(f"{self._target.endpoint} refuses {needed} ({fault.message})"))

    def _accept(
        self, attempt: _Attempt, batch: Sequence[Chat], got: Sequence[Served], keep: Keep
    ) -> list[Served]:
        lasting = {name for name, fault in attempt.blamed.items() if not fault.once}
        self._dialect.learn(attempt.request, attempt.body, lasting, got)
        self._replies += 1
        self._limiter.succeeded()
        with self._storing():
            kept = list(map(keep, batch, got))
        if self._is_proven or not all(Call.of(attempt.request, each).is_starved for each in got):
            self._is_proven = True
            self._limiter.open()
        elif self._replies >= _STARVED_TO_STOP:
            cure = "raise or drop --max_tokens" if self._config.limits_replies else _LARGER_WINDOW
            cause = f"the first {self._replies} replies were all cut while the model was thinking"
            raise self._stop(GraphMindError(f"{cause}: {cure}, or give --nothinking"))
        return kept

    def _pay(self, request: Chat, got: Sequence[Served]) -> None:
        with self._storing():
            self._meter.pay(total(cost_of(request, served) for served in charged(got)))

    @contextlib.contextmanager
    def _storing(self) -> Iterator[None]:
        """If a reply cannot be stored, stops the run before more are paid for."""
        try:
            yield
        except GraphMindError as error:
            raise self._stop(Halt(str(error))) from None

    def _delay(self, fault: Fault, failures: int) -> float:
        """Seconds before the next try. Raises if there is to be none."""
        kind, asked, retries = fault.kind, fault.retry_after or 0.0, self._config.max_retries
        if kind is Kind.UNREACHABLE and not self._replies:
            retries = min(retries, _RETRIES_TO_FIND_SERVER)
        elif kind is Kind.RATE_LIMIT:
            retries *= 2  # Long enough for a limit per minute to pass.
        spent = failures > retries or asked > _LONGEST_RETRY_AFTER
        if kind in _FATAL or (spent and kind in (Kind.UNREACHABLE, Kind.RATE_LIMIT)):
            raise self._stop(ModelUnavailable(self._target.explain(fault)))
        if kind is Kind.BAD_REQUEST and fault.status < 500:
            raise RequestRejected(fault.message)
        if spent or kind is Kind.BAD_REQUEST:
            raise RequestFailed(fault.message)
        backoff = min(_LONGEST_DELAY, _FIRST_DELAY * 2 ** min(failures - 1, 16))
        if fault.retry_after is not None and failures <= 1:
            backoff = 0.0
        return max(asked * random.uniform(1, 1.25), backoff * random.uniform(0.25, 1))

    def _stop(self, error: GraphMindError) -> GraphMindError:
        self._stopped = self._stopped or error
        return self._stopped


async def settled(tasks: Iterable[Awaitable[T]]) -> list[T]:
    """Like `asyncio.gather`, but a failure waits for the rest, which are being paid for."""
    values = []
    for outcome in await asyncio.gather(*tasks, return_exceptions=True):
        if isinstance(outcome, BaseException):
            raise outcome
        values.append(outcome)
    return values


def _objects(fault: Fault, last_try: bool) -> bool:
    """Whether the server may be refusing something in the request, without naming it."""
    return fault.kind is Kind.BAD_REQUEST or (last_try and fault.kind is Kind.SERVER_ERROR)

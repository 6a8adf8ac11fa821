"""How many requests may be in flight, and whose turn is next."""

import asyncio
import contextlib
import heapq
import itertools
from collections.abc import AsyncIterator

_LONGEST_GAP = 0.003
_PATIENCE = 30.0  # Seconds for which a first request that hangs holds the others up.
_PACE = 0.8  # Below 1, so that spacing requests out never lowers their rate.


class Limiter:
    """A semaphore that serves low priorities first, and whose size follows rate limits.

    If `cautious`, it lets one request go at a time until it is opened.
    """

    def __init__(self, ceiling: int, cautious: bool = False) -> None:
        self.limit = float(ceiling)
        self._cautious = cautious
        self._ceiling = ceiling
        self._active = 0
        self._streak = 0  # Successes since the last rate limit.
        self._waiting: list[tuple[int, int, int, asyncio.Future[None]]] = []
        self._arrivals = itertools.count()
        self._usual_seconds = 1.0  # A running mean of how long a slot is held.
        self._last_start = 0.0

    @contextlib.asynccontextmanager
    async def slot(self, priority: int, width: int = 1) -> AsyncIterator[None]:
        """Holds `width` slots: a server gives each sample of a request its own."""
        loop = asyncio.get_running_loop()
        turn, arrival = loop.create_future(), next(self._arrivals)
        if self._cautious and not arrival:
            loop.call_later(_PATIENCE, self.open)
        heapq.heappush(self._waiting, (priority, arrival, width, turn))
        self._admit()
        try:
            await turn
            if pause := self._pause(loop.time()):
                await asyncio.sleep(pause)
            began = loop.time()
            yield
            self._usual_seconds += 0.1 * (loop.time() - began - self._usual_seconds)
        finally:
            if turn.done() and not turn.cancelled():
                self._active -= width
            self._admit()

    def open(self) -> None:
        self._cautious = False
        self._admit()

    def succeeded(self) -> None:
        """Grows: slowly just after a rate limit, faster the longer none is met."""
        self._streak += 1
        step = min(1.0, self._streak / (4 * self.limit**2))
        self.limit = min(self._ceiling, self.limit + step)

    def throttled(self, width: int = 1) -> bool:
        """Shrinks to the other requests in flight. Returns whether there are none."""
        self._streak = 0
        self.limit = max(1, min(int(self.limit), self._active - width))
        return self._active == width

    def _pause(self, now: float) -> float:
        """Staggers requests, since replies that arrive together each wait for all to be read."""
        gap = min(_LONGEST_GAP, _PACE * self._usual_seconds / self.limit)
        self._last_start = max(now, self._last_start + gap)
        return self._last_start - now

    def _admit(self) -> None:
        while self._waiting:
            _, _, width, turn = self._waiting[0]
            if not turn.cancelled():
                if self._active and (self._cautious or self._active + width > int(self.limit)):
                    return
                self._active += width
                turn.set_result(None)
            heapq.heappop(self._waiting)

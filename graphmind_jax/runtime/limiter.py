"""How many requests may be in flight, and whose turn is next."""

import asyncio
import contextlib
import heapq
import itertools
from collections.abc import AsyncIterator


class Limiter:
    """A semaphore that serves low priorities first, and whose size follows rate limits."""

    def __init__(self, ceiling: int) -> None:
        self.limit = float(ceiling)
        self._ceiling = ceiling
        self._active = 0
        self._streak = 0  # Successes since the last rate limit.
        self._waiting: list[tuple[int, int, asyncio.Future[None]]] = []
        self._arrivals = itertools.count()

    @contextlib.asynccontextmanager
    async def slot(self, priority: int) -> AsyncIterator[None]:
        turn = asyncio.get_running_loop().create_future()
        heapq.heappush(self._waiting, (priority, next(self._arrivals), turn))
        self._admit()
        try:
            await turn
            yield
        finally:
            if turn.done() and not turn.cancelled():
                self._active -= 1
                self._admit()

    def succeeded(self) -> None:
        """Grows: slowly just after a rate limit, faster the longer none is met."""
        self._streak += 1
        step = min(1.0, self._streak / (4 * self.limit**2))
        self.limit = min(self._ceiling, self.limit + step)

    def throttled(self) -> bool:
        """Shrinks to the other requests in flight. Returns whether there are none."""
        self._streak = 0
        self.limit = max(1, min(int(self.limit), self._active - 1))
        return self._active == 1

    def _admit(self) -> None:
        while self._waiting and self._active < int(self.limit):
            turn = heapq.heappop(self._waiting)[-1]
            if not turn.cancelled():
                self._active += 1
                turn.set_result(None)

"""Turns requests that wait together into one blocking call."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

In = TypeVar("In")
Out = TypeVar("Out")


class Batcher(Generic[In, Out]):
    """Runs `work` in a thread. What arrives meanwhile is the next batch.

    Batches start at least `period` seconds apart: larger batches cost a network less per request.
    """

    def __init__(self, work: Callable[[Sequence[In]], Sequence[Out]], period: float = 0.0) -> None:
        self._work, self._period = work, period
        self._next_start = 0.0
        self._waiting: list[tuple[In, asyncio.Future[Out]]] = []
        self._worker: asyncio.Task[None] | None = None

    async def submit(self, request: In) -> Out:
        reply: asyncio.Future[Out] = asyncio.get_running_loop().create_future()
        self._waiting.append((request, reply))
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._drain())
        return await reply

    async def _drain(self) -> None:
        loop = asyncio.get_running_loop()
        while self._waiting:
            await asyncio.sleep(self._next_start - loop.time())
            self._next_start = loop.time() + self._period
            batch, self._waiting = self._waiting, []
            try:
                values = await asyncio.to_thread(self._work, [request for request, _ in batch])
                for (_, reply), value in zip(batch, values, strict=True):
                    if not reply.done():
                        reply.set_result(value)
            except Exception as error:
                for _, reply in batch:
                    if not reply.done():
                        reply.set_exception(error)

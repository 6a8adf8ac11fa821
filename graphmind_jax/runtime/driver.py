"""Runs a method on many items at once.

The event loop has a thread of its own. So the caller's code stays synchronous, works in a
notebook, and takes Ctrl-C in the ordinary way, and its scoring and writing hold up no request.
"""

import asyncio
import contextlib
import queue
import traceback
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from anyio.from_thread import BlockingPortal, start_blocking_portal

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.machine import Method
from graphmind_jax.core.requests import Chat, Completion, Reply, Request
from graphmind_jax.embedding.encoders import EncoderConfig
from graphmind_jax.llm.calls import Call, Cost, Served, joined, total
from graphmind_jax.llm.client import RequestFailed, RequestRejected
from graphmind_jax.llm.config import ModelConfig
from graphmind_jax.llm.meter import Meter
from graphmind_jax.llm.session import Llm
from graphmind_jax.llm.target import Target, resolve
from graphmind_jax.llm.transcript import Transcript
from graphmind_jax.runtime.tools import Tools
from graphmind_jax.system.progress import Progress, say

In = TypeVar("In")
Out = TypeVar("Out")
_Answer = tuple[Call, ...] | Reply | RequestFailed

_TICK_SECONDS = 1.0
_FEW_SLOTS = 16
_WITHOUT_LLM = 128  # Items in progress at once, not counting the spares described below.
_FEWEST_ERRORS_TO_STOP = 10


@dataclass(frozen=True)
class Finished(Generic[Out]):
    """How one item ended."""

    index: int  # Its place among the items.
    value: Out | None  # None if there is an `error`.
    calls: tuple[Call, ...]  # In the order in which the method asked.
    error: str | None = None  # The endpoint or the method's code failed. Worth another try.
    traceback: str | None = None  # Of the exception that the method's code raised.

    @property
    def cost(self) -> Cost:
        """The same whether the replies came from the server or from the cache."""
        return total(call.cost for call in self.calls)


class Driver:
    """Made by `open_driver`.

    Attributes:
      target: the model and endpoint that answer.
      meter: what has been paid for, and the endpoint's faults.
    """

    def __init__(
        self, portal: BlockingPortal, target: Target, meter: Meter, llm: Llm, tools: Tools
    ) -> None:
        self.target = target
        self.meter = meter
        self._portal = portal
        self._llm = llm
        self._tools = tools
        self._transcript: Transcript | None = None
        self._forgiving = False

    @contextlib.contextmanager
    def keeping(self, transcript: Transcript, *, forgiving: bool = False) -> Iterator[None]:
        """Within it, replies are read from `transcript` first, and new ones are added to it.

        If `forgiving`, a request that the endpoint rejects for good reaches its method as a
        refusal, and does not fail its item.
        """
        self._transcript, self._forgiving = transcript, forgiving
        try:
            yield
        finally:
            self._transcript, self._forgiving = None, False
            self._portal.call(transcript.close)  # On the thread that writes it.

    def run(
        self, method: Method[In, Out], items: Sequence[In], label: str | None = None
    ) -> list[Finished[Out]]:
        """Every item's end, in order. Raises if any item failed, once the rest are cached."""
        finished = sorted(self.stream(method, items, label), key=lambda each: each.index)
        if errors := [each.error for each in finished if each.error]:
            count = f"{len(errors)} of {len(items)} items failed: " if len(items) > 1 else ""
            raise GraphMindError(
                f"{count}{errors[0]}; running it again does not repeat the finished calls"
            )
        return finished

    def stream(
        self,
        method: Method[In, Out],
        items: Sequence[In],
        label: str | None = None,
        *,
        done: int = 0,
        status: Callable[[], str] = str,
    ) -> Generator[Finished[Out], None, None]:
        """Each item as it ends, failed ones included. Memory does not grow with the items.

        Args:
          label: names the progress bar; None shows none.
          done: the number of items that an earlier process finished, for the bar.
          status: gives text for the bar.
        """
        ended: queue.SimpleQueue[Finished[Out] | Exception] = queue.SimpleQueue()
        room = asyncio.Semaphore(self.target.concurrency)  # For items that the caller has not read.
        loop = self._portal.call(asyncio.get_running_loop)
        working = asyncio.run_coroutine_threadsafe(self._work(method, items, ended.put, room), loop)
        progress = Progress(label, done + len(items), done) if label else None
        count = errors_in_a_row = 0
        places: set[str] = set()  # Where the method has raised. Each gets one traceback.
        try:
            while count < len(items):
                try:
                    finished = ended.get(timeout=_TICK_SECONDS)
                except queue.Empty:
                    pass
                else:
                    if isinstance(finished, Exception):
                        raise finished
                    loop.call_soon_threadsafe(room.release)
                    count += 1
                    place = str(finished.error).rpartition(" at ")[2]
                    if finished.traceback and place not in places:
                        places.add(place)
                        say(finished.traceback)
                    yield finished
                    errors_in_a_row = errors_in_a_row + 1 if finished.error else 0
                    if errors_in_a_row >= max(_FEWEST_ERRORS_TO_STOP, self.target.concurrency):
                        raise GraphMindError(
                            f"stopped after {errors_in_a_row} failures in a row: {finished.error}"
                        )
                if progress is not None:
                    progress.show(count, ", ".join(filter(None, (status(), self.meter.status()))))
        finally:
            working.cancel()
            if progress is not None:
                progress.close()

    async def _work(
        self,
        method: Method[In, Out],
        items: Sequence[In],
        deliver: Callable[[Finished[Out] | Exception], None],
        room: asyncio.Semaphore,
    ) -> None:
        waiting = iter(range(len(items)))

        async def worker() -> None:
            try:
                for index in waiting:
                    finished = await self._solve(method, index, items[index])
                    await room.acquire()
                    deliver(finished)
            except Exception as error:
                deliver(error)

        # While some items wait for the selector or the judge, spare items keep the LLM busy, and
        # make that network's batches larger. A server with few slots gets no spares, because each
        # slot caches one item's prompt and a spare would evict it.
        slots = self.target.concurrency
        spares = slots if slots > _FEW_SLOTS else 0
        await asyncio.gather(*(worker() for _ in range(slots + spares)))

    async def _solve(self, method: Method[In, Out], index: int, item: In) -> Finished[Out]:
        calls: list[Call] = []
        try:
            state = _pure(method.init, item)
            while requests := _pure(method.requests, state):
                if len(requests) == 1:  # Avoids creating a task in the usual case.
                    answers = [await self._answer(requests[0], index)]
                else:
                    answers = await asyncio.gather(*(self._answer(r, index) for r in requests))
                calls += [
                    call for answer in answers if isinstance(answer, tuple) for call in answer
                ]
                state = _pure(method.update, state, tuple(map(_reply, answers)))
            return Finished(index, _pure(method.result, state), tuple(calls))
        except RequestFailed as error:
            return Finished(index, None, tuple(calls), str(error))
        except _MethodFailed as error:
            return Finished(index, None, tuple(calls), *error.args)

    async def _answer(self, request: Request, priority: int) -> _Answer:
        """A failure is returned, so that the requests beside it end and are cached."""
        if not isinstance(request, Chat):
            return await self._tools.answer(request)
        try:
            return await self._llm.complete(request, priority, self._transcript)
        except RequestRejected as rejection:
            if not self._forgiving:
                return rejection
            refusal = Served("", "refused", 0, 0), Completion("", "refused"), str(rejection)
            return tuple(Call(each, *refusal) for each in request.singles)
        except RequestFailed as failure:
            return failure


@contextlib.contextmanager
def open_driver(
    model: ModelConfig,
    encoder: EncoderConfig | None = None,
    selector: Path | None = None,
    *,
    judge: Path | None = None,
    ledger: Path | None = None,
    has_llm: bool = True,
) -> Iterator[Driver]:
    """A driver. It loads no model and starts no server until a request needs one.

    Args:
      selector: the folder that answers `Select` requests.
      judge: the folder that answers `Assess` requests.
      ledger: a file that carries spending over to a resumed run, whose budgets then cover both.
      has_llm: if not, no server is looked for, and many items share each batch of a network.
    """
    target = resolve(model) if has_llm else Target("", None, _WITHOUT_LLM)
    meter = Meter(model, ledger)
    encoder = encoder or EncoderConfig(cache_dir=model.cache_dir)
    busy = has_llm and target.concurrency > _FEW_SLOTS
    with contextlib.ExitStack() as stack:
        stack.callback(meter.close)
        portal = stack.enter_context(start_blocking_portal())
        tools = stack.enter_context(contextlib.closing(Tools(encoder, selector, judge, busy)))
        llm = Llm(target, model, meter)
        stack.callback(portal.call, llm.close)
        if busy and target.address:
            portal.call(llm.prepare)
        yield Driver(portal, target, meter, llm, tools)


class _MethodFailed(Exception):
    """A method's own code raised. One odd reply must not end a run of hours.

    Its arguments are a line about the exception, and the traceback.
    """


def _pure(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except GraphMindError:
        raise
    except Exception as error:
        where = traceback.extract_tb(error.__traceback__)[-1]
        raise _MethodFailed(
            f"the method raised {error!r} at {Path(where.filename).name}:{where.lineno}",
            "".join(traceback.format_exception(error)).rstrip(),
        ) from error


def _reply(answer: _Answer) -> Reply:
    if isinstance(answer, RequestFailed):
        raise answer
    return joined(answer) if isinstance(answer, tuple) else answer

"""A network in a child process, for work too heavy for one interpreter.

Laying graphs out is Python, so in a thread it competes for the interpreter's lock.
"""

import contextlib
import itertools
import os
import pickle
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.system.children import child_environment, collect_rarely


class Worker:
    """Calls `open_work(*arguments)` in the child, for a function from requests to replies.

    A call blocks, and takes one caller at a time. `open_work` must be a module's own function.
    """

    def __init__(
        self, name: str, open_work: Callable[..., Callable[[Any], Any]], *arguments: object
    ) -> None:
        self._name = name
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=child_environment() | {"JAX_PLATFORMS": "cpu"},  # An accelerator has one owner.
            start_new_session=True,  # Ctrl-C is the parent's to handle.
        )
        self._send((open_work, arguments))

    def __call__(self, requests: Sequence[Any]) -> list[Any]:
        assert self._child.stdout is not None
        try:
            self._send(requests)
            outcome = pickle.load(self._child.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            cause = f"the {self._name}'s process died; the same command resumes"
            raise GraphMindError(cause) from None
        if isinstance(outcome, GraphMindError):
            raise outcome
        return outcome

    def close(self) -> None:
        with contextlib.suppress(OSError), self._child:
            self._child.kill()

    def _send(self, value: object) -> None:
        assert self._child.stdin is not None
        pickle.dump(value, self._child.stdin)
        self._child.stdin.flush()


def in_turns(children: Sequence[Worker], batches: Iterable[Sequence[Any]]) -> Iterator[list[Any]]:
    """The replies to each batch, in order. Each child has two batches, so that it never idles."""
    lanes = [(ThreadPoolExecutor(1), child) for child in children]
    sent: deque[Future[list[Any]]] = deque()
    try:
        for batch, (thread, child) in zip(batches, itertools.cycle(lanes)):
            sent.append(thread.submit(child, batch))
            if len(sent) == 2 * len(lanes):
                yield sent.popleft().result()
        yield from (each.result() for each in sent)
    finally:
        for thread, child in lanes:
            thread.shutdown(wait=False, cancel_futures=True)
            child.close()


def serve() -> None:
    """The child's program, which ends when its input does."""
    collect_rarely()
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # A library's stray print must not land among the replies.
    with contextlib.suppress(EOFError, BrokenPipeError), replies:
        open_work, arguments = pickle.load(sys.stdin.buffer)
        work = None
        while True:
            requests = pickle.load(sys.stdin.buffer)
            try:
                work = work or open_work(*arguments)
                pickle.dump(work(requests), replies)
            except GraphMindError as error:
                pickle.dump(error, replies)
            replies.flush()

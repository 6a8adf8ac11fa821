"""The embedded llama.cpp server: a child process on loopback that dies with its parent.

This file is also the child's program, so it imports little at the top.
"""

import asyncio
import contextlib
import ctypes
import json
import os
import secrets
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from pathlib import Path

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.system.children import child_environment, cores
from graphmind_jax.system.progress import say

_DEFAULT_SLOTS, _MOST_SLOTS = 8, 16
_BYTES_PER_TOKEN = 196_608  # SmolLM2-1.7B's KV cache; models with grouped heads need less.
_SHARE_OF_MEMORY = 0.4
_PROMPT_CACHE_MIB = 1024
_LOADING_SECONDS = 600
_PR_SET_PDEATHSIG = 1


def slots(concurrency: int | None, context_window: int) -> int:
    """How many requests to serve at once: what was asked for, if memory allows."""
    import psutil

    memory = psutil.virtual_memory().available
    with contextlib.suppress(OSError, ValueError):  # A container's limit, or "max".
        memory = min(memory, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    affordable = int(memory * _SHARE_OF_MEMORY / (_BYTES_PER_TOKEN * context_window))
    return max(1, min(concurrency or _DEFAULT_SLOTS, _MOST_SLOTS, affordable))


class EmbeddedServer:
    """Starts the child. The thread that makes it must live as long as it is wanted."""

    def __init__(self, model: Path, slots: int, context_window: int) -> None:
        self.key = secrets.token_hex(16)  # Keeps out other users and web pages.
        self._model, self._url = model, ""
        self._log = tempfile.TemporaryFile()  # noqa: SIM115  (Closed by `stop`.)
        self._child = subprocess.Popen(
            [sys.executable, "-P", __file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            bufsize=0,
            env=child_environment(),
            start_new_session=True,  # Ctrl-C is the parent's to handle.
        )
        settings = {"model": str(model), "slots": slots, "window": context_window, "key": self.key}
        assert self._child.stdin is not None
        self._child.stdin.write(json.dumps(settings).encode() + b"\n")

    async def ready(self, seconds: float | None = None) -> str:
        """Waits for the model to load, and returns the server's URL."""
        assert self._child.stdout is not None
        if self._url:
            return self._url
        seconds = seconds or _LOADING_SECONDS
        try:
            async with asyncio.timeout(seconds):
                if address := await asyncio.to_thread(self._child.stdout.readline):
                    self._url = f"{address.decode().strip()}/v1"
                    return self._url
            cause = self._cause()
        except TimeoutError:
            self._child.kill()  # That also frees the thread that reads.
            cause = f"it is not ready after {seconds:g} s (--timeout)"
        raise GraphMindError(f"the embedded server cannot load {self._model}: {cause}")

    def check(self) -> None:
        """Raises if the child has died."""
        if self._child.poll() is not None:
            raise GraphMindError(
                f"the embedded server stopped: {self._cause()}; the same command resumes"
            )

    def stop(self) -> None:
        with self._child, self._log:  # It holds nothing worth saving.
            self._child.kill()

    def _cause(self) -> str:
        if self._child.wait() == -9:
            return "it was killed, perhaps for lack of memory (lower --concurrency)"
        self._log.seek(0)
        lines = self._log.read().decode(errors="replace").strip().splitlines()
        errors = [line for line in lines if "error" in line.lower()] or lines[-1:]
        return errors[0][:200] if errors else f"exit status {self._child.returncode}"


# From a model's name and file, its slots and its window, to a server for as long as it is entered.
Provider = Callable[[str, Path, int, int], contextlib.AbstractContextManager[EmbeddedServer]]


@contextlib.contextmanager
def _started(name: str, model: Path, slots: int, context_window: int) -> Iterator[EmbeddedServer]:
    say(f"Starting the embedded server: {name}, {slots} at a time.")
    server = EmbeddedServer(model, slots, context_window)
    try:
        yield server
    finally:
        server.stop()


PROVIDER: ContextVar[Provider] = ContextVar("provider", default=_started)


@contextlib.contextmanager
def shared() -> Iterator[None]:
    """Within it, commands that run in turn share a server, which the first to need it starts."""
    servers: dict[tuple[Path, int], EmbeddedServer] = {}
    # A command's own thread ends with the command, and would take the child with it.
    with ThreadPoolExecutor(1) as parent, contextlib.ExitStack() as stack:

        @contextlib.contextmanager
        def lent(name: str, model: Path, slots: int, window: int) -> Iterator[EmbeddedServer]:
            if (model, window) not in servers:
                starting = _started(name, model, slots, window)
                servers[model, window] = parent.submit(stack.enter_context, starting).result()
            yield servers[model, window]

        stack.callback(PROVIDER.reset, PROVIDER.set(lent))
        yield


def _serve() -> None:
    """The child: reads its settings, prints its address, and serves until its input closes."""
    settings = json.loads(sys.stdin.readline())
    if sys.platform == "linux":  # Elsewhere, an orphan ends once its model has loaded.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    announce = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # Whatever llama.cpp prints belongs in the log.

    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path = settings["model"]
    params.hostnames = ["127.0.0.1"]
    params.port = 0
    params.api_keys = [settings["key"]]
    params.ui = False
    params.verbosity = 1
    params.enable_reasoning = 0  # Unless a request asks for it.
    params.n_parallel = settings["slots"]
    params.n_ctx = settings["slots"] * settings["window"]
    params.cache_ram_mib = _PROMPT_CACHE_MIB
    # Unlike llama.cpp's own count, this one knows of affinity masks and container quotas.
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = cores(physical=True)
    server = xllamacpp.Server(params)  # Returns once the model is loaded.
    with contextlib.suppress(OSError):  # However the parent ends, the system closes its pipes.
        print(server.listening_address, file=announce, flush=True)
        os.read(0, 1)  # Only now: on Windows, importing numpy hangs while a thread waits here.
    os._exit(0)


if __name__ == "__main__":
    _serve()

"""Answers `Chat` requests: from the cache if it can, else from a server started on demand."""

import asyncio
import concurrent.futures
import contextlib
import functools
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from graphmind_jax.core.files import cache_root
from graphmind_jax.core.progress import say
from graphmind_jax.core.requests import Chat
from graphmind_jax.llm.address import Address
from graphmind_jax.llm.cache import ReplyCache
from graphmind_jax.llm.calls import Call, Served, cache_key, with_overrides
from graphmind_jax.llm.client import Client
from graphmind_jax.llm.config import ModelConfig
from graphmind_jax.llm.local import weights
from graphmind_jax.llm.local.server import EmbeddedServer
from graphmind_jax.llm.meter import Meter
from graphmind_jax.llm.redaction import secrets_in
from graphmind_jax.llm.target import Target
from graphmind_jax.llm.transcript import Transcript
from graphmind_jax.llm.wire import Fault

T = TypeVar("T")


class Llm:
    """Lives on one event loop. Identical requests in flight share one paid call."""

    def __init__(self, target: Target, config: ModelConfig, meter: Meter) -> None:
        self._target = target
        self._config = config
        self._meter = meter
        self._cache = ReplyCache(cache_root(config.cache_dir))
        self._resources = contextlib.AsyncExitStack()
        self._resources.callback(self._cache.close)
        self._in_flight: dict[str, asyncio.Task[Served]] = {}

    async def complete(self, request: Chat, priority: int, transcript: Transcript | None) -> Call:
        """Requests with a lower `priority` are sent first."""
        request = with_overrides(request, self._config)
        _, identity = await asyncio.shield(self._model)
        key = cache_key(self._target.endpoint, identity, request, self._config)
        if transcript is None:
            return Call.of(request, await self._obtain(key, request, priority))
        anywhere = cache_key("", identity, request, self._config)
        served = transcript.get(anywhere) or await self._obtain(key, request, priority)
        transcript.put(anywhere, served)
        return Call.of(request, served)

    async def _obtain(self, key: str, request: Chat, priority: int) -> Served:
        served = self._cache.get(key)
        if served is None:
            if key not in self._in_flight:
                self._in_flight[key] = asyncio.create_task(self._buy(key, request, priority))
                self._in_flight[key].add_done_callback(lambda _: self._in_flight.pop(key))
            served = await self._in_flight[key]
        return served

    async def close(self) -> None:
        connecting = [self._client] if "_client" in vars(self) else []
        tasks = [*self._in_flight.values(), *connecting]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self._resources.aclose()

    async def _buy(self, key: str, request: Chat, priority: int) -> Served:
        client = await asyncio.shield(self._client)
        return await client.complete(request, priority, functools.partial(self._cache.put, key))

    @functools.cached_property
    def _model(self) -> "asyncio.Future[tuple[Path | None, str]]":
        """The embedded server's file, if any, and the model's identity."""

        def locate() -> tuple[Path | None, str]:
            if self._target.address:
                return None, self._target.model
            file = weights.obtain(self._target.model, cache_root(self._config.cache_dir))
            # The window is part of the model, since it can cut a reply short.
            return file, f"{weights.fingerprint(file)}/{self._config.context_window}"

        return _detached(locate)

    @functools.cached_property
    def _client(self) -> "asyncio.Task[Client]":
        return asyncio.create_task(self._connect())

    async def _connect(self) -> Client:
        target, config = self._target, self._config
        address, server = target.address, None
        if address is None:
            file, _ = await self._model
            assert file is not None
            say(f"Starting the embedded server: {target.model}, {target.concurrency} at a time.")
            server = EmbeddedServer(file, target.concurrency, config.context_window)
            self._resources.callback(server.stop)
            address = Address(await server.ready(), server.key)
        from graphmind_jax.llm.transport import Transport

        transport = Transport(address, config.timeout, tuple(secrets_in(config.extra_fields())))
        self._resources.push_async_callback(transport.close)

        async def send(body: dict[str, Any]) -> Served | Fault:
            outcome = await transport.send(body)
            if server is not None and isinstance(outcome, Fault):
                server.check()
            return outcome

        return Client(send, target, config, self._meter)


def _detached(work: Callable[[], T]) -> "asyncio.Future[T]":
    """Like `asyncio.to_thread`, but Ctrl-C does not wait for the work, such as a download."""
    future: concurrent.futures.Future[T] = concurrent.futures.Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except Exception as error:
                future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return asyncio.wrap_future(future)

"""Answers `Chat` requests: from the cache if it can, else from a server started on demand."""

import asyncio
import concurrent.futures
import contextlib
import functools
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from graphmind_jax.core.requests import Chat
from graphmind_jax.llm.address import Address
from graphmind_jax.llm.cache import ReplyCache
from graphmind_jax.llm.calls import NO_TEMPERATURE, Call, Served, cache_key, charged, with_overrides
from graphmind_jax.llm.client import Client, settled
from graphmind_jax.llm.config import ModelConfig
from graphmind_jax.llm.faults import Fault
from graphmind_jax.llm.local import weights
from graphmind_jax.llm.local.server import PROVIDER
from graphmind_jax.llm.meter import Meter
from graphmind_jax.llm.redaction import secrets_in
from graphmind_jax.llm.reuse import belongs_to_a_seed, is_reusable, spare_key
from graphmind_jax.llm.target import Target
from graphmind_jax.llm.thinking import GIVEN_ROOM, TURNED_OFF
from graphmind_jax.llm.transcript import Transcript
from graphmind_jax.system.files import cache_root
from graphmind_jax.system.progress import say

if TYPE_CHECKING:
    from graphmind_jax.llm.transport import Transport

T = TypeVar("T")

# Said at the first reply that has the note, from the server or from the cache.
_NOTICES = {
    TURNED_OFF: "The model would think before it answers, so that is turned off. See --thinking.",
    GIVEN_ROOM: "The model thinks before it answers, so each reply gets room for that.",
    NO_TEMPERATURE: "The server refuses `temperature`, so it samples at its own temperature.",
}


class Llm:
    """Lives on one event loop. Identical requests in flight share one paid call."""

    def __init__(self, target: Target, config: ModelConfig, meter: Meter) -> None:
        self._target = target
        self._config = config
        self._meter = meter
        self._cache = ReplyCache(cache_root(config.cache_dir))
        self._resources = contextlib.AsyncExitStack()
        self._resources.callback(self._cache.close)
        self._provide = PROVIDER.get()
        self._tell = functools.cache(say)
        self._in_flight: dict[str, asyncio.Task[dict[str, Served]]] = {}

    async def complete(
        self, request: Chat, priority: int, transcript: Transcript | None
    ) -> tuple[Call, ...]:
        """A call for each sample. Requests with a lower `priority` are sent first."""
        samples = with_overrides(request, self._config).singles
        _, identity = await asyncio.shield(self._model)
        keys = [cache_key(self._target.endpoint, identity, each, self._config) for each in samples]
        found: dict[str, Served] = {}
        if transcript is not None:
            anywhere = [cache_key("", identity, each, self._config) for each in samples]
            kept = zip(keys, samples, map(transcript.get, anywhere), strict=True)
            found = {key: s for key, each, s in kept if s and self._stands(each, s, transcript)}
        wanted = {key: each for key, each in zip(keys, samples, strict=True) if key not in found}
        found |= await self._obtain(wanted, priority)
        if transcript is not None:
            for name, key, each in zip(anywhere, keys, samples, strict=True):
                if self._stands(each, found[key], transcript):
                    transcript.put(name, found[key])
        for note in _NOTICES.keys() & found[keys[0]].notes:
            self._tell(_NOTICES[note])
        return tuple(map(Call.of, samples, charged([found[key] for key in keys])))

    def _stands(self, request: Chat, served: Served, transcript: Transcript) -> bool:
        """Whether a stored reply is reused.

        One whose thinking outgrew the largest limit is, so that finished work can be replayed.
        """
        outgrew = served.finish == "length" and GIVEN_ROOM in served.notes
        return transcript.is_final or outgrew or is_reusable(request, served, self._config)

    def _cached(self, key: str, request: Chat) -> Served | None:
        served = self._cache.get(key)
        if served and self._fits_key(request, served):
            return served
        return self._cache.get(spare_key(key, self._config))

    def _store(self, key: str, request: Chat, served: Served) -> Served:
        """Returns what the cache now holds, which is another process's reply if that came first."""
        if not is_reusable(request, served, self._config):
            return served
        if self._fits_key(request, served):
            held = self._cache.put(key, served)
            if held is served or self._fits_key(request, held):
                return held
        return self._cache.put(spare_key(key, self._config), served)

    def _fits_key(self, request: Chat, served: Served) -> bool:
        config = self._config
        return is_reusable(request, served, config) and not belongs_to_a_seed(
            request, served, config
        )

    async def _obtain(self, wanted: Mapping[str, Chat], priority: int) -> dict[str, Served]:
        """Buys only the samples that are neither in the cache nor on their way."""
        found = {key: served for key, each in wanted.items() if (served := self._cached(key, each))}
        missing = [key for key in wanted if key not in found]
        if new := {key: wanted[key] for key in missing if key not in self._in_flight}:
            task = asyncio.create_task(self._buy(new, priority))
            self._in_flight |= dict.fromkeys(new, task)
            task.add_done_callback(lambda _: [self._in_flight.pop(key) for key in new])
        for bought in await settled({self._in_flight[key] for key in missing}):
            found |= bought
        return found

    def prepare(self) -> None:
        """Gets the client ready while the first problems wait for a network. It sends nothing."""
        _ = self._client

    async def close(self) -> None:
        connecting = [self._client] if "_client" in vars(self) else []
        tasks = [*self._in_flight.values(), *connecting]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self._resources.aclose()

    async def _buy(self, wanted: Mapping[str, Chat], priority: int) -> dict[str, Served]:
        keys = {each.sample: key for key, each in wanted.items()}

        def keep(request: Chat, served: Served) -> Served:
            return self._store(keys[request.sample], request, served)

        client = await asyncio.shield(self._client)
        bought = await client.complete(list(wanted.values()), priority, keep)
        return dict(zip(wanted, bought, strict=True))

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
            wanted = self._provide(target.model, file, target.concurrency, config.context_window)
            server = self._resources.enter_context(wanted)
            address = Address(await server.ready(config.timeout), server.key)
        transport = await asyncio.to_thread(_open_transport, address, config)
        self._resources.push_async_callback(transport.close)

        async def send(body: dict[str, Any]) -> list[Served] | Fault:
            outcome = await transport.send(body)
            if server is not None and isinstance(outcome, Fault):
                server.check()
            return outcome

        return Client(send, target, config, self._meter)


def _open_transport(address: Address, config: ModelConfig) -> "Transport":
    """Importing `openai` takes a second, so it is done late and off the event loop."""
    from graphmind_jax.llm.transport import Transport

    return Transport(address, config.timeout, secrets_in(config.extra_fields()))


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

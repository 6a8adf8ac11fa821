"""Answers the requests that need no LLM: embeddings, theorem selection and logic programs."""

import asyncio
import functools
import itertools
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from graphmind_jax.core.encoder import Encoder
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.files import cache_root
from graphmind_jax.core.requests import Embed, Ranking, Reply, RunProgram, Select, Vectors
from graphmind_jax.embedding.encoders import EncoderConfig, open_encoder
from graphmind_jax.runtime.apart import Apart
from graphmind_jax.runtime.batching import Batcher
from graphmind_jax.runtime.clingo import run_program
from graphmind_jax.selector.serving import encoder_name, open_selector


def encoder_for(config: EncoderConfig, selector: Path | None) -> EncoderConfig:
    """The selector's own encoder, unless the user named one."""
    if selector is None or config.encoder:
        return config
    return replace(config, encoder=encoder_name(selector))


class Tools:
    """Models load at their first use. The work runs in threads, beside the event loop.

    When the run is `busy`, the selector gets a process of its own.
    """

    def __init__(self, encoder: EncoderConfig, selector: Path | None, busy: bool) -> None:
        self._encoder_config = encoder_for(encoder, selector)
        # Opened now, so that a wrong folder or encoder is refused before any call is paid for.
        cache = cache_root(encoder.cache_dir)
        self._selector = open_selector(selector, self.encoder, cache) if selector else None
        self._process = None
        if selector and busy:
            self._process = Apart("selector", _open_ranker, selector, self._encoder_config)
        self._embeddings = Batcher(self._embed)
        self._rankings = Batcher(self._rank)
        self._programs = asyncio.Semaphore(min(8, os.cpu_count() or 1))

    async def answer(self, request: Embed | Select | RunProgram) -> Reply:
        match request:
            case Embed():
                return await self._embeddings.submit(request)
            case Select():
                return await self._rankings.submit(request)
            case RunProgram():
                async with self._programs:
                    return await asyncio.to_thread(run_program, request)
        raise GraphMindError(
            f"a method asked for a {type(request).__name__}, which is not a request"
        )

    def close(self) -> None:
        if self._process is not None:
            self._process.close()

    @functools.cached_property
    def encoder(self) -> Encoder:
        return open_encoder(self._encoder_config)

    def _embed(self, requests: Sequence[Embed]) -> list[Vectors]:
        rows = self.encoder.encode([text for request in requests for text in request.texts])
        rows.flags.writeable = False
        bounds = [0, *itertools.accumulate(len(request.texts) for request in requests)]
        return [Vectors(rows[start:end]) for start, end in itertools.pairwise(bounds)]

    def _rank(self, requests: Sequence[Select]) -> list[Ranking]:
        if self._selector is None:
            raise GraphMindError("the method selects theorems, so its spec must set needs_selector")
        return (self._process or self._selector.rank)(requests)


def _open_ranker(
    folder: Path, encoder: EncoderConfig
) -> Callable[[Sequence[Select]], list[Ranking]]:
    return open_selector(folder, open_encoder(encoder), cache_root(encoder.cache_dir)).rank

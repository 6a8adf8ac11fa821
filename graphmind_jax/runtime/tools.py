"""Answers the requests that need no LLM: embeddings, selection, judging and logic programs."""

import asyncio
import functools
import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from graphmind_jax.core.encoder import Encoder
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.requests import (
    Assess,
    Embed,
    Ranking,
    Reply,
    RunProgram,
    Select,
    Vectors,
    Verdicts,
)
from graphmind_jax.embedding.encoders import EncoderConfig, open_encoder
from graphmind_jax.gnn.parts import allowed_names
from graphmind_jax.runtime.batching import Batcher
from graphmind_jax.runtime.clingo import run_program
from graphmind_jax.selector.serving import encoder_name, open_selector
from graphmind_jax.system.children import cores
from graphmind_jax.system.files import cache_root
from graphmind_jax.system.worker import Worker

_BUSY_PERIOD = 0.05  # Seconds between a network's batches. Spare problems fill the slots meanwhile.


def encoder_for(config: EncoderConfig, selector: Path | None) -> EncoderConfig:
    """The selector's own encoder, unless the user named one."""
    if selector is None or config.encoder:
        return config
    return replace(config, encoder=encoder_name(selector))


class Tools:
    """Models load at their first use. The work runs in threads, beside the event loop.

    When the run is `busy`, each network gets a process of its own.
    """

    def __init__(
        self, encoder: EncoderConfig, selector: Path | None, judge: Path | None, busy: bool
    ) -> None:
        self._encoder_config = encoder_for(encoder, selector)
        self._processes: list[Worker] = []
        # A user's own layer may exist in this process alone, as in a notebook.
        in_workers = busy and not allowed_names()
        rank: Callable[[Sequence[Select]], list[Ranking]] = _no_selector
        assess: Callable[[Sequence[Assess]], list[Verdicts]] = _no_judge
        # Opened now, so that a wrong folder or encoder is refused before any call is paid for.
        cache = cache_root(encoder.cache_dir)
        if selector:
            rank = open_selector(selector, self.encoder, cache).rank
        if selector and in_workers:
            rank = self._start("selector", _open_ranker, selector, self._encoder_config)
        if judge and in_workers:
            assess = self._start("judge", _open_assessor, judge, cache)
            try:
                # Waits for the child to open it, so that this process need not import JAX.
                assess([])
            except BaseException:
                self.close()
                raise
        elif judge:
            assess = _open_assessor(judge, cache)
        period = _BUSY_PERIOD if busy else 0.0
        self._embeddings = Batcher(self._embed, period)
        self._rankings = Batcher(rank, period)
        self._verdicts = Batcher(assess, period)
        self._programs = asyncio.Semaphore(min(8, cores()))

    async def answer(self, request: Embed | Select | Assess | RunProgram) -> Reply:
        match request:
            case Embed():
                return await self._embeddings.submit(request)
            case Select():
                return await self._rankings.submit(request)
            case Assess():
                return await self._verdicts.submit(request)
            case RunProgram():
                async with self._programs:
                    return await asyncio.to_thread(run_program, request)
        raise GraphMindError(
            f"a method asked for a {type(request).__name__}, which is not a request"
        )

    def close(self) -> None:
        for process in self._processes:
            process.close()

    @functools.cached_property
    def encoder(self) -> Encoder:
        return open_encoder(self._encoder_config)

    def _embed(self, requests: Sequence[Embed]) -> list[Vectors]:
        rows = self.encoder.encode([text for request in requests for text in request.texts])
        rows.flags.writeable = False
        bounds = [0, *itertools.accumulate(len(request.texts) for request in requests)]
        return [Vectors(rows[start:end]) for start, end in itertools.pairwise(bounds)]

    def _start(self, name: str, open_work: Callable[..., Any], *arguments: object) -> Worker:
        self._processes.append(Worker(name, open_work, *arguments))
        return self._processes[-1]


def _no_selector(requests: Sequence[Select]) -> list[Ranking]:
    raise GraphMindError("the method selects theorems, so its spec must set needs_selector")


def _no_judge(requests: Sequence[Assess]) -> list[Verdicts]:
    raise GraphMindError(
        "the method asks the judge, so its config must extend JudgedConfig, with --judge set"
    )


def _open_assessor(folder: Path, cache: Path) -> Callable[[Sequence[Assess]], list[Verdicts]]:
    from graphmind_jax.judge import open_judge

    return open_judge(folder, cache).assess


def _open_ranker(
    folder: Path, encoder: EncoderConfig
) -> Callable[[Sequence[Select]], list[Ranking]]:
    return open_selector(folder, open_encoder(encoder), cache_root(encoder.cache_dir)).rank

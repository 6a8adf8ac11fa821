"""Selection latency, and how the selector scales with theorems and data. Prints JSON last.

    python -m experiments.benchmarks.bench_scale --prepared=runs/prepared/gsm8k

The extra theorems and chains are synthetic: they measure time and memory, never accuracy. Each
part runs in a fresh process, so that its peak memory is its own. Times are CPU times.
"""

import json
import multiprocessing
import statistics
import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from graphmind_jax.selector.corpus import build_corpus

from experiments.benchmarks.bench_train import peak_rss_mb, rounds_of
from graphmind_jax.cli.flags import Flags, describe
from graphmind_jax.core.config import Config, option
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.graph import Chain, Theorem
from graphmind_jax.core.requests import Select
from graphmind_jax.selector import SHIPPED, SelectorConfig, open_selector
from graphmind_jax.selector.training import train
from graphmind_jax.theorems import Library, Prepared, load_prepared

_TAG = " ~"  # Follows a real text, to make a distinct one.


@dataclass(frozen=True)
class ScaleConfig(Config):
    """The scaling benchmark."""

    prepared: str | None = option(None, "GSM8K, as graphmind prepare wrote it.")
    parts: tuple[str, ...] = option(("latency", "library", "data"), "What to measure.")
    theorems: int = option(100_000, "The size of the large library.", minimum=100)
    copies: int = option(10, "How many times the data to compare with the data.", minimum=2)


class StoredEncoder:
    """Looks vectors up, so that the text encoder's time is left out."""

    def __init__(self, prepared: Prepared) -> None:
        self.name, self._vectors = prepared.encoder, prepared.embeddings

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        return np.stack([self._vectors[text.partition(_TAG)[0]] for text in texts])


def latency(folder: str, selector: Path = SHIPPED) -> dict[str, float]:
    """One state at a time, each chain in order, as a method asks."""
    prepared = load_prepared(folder)
    served = open_selector(selector, StoredEncoder(prepared))
    graphs = [c.graph.before(at) for c in prepared.validation for at in range(len(c.graph.steps))]
    times = []
    for graph in graphs[:500]:
        start = time.process_time()
        served.rank([Select(graph)])
        times.append(1e3 * (time.process_time() - start))
    deciles = statistics.quantiles(times, n=10)
    return {"select_ms_median": round(deciles[4], 2), "select_ms_p90": round(deciles[8], 2)}


def library(folder: str, size: int) -> dict[str, float]:
    """Trains for one epoch, validation included, and serves."""
    prepared = load_prepared(folder)
    real = prepared.library.theorems
    sources = (real[n % len(real)] for n in range(size - len(real)))
    extra = [Theorem(str(n), f"{t.statement}{_TAG}{n}", t.operation) for n, t in enumerate(sources)]
    prepared = replace(prepared, library=Library((*real, *extra)))
    with tempfile.TemporaryDirectory() as out:
        start = time.process_time()
        train(prepared, out, StoredEncoder(prepared), SelectorConfig(train_epoch=1))
        trained = {
            "theorems": size,
            "one_epoch_run_cpu_seconds": round(time.process_time() - start, 1),
        }
        return trained | latency(folder, Path(out)) | {"peak_rss_mb": peak_rss_mb()}


def data(folder: str, copies: int) -> dict[str, float]:
    """Builds the arrays for `copies` of each chain, no two sharing a text, and times updates."""
    prepared, config = load_prepared(folder), SelectorConfig()
    chains = tuple(_tagged(chain, copy) for copy in range(copies) for chain in prepared.train)
    start = time.process_time()
    corpus = build_corpus(replace(prepared, train=chains), config, StoredEncoder(prepared).encode)
    built = time.process_time() - start
    steps = 32
    run = rounds_of(corpus, config, steps)
    run()  # Compiles.
    start = time.process_time()
    for _ in range(3):
        run()
    per_step = (time.process_time() - start) / (3 * steps)
    return {
        "states": len(corpus.train),
        "build_cpu_seconds": round(built, 1),
        "epoch_cpu_seconds": round(per_step * len(corpus.train) / config.batch_size, 1),
        "peak_rss_mb": peak_rss_mb(),
    }


def _tagged(chain: Chain, copy: int) -> Chain:
    tag = _TAG + "".join(chr(ord("a") + int(digit)) for digit in str(copy))
    conditions = tuple(text + tag for text in chain.graph.conditions)
    steps = tuple(replace(step, text=step.text + tag) for step in chain.graph.steps)
    return replace(chain, graph=replace(chain.graph, conditions=conditions, steps=steps))


def measure(config: ScaleConfig) -> dict[str, Any]:
    if not config.prepared or not set(config.parts) <= set(ScaleConfig().parts):
        raise GraphMindError(f"give --prepared and known parts:{describe([ScaleConfig])}")
    spawn = multiprocessing.get_context("spawn")
    found: dict[str, Any] = {"version": 1}
    with ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool:
        if "latency" in config.parts:
            found |= pool.submit(latency, config.prepared).result()
        if "library" in config.parts:
            found["library"] = pool.submit(library, config.prepared, config.theorems).result()
        if "data" in config.parts:
            found["data"] = list(pool.map(data, [config.prepared] * 2, (1, config.copies)))
    return found


if __name__ == "__main__":
    try:
        print(json.dumps(measure(Flags(sys.argv[1:], [ScaleConfig]).read(ScaleConfig))))
    except GraphMindError as error:
        sys.exit(f"bench_scale: error: {error}")

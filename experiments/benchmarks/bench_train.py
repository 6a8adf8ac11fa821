"""Training speed, beside the same model in PyTorch Geometric. Prints one JSON object last.

    python experiments/benchmarks/bench_train.py --prepared=runs/prepared/gsm8k

It first times one whole default run. Then, for each width, both sides train on the same batches
from the same weights, in alternating rounds, with host batching included.
"""

import dataclasses
import functools
import json
import resource
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
from graphmind_jax.selector.corpus import Corpus, Schedule, build_corpus, embedder
from graphmind_jax.selector.packing import EMPTY
from jax.sharding import Mesh

from graphmind_jax.cli.flags import Flags, describe
from graphmind_jax.core.config import Config, option
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.embedding.encoders import EncoderConfig, open_encoder
from graphmind_jax.selector import DeviceConfig, SelectorConfig, devices, update
from graphmind_jax.selector.network import Network, init_params
from graphmind_jax.selector.training import train
from graphmind_jax.theorems import Prepared, load_prepared

_MAX_EDGE_WEIGHT_BYTES = 4e9  # FastRGCNConv copies a weight matrix for every edge.


@dataclass(frozen=True)
class BenchConfig(Config):
    """The training benchmark."""

    prepared: str | None = option(None, "The folder that graphmind prepare wrote.")
    out: str | None = option(None, "A new folder in which to keep the default run's selector.")
    seed: int = option(0, "The seed of the default run.", minimum=0)
    whole_run: bool = option(True, "Begin with one whole default run.")
    shapes: tuple[str, ...] = option(
        ("384", "1536", "384x384", "1536x1536"),
        "WIDTH of the embeddings, or WIDTHxHIDDEN. The first is reported at the top level.",
    )
    rounds: int = option(3, "Timed rounds of each side; the median counts.", minimum=1)
    round_gflop: float = option(90.0, "Useful work in one round.", minimum=0)


def whole_run(prepared: Prepared, bench: BenchConfig) -> dict[str, Any]:
    """A default run with nothing compiled beforehand, from loaded chains to saved selector."""
    compiled = []

    def listen(event: str, duration_secs: float, **details: Any) -> None:
        if event.endswith("backend_compile_duration") and "advance" in details["fun_name"]:
            compiled.append(duration_secs)

    jax.monitoring.register_event_duration_secs_listener(listen)
    encoder = open_encoder(EncoderConfig(prepared.encoder))
    config = SelectorConfig(seed=bench.seed)
    with tempfile.TemporaryDirectory() as scratch:
        seconds = _seconds(lambda: train(prepared, bench.out or scratch, encoder, config))
    return {
        "train_seconds": round(seconds, 1),
        "compilations": len(compiled),
        "compile_seconds": round(sum(compiled), 1),
        "peak_rss_mb": peak_rss_mb(),
    }


def compare(corpus: Corpus, config: SelectorConfig, bench: BenchConfig) -> dict[str, Any]:
    from experiments.benchmarks import pyg

    mesh = devices.open_mesh(DeviceConfig(devices=1))
    schedule = Schedule(corpus, config, 1)
    network = Network(config, len(corpus.vocabulary))
    width = corpus.constants.nodes.embeddings.shape[1]
    params = init_params(network, width)
    flops = useful_flops(corpus, config, width) * len(corpus.train) / schedule.steps_per_epoch
    steps = int(np.clip(bench.round_gflop * 1e9 / flops, 1, DeviceConfig().steps_per_call))
    chosen = [slots[slots != EMPTY] for slots in map(schedule.slots, range(steps))]
    batches = [[pyg.graph_of(corpus, index) for index in batch] for batch in chosen]

    loss = _loss_without_dropout(corpus, network, params, schedule, mesh)
    rivals, trials = {}, {}
    for name in pyg.CONVOLUTIONS:
        copies = sum(schedule.capacity.edges) * config.hidden**2 * 4
        if name != "FastRGCNConv" or copies < _MAX_EDGE_WEIGHT_BYTES:
            rivals[name] = pyg.Trainer(pyg.Selector(corpus, config, params, name))
            if not np.isclose(theirs := rivals[name].loss_without_dropout(batches[0]), loss, 1e-3):
                raise GraphMindError(f"{name} is another model: its loss is {theirs}, not {loss}")
            step = functools.partial(rivals[name].advance, batches[:1])
            trials[name] = min(_seconds(step) for _ in range(2))
    rival = min(trials, key=trials.__getitem__)
    sides: dict[str, Callable[[], Any]] = {
        "pyg": functools.partial(rivals[rival].advance, batches),
        "jax": rounds_of(corpus, config, steps),
    }
    sides["jax"]()  # Compiles.

    times = [{name: _seconds(run) for name, run in sides.items()} for _ in range(bench.rounds)]
    seconds = {name: statistics.median(row[name] for row in times) for name in sides}
    peak = _matmul_peak()
    rates = {name: sum(map(len, chosen)) / seconds[name] for name in ("jax", "pyg")}
    useful = useful_flops(corpus, config, width) * rates["jax"]
    return {
        "width": width,
        "hidden": config.hidden,
        "speedup_vs_pyg": round(rates["jax"] / rates["pyg"], 2),
        "graphs_per_second": {name: round(rate, 1) for name, rate in rates.items()},
        "padding_waste": round(schedule.padding_waste, 4),
        "matmul_peak_fraction": round(useful / peak, 3),
        "useful_gflops": round(useful / 1e9, 1),
        "matmul_gflops": round(peak / 1e9, 1),
        "pyg_layer": rival,
        "pyg_trial_step_seconds": {name: round(trial, 3) for name, trial in trials.items()},
    }


def useful_flops(corpus: Corpus, config: SelectorConfig, width: int) -> float:
    """Of one state's matrix products, forward and backward. Padding and lookups count nothing."""
    states, hidden = corpus.states, config.hidden
    nodes, edges = states.n_node.mean(), states.n_edge.sum(axis=1).mean()
    texts = (states.rows[:, 0] > 0).sum() / len(states)
    inputs = texts * width * hidden  # No gradient flows back into the embeddings.
    layers = config.layers * (nodes + edges) * hidden**2
    head = 8 * hidden**2
    return 2 * (2 * inputs + 3 * (layers + head))


def widened(corpus: Corpus, width: int) -> Corpus:
    """The same graphs, with embeddings of another width from a random projection."""
    nodes, theorems, groups = corpus.constants
    if width == nodes.embeddings.shape[1]:
        return corpus
    shape = (nodes.embeddings.shape[1], width)
    turn = np.random.default_rng(0).standard_normal(shape, np.float32) / np.float32(width**0.5)
    nodes, theorems = (t._replace(embeddings=t.embeddings @ turn) for t in (nodes, theorems))
    return dataclasses.replace(corpus, constants=type(corpus.constants)(nodes, theorems, groups))


def rounds_of(corpus: Corpus, config: SelectorConfig, steps: int) -> Callable[[], None]:
    """A function that packs `steps` batches and trains on them, on one device."""
    mesh = devices.open_mesh(DeviceConfig(devices=1))
    schedule, network = Schedule(corpus, config, 1), Network(config, len(corpus.vocabulary))
    params = init_params(network, corpus.constants.nodes.embeddings.shape[1])
    trainer = update.build_trainer(network, schedule.capacity.edges, schedule.steps, mesh)
    state, constants = devices.place((trainer.init(params), corpus.constants), mesh)

    def run() -> None:
        nonlocal state
        batches = update.place_batches(schedule.batches(0, steps), mesh)
        state, _ = jax.block_until_ready(trainer.advance(state, constants, batches, steps))

    return run


def peak_rss_mb() -> int:
    usage = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return round(usage / (2**20 if sys.platform == "darwin" else 2**10))


def _loss_without_dropout(
    corpus: Corpus, network: Network, params: Any, schedule: Schedule, mesh: Mesh
) -> float:
    batch = jax.tree.map(lambda leaf: leaf[0], schedule.batches(0, 1))
    batch = batch._replace(candidates=np.arange(len(corpus.theorems)))
    loss = update.build_loss(network, schedule.capacity.edges, mesh)
    return float(jax.jit(loss)(params, corpus.constants, batch, None))


def _matmul_peak(size: int = 2048) -> float:
    """FLOP/s of the quickest of ten plain products: a slow one would flatter our fraction."""
    matrix = jax.device_put(np.random.default_rng(0).standard_normal((size, size), np.float32))
    product = jax.jit(jax.numpy.matmul)
    times = [_seconds(lambda: product(matrix, matrix).block_until_ready()) for _ in range(10)]
    return 2 * size**3 / min(times)


def _seconds(run: Callable[[], Any]) -> float:
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def measure(bench: BenchConfig) -> dict[str, Any]:
    if not bench.prepared:
        raise GraphMindError(f"give --prepared. The flags:\n{describe([BenchConfig])}")
    prepared = load_prepared(bench.prepared)
    run = whole_run(prepared, bench) if bench.whole_run else {}
    print(json.dumps(run), file=sys.stderr)
    embed = embedder(prepared, open_encoder(EncoderConfig(prepared.encoder)))
    corpus = build_corpus(prepared, SelectorConfig(), embed)
    shapes = []
    for shape in bench.shapes:
        width, _, hidden = shape.partition("x")
        config = SelectorConfig(hidden=int(hidden)) if hidden else SelectorConfig()
        shapes.append(compare(widened(corpus, int(width)), config, bench))
        print(json.dumps(shapes[-1]), file=sys.stderr)
    device = jax.devices()[0].device_kind
    return {"version": 1, "device": device, **shapes[0], **run, "shapes": shapes}


if __name__ == "__main__":
    try:
        print(json.dumps(measure(Flags(sys.argv[1:], [BenchConfig]).read(BenchConfig))))
    except GraphMindError as error:
        sys.exit(f"bench_train: error: {error}")

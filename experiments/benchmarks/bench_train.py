"""Training speed, beside the same models in PyTorch Geometric. Prints one JSON object last.

    python -m experiments.benchmarks.bench_train --prepared=prepared/gsm8k

It first times whole default runs of four seeds, apart and together. Then, for each width, we and
every rival train on the same batches from the same weights, in alternating rounds. Each side's
batches are ready on its device beforehand. `jax_packing` is our rate with their packing included.
"""

import dataclasses
import functools
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, cast

import jax
import jraph
import numpy as np

from experiments.benchmarks.plain_layer import GnnLayer
from graphmind_jax.commands.flags import Flags, describe
from graphmind_jax.core.config import Config, option
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.domains.finance import training as formulas
from graphmind_jax.domains.finance.arrays import SLOTS
from graphmind_jax.domains.finance.config import FormulaConfig
from graphmind_jax.embedding.encoders import EncoderConfig, open_encoder
from graphmind_jax.gnn import devices
from graphmind_jax.gnn.config import DeviceConfig, GnnConfig
from graphmind_jax.gnn.training import update
from graphmind_jax.gnn.training.batching import BatchPlan
from graphmind_jax.gnn.training.task import Task
from graphmind_jax.gnn.training.trial import Trial
from graphmind_jax.judge.config import JudgeConfig
from graphmind_jax.judge.training.corpus import load as load_solutions
from graphmind_jax.judge.training.task import build_task
from graphmind_jax.selector import SelectorConfig
from graphmind_jax.selector.kinds import Learning
from graphmind_jax.selector.network import Network
from graphmind_jax.selector.training.corpus import Corpus, build_corpus, embedder
from graphmind_jax.selector.training.losses import terms
from graphmind_jax.selector.training.task import task_of
from graphmind_jax.system.files import cache_root
from graphmind_jax.theorems import Prepared, load_prepared

_MAX_EDGE_WEIGHT_BYTES = 1e9  # FastRGCNConv copies a weight matrix for every edge.
_STOCK = ("RGCNConv", "FastRGCNConv")


@dataclass(frozen=True)
class BenchConfig(Config):
    """The training benchmark."""

    prepared: str | None = option(None, "The folder that graphmind prepare wrote.")
    finqa_prepared: str | None = option(None, "FinQA's prepared folder, to race its selector too.")
    judge_prepared: str | None = option(None, "A judge's prepared folder, to race the judge too.")
    device: str = option("cpu", "Where both sides run.", choices=("cpu", "cuda"))
    whole_run: bool = option(True, "Begin with whole default runs.")
    shapes: tuple[str, ...] = option(
        ("384", "384x384"),
        "WIDTH of the embeddings, or WIDTHxHIDDEN. The first is reported at the top level.",
    )
    rivals: tuple[str, ...] = option((), "Those of pyg.RIVALS to race. Default: all.")
    rounds: int = option(5, "Timed rounds of each side; the median counts.", minimum=1)
    round_gflop: float = option(90.0, "Useful work in one round.", minimum=0)


class Entrant(NamedTuple):
    """One model to race."""

    head: str
    task: Task
    config: GnnConfig
    flops: float  # Of one graph's matrix products, forward and backward.


def whole_runs(bench: BenchConfig) -> dict[str, Any]:
    """Each side starts with an empty cache, so only the first separate run builds and compiles."""

    def timed(*runs: str) -> list[float]:
        with tempfile.TemporaryDirectory() as scratch:
            command = [sys.executable, "-m", "graphmind_jax", "train", f"--cache_dir={scratch}"]
            command += [f"--prepared={bench.prepared}"]
            run = functools.partial(subprocess.run, check=True, stdout=sys.stderr)
            lines = ([*command, each, f"--out={scratch}/{n}"] for n, each in enumerate(runs))
            return [round(_seconds(functools.partial(run, line)), 1) for line in lines]

    apart = timed(*(f"--seed={seed}" for seed in range(4)))
    memory = peak_rss_mb(resource.RUSAGE_CHILDREN)
    (together,) = timed("--seeds=0,1,2,3")
    return {
        "train_seconds": apart[0],
        "peak_rss_mb": memory,
        "separate_seconds": apart,
        "together_seconds": together,
        "together_peak_rss_mb": peak_rss_mb(resource.RUSAGE_CHILDREN),
        "seeds_speedup": round(sum(apart) / together, 2),
    }


def race(entrant: Entrant, bench: BenchConfig) -> dict[str, Any]:
    from experiments.benchmarks import pyg

    head, task, config, flops = entrant
    schedule = BatchPlan(task.graphs, task.examples, config, 1, task.shared)
    wanted = bench.round_gflop * 1e9 / (flops * config.batch_size)
    steps = int(np.clip(wanted, 1, DeviceConfig().steps_per_call))

    def packs(count: int) -> Iterator[jraph.GraphsTuple]:
        stacked = schedule.batches(0, count).graph
        return (jax.tree.map(lambda leaf, at=at: leaf[at, 0], stacked) for at in range(count))

    loss, trials = _loss_without_dropout(task, schedule), {}
    ours = rounds_of(task, config, steps)
    sides: dict[str, Callable[..., Any]] = {
        "jax": functools.partial(ours.train, ours.batches()),
        "jax_packing": ours,
    }
    for name in bench.rivals or pyg.RIVALS:
        copies = schedule.capacity.edges * config.hidden**2 * 4
        if name == "FastRGCNConv" and copies > _MAX_EDGE_WEIGHT_BYTES:
            continue
        if name in _STOCK and config.layer != "rgcn":  # They cannot weigh a message.
            continue
        rival = pyg.Trainer(head, name, task, config, bench.device)
        if not np.isclose(theirs := rival.loss_without_dropout(next(packs(1))), loss, 1e-4):
            raise GraphMindError(f"{name} is another model: its loss is {theirs}, not {loss}")
        batches = [*map(rival.batch_of, packs(steps))]
        step = functools.partial(rival.advance, batches[:1])
        trials[name] = min(_seconds(step) for _ in range(3))  # The first compiles.
        sides[name] = functools.partial(rival.advance, batches)
    stock, *slower = sorted(set(_STOCK) & set(trials), key=trials.__getitem__) or ["sliced"]
    sides = {name: run for name, run in sides.items() if name not in slower}
    if head == "selector":  # The paper file's layer, to show what the tuned one gains.
        plain = dataclasses.replace(config, layer=GnnLayer)  # type: ignore[arg-type]
        loss_of = functools.partial(
            terms, Network(cast(Any, plain), len(task.extras["vocabulary"]))
        )
        trial = rounds_of(dataclasses.replace(task, loss=loss_of), config, steps)
        sides["jax_plain"] = functools.partial(trial.train, trial.batches())
        sides["jax_plain"]()
    sides["jax"]()  # Compiles.

    product, times = _plain_product(), []
    for _ in range(bench.rounds):
        times.append({name: _seconds(run) for name, run in sides.items()} | {"peak": product()})
    rates = {name: ours.graphs / statistics.median(row[name] for row in times) for name in sides}
    best = max(rates.keys() & trials.keys(), key=rates.__getitem__)
    ratios, peak = [row[best] / row["jax"] for row in times], max(row["peak"] for row in times)
    return {
        "hidden": config.hidden,
        "speedup_vs_best_rival": round(rates["jax"] / rates[best], 2),
        "speedup_range": [round(min(ratios), 2), round(max(ratios), 2)],
        "best_rival": best,
        "speedup_vs_pyg": round(rates["jax"] / rates[stock], 2),
        "graphs_per_second": {k: round(v, 1) for k, v in (rates | {"pyg": rates[stock]}).items()},
        "padding_waste": round(schedule.padding_waste, 4),
        "matmul_peak_fraction": round(flops * rates["jax"] / peak, 3),
        "useful_gflops": round(flops * rates["jax"] / 1e9, 1),
        "matmul_gflops": round(peak / 1e9, 1),
        "pyg_layer": stock,
        "pyg_trial_step_seconds": {name: round(trial, 3) for name, trial in trials.items()},
    }


def selector_entrant(corpus: Corpus, config: SelectorConfig) -> Entrant:
    task, width = task_of(corpus, config), corpus.constants.nodes.embeddings.shape[1]
    texts = (corpus.graphs.nodes.text > 0).sum() / len(corpus.graphs) * (1 - config.text_dropout)
    inputs = texts * width * config.hidden  # No gradient flows back into the embeddings.
    flops = 4 * inputs + 6 * 8 * config.hidden**2 + _stack_flops(task, config)
    return Entrant("selector", task, config, flops)


def finqa_entrant(prepared: Prepared) -> Entrant:
    config = FormulaConfig(members=1, generated=0, decline=False)
    embed = embedder(prepared, open_encoder(EncoderConfig(prepared.encoder)))
    task = formulas.task_of(Learning(prepared, embed), config)
    pair = task.start()["params"]["members_0"]["pair"]["kernel"].size
    pointer = task.graphs.n_node.mean() * (6 * 2 * config.hidden**2 + 4 * SLOTS * pair)
    return Entrant("finqa", task, config, pointer + _stack_flops(task, config))


def judge_entrant(prepared: Path) -> Entrant:
    config = JudgeConfig(train_epoch=1)
    task = build_task(load_solutions(prepared)[0], config)
    inputs = task.graphs.n_node.mean() * (1 + task.graphs.nodes.marks.shape[1]) * config.hidden
    return Entrant("judge", task, config, 4 * inputs + _stack_flops(task, config))


def widened(corpus: Corpus, width: int) -> Corpus:
    """The same graphs, with embeddings of another width from a random projection."""
    nodes, theorems, groups = corpus.constants
    if width == nodes.embeddings.shape[1]:
        return corpus
    shape = (nodes.embeddings.shape[1], width)
    turn = np.random.default_rng(0).standard_normal(shape, np.float32) / np.float32(width**0.5)
    nodes, theorems = (t._replace(embeddings=t.embeddings @ turn) for t in (nodes, theorems))
    return dataclasses.replace(corpus, constants=type(corpus.constants)(nodes, theorems, groups))


def rounds_of(task: Task, config: GnnConfig, steps: int) -> Trial:
    """A function that packs `steps` batches, from its `first`, and trains on one device."""
    return Trial(task, [config], devices.open_mesh(DeviceConfig(devices=1)), steps)


def peak_rss_mb(who: int = resource.RUSAGE_SELF) -> int:
    usage = resource.getrusage(who).ru_maxrss
    return round(usage / (2**20 if sys.platform == "darwin" else 2**10))


def _stack_flops(task: Task, config: GnnConfig) -> float:
    """The fewest products: one for each node, and one for each at a relation's narrower end."""
    graphs = task.graphs
    ends = np.minimum(graphs.n_sender.mean(axis=0), graphs.n_receiver.mean(axis=0))
    rows = graphs.n_node.mean() + ends.sum()
    return 6 * config.layers * rows * config.hidden**2


def _loss_without_dropout(task: Task, schedule: BatchPlan) -> float:
    batch = jax.tree.map(lambda leaf: leaf[0], schedule.batches(0, 1))
    if task.shared:  # The selector's candidates: the rivals take the whole library.
        batch = batch._replace(shared=np.arange(len(task.constants.groups)))
    total = update.over_mesh(task.loss, devices.open_mesh(DeviceConfig(devices=1)))
    return float(devices.jit(total)(task.start(), task.constants, batch, None, {})[0])


def _plain_product(size: int = 2048) -> Callable[[], float]:
    """Measures FLOP/s, at the quickest of three products: a slow one would flatter our fraction."""
    matrix = jax.device_put(np.random.default_rng(0).standard_normal((size, size), np.float32))
    product = jax.jit(jax.numpy.matmul)

    def run() -> None:
        product(matrix, matrix).block_until_ready()

    return lambda: 2 * size**3 / min(_seconds(run) for _ in range(3))


def _seconds(run: Callable[[], Any]) -> float:
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def measure(bench: BenchConfig) -> dict[str, Any]:
    if not bench.prepared or not bench.shapes:
        raise GraphMindError(f"give --prepared and a shape. The flags:\n{describe([BenchConfig])}")
    found = whole_runs(bench) if bench.whole_run else {}  # Before this process takes the device.
    print(json.dumps(found), file=sys.stderr)
    try:
        jax.config.update("jax_platforms", bench.device)
        device = jax.devices()[0].device_kind
    except (RuntimeError, AssertionError):
        raise GraphMindError(f"JAX finds no {bench.device} device") from None
    prepared = load_prepared(bench.prepared)
    devices.keep_compilations(cache_root())
    embed = embedder(prepared, open_encoder(EncoderConfig(prepared.encoder)))
    corpus = build_corpus(prepared, SelectorConfig(), embed, cache_root())
    shapes = []
    for shape in bench.shapes:
        width, _, hidden = shape.partition("x")
        config = SelectorConfig(hidden=int(hidden or SelectorConfig.hidden), anchor=False)
        entrant = selector_entrant(widened(corpus, int(width)), config)
        shapes.append({"width": int(width)} | race(entrant, bench))
        print(json.dumps(shapes[-1]), file=sys.stderr)
    if bench.finqa_prepared:
        found["finqa"] = race(finqa_entrant(load_prepared(bench.finqa_prepared)), bench)
        print(json.dumps(found["finqa"]), file=sys.stderr)
    if bench.judge_prepared:
        found["judge"] = race(judge_entrant(Path(bench.judge_prepared)), bench)
    return {"version": 1, "device": device, **shapes[0], **found, "shapes": shapes}


if __name__ == "__main__":
    try:
        print(json.dumps(measure(Flags(sys.argv[1:], [BenchConfig]).read(BenchConfig))))
    except GraphMindError as error:
        sys.exit(f"bench_train: error: {error}")

"""The speed of `--train_encoder`, beside PyTorch and transformers. Prints one JSON object last.

    python -m experiments.benchmarks.bench_encoder --prepared=prepared/entailmentbank \\
        --python=torch-venv/bin/python

Every side trains on the distinct texts of the same batches, and only real tokens count. Ours is the
whole step, with the GNN and the host's packing. `torch_encoder.py` has the rivals.
"""

import json
import statistics
import subprocess
import sys
import timeit
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import jax

from graphmind_jax.commands.flags import Flags, describe
from graphmind_jax.core.config import Config, option
from graphmind_jax.core.encoder import tunable
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.embedding import sources
from graphmind_jax.embedding.encoders import EncoderConfig, open_encoder
from graphmind_jax.embedding.pooling import unlabelled
from graphmind_jax.gnn import devices
from graphmind_jax.gnn.config import DeviceConfig
from graphmind_jax.gnn.training.trial import Trial
from graphmind_jax.gnn.training.tuning import Tuner
from graphmind_jax.selector.kinds import Learning
from graphmind_jax.system.children import cores
from graphmind_jax.system.files import cache_root
from graphmind_jax.theorems import load_prepared


@dataclass(frozen=True)
class BenchConfig(Config):
    """The benchmark of training the encoder."""

    prepared: str | None = option(None, "The folder that graphmind prepare wrote.")
    python: str | None = option(
        None, "A Python with torch and transformers, which needs an older tokenizers than we do."
    )
    device: str = option("cpu", "Where both sides run.", choices=("cpu", "cuda"))
    precisions: tuple[str, ...] = option(("float32", "bfloat16"), "Those to race in.")
    batch_size: int | None = option(None, "Default: the selector's.", minimum=1)
    steps: int = option(4, "Updates in a round.", minimum=1)
    rounds: int = option(3, "Timed rounds of each side; the median counts.", minimum=1)


def measure(bench: BenchConfig) -> dict[str, Any]:
    if not bench.prepared or not bench.python:
        raise GraphMindError(f"give --prepared and --python\n{describe([BenchConfig])}")
    if not bench.precisions or {*bench.precisions} - {"float32", "bfloat16"}:
        raise GraphMindError("--precisions must list float32, bfloat16 or both")
    jax.config.update("jax_platforms", bench.device)
    devices.keep_compilations(cache_root())
    prepared, mesh = load_prepared(bench.prepared), devices.open_mesh(DeviceConfig(devices=1))
    tuner = Tuner(tunable(open_encoder(EncoderConfig(prepared.encoder))).trainable())
    config = replace(prepared.open_domain().default_preset(), train_encoder=True)
    config = replace(config, batch_size=bench.batch_size or config.batch_size).settled(prepared)
    task_for, ours = config.tasks(Learning(prepared, tuner.embed)), {}
    for kind in bench.precisions:
        own = replace(config, bfloat16=kind == "bfloat16")
        trial = Trial(tuner.tuned(task_for(own), own), [own], mesh, bench.steps)
        ours[kind] = timeit.repeat(trial, number=1, repeat=1 + bench.rounds)[1:]  # One compiles.

    plan: Any = trial.plans[0]
    batches = [[text.ids.tolist() for text in plan.texts(step)] for step in range(bench.steps)]
    tokens = sum(len(text) for batch in batches for text in batch)
    name = unlabelled(prepared.encoder)
    job = {
        "folder": str(Path(sources.safetensors(name) or "").parent),
        "config": str(sources.require(name, "config.json")),
        "width": tuner.model.network.width,
        "dropout": config.encoder_dropout,
        "batches": batches,
        "threads": cores(),
    }
    rivals = _rivals(bench.python, job | vars(bench))
    found: dict[str, Any] = {}
    for kind, seconds in ours.items():
        sides = {"ours": seconds, **rivals["seconds"][kind]}
        rates = {side: tokens / statistics.median(each) for side, each in sides.items()}
        found[kind] = {
            "tokens_per_second": {side: round(rate) for side, rate in rates.items()},
            "speedup_vs": {r: round(rates["ours"] / rates[r], 2) for r in rivals["seconds"][kind]},
            "seconds": {side: [round(s, 3) for s in each] for side, each in sides.items()},
        }
    slots = sum(len(batch) * max(map(len, batch)) for batch in batches)
    return {
        "version": 1,
        "device": jax.devices()[0].device_kind,
        "libraries": {"jax": jax.__version__, **rivals["versions"]},
        "batch_size": config.batch_size,
        "steps": bench.steps,
        "tokens_per_step": round(tokens / bench.steps),
        "padding": {"ours": round(plan.token_waste, 3), "stock": round(1 - tokens / slots, 3)},
        **found,
    }


def _rivals(python: str, job: dict[str, Any]) -> Any:
    command = [python, str(Path(__file__).with_name("torch_encoder.py"))]
    try:
        ended = subprocess.run(command, input=json.dumps(job), capture_output=True, text=True)
    except OSError as error:
        raise GraphMindError(f"cannot run --python={python}: {error.strerror}") from None
    if ended.returncode:
        raise GraphMindError(f"the rivals failed:\n{ended.stderr[-2000:]}")
    return json.loads(ended.stdout.splitlines()[-1])


if __name__ == "__main__":
    try:
        print(json.dumps(measure(Flags(sys.argv[1:], [BenchConfig]).read(BenchConfig))))
    except GraphMindError as error:
        sys.exit(f"bench_encoder: error: {error}")

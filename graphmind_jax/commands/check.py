"""`graphmind check`: whether training is right on this machine's devices, and how fast."""

import contextlib
import functools
import itertools
import tempfile
import timeit
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import jax
import numpy as np
import optax
from jax.sharding import Mesh

from graphmind_jax.commands.flags import Flags
from graphmind_jax.core.config import Config, option
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.gnn import devices
from graphmind_jax.gnn.config import DeviceConfig
from graphmind_jax.gnn.training.checkpoints import Checkpoints, Progress
from graphmind_jax.gnn.training.task import Task
from graphmind_jax.gnn.training.trial import Trial
from graphmind_jax.gnn.training.tuning import Tuner
from graphmind_jax.selector.config import SelectorConfig
from graphmind_jax.selector.training.corpus import Corpus
from graphmind_jax.selector.training.synthetic import random_bert, synthetic_corpus
from graphmind_jax.selector.training.task import task_of

_UPDATES = 4
_TIMED_UPDATES = 8
# Relative errors of the losses and of the first gradient. They allow for a TPU, which by
# default rounds float32 operands to bfloat16.
_LOSS_ERROR, _GRADIENT_ERROR = 0.03, 0.2
_LARGEST_BATCH, _MOST_SEEDS = 16_384, 64


@dataclass(frozen=True)
class CheckConfig(Config):
    """The check. It trains the default selector on made-up problems."""

    devices: int | None = option(None, "Devices to train on; all by default.", minimum=1)
    hidden: int = option(SelectorConfig.hidden, "Width of node states.", minimum=1)
    batch_sizes: tuple[str, ...] = option(
        (), "Batch sizes to time. Default: 32,128 on a CPU, and 128,512,2048 elsewhere."
    )
    members: tuple[str, ...] = option(
        ("1", "4"), "How many networks to train together in each timing, with commas."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, most in (("batch_sizes", _LARGEST_BATCH), ("members", _MOST_SEEDS)):
            if not all(each.isdecimal() and 0 < int(each) <= most for each in getattr(self, name)):
                raise GraphMindError(f"--{name} must list whole numbers from 1 to {most:,}")


def configs(argv: Sequence[str]) -> Sequence[type[Config]]:
    return (CheckConfig,)


def main(flags: Flags) -> None:
    config = flags.read(CheckConfig)
    mesh = devices.open_mesh(DeviceConfig(devices=config.devices))
    print(f"JAX {jax.__version__} trains on:")
    for device in mesh.devices.flat:
        print(f"  {device}: {device.device_kind}")
    on_cpu = mesh.devices.flat[0].platform == "cpu"
    sizes = [*map(int, config.batch_sizes)] or ([32, 128] if on_cpu else [128, 512, 2048])
    model = SelectorConfig(hidden=config.hidden, anchor=False)
    corpus = synthetic_corpus(max(*sizes, model.batch_size), model)

    failed = []
    for name, passed, figures in _checks(corpus, model, mesh):
        print(f"{'ok    ' if passed else 'FAILED'} {name}: {figures}", flush=True)
        failed += [name] * (not passed)
    if failed:
        raise GraphMindError(f"these devices fail the check of {failed[0]}")

    print(f"\n{'Batch':>6}{'Seeds':>7}{'Graphs a second':>18}")
    for size, count in itertools.product(sizes, map(int, config.members)):
        seeds = [replace(model, batch_size=size, seed=seed) for seed in range(count)]
        trial = Trial(task_of(corpus, seeds[0]), seeds, mesh, _TIMED_UPDATES)
        rate = trial.graphs / min(timeit.repeat(trial, number=1, repeat=3))  # The first compiles.
        print(f"{size:>6}{count:>7}{rate:>18,.0f}", flush=True)


def _checks(corpus: Corpus, model: SelectorConfig, mesh: Mesh) -> Iterator[tuple[str, bool, str]]:
    yield from _updates(functools.partial(task_of, corpus), model, mesh, "")
    tuner, tuned = Tuner(random_bert()), replace(model, train_encoder=True)
    numbered = synthetic_corpus(model.batch_size, tuned, tuner.embed)

    def task_for(config: SelectorConfig) -> Task:
        return tuner.tuned(task_of(numbered, config), config)

    trial = yield from _updates(task_for, tuned, mesh, " with --train_encoder")
    yield _save_and_restore(trial, mesh)


def _updates(
    task_for: Callable[[SelectorConfig], Task], model: SelectorConfig, mesh: Mesh, label: str
) -> Generator[tuple[str, bool, str], None, Trial]:
    """Compares them with the CPU's in float32, and returns the last trial."""

    def trained(config: SelectorConfig, on: Mesh) -> tuple[Trial, list[np.ndarray]]:
        """The losses, then the first gradient: the network's, and the encoder's if it has one."""
        trial = Trial(task_for(config), [config], on, 1)
        first = trial(0)
        # Adam's means, of one gradient so far.
        means = optax.tree.get_all_with_path(trial.states[0].optimizer, "mu")
        gradients = [np.hstack([*map(np.ravel, jax.tree.leaves(mean))]) for _, mean in means]
        return trial, [np.array([first, *map(trial, range(1, _UPDATES))]), *gradients]

    try:
        cpu = Mesh(np.array(jax.devices("cpu")[:1]), (devices.AXIS,))
    except RuntimeError:
        raise GraphMindError("the check needs the CPU too: add cpu to JAX_PLATFORMS") from None
    _, expected = trained(model, cpu)
    if mesh == cpu and not label:
        print("       float32 on the CPU is the reference, so it has nothing to be compared with")
    for name in ("float32", "bfloat16")[mesh == cpu :]:
        trial, found = trained(replace(model, bfloat16=name == "bfloat16"), mesh)
        pairs = zip(found, expected, strict=True)
        loss, *gradients = (np.linalg.norm(a - b) / np.linalg.norm(b) for a, b in pairs)
        gradient = np.max(gradients)
        passed = bool(loss < _LOSS_ERROR and gradient < _GRADIENT_ERROR)
        figures = f"losses are {loss:.2%} from the CPU's in float32, the gradient {gradient:.2%}"
        yield f"{_UPDATES} updates in {name}{label}", passed, figures
    return trial


def _save_and_restore(trial: Trial, mesh: Mesh) -> tuple[str, bool, str]:
    state = jax.device_get(trial.states[0])
    with tempfile.TemporaryDirectory() as out, contextlib.closing(Checkpoints(Path(out))) as kept:
        kept.save(_UPDATES, trial.states[0], Progress())
        kept.wait()
        restored = kept.latest(jax.tree.map(np.zeros_like, state))
    back = devices.place(restored[0], mesh) if restored else None
    same = back is not None and jax.tree.all(jax.tree.map(np.array_equal, state, back))
    return "a save and a restore", same, f"the state {'is the same' if same else 'differs'}"

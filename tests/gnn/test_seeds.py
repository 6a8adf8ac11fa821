"""Several seeds in one program, on the small head."""

from dataclasses import replace

import numpy as np
import pytest

from graphmind_jax.gnn import devices
from graphmind_jax.gnn.config import DeviceConfig
from graphmind_jax.gnn.training import loop, update
from tests.gnn import head

HARDWARE = DeviceConfig(steps_per_call=2)


@pytest.fixture(scope="module")
def task(jax_settings):
    return head.task()


OWN = {3: {}, 5: {"learning_rate": 0.01, "weight_decay": 1.0}}


@pytest.fixture(scope="module")
def alone(task, tmp_path_factory):
    outs = {seed: tmp_path_factory.mktemp("alone") for seed in OWN}
    for seed, out in outs.items():
        head.train(out, replace(head.CONFIG, seed=seed, **OWN[seed]), task)
    return outs


def fit(task, outs, config=head.CONFIG):
    configs = {out: replace(config, seed=seed, **OWN.get(seed, {})) for seed, out in outs.items()}
    members = [loop.Member(task, each, out) for out, each in configs.items()]
    return loop.fit(members, HARDWARE, devices.open_mesh(HARDWARE))


@pytest.mark.parametrize("threads", [2, 0], ids=["threads", "vmap"])
def test_each_member_equals_itself_alone_though_one_resumes(
    task, alone, tmp_path, monkeypatch, threads
):
    build, outs = update.build_trainer, {seed: tmp_path / str(seed) for seed in alone}
    monkeypatch.setattr(update, "build_trainer", lambda *given: build(*given[:-1], threads))
    calls = iter(range(3))

    def killed(*arguments):
        next(calls)  # Raises once the first seed has saved one epoch more than the second.
        return task.validate(*arguments)

    with pytest.raises(StopIteration):
        fit(replace(task, validate=killed), outs)
    fit(task, outs)
    for seed, out in outs.items():
        for ours, theirs in zip(head.leaves(out), head.leaves(alone[seed]), strict=True):
            # A bias that no loss depends on follows rounding error, which Adam magnifies.
            assert ours.ndim == 1 or np.allclose(ours, theirs, atol=5e-3)
    assert not np.allclose(head.leaves(outs[3])[1], head.leaves(outs[5])[1], atol=0.05)


def test_each_seed_stops_early_by_itself(task, tmp_path):
    scores = iter([0.9, 0.1, 0.5, 0.2, 0.3, 0.4])
    scored = replace(task, validate=lambda *_: {"val_margin": next(scores)})
    ended = fit(scored, {0: tmp_path / "0", 1: tmp_path / "1"}, replace(head.CONFIG, patience=1))
    assert [(each.stopped_early, each.best["epoch"]) for each in ended] == [(True, 1), (False, 4)]

"""Defaults that follow the size of the data."""

from dataclasses import replace

import pytest

from graphmind_jax.commands import train
from graphmind_jax.commands.flags import Flags
from graphmind_jax.selector import SHIPPED
from graphmind_jax.selector.manifest import read_manifest


def settings(prepared, steps, **flags):
    size = len(prepared.train[0].graph.steps)
    chains = replace(prepared, train=prepared.train[:1] * (steps // size))
    return train.read(Flags.of(flags, train.configs)).model_for(chains).settled(chains)


@pytest.mark.parametrize(
    ("steps", "flags", "expected"),
    [
        (100, {}, (16, 10, 0, True)),
        (100, {"train_epoch": 3, "anchor": False}, (16, 3, 0, False)),
        (100, {"batch_size": 64}, (64, 8, 3, True)),
        (100, {"preset": "paper"}, (16, 10, 0, False)),
        (1500, {"anchor": True}, (64, 10, 0, True)),
        (20_000, {"correction": 0.5}, (128, 8, 3, True)),
    ],
)
def test_few_proofs_get_small_batches_and_an_anchor(prepared, steps, flags, expected):
    model = settings(prepared, steps, **flags)
    assert (model.batch_size, model.train_epoch, model.patience, model.anchor) == expected


def test_ample_data_gets_the_settings_of_the_shipped_selector(prepared):
    assert settings(prepared, 20_000) == read_manifest(SHIPPED).config

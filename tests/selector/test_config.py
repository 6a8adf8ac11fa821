"""The selector's settings."""

import pytest

from graphmind_jax.selector.config import SelectorConfig, preset


@pytest.mark.parametrize("config", [SelectorConfig, preset("paper")])
def test_positional_arguments_keep_their_released_order(config):
    made = config(False, *[True] * 7, 32, 3, False, "mean", 500, seed=4)
    assert (made.inverse_edges, made.hidden, made.layers) == (False, 32, 3)
    assert (made.readout, made.vocabulary, made.seed) == ("mean", 500, 4)

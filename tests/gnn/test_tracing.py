import dataclasses
from typing import Any

import flax.linen as nn
import jax
import numpy as np
import optax
import pytest

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.gnn import parts, tracing
from graphmind_jax.gnn.config import GnnConfig


class Through(nn.Module):
    function: Any

    def __call__(self, graph):
        return self.function(graph.nodes)


@pytest.fixture(autouse=True)
def new_process(monkeypatch):
    monkeypatch.setattr(parts, "_given", {})


def described(**given):
    return tracing.describe(GnnConfig(hidden=4, **given), 2)


def scaled(n):
    weights = np.arange(4.0)[None] + n
    return jax.jit(lambda x: x * weights)


def shaken(n):
    key = jax.random.key(n)
    return lambda x: x + jax.random.normal(key, x.shape)


@pytest.mark.parametrize("helper", [scaled, shaken])
def test_a_helpers_constants_count(helper):
    first, same, other = (described(layer=Through(helper(n))) for n in (1, 1, 2))
    assert tracing.changes(first, other) and not tracing.changes(first, same)


def test_an_objective_may_take_many_negatives():
    def hardest(logits, positive, offered):
        return jax.lax.top_k(logits, 64)[0].mean(axis=1)

    assert set(described(objective=hardest)) == {"objective"}


def test_an_optimizer_is_traced_on_the_real_parameters():
    def frozen(name):
        config = GnnConfig(optimizer=optax.freeze(lambda tree: {k: k == name for k in tree}))
        params = {"layers_0": np.ones(2, "f"), "norms_0": np.ones(2, "f")}
        return tracing.with_params(tracing.describe(config, 2), config, lambda key: params)

    assert tracing.changes(frozen("layers_0"), frozen("norms_0"))
    assert not tracing.changes(frozen("layers_0"), frozen("layers_0"))


def test_objects_of_one_name_are_told_apart():
    configs = [GnnConfig(hidden=4, layer=Through(each)) for each in (nn.gelu, nn.tanh)]
    codes = [tracing.describe(config, 2) for config in configs]
    stored = dataclasses.replace(configs[0], layer=str(configs[0].layer))
    served = [tracing.verify("x", stored, code, 2).layer.value.function for code in codes]
    assert served == [nn.gelu, nn.tanh]
    del parts._given[stored.layer][1]
    with pytest.raises(GraphMindError, match="other code for the layer"):
        tracing.verify("x", stored, codes[0], 2)

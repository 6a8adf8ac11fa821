"""`gm.head` and `--init_from`."""

import re
from pathlib import Path

import jax
import numpy as np
import pytest

import graphmind_jax as gm
from graphmind_jax.commands import train as training
from graphmind_jax.core.graph import Chain, ReasoningGraph
from graphmind_jax.gnn.storage import read_weights
from graphmind_jax.selector import open_selector
from graphmind_jax.theorems import Prepared, save_prepared
from tests.selector import toys

PAGE = (Path(__file__).parents[2] / "docs" / "python.md").read_text()
LOOP, OWN_TERM, EACH = re.findall(r"```python\n(.*?)```", PAGE.partition("## Your own")[2], re.S)


@pytest.fixture(autouse=True)
def home(prepared, jax_settings, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "open_encoder", lambda config: toys.WordEncoder())
    monkeypatch.setenv("GRAPHMIND_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    save_prepared(Path("prepared/gsm8k"), prepared)


def reworded(prepared):
    """The same chains, with words that the trained selector has not met."""

    def changed(chain):
        told = tuple(text.replace("Ann has", "Zoe quietly owns") for text in chain.graph.conditions)
        return Chain(chain.id, ReasoningGraph(told, chain.graph.steps))

    parts = (tuple(map(changed, part)) for part in (prepared.train, prepared.validation))
    return Prepared("custom", "words", prepared.library, *parts, prepared.embeddings)


def test_the_manuals_loop_traces_once_learns_and_saves_what_serving_reads(prepared):
    names = {}
    small = "hidden=8, layers=1, batch_size=16, goal_edges=False, quantity_edges=False"
    exec(LOOP.replace("hidden=32", small), names)
    head, params, batch = (names[name] for name in ("head", "params", "batch"))
    assert names["step"]._cache_size() == 1
    loss = jax.jit(head.loss)
    assert loss(params, batch)[0] < loss(head.init(jax.random.key(0)), batch)[0]
    assert names["logits"].shape == (len(batch.graph.n_node) - 1, len(toys.THEOREMS))
    assert open_selector("selectors/mine", toys.WordEncoder()).scores([toys.chain(0).graph]).any()
    with pytest.raises(gm.GraphMindError, match=r"params/\S+ is .* and should be"):
        head.save(jax.tree.map(lambda leaf: leaf[:1], params), "other")
    exec(OWN_TERM, names)
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(names["grads"]))
    exec(EACH.replace("hidden=32", small.replace(", batch_size=16", "")), names)
    assert {len(leaf) for leaf in jax.tree.leaves(names["each"])} == {8}


def test_a_start_keeps_each_words_row_and_its_settings(prepared, trained):
    save_prepared(Path("other"), reworded(prepared))
    head = gm.head("other", init_from=trained)
    head.save(head.init(jax.random.key(0)), "copy")
    known, more = (read_weights(Path(each), "vocabulary")[1] for each in (trained, "copy"))
    assert set(known) < set(more)
    states = [chain.graph.before(1) for chain in reworded(prepared).validation]
    before, after = (open_selector(f, toys.WordEncoder()).scores(states) for f in (trained, "copy"))
    np.testing.assert_allclose(after, before, atol=1e-4)
    with pytest.raises(gm.GraphMindError, match="holds a trained network"):
        head.save(head.init(jax.random.key(0)), trained)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ({"hidden": 8}, "trained with --hidden=16, and do not fit --hidden=8"),
        ({"marks": False}, "trained with --marks=True"),
        ({"init_from": "shipped"}, "read the encoder Xenova"),
        ({"learning_rate": 0.1}, "--learning_rate has no effect on gm.head"),
    ],
)
def test_what_does_not_fit_is_refused_by_name(trained, flags, cause):
    with pytest.raises(gm.GraphMindError, match=cause):
        gm.head("prepared/gsm8k", **{"init_from": trained} | flags)


def test_seeds_are_fine_tuned_together_and_none_ends_below_its_start(trained):
    flags = {"prepared": "prepared/gsm8k", "out": "tuned", "seeds": [1, 2], "train_epoch": 1}
    figures = gm.train(**flags, init_from=trained)["seeds"]
    assert [Path(each["out"]).name for each in figures.values()] == ["seed=1", "seed=2"]
    for each in figures.values():
        assert each["val_next_op_accuracy"] >= each["start_val_next_op_accuracy"] - 1e-6 > 0.6
    with pytest.raises(gm.GraphMindError, match="holds a run with"):
        gm.train(**flags)

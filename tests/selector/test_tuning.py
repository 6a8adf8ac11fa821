"""`--train_encoder`, with a tiny random BERT."""

import json
import shutil
from dataclasses import replace

import jax
import numpy as np
import pytest

import graphmind_jax as gm
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.graph import Chain, Library, ReasoningGraph, Step, Theorem
from graphmind_jax.domains.finance.config import FormulaConfig
from graphmind_jax.domains.text.config import StepsConfig
from graphmind_jax.gnn import optimizers
from graphmind_jax.gnn.config import DeviceConfig
from graphmind_jax.gnn.graphs import EMPTY
from graphmind_jax.gnn.storage import read_metrics, read_weights
from graphmind_jax.gnn.training.checkpoints import Checkpoints
from graphmind_jax.gnn.training.head import head_of
from graphmind_jax.gnn.training.tuning import Tuner
from graphmind_jax.selector import ranking, training
from graphmind_jax.selector.kinds import Learning
from graphmind_jax.selector.manifest import read_manifest
from graphmind_jax.selector.serving import fingerprint, open_selector
from graphmind_jax.theorems import save_prepared
from tests.selector import toys
from tests.selector.test_training import start_worker as start_worker
from tests.tiny_bert import write_bert


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return toys.bert_encoder(write_bert(tmp_path_factory.mktemp("bert") / "model"))


@pytest.fixture(scope="module")
def chains(encoder):
    return toys.prepared_with(encoder)


def train(chains, out, encoder, **changes):
    config = replace(toys.TUNED, **changes)
    return training.train(chains, out, encoder, config, DeviceConfig(**toys.HARDWARE))


@pytest.fixture(scope="module")
def tuned(chains, encoder, jax_settings, tmp_path_factory):
    train(chains, folder := tmp_path_factory.mktemp("tuned"), encoder)
    return folder


def column(folder, name):
    return [row[name] for row in read_metrics(folder) if name in row]


def test_the_folder_serves_its_tuned_encoder_and_the_cache_keeps_the_two_apart(
    chains, encoder, tuned, tmp_path
):
    steps = [(c.graph.before(n), s) for c in chains.validation for n, s in enumerate(c.graph.steps)]
    states = [state for state, _ in steps]
    texts = [fact for state in states for fact in state.facts]
    frozen = encoder.encode(texts)
    cosines = open_selector(tuned, encoder).scores(states)
    chances = ranking.probabilities(cosines, toys.TUNED.temperature)
    gold = [[*toys.BY_ID].index(step.theorem) for _, step in steps]
    served = -np.log(chances[np.arange(len(gold)), gold]).mean()
    assert served == pytest.approx(column(tuned, "val_loss")[-1], rel=0.01)
    assert served < 0.9 * np.log(len(toys.THEOREMS))

    params, settings = read_weights(tuned, "encoder_settings")
    moved = encoder.tuned(params["encoder"], settings).encode(texts)
    assert np.abs(moved - frozen).max() > 0.05
    untouched = encoder.tuned(encoder.trainable().params, settings).encode(texts)
    np.testing.assert_allclose(untouched, frozen, atol=1e-6)
    np.testing.assert_array_equal(encoder.encode(texts), frozen)


def test_a_stopped_run_resumes_to_the_same_weights(chains, encoder, tuned, tmp_path, monkeypatch):
    save = Checkpoints.save

    def save_and_stop(self, *arguments):
        save(self, *arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Checkpoints, "save", save_and_stop)
        train(chains, tmp_path, encoder)
    with pytest.raises(GraphMindError, match="a run with --train_encoder=True"):
        train(chains, tmp_path, encoder, train_encoder=False)
    train(chains, tmp_path, encoder)
    assert fingerprint(tmp_path) == fingerprint(tuned)


def test_three_devices_match_one(encoder, tuned, tmp_path, start_worker):
    assert start_worker(tmp_path, {"encoder": encoder.name}, devices=3).wait(300) == 0
    for name in ("loss", "val_loss"):
        assert column(tmp_path, name) == pytest.approx(column(tuned, name), rel=3e-3)


def test_a_batch_holds_whole_problems_each_text_once_and_little_padding(encoder):
    chains = toys.prepared_with(encoder, train=400)
    config = replace(toys.TUNED, batch_size=64).settled(chains)
    tuner = Tuner(encoder.trainable())
    task = tuner.tuned(config.tasks(Learning(chains, tuner.embed))(config), config)
    plan = task.plan(task.graphs, task.examples, config, 1, task.shared)
    epoch = [plan.slots(step)[plan.slots(step) != EMPTY] for step in range(plan.steps_per_epoch)]
    assert sorted(np.concatenate(epoch)) == sorted(task.examples)
    assert np.mean([*map(len, epoch)]) <= 64 and plan.token_waste < 0.15
    assert sum(len({*task.texts.problems[states]}) for states in epoch) == 400
    own = [chains.train[n].graph for n in task.texts.problems[epoch[0]]]
    texts = {fact for graph in own for fact in graph.facts}
    texts |= {toys.BY_ID[step.theorem].statement for graph in own for step in graph.steps}
    batch = plan.batches(0, 1)
    texts |= {toys.THEOREMS[n].statement for n in batch.shared[0] if n != EMPTY}
    packed = batch.graph.tokens
    assert (packed.weights > 0).sum() == sum(len(text.split()) + 2 for text in texts)
    assert plan.slots(0).tolist() != plan.slots(plan.steps_per_epoch).tolist()


def proofs(chains):
    return replace(chains, domain="text"), StepsConfig(hidden=8, layers=1, edges=False)


def formulas(chains):
    library = (
        Theorem("up", "subtract a b", formula="a - b"),
        Theorem("all", "add", formula="a + b"),
    )

    def chain(n):
        theorem, sign = [("up", "-"), ("all", "+")][n % 2]
        told = (f"She has {40 + n} pens and 7 coins.", "How many" + " more" * n)
        step = Step(theorem, "", (0,), f"{40 + n} {sign} 7")
        return Chain(str(n), ReasoningGraph(told, (step,)))

    made = tuple(map(chain, range(5)))
    chains = replace(chains, domain="finance", library=Library(library))
    config = FormulaConfig(hidden=8, layers=1, members=1, edges=False)
    return replace(chains, train=made[:3], validation=made[3:]), config


@pytest.mark.parametrize("kind", [proofs, formulas])
def test_the_other_networks_start_as_if_frozen_and_their_loss_reads_the_encoder(encoder, kind):
    chains, config = kind(toys.prepared_with(encoder, train=3, validation=2))
    config = replace(config, train_epoch=1).settled(chains)
    plain = config.tasks(Learning(chains, encoder.encode))(config)
    tuner, config = Tuner(encoder.trainable()), replace(config, train_encoder=True)
    task = tuner.tuned(config.tasks(Learning(chains, tuner.embed))(config), config)
    rng, shapes = np.random.default_rng(0), jax.eval_shape(plain.init, jax.random.key(0))
    own = jax.tree.map(lambda leaf: rng.normal(0, 0.3, leaf.shape).astype("f4"), shapes)
    params = own | {"encoder": tuner.model.params}
    assert task.validate(params, None) == pytest.approx(plain.validate(own, plain.constants), 1e-4)

    frozen, head = (head_of(each, config, None) for each in (plain, task))
    loss, batch = jax.jit(head.loss), next(head.batches())
    expected = jax.jit(frozen.loss)(own, next(frozen.batches()))[0]
    np.testing.assert_allclose(loss(params, batch)[0], expected, 1e-4)
    moved = own | {"encoder": jax.tree.map(np.negative, tuner.model.params)}
    assert abs(loss(moved, batch)[0] - expected) > 1e-3


def test_a_head_goes_on_from_a_tuned_folder_and_saves_what_is_served(
    chains, encoder, tuned, tmp_path
):
    save_prepared(tmp_path / "prepared", chains)
    flags = {"prepared": tmp_path / "prepared", "cache_dir": tmp_path}
    head = gm.head(**flags, init_from=tuned, negatives=0, batch_size=2, choice="theorem")
    params, batch = head.init(jax.random.key(0)), next(head.batches("validation"))
    assert jax.tree.all(jax.tree.map(np.array_equal, params, read_weights(tuned)[0]))
    shapes = [jax.tree.map(np.shape, next(head.batches(seed=seed))) for seed in range(3)]
    assert shapes[0] == shapes[1] == shapes[2]

    head.save(params, tmp_path / "saved")
    states = [c.graph.before(n) for c in chains.validation for n in range(len(c.graph.steps) + 1)]
    served = open_selector(tmp_path / "saved", encoder).scores(states) / toys.TUNED.temperature
    first = jax.jit(head.apply)(params, batch)[0]  # Of all theorems, though it drew only some.
    assert np.abs(served - np.asarray(first)).max(axis=1).min() < 1e-3

    with pytest.raises(GraphMindError, match="read their own tuned encoder"):
        gm.head(**flags, init_from=tuned, train_encoder=False)
    started = gm.head(**flags, init_from=tmp_path / "saved", train_encoder=True)
    assert started.init(jax.random.key(0)).keys() == {"params", "encoder"}


def test_the_encoder_has_its_own_rate_whatever_the_optimizer():
    config = replace(toys.TUNED, optimizer="sgd", learning_rate=0, encoder_learning_rate=0.2)
    params = {name: {"bias": np.ones(2, "f4")} for name in ("params", "encoder")}
    optimizer = optimizers.build(config, 100)
    updates, _ = optimizer.update(params, optimizer.init(params), params)
    assert updates["params"]["bias"].tolist() == [0, 0]
    assert updates["encoder"]["bias"] == pytest.approx([-0.2 / 20] * 2, rel=1e-4)  # Warming up.


def test_what_cannot_be_tuned_is_refused_before_a_folder_is_made(prepared, chains, tmp_path):
    with pytest.raises(GraphMindError, match="words gives only vectors"):
        train(prepared, tmp_path / "out", toys.WordEncoder())
    other = toys.bert_encoder(write_bert(tmp_path / "model", kind="mpnet"))
    with pytest.raises(GraphMindError, match=r"--train_encoder must run .* architecture, mpnet"):
        training.train(replace(chains, encoder=other.name), tmp_path / "out", other, toys.TUNED)
    with pytest.raises(GraphMindError, match="rate has no effect without --train_encoder"):
        gm.train(encoder_learning_rate=1e-5)
    assert not (tmp_path / "out").exists()


def test_a_tuned_folder_must_state_its_settings(tuned, tmp_path):
    folder = shutil.copytree(tuned, tmp_path / "copy")
    content = json.loads((folder / "selector.json").read_text())
    del content["config"]["encoder_learning_rate"]
    (folder / "selector.json").write_text(json.dumps(content))
    with pytest.raises(GraphMindError, match="is damaged"):
        read_manifest(folder)

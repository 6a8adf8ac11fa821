"""A judge built from a user's own pool, through the commands."""

import json
import shutil

import flax.linen as nn
import pytest

import graphmind_jax as gm
from graphmind_jax import judge
from graphmind_jax.commands import main
from graphmind_jax.gnn.storage import read_metrics, read_weights


class Own(nn.Module):
    @nn.compact
    def __call__(self, graph):
        return nn.Dense(5, name="mine")(graph.nodes)


SMALL = {"hidden": 8, "layers": 1, "train_epoch": 3, "batch_size": 8, "learning_rate": 0.03}
SMALL |= {"layer": f"{__name__}:Own", "objective": "sigmoid", "optimizer": "optax:adam"}


def row(boxes, eggs, eaten):
    """The wrong replies are the majority."""
    total = boxes * eggs
    begun = f"Ana has {boxes} * {eggs} = {total} eggs."
    right = f"{begun} Then {total} - {eaten} = {total - eaten}. The answer is {total - eaten}."
    wrong = f"{begun} Then {total} + {eaten} = {total + eaten}. The answer is {total + eaten}."
    question = f"Ana has {boxes} boxes of {eggs} eggs. She eats {eaten} eggs. How many are left?"
    return {"question": question, "answer": str(total - eaten), "replies": [wrong, right, wrong]}


def write(path, rows):
    path.write_text("".join(json.dumps(each) + "\n" for each in rows))
    return {"data": str(path), "replies": str(path)}


def flags(**given):
    return [f"--{name}={value}" for name, value in given.items()]


@pytest.fixture(scope="module")
def built(jax_settings, tmp_path_factory):
    home = tmp_path_factory.mktemp("judge")
    pool = write(home / "pool.jsonl", [row(b, e, 3) for b in range(4, 10) for e in range(11, 23)])
    assert main.run(["prepare", *flags(**pool, out=home / "prepared")]) == 0
    paths = {"prepared": home / "prepared", "out": home / "judge", "cache_dir": home / "cache"}
    assert main.run(["train", *flags(**paths, **SMALL)]) == 0
    return home


@pytest.fixture
def paths(built, tmp_path):
    home = shutil.copytree(built, tmp_path / "home", ignore=shutil.ignore_patterns("cache"))
    return {"prepared": home / "prepared", "out": home / "judge", "cache_dir": built / "cache"}


def test_the_trained_judge_overrules_a_wrong_majority(paths, tmp_path):
    pool = write(tmp_path / "new.jsonl", [row(12, 9, 5), row(3, 30, 7)])
    summary = gm.score(**pool, judge=str(paths["out"])).summary
    assert (summary["accuracy"], summary["majority_accuracy"]) == (1, 0)


def test_a_sweep_tabulates_judges(paths, tmp_path):
    given = flags(**paths | {"out": tmp_path / "sweep"}, **SMALL)
    assert main.run(["sweep", *given, "--vary=right_share=0.5"]) == 0
    assert "| right_share=0.5 | 1 | 100.0 |" in (tmp_path / "sweep" / "table.md").read_text()


def test_the_same_command_restores_lost_weights(paths):
    before = judge.fingerprint(paths["out"]), read_metrics(paths["out"])
    (paths["out"] / "weights.npz").write_bytes(b"torn")
    assert gm.train(**paths, **SMALL)["val_accuracy"] == 1
    assert (judge.fingerprint(paths["out"]), read_metrics(paths["out"])) == before


@pytest.mark.parametrize(
    ("change", "message"),
    [({"hidden": 16}, "--hidden=8"), ({"preset": "paper"}, "no --preset")],
)
def test_other_settings_are_refused(paths, change, message):
    with pytest.raises(gm.GraphMindError, match=message):
        gm.train(**paths, **SMALL | change)


def test_other_or_damaged_data_is_named(paths, tmp_path):
    gm.prepare(**write(tmp_path / "new.jsonl", [row(2, 5, 1)]), out=paths["prepared"])
    with pytest.raises(gm.GraphMindError, match="other prepared data"):
        gm.train(**paths, **SMALL)
    (paths["prepared"] / "solutions.npz").write_bytes(b"torn")
    with pytest.raises(gm.GraphMindError, match=r"solutions\.npz is damaged"):
        gm.train(**paths, **SMALL)


def test_a_users_layer_is_in_the_weights(paths):
    assert "mine" in read_weights(paths["out"])[0]["params"]["Stack_0"]["layers_0"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([row(2, 5, 1) | {"answer": "77"}], "no reply reaches"),
        ([{"question": "How many legs has a cat?", "answer": "4", "replies": ["4"]}], "read none"),
    ],
)
def test_a_pool_that_teaches_nothing_is_refused(rows, message, tmp_path):
    with pytest.raises(gm.GraphMindError, match=message):
        gm.prepare(**write(tmp_path / "pool.jsonl", rows), out=tmp_path / "prepared")

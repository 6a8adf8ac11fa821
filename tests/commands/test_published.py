"""`--as_published`, on each command that has it."""

import json

import pytest

import graphmind_jax as gm
from graphmind_jax.commands import prepare, train
from graphmind_jax.commands.flags import Flags
from graphmind_jax.selector import shipped
from graphmind_jax.selector.config import PAPER
from graphmind_jax.selector.manifest import read_manifest
from tests.fake_server import FakeServer, last_message

PENS = "Li buys 6 pens. Each costs $3. He likes ink. What does he pay?"


def read(command, **keywords):
    return command.read(Flags.of(keywords, command.configs))


@pytest.fixture
def endpoint(tmp_path):
    with FakeServer(lambda body: "6 * 3 = 19\nThe answer is 19.") as server:
        yield server, {"base_url": server.url, "model": "m", "cache_dir": tmp_path / "cache"}


@pytest.mark.parametrize("dataset", ["gsm8k", "finqa", "legalbench"])
def test_the_papers_network_is_shipped_for_each_of_its_benchmarks(dataset):
    manifest = read_manifest(shipped.choose(None, dataset, as_published=True))
    assert manifest.dataset == dataset and manifest.config.balance_labels
    assert {name: getattr(manifest.config, name) for name in PAPER} == PAPER


def test_both_sides_of_table_2_get_equation_9_with_every_condition(endpoint):
    server, flags = endpoint
    for method in ("graphmind", "graphmind_mean"):
        solved = gm.solve(PENS, method=method, as_published=True, **flags)
        assert (solved.answer, solved.calls, solved.fallbacks) == ("19", 1, ())
    ours, mean = ([m["content"] for m in body["messages"]] for body in server.requests)
    assert ours[:-1] == mean[:-1]
    assert ours[-1].partition("Theorem:")[0] == mean[-1].partition("Theorem:")[0]
    assert "- He likes ink.\nTheorem: " in last_message(server.requests[0])


def test_a_run_records_what_the_switch_set_and_a_given_flag_wins(endpoint, tmp_path):
    flags = endpoint[1] | {"data": [{"question": PENS, "answer": 18}], "selector": "shipped"}
    gm.evaluate(as_published=True, recompute=True, out=tmp_path / "run", **flags)
    run = json.loads((tmp_path / "run" / "run.json").read_text())
    assert run["as_published"].items() >= {"hints": "paper", "premise_tokens": 0}.items()
    assert "recompute" not in run["as_published"] and run["flags"]["recompute"]
    assert run["selector"].endswith("paper_selector")
    assert json.loads((tmp_path / "run" / "summary.json").read_text())["accuracy"] == 1


def test_prepare_and_train_take_the_papers_settings():
    job = read(prepare, as_published=True)
    assert (job.balance.balance_labels, job.retrieval.premise_tokens) == (True, 0)
    assert not read(prepare, as_published=True, balance_labels=False).balance.balance_labels
    model = read(train, as_published=True, negatives=3).model
    assert {name: getattr(model, name) for name in PAPER} == PAPER | {"negatives": 3}
    assert model.balance_labels and read(train, as_published=True, preset="default").model.words


def test_it_is_refused_where_nothing_was_published(endpoint):
    with pytest.raises(gm.GraphMindError, match="no effect on cot_calc, which is ours"):
        gm.solve(PENS, method="cot_calc", as_published=True, **endpoint[1])
    with pytest.raises(gm.GraphMindError, match="network of the paper is shipped for clutrr"):
        gm.solve(PENS, dataset="clutrr", as_published=True, **endpoint[1])
    with pytest.raises(gm.GraphMindError, match="no effect with --init_from"):
        read(train, as_published=True, init_from=shipped.SHIPPED)


def test_a_selector_of_ours_wins_with_a_note(endpoint, capsys):
    gm.solve(PENS, as_published=True, selector=shipped.SHIPPED, **endpoint[1])
    assert "is not the paper's network" in capsys.readouterr().err

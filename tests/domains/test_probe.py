"""`graphmind probe` on selectors of moves."""

import json
import shutil

import numpy as np
import pytest

import graphmind_jax as gm
from graphmind_jax.commands.main import run as graphmind
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.graph import NO_THEOREM, Chain, Library, ReasoningGraph, Step, Theorem
from graphmind_jax.core.problem import Problem
from graphmind_jax.core.requests import Move, Support
from graphmind_jax.selector import controls, premises, probe, trained_on
from graphmind_jax.selector.kinds import Forecast
from graphmind_jax.selector.overlap import write_problems
from graphmind_jax.selector.serving import Selector
from graphmind_jax.theorems import load_prepared
from tests.selector.toys import WordEncoder

JOIN, OWN = Theorem("join", "Join two."), Theorem("own", "Turn one round.")
PROOF = ReasoningGraph(
    ("a", "b", "c", "a", "goal?"),
    (Step("join", "ab", (0, 1)), Step("own", "not c", (2,)), Step("", "done", (5, 6))),
    (OWN,),
)


def forecast(*moves):
    support = tuple(Support(use, "") for use in moves[0][1]) if moves else ()
    return Forecast(np.ones(1), support=support, moves=tuple(Move(*m, 0.1) for m in moves))


@pytest.mark.parametrize(
    ("moves", "expected"),
    [
        ([(JOIN, (1, 3))], (1, True)),  # In any order, and by a fact that says the same.
        ([(OWN, (2,))], (1, True)),  # Ready, though the proof takes it later.
        ([(JOIN, (2,)), (JOIN, (0, 1, 3)), (JOIN, (0,)), (JOIN, (0, 1))], (4, True)),
        ([(NO_THEOREM, (0, 1))], (np.inf, False)),
        ([], (np.inf, False)),
    ],
)
def test_a_move_is_right_if_it_is_a_ready_step(moves, expected):
    found = premises.grade_moves(
        PROOF.before(0), PROOF.ready(0), forecast(*moves).moves, Library((JOIN,))
    )
    assert found == expected


def test_figures_count_theorems_and_premises_apart_and_within_groups():
    bare = ReasoningGraph(("a", "b", "goal?"), (Step("", "ab", (0, 1)),))
    chains, groups = [Chain("x", PROOF), Chain("y", bare)], {"3": ["x"], "1": ["y"], "0": ["z"]}
    steps = probe.Steps(chains, [JOIN], as_moves=True, groups=groups)
    said = [
        forecast((OWN, (0, 1)), (JOIN, (0, 1))),
        forecast((OWN, (0,))),
        forecast((JOIN, (5, 6))),
    ]
    found = probe.graded(steps, [*said, forecast((NO_THEOREM, (1, 0)))], WordEncoder())
    assert [found[k] for k in ("top1", "top5", "mrr", "next_op_accuracy")] == [
        0.25,
        0.5,
        0.375,
        0.75,
    ]
    chosen = found["premises"]
    assert chosen["accuracy"] == 0.75 == chosen["control"] + chosen["difference"]
    assert chosen["difference_ci95"][0] < chosen["difference"] < chosen["difference_ci95"][1]
    assert {k: (v["steps"], v["top1"]) for k, v in found["groups"].items()} == {
        "3": (3, 0),
        "1": (1, 1),
    }


def test_a_ranker_of_theorems_is_scored_on_stated_premises_only():
    steps = (Step("join", "ab", (0, 1)), Step("join", "abc", (2, 4), guessed=True))
    chains = [Chain("", ReasoningGraph(("a", "b", "c", "goal?"), steps[:n])) for n in (1, 2)]
    said = [forecast((JOIN, uses))._replace(moves=None) for uses in ((1, 0), (0, 1, 2), (2, 4))]
    chosen = probe.graded(probe.Steps(chains, [JOIN]), said, WordEncoder())["premises"]
    assert (chosen["steps"], chosen["accuracy"]) == (2, 0.5)


def test_similarity_takes_open_conclusions_then_what_is_near_and_unused():
    conditions = ("red fox runs", "red fox", "blue whale", "red hen", "red fox runs ?")
    state = ReasoningGraph(conditions, (Step("", "green", (0,)),))
    assert premises.most_similar(state, 4, WordEncoder(width=512)) == [5, 1, 3, 2]


def test_problems_that_differ_only_in_their_rules_are_different_problems(tmp_path):
    write_problems(tmp_path, [Chain("", ReasoningGraph(("A.", "B?"), theorems=(JOIN, OWN)))])
    renamed = (Theorem("r0", OWN.statement), Theorem("r1", JOIN.statement))
    cases = {renamed: 1, (JOIN,): 0, (*renamed, Theorem("r2", "More.")): 0, (): 0}
    for rules, seen in cases.items():
        assert trained_on(tmp_path, [Problem("", "B?", premises=("A.",), theorems=rules)]) == seen


def test_prepare_probe_and_eval_build_the_same_graphs(text_selector, tmp_path, monkeypatch):
    """An oracle that knows only the prepared states must be asked about no other."""
    toy, prepared = text_selector, load_prepared(text_selector.prepared)
    known = {
        chain.graph.before(at): [
            Move(prepared.library.by_id[step.theorem], step.uses, 1.0)
            for step in chain.graph.steps[at : at + 1]
        ]
        for chain in (*prepared.train, *prepared.validation)
        for at in range(len(chain.graph.steps) + 1)
    }

    def oracle(self, graphs, *_):
        scores = np.ones(len(prepared.library.theorems))
        return [Forecast(scores, float(not known[g]), moves=tuple(known[g])) for g in graphs]

    monkeypatch.setattr(Selector, "_forecasts", oracle)
    flags = {"data": toy.data / "train.jsonl", "cache_dir": toy.cache_dir, "limit": 30}
    flags["selector"] = shutil.copytree(toy.selector, tmp_path / "selector")
    figures = gm.probe(**flags)
    assert (figures["top1"], figures["stopping"]["accuracy"]) == (1, 1)
    assert gm.evaluate(**flags, step=toy.step).summary["accuracy"] == 1


def test_probe_from_flags_leaves_out_the_controls_that_rank_a_library(
    text_selector, tmp_path, monkeypatch, capsys
):
    toy, trained = text_selector, []

    def train(prepared, out, encoder, config):  # A network without edges would compile anew.
        trained.append(config.edges)
        shutil.copytree(toy.selector, out)

    monkeypatch.setattr(controls, "train", train)
    flags = {"data": toy.data / "test.jsonl", "cache_dir": toy.cache_dir, "prepared": toy.prepared}
    flags["selector"] = shutil.copytree(toy.selector, tmp_path / "selector")
    words = [f"--{name}={value}" for name, value in flags.items()]
    assert graphmind(["probe", *words, "--group_by=Depth", f"--out={tmp_path / 'out'}"]) == 0
    summary = json.loads((tmp_path / "out" / "summary.json").read_text())
    assert trained == [False] and [*summary["controls"]] == ["no_edges"]
    assert {k: v["steps"] for k, v in summary["groups"].items()} == {
        str(depth): 2 * depth for depth in range(4, 9)
    }
    assert 0 < summary["top1"] <= summary["premises"]["accuracy"]
    printed = capsys.readouterr().out
    assert "right_theorem" in printed and "no_edges, depth=8" in printed
    assert "similarity alone" in printed and "numbers" not in printed
    with pytest.raises(GraphMindError, match="not a column of these problems: theirs are depth"):
        gm.probe(**flags, group_by="hops")

import shutil
import subprocess
import sys

import numpy as np
import pytest

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.graph import ReasoningGraph, Theorem
from graphmind_jax.core.requests import Select
from graphmind_jax.core.sentences import split_sentences
from graphmind_jax.embedding.encoders import EncoderConfig, open_encoder
from graphmind_jax.methods import growth
from graphmind_jax.selector import SHIPPED, encoder_name, fingerprint, open_selector
from graphmind_jax.selector.ranking import DECLINED, grade
from graphmind_jax.theorems import Library, write_library
from tests.selector import toys

ENCODER = toys.WordEncoder()
STATES = [toys.chain(seed).graph.before(0) for seed in range(200, 206)]


@pytest.fixture(scope="module")
def selector(trained):
    return open_selector(trained, ENCODER)


@pytest.fixture
def copy(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "copy")


def test_a_mixed_batch_is_answered_in_order_and_as_one_at_a_time(selector):
    policies = ("gnn", "mean", "random")
    requests = [Select(g, 1 + i, policy) for i, g in enumerate(STATES) for policy in policies]
    rankings = selector.rank(requests)
    for request, ranking in zip(requests, rankings, strict=True):
        (alone,) = selector.rank([request])
        assert ranking.theorems == alone.theorems
        assert ranking.scores == pytest.approx(alone.scores, abs=2e-4)
        assert len(ranking.scores) == min(request.top_k, 4)
        assert list(ranking.scores) == sorted(ranking.scores, reverse=True)
    assert len({ranking.theorems[0] for ranking in rankings[2::3]}) > 1
    assert selector.rank([]) == []


def test_a_ranking_says_whether_to_stop_and_which_numbers_to_take(selector):
    state = ReasoningGraph(("Ann has 40 pens.", "She loses 3 of the pens.", "How many has she?"))
    done = growth.expand(state, "loss", "She has 40 - 3 = 37 pens.")
    first, last, mean = selector.rank([Select(state), Select(done), Select(state, 1, "mean")])
    assert first.stop < 0.5 < last.stop
    assert set(first.operands) == {40, 3}
    assert (mean.stop, mean.operands) == (None, ())


def test_the_mean_policy_is_the_cosine_to_the_mean_fact(selector):
    graph = toys.chain(1).graph
    mean = ENCODER.encode(graph.facts).mean(axis=0)
    statements = ENCODER.encode([theorem.statement for theorem in toys.THEOREMS])
    expected = statements @ mean / np.linalg.norm(mean)
    np.testing.assert_allclose(selector.scores([graph], "mean")[0], expected, atol=1e-5)


def test_a_growing_graph_and_a_crowd_compile_once(selector):
    encode_states = selector._matcher.__self__.encode_states
    encode_states.clear_cache()
    graph = STATES[0]
    for step in range(16):
        selector.rank([Select(graph)])
        graph = growth.expand(graph, "gain", f"She has {step} + 1 = {step + 1} pens.")
    selector.rank([Select(STATES[0])] * 40)
    assert encode_states._cache_size() == 1


@pytest.mark.parametrize("policy", ["gnn", "mean", "random"])
def test_odd_states_are_ranked(selector, policy):
    long = ReasoningGraph(("", "12 pens and " * 2000, "How many \ud800?"))
    odd = [ReasoningGraph(()), long, growth.expand(STATES[0], "no such theorem", "")]
    scores = selector.scores(odd, policy)
    assert scores.shape == (3, 4)
    assert np.isfinite(scores).all()


def test_a_theorem_added_to_the_library_is_selectable_without_retraining(selector, copy):
    state = ReasoningGraph(("Ann has 40 pens.", "She loses 3 of the pens.", "How many has she?"))
    assert selector.rank([Select(state)])[0].theorems[0].id == "loss"
    new = Theorem("new", "After a loss, subtract it from the old amount.", "-")
    before = fingerprint(copy)
    write_library(copy / "library.json", Library((*toys.THEOREMS[:2], toys.THEOREMS[3], new)))
    assert open_selector(copy, ENCODER).rank([Select(state)])[0].theorems[0] == new
    assert fingerprint(copy) != before


def test_another_encoder_is_refused(trained):
    other = toys.WordEncoder(width=8)
    with pytest.raises(GraphMindError, match="8 wide"):
        open_selector(trained, other).rank([Select(STATES[0])])
    other.name = "other"
    with pytest.raises(GraphMindError, match="trained with the encoder words, not other"):
        open_selector(trained, other)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("selector.json", None, "not a selector"),
        ("selector.json", '{"version": 1}', "damaged"),
        ("selector.json", '{"version": 99}', "upgrade"),
        ("selector.json", '{"version": 1, "config": {}}', r"selector\.json is damaged"),
        ("selector.json", '{"version": 1, "con', r"selector\.json is damaged"),
        ("library.json", '{"version": 1, "theo', r"library\.json"),
        ("weights.npz", None, "no weights yet"),
        ("weights.npz", "PK\x03\x04 torn", "damaged"),
        ("weights.npz", "", "damaged"),
    ],
)
def test_a_broken_folder_names_its_fault(copy, name, content, cause):
    (copy / name).unlink()
    if content is not None:
        (copy / name).write_text(content)
    with pytest.raises(GraphMindError, match=cause):
        open_selector(copy, ENCODER)


def test_settings_that_do_not_fit_the_weights_are_refused(copy):
    path = copy / "selector.json"
    path.write_text(path.read_text().replace('"hidden": 16', '"hidden": 8'))
    with pytest.raises(GraphMindError, match="do not fit"):
        open_selector(copy, ENCODER).rank([Select(STATES[0])])


def test_only_the_gnn_imports_jax(trained, pytestconfig):
    script = f"""
import sys
from graphmind_jax.core.requests import Select
from graphmind_jax.selector import fingerprint, open_selector
from tests.selector import toys
fingerprint({str(trained)!r})
requests = [Select(toys.chain(0).graph, 2, policy) for policy in ("mean", "random")]
print(open_selector({str(trained)!r}, toys.WordEncoder()).rank(requests)[1].scores)
assert "jax" not in sys.modules
"""
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=pytestconfig.rootpath)
    (here,) = open_selector(trained, ENCODER).rank([Select(toys.chain(0).graph, 2, "random")])
    assert printed.decode().strip() == str(here.scores)


def test_the_shipped_selector_is_small_and_reads_plain_problems():
    assert sum(path.stat().st_size for path in SHIPPED.rglob("*")) < 5e6
    shipped = open_selector(SHIPPED, open_encoder(EncoderConfig(encoder_name(SHIPPED))))
    problems = {
        "*": "Each crate holds 12 melons. Ida has 7 crates. How many melons does she have?",
        "-": "Ida had 31 melons. She gave 7 melons away. How many melons does she have left?",
        "/": "Ida shares 84 melons equally among 7 friends. How many melons does each get?",
        "+": "Ida has 31 melons. Bo has 7 more melons than Ida. How many melons does Bo have?",
    }
    for operation, text in problems.items():
        graph = ReasoningGraph(split_sentences(text))
        assert shipped.rank([Select(graph)])[0].theorems[0].operation == operation


def test_a_declined_state_is_a_miss_even_for_the_first_theorem():
    graded = grade(np.array([[0.9, 0.1], [-np.inf, -np.inf]]), np.array([0, 0]))
    assert graded.chosen.tolist() == [0, DECLINED]
    assert (graded.rank <= 5).tolist() == [True, False]

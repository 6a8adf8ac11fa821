from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from graphmind_jax.core.machine import from_plan
from graphmind_jax.core.problem import Problem
from graphmind_jax.core.requests import Vectors
from graphmind_jax.methods.retrieval import (
    RetrievalConfig,
    estimate_tokens,
    retrieve,
    retrieve_with,
)
from graphmind_jax.methods.tally import Tally, tallied
from tests.theorems.conftest import WordEncoder

PAGE = (
    "Our mission is to delight gardeners everywhere.",
    "seed revenue: 2001 is 40; 2002 is 50.",
    "The board met in the spring and again in the autumn.",
    "Seed revenue grew because of the weather.",
)
PROBLEM = Problem("p", "By how much did seed revenue grow in 2002?", premises=PAGE)


def test_premises_that_fit_cost_no_request():
    for budget in (0, 350):
        method = from_plan(
            lambda problem, budget=budget: tallied(retrieve(RetrievalConfig(budget), problem))
        )
        assert method.result(method.init(PROBLEM)) == Tally(PROBLEM, 0, ())


def test_the_best_premises_are_kept_in_order_with_or_without_a_driver(encoder):
    config = RetrievalConfig(estimate_tokens(PAGE[1]) + estimate_tokens(PAGE[3]))
    method = from_plan(lambda problem: tallied(retrieve(config, problem)))
    state = method.init(PROBLEM)
    (request,) = method.requests(state)
    tally = method.result(method.update(state, [Vectors(encoder.encode(request.texts))]))
    kept = tally.value
    assert tally.fallbacks == ("premises_cut",)
    assert kept == replace(PROBLEM, premises=(PAGE[1], PAGE[3]))
    assert kept == retrieve_with(encoder, config, PROBLEM)


def test_one_long_premise_is_searched_by_sentence(encoder):
    whole = replace(PROBLEM, premises=(" ".join(PAGE),))
    config = RetrievalConfig(estimate_tokens(PAGE[1]))
    assert retrieve_with(encoder, config, whole).premises == (PAGE[1],)


@given(st.lists(st.text("ab 19.\n:é", max_size=60), max_size=6), st.integers(2, 40))
def test_what_is_kept_fits_and_comes_from_the_page(premises, budget):
    problem = replace(PROBLEM, premises=tuple(premises))
    kept = retrieve_with(WordEncoder(), RetrievalConfig(budget), problem).premises
    assert sum(map(estimate_tokens, kept)) <= budget
    assert all(any(piece in premise for premise in premises) for piece in kept)
    assert kept or not "".join(premises).strip()

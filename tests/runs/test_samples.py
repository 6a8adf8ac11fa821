import itertools
from collections import Counter
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphmind_jax.core.problem import Example, Problem
from graphmind_jax.runs.samples import judge_samples, sample_figures, vote_credit


def row(answers, **fields):
    """The right answer is "a", and "-" is none."""
    samples = [{"answer": None if a == "-" else a, "correct": a == "a"} for a in answers]
    return {"correct": False, "samples": samples, **fields}


def credit(answers):
    counts = Counter(answer for answer in answers if answer != "-")
    tied = [answer for answer in counts if counts[answer] == max(counts.values())]
    return ("a" in tied) / max(1, len(tied))


def over_subsets(measure, pools, k):
    return fmean(fmean(map(measure, itertools.combinations(p, min(k, len(p))))) for p in pools)


@given(st.lists(st.text("abc-", max_size=6), min_size=1, max_size=3))
def test_the_curves_are_means_over_every_subset(pools):
    figures = sample_figures(map(row, pools))
    sizes = range(1, max(1, *map(len, pools)) + 1)
    passes = {str(k): over_subsets(lambda drawn: "a" in drawn, pools, k) for k in sizes}
    votes = {str(k): over_subsets(credit, pools, k) for k in sizes}
    assert figures["pass_at_k"] == pytest.approx(passes)
    assert figures["majority_at_k"] == pytest.approx(votes)
    assert figures["mean_accuracy"] == pytest.approx(passes["1"])
    assert figures["majority_accuracy"] == pytest.approx(fmean(map(credit, pools)))


def test_a_large_vote_is_estimated_closely_and_repeatably():
    pools = ["aaaabbbbcc-"]
    curve = sample_figures(map(row, pools))["majority_at_k"]
    exact = {str(k): over_subsets(credit, pools, k) for k in range(1, 12)}
    assert curve == pytest.approx(exact, abs=0.02)
    assert (curve["1"], curve["11"]) == (4 / 11, 0.5)
    assert curve == sample_figures(map(row, pools))["majority_at_k"]


@pytest.mark.parametrize("mark", [{"calls": 2}, {"adaptive": True}])
def test_after_early_stopping_only_what_every_problem_drew_is_estimated_from(mark):
    figures = sample_figures([row("bb", **mark), row("bcaaa", **mark)])
    assert figures["pass_at_k"] == figures["majority_at_k"] == {"1": 0, "2": 0}
    assert (figures["majority_accuracy"], figures["avg_samples"]) == (0.5, 3.5)


def test_unscored_rows_and_single_replies_give_no_figures():
    assert sample_figures([row("ab", correct=None), {"prediction": "a", "correct": True}]) == {}


def test_answers_that_mean_the_same_vote_together():
    samples = judge_samples(Example(Problem("p", "?"), "0.5"), ["2", "1/2", None, "0.5"])
    assert [each["answer"] for each in samples] == ["2", "1/2", None, "1/2"]
    assert [each["correct"] for each in samples] == [False, True, False, True]


def test_the_order_of_samples_does_not_change_what_the_vote_earns():
    example = Example(Problem("p", "?"), "1/3")
    orders = set(itertools.permutations(["5", "5", "0.333333", "0.3333333", "1/3"]))
    assert {vote_credit(judge_samples(example, order)) for order in orders} == {1}

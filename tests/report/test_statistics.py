import math

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from graphmind_jax.report.statistics import Paired, holm, pair

counts = st.integers(0, 40)


def test_pairs_count_only_shared_problems():
    first = {"a": True, "b": True, "c": False, "d": False, "e": True, "only here": True}
    second = {"e": False, "d": False, "c": True, "b": False, "a": True, "only there": True}
    found = pair(first, second)
    assert found == Paired(both=1, only_first=2, only_second=1, neither=1)
    assert found.difference == pytest.approx(0.2)


@given(counts, counts)
def test_p_is_the_two_sided_sign_test_on_disagreements(first, second):
    n = first + second
    as_extreme = [k for k in range(n + 1) if abs(2 * k - n) >= abs(first - second)]
    expected = sum(math.comb(n, k) for k in as_extreme) / 2**n
    assert Paired(3, first, second, 5).p == pytest.approx(expected)


@given(counts, counts, counts, counts)
def test_the_interval_holds_the_difference_and_mirrors_with_it(both, first, second, neither):
    assume(both + first + second + neither)
    found = Paired(both, first, second, neither)
    low, high = found.interval
    assert -1 <= low <= found.difference <= high <= 1
    assert low < high
    assert Paired(both, second, first, neither).interval == pytest.approx((-high, -low))


def test_the_interval_tends_to_the_normal_one():
    margin = 1.96 * math.sqrt(3000 - 1000**2 / 10_000) / 10_000
    found = Paired(4000, 2000, 1000, 3000).interval
    assert found == pytest.approx((0.1 - margin, 0.1 + margin), abs=1e-4)


@pytest.mark.parametrize("shares", [(0.3, 0.15, 0.1, 0.45), (0.85, 0.06, 0.02, 0.07)])
def test_the_interval_covers_the_truth_about_95_times_in_100(shares):
    samples = np.random.default_rng(0).multinomial(100, shares, size=2000).tolist()
    intervals = [Paired(*sample).interval for sample in samples]
    covered = np.mean([low <= shares[1] - shares[2] <= high for low, high in intervals])
    assert 0.935 < covered < 0.98


def test_holm_multiplies_by_rank_and_never_reorders():
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])
    assert holm([0.9, 0.8]) == [1.0, 1.0]


def test_shared_credit_gives_nearly_the_interval_of_whole_counts():
    whole, shared = Paired(80, 10, 4, 6), Paired(79.9, 10.1, 4.1, 5.9)
    assert shared.interval == pytest.approx(whole.interval, abs=0.003)
    assert shared.p == whole.p

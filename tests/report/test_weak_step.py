import pytest

from graphmind_jax.report.weak_step import first_doubtful, with_doubts


@pytest.mark.parametrize(
    ("scores", "place"),
    [
        ([], None),
        ([0.9, 0.8, 0.7, 0.5], None),
        ([0.6, 0.49, 0.1], 1),
        ([0.2, 0.9], 0),
        ([0.95, 0.65, 0.1], 1),
        ([None, 0.95, None, 0.65], 3),
        ([None, None], None),
    ],
)
def test_a_step_is_doubtful_below_even_odds_or_after_a_sharp_fall(scores, place):
    assert first_doubtful(scores) == place


@pytest.mark.parametrize("judged", [True, "by me", [], [3], [{"steps": [{"score": "high"}]}]])
def test_another_methods_detail_of_the_same_name_is_left_as_it_is(judged):
    trace = {"details": {"judged": judged}}
    assert with_doubts(trace) == trace

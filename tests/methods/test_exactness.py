import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphmind_jax.core.graph import ReasoningGraph
from graphmind_jax.core.problem import AnswerKind
from graphmind_jax.methods import exactness
from graphmind_jax.methods.exemplars import exemplars_for


@pytest.mark.parametrize(
    ("text", "repaired"),
    [
        (
            "4 * 3 = 11, and 11 + 5 = 16. The answer is 16.",
            "4 * 3 = 12, and 12 + 5 = 17. The answer is 17.",
        ),
        ("It is $1,200 - $450 = $650, not 6500.", "It is $1,200 - $450 = $750, not 6500."),
        ("3 - 5 = 2", "3 - 5 = -2"),
        ("10 / 3 = 3.33", "10 / 3 = 3.33"),
    ],
)
def test_repair(text, repaired):
    assert exactness.repair(text) == repaired


@given(st.integers(0, 999), st.sampled_from("+-*/"), st.integers(1, 999), st.integers(-99, 999))
def test_a_repaired_line_adds_up(left, sign, right, stated):
    assert exactness.adds_up(exactness.repair(f"So {left} {sign} {right} = {stated} cups."))


def test_a_constant_needs_its_unit_to_be_named():
    step = "So 3 * 60 = 180."
    assert exactness.untraced(ReasoningGraph(("It takes 3 hours.",)), step) == ()
    assert exactness.untraced(ReasoningGraph(("He has 3 cats.",)), step) == (60,)


@pytest.mark.parametrize("kind", AnswerKind)
def test_every_kind_has_exemplars_whose_arithmetic_holds(kind):
    steps = [step for exemplar in exemplars_for(kind, 9) for step in exemplar.steps]
    assert steps and all(map(exactness.adds_up, steps))

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphmind_jax.core.graph import ReasoningGraph
from graphmind_jax.core.problem import AnswerKind, Problem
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


@pytest.mark.parametrize(
    "line",
    [
        "3 * 50 cents = $1.50.",
        "1 hour + 30 minutes = 90 minutes",
        "$20 + 10% = $22",
        "3x-5=16",
        "2 W^2 = 72",
        "8 x 1 and 1/2 = 12",
        "20 / 3 = 6 each, with 2 remaining",
        "25 / 4 = 7 boxes, rounded up",
        "3 / 2 = 1 1/2",
        "3 / 4 = 75 percent",
        "1/2 (68) + 10 = 44",
        "sqrt(16) + 2 = 6",
        "$350 000 x 5/100 = $17500",
        "2 * 3 + 4 \\times 5 + 1 = 27",
        "1/2 of 8 + 1 = 5",
        "2 * 600 thousand = 1.2 million",
    ],
)
def test_a_right_line_in_loose_notation_is_left_alone(line):
    assert exactness.repair(line) == line


@pytest.mark.parametrize("ending", ["The answer is {}.", "The answer must be {}.", "#### {}"])
def test_repair_spares_a_number_that_the_problem_also_gives(ending):
    line = f"3 * 4 = 10 boxes, each with 10 pens. {ending.format(10)}"
    repaired = f"3 * 4 = 12 boxes, each with 10 pens. {ending.format(12)}"
    assert exactness.repair(line, "A box holds 10 pens.") == repaired


@given(st.integers(0, 999), st.sampled_from("+-*/"), st.integers(1, 999), st.integers(-99, 999))
def test_a_repaired_line_adds_up(left, sign, right, stated):
    assert exactness.adds_up(exactness.repair(f"So {left} {sign} {right} = {stated} cups."))


def test_a_constant_needs_its_unit_to_be_named():
    step = "So 3 * 60 = 180."
    assert exactness.untraced(ReasoningGraph(("It takes 3 hours.",)), step) == ()
    assert exactness.untraced(ReasoningGraph(("He has 3 cats.",)), step) == (60,)


@pytest.mark.parametrize("kind", AnswerKind)
def test_every_kind_has_exemplars_whose_arithmetic_holds(kind):
    steps = [
        step for exemplar in exemplars_for(Problem("", "", kind), 9) for step in exemplar.steps
    ]
    assert steps and all(map(exactness.adds_up, steps))


@pytest.mark.parametrize("text", ["80 - (120) = 200. The answer is 200.", "$80 - $(120) = $200"])
def test_an_accounting_negative_is_no_mistake(text):
    assert exactness.repair(text) == text
    assert exactness.repair("80 - (120) = 7") != "80 - (120) = 7"

import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphmind_jax.answers import equivalent, sides, tally, vote, voting
from graphmind_jax.core.problem import AnswerKind, Problem

# Chains of answers in which neighbours agree, and the ends do not.
ANSWERS = {
    "number": ("1/3", "0.333333", "0.3333333", "2/6", "5", "5.0", "7"),
    "list": ("1/3, 2", "2, 0.333333", "0.3333333, 2", "2, 5"),
    "finqa": ("6.8%", "6.76%", "6.757%", "0.06757", "6.84%", "6.75%", "6.7%", "yes", "12"),
    "latex": ("3", "x=3", "y=3", "\\frac{6}{2}", "0.333333", "0.3333333", "\\frac13"),
    "text": ("Oslo", "oslo", "Oslo (the capital)", "Oslo, as it is larger", "Bergen"),
}


def problem(kind):
    return Problem("p", "q", AnswerKind(kind))


@pytest.mark.parametrize("kind", ANSWERS)
@given(st.data())
def test_only_a_true_tie_depends_on_order(kind, data):
    ballot = st.tuples(st.sampled_from((*ANSWERS[kind], None)), st.sampled_from((1, 1, 0.1, 0.7)))
    cast = data.draw(st.lists(ballot, min_size=1, max_size=9))
    answers, weights = zip(*cast, strict=True)
    shuffled, moved = zip(*data.draw(st.permutations(cast)), strict=True)
    totals = tally(answers, problem(kind), weights)
    assert tally(shuffled, problem(kind), moved) == totals
    leaders = [each for each in totals if totals[each] == max(totals.values())] or [None]
    assert vote(shuffled, problem(kind), moved) in leaders
    for answer, side in zip(answers, sides(answers, problem(kind), weights), strict=True):
        assert equivalent(answer, side, problem(kind)) if answer else side is None


@pytest.mark.parametrize(
    ("kind", "answers", "winner"),
    [
        ("number", "5|5|0.333333|0.3333333|1/3", "1/3"),
        ("latex", "5|5|0.333333|0.3333333|\\frac13", "\\frac13"),
        ("latex", "x=3|3|3|y=3|y=3", "3"),
        ("latex", "x=3|y=3|y=3", "y=3"),
        ("text", "Oslo|Oslo (the capital)|Bergen", "Oslo"),
        ("text", "Oslo (in Norway)|Oslo (the capital)|Bergen", "Oslo (in Norway)"),
        ("text", "J. K. Rowling|J. R. Tolkien|J. R. Tolkien", "J. R. Tolkien"),
        ("finqa", "6.76%|6.8%|6.757%|5|5", "6.757%"),
        ("finqa", "6.8%|6.8%|6.84%|5|5", "6.8%"),
        ("finqa", "6.76%|6.84%|5|5", "5"),
    ],
)
def test_one_winner_in_every_order(kind, answers, winner):
    orders = set(itertools.permutations(answers.split("|")))
    assert {vote(order, problem(kind)) for order in orders} == {winner}


def test_initials_are_no_shared_answer():
    assert not equivalent("J. K. Rowling", "J. R. Tolkien", problem("text"))


def test_comparisons_grow_with_spellings_times_sides(monkeypatch):
    compared, agree = [], voting.agree
    monkeypatch.setattr(voting, "agree", lambda *pair: compared.append(pair) or agree(*pair))
    answers = [f"{city} (reason {n})" for city in ("Oslo", "Bergen") for n in range(50)] * 3
    assert list(tally(answers, problem("text")).values()) == [150, 150]
    assert len(compared) <= 300

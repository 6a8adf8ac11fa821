import doctest
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphmind_jax.answers import equivalent, extract, is_correct, metrics, symbolic, vote
from graphmind_jax.core.problem import AnswerKind, Example, Problem

LABELS = ("Yes", "No", "son", "grandson", "son-in-law")
PIECES = (
    *("The answer is ", "Answer: ", "#### ", "\\boxed{", "}", "{", "<think>", "</think>", "\\frac"),
    *("1", "0", "25", "1,000", ".", ", ", "/", "-", "%", "$", "=", " or ", " ", "\n", "e9", "^"),
    *("(", ")", "A", "B", "no", "son", "not ", "two", "May 5, 2020", "add(", "#0", "**", '"', "٣"),
)


def example(kind, gold=None, task="", **fields):
    choices = LABELS if kind in ("label", "label_set", "choice") else ()
    return Example(Problem("p", "q", AnswerKind(kind), choices=choices, task=task), gold, **fields)


def test_the_shared_cases(shared):
    lines = (shared / "cases" / "answers.jsonl").read_text().splitlines()
    for case in map(json.loads, lines):
        gold = tuple(case["gold"]) if isinstance(case["gold"], list) else case["gold"]
        each = example(case["kind"].replace("math", "latex"), gold)
        assert is_correct(extract(case["reply"], each.problem), each) is case["correct"], case


@pytest.mark.parametrize(
    ("kind", "gold", "answer", "correct"),
    [
        ("number", "51.0", "51", True),
        ("number", "10000000000000001", "10000000000000000", False),
        ("number", "1/3", "0.333333", True),
        ("number", "1/3", "0.33", False),
        ("number", "0.5", "50", False),
        ("list", ("5", "15"), "15, 5", True),
        ("list", ("45", "45", "90"), "45, 90", False),
        ("list", ("5", "15"), "5, 15, 20", False),
        ("finqa", "0.06757", "6.757%", True),
        ("finqa", "0.06757", "6.8%", True),
        ("finqa", "0.06757", "7%", False),
        ("finqa", "0.06757", "6.75%", False),
        ("finqa", "0.06757", "6.757", False),
        ("finqa", "0.06757", "-6.757%", False),
        ("finqa", "0.125", "0.125%", False),
        ("finqa", "5829", "5830", False),
        ("finqa", "1e-05", "0.00001", True),
        ("finqa", "yes", "1", False),
        ("label", "yes", "Yes", True),
        ("label_set", ("son", "grandson"), "grandson, son", True),
        ("label_set", ("son", "grandson"), "son", False),
        ("text", "3:30 p.m.", "3:30PM", True),
        ("text", "The red team", "red team, because it won", True),
        ("text", "Yes", "Yes, she can", True),
        ("text", "ant bee cat", "ant, bee, cat", True),
        ("text", "ant bee cat", "ant cat bee", False),
        ("text", "Jim", "Jimmy", False),
        ("text", "St. Louis", "St. Paul", False),
        ("text", "] >", "]>", True),
        ("text", "] >", "> ]", False),
        ("latex", "\\frac43", "\\dfrac{4}{3}", True),
        ("latex", "90^\\circ", "90", True),
        ("latex", "x=5", "5", True),
        ("latex", "10,\\!080", "10080", True),
        ("latex", "5.4 \\text{ cents}", "5.40", True),
        ("latex", "\\text{(C)}", "C", True),
        ("latex", "\\text{east}", "East", True),
        ("latex", "\\text{east}", "seat", False),
        ("latex", ".0000672", "0.000067", False),
        ("latex", "2\\sqrt{5}", "\\sqrt{20}", True),
        ("latex", "(a+5)(b+2)", "ab+2a+5b+10", True),
        ("latex", "1\\frac{4}{5}", "\\frac{9}{5}", True),
        ("latex", "1,-2", "-2, 1", True),
        ("latex", "(1,-2)", "(-2,1)", False),
        ("latex", "(3,4]", "(3,4)", False),
        ("latex", "\\pi", "3.14", False),
        ("latex", "52_8", "52_9", False),
    ],
)
def test_verdict(kind, gold, answer, correct):
    assert is_correct(answer, example(kind, gold)) is correct


def test_a_percent_is_literal_only_where_the_gold_program_multiplies_by_100():
    program = "divide(1, 8), multiply(#0, const_100)"
    assert is_correct("12.5%", example("finqa", "12.5", program=program))
    assert not is_correct("12.5%", example("finqa", "12.5", program="divide(100, 8)"))


@pytest.mark.parametrize("kind", AnswerKind)
def test_no_answer_equals_nothing(kind):
    each = example(kind)
    assert not equivalent(None, None, each.problem)
    assert not equivalent("", "", each.problem)
    assert not is_correct(None, each)
    assert not is_correct("1", each)
    assert vote([None, None], each.problem) is None


def test_vote_joins_spellings_skips_blanks_and_breaks_ties_by_order():
    number, finqa = example("number").problem, example("finqa").problem
    assert vote([None, None, None, "4", "5", "5"], number) == "5"
    assert vote(["7", "3", "3", "7"], number) == "7"
    assert vote(["2", "12.5%", "0.125"], finqa) == "12.5%"


@pytest.mark.parametrize("kind", AnswerKind)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_an_extracted_answer_survives_being_stated_again(kind, reply):
    problem = example(kind).problem
    answer = extract(reply, problem)
    if answer is not None:
        assert extract(f"The answer is {answer}", problem) == answer
        assert equivalent(answer, answer, problem)


@given(st.fractions(-(10**9), 10**9, max_denominator=1000))
def test_any_fraction_is_read_exactly(value):
    assert Fraction(extract(f"The answer is {value}.", example("number").problem)) == value


@pytest.mark.parametrize("kind", AnswerKind)
def test_a_huge_reply_is_read_to_its_end(kind):
    stated = {"choice": "B", "label": "son", "label_set": "son", "date": "01/05/2015"}.get(
        kind, "7"
    )
    problem = example(kind).problem
    for junk in ("9", "1,", " ", "\\boxed{", "answer is ", "$", "(A) "):
        reply = junk * (50_000 // len(junk))
        assert extract(f"{reply}\nThe answer is {stated}.", problem) == stated


def test_a_runaway_comparison_is_ended_off_the_main_thread(monkeypatch):
    problem = example("latex").problem
    with ThreadPoolExecutor(1) as pool:
        with monkeypatch.context() as patch:
            patch.setattr(symbolic, "MAX_SECONDS", 0.2)
            assert not pool.submit(symbolic.verify, "\\sqrt{2}", "9^{9^{9^{9}}}").result()
        assert pool.submit(equivalent, "\\sqrt{8}", "2\\sqrt2", problem).result()


def test_scoring_and_loading_import_nothing_heavy():
    code = (
        "import sys, graphmind_jax.data, graphmind_jax.answers;"
        "print({'sympy', 'jax', 'numpy', 'pyarrow', 'requests'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_balanced_accuracy_is_the_mean_recall_then_the_mean_over_tasks():
    skewed = [(example("label", gold, "a"), "No") for gold in ("No", "No", "No", "Yes")]
    found = metrics("legalbench", [*skewed, (example("label", "Yes", "b"), "Yes")])
    assert found["tasks"]["a"] == {"n": 4, "accuracy": 0.75, "balanced_accuracy": 0.5}
    assert found[found["official_metric"]] == found["balanced_accuracy"] == 0.75


def test_bbh_weighs_tasks_equally():
    scored = [(example("number", "1", "a"), answer) for answer in ("1", "1", "1", None)]
    found = metrics("bbh", [*scored, (example("number", "1", "b"), "2")])
    assert found["task_mean_accuracy"] == 0.375


def test_official_metrics_have_none_of_our_tolerance():
    answers = ("6.757%", "0.0675676", "6.8%", None)
    finqa = metrics("finqa", [(example("finqa", "0.06757"), answer) for answer in answers])
    assert finqa["execution_accuracy"] == 0.5
    assert finqa["tolerance"].startswith("ours")
    pairs = [(example("latex", "\\frac{3}{4}"), answer) for answer in ("3/4", "0.75")]
    assert metrics("math", pairs)["exact_match"] == 0.5


def test_metrics_of_plain_and_unlabelled_sets():
    assert metrics("gsm8k", [(example("number", "1"), "1")]) == {"official_metric": "accuracy"}
    assert metrics("custom", [(example("number"), "1")]) == {}


def test_the_example_in_the_docs():
    page = Path(__file__).parents[2] / "docs" / "scoring.md"
    assert doctest.testfile(str(page), module_relative=False) == (0, 6)

"""LLM-ARC against the real clingo."""

import pytest

from graphmind_jax.core.machine import from_plan
from graphmind_jax.core.problem import AnswerKind, Problem
from graphmind_jax.core.requests import RunProgram
from graphmind_jax.methods.baselines import llm_arc
from graphmind_jax.runtime.clingo import run_program
from tests.methods.harness import SHOP, drive, last_message, run, script


def criticise(program, problem=SHOP):
    return drive(
        from_plan(lambda p: llm_arc.criticise(p, program)), problem, None, run_program
    ).result


def test_failures_are_fed_back_until_the_tests_pass():
    programs = [
        "cost(6 * 3",
        "cost(6 + 3). answer(50 - C) :- cost(C).\n% test: always cost(18)",
        "```asp\ncost(6 * 3). answer(50 - C) :- cost(C).\n% test: always cost(18)\n```",
    ]
    done = run("llm_arc", script(program=programs), solver=run_program)
    _, second, third = map(last_message, done.chats())
    assert "syntax error" in second and "This test fails: % test: always cost(18)" in third
    assert (done.result.answer, done.result.paths, done.result.fallbacks) == ("32", 2, ())


@pytest.mark.parametrize(
    ("test", "passes"),
    [
        ("always b", False),
        ("b. always b", True),
        ("sometimes b", True),
        ("never b", False),
        ("never c", True),
        ("c. contradiction", True),
        ("contradiction", False),
        ("not c", True),
        ("b. not b", False),
        ("b. d(1.5). b, d(1.5).", True),
        ("never b, not b", True),
        ("sometimes b, c", False),
        ("always_open. always_open", True),
    ],
)
def test_each_kind_of_expectation(test, passes):
    answer, failures = criticise(f"answer(1, 4). {{b}}. :- c.\n% test: {test}")
    assert (answer, not failures) == ("0.25", passes)


@pytest.mark.parametrize(
    ("test", "reason"),
    [
        ("always 1 > 0 and 2 > 0", 'for "and", write a comma'),
        ("never fee > 0", "fee is not a number: define it with #const"),
        ("Paid(1). contradiction", "write names in lower case"),
    ],
)
def test_a_test_that_cannot_be_run_is_not_said_to_fail(test, reason):
    said = f"This test cannot be run ({reason}): % test: {test}"
    assert criticise(f"answer(1).\n% test: {test}") == ("1", [said])


@pytest.mark.parametrize(("kind", "told"), [(AnswerKind.FINQA, True), (AnswerKind.NUMBER, False)])
def test_the_model_is_told_where_a_percentage_is_a_fraction(kind, told):
    system, *_ = llm_arc._opening(llm_arc.ArcConfig(), Problem("p", "What percentage?", kind))
    assert ("fraction of 1" in system.content) == told


def test_an_ambiguous_program_has_no_answer():
    assert criticise("1 {answer(1); answer(2)} 1.")[0] is None


def test_the_prompts_own_examples_work():
    numbers = [criticise(program) for _, program in llm_arc._ARITHMETIC_DEMOS]
    kinds = (*[AnswerKind.LABEL] * 3, AnswerKind.CHOICE)
    demos = (*llm_arc._LABEL_DEMOS, llm_arc._CHOICE_DEMO)
    words = [
        criticise(program, Problem("p", question, kind, choices=("Yes", "No", "hire")))
        for (question, program), kind in zip(demos, kinds, strict=True)
    ]
    assert numbers + words == [(each, []) for each in ("3", "0.25", "No", "Yes", "hire", "A")]


@pytest.mark.parametrize("program", ['#include "other.lp".', "#script (python)\n#end.", "# Script"])
def test_directives_that_reach_outside_are_refused(program):
    assert "is not allowed" in run_program(RunProgram(program)).error


def test_a_program_that_never_ends_is_stopped():
    run = run_program(RunProgram("n(0). n(X + 1) :- n(X)."), seconds=1)
    assert "too much time or memory" in run.error


def test_characters_beyond_ascii_are_allowed_only_in_text():
    assert "only ASCII" in run_program(RunProgram("a(3 × 4). \ud800\x00")).error
    assert run_program(RunProgram('a("café"). % naïve')).models == (('a("café")',),)


@pytest.mark.parametrize(
    ("program", "answer"),
    [
        ("#const cost = 0.1 + 0.2. answer(cost * 10).", "3"),
        ("price(17.03). answer(P * 1416543000) :- price(P).", "24123727290"),
        ("answer(7 / 2).", "3.5"),
        ("answer(-(1 - 2.5) + |0.5 - 1| + 2 ** 3 + 7 \\ 4).", "13"),
        ("v(0.75; 2; -0.5). answer(X) :- v(X), X > 0, X < 1.", "0.75"),
        ("v(1..3). -odd(X + 1) :- v(X), X = 1. answer(X) :- -odd(X).", "2"),
        ("answer(X) :- X = 3000000000 + 1. % 1.5 is no term here", "3000000001"),
    ],
)
def test_arithmetic_is_exact(program, answer):
    assert criticise(f"{program}\n% test: always 1.5 < 2") == (answer, [])


@pytest.mark.parametrize(
    ("program", "said"),
    [
        ("a.\nb(1.5 * S).", "gives a value to S, in: b(1.5 * S)."),
        ("answer(400 - fee).", "fee is not a number"),
        ("answer(ceil(8 / 3)).", "no function ceil"),
        ("answer(max(2, 5)).", "no function max"),
        ("answer(1 / 0).", "divides by zero"),
        ("answer(2 ^ 3).", "a power is written with **"),
        ("a.\n7. Al may ask.", "in: 7. Al may ask."),
        ('#const a = "b."\n% c\nd.', 'ends with a full stop, in: #const a = "b."'),
        ("answer(1)", "ends with a full stop, in: answer(1)"),
        ("#const 2019_cost = 1.5.", "a name starts with a letter"),
        ("#const 2019 = 4.", "a name starts with a letter"),
        ("Cost(5).", "write names in lower case, in: Cost(5)."),
        ("a :- Acme_stops.", "write names in lower case"),
        ("a :- not (b, c).", '"not" takes one atom'),
        ("a :- b or c.", "write two rules"),
        ("a :- b and c.", "write a comma"),
        ("a([b, c]).", "there are no lists"),
        ("cost($5).", "no unit or comma"),
        ("home(new york).", "join the words"),
        ("a.\n# test: always a", "starts with %, in: # test: always a"),
        ("a.\n#test: always a", "starts with %"),
        ("a. // It holds.", "starts with %"),
        ("a.\ncost = 5.\nanswer(cost).", "named with #const, in: cost = 5."),
        ("#const cost = 5.\n:- cost = 5.", "contradicts itself"),
    ],
)
def test_the_critic_names_the_fault(program, said):
    answer, (failure,) = criticise(program)
    assert answer is None and said in failure


def test_a_name_is_never_silently_above_a_number():
    problem = Problem("p", "Is it large?", AnswerKind.LABEL, choices=("Yes", "No"))
    rules = 'answer("Yes") :- sum > 75000. answer("No") :- sum <= 75000.\n% test: ann < bob'
    assert criticise(f"#const sum = 51000.5. {rules}", problem) == ("No", [])
    answer, (failure,) = criticise(f"sum(51000). {rules}", problem)
    assert answer is None and "sum is not a number" in failure


def test_a_program_that_comes_back_unchanged_is_written_afresh():
    programs = ["cost(", "cost(", "answer(32).\n% test: never answer(0)"]
    done = run("llm_arc", script(program=programs), solver=run_program)
    first, second, third = done.chats()
    assert third.messages == first.messages != second.messages and third.temperature > 0
    assert (done.result.answer, done.result.fallbacks) == ("32", ())

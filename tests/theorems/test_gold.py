from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphmind_jax import data
from graphmind_jax.core.graph import Chain, ReasoningGraph, Step, Theorem
from graphmind_jax.core.problem import Example, Problem
from graphmind_jax.data.solutions import gold_lines
from graphmind_jax.domains.arithmetic import annotator
from graphmind_jax.domains.arithmetic.clustering import WorkedStep, find_library, label_steps
from graphmind_jax.methods.growth import expand
from graphmind_jax.methods.retrieval import RetrievalConfig
from graphmind_jax.theorems import Library, gold_chains, read_library
from graphmind_jax.theorems.balance import BalanceConfig, draw_steps

CATALOGUE = read_library(annotator.CATALOGUE)


def chain_of(question, solution, library=CATALOGUE, encoder=None):
    example = Example(Problem("p", question), solution=solution)
    (chain,) = gold_chains("custom", [example], library, encoder, RetrievalConfig())
    return chain.graph


def test_a_step_is_a_line_whose_annotation_has_an_operator():
    graph = chain_of(
        "A kite costs $4. Ada buys 3 kites. She pays with $20. What is her change?",
        "She buys <<3=3>>3 kites.\nThey cost 3 x $4 = $<<3*4=12>>12.\n"
        "So 1 + 1 = 2.\nHer change is $<<20-12=8>>8.\n#### 8",
    )
    assert graph.steps == (
        Step("cost_of_items", "They cost 3 x $4 = $12.", (0, 1), "3*4", "12"),
        Step("change_due", "Her change is 20-12 = $8.", (2, 4), "20-12", "8"),
    )


@pytest.mark.parametrize(
    ("fact", "step", "theorem"),
    [
        ("Bo has 4 more cups than Al, who has 9.", "Bo has 9+4 = 13 cups.", "more_than"),
        ("Bo has 4 more cups than Al. Bo has 9.", "Al has 9-4 = 5 cups.", "undo_more_than"),
        ("Bo has twice as many as Al's 9.", "Bo has 9*2 = 18.", "double"),
        ("Bo's 18 is twice as many as Al's.", "Al has 18/2 = 9.", "undo_multiple"),
        ("Of 40 owls, 25% sleep.", "So 40 * 25% = 10 sleep.", "percent_of"),
        ("Of 40 owls, 3/4 sleep.", "So 3/4*40 = 30 sleep.", "fraction_of"),
        ("Of 40 owls, a quarter of them sleep.", "So 40/4 = 10 sleep.", "unit_fraction"),
        ("There are 40 owls in 4 trees.", "So 40/4 = 10 sit in one.", "equal_parts"),
        ("A film lasts 3 hours.", "That is 3*60 = 180 minutes.", "to_smaller_time"),
        ("Al rides 9 miles per hour for 2 hours.", "He goes 9*2 = 18 miles.", "distance"),
    ],
)
def test_a_step_is_named_by_the_roles_of_its_numbers(fact, step, theorem):
    assert chain_of(f"{fact} How many?", step).steps[0].theorem == theorem


def test_a_library_without_cues_labels_by_operation_and_meaning(encoder):
    rules = [("area", "Area is length times width.", "*"), ("cost", "Cost is price by count.", "*")]
    rules += [("gone", "The cost of what is gone.", "-"), ("minor", "A minor is not bound.", "")]
    library = Library(tuple(Theorem(*rule) for rule in rules))
    graph = chain_of("How much?", "The area is 2*3 = 6.\nThe cost is 6*5 = 30.", library, encoder)
    assert [step.theorem for step in graph.steps] == ["area", "cost"]
    assert chain_of("Is he bound?", "He is young.", library, encoder).steps[0].theorem == "minor"


def test_clustering_keeps_the_largest_clusters_and_each_general_rule():
    counts = {("*", "percent"): 9, ("*", "area"): 5, ("*", "rows"): 1, ("-", "profit"): 2}
    steps = [WorkedStep("", op, frozenset([cue])) for op, cue in Counter(counts).elements()]
    library = find_library(steps, CATALOGUE, 7, 0)
    assert Counter(name for name, _ in label_steps(steps, library, None)) == {
        "percent_of": 9,
        "area": 5,
        "equal_groups": 1,
        "part_from_whole": 2,
    }
    assert len(library.theorems) == 7
    unseen = [WorkedStep("", operation, frozenset()) for operation in "/^"]
    assert label_steps(unseen, library, None) == [
        ("equal_parts", "matched"),
        ("several_operations", "matched"),
    ]


@pytest.mark.parametrize(
    ("program", "last"),
    [
        ("subtract(120, 100), divide(#0, 100)", "The ratio is 20 / 100 = 0.2."),
        ("multiply(50, 10%), multiply(#0, const_m1)", "The product is 5 * (-1) = -5."),
        ("greater(3, -4)", "3 is greater than (-4)."),
        ("exp(9, 0.5)", "The power is 9 ^ 0.5 = 3."),
        ("table_max(sales ( net ), none), add(#0, const_1)", "The sum is 30 + 1 = 31."),
        ("table_average(sales ( net ), none)", "(30 + (-10)) / 2 = 10."),
        ("divide(1, 0)", None),
        ("add(#3, 1)", None),
        ("table_sum(costs, none)", None),
    ],
)
def test_programs_are_written_out(program, last):
    rows = ("sales (net): 2001 is $7.", "sales (net): 2001 is $30; 2002 is $-10.")
    problem = Problem("p", "?", premises=rows)
    lines = gold_lines("finqa", Example(problem, program=program))
    assert lines[-1].text.endswith(last) if last else not lines


PIECES = [
    "<<",
    ">>",
    "=",
    "1",
    "0",
    "2.5",
    "/",
    "*",
    "-",
    "(",
    ")",
    " ",
    "\n",
    "$",
    "%",
    "#0",
    ", ",
]


@given(st.lists(st.sampled_from([*PIECES, "add(", "exp(", "table_max("]), max_size=25).map("".join))
def test_any_solution_gives_steps_that_use_earlier_facts(text):
    for example in (
        Example(Problem("p", "1?"), None, text),
        Example(Problem("p", "1?"), program=text),
    ):
        for chain in gold_chains("custom", [example], CATALOGUE, None, RetrievalConfig()):
            for known, step in enumerate(chain.graph.steps, 1):
                assert step.theorem and all(index < known for index in step.uses)


def test_balancing_draws_within_the_limits_and_evenly():
    labels = ["common"] * 9 + ["fine"] * 6 + ["rare"] * 2
    chains = [Chain("c", ReasoningGraph(("?",), (Step(label, "", ()),))) for label in labels]
    draws = [count for (count,) in draw_steps(chains, BalanceConfig(True, 5, 7), 0)]
    assert sorted(draws[:9]) == [0] * 2 + [1] * 7
    assert draws[9:15] == [1] * 6
    assert sorted(draws[15:]) == [2, 3]


def test_gsm8k_has_its_steps_and_they_read_alike_without_annotations(shared):
    examples = data.load(data.DataConfig(data=str(shared / "data/gsm8k/test.jsonl")))
    assert sum(len(gold_lines("gsm8k", example)) for example in examples) == 4206
    agree = []
    for chain in gold_chains("gsm8k", examples[:150], CATALOGUE, None, RetrievalConfig()):
        for index, step in enumerate(chain.graph.steps):
            read = expand(chain.graph.before(index), step.theorem, step.text).steps[-1]
            agree.append((read.uses, read.result) == (step.uses, step.result))
    assert sum(agree) / len(agree) > 0.98


def test_finqa_programs_reach_their_answers(shared):
    path = shared / "data/finqa/train_100.json"
    for example in data.load(data.DataConfig("finqa", str(path))):
        last = gold_lines("finqa", example)[-1].text
        if example.gold in ("yes", "no"):
            assert ("is not" in last) == (example.gold == "no")
        else:
            assert float(last.split()[-1][:-1]) == pytest.approx(float(example.gold), 1e-4, 1e-5)

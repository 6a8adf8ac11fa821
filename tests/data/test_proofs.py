"""Files that state their proofs: every index keeps its fact, and every fault names its row."""

import csv
import io
import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.graph import Step, Theorem
from graphmind_jax.core.problem import Example, Problem
from graphmind_jax.data import DataConfig, disjoint, load
from graphmind_jax.methods.prompting import render
from graphmind_jax.runs.provenance import hash_examples

RULES = [{"id": "r0", "statement": "Dogs bark."}, {"id": 1, "statement": "Beagles are dogs."}]
FIRST = {"theorem": 1, "uses": [0], "text": "Rex is a dog."}
ROW = {
    "premises": ["Rex is a beagle.", "Tom is a cat."],
    "question": "Does Rex bark?",
    "answer": "Yes",
    "theorems": RULES,
    "steps": [FIRST, {"uses": [2, 1], "text": "Rex barks."}],
}
BARE = {"question": "Is Tom a dog?", "answer": "No"}


def loaded(*rows, **flags):
    return load(DataConfig(data=list(rows), **flags))


def table(rows, spell=json.dumps):
    text = io.StringIO()
    writer = csv.DictWriter(text, rows[0])
    writer.writeheader()
    writer.writerows({k: v if isinstance(v, str) else spell(v) for k, v in r.items()} for r in rows)
    return text.getvalue()


@pytest.mark.parametrize("form", ["a.jsonl", "a.json", "a.csv", "repr.csv", "rows", "frame"])
def test_every_form_reads_alike(write, read, form):
    rows = [ROW, BARE]
    saved = {"a.jsonl": rows, "a.json": json.dumps(rows), "a.csv": table(rows)}
    if content := (saved | {"repr.csv": table(rows, repr)}).get(form):
        proved, bare = read("custom", write(form, content))
    else:
        data = rows if form == "rows" else pytest.importorskip("pandas").DataFrame(rows)
        proved, bare = load(DataConfig(data=data))
    assert proved.problem.theorems == (
        Theorem("r0", "Dogs bark."),
        Theorem("1", "Beagles are dogs."),
    )
    assert proved.steps == (Step("1", "Rex is a dog.", (0,)), Step("", "Rex barks.", (2, 1)))
    assert not (proved.columns or bare.steps or bare.problem.theorems)
    assert render(proved.problem).startswith("Dogs bark.\nBeagles are dogs.\nRex is a beagle.\n")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        *(
            ({"uses": [i]}, f"step 1: 'uses' has {i}, which is not a premise")
            for i in (-1, 2, 3, 9)
        ),
        *(({"uses": [i]}, "step 1: .* a whole number") for i in (True, 0.5, "0", None, [0])),
        ({"uses": [1, 1]}, "step 1: 'uses' has 1 twice"),
        ({"uses": 0}, "step 1: 'uses' must be a list"),
        ({"text": " "}, "step 1: 'text' is missing or empty"),
        ({"theorem": ["r0"]}, "step 1: 'theorem' must be text"),
        ({"rule": "r0"}, "step 1: unknown key 'rule'"),
        ({"steps": [FIRST, {"uses": [0]}]}, "step 2: 'text' is missing"),
        ({"steps": ["Rex is a dog."]}, "step 1 must be an object"),
        ({"steps": 2}, "'steps' must be a JSON list"),
        ({"steps": json.dumps([FIRST])[:-2]}, "'steps' must be a JSON list"),
        ({"premises": ["", "Tom is a cat."]}, "step 1: 'uses' has 0, which is a blank premise"),
        ({"theorems": [*RULES, {"id": "1", "statement": "A."}]}, "theorem 3: the id '1' is used"),
        ({"theorems": [{"statement": "A."}]}, "theorem 1: 'id' is missing"),
        ({"theorems": [{"id": "a", "text": "A."}]}, "theorem 1: unknown key 'text'"),
    ],
)
def test_a_fault_is_refused_with_its_row(write, read, change, message):
    row = ROW | (change if change.keys() <= ROW.keys() else {"steps": [FIRST | change]})
    with pytest.raises(GraphMindError, match=f"a.jsonl, line 2: {message}"):
        read("custom", write("a.jsonl", [ROW, row]))


def test_an_example_from_python_is_checked_too():
    example = Example(Problem("a", "Why?", premises=("A.",)), "1", steps=(Step("", "B.", (1,)),))
    with pytest.raises(GraphMindError, match="row 1: step 1: 'uses' has 1"):
        loaded(example)


@pytest.mark.parametrize(
    "cell", [3, "Add, then halve.", ["Add.", "Halve."], [{"text": "Add.", "id": 1}], "[1] Add."]
)
def test_a_column_that_holds_something_else_stays_ordinary(cell):
    (example,) = loaded(BARE | {"steps": cell, "theorems": cell})
    assert list(example.columns) == ["steps", "theorems"]
    assert hash_examples([example], with_steps=True) == hash_examples(loaded(BARE))


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["", " ", None, "A.", "B.", "C.\nD."]), max_size=6), st.data())
def test_indices_keep_their_facts_among_blank_and_repeated_premises(premises, data):
    facts, steps = list(premises), []
    for number in range(data.draw(st.integers(1, 4))):
        order = data.draw(st.permutations([i for i, f in enumerate(facts) if f and f.strip()]))
        steps.append({"uses": order[:3], "text": f"Step {number}."})
        facts.append(steps[-1]["text"])
    (example,) = loaded(BARE | {"premises": premises, "steps": steps})
    kept = [*example.problem.premises, *(step.text for step in example.steps)]
    for written, step in zip(steps, example.steps, strict=True):
        assert [kept[i] for i in step.uses] == [facts[i] for i in written["uses"]]


def test_theorems_are_part_of_a_problem_and_steps_only_of_what_is_prepared():
    (proved,), (other,) = loaded(ROW), loaded(ROW | {"theorems": RULES[1:]})
    unproved = replace(proved, steps=())
    assert hash_examples([proved]) == hash_examples([unproved]) != hash_examples([other])
    assert hash_examples([proved], with_steps=True) != hash_examples([unproved], with_steps=True)
    assert disjoint([proved, other], loaded(ROW | {"theorems": RULES[::-1]})) == (other,)

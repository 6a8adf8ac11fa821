"""One contract for every domain, and a user's own from its name to its folders."""

import json
import sys
import types
from dataclasses import replace

import pytest

import graphmind_jax as gm
from graphmind_jax.commands.solve import SolveConfig
from graphmind_jax.core.graph import Library, ReasoningGraph, Step, Theorem
from graphmind_jax.core.problem import AnswerKind, Example, Problem
from graphmind_jax.domains.arithmetic import ARITHMETIC
from graphmind_jax.domains.contract import check_domain
from graphmind_jax.domains.law import LAW
from graphmind_jax.domains.law.features import limits_of
from graphmind_jax.domains.text import TEXT
from graphmind_jax.gnn import parts
from graphmind_jax.methods import growth
from graphmind_jax.methods.retrieval import RetrievalConfig
from graphmind_jax.selector.training.synthetic import RandomEncoder
from graphmind_jax.theorems import domain_names, gold, load_prepared

PAGE = ("table: 2023; 2024.", "sales: 2023 is $80; 2024 is $90.")
FAMILY = ("Bo is Al's father.", "Cy is Bo's father.")
DOG = Theorem("dog", "Every beagle is a dog.")
SOLVED = {
    "arithmetic": (
        Example(Problem("a", "Al has 3 boxes of 4. How many?"), solution="He has 3 * 4 = 12."),
        Library((Theorem("groups", "Multiply equal groups.", "*"),)),
    ),
    "finance": (
        Example(
            Problem("f", "By how much did sales grow?", AnswerKind.FINQA, PAGE),
            program="subtract(90, 80)",
        ),
        None,
    ),
    "law": (
        Example(Problem("l", "Al is 12. Is Al bound?"), solution="[minor] Al is a minor."),
        Library((Theorem("minor", "A contract does not bind a minor."),)),
    ),
    "text": (
        Example(
            Problem("t", "Is Rex a dog?", premises=("Rex is a beagle.",), theorems=(DOG,)),
            steps=(Step("dog", "Rex is a dog.", (0,)),),
        ),
        None,
    ),
    "kinship": (
        Example(
            Problem("k", "How is Cy related to Al?", premises=FAMILY),
            steps=(Step("father_father", "Cy is Al's grandfather.", (0, 1)),),
        ),
        None,
    ),
}


@pytest.mark.parametrize("name", domain_names.BUILT_IN)
def test_each_built_in_keeps_the_contract(name):
    example, library = SOLVED[name]
    check_domain(domain_names.find(name), [example], library)


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"start": lambda p: ReasoningGraph((p.question, *p.premises))}, "premises in their order"),
        ({"expand": lambda g, t, text, uses: growth.expand(g, t, text)}, "given facts"),
        ({"expand": lambda g, t, text, uses: g}, "add one step"),
        ({"candidates": lambda graph, library: [DOG]}, "come from the library"),
        ({"lay_out": ARITHMETIC.start}, "preset steps cannot train"),
        ({"defaults": {"max_steps": 3}}, "max_steps can have no default"),
    ],
)
def test_a_broken_domain_is_told_its_fault(change, fault):
    with pytest.raises(gm.GraphMindError, match=fault):
        check_domain(replace(TEXT, **change))


def test_a_state_does_not_pay_for_the_size_of_the_library(monkeypatch):
    library = Library(tuple(Theorem(str(n), f"A claim must exceed ${n}.") for n in range(50)))
    state, config = ReasoningGraph(("Al claims $7.", "May he sue?")), LAW.default_preset()
    first = LAW.lay_out(state, library, config)
    assert len(library.derived(limits_of)["$"]) == 50
    object.__setattr__(library, "theorems", None)  # Any further reading of it would fail.
    assert LAW.lay_out(state, library, config).edges == first.edges


@pytest.fixture
def own_domain(tmp_path, monkeypatch):
    """A module in the working folder, which no PYTHONPATH names."""
    (tmp_path / "my_domain.py").write_text(
        "from dataclasses import replace\n"
        "from graphmind_jax.domains.text import TEXT\n"
        "MINE = replace(TEXT, defaults={'max_inference_steps': 3})\n"
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(parts, "_given", {})
    monkeypatch.setattr(
        "graphmind_jax.commands.prepare.chains.open_encoder", lambda _: RandomEncoder()
    )
    yield "my_domain:MINE"
    sys.modules.pop("my_domain", None)


def prepare(out, theorem="dog", **flags):
    step = {"theorem": theorem, "uses": [0], "text": "It is a dog. The answer is Yes."}
    rows = [
        {"premises": [f"Rex{n} is a beagle."], "question": "A dog?", "answer": "Yes"}
        | {"theorems": [{"id": "dog", "statement": DOG.statement}], "steps": [step]}
        for n in range(6)
    ]
    return gm.prepare(data=rows, out=out, **flags)


def test_a_folder_records_its_domain_and_imports_it_only_when_allowed(own_domain, monkeypatch):
    assert prepare("plain")["domain"] == "text"
    assert prepare("named", domain=own_domain)["domain"] == own_domain
    assert prepare("object", domain=sys.modules["my_domain"].MINE)["domain"] == own_domain
    assert prepare("built_in", domain=TEXT)["domain"] == "text"
    monkeypatch.setattr(parts, "_given", {})  # As in a new process.
    with pytest.raises(gm.GraphMindError, match="--allow_code=my_domain"):
        gm.head("named")
    parts.allow("my_domain")
    assert load_prepared("named").open_domain().defaults == {"max_inference_steps": 3}


def test_a_domain_that_no_module_holds_serves_this_process_alone(own_domain, monkeypatch):
    unnamed = replace(TEXT)
    prepare("out", domain=unnamed)
    assert load_prepared("out").open_domain() is unnamed
    monkeypatch.setattr(parts, "_given", {})
    with pytest.raises(gm.GraphMindError, match="cannot be imported"):
        load_prepared("out").open_domain()


def test_a_stated_proof_is_stored_as_the_loop_would_grow_it(own_domain, tmp_path):
    record = prepare("out")
    assert (record["steps_with_stated_edges"], record["guessed_edges"]) == (6, 0)
    row = json.loads((tmp_path / "out" / "train.jsonl").read_text().splitlines()[0])
    assert [(s["text"], s["uses"], s["guessed"]) for s in row["steps"]] == [
        ("It is a dog.", [0], False)
    ]
    assert load_prepared("out").train[0].graph.theorems == (DOG,)
    with pytest.raises(gm.GraphMindError, match=r"problem row-1, step 1: the theorem 'cat'"):
        prepare("other", theorem="cat")


@pytest.mark.parametrize(
    ("domain", "cause"),
    [("maths", "must be one of"), ("os:sep", "not a gm.Domain"), (3, "a name or a gm.Domain")],
)
def test_what_is_no_domain_is_refused(tmp_path, domain, cause):
    with pytest.raises(gm.GraphMindError, match=cause):
        prepare(tmp_path, domain=domain)


def test_a_script_that_imports_a_domain_does_not_lend_it_its_name(own_domain, monkeypatch):
    script = types.ModuleType("__main__")
    monkeypatch.setitem(sys.modules, "__mp_main__", script)  # As multiprocessing does.
    script.MINE = domain_names.find(own_domain)
    assert domain_names.name_of(script.MINE) == own_domain


def test_whole_steps_refuse_balanced_labels(own_domain):
    prepare("out", balance_labels=True)
    with pytest.raises(gm.GraphMindError, match="without --balance_labels"):
        TEXT.default_preset().settled(load_prepared("out"))


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ({"theorem_confidence": 0.5}, "--theorem_confidence has no effect with --step="),
        ({"step": "llm", "hints": "inline"}, "--hints has no effect with a selector of whole"),
    ],
)
def test_a_flag_that_the_domain_makes_idle_is_refused(flags, cause):
    with pytest.raises(gm.GraphMindError, match=cause):
        gm.solve("Tom is Ann's son. How is Tom related to Ann?", dataset="clutrr", **flags)


@pytest.mark.parametrize("flag", ["max_steps", "premise_tokens"])
def test_a_default_that_the_loop_would_ignore_is_refused(tmp_path, flag):
    with pytest.raises(gm.GraphMindError, match=f"{flag} can have no default"):
        prepare(tmp_path, domain=replace(TEXT, defaults={flag: 3}))


def test_a_solution_beside_stated_proofs_has_only_its_named_steps_counted_so():
    problem = Problem("a", "Is Rex a dog?", premises=("Rex is a beagle.",), theorems=(DOG,))
    worked = Example(problem, "Yes", solution=f"Rex is a pet. [{DOG.id}] Rex is a dog.")
    both = [worked, Example(problem, "Yes", steps=(Step("", "Rex is a dog.", (0,)),))]
    found = gold.annotate(TEXT, "custom", both, None, RandomEncoder(), RetrievalConfig())
    assert found.labels == {"named": 1, "left_out": 1}


def test_solve_takes_a_proofs_answer_as_text():
    assert SolveConfig(question="Is Rex a dog?").problem(is_proof=True).kind is AnswerKind.TEXT
    listed = SolveConfig(question="Is Rex a dog?", choices=("Yes", "No"))
    assert listed.problem(is_proof=True).kind is AnswerKind.CHOICE

"""The finance selector's generated questions, and when it declines. Cases are model-written."""

import itertools
import json
import shutil
from random import Random

import numpy as np
import pytest

import graphmind_jax as gm
from graphmind_jax.core.graph import Chain, Library, ReasoningGraph, Theorem
from graphmind_jax.core.problem import Problem
from graphmind_jax.core.requests import Proposal, Select, Support
from graphmind_jax.domains.finance import FINANCE
from graphmind_jax.domains.finance.arrays import locate
from graphmind_jax.domains.finance.declining.cases import cases_of
from graphmind_jax.domains.finance.declining.checks import contradicts
from graphmind_jax.domains.finance.declining.features import wording
from graphmind_jax.domains.finance.declining.gate import Case, Gate, fit, read_gate
from graphmind_jax.domains.finance.generated.questions import Sheets, solved
from graphmind_jax.domains.finance.generated.sheets import read_sheet
from graphmind_jax.domains.finance.page import read_page
from graphmind_jax.domains.finance.page_graph import page_graph
from graphmind_jax.embedding.encoders import EncoderConfig, open_encoder
from graphmind_jax.selector import encoder_name, open_selector
from graphmind_jax.theorems.gold import catalogue_of

TABLE = (
    "table, in thousands: 2021; 2022.",
    "freight revenue: 2021 is $400; 2022 is $500.",
    "fuel costs: 2021 is $200; 2022 is $150.",
)
ROWS = "\n".join(TABLE)
CHAINS = [Chain("a", ReasoningGraph((*TABLE, "what was the change in fuel costs in 2022?")))]
ANSWERED = {
    "What was the change in fuel costs from 2021 to 2022?": "-50",
    "By how much did freight revenue in 2022 exceed 2021?": "100",
    "By how much did freight revenue exceed fuel costs in 2022?": "350",
    "What was the percentage change in freight revenue from 2022 to 2021?": "-0.2",
    "What were average fuel costs for 2021 and 2022?": "175",
}
DECLINED = [
    f"{ROWS}\nWhat was freight revenue in 2022?",
    f"{ROWS}\nWhy did fuel costs fall from 2021 to 2022?",
    f"{ROWS}\nIn which year were fuel costs lower?",
    f"{ROWS}\nWhat was the change in fuel costs from 2017 to 2018?",
    f"{ROWS}\nWhat was the change in passenger revenue from 2021 to 2022?",
    f"{ROWS}\nWhat was the standard deviation of fuel costs?",
    f"{ROWS}\nWhat was the change in fuel costs from 2021 to 2022, in millions?",
    f"{ROWS}\nWho painted the Mona Lisa?",
    "Profit was $9 million in 2021, and a loss of $4 million in 2022.\n"
    "What was the change in profit from 2021 to 2022?",
    "Sales were $80 million in 2021 and fell by $4 million in 2022.\n"
    "What was the percentage change in sales from 2021 to 2022?",
    "What was the change in sales?",
]


def rank(folder, texts):
    selector = open_selector(folder, open_encoder(EncoderConfig(encoder_name(folder))))
    return selector.rank([Select(FINANCE.start(Problem("q", text))) for text in texts])


@pytest.fixture(scope="module")
def rankings():
    texts = [*(f"{ROWS}\n{question}" for question in ANSWERED), *DECLINED]
    return dict(zip([*ANSWERED, *DECLINED], rank(FINANCE.selector, texts), strict=True))


@pytest.mark.parametrize("question", ANSWERED)
def test_a_calculation_is_answered(rankings, question):
    best = rankings[question].proposals[0]
    assert (best.answer, best.chance) == (ANSWERED[question], rankings[question].confidence)


@pytest.mark.parametrize("text", DECLINED)
def test_a_declined_question_has_no_theorem_and_a_low_confidence(rankings, text):
    ranking = rankings[text]
    assert (ranking.theorems, ranking.proposals, ranking.support) == ((), (), ())
    assert ranking.confidence < 0.25


@pytest.mark.parametrize(
    ("name", "is_misread"),
    [("Income (loss)", False), ("(Loss)/profit", False), ("Gain or loss", False), ("Loss", True)],
)
def test_a_word_beside_its_opposite_gives_a_figure_no_sign(name, is_misread):
    page = read_page((f"{name} was $4 in 2021 and $9 in 2022.", "What was the change in profit?"))
    support = tuple(Support(0, "", (each.start, each.end)) for each in page.figures[::-1])
    proposal = Proposal("5", 1.0, Theorem("change", "", formula="a - b"), support)
    assert contradicts(page, proposal) == is_misread


def test_unfamiliar_cases_are_answered_rightly_or_not_at_all(shared, tmp_path):
    cases = map(json.loads, (shared / "cases" / "selectors.jsonl").read_text().splitlines())
    cases = [each for each in cases if (each["domain"], each["kind"]) == ("finance", "unfamiliar")]
    rows = [{"id": str(n), "question": each["question"]} for n, each in enumerate(cases)]
    flags = {"selector": "shipped:finqa", "cache_dir": tmp_path, "out": tmp_path / "run"}
    gm.evaluate(method="selector_only", data=rows, **flags)
    results = (tmp_path / "run" / "results.jsonl").read_text().splitlines()
    assert len(results) == len(cases) > 0
    for result in map(json.loads, results):
        assert result["prediction"] in (None, str(cases[int(result["id"])]["right"] or "nothing"))


def test_a_folder_of_an_earlier_format_never_declines(tmp_path):
    folder = shutil.copytree(FINANCE.selector, tmp_path / "old")
    content = json.loads((folder / "selector.json").read_text())
    del content["domain"], content["network"]
    del content["config"]["decline"], content["config"]["generated"]
    (folder / "selector.json").write_text(json.dumps(content | {"version": 3, "formulas": True}))
    assert rank(folder, DECLINED[:1])[0].proposals


def test_a_sheet_reads_years_in_its_rows_too():
    sheet = read_sheet(("table: rent; wages.", "2021: rent is 5; wages is 6.", "2022: rent is 7."))
    assert sheet.periods == ("2021", "2022")
    values = {key: cell.value for key, cell in sheet.cells.items()}
    assert values == {("rent", "2021"): 5, ("wages", "2021"): 6, ("rent", "2022"): 7}


def test_every_generated_step_finds_its_operands_on_its_page():
    library = catalogue_of(FINANCE)
    for chain in itertools.islice(solved(Sheets(CHAINS), library, Random(0)), 300):
        (step,), facts = chain.graph.steps, chain.graph.conditions
        assert not set("{}[]<>|") & set(" ".join(facts))
        assert locate(page_graph(facts), library.by_id[step.theorem].formula, step), facts


def test_a_library_without_the_patterns_formulas_gets_no_generated_question():
    library = Library((Theorem("area", "Multiply the sides.", formula="a * b"),))
    assert not [*solved(Sheets(CHAINS), library, Random(0))]


def test_a_gate_learns_from_a_single_page_and_declines_what_its_library_lacks():
    library = Library(tuple(t for t in catalogue_of(FINANCE).theorems if "average" not in t.id))
    gate = fit([*cases_of(CHAINS, Sheets(CHAINS), library, Random(0))], Gate())
    assert gate.chance((*TABLE, "What was the average of fuel costs for 2021 and 2022?")) < 0.25
    assert gate.chance((*TABLE, next(iter(ANSWERED)))) > 0.8
    assert all(gate.chance(tuple(text.split("\n"))) < 0.25 for text in DECLINED[:5])


def test_fine_tuning_keeps_the_weights_that_its_cases_do_not_touch():
    start = read_gate(FINANCE.selector)
    tuned = fit([Case((*TABLE, "what was the zork?"), wording, True)] * 3, start)
    kept = tuned.gate_weights[np.isin(tuned.gate_features, start.gate_features)]
    assert 0 < (kept != start.gate_weights).sum() < 60

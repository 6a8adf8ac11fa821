"""The pages as a reader meets them, in headless Chromium."""

import json
import os
import shutil

import pytest

from graphmind_jax.commands.main import run as graphmind
from graphmind_jax.report import export_runs, write_report, write_solution
from tests.report.folders import GRAPH, SOT, trace, write_run, write_selector

playwright = pytest.importorskip("playwright.sync_api", reason="needs the playwright package")
expect = playwright.expect

_NAMES = ("chromium", "chromium-browser", "google-chrome")
_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
MARKUP = "</script><img src=x onerror=alert(1)><b id=planted>$x$ &amp; \ud800"


@pytest.fixture(scope="module")
def page():
    chromium = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, _NAMES)), None)
    if chromium is None:
        pytest.skip("needs Chromium on PATH, or its path in CHROMIUM")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=_QUIET)
        yield browser.new_context(offline=True, viewport={"width": 1280, "height": 900}).new_page()
        browser.close()


@pytest.fixture
def visit(page):
    """Opens a file, and afterwards checks that it fetched nothing and logged no error."""
    faults = []
    listeners = {
        "pageerror": lambda error: faults.append(error),
        "console": lambda message: faults.append(message.text),
        "request": lambda request: request.is_navigation_request() or faults.append(request.url),
    }
    for event, listener in listeners.items():
        page.on(event, listener)

    def visit(path):
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-ready]")

    yield visit
    for event, listener in listeners.items():
        page.remove_listener(event, listener)
    assert faults == []


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    write_run(folder / "runs" / "a", "rwwn" + "r" * 120, "graphmind", details={"graph": GRAPH})
    write_run(folder / "runs" / "b", "wwre" + "r" * 120, "sot", details={"sot": SOT})
    write_run(folder / "runs" / "c", "rw", dataset="svamp")
    write_report([folder / "runs"], folder / "report.html")
    return folder / "report.html"


def test_filters_by_outcome_disagreement_and_words(page, visit, report):
    visit(report)
    ids = page.locator(".row .id")
    expect(page.locator(".tally")).to_have_text("124 of 124 problems")
    page.select_option("[name=agreement]", "verdicts")
    expect(ids).to_have_text(["p0", "p2"])  # An error in p3 is no disagreement.
    page.select_option("[name=agreement]", "any")
    page.select_option("[name=verdict]", "no_answer")
    expect(ids).to_have_text(["p3"])
    page.select_option("[name=run]", label="sot")
    expect(page.locator(".detail")).to_contain_text("No problem matches")
    page.locator("button[data-contrast='1 0']").click()
    expect(ids).to_have_text(["p2"])
    page.evaluate("document.querySelector('.filters').reset()")
    page.fill("[name=words]", "QUESTION p123")
    expect(page.locator(".question")).to_have_text("Question p123?")


def test_the_list_grows_as_it_scrolls_and_follows_the_arrow_keys(page, visit, report):
    visit(report)
    page.locator(".row").nth(99).click()
    expect(page.locator(".row")).to_have_count(124)
    page.keyboard.press("ArrowDown")
    expect(page.locator(".question")).to_have_text("Question p100?")


def test_the_graph_is_drawn_step_by_step(page, visit, report):
    visit(report)
    expect(page.locator(".graph g")).to_have_count(6)  # Four UseCond and two Infers.
    expect(page.locator(".node.used span")).to_have_text(["6 * 3 = 18", "He pays $25."])
    page.get_by_role("button", name="Step 1").click()
    expect(page.locator(".graph g")).to_have_count(3)
    expect(page.locator(".node.ahead")).to_have_count(2)
    expect(page.locator(".ranking .score")).to_have_text(["0.875", "0.625", "0.375"])
    expect(page.locator(".ranking .chosen")).to_contain_text("The rate rule.")
    expect(page.locator(".step pre")).to_have_text(["Prompt of step 1", "Reply of step 1"])
    expect(page.locator(".usage tr").nth(1).locator("td")).to_have_text(
        ["The rate rule.", "", "124", "124", "121"]
    )


def test_the_gold_proof_stands_beside_ours_and_guesses_are_dashed(page, visit, tmp_path):
    first, second = GRAPH["steps"]
    steps = [first | {"guessed": False, "by": "function"}, second]
    rejected = [{"theorem": "sum", "statement": MARKUP, "uses": [0, 4], "before": 1}]
    details = {"graph": GRAPH | {"steps": steps, "rejected": rejected}, "stated_facts": ["A."]}
    proof = [{"theorem": "rate", "uses": [], "text": text} for text in ("6*3 = 18.", MARKUP)]
    write_run(tmp_path / "a", "w", details=details, row=lambda i: {"proof": proof})
    write_report(tmp_path, tmp_path / "out.html")
    visit(tmp_path / "out.html")
    expect(page.locator(".graph .guessed")).to_have_count(2)  # The second step's two UseCond.
    expect(page.locator(".legend")).to_contain_text("1 conclusion drawn by a step function")
    expect(page.locator(".legend")).to_contain_text("in 1 of 2 steps")
    expect(page.locator(".first-wrong")).to_contain_text("25 - 18 = 7first wrong step")
    expect(page.locator(".gold .chip")).to_have_text(["not drawn"])
    expect(page.locator(".trace")).to_contain_text("1 fact that the LLM read")
    page.get_by_text("Tried before this step").click()
    expect(page.locator(".tries")).to_contain_text("C1, Z1: </script>")
    expect(page.locator("img, #planted")).to_have_count(0)


def test_sot_shows_its_conditions_candidates_and_choice(page, visit, report):
    visit(report)
    page.locator(".tabs.runs button", has_text="sot").click()
    expect(page.locator(".sot li")).to_have_text(SOT["conditions"])
    expect(page.locator(".candidate .chip")).to_have_text(
        ["not exact", "exact", "score 2", "chosen"]
    )
    expect(page.locator(".candidate.chosen pre")).to_have_text("A short way.")
    page.get_by_role("button", name="svamp test").click()
    expect(page.locator("main:visible .reply")).to_have_text("Reply to p0")


def test_an_export_opens_without_traces(page, visit, report, tmp_path):
    write_report(export_runs([report.parent / "runs" / "a"], tmp_path), tmp_path / "out.html")
    visit(tmp_path / "out.html")
    expect(page.locator(".detail")).to_contain_text("holds no trace")
    expect(page.locator(".tabs.runs .answer")).to_have_text("7")


def test_markup_stays_text(page, visit, tmp_path):
    steps = [GRAPH["steps"][0] | dict.fromkeys(("text", "statement", "prompt", "reply"), MARKUP)]
    details = {"graph": {"conditions": [MARKUP], "steps": steps}, "score": float("nan")}
    fields = {"prediction": MARKUP, "gold": MARKUP, "fallbacks": [MARKUP]}
    names = {"dataset": MARKUP, "model": MARKUP, "flags": {MARKUP: MARKUP}}
    name = MARKUP.removesuffix("\ud800")
    write_run(
        tmp_path / "a", "rw", name, details=details, text=MARKUP, row=lambda i: fields, **names
    )
    write_report([tmp_path], tmp_path / "out.html")
    visit(tmp_path / "out.html")
    expect(page.locator(".step .reply")).to_contain_text(name)
    expect(page.locator(".accuracy td").first).to_contain_text(name.strip())
    expect(page.locator("img, #planted")).to_have_count(0)


def test_one_solved_question_gets_the_same_view(page, visit, tmp_path):
    short = GRAPH | {"steps": GRAPH["steps"][:1]}
    branches = [
        {"graph": short, "answer": "18", "exact": False, "faults": ["9 has no source"]},
        {"graph": GRAPH, "answer": "7", "exact": True, "faults": []},
    ]
    details = {"graph": GRAPH, "auxiliary": ["He pays $25."], "branches": branches, "chosen": 1}
    out = tmp_path / "solved.html"
    write_solution(trace("q", details), out, method="graphmind_sot", model="fake", answer="<7>")
    visit(out)
    expect(page.locator("h1")).to_have_text("Answer: <7>")
    expect(page.locator(".node.theorem")).to_have_count(2)
    expect(page.locator(".node.auxiliary span")).to_have_text("He pays $25.")
    page.get_by_role("button", name="Branch 1").click()
    expect(page.locator(".node.theorem")).to_have_count(1)
    expect(page.locator(".faults")).to_have_text("9 has no source")
    page.get_by_text("All 1 call").click()
    expect(page.locator(".call pre")).to_have_text(["[user]\nSolve q", "Reply to q"])


def test_judged_steps_show_their_scores_and_the_first_doubt(page, visit, tmp_path):
    def solution(answer, score, scores, chosen=False):
        steps = [{"text": f"{MARKUP[:-1]} {n}", "score": each} for n, each in enumerate(scores)]
        return {"answer": answer, "score": score, "chosen": chosen, "steps": steps}

    judged = [solution("8", 0.1, [0.9, 0.3, 0.1]), solution("7", 0.9, [0.8, 0.9], True)]
    details = {"judged": [*judged, solution(None, None, [])]}
    write_report(write_run(tmp_path / "a", "r", details=details), tmp_path / "report.html")
    write_solution(trace("q", details), tmp_path / "one.html", method="m", model="m", answer="7")
    for name in ("report.html", "one.html"):
        visit(tmp_path / name)
        expect(page.locator(".solutions .chip")).to_have_text(
            ["10%", "90%", "chosen", "unreadable"]
        )
        expect(page.locator(".judged .note")).to_contain_text("No step is doubtful")
        page.get_by_role("button", name="1: 8").click()
        expect(page.locator(".scored .score")).to_have_text(["90%", "30%", "10%"])
        expect(page.locator(".scored li").nth(1)).to_contain_text("first doubtful step")
        expect(page.locator(".doubtful, img, #planted")).to_have_count(1)
        colours = "items => new Set(items.map(li => getComputedStyle(li).borderLeftColor)).size"
        assert page.locator(".scored li").evaluate_all(colours) == 3


def test_selectors_get_a_tab_beside_the_runs(page, visit, tmp_path):
    write_run(tmp_path / "run", "rw")
    for rate in (0.001, 0.004):
        write_selector(tmp_path / str(rate), 0.6 + rate, learning_rate=rate)
    write_report(tmp_path, tmp_path / "out.html")
    visit(tmp_path / "out.html")
    page.get_by_role("button", name="Selectors").click()
    expect(page.locator(".probe td > b")).to_have_text(["59.1", "59.4"])
    expect(page.locator(".probe .interval:visible")).to_have_count(2)
    expect(page.locator(".learning")).to_contain_text("learning_rate=0.004")


def test_a_scored_pool_shows_its_curves_and_every_reply(page, visit, tmp_path):
    replies = ["The answer is 8.", "The answer is 7.", "So the answer is 7.", "No idea."]
    pool = tmp_path / "pool.jsonl"
    pool.write_text(json.dumps({"question": "Q?", "answer": "7", "replies": replies}))
    flags = ["--dataset=custom", f"--data={pool}", f"--replies={pool}", f"--out={tmp_path / 'a'}"]
    assert graphmind(["score", *flags]) == 0
    write_report(tmp_path, tmp_path / "out.html")
    visit(tmp_path / "out.html")
    expect(page.locator(".samples svg")).to_contain_text("Completion tokens per problem")
    expect(page.locator(".call .preview")).to_have_text(replies)
    expect(page.locator(".call .mark.correct")).to_have_count(2)
    expect(page.locator(".votes .vote").first).to_have_text("72 votes")

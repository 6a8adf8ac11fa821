import json

import pytest

from graphmind_jax.commands.main import run as graphmind
from graphmind_jax.report import write_report
from graphmind_jax.selector import serving
from tests.report.folders import GRAPH, write_run


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_tables_hold_the_figures_and_the_warnings(tmp_path, capsys):
    setup = {"setup": {"calls": 9, "prompt_tokens": 1000, "completion_tokens": 200}}
    write_run(tmp_path / "a", "wwwwwwrn.")
    write_run(tmp_path / "b", "rrrrrrrrr", "active_prompt", summary=setup)
    assert graphmind(["report", str(tmp_path), f"--out={tmp_path / 'out.md'}"]) == 0
    text = (tmp_path / "out.md").read_text()
    assert "| cot | 8 | 1 | 12.5 | 2.2 to 47.1 |" in text
    assert "| active_prompt | cot | 8 | 7 | 0 | +87.5 | +40.1 to +97.8 | 0.016 | 0.016 |" in text
    assert "| cot | 1.0 | 100 | 20 | 120 | 1.00 |" in text
    assert "| cot | 1 | 6 | 1 | 12.5 | no_marker 1 |" in text
    assert "active_prompt also spent 9 calls and 1,200 tokens on setup" in text
    assert "1 of 9 problems are missing (p8)" in text
    assert "1 of 9 problems are missing (p8)" in capsys.readouterr().err


def test_estimated_tokens_are_called_so(tmp_path):
    estimate = {"prompt_tokens": 30, "completion_tokens": 5, "unmetered": 1}
    unmetered = {"prompt_tokens": None, "completion_tokens": None, "estimate": estimate}
    write_report([write_run(tmp_path / "a", "rw", row=lambda i: unmetered)], tmp_path / "out.md")
    text = (tmp_path / "out.md").read_text()
    assert "| 30 | 5 | 35 |" in text and "estimates for 2 unmetered calls" in text


def test_runs_with_nothing_to_score_still_make_a_page(tmp_path):
    write_run(tmp_path / "begun", "..")
    write_run(tmp_path / "failed", "ee", "sot")
    write_run(tmp_path / "no gold", "ww", "tot", row=lambda i: {"gold": None, "correct": None})
    assert len(write_report([tmp_path], tmp_path / "out.html")) == 2
    assert "<th>Unscored</th>" in (tmp_path / "out.html").read_text()


def test_replies_scored_elsewhere_have_no_cost(tmp_path):
    (tmp_path / "data.csv").write_text("question,answer\nOne?,1\nTwo?,2\n")
    (tmp_path / "mine.jsonl").write_text('{"reply": "The answer is 1."}\n' * 2)
    flags = [f"--data={tmp_path / 'data.csv'}", f"--replies={tmp_path / 'mine.jsonl'}"]
    assert graphmind(["score", "--dataset=custom", *flags, f"--out={tmp_path / 'a'}"]) == 0
    write_report([tmp_path], tmp_path / "out.html")
    page = (tmp_path / "out.html").read_text()
    assert "<b>50.0</b>" in page and "<h2>Cost</h2>" not in page


def test_curves_come_only_from_the_selector_that_the_run_used(tmp_path, monkeypatch):
    monkeypatch.setattr(serving, "fingerprint", lambda folder: folder.name)
    selector = tmp_path / "trained"
    selector.mkdir()
    lines = [{"step": 1, "loss": 2.0}, {"step": 2, "loss": 1.0, "val_top1": 0.5}]
    (selector / "metrics.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    for used, is_drawn in (("trained", True), ("overwritten", False)):
        run = write_run(tmp_path / "runs" / used, "r", selector=str(selector), selector_hash=used)
        write_report([run], tmp_path / "out.html")
        page = (tmp_path / "out.html").read_text()
        assert ("Validation accuracy" in page) == is_drawn
        assert str(tmp_path) not in page


def test_an_export_is_private_and_rebuilds_the_same_tables(tmp_path):
    private = {
        "endpoints": ["http://secret.example/v1"],
        "selector": "/home/secret/selector",
        "selection": {"data": "secret/gsm8k", "limit": 3},
        "model": "C:\\secret\\small.gguf",
        "flags": {"extra_body": '{"proxy": "https://secret.example"}'},
        "summary": {"first_error": "secret.example failed"},
        "row": lambda index: {"gold": "secret", "error": "secret"},
        "text": "secret",
    }
    write_run(tmp_path / "runs" / "cot", "rwe", **private)
    write_run(tmp_path / "runs" / "graphmind", "rrw", "graphmind", details=GRAPH, **private)
    results = tmp_path / "results"
    for _ in range(2):  # An earlier export is replaced.
        flags = [f"--export={results}", f"--out={tmp_path / 'before.md'}"]
        assert graphmind(["report", str(tmp_path / "runs"), *flags]) == 0
    files = contents(results / "runs" / "cot")
    assert set(files) == {"run.json", "results.jsonl", "summary.json"}
    assert "secret" not in "".join(files.values())
    assert json.loads(files["run.json"])["selection"] == {"data": "gsm8k", "limit": 3}
    write_report([results], tmp_path / "after.md")
    assert (tmp_path / "after.md").read_text() == (tmp_path / "before.md").read_text()


def test_an_export_never_replaces_a_run(tmp_path, capsys):
    folder = write_run(tmp_path / "cot", "rw")
    before = contents(folder)
    assert graphmind(["report", str(folder), f"--export={tmp_path}"]) == 1
    assert "is not an export" in capsys.readouterr().err
    assert contents(folder) == before


@pytest.mark.parametrize("name", ["out.pdf", "out", "cot/results.jsonl"])
def test_an_unknown_form_is_refused(tmp_path, capsys, name):
    folder = write_run(tmp_path / "cot", "rw")
    assert graphmind(["report", str(folder), f"--out={tmp_path / name}"]) == 1
    assert "must be a file ending in .html, .md, .csv, .tex" in capsys.readouterr().err

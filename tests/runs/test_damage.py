import json

import pytest

from graphmind_jax.commands.main import run
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.runs.folder import read_run
from tests.fake_server import error
from tests.runtime.support import number_in, solver


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def keep_lines(path, count):
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:count]))


def export(lab):
    assert run(["report", str(lab.folder / "run"), f"--export={lab.folder / 'public'}"]) == 0
    return lab.folder / "public/run"


def test_a_finished_export_is_shown_and_left_as_it_is(lab, capsys):
    lab.run()
    before = contents(export(lab))
    assert "accuracy 75.0% on 12" in lab.run(out="public/run", cache="empty")
    assert "--shots was" in lab.fail("--shots=1", out="public/run")
    assert contents(lab.folder / "public/run") == before
    assert len(lab.server.requests) == 12


def test_an_unfinished_export_resumes_with_its_results_and_spending(lab):
    lab.fail("--token_budget=1000", "--concurrency=1")
    begun = read_run(export(lab)).results
    lab.run(out="public/run", cache="empty")
    resumed = read_run(lab.folder / "public/run")
    assert begun and resumed.results[: len(begun)] == begun
    assert len(lab.server.requests) == resumed.summary["paid"]["calls"] == 12


def test_an_export_retries_its_errors(lab):
    lab.server.reply = lambda body: error(400) if number_in(body) == 5 else solver(body)
    lab.fail()
    export(lab)
    lab.server.reply = solver
    assert "accuracy 75.0% on 12" in lab.run(out="public/run")


def test_score_replaces_neither_a_run_nor_an_export(lab, capsys):
    replies = lab.folder / "replies.jsonl"
    replies.write_text('{"reply": "1000"}\n' * 12)
    score = ["score", "--dataset=custom", f"--data={lab.data}", f"--replies={replies}"]
    assert run([*score, f"--out={lab.folder / 'run'}"]) == 0
    lab.run(out="paid")
    for folder in (export(lab), lab.folder / "paid"):
        before = contents(folder)
        assert run([*score, f"--out={folder}"]) == 1
        assert "choose another --out" in capsys.readouterr().err
        assert contents(folder).items() >= before.items()


@pytest.mark.parametrize("name", ["traces.jsonl", "ledger.jsonl"])
@pytest.mark.parametrize("lines", [None, 5])
def test_results_outlive_the_other_files(lab, name, lines):
    lab.run()
    before, path = (lab.read("results.jsonl"), lab.read("summary.json")), lab.folder / "run" / name
    keep_lines(path, lines) if lines else path.unlink()
    assert f"{name} lacks {12 - (lines or 0)} " in lab.run(cache="empty")
    assert (lab.read("results.jsonl"), lab.read("summary.json")) == before
    assert len(lab.server.requests) == 12


@pytest.mark.parametrize("lines", [0, 8])
def test_results_cut_at_a_line_end_are_noticed_and_nothing_more_is_lost(lab, lines):
    lab.run()
    folder, summary, traces = lab.folder / "run", lab.read("summary.json"), lab.read("traces.jsonl")
    keep_lines(folder / "results.jsonl", lines)
    with pytest.raises(GraphMindError, match=rf"results\.jsonl is damaged, with {lines} of the 12"):
        read_run(folder)
    assert "--shots was" in lab.fail("--shots=1")
    lab.server.reply = lambda body: error(401)
    assert run(lab.argv(cache="empty")) == 1
    assert (lab.read("summary.1.json"), lab.read("traces.jsonl")) == (summary, traces)
    lab.run()
    assert lab.read("summary.json")["accuracy"] == summary["accuracy"]


def test_a_cut_summary_is_named_and_made_again(lab):
    lab.run()
    before = lab.read("summary.json")
    keep_lines(lab.folder / "run/summary.json", 5)
    with pytest.raises(GraphMindError, match=r"summary\.json is damaged"):
        read_run(lab.folder / "run")
    assert "summary.json is damaged" in lab.run()
    assert lab.read("summary.json") == before


def test_a_wrong_field_is_named_and_nothing_is_changed(lab):
    lab.run()
    folder = lab.folder / "run"
    whole, (first, *rest) = contents(folder), lab.read("results.jsonl")
    manifest = lab.read("run.json")
    wrong_rows = [{"id": ["p0"]}, {"id": "alien"}, {"correct": "yes"}, {"outcome": 3}]
    wrong_rows += [{"prompt_tokens": "9"}, {"fallbacks": 1}, {"samples": [1]}, {"calls": None}]
    wrong_manifests = [{"flags": []}, {"problem_ids": 12}, {"shard": "1/2"}, {"endpoints": None}]
    damages = [("run.json", whole["run.json"][:200].decode())]
    damages += [("run.json", json.dumps(manifest | each)) for each in wrong_manifests]
    for each in wrong_rows:
        damages.append(("results.jsonl", "\n".join(map(json.dumps, [first | each, *rest]))))
    for name, text in damages:
        (folder / name).write_text(text)
        assert str(folder / name) in lab.fail()
        assert contents(folder) == whole | {name: text.encode()}
        (folder / name).write_bytes(whole[name])

"""An output replaces only a file of its own kind.

released/ has what the first release wrote; its pages are cut off after their titles.
"""

import shutil
from pathlib import Path

import pytest

from graphmind_jax.commands.main import run as graphmind
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.judge.manifest import SHIPPED
from graphmind_jax.report import export_runs, write_report, write_solution
from tests.report.folders import trace, write_run

RELEASED = Path(__file__).parent / "released"


def released(name):
    return (RELEASED / name).read_bytes()


def solve_into(path):
    write_solution(trace("q"), path, method="cot", model="fake", answer="7")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("quiz.csv", b"question,answer\nOne?,1\n"),
        ("QUIZ.CSV", "question,answer\n".encode("utf-16")),
        ("seats.csv", b"Table,Run,name\n1,2,Li\n"),
        ("sweep.csv", b"Table,Method,Model,Source,gsm8k\nAccuracy (%),cot,m,ours,50.0\n"),
        ("notes.md", b"### Notes\n\n| Run | Thought |\n| --- | --- |\n"),
        ("draft.md", released("report.md") + b"\n## Discussion\n\nMy own words.\n"),
        ("paper.tex", b"\\documentclass{article}\n" + released("report.tex")),
        ("results.tex", released("report.tex") + b"\\section{Discussion}\n"),
        ("index.html", b"<!doctype html>\n<title>GraphMind report</title>"),
        ("solved.html", released("solution.html")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_report_leaves_any_other_file_alone(tmp_path, capsys, name, content):
    folder, out = write_run(tmp_path / "cot", "rw"), tmp_path / name
    out.write_bytes(content)
    assert graphmind(["report", str(folder), f"--out={out}", f"--export={tmp_path / 'e'}"]) == 1
    assert f"{name} exists and is not a report" in capsys.readouterr().err
    assert out.read_bytes() == content and not (tmp_path / "e").exists()


@pytest.mark.parametrize("name", ["report.md", "report.csv", "report.tex", "report.html"])
def test_a_report_replaces_the_first_releases_and_its_own(tmp_path, name):
    out = shutil.copy(RELEASED / name, tmp_path)
    for method in ("-first", "second"):
        run = write_run(tmp_path / method, "rw.", method, dataset=f"- {method}", row=no_tokens)
        write_report(str(run), str(out))
        assert method in Path(out).read_text()


def no_tokens(index):
    estimate = {"prompt_tokens": 0, "completion_tokens": 0, "unmetered": 1}
    return {"prompt_tokens": None, "completion_tokens": None, "estimate": estimate}


def test_a_solution_replaces_only_a_solution_or_an_empty_file(tmp_path):
    out = tmp_path / "page.html"
    for content in (b"", released("solution.html")):
        out.write_bytes(content)
        for _ in range(2):
            solve_into(str(out))
        assert "Answer: 7" in out.read_text()
    for content in (b"question,answer\n", released("report.html")):
        out.write_bytes(content)
        with pytest.raises(GraphMindError, match="choose another --html"):
            solve_into(out)
        assert out.read_bytes() == content


def test_an_export_replaces_no_file_and_no_export_that_became_a_run(tmp_path):
    run = write_run(tmp_path / "runs" / "cot", "rw")
    (tmp_path / "quiz.csv").write_text("question\n")
    with pytest.raises(GraphMindError, match="is a file, not a folder"):
        export_runs([run], tmp_path / "quiz.csv")
    (exported,) = export_runs([str(run)], str(tmp_path / "results"))
    shutil.copy(run / "traces.jsonl", exported)
    with pytest.raises(GraphMindError, match="is not an export"):
        export_runs([run], tmp_path / "results")


@pytest.mark.parametrize("suffix", [".md", ".csv", ".tex", ".html"])
def test_a_report_of_a_judge_alone_replaces_its_own(tmp_path, suffix):
    out = tmp_path / f"judge{suffix}"
    for _ in range(2):
        write_report([SHIPPED], out)
    assert "Best epoch" in out.read_text()

"""`compare`, which the command and the front door share."""

import json
import shutil

import pytest

from graphmind_jax import compare
from graphmind_jax.commands.main import run as graphmind
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.report import plots
from graphmind_jax.selector import SHIPPED
from tests.report.folders import samples, write_run, write_selector


def test_the_record_holds_the_figures_and_nothing_is_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_run(tmp_path / "a", "wwwwwwrn")
    write_run(tmp_path / "b", "rrrrrrrr", "sot", summary={"money": 0.004, "n": 8})
    found = compare(["a", tmp_path / "b"])
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "b"]
    assert [(r.label, r.accuracy, r.tokens, r.money) for r in found.runs] == [
        ("cot", 0.125, 120, None),
        ("sot", 1.0, 120, 0.0005),
    ]
    (pair,) = found.pairs
    assert (pair.first, pair.difference, pair.p) == ("sot", 0.875, pytest.approx(2 / 2**7))
    assert "| sot | 1.0 | 100 | 20 | 120 | 1.00 | 0.50 | 0.0040 |" in str(found)
    assert found.to_frame().set_index("label").correct.to_dict() == {"cot": 1, "sot": 8}
    assert list(found.to_frame("pairs").second) == ["cot"]
    assert found.to_frame("groups").accuracy.empty


def test_groups_come_from_whichever_run_has_the_column(tmp_path, capsys):
    grades = ["10", "9", "10", ""]
    write_run(tmp_path / "a", "rwwr", row=lambda i: {"columns": {"grade": grades[i]}})
    write_run(tmp_path / "b", "rerw", "sot")
    found = compare(tmp_path, group_by="grade")
    assert [(g.value, g.label, g.correct, g.n) for g in found.groups] == [
        ("9", "cot", 0, 1),
        ("10", "cot", 1, 2),
        ("10", "sot", 2, 2),
        ("(blank)", "cot", 1, 1),
        ("(blank)", "sot", 0, 1),
    ]
    out = tmp_path / "out.md"
    assert graphmind(["report", str(tmp_path), "--group_by=grade", f"--out={out}"]) == 0
    assert "| 10 | cot | 2 | 1 | 50.0 | 9.5 to 90.5 |" in out.read_text()
    with pytest.raises(GraphMindError, match="not a column of these runs: theirs are grade"):
        compare(tmp_path, group_by="Grad")


def test_selectors_are_named_by_what_differs(tmp_path):
    write_selector(tmp_path / "a", 0.61, layer="my_pkg:MyLayer")
    write_selector(tmp_path / "b", None, layer="rgcn")
    for _ in range(2):
        found = compare(tmp_path, out=str(tmp_path / "out.md"))
    assert "| layer=my_pkg:MyLayer | 400 | 60.0 | 56.0 to 64.0 |  |  | 61.0 | 57.0 to" in str(found)
    assert "Top 1: how often" in str(found) and "Same effect: how often" in str(found)
    assert "Premises" not in str(found)
    assert "has not been probed" in str(found)
    assert list(found.to_frame().label) == ["layer=my_pkg:MyLayer", "layer=rgcn"]

    shutil.copytree(SHIPPED, tmp_path / "retrained")
    shutil.copy(tmp_path / "a" / "probe.json", tmp_path / "retrained")
    assert compare(tmp_path / "retrained").selectors[0].next_op_accuracy is None

    (tmp_path / "a" / "probe.json").write_text(json.dumps({"version": 1})[:-3])
    with pytest.raises(GraphMindError, match=r"probe\.json"):
        compare(tmp_path)


def test_a_pools_curves_are_drawn_and_survive_an_export(tmp_path, monkeypatch):
    drawn = []
    monkeypatch.setattr(plots, "sample_curves", drawn.extend)
    write_run(tmp_path / "runs" / "single", "rw")
    write_run(tmp_path / "runs" / "pool", "rw", "cot_sc", row=lambda i: samples(("778", "899")[i]))
    found = compare(tmp_path / "runs", out=tmp_path / "out.html", export=tmp_path / "results")
    pool, single = drawn
    assert pool.vote == pytest.approx((1 / 3, 1 / 3, 1 / 2))
    assert pool.passes == pytest.approx((1 / 3, 1 / 2, 1 / 2))
    assert (pool.samples, pool.tokens, single.vote, single.tokens) == (3, 20, (), 20)
    assert "| cot_sc | 3.0 | 33.3 | 50.0 | 50.0 | 50.0 | 3 |" in str(found)
    assert str(compare(tmp_path / "results")) == str(found)

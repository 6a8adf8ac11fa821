import json

import pytest

from graphmind_jax.commands.main import run as graphmind
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.report.merging import load_runs
from tests.fake_server import FakeServer
from tests.report.folders import shard, write_run


def test_real_shards_give_the_tables_of_an_unsplit_run(tmp_path):
    data = tmp_path / "sums.csv"
    data.write_text("question,answer\n" + "".join(f"Name {n} mod 3.,{n % 3}\n" for n in range(9)))
    with FakeServer() as server:
        flags = ["eval", "--method=cot", "--dataset=custom", f"--data={data}"]
        flags += [f"--base_url={server.url}", "--model=fake", f"--cache_dir={tmp_path / 'cache'}"]
        assert graphmind([*flags, f"--out={tmp_path / 'whole'}"]) == 0
        for index in (0, 1):
            out = tmp_path / "split" / str(index)
            assert graphmind([*flags, f"--shard={index}/2", f"--out={out}"]) == 0
    for name in ("whole", "split"):
        assert graphmind(["report", str(tmp_path / name), f"--out={tmp_path / name}.md"]) == 0
    text = (tmp_path / "whole.md").read_text()
    assert "| cot | 9 | 3 | 33.3 | 12.1 to 64.6 |" in text
    assert (tmp_path / "split.md").read_text() == text


def test_shards_join_in_input_order(tmp_path):
    odd = write_run(tmp_path / "odd", ".w.r", shard=shard(1, 2))
    even = write_run(tmp_path / "even", "r.r.", shard=shard(0, 2))
    (run,) = load_runs([odd, even])
    assert list(run.rows) == ["p0", "p1", "p2", "p3"]
    assert (run.accuracy, run.tokens, list(run.flaws())) == (0.75, 120, [])


def test_missing_problems_and_shards_are_named(tmp_path):
    write_run(tmp_path / "a", "r..r..", shard=shard(0, 3))
    write_run(tmp_path / "b", "..w...", shard=shard(2, 3))
    (run,) = load_runs([tmp_path])
    assert list(run.flaws()) == ["3 of 6 problems are missing (p1, p4, p5); shards not given: 1/3"]


def test_duplicates_count_once_and_an_answer_beats_an_error(tmp_path):
    write_run(tmp_path / "a", "r.e.", shard=shard(0, 2), text="first")
    write_run(tmp_path / "b", "w.r.", shard=shard(0, 2), text="second")
    write_run(tmp_path / "c", ".w.w", shard=shard(1, 2), text="third")
    (run,) = load_runs([tmp_path])
    assert run.verdicts == {"p0": True, "p1": False, "p2": True, "p3": False}
    (flaw,) = run.flaws()
    assert "duplicate" in flaw and "(p0, p2)" in flaw and "differ for 1 of them" in flaw
    sources = sorted((trace["id"], trace["question"]) for trace in run.traces())
    assert sources == [("p0", "first"), ("p1", "third"), ("p2", "second"), ("p3", "third")]


@pytest.mark.parametrize(
    "change",
    [{"flags": {"shots": 1}}, {"model_id": "b"}, {"data_hash": "b"}, {"selector_hash": "b"}],
)
def test_shards_of_different_runs_stay_apart(tmp_path, change):
    write_run(tmp_path / "a", "r.", shard=shard(0, 2))
    write_run(tmp_path / "b", ".r", shard=shard(1, 2), **change)
    assert [len(list(run.flaws())) for run in load_runs([tmp_path])] == [1, 1]


def test_a_folder_named_twice_is_read_once(tmp_path):
    folder = write_run(tmp_path / "a", "rw")
    assert len(load_runs([folder, tmp_path, folder / ".." / "a"])) == 1


def test_an_error_is_not_a_wrong_answer(tmp_path):
    (run,) = load_runs([write_run(tmp_path / "a", "rnee")])
    assert run.accuracy == 0.5
    assert "error are left out (p2, p3)" in next(run.flaws())


@pytest.mark.parametrize(
    ("metric", "expected"),
    [
        ("execution_accuracy", (3 * 1 / 3 + 2 * 0.5) / 5),
        ("task_mean_accuracy", (3 / 4 + 0) / 2),
        ("balanced_accuracy", ((1 + 0) / 2 + 0) / 2),
    ],
)
def test_official_metrics_are_of_the_whole_run(tmp_path, metric, expected):
    def row(index):
        return {"task": "aaaab"[index], "gold": ["Yes", "Yes", "Yes", "No", "No"][index]}

    for index, (letters, value) in enumerate([("r.r.w", 1 / 3), (".r.w.", 0.5)]):
        summary = {"official_metric": metric, metric: value}
        write_run(tmp_path / str(index), letters, row=row, shard=shard(index, 2), summary=summary)
    assert load_runs([tmp_path])[0].official == (metric, pytest.approx(expected))


def test_bad_folders_are_refused_by_name(tmp_path):
    for folders, message in [
        ([], "at least one run folder"),
        ([tmp_path / "absent"], "absent does not exist"),
        ([tmp_path], "holds no run"),
    ]:
        with pytest.raises(GraphMindError, match=message):
            load_runs(folders)
    with pytest.raises(GraphMindError, match="'p0' has no valid 'correct'"):
        load_runs([write_run(tmp_path / "a", "r", row=lambda index: {"correct": "yes"})])
    with pytest.raises(GraphMindError, match="'p0' has no valid cost"):
        load_runs([write_run(tmp_path / "b", "r", row=lambda index: {"prompt_tokens": None})])
    (tmp_path / "a" / "run.json").write_text(json.dumps({"version": 1}))
    with pytest.raises(GraphMindError, match="names no method"):
        load_runs([tmp_path / "a"])

import gzip
import itertools
import json

import pytest

from graphmind_jax.commands.main import run
from graphmind_jax.commands.score import score
from graphmind_jax.runs.folder import read_run
from graphmind_jax.runs.samples import sample_figures
from tests.fake_server import completion
from tests.runtime.support import number_in, write_problems

FIGURES = ("accuracy", "mean_accuracy", "majority_accuracy", "pass_at_k", "majority_at_k")


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.fixture
def scored(tmp_path, capsys):
    """Scores rows against the sums p0, p1 and p2. Returns the summary, or else the error."""
    data, path = write_problems(tmp_path / "sums.jsonl", range(3)), tmp_path / "replies.jsonl"

    def scored(rows, *flags):
        path.write_text(lines(rows))
        argv = ["score", "--dataset=custom", f"--data={data}", f"--replies={path}", *flags]
        failed = run([*argv, f"--out={tmp_path / 'run'}"])
        return capsys.readouterr().err if failed else read_run(tmp_path / "run").summary

    return scored


def right(*numbers):
    return [{"id": f"p{n}", "reply": f"#### {1000 + n}"} for n in numbers]


def test_replies_are_matched_by_id(scored):
    summary = scored(right(2, 0, 1))
    assert summary["accuracy"] == 1
    assert "pass_at_k" not in summary


def test_ids_that_lost_their_zeros_are_not_matched_by_order(scored, tmp_path):
    (tmp_path / "a.csv").write_text("id,question,answer\n02,1+1?,2\n01,2+2?,4\n")
    rows = [{"id": 1, "reply": "4"}, {"id": 2, "reply": "2"}]
    assert "unknown ids '1', '2'" in scored(rows, f"--data={tmp_path / 'a.csv'}")


@pytest.mark.parametrize("ids", [["p0", "p1", "p2"], [None] * 3, [0, 1, 2], [1, 2, 3]])
@pytest.mark.parametrize("limit", [1, 3])
def test_replies_may_cover_more_than_the_sample(scored, ids, limit):
    rows = [row | {"id": name} for row, name in zip(right(0, 1, 2), ids, strict=True)]
    summary = scored(rows, f"--limit={limit}")
    assert (summary["n"], summary["accuracy"]) == (limit, 1)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (right(0, 2), "is missing the id 'p1'"),
        (right(0, 1, 2, 7), "has the unknown id 'p7'"),
        (right(0, 8, 9), "unknown ids 'p8', 'p9' and is missing the ids 'p1', 'p2'"),
        ([{"id": f"p{n}", "replies": ["1"]} for n in (0, 1, 2, 1)], "repeats the id 'p1'"),
        ([*right(0, 1), {"reply": "3"}], "row 3 has no id"),
        ([{"id": n, "reply": "1"} for n in (1, 0, 2)], "unknown ids '1', '0', '2'"),
        ([{"replies": "one"}], "line 1: 'replies' must be a list"),
        ([{"replies": [{"text": "one"}]}], "not a list or an object"),
        ([{"replies": ["a"], "reply": "b"}], "not both"),
        ([{"replies": ["a"], "finishes": []}], "a value for each reply"),
        ([{"replies": ["a"], "finishes": ["bored"]}], "must be one of stop"),
        ([{"replies": ["a"], "reply_tokens": ["9"]}], "a whole number"),
    ],
)
def test_a_fault_in_the_replies_is_named_and_costs_no_earlier_scoring(
    scored, tmp_path, rows, cause
):
    before = scored(right(0, 1, 2))
    assert cause in scored(rows)
    assert read_run(tmp_path / "run").summary == before


def test_a_ragged_pool(scored):
    summary = scored(
        [{"replies": ["#### 5", "#### 1000", None]}, {"reply": "1001"}, {"replies": []}]
    )
    assert summary["accuracy"] == pytest.approx(1 / 3)  # The tie goes to the first.
    assert summary["majority_accuracy"] == pytest.approx(1.5 / 3)
    assert summary["pass_at_k"] == pytest.approx({"1": 4 / 9, "2": 5 / 9, "3": 6 / 9})


def test_one_compressed_file_serves_as_data_and_replies(tmp_path):
    rows = [
        {"id": f"x{n}", "question": f"{n}?", "answer": f"#### {n}", "replies": [f"#### {n}", "no"]}
        for n in range(40)
    ]
    path = tmp_path / "pool.jsonl.gz"
    path.write_bytes(gzip.compress(lines(rows).encode()))
    for place, selection in enumerate(({}, {"limit": 5}, {"split": "validation"})):
        summary = score(replies=path, data=path, out=tmp_path / f"run{place}", **selection)
        assert (summary["model"], summary["pass_at_k"]) == ("pool", {"1": 0.5, "2": 1})


@pytest.mark.parametrize(
    "replies",
    [
        ["1000", "7"],
        [("1000", "1000"), ["7"]],
        {"p1": "7", "p0": ["1000"]},
        [{"reply": 1000}, None],
    ],
)
def test_replies_in_memory(tmp_path, replies):
    data = write_problems(tmp_path / "sums.jsonl", range(2))
    assert score(replies=replies, data=data)["accuracy"] == 0.5


def test_a_published_pool_scores_as_tabled(shared, tmp_path):
    path = str(shared / "data/pools/six_models_svamp.jsonl.gz")
    summary = score(replies=path, data=path)
    figures = summary["mean_accuracy"], summary["majority_accuracy"], summary["pass_at_k"]["6"]
    assert figures == pytest.approx((0.742, 0.879, 0.974), abs=0.005)


@pytest.mark.parametrize("flags", [["--method=cot_sc", "--samples=3"], ["--method=cot"]])
def test_a_run_exports_as_a_pool_that_scores_as_the_run_did(lab, flags):
    turns = itertools.count()

    def reply(body):
        gold, turn = 1000 + number_in(body), next(turns) % 4
        if turn == 3:  # Its last number is the right one, but it was cut short.
            return completion(f"So far we have {gold}", "length")
        return f"The answer is {gold + turn // 2}."

    lab.server.reply = reply
    lab.run(*flags)
    pool, summary = lab.folder / "pool.jsonl.gz", lab.read("summary.json")
    export = ["report", str(lab.folder / "run"), f"--pool={pool}", f"--export={lab.folder / 'x'}"]
    assert run(export) == 0
    first = pool.read_bytes()
    assert run(export) == 0
    assert pool.read_bytes() == first
    text = gzip.decompress(first).decode()
    assert "What is" not in text
    tokens = sum(sum(json.loads(line)["reply_tokens"]) for line in text.splitlines())
    assert tokens == summary["completion_tokens"]
    again = score(replies=pool, data=lab.data)
    assert all(again[name] == summary[name] for name in FIGURES if name in summary)
    exported = sample_figures(read_run(lab.folder / "x/run").results)
    assert exported.get("pass_at_k") == summary.get("pass_at_k")
    assert ("pass_at_k" in summary) == ("--method=cot_sc" in flags)


def test_a_pool_replaces_only_what_it_holds_again(lab, capsys):
    lab.run()
    lab.run("--limit=3", out="few")
    pool = lab.folder / "pool.jsonl"
    assert run(["report", str(lab.folder / "run"), f"--pool={pool}"]) == 0
    for target, cause in ((pool, "that these runs lack"), (lab.data, "is not an exported pool")):
        before = target.read_bytes()
        assert run(["report", str(lab.folder / "few"), f"--pool={target}"]) == 1
        assert cause in capsys.readouterr().err
        assert target.read_bytes() == before

import json
import shutil

import pytest

import graphmind_jax as gm
from experiments.benchmarks.sot_results import RESOLUTIONS, ResultsConfig, compare
from graphmind_jax.core.errors import GraphMindError
from tests.fake_server import FakeServer, last_message


def test_the_checks_are_compared_on_one_runs_resolutions_and_on_its_export(tmp_path):
    rows = [
        {"question": f"Li has {n} pens and buys 3. How many has he?", "answer": f"#### {n + 3}"}
        for n in (10, 20)
    ]
    (tmp_path / "gsm8k").mkdir()
    (tmp_path / "gsm8k/test.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    slips = ["10 + 3 = 14.\nThe answer is 14.", "So 10 + 3 = 14.\nThe answer is 14."]
    solutions = iter([*slips, "10 + 3 = 13.\nThe answer is 13."] * 2)

    def reply(body):
        if "response_format" in body:
            return '{"exact": [true, false, false], "best": 1}'
        return next(solutions) if last_message(body).startswith("Solve it") else "The answer is 13."

    with FakeServer(reply) as server:
        flags = {"model": "fake", "base_url": server.url, "cache_dir": tmp_path / "cache"}
        flags |= {"dataset": "gsm8k", "data": tmp_path / "gsm8k", "concurrency": 1}
        for method in ("cot", "sot"):
            gm.evaluate(method=method, out=tmp_path / "runs" / method, **flags)

    def figures(folder):
        return compare(ResultsConfig((str(tmp_path / folder),), str(tmp_path), chains=""))["pooled"]

    found = figures("runs")
    right = [found[name]["correct"]["count"] for name in ("cot", "sot", "check_vote")]
    assert (*right, found["check_arithmetic"]["correct"]["count"]) == (1, 0, 0, 1)
    assert found["sot"]["over_cot"]["points"] == -50
    errors = [found["check_llm"][name] for name in ("accepts_wrong", "rejects_right")]
    assert [(each["count"], each["n"]) for each in errors] == [(2, 5), (1, 1)]

    gm.compare(tmp_path / "runs", export=tmp_path / "public")
    with pytest.raises(GraphMindError, match=RESOLUTIONS):
        figures("public")
    shutil.copy(tmp_path / "runs/sot" / RESOLUTIONS, tmp_path / "public/runs/sot")
    assert figures("public") == found

"""`eval` with the shipped judge."""

import shutil

import pytest

from graphmind_jax import judge
from graphmind_jax.gnn.storage import weights_path

QUESTION = "Li buys 6 pens at $3 each. He pays $50. How much change does he get?"
RIGHT = "The pens cost 6 * 3 = 18 dollars.\nHe gets 50 - 18 = 32 dollars.\nThe answer is 32."
WRONG = "The pens cost 6 * 3 = 21 dollars.\nHe gets 77 + 21 = 90 dollars.\nThe answer is 90."


@pytest.fixture
def lab(lab):
    lab.data.write_text(f'{{"question": "{QUESTION}", "answer": "32"}}\n')
    replies = iter([WRONG, *[RIGHT] * 7])
    lab.server.reply = lambda body: next(replies)
    return lab


@pytest.mark.parametrize("concurrency", [1, 17])  # Above 16, the judge has its own process.
def test_the_judge_rejects_a_first_chain_and_chooses_the_second(lab, concurrency):
    lab.run("--method=graphmind_judge", "--max_samples=2", f"--concurrency={concurrency}")
    assert lab.read("results.jsonl")[0]["prediction"] == "32"
    wrong, right = lab.read("traces.jsonl")[0]["details"]["judged"]
    assert wrong["score"] < right["score"] / 10
    assert lab.read("run.json")["judge_hash"] == judge.fingerprint("shipped")


def test_a_busy_run_refuses_damaged_weights_before_any_call(lab):
    folder = shutil.copytree(judge.SHIPPED, lab.folder / "judge")
    weights_path(folder).write_bytes(b"cut")
    flags = "--method=graphmind_judge", f"--judge={folder}", "--concurrency=17"
    assert "weights.npz" in lab.fail(*flags)
    assert not lab.server.requests


def test_a_run_does_not_resume_with_other_weights(lab):
    folder = shutil.copytree(judge.SHIPPED, lab.folder / "judge")
    flags = "--method=graphmind_judge", "--max_samples=1", f"--judge={folder}"
    lab.run(*flags)
    weights_path(folder).write_bytes(b"other weights")
    assert "the judge changed" in lab.fail(*flags)


@pytest.mark.parametrize("method", ["graphmind_judge", "sot", "graphmind_sot"])
def test_a_folder_that_is_no_judge_is_refused_before_any_call(lab, method):
    selector = ["--selector=shipped"] * (method == "graphmind_sot")
    assert "is not a judge" in lab.fail(f"--method={method}", f"--judge={lab.folder}", *selector)
    assert not lab.server.requests

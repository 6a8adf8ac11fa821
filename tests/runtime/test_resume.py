import contextlib
import json
import signal
import sqlite3
import subprocess
import sys
import threading

import pytest

from graphmind_jax.llm.cache import ReplyCache
from graphmind_jax.llm.calls import Served
from graphmind_jax.report import export_runs
from tests.fake_server import FakeServer
from tests.runtime.support import number_in, solver, wait_until, write_problems

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")


@contextlib.contextmanager
def stalled_run(lab, *flags):
    """`eval` in another process, with three requests in flight after six problems."""
    release = threading.Event()
    lab.server.reply = lambda body: solver(body) if number_in(body) < 6 else str(release.wait(120))
    command = [sys.executable, "-m", "graphmind_jax", *lab.argv("--concurrency=3", *flags)]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            wait_until(lambda: len(lab.server.requests) == 9)
            yield process
        finally:
            process.kill()
            release.set()
    lab.server.reply = solver


@posix_only
@pytest.mark.parametrize("signal_name", ["SIGINT", "SIGKILL"])
def test_after_a_signal_only_calls_in_flight_are_paid_again(lab, signal_name):
    with stalled_run(lab) as process:
        process.send_signal(getattr(signal, signal_name))
        printed = process.communicate(timeout=60)[1]
    if signal_name == "SIGINT":
        assert process.returncode == 130
        assert printed.strip().splitlines()[-1].endswith("the same command resumes")
        assert "Traceback" not in printed
        assert not lab.read("summary.json")["complete"]
    lab.run()
    assert len(lab.server.requests) == 12 + 3
    assert lab.read("summary.json")["paid"]["calls"] == 12
    assert lab.outputs() == lab.clean()


@posix_only
def test_two_processes_share_a_cache_but_not_a_folder(lab):
    with stalled_run(lab):
        assert "another process is writing" in lab.fail()
        lab.server.reply = solver
        lab.run(out="beside")
    assert len(lab.server.requests) == 9 + 6


@posix_only
def test_a_full_disk_loses_nothing(lab):
    """A limit on the size of files makes the system refuse a write halfway."""
    import resource

    flags = ("--method=cot_sc", "--concurrency=1")
    script = (
        "import resource, sys; from graphmind_jax.commands.main import run;"
        f"resource.setrlimit({resource.RLIMIT_FSIZE}, (150_000, 150_000));"
        "status = run(sys.argv[1:]); assert 'jax' not in sys.modules; sys.exit(status)"
    )
    command = [sys.executable, "-B", "-c", script, *lab.argv(*flags)]
    stopped = subprocess.run(command, capture_output=True, text=True, check=False)
    assert stopped.returncode == 1
    assert "Traceback" not in stopped.stderr
    assert "disk full" in stopped.stderr
    assert 5 < len(lab.server.requests) < 60
    lab.run(*flags)
    assert len(lab.server.requests) <= 60 + 1
    assert lab.outputs() == lab.clean(*flags)


def test_a_cut_anywhere_in_the_results_is_mended_from_the_cache(lab):
    lab.run()
    whole = lab.outputs()
    for name in ("results.jsonl", "ledger.jsonl"):
        path = lab.folder / "run" / name
        content = path.read_bytes()
        for damaged in (b"", content[:-1], content[:-9], content[:700], content + b'{"id": "p\0\0'):
            path.write_bytes(damaged)
            lab.run()
            assert lab.outputs() == whole
    assert len(lab.server.requests) == 12


def test_a_finished_run_needs_neither_server_nor_cache(lab):
    with FakeServer(solver) as server:
        lab.server = server
        lab.run()
    first = lab.outputs(), lab.read("summary.json")
    lab.run(cache="empty")
    assert (lab.outputs(), lab.read("summary.json")) == first
    assert not (lab.folder / "empty").exists()


@pytest.mark.parametrize(
    ("flag", "named"),
    [
        ("--shots=1", "--shots was 3, now 1"),
        ("--seed=4", "--seed was 0, now 4"),
        ("--model=other", "--model was fake, now other"),
        ("--method=cot_sc", "--method was cot, now cot_sc"),
        ("--max_tokens=9", "--max_tokens was unset, now 9"),
        ("--limit=5", "--limit was unset, now 5"),
        ("--shard=1/2", "--shard was unset, now 1/2"),
    ],
)
def test_a_change_that_would_alter_results_is_refused_by_name(lab, flag, named):
    lab.run("--shots=3")
    before = lab.outputs()
    assert named in lab.fail("--shots=3", flag)
    assert lab.outputs() == before


def test_changed_data_is_refused_but_moved_data_is_not(lab):
    lab.run()
    lab.data = write_problems(lab.folder / "moved.jsonl", range(12))
    lab.run("--concurrency=2", "--timeout=9", "--limit=99")
    lab.data = write_problems(lab.folder / "sums.jsonl", range(1, 13))
    assert "the data (its problems, answers or proofs) changed" in lab.fail()


def test_gold_steps_join_a_finished_run_and_reach_no_prompt_or_export(lab):
    rules = {"theorems": [{"id": "r", "statement": "Sums commute."}]}
    rows = [json.loads(line) | rules for line in lab.data.read_text().splitlines()]
    proof = {"steps": [{"theorem": "r", "uses": [], "text": "A secret."}]}
    for added in ({}, proof):
        lab.data.write_text("".join(json.dumps(row | added) + "\n" for row in rows))
        lab.run()
    assert lab.read("results.jsonl")[0]["proof"] == proof["steps"]
    lab.run(out="fresh")
    trace = lab.read("traces.jsonl", "fresh")[0]
    assert trace["theorems"] == rules["theorems"] and "Sums commute." in str(trace["calls"])
    export_runs(lab.folder / "run", lab.folder / "copy")
    exported = lab.read("results.jsonl", "copy/run")
    assert exported[0]["proof_steps"] == 1 and "secret" not in str([trace, exported])


def test_a_run_moves_to_another_address_with_a_note(lab):
    lab.fail("--token_budget=1")
    first = lab.server.url
    with FakeServer(solver) as lab.server:
        assert f"came from {first}" in lab.run()
    assert lab.read("run.json")["endpoints"] == [first, lab.server.url]


def test_a_folder_of_other_results_is_left_alone(lab):
    (lab.folder / "run").mkdir()
    (lab.folder / "run" / "summary.json").write_text("{}")
    assert "no run.json" in lab.fail()
    assert lab.read("summary.json") == {}


def test_a_token_budget_stops_within_one_call_and_spans_resumes(lab):
    def spent():
        return lab.server.usage["prompt_tokens"] + lab.server.usage["completion_tokens"]

    assert "--token_budget=1000 is used up" in lab.fail("--token_budget=1000")
    calls = len(lab.server.requests)
    assert 1000 <= spent() < 1000 + spent() / calls + 1
    lab.fail("--token_budget=1000")
    assert len(lab.server.requests) == calls
    lab.run("--token_budget=100000")
    assert len(lab.server.requests) == 12
    assert lab.outputs() == lab.clean()


def test_a_money_budget_uses_the_given_prices(lab):
    prices = ("--prompt_price=0", "--completion_price=100000")  # 0.5 for a reply of five tokens.
    assert "--money_budget=2 is used up" in lab.fail(*prices, "--money_budget=2")
    assert lab.read("summary.json")["paid"]["money"] == 2
    assert "--prompt_price" in lab.fail("--money_budget=2")


def test_the_first_reply_stored_is_the_one_that_everyone_gets(tmp_path):
    with (
        contextlib.closing(ReplyCache(tmp_path)) as one,
        contextlib.closing(ReplyCache(tmp_path)) as other,
    ):
        first = one.put("key", Served("first", "stop", notes=("thinking",)))
        assert other.put("key", Served("second", "stop")) == first


def test_a_damaged_or_newer_cache_is_explained(lab):
    path = lab.folder / "cache" / "replies.sqlite"
    path.parent.mkdir()
    with contextlib.closing(sqlite3.connect(path)) as newer:
        newer.execute("PRAGMA user_version = 99")
    assert "upgrade graphmind" in lab.fail()
    path.write_text("Not a database. " * 20)
    assert "move it away" in lab.fail()


def test_a_setup_is_paid_once_and_stands_on_another_server_with_another_cache(lab):
    train = write_problems(lab.folder / "solved.jsonl", range(20, 32))
    flags = ("--method=active_prompt", f"--train_data={train}", "--active_samples=2", "--limit=3")
    lab.fail(*flags, "--token_budget=1000", "--concurrency=1", cache="first")
    assert lab.server.requests
    lab.run(*flags, cache="second")
    samples = sum(body.get("n", 1) for body in lab.server.requests)
    # The budget stopped between one question's two samples, and only the lost cache had the first.
    assert samples == lab.read("summary.json")["setup"]["calls"] + 3 + 1
    results = lab.folder / "run/results.jsonl"
    results.write_text("".join(results.read_text().splitlines(keepends=True)[:2]))
    with FakeServer(lambda body: f"The answer is {body['seed']}.") as other:
        lab.run(*flags, f"--base_url={other.url}", cache="third")
    assert len(other.requests) == 1
    first, _, last = (trace["details"]["exemplars"] for trace in lab.read("traces.jsonl"))
    assert first and first == last

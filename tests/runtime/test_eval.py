import json
import sys

import pytest

from graphmind_jax.commands import evaluate as command
from graphmind_jax.commands.evaluate.dry_run import estimate
from graphmind_jax.commands.evaluate.plan import plan_job
from graphmind_jax.commands.flags import Flags
from graphmind_jax.commands.main import run
from graphmind_jax.core.tokens import estimate_tokens
from graphmind_jax.data import DataConfig, is_validation, load
from graphmind_jax.embedding import encoders
from graphmind_jax.methods import registry
from graphmind_jax.runs.folder import read_run
from graphmind_jax.runs.summary import wilson
from graphmind_jax.system import progress
from tests.fake_server import Response, completion
from tests.runtime.support import write_problems

TUTORED = "--method=tests.runtime.support:TUTORED"


def test_a_run_folder_holds_the_contract(lab):
    assert "accuracy 75.0% on 12 problems" in lab.run()
    summary, folder = lab.read("summary.json"), read_run(lab.folder / "run")
    assert (summary["n"], summary["accuracy"], summary["avg_paths"]) == (12, 0.75, 1)
    assert summary["ci95"] == list(wilson(9, 12))
    assert {name: summary[name] for name in lab.server.usage} == lab.server.usage
    assert list(folder.results) == lab.read("results.jsonl")
    assert [row["id"] for row in folder.results] == [f"p{n}" for n in range(12)]
    verdict = [folder.results[3][key] for key in ("gold", "prediction", "correct", "outcome")]
    assert verdict == ["1003", "1004", False, "answered"]
    (call,) = list(folder.traces())[3]["calls"]
    assert call["messages"] in [body["messages"] for body in lab.server.requests]
    assert call["reply"] == "The answer is 1004."
    assert "shots" in folder.manifest["flags"]
    assert "betti" not in folder.manifest["flags"]


def test_the_cost_is_the_same_from_the_cache(lab):
    lab.run("--method=sot")
    calls = len(lab.server.requests)
    lab.run("--method=sot", out="again")
    assert len(lab.server.requests) == calls
    assert lab.outputs("again") == lab.outputs()
    summary = lab.read("summary.json", "again")
    assert summary["paid"]["calls"] == 0
    assert summary["fallback_rate"] == 1  # The scripted model answers no stage properly.
    names = [name for row in lab.read("results.jsonl") for name in row["fallbacks"]]
    assert summary["fallbacks"] == {name: names.count(name) for name in names}


@pytest.mark.parametrize(
    ("correct", "n", "interval"),
    [(0, 10, (0, 0.2775)), (10, 10, (0.7225, 1)), (42, 100, (0.3280, 0.5179)), (0, 0, (0, 1))],
)
def test_wilson_intervals(correct, n, interval):
    assert wilson(correct, n) == pytest.approx(interval, abs=1e-4)


def test_questions_without_answers_are_answered_but_not_scored(lab):
    lab.data.write_text('{"question": "What is 5 plus 1000?"}\n')
    assert "none with a gold answer" in lab.run()
    (row,), summary = lab.read("results.jsonl"), lab.read("summary.json")
    assert (row["prediction"], row["correct"]) == ("1005", None)
    assert (summary["n"], summary["accuracy"], summary["complete"]) == (1, None, True)


@pytest.mark.parametrize("first", [0, 1])
def test_shards_make_up_the_whole(lab, first):
    lab.run()
    rows = []
    for index in range(first, first + 5):
        lab.run(f"--shard={index}/5", out=f"shard{index}")
        rows += lab.read("results.jsonl", f"shard{index}")
        manifest = lab.read("run.json", f"shard{index}")
        assert manifest | {"shard": None} == lab.read("run.json")
    assert sorted(rows, key=lambda row: int(row["id"][1:])) == lab.read("results.jsonl")


def test_a_shard_may_be_empty(lab):
    lab.run("--shard=13/20")
    assert lab.read("summary.json")["complete"]


def test_setup_sees_no_evaluated_or_validation_problem_and_is_costed_apart(lab):
    train = write_problems(lab.folder / "solved.jsonl", range(6, 50))
    assert "12 problems to do" in lab.run(TUTORED, f"--train_data={train}", "--dry_run")
    lab.run(TUTORED, "--greeting=Ahoy.", f"--train_data={train}", "--shard=0/2")
    unseen = load(DataConfig("custom", str(train)))[6:]
    allowed = [example.problem.id for example in unseen if not is_validation(example)]
    assert len(allowed) < len(unseen)
    assert lab.read("traces.jsonl")[0]["details"]["studied"] == allowed
    summary = lab.read("summary.json")
    assert (summary["calls"], summary["setup"]["calls"]) == (6, len(allowed))
    assert (summary["setup"]["fallbacks"], summary["fallbacks"]) == ({"skimmed": 1}, {})
    assert lab.read("run.json")["flags"]["greeting"] == "Ahoy."
    write_problems(train, range(6, 30))
    changed = lab.fail(TUTORED, "--greeting=Ahoy.", f"--train_data={train}", "--shard=0/2")
    assert "the training problems changed" in changed


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--method=nonesuch"], "unknown method"),
        (["--data=absent.jsonl"], "does not exist"),
        (["--shard=3/2"], "--shard must be"),
        (["--shard=0/0"], "--shard must be"),
        (["--out="], "--out is required"),
        (["--base_url=localhost:8000"], "--base_url must look like"),
        (["--base_url=http://me:word@127.0.0.1/v1"], "not contain a password"),
        (["--extra_body=[1]"], "JSON object"),
        (['--extra_body={"stream": true}'], "cannot set stream"),
        (["--method=graphmind", "--selector=absent"], "absent"),
        ([TUTORED, "--limit=3"], "--train_data"),
    ],
)
def test_a_mistake_is_one_line_and_costs_nothing(lab, flags, cause):
    assert cause in lab.fail(*flags)
    assert not lab.server.requests
    assert not (lab.folder / "run").exists()


def test_a_wrong_encoder_is_refused_before_any_call(lab, monkeypatch):
    monkeypatch.setattr(encoders, "_pooling", lambda name: encoders.Pooling())  # Asks no hub.
    assert "trained with the encoder" in lab.fail(
        "--method=graphmind", "--selector=shipped", "--encoder=owner/other"
    )
    assert not lab.server.requests


def test_other_datasets_must_name_their_selector(lab):
    lab.data.write_text('{"question": "Which?", "options": ["A)1", "B)2"], "correct": "A"}\n')
    assert "no shipped selector knows aqua" in lab.fail("--method=graphmind", "--dataset=aqua")


def estimated(lab, *flags):
    argv = lab.argv(*flags)[1:]
    return estimate(plan_job(command.read(Flags(argv, command.configs(argv))), offline=True))


@pytest.mark.parametrize("name", registry.NAMES)
def test_a_dry_run_sends_and_writes_nothing(lab, name):
    train = write_problems(lab.folder / "solved.jsonl", range(20, 30))
    spec = registry.find(name)
    own = [f"--train_data={train}"] * bool(spec.setup)
    own += [f"--selector=shipped{':finqa' * bool(spec.theorem_fields)}"] * spec.needs_selector
    printed = lab.run(f"--method={name}", *own, "--dry_run", "--limit=2")
    assert "2 problems to do" in printed
    assert (" 0 " in printed) == (name == "selector_only")
    assert not lab.server.requests
    assert {path.suffix for path in lab.folder.iterdir()} == {".jsonl"}


def test_a_dry_run_is_near_the_real_cost_and_needs_no_key(lab):
    flags = ("--method=cot_sc", "--prompt_price=2", "--completion_price=0")
    guess = estimated(lab, *flags, "--base_url=", "--model=gpt-4o-mini")
    lab.run(*flags)
    prompts = ([message["content"] for message in body["messages"]] for body in lab.server.requests)
    sent = sum(estimate_tokens(text) + 4 for prompt in prompts for text in prompt)
    assert guess.calls == lab.server.usage["calls"]
    assert guess.prompt_tokens == pytest.approx(sent, rel=0.1)
    assert guess.money == pytest.approx(2e-6 * guess.prompt_tokens)
    assert estimated(lab, *flags).calls == 0


def test_a_dry_run_of_a_begun_run_extrapolates_from_it(lab):
    lab.run()
    results = lab.folder / "run" / "results.jsonl"
    results.write_text("".join(results.read_text().splitlines(keepends=True)[:8]))
    guess = estimated(lab)
    assert (guess.problems, guess.calls, guess.completion_tokens) == (4, 4, 20)


@pytest.mark.parametrize("terminal", [False, True])
def test_progress_shows_accuracy_tokens_and_time_left(lab, monkeypatch, terminal):
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    last = lab.run().rpartition("cot: ")[2]
    assert last.startswith("12/12")
    assert "left, accuracy 75.0%" in last
    assert "tokens in 12 new calls" in last


def test_score_judges_replies_in_row_order(lab, capsys):
    path, out = lab.folder / "elsewhere.jsonl", lab.folder / "run"
    argv = ["score", "--dataset=custom", f"--data={lab.data}", f"--replies={path}", f"--out={out}"]

    def score(*texts):
        path.write_text("".join(json.dumps({"reply": text}) + "\n" for text in texts))
        return run(argv)

    assert score(None, "I give up.", *(f"#### {n}" for n in range(1002, 1012))) == 0
    assert [row["outcome"] for row in lab.read("results.jsonl")[1:3]] == ["no_answer", "answered"]
    assert lab.read("summary.json")["accuracy"] == 10 / 12
    assert score(*["#### 1000"] * 12) == 0
    assert lab.read("summary.json")["accuracy"] == 1 / 12
    assert score("#### 1000") == 1
    assert "1 replies for 12 problems" in capsys.readouterr().err
    assert "--method was score" in lab.fail()


def test_a_cached_rerun_reports_the_methods_money_and_its_servers_build(lab):
    body = completion("The answer is 1.", usage=(10, 5)).body | {"system_fingerprint": "b42"}
    lab.server.reply = lambda _: Response(200, body)
    lab.run()
    assert "costing 3" in lab.run("--prompt_price=20000", "--completion_price=10000", out="again")
    lab.run(out="again")
    summary, manifest = lab.read("summary.json", "again"), lab.read("run.json", "again")
    assert (summary["money"], summary["paid"]["money"]) == (3, 0)
    assert summary["prices"] == {"prompt_price": 20000, "completion_price": 10000}
    assert manifest["server_builds"] == ["b42"]


def test_a_dry_run_rehearses_no_retry_of_a_judgement(lab):
    flags = ("--method=sot", "--dry_run")
    assert lab.run(*flags, "--reply_retries=3") == lab.run(*flags, "--reply_retries=0")

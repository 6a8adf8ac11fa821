import re
import shlex
from pathlib import Path

import pytest

import graphmind_jax
from experiments.papers.sweep import EXPERIMENT
from graphmind_jax import compare
from graphmind_jax.commands.main import run as graphmind
from tests.fake_server import completion, error, last_message
from tests.runtime.support import solver, write_problems

GRID = ["--method=cot", "--dataset=gsm8k,svamp", "--concurrency=1", "--max_retries=0"]


def table(tmp_path):
    return (tmp_path / "out" / "table.md").read_text()


def test_mean_and_deviation_are_over_seeds(server, flags, tmp_path):
    def reply(body):
        is_second_seed = len(server.requests) > 2
        pens = re.search(r"has (\d) pens", last_message(body))[1]
        return f"The answer is {pens if is_second_seed else 1}."

    server.reply = reply
    grid = ["--dataset=gsm8k", "--seed=0,1", "--llm_temperature=0.5"]
    assert EXPERIMENT.run([*flags, *grid]) == 0
    assert "| cot | fake | measured | 75.0 ± 35.4 |" in table(tmp_path)
    runs = (tmp_path / "out" / "runs.csv").read_text().splitlines()
    assert runs[1].startswith("runs,cot,fake,gsm8k,0,,2,50.00,9.45,90.55,")


def test_a_stopped_sweep_presents_what_it_has_and_resumes(server, flags, tmp_path, capsys):
    quota = error(429, "no credit", code="insufficient_quota")
    server.reply = lambda body: quota if "svamp" in last_message(body) else "The answer is 1."
    assert EXPERIMENT.run([*flags, *GRID]) == 1
    assert "cot, svamp, fake, seed 0: the quota" in capsys.readouterr().err
    assert "| cot | fake | measured | 50.0 |  |" in table(tmp_path)
    assert "Only 1 of 2 runs are complete" in table(tmp_path)

    server.reply = lambda body: "The answer is 1."
    for _ in range(2):
        assert EXPERIMENT.run([*flags, *GRID]) == 0
        assert server.usage["calls"] == 4
    assert "| cot | fake | measured | 50.0 | 50.0 |" in table(tmp_path)
    assert EXPERIMENT.run([*flags, *GRID, "--shots=1"]) == 1
    assert "--shots was 3, now 1" in capsys.readouterr().err


def test_a_failed_problem_keeps_its_run_out_of_the_table_only(server, flags, tmp_path):
    failing = "gsm8k: Ann has 2"
    server.reply = lambda body: error(400) if failing in last_message(body) else "The answer is 1."
    assert EXPERIMENT.run([*flags, *GRID]) == 1
    assert "| cot | fake | measured |  | 50.0 |" in table(tmp_path)


@pytest.mark.parametrize("status", [400, 404, 500])
@pytest.mark.parametrize("problems", [2, 12])
def test_a_cell_whose_requests_all_fail_holds_no_other_up(
    server, flags, tmp_path, status, problems
):
    server.reply = lambda body: error(status) if body["model"] == "bad" else solver(body)
    given = own_sums(flags, tmp_path, problems)
    assert graphmind(["sweep", *given, *GRID[2:], "--model=bad,fake", "--seed=0,1"]) == 1
    assert "| cot | fake | measured |" in table(tmp_path) and "Only 2 of 4" in table(tmp_path)


def test_a_selector_that_cannot_be_made_holds_up_only_its_cells(server, flags, training, tmp_path):
    grid = ["--method=graphmind,cot", "--dataset=legalbench", *training]
    server.reply = lambda body: error(400) if "Tenant" not in last_message(body) else "No."
    for _ in range(2):
        assert graphmind(["sweep", *flags, *grid]) == 1
        assert "| cot | fake | measured |" in table(tmp_path)


def own_sums(flags, folder, problems):
    data = write_problems(folder / "sums.jsonl", range(problems))
    return [*(each for each in flags if not each.startswith("--data_root")), f"--data={data}"]


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (["--method=sot_single,cot,cot_sc", "--limit=1"], "--limit was 2, now 1"),
        (["--method=sot_single,cot_sc", "--samples=3"], "--samples was 5, now 3"),
        (["--method=sot_single,active_prompt"], "give some with --train_data"),
        (["--method=sot_single,graphmind", "--selector=/no/such"], "/no/such"),
    ],
)
def test_every_cell_is_checked_before_any_call_or_write(
    server, flags, tmp_path, capsys, change, said
):
    given = ["sweep", *own_sums(flags, tmp_path, 3), "--method=cot,cot_sc", "--limit=2"]
    assert graphmind(given) == 0
    before = files_in(tmp_path / "out"), len(server.requests)
    assert graphmind([*given, *change]) == 1
    assert said in capsys.readouterr().err
    assert (files_in(tmp_path / "out"), len(server.requests)) == before


def test_a_stopped_sweep_keeps_the_rows_that_it_did_not_reach(server, flags, tmp_path):
    assert graphmind(["sweep", *flags, "--method=cot"]) == 0
    assert graphmind(["sweep", *flags, "--method=cot_sc,cot", "--token_budget=1"]) == 1
    assert "| cot | fake | measured | 50.0 |" in table(tmp_path)


def test_a_refused_flag_stops_a_sweep_and_a_dropped_default_is_in_its_tables(
    server, flags, tmp_path, capsys
):
    refusal = error(400, "Only the default (1) is supported", param="temperature")
    server.reply = lambda body: refusal if body.get("temperature", 1) != 1 else "The answer is 1."
    assert graphmind(["sweep", *flags, "--vary=llm_temperature=0,0.5,1"]) == 1
    assert "which --llm_temperature sets" in capsys.readouterr().err
    assert server.usage["calls"] == 0 and not (tmp_path / "out" / "table.md").exists()
    assert graphmind(["sweep", *flags, "--seed=0,1"]) == 0
    assert server.usage["calls"] == 4
    assert "In every run, temperature was dropped" in table(tmp_path)
    for name in ("runs.csv", "table.csv", "table.tex"):
        assert "temperature" in (tmp_path / "out" / name).read_text()


def test_the_budget_is_the_whole_sweeps(server, flags, capsys):
    server.reply = lambda body: completion("The answer is 1.", usage=(9_000, 1_000))
    for _ in range(2):
        assert EXPERIMENT.run([*flags, *GRID, "--token_budget=30000"]) == 1
        assert server.usage["calls"] == 3
    assert "is used up" in capsys.readouterr().err
    assert EXPERIMENT.run([*flags, *GRID, "--token_budget=40000"]) == 0


def test_missing_data_costs_nothing(server, flags, capsys):
    assert EXPERIMENT.run([*flags, "--dataset=gsm8k,custom"]) == 1
    assert "custom does not exist" in capsys.readouterr().err
    assert server.requests == []


def test_a_dry_run_adds_up_and_neither_asks_nor_writes(server, flags, tmp_path, capsys):
    grid = ["--method=cot_sc,graphmind", "--dataset=gsm8k,legalbench", "--seed=0,1"]
    prices = ["--prompt_price=1", "--completion_price=1"]
    assert EXPERIMENT.run([*flags, *grid, *prices, "--max_inference_steps=2", "--dry_run"]) == 0
    printed = capsys.readouterr().out
    assert "cot_sc, gsm8k, fake (2 runs): about 20 calls" in printed
    assert re.search(r"All evaluations \(8 runs\): about 56 calls.*costing about", printed)
    assert "preparing legalbench-fake: 8 problems: at most" in printed
    assert server.requests == [] and not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", ["runs.csv", "table.csv", "table.md", "table.tex"])
def test_a_users_file_in_the_way_is_refused_before_any_call(server, flags, tmp_path, capsys, name):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / name).write_text("question,answer\n")
    assert graphmind(["sweep", *flags, *GRID]) == 1
    assert f"{name} exists and is not a sweep's table" in capsys.readouterr().err
    assert (tmp_path / "out" / name).read_text() == "question,answer\n" and not server.requests


def test_an_arrays_job_runs_its_own_cell_alone(server, flags, tmp_path, capsys):
    assert graphmind(["sweep", *flags, *GRID, "--list"]) == 0
    index, label, folder = capsys.readouterr().out.splitlines()[-1].split("\t")
    assert (index, label) == ("1", "cot, svamp, fake, seed 0")
    assert graphmind(["sweep", *flags, *GRID, "--cell=1"]) == 0
    assert [path.parent for path in tmp_path.rglob("summary.json")] == [Path(folder)]
    assert not (tmp_path / "out" / "table.md").exists()
    assert graphmind(["sweep", *flags, *GRID, "--cell=2"]) == 1
    assert "--cell must be from 0 to 1" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("flag", "said"),
    [
        ("--layer=gated", "In addition, preparing gsm8k"),
        ("--layer=nowhere:Layer", "cannot load the layer"),
        ("--learning_rate=0.1", "In addition, preparing gsm8k"),
    ],
)
def test_a_fixed_training_flag_is_never_dropped_silently(flags, capsys, flag, said):
    demo = Path(graphmind_jax.__file__).parent / "assets" / "model_written"
    given = [each for each in flags if not each.startswith("--data_root")]
    graphmind(["sweep", *given, f"--data={demo}", "--method=graphmind", flag, "--dry_run"])
    assert said in "".join(capsys.readouterr())


def test_a_users_method_keeps_its_flags_beside_a_baseline(flags, capsys):
    methods = "--method=cot,tests.test_api:GUESS"
    assert graphmind(["sweep", *flags, methods, "--vary=guess=2,3", "--list"]) == 0
    assert len(capsys.readouterr().out.splitlines()) == 3


def follow(heading, extra):
    """Runs the commands under a heading of the manual. Sweeps also get the `extra` flags."""
    manual = (Path(__file__).parents[2] / "docs" / "experiments.md").read_text()
    script = manual.split(f"## {heading}\n")[1].split("```")[1].replace("\\\n", "")
    for line in script.replace("$SLURM_ARRAY_TASK_ID", "1").splitlines()[1:]:
        if words := shlex.split(line, comments=True):
            assert graphmind([*words[1:], *extra * (words[1] == "sweep")]) == 0


def test_the_manuals_sweep_of_a_method_and_its_job_array(server, flags, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    server.reply = lambda body: "The answer is 1."
    extra = [flag for flag in flags if not flag.startswith("--out")] + ["--split=test"]
    follow("Run it as a job array", extra)
    follow("Sweep a method", extra)
    assert (
        "| cot_sc samples=4 | fake | measured | 50.0 ± 0.0 |"
        in Path("runs/votes/table.md").read_text()
    )
    assert "cot_sc samples=8 seed=1" in Path("votes.html").read_text()


def test_the_manuals_sweep_of_the_selector(training, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    demo = Path(graphmind_jax.__file__).parent / "assets" / "model_written" / "train.jsonl"
    data = ["--dataset=gsm8k", f"--data={demo}"]
    follow("Sweep the selector", [*training, *data, "--cache_dir=cache", "--seed=0"])
    rows = Path("runs/rates/table.md").read_text().splitlines()[4:6]
    assert [row.split(" | ")[:2] for row in rows] == [
        ["| learning_rate=0.001", "1"],
        ["| learning_rate=0.004", "1"],
    ]
    first, second = compare("runs/rates").selectors
    assert (first.label, second.label) == ("learning_rate=0.001", "learning_rate=0.004")
    assert f"| 1 | {first.steps} |" in rows[0]
    assert rows[0].endswith(f"| {100 * first.next_op_accuracy:.1f} |")
    assert "Learning curves" in Path("rates.html").read_text()
    before = Path("runs/rates/table.md").read_text()
    changed = ["--vary=learning_rate=0.002,0.001", "--hidden=16", "--out=runs/rates"]
    assert graphmind(["sweep", *training, *data, "--cache_dir=cache", *changed]) == 1
    assert len([*Path("runs/rates").rglob("selector.json")]) == 2
    assert Path("runs/rates/table.md").read_text() == before


def test_one_file_is_read_as_the_users_own(server, flags, tmp_path):
    row = '{"question": "How many?", "premises": ["Li has 4 figs."], "final": 4}'
    (tmp_path / "own.jsonl").write_text(row)
    given = [each for each in flags if not each.startswith("--data_root")]
    assert (
        graphmind(["sweep", *given, f"--data={tmp_path}/own.jsonl", "--answer_column=final"]) == 0
    )
    assert "4 figs" in last_message(server.requests[0])
    assert "custom" in table(tmp_path)


@pytest.mark.parametrize(
    "flag",
    [
        "--retrain",
        "--train_limit=5",
        "--sample_seed=3",
        "--vary=encoder=a,b",
        "--context_window=512",
    ],
)
def test_a_flag_that_no_run_takes_is_refused(flags, capsys, flag):
    assert graphmind(["sweep", *flags, "--method=cot", flag]) == 1
    assert "changes nothing for cot" in capsys.readouterr().err


def test_an_unknown_encoder_costs_no_call(server, flags, capsys):
    assert graphmind(["sweep", *flags, "--method=cot,graphmind", "--vary=encoder=/no/such"]) == 1
    assert "encoder" in capsys.readouterr().err
    assert not server.requests

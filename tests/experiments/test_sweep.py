import re

from experiments.sweep import EXPERIMENT
from tests.fake_server import completion, error, last_message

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
    assert "| cot | fake | ours | 75.0 ± 35.4 |" in table(tmp_path)
    runs = (tmp_path / "out" / "runs.csv").read_text().splitlines()
    assert runs[1].startswith("runs,cot,fake,gsm8k,0,,2,50.00,9.45,90.55,")


def test_a_stopped_sweep_presents_what_it_has_and_resumes(server, flags, tmp_path, capsys):
    quota = error(429, "no credit", code="insufficient_quota")
    server.reply = lambda body: quota if "svamp" in last_message(body) else "The answer is 1."
    assert EXPERIMENT.run([*flags, *GRID]) == 1
    assert "cot, svamp, fake, seed 0: the quota" in capsys.readouterr().err
    assert "| cot | fake | ours | 50.0 |  |" in table(tmp_path)
    assert "Only 1 of 2 runs are complete" in table(tmp_path)

    server.reply = lambda body: "The answer is 1."
    for _ in range(2):
        assert EXPERIMENT.run([*flags, *GRID]) == 0
        assert server.usage["calls"] == 4
    assert "| cot | fake | ours | 50.0 | 50.0 |" in table(tmp_path)
    assert EXPERIMENT.run([*flags, *GRID, "--shots=1"]) == 1
    assert "--shots was 3, now 1" in capsys.readouterr().err


def test_a_failed_problem_keeps_its_run_out_of_the_table_only(server, flags, tmp_path):
    failing = "gsm8k: Ann has 2"
    server.reply = lambda body: error(400) if failing in last_message(body) else "The answer is 1."
    assert EXPERIMENT.run([*flags, *GRID]) == 1
    assert "| cot | fake | ours |  | 50.0 |" in table(tmp_path)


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

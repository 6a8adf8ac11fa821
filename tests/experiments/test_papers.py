"""Each of the papers' experiments, in miniature. The scripted model's accuracy means nothing."""

import json

from experiments.papers import (
    graphmind_table1,
    graphmind_table2,
    sot_betti,
    sot_cost,
    sot_table1,
    sot_table2,
    sot_temperature,
)
from graphmind_jax.commands.sweep.tables import check_outputs
from tests.fake_server import last_message

SMALL = ["--betti=1", "--reply_retries=0"]


def run(launcher, tmp_path, *argv, figure=False):
    """The lines of the Markdown table, once every promised file is there."""
    assert launcher.EXPERIMENT.run(argv) == 0
    out = tmp_path / "out"
    assert r"\begin{tabular}" in (out / "table.tex").read_text()
    assert (out / "table.csv").read_text().startswith("Table,Method,Model,")
    if figure:
        assert (out / "figure.png").read_bytes().startswith(b"\x89PNG")
        assert (out / "figure.pdf").read_bytes().startswith(b"%PDF")
    return (out / "table.md").read_text().splitlines()


def sources(lines):
    cells = [line.strip("| ").split(" | ") for line in lines if line.startswith("| ")]
    return [tuple(row[:3]) for row in cells[2:]]


def assert_trained_apart(tmp_path, dataset, name):
    folder = tmp_path / "out" / "selectors" / name
    chains = (folder / "prepared" / "train.jsonl").read_text().splitlines()
    manifest = tmp_path / "out" / "runs" / "fake" / dataset / "graphmind-seed0" / "run.json"
    tested = json.loads(manifest.read_text())
    assert tested["selector"] == str(folder / "selector")
    assert chains and not {json.loads(c)["id"] for c in chains} & set(tested["problem_ids"])


def test_graphmind_table1_with_the_llm_annotator(server, flags, training, tmp_path):
    def reply(body):
        if "State the general rules" in last_message(body):
            return "1. If notice is given in writing, the notice is valid."
        return "By rule 1: The tenant gave notice in writing.\nThe answer is Yes."

    server.reply = reply
    flags += ["--dataset=legalbench", "--seed=0", "--limit=1", "--arc_rounds=1"]
    flags += ["--tot_candidates=1", "--tot_votes=1", "--active_samples=2", "--active_pool=2"]
    lines = run(graphmind_table1, tmp_path, *flags, "--got_beam=1", "--got_rounds=1", *training)
    methods = ("cot", "got", "tot", "active_prompt", "llm_arc", "graphmind")
    rows = (("fake", "measured"), ("GPT-3.5-turbo", "paper"))
    assert sources(lines) == [(method, *row) for method in methods for row in rows]
    # One task is not the paper's benchmark, so it is named, and gets none of the paper's figures.
    assert "| Method | Model | Source | legalbench (notice) |" in lines
    assert "| graphmind | GPT-3.5-turbo | paper |  |" in lines
    assert_trained_apart(tmp_path, "legalbench", "legalbench-fake")


def test_graphmind_table2_with_gold_chains(server, flags, training, tmp_path):
    server.reply = lambda body: "50 + 20 = 70. The answer is 70."
    lines = run(graphmind_table2, tmp_path, *flags, *training, "--dataset=finqa", "--seed=0")
    assert lines[4:7] == [
        "| graphmind_mean | fake | measured | 50.0 |",
        "| graphmind_mean | GPT-3.5-turbo | paper | 58.41 |",
        "| graphmind_mean | GPT-4o-mini | paper | 68.27 |",
    ]
    assert "| graphmind | fake | measured | 50.0 |" in lines
    assert_trained_apart(tmp_path, "finqa", "finqa")
    (note,) = (line for line in lines if "What differs from the paper" in line)
    for words in ("the model is fake", "the encoder is Xenova", "finqa's training chains come"):
        assert words in note
    assert "--hints" not in note and "not the paper's network" not in note


def test_sot_table1_takes_the_papers_rows_for_the_same_model(flags, tmp_path):
    grid = ["--model=google/gemma-3-12b-it", "--seed=0", "--limit=1", "--mappings=1"]
    lines = run(sot_table1, tmp_path, *flags, *SMALL, *grid)
    rows = (("gemma-3-12b-it", "measured"), ("Gemma-3-12b-it", "paper"))
    methods = ("cot", "cot_sc", "got", "aot", "sot")
    assert sources(lines) == [(method, *row) for method in methods for row in rows]
    assert lines[2].endswith(
        "| gsm8k | svamp | multiarith | asdiv | aqua | mmlu | bbh | date | clutrr |"
    )
    assert any(line.startswith("| sot | Gemma-3-12b-it | paper | 92.5 ± 0.4 |") for line in lines)


def test_sot_table2(flags, tmp_path):
    lines = run(sot_table2, tmp_path, *flags, *SMALL)
    assert "| sot | fake | measured | 50.0 | 100.0 |" in lines
    assert "| sot | GPT-4o-mini | paper | 96.0 | 79.1 |" in lines
    assert "| MathDivide | GPT-4 | quoted by paper | 96.8 |  |" in lines


def test_the_cost_plot_weighs_datasets_alike(flags, tmp_path):
    grid = ["--method=cot,sot", "--dataset=gsm8k,clutrr", "--mappings=3,1"]
    lines = run(sot_cost, tmp_path, *flags, *SMALL, *grid, figure=True)
    cot, three, one = (line.split(" | ") for line in lines[4:7])
    assert (cot[2], cot[-1]) == ("25.0", "75.8 |")  # (50 + 0) / 2, and (85.4 + 66.2) / 2
    assert float(three[3]) == 3 * float(one[3]) > 0
    assert (three[-1], one[-1]) == ("86.2 |", " |")


def test_the_betti_sweep(server, flags, tmp_path):
    lines = run(sot_betti, tmp_path, *flags, "--betti=1,2", "--mappings=1,2", figure=True)
    assert lines[2].endswith("| β | μ = 1 | μ = 2 |")
    assert lines[4:6] == [f"| sot | fake | gsm8k | {betti} | 50.0 | 50.0 |" for betti in (1, 2)]

    argv = [*flags, "--betti=1", "--mappings=1"]
    check_outputs(tmp_path / "out", draws=True)
    (tmp_path / "out" / "figure.png").write_bytes(b"\x89PNG of a whiteboard")
    assert sot_betti.EXPERIMENT.run(argv) == 1
    assert (tmp_path / "out" / "figure.png").read_bytes().endswith(b"whiteboard")


def test_the_temperature_sweep(server, flags, tmp_path):
    server.reply = lambda body: f"The answer is {1 if body['temperature'] < 0.5 else 9}."
    grid = ["--dataset=gsm8k", "--seed=0", "--llm_temperature=0,0.9", "--mappings=1"]
    lines = run(sot_temperature, tmp_path, *flags, *SMALL, *grid, figure=True)
    assert lines[4:8] == [
        f"| {method} | fake | {cells} |"
        for method in ("cot", "sot")
        for cells in ("0 | 50.0", "0.9 | 0.0")
    ]

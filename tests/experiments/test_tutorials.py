"""docs/reproducing.md and docs/new_layer.md, followed as their reader would, in miniature."""

import importlib
import re
import runpy
import shlex
import sys
from pathlib import Path

import pytest

from experiments.benchmarks.proofs import generate
from graphmind_jax.commands.main import run as graphmind
from graphmind_jax.embedding import encoders
from graphmind_jax.gnn import parts
from tests.selector.toys import WordEncoder

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("GRAPHMIND_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(parts, "_given", {})
    yield
    sys.modules.pop("my_layers", None)


def commands(page):
    script = "".join(re.findall(r"```sh\n(.*?)```", page.replace("\\\n", ""), re.DOTALL))
    return [shlex.split(line, comments=True) for line in script.splitlines()]


def test_reproducing_a_table(server, data_root, training, capsys, monkeypatch):
    monkeypatch.setattr(encoders, "_local", lambda name: WordEncoder(384).encode)  # MiniLM's width.
    page = (DOCS / "reproducing.md").read_text(encoding="utf-8")
    server.reply = lambda body: "50 + 20 = 70. The answer is 70."
    ours = [f"--base_url={server.url}", "--model=fake", f"--data_root={data_root}"]

    def launch(words, *extra):
        assert importlib.import_module(words[2]).EXPERIMENT.run([*words[3:], *ours, *extra]) == 0
        return capsys.readouterr().out

    listing, estimate, small, report, whole = commands(page)
    assert len(launch(listing).splitlines()) == 2
    assert "All evaluations (2 runs)" in launch(estimate) and not server.requests
    launch(small)
    table = Path("runs/table2/table.md").read_text()
    assert "| graphmind | fake | measured | 50.0 |" in table
    assert "| graphmind_mean | GPT-3.5-turbo | paper | 58.41 |" in table
    assert "What differs from the paper" in table and "not the paper's network" not in table
    assert graphmind(report[1:]) == 0
    assert "Paired differences" in Path("table2.html").read_text()
    capsys.readouterr()
    assert len(launch(whole, "--list", "--dataset=finqa").splitlines()) == 6


def test_trying_a_new_layer(training, monkeypatch, capsys):
    """Of the six selectors, only one of the new layer is trained: each layer compiles anew."""
    page = (DOCS / "new_layer.md").read_text(encoding="utf-8")
    for name, code in re.findall(r"```python\n# (\S+)\n(.*?)```", page, re.DOTALL):
        Path(name).write_text(code)
    runpy.run_path("check.py")

    generating, prepare, sweep, report = commands(page)
    monkeypatch.setattr(sys, "argv", [*generating[2:], "--train=12", "--validation=2"])
    generate.main()
    assert graphmind(prepare[1:]) == 0
    capsys.readouterr()
    assert graphmind([*sweep[1:], "--list"]) == 0
    assert len(capsys.readouterr().out.splitlines()) == 6
    sweep = [word.replace("rgcn,", "") for word in sweep]
    small = ["--layers=1", "--hidden=8", "--train_epoch=1", "--seed=0", "--max_inference_steps=1"]
    assert graphmind([*sweep[1:], *small]) == graphmind(report[1:]) == 0
    table = Path("runs/layers/table.md").read_text()
    assert "| layer=my_layers:MaxPool |" in table and "Test solved" in table
    assert "my_layers:MaxPool" in Path("layers.html").read_text()

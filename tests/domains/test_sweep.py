"""A sweep of selectors that scores a test file and the closed loop."""

import json
import shlex
from pathlib import Path

import pytest

import graphmind_jax as gm
from graphmind_jax import data
from graphmind_jax.commands.main import run as graphmind
from graphmind_jax.commands.sweep.axes import read_axes
from graphmind_jax.commands.sweep.grid import read_grid
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.domains.text.config import StepsConfig
from graphmind_jax.selector import probe

OWN = "--data=train.jsonl --library=rules.json"
TEST = "--test_data=test.jsonl"


@pytest.fixture(autouse=True)
def in_data(text_selector, monkeypatch):
    monkeypatch.chdir(text_selector.data)


def cells(toy, line):
    return read_grid("sweep", read_axes(line.format(**toy._asdict()).split())).cells


@pytest.mark.parametrize("source", [OWN, "--prepared={prepared}"])
def test_each_seed_has_its_selector_and_its_run(text_selector, source):
    varied = "--vary=edges=true,false --vary=order=premises,theorem --seed=0,1"
    grid = cells(text_selector, f"{source} {varied} {TEST} --step={{step}} --max_inference_steps=9")
    models = {cell.recipe.training.model for cell in grid}
    assert len(models) == len({cell.run.folder for cell in grid}) == 8
    assert StepsConfig(edges=False, order="theorem", seed=1) in models
    for cell in grid:
        run = cell.run.evaluation
        assert (run.run.selector, run.method.max_inference_steps) == (str(cell.folder), 9)
        assert (run.data.dataset, run.data.data) == ("custom", "test.jsonl")
    assert not any(cell.run for cell in cells(text_selector, f"{source} {TEST}"))


def test_a_methods_sweep_trains_on_a_folders_stated_proofs(text_selector):
    line = "--method=graphmind --dataset=custom --data=. --library=rules.json --step={step}"
    (cell,) = cells(text_selector, line)
    assert cell.recipe.preparation.run.annotator == "gold"
    assert isinstance(cell.recipe.training.model, StepsConfig)
    assert len(data.load(cell.evaluation.data)) == 10  # rules.json holds no problems.


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"{OWN} --vary=layers=1,2 --step={{step}}", "give --test_data"),
        (f"{OWN} {TEST} --max_inference_steps=3", "changes nothing for training"),
        (f"{OWN} {TEST} --step={{step}} --vary=max_inference_steps=3,4", "shape the selector"),
        (f"{OWN} {TEST} --method=cot", "cot uses none"),
        (f"{OWN} {TEST} --method=graphmind,cot", "for one --method"),
        (f"{OWN} {TEST} --method=graphmind --selector=mine", "--selector changes nothing"),
        (f"--prepared={{prepared}} --data=train.jsonl {TEST}", "drop --data"),
    ],
)
def test_slips_are_refused(text_selector, line, cause):
    with pytest.raises(GraphMindError, match=cause):
        cells(text_selector, line)


def test_the_manuals_test_of_selectors(text_selector, word_encoder, tmp_path, monkeypatch):
    """It varies a flag that compiles nothing new, and has one seed."""
    toy, out = text_selector, tmp_path / "out"
    manual = (Path(__file__).parents[2] / "docs" / "experiments.md").read_text()
    script = manual.split("## Test selectors\n")[1].split("```")[1].replace("\\\n", "")
    script = script.replace("layer=rgcn,gated", "averaging=0.99")
    settings = toy.settings | {"encoder": word_encoder, "cache_dir": toy.cache_dir, "out": out}
    settings |= {"seed": 0, "step": toy.step}
    sweep = [*shlex.split(script.splitlines()[1])[1:], *(f"--{k}={v}" for k, v in settings.items())]
    assert graphmind([*sweep, "--dry_run"]) == 0
    assert graphmind([*sweep, "--test_data=missing.jsonl"]) == 1 and not out.exists()
    assert graphmind([*sweep, "--cell=0"]) == 0 and not (out / "table.md").exists()
    monkeypatch.setattr(probe, "probe", None)  # What is done is not done again.
    assert graphmind(sweep) == 0

    found = gm.compare(out, out=tmp_path / "report.html")
    (run,), (selector,) = found.runs, found.selectors
    lines = (out / "table.md").read_text().splitlines()
    row = dict(zip(*(lines[at].strip("| ").split(" | ") for at in (2, 4)), strict=True))
    validation = json.loads((selector.folder / "probe_validation.json").read_text())
    assert row["Validation top 1 (%)"] == f"{100 * validation['top1']:.1f}"
    assert (row["Test steps"], selector.steps, run.n) == ("60", 60, 10)
    assert row["Test premises (%)"] == f"{100 * selector.premises:.1f}"
    assert row["Test solved, with a step function (%)"] == f"{100 * run.accuracy:.1f}"
    assert {group.value for group in found.groups} == set("45678")
    page = (tmp_path / "report.html").read_text()
    assert "Right theorem" in page and "By similarity" in page
    assert "Same effect" not in page and "Right theorem: how often" in page

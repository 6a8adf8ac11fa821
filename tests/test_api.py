"""`import graphmind_jax as gm`."""

import asyncio
import gc
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

import graphmind_jax as gm
from graphmind_jax import methods
from graphmind_jax.commands.main import run
from tests.fake_server import FakeServer

PROBLEMS = [
    {"question": "What is 2 + 2?", "answer": "4", "level": "easy"},
    {"question": "What is 17 * 3?", "answer": "51", "level": "hard"},
]


@pytest.fixture
def model(tmp_path):
    with FakeServer(lambda body: "So 2 + 2 = 4. The answer is 4.") as server:
        yield {"model": "m", "base_url": server.url, "cache_dir": tmp_path / "cache"}


@dataclass(frozen=True)
class GuessConfig(methods.Config):
    guess: str = methods.option("1", "The answer.")


def guess(config, problem):
    yield ()
    return methods.conclude(methods.Attempt("A guess.", config.guess))


GUESS = methods.MethodSpec(guess, GuessConfig)


def test_importing_loads_no_heavy_library():
    code = "import sys, graphmind_jax; print(*{'jax', 'numpy', 'openai', 'absl'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b""


def test_the_version_is_one(capsys):
    assert run(["--version"]) == 0
    assert capsys.readouterr().out == f"graphmind {gm.__version__}\n"


def test_solve_and_evaluate_work_inside_a_running_loop(model, tmp_path):
    async def cell():
        solution = gm.solve("What is 2 + 2?", method="cot", html=tmp_path / "s.html", **model)
        return solution, gm.evaluate(method="cot_sc", samples=2, data=PROBLEMS, **model)

    solution, done = asyncio.run(cell())
    assert (solution.answer, solution.calls) == ("4", 1)
    assert "Answer: 4" in str(solution) and (tmp_path / "s.html").exists()
    assert done["accuracy"] == done.summary["majority_accuracy"] == 0.5
    assert done.to_frame().groupby("level").correct.sum().to_dict() == {"easy": 1, "hard": 0}


def test_a_spec_brings_its_own_keywords(model, tmp_path):
    assert gm.solve("What is 17 * 3?", method=GUESS, guess="51", **model).answer == "51"
    done = gm.evaluate(method=GUESS, guess="51", data=PROBLEMS, out=tmp_path / "run", **model)
    assert [row["correct"] for row in done.results] == [False, True]
    assert done.folder == tmp_path / "run"


def test_scorings_in_memory_compare_and_leave_nothing_behind():
    runs = [gm.score(data=PROBLEMS, replies=["4", last]) for last in ("51", "0")]
    (pair,) = gm.compare(runs).pairs
    assert (pair.n, pair.difference) == (2, 0.5)
    assert gm.compare(runs[0], str(runs[1].folder)).pairs == (pair,)
    folder = runs[0].folder
    del runs
    gc.collect()
    assert not folder.exists()


def test_runs_that_a_generator_makes_are_compared_by_a_column_as_it_is_spelled():
    data = [{"question": "What is 2+2?", "answer": "4", "Topic Name": "sums"}]
    runs = (gm.score(data=data, replies=[reply]) for reply in "45")
    assert [group.correct for group in gm.compare(runs, group_by="Topic Name").groups] == [1, 0]


def test_training_problems_may_be_in_memory(model):
    solved = [{"question": f"What is {n} plus 1?", "answer": str(n + 1)} for n in range(9)]
    run = gm.evaluate(method="active_prompt", data=PROBLEMS, train_data=solved, **model)
    assert run.summary["setup"]["calls"] > 0


def test_keywords_override_a_flag_file(model, tmp_path):
    (tmp_path / "my.flags").write_text("--method=cot_sc\n--samples=2\n")
    assert gm.solve("Two and two?", flagfile=tmp_path / "my.flags", **model).calls == 2
    assert gm.solve("Two and two?", flagfile=tmp_path / "my.flags", samples=3, **model).calls == 3


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"shot": 1}, "did you mean --shots"),
        ({"shots": "one"}, "--shots must be a whole number"),
        ({"method": guess}, "a name or a MethodSpec"),
    ],
)
def test_a_wrong_keyword_is_named(keywords, cause):
    with pytest.raises(gm.GraphMindError, match=cause):
        gm.solve("Two and two?", **{"method": "cot", **keywords})


def test_the_documented_session_runs(model, tmp_path, monkeypatch):
    page = (Path(__file__).parents[1] / "docs" / "python.md").read_text()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENAI_BASE_URL", model["base_url"])
    monkeypatch.setenv("GRAPHMIND_CACHE", str(model["cache_dir"]))
    names = {}
    exec(re.search(r"```python\n(.*?)```", page, re.S)[1], names)
    assert (names["solution"].answer, names["many"]["avg_samples"]) == ("4", 3)
    assert (names["judged"]["accuracy"], names["judged"]["majority_accuracy"]) == (1.0, 0.75)

"""docs/layers.md, followed as its reader would, from a package outside this repository."""

import functools
import importlib
import json
import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import graphmind_jax as gm
from graphmind_jax.commands import main
from graphmind_jax.commands import probe as probing
from graphmind_jax.commands import train as training
from graphmind_jax.gnn import parts
from graphmind_jax.gnn.storage import read_metrics
from graphmind_jax.selector import fingerprint, open_selector
from graphmind_jax.theorems import save_prepared
from tests.selector import toys

PAGE = (Path(__file__).parents[2] / "docs" / "layers.md").read_text()
SMALL = {"preset": "paper", "hidden": 8, "layers": 1, "train_epoch": 2, "batch_size": 16}
# The page's two commands in one, to compile once.
COMMANDS = re.findall(r"```sh\ngraphmind (.*?)```", PAGE.replace("\\\n", ""), re.DOTALL)
TRAIN = [*shlex.split(COMMANDS[1]), *shlex.split(COMMANDS[0])[1:]]
TRAIN += [f"--{name}={value}" for name, value in SMALL.items()]
PROBE = {"selector": "selectors/mine", "dataset": "gsm8k", "data": "test.jsonl"}


def forget_imports():
    for name in [name for name in sys.modules if name.startswith("my_parts")]:
        del sys.modules[name]
    importlib.invalidate_caches()


def move_in(patch, home):
    """As a new process, started in `home`, would be."""
    patch.chdir(home)
    patch.syspath_prepend(home)
    patch.setattr(sys, "dont_write_bytecode", True)
    patch.setattr(parts, "_given", {})
    patch.delenv(parts.ALLOW_VARIABLE, raising=False)
    for command in (training, probing):
        patch.setattr(command, "open_encoder", lambda config: toys.WordEncoder())
    forget_imports()


@pytest.fixture(scope="module")
def followed(prepared, jax_settings, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    (home / "my_parts").mkdir()
    for name, code in re.findall(r"```python\n# (\S+)\n(.*?)```", PAGE, re.DOTALL):
        (home / name).write_text(code)
    save_prepared(home / "prepared" / "gsm8k", prepared)
    row = {
        "question": "Al has 3 pens and finds 4. How many?",
        "answer": "3*4=<<3*4=12>>12\n#### 12",
    }
    (home / "test.jsonl").write_text(json.dumps(row))
    with pytest.MonkeyPatch.context() as patch:
        move_in(patch, home)
        assert main.run(TRAIN) == 0
    return home


@pytest.fixture(autouse=True)
def home(followed, tmp_path, monkeypatch):
    move_in(monkeypatch, shutil.copytree(followed, tmp_path / "home"))
    yield
    forget_imports()


def edit(name, old, new):
    assert old in Path(name).read_text()
    Path(name).write_text(Path(name).read_text().replace(old, new))
    forget_imports()


def test_the_pages_layers_keep_the_contract():
    runpy.run_path("test_layers.py")["test_my_layers"]()


def test_a_strangers_folder_imports_nothing_until_it_is_allowed():
    assert "layers_0/DenseGeneral_4/kernel" in "".join(np.load("selectors/mine/weights.npz"))
    fingerprint("selectors/mine")
    for allowed in ((), ("my",), ("my_parts.training",)):
        with pytest.raises(gm.GraphMindError, match=r"--allow_code=my_parts\.layers"):
            gm.probe(**PROBE, allow_code=allowed)
    assert "my_parts" not in sys.modules
    assert gm.probe(**PROBE, allow_code=("my_parts",))["steps"] == 1
    assert "my_parts.training" not in sys.modules


@pytest.mark.parametrize(
    ("name", "old", "new", "part"),
    [
        ("layers", "** 0.5", "** 0.25", "layer my_parts.layers:Transformer"),
        ("layers", "Dense(x.shape[1]", "Dense(x.shape[1], bias_init=nn.ones", "layer"),
        ("training", "margin=2.0", "margin=3.0", "objective my_parts.training:hinge"),
        ("training", "norm(1.0)", "norm(2.0)", "optimizer my_parts.training:lion"),
    ],
)
def test_changed_code_is_noticed(name, old, new, part, capsys, monkeypatch):
    edit(f"my_parts/{name}.py", old, new.replace("nn.ones", "nn.initializers.ones"))
    monkeypatch.setenv(parts.ALLOW_VARIABLE, "my_parts")
    if name == "layers":
        with pytest.raises(gm.GraphMindError, match=f"other code for the {part}"):
            open_selector("selectors/mine", toys.WordEncoder())
    assert main.run(TRAIN) == 1
    assert f"other code for the {part}" in capsys.readouterr().err


def test_a_comment_is_no_change():
    before = read_metrics(Path("selectors/mine"))
    edit("my_parts/layers.py", "        queries =", "        # Mine.\n        queries =")
    assert main.run(TRAIN) == 0
    assert read_metrics(Path("selectors/mine")) == before


def test_objects_train_and_are_served_here_and_by_name_elsewhere(monkeypatch):
    monkeypatch.setattr(gm, "train", functools.partial(gm.train, **SMALL))
    figures = runpy.run_path("run.py")["figures"]
    assert figures["loss"] < read_metrics(Path(figures["out"]))[0]["loss"]
    states = [toys.chain(0).graph]
    here = open_selector(figures["out"], toys.WordEncoder())
    assert here.manifest.config.layer == "my_parts.layers:Transformer(heads=2)"
    expected = here.scores(states)
    move_in(monkeypatch, Path.cwd())
    parts.allow("my_parts")
    assert (open_selector(figures["out"], toys.WordEncoder()).scores(states) == expected).all()

"""The names and flags of release 6ce9156, which `write.py` lists, are all still there."""

import importlib
import json
import pkgutil
from pathlib import Path

import pytest

from graphmind_jax.core.config import options_of

RELEASED = json.loads((Path(__file__).parent / "interface.json").read_text())


def test_every_name_and_module_imports():
    missing = []
    for name in RELEASED["names"]:
        try:
            pkgutil.resolve_name(name if ":" in name else f"{name}:")
        except (ImportError, AttributeError):
            missing.append(name)
    assert not missing


@pytest.mark.parametrize("command", RELEASED["flags"])
def test_every_flag_is_accepted(command):
    configs = importlib.import_module(f"graphmind_jax.cli.{command}").configs([])
    flags = {field.name for config in configs for field in options_of(config)}
    assert not set(RELEASED["flags"][command].split()) - flags


@pytest.mark.parametrize(
    "path",
    [
        *("bench_annotation.py", "bench_driver.py", "bench_train.py", "grid.py", "sweep.py"),
        *("flags/graphmind_table1.flags", "flags/sot_cost.flags", "papers/sot_table1.csv"),
    ],
)
def test_the_paths_in_its_manual_lead_to_files(path):
    assert (Path(__file__).parents[2] / "experiments" / path).is_file()

"""What a config takes from Python."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from graphmind_jax.commands.flags import Flags
from graphmind_jax.core.config import Config, option
from graphmind_jax.core.errors import GraphMindError


@dataclass(frozen=True)
class Sample(Config):
    out: str | None = option(None, "")
    names: tuple[str, ...] = option((), "")
    count: int = option(1, "", minimum=1)
    rate: float = option(0.5, "")
    quiet: bool = option(False, "")
    layer: str | Callable[[int], int] | None = option(None, "", choices=("plain",))


def test_python_values_equal_the_flags_that_spell_them():
    flags = Flags(["--out=a", "--names=b,2", "--count=3", "--rate=1", "--layer=plain"], [Sample])
    given = Sample(Path("a"), [Path("b"), 2], np.int64(3), 1, layer="plain")
    assert given == flags.read(Sample) and type(given.count) is int
    assert Sample(layer=abs).layer is abs


@pytest.mark.parametrize(
    ("name", "value", "wanted"),
    [
        ("out", 3, "text or a path, not int"),
        ("names", "ab", "a list of texts, not str"),
        ("count", "3", "a whole number, not str"),
        ("count", 2.5, "a whole number, not float"),
        ("count", True, "a whole number, not bool"),
        ("count", None, "a whole number, not NoneType"),
        ("rate", [1], "a number, not list"),
        ("quiet", "false", "True or False, not str"),
        ("layer", "other", "one of plain"),
    ],
)
def test_a_wrong_value_names_its_option(name, value, wanted):
    with pytest.raises(GraphMindError, match=f"--{name} must be {wanted}"):
        Sample(**{name: value})

"""A sweep's own flags, and the values that each varied flag takes."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from absl import flags as absl

from graphmind_jax.commands.flags import Flags, peek, with_flagfiles
from graphmind_jax.core.config import Config, flag_type, option, options_of
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.paths import user_path
from graphmind_jax.data.config import DEFAULT_DATASET, WITH_TASKS

_LISTS = ("seed", "model", "dataset", "method")
_NOT_VARIED = (
    *("out", "shard", "dry_run", "data_root", "train_limit", "retrain"),
    *("test_data", "cell", "list"),
)
_TRAINING_PER_TEST_PROBLEM = 10


@dataclass(frozen=True)
class SweepConfig(Config):
    """The sweep. Any other flag is passed on to eval, prepare or train, whichever takes it."""

    vary: tuple[str, ...] = option(
        (),
        "FLAG=A,B runs each value of a flag of eval or train; repeat it for a grid. Without"
        " --method, a flag of train makes a sweep that trains and probes selectors.",
    )
    method: tuple[str, ...] = option((), "Methods, with commas. Default: cot.")
    dataset: tuple[str, ...] = option(
        (DEFAULT_DATASET,), "Datasets, with commas. One --data file is custom."
    )
    model: tuple[str, ...] = option((), "Models, with commas. Default: the local model.")
    seed: tuple[str, ...] = option(("0",), "Seeds, with commas. All get the same problems.")
    limit: int | None = option(
        None, "The number of problems to sample from each dataset. Default: all.", minimum=1
    )
    task: str | None = option(None, f"Tasks or subjects of {', '.join(WITH_TASKS)}.")
    data_root: str | None = option(
        None, "A folder that holds a folder for each dataset. Without it, they are downloaded."
    )
    test_data: str | None = option(
        None,
        "Train a selector for each combination and seed, and probe it on this file or folder. "
        "With --step or --method=graphmind, it also solves these problems.",
    )
    train_limit: int | None = option(
        None,
        "The most training problems for a selector or for Active-Prompt. Default: all, or "
        f"{_TRAINING_PER_TEST_PROBLEM} times --limit.",
        minimum=1,
    )
    retrain: bool = option(False, "Train selectors in place of the shipped ones.")
    out: str | None = option(None, "The sweep's folder. Default: runs/NAME, or runs/NAME-limitN.")
    dry_run: bool = option(False, "Estimate the calls and tokens, and ask no model.")
    list: bool = option(
        False, "Print each cell (one combination of values) with its index, and run nothing."
    )
    cell: int | None = option(
        None,
        "Run only the cell with this index, counting from 0. Use it for a job array.",
        minimum=0,
    )

    @property
    def training_size(self) -> int | None:
        """A small trial must not pay for learning from a whole train split."""
        return self.train_limit or (self.limit and _TRAINING_PER_TEST_PROBLEM * self.limit)


@dataclass(frozen=True)
class Axes:
    config: SweepConfig
    varied: Mapping[str, Sequence[str]]
    required: frozenset[str]  # Varied flags that some cell must take.
    rest: tuple[str, ...]  # The flags that every step gets.
    has_chains: bool  # The user gave --prepared.


def read_axes(argv: Sequence[str]) -> Axes:
    """Also reads the form --vary=A,B --A=1,2 --B=3,4, in which a later flag overrides a file's."""
    names = [field.name for field in options_of(SweepConfig)]
    switches = [name for name in names if flag_type(SweepConfig, name) is bool]
    own, rest = take(with_flagfiles(argv), names, switches)
    entries = own.pop("vary", [])
    config = Flags([f"--{name}={each[-1]}" for name, each in own.items()], [SweepConfig]).read(
        SweepConfig
    )
    named = ["", *(entry for entry in entries if "=" not in entry)][-1]
    apart = [flag for flag in map(str.strip, named.split(",")) if flag and flag not in _LISTS]
    texts = {flag: own[flag][-1] if flag in own else peek(rest, flag) or "" for flag in apart}
    inline = [entry.split("=", 1) for entry in entries if "=" in entry]
    given = [flag.strip().removeprefix("--") for flag, _ in inline]
    texts |= {flag: text for flag, (_, text) in zip(given, inline, strict=True)}
    _check_names([*given, *(flag for flag in apart if flag not in given)])
    varied = {flag: _distinct(flag, _split(text)) for flag, text in texts.items()}
    for flag in _LISTS:
        if flag in own or flag in varied:
            values = varied.pop(flag, None) or _distinct(flag, getattr(config, flag))
            config = replace(config, **{flag: values})  # type: ignore[arg-type]
    has_chains = peek(rest, "prepared") or "prepared" in varied
    files = varied.get("data") or [peek(rest, "data") or (has_chains and config.test_data) or ""]
    if not {"dataset"} & {*own, *given} and all(user_path(each).is_file() for each in files):
        config = replace(config, dataset=("custom",))
    if limits := [int(each) for each in varied.get("limit", ()) if each.isdecimal()]:
        config = replace(config, limit=max(limits))
    required = frozenset(given) & varied.keys()
    return Axes(config, varied, required, tuple(take(rest, apart)[1]), bool(has_chains))


def take(
    argv: Sequence[str], names: Iterable[str], switches: Sequence[str] = ()
) -> tuple[dict[str, list[str]], list[str]]:
    """Every value given to the flags called `names`, and the other words."""
    values = absl.FlagValues()
    for name in dict.fromkeys(names):
        define = absl.DEFINE_bool if name in switches else absl.DEFINE_multi_string
        define(name, None, name, flag_values=values)
    try:
        rest = values(["sweep", *argv], known_only=True)[1:]
    except absl.Error as error:
        raise GraphMindError(str(error)) from None
    given: dict[str, Any] = {name: values[name].value for name in values if values[name].present}
    return {name: [str(v)] if name in switches else v for name, v in given.items()}, rest


def _check_names(flags: Sequence[str]) -> None:
    for flag in flags:
        if not flag.isidentifier():
            raise GraphMindError(f"--vary takes FLAG=A,B, and {flag!r} is not a flag's name")
        if flag in _NOT_VARIED:
            raise GraphMindError(
                f"--vary cannot name --{flag}: it has one value for the whole sweep"
            )
        if flags.count(flag) > 1:
            raise GraphMindError(f"--vary names --{flag} twice: list all its values in one")


def _split(text: str) -> list[str]:
    """Splits at the commas outside brackets and double quotes. Quotes around a part are dropped."""
    parts, depth = [""], 0
    for piece in re.findall(r'"(?:\\.|[^"\\])*"|.', text, re.DOTALL):
        depth += (piece in ("(", "[", "{")) - (piece in (")", "]", "}"))
        if piece == "," and depth <= 0:
            parts.append("")
        else:
            parts[-1] += piece
    return [re.sub(r'^"([^"]*)"$', r"\1", part.strip()) for part in parts]


def _distinct(flag: str, values: Sequence[str]) -> tuple[str, ...]:
    if not values or not all(values):
        raise GraphMindError(f"--{flag} must list one or more values, with commas between them")
    return tuple(dict.fromkeys(values))

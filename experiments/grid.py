"""From a sweep's command line to its cells: one evaluation for each combination of values."""

import dataclasses
import itertools
import urllib.parse
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from absl import flags as absl

from graphmind_jax.cli import eval as eval_command
from graphmind_jax.cli import prepare, train
from graphmind_jax.cli.flags import Flags, peek
from graphmind_jax.core.config import Config, option, options_of
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.files import user_path
from graphmind_jax.data import DataConfig
from graphmind_jax.llm.config import ModelConfig
from graphmind_jax.methods import registry
from graphmind_jax.methods.baselines.active_prompt import ActivePromptConfig
from graphmind_jax.methods.retrieval import RetrievalConfig
from graphmind_jax.workflows.job import SUIT_SHIPPED_SELECTOR, Evaluation

_GOLD_CHAINS = ("gsm8k", "finqa")
_WITH_TASKS = ("bbh", "legalbench", "math", "mmlu")
_TRAINING_PER_TEST_PROBLEM = 10


@dataclass(frozen=True)
class SweepConfig(Config):
    """The sweep. Any other flag of graphmind eval, prepare or train goes to every such step."""

    method: tuple[str, ...] = option(("cot",), "Methods, with commas.")
    dataset: tuple[str, ...] = option(("gsm8k",), "Datasets, with commas.")
    model: tuple[str, ...] = option((), "Models, with commas. Default: the local model.")
    seed: tuple[str, ...] = option(("0",), "Seeds, with commas. All get the same problems.")
    vary: tuple[str, ...] = option(
        (), "More flags that take a list, as in --vary=betti,mappings --betti=1,4,7 --mappings=1,3."
    )
    limit: int | None = option(None, "Problems of each dataset. Default: all.", minimum=1)
    task: str | None = option(None, f"Tasks or subjects of {', '.join(_WITH_TASKS)}.")
    data_root: str | None = option(
        None, "A folder that holds a folder for each dataset. Without it, they are downloaded."
    )
    train_limit: int | None = option(
        None,
        "The most training problems for a selector or for Active-Prompt. Default: all, or "
        f"{_TRAINING_PER_TEST_PROBLEM} times --limit.",
        minimum=1,
    )
    retrain: bool = option(False, "Train a selector for GSM8K too, in place of the shipped one.")
    out: str | None = option(None, "The sweep's folder. Default: runs/NAME, or runs/NAME-limitN.")
    dry_run: bool = option(False, "Estimate the calls and tokens, and ask no model.")

    @property
    def training_size(self) -> int | None:
        """A small trial must not pay for learning from a whole train split."""
        return self.train_limit or (self.limit and _TRAINING_PER_TEST_PROBLEM * self.limit)


@dataclass(frozen=True)
class Training:
    """The selector that some cells need, as the flags of the two commands that make it."""

    folder: Path
    argv: tuple[str, ...]

    @property
    def prepared(self) -> Path:
        return self.folder / "prepared"

    @property
    def selector(self) -> Path:
        return self.folder / "selector"


@dataclass(frozen=True)
class Cell:
    method: str
    dataset: str
    model: str  # Empty for the default.
    seed: str
    varied: tuple[tuple[str, str], ...]  # The --vary flags that this method takes, with values.
    evaluation: Evaluation
    training: Training | None

    @property
    def variant(self) -> str:
        return " ".join([self.method, *(f"{name}={value}" for name, value in self.varied)])

    @property
    def folder(self) -> Path:
        return Path(self.evaluation.run.out or "")

    def __str__(self) -> str:
        return ", ".join(
            filter(None, (self.variant, self.dataset, self.model, f"seed {self.seed}"))
        )


@dataclass(frozen=True)
class Grid:
    config: SweepConfig
    out: Path
    cells: tuple[Cell, ...]


def read_grid(name: str, argv: Sequence[str]) -> Grid:
    """Checks every cell's flags, so that a slip in the last one costs nothing."""
    own, rest = _take(argv, [field.name for field in options_of(SweepConfig)], SweepConfig)
    config = Flags(own, [SweepConfig]).read(SweepConfig)
    _check_varied(config)
    lists = {flag: _values(flag, (peek(rest, flag) or "").split(",")) for flag in config.vary}
    _, rest = _take(rest, config.vary)
    _check(config, rest)
    limit = f"-limit{config.limit}" if config.limit else ""
    out = user_path(config.out or f"runs/{name}{limit}")
    # Seeds go outermost, so that a sweep cut short has a whole table.
    combinations = itertools.product(
        _values("seed", config.seed),
        _values("model", config.model) if config.model else [""],
        _values("dataset", config.dataset),
        _values("method", config.method),
        (dict(zip(lists, values, strict=True)) for values in itertools.product(*lists.values())),
    )
    cells = (_cell(config, rest, out, *each) for each in combinations)
    return Grid(config, out, tuple({cell.folder: cell for cell in cells}.values()))


def step_flags(argv: Sequence[str]) -> Flags:
    """Parses the flags of all three commands, so that one command line can serve each."""
    commands = (eval_command, prepare, train)
    return Flags(argv, [config for command in commands for config in command.configs(argv)])


def _cell(
    config: SweepConfig,
    rest: Sequence[str],
    out: Path,
    seed: str,
    model: str,
    dataset: str,
    method: str,
    varied: Mapping[str, str],
) -> Cell:
    spec = registry.find(method)
    given = {"dataset": dataset, "model": model}
    if config.data_root:
        given["data"] = str(Path(config.data_root, dataset))
    if config.task and dataset in _WITH_TASKS:
        given["task"] = config.task
    if dataset == "legalbench":  # Its tasks have a handful of training rows each.
        given["resplit"] = "true"
    if config.training_size:
        given["active_pool"] = str(min(config.training_size, ActivePromptConfig.active_pool))
    shared = ["--sample_seed=0", *_argv(given), *rest]
    has_selector = peek(rest, "selector") or "selector" in varied or not spec.needs_selector
    training = None if has_selector else _training(config, out, dataset, model, shared)
    selector = str(training.selector) if training else ""
    own = {"method": method, "seed": seed, "limit": str(config.limit or ""), "selector": selector}
    flags = step_flags([*shared, *_argv(own), *_argv(varied)])
    if flags.arguments:
        raise GraphMindError(f"unexpected argument {flags.arguments[0]!r}: write --flag=value")
    evaluation = eval_command.read(flags)
    taken = tuple(item for item in varied.items() if _takes(evaluation, item[0]))
    name = "-".join([method, *(flag + value for flag, value in taken), f"seed{seed}"])
    folder = out.joinpath("runs", *map(_slug, (model or "default", dataset, name)))
    run = dataclasses.replace(evaluation.run, out=str(folder))
    evaluation = dataclasses.replace(evaluation, run=run)
    return Cell(method, dataset, model, seed, taken, evaluation, training)


def _training(
    config: SweepConfig, out: Path, dataset: str, model: str, shared: Sequence[str]
) -> Training | None:
    """None where the shipped selector serves. Only the train split is ever read."""
    if dataset in SUIT_SHIPPED_SELECTOR and not (config.retrain and dataset == "gsm8k"):
        return None
    annotator = peek(shared, "annotator") or ("gold" if dataset in _GOLD_CHAINS else "llm")
    own = {"annotator": annotator, "split": "train", "limit": str(config.training_size or "")}
    if annotator == "gold":  # One selector then serves every model.
        _, shared = _take(shared, ["model"])
    name = "-".join(filter(None, (dataset, model if annotator == "llm" else "")))
    training = Training(out / "selectors" / _slug(name), (*shared, *_argv(own)))
    flags = step_flags(training.argv)
    source = flags.read(DataConfig)
    if source.is_one_file:
        raise GraphMindError(
            f"{source.data} cannot serve for both training and testing: give its folder,"
            " --resplit, or a --selector"
        )
    for each in (*prepare.configs(training.argv), *train.configs(training.argv)):
        flags.read(each)
    return training


def _takes(evaluation: Evaluation, flag: str) -> bool:
    if flag == "selector":
        return registry.find(evaluation.run.method).needs_selector
    return any(hasattr(config, flag) for config in vars(evaluation).values())


def _check(config: SweepConfig, rest: Sequence[str]) -> None:
    if peek(rest, "split") == "train":
        raise GraphMindError("a sweep trains on --split=train: evaluate on test or validation")
    if peek(rest, "shard"):
        raise GraphMindError("a sweep takes no --shard: give each machine its own --dataset")
    if peek(rest, "data") and (config.data_root or len(config.dataset) > 1):
        raise GraphMindError("--data is for one --dataset: for several, give --data_root alone")


def _check_varied(config: SweepConfig) -> None:
    """A table's column is one set of problems, and one selector is trained for it."""
    methods = (registry.find(name).config for name in (*config.method, *registry.NAMES))
    known = {
        field.name
        for each in (*methods, ModelConfig, RetrievalConfig)
        for field in options_of(each)
    }
    known -= {field.name for field in options_of(SweepConfig)}
    if refused := [flag for flag in config.vary if flag not in {*known, "selector"}]:
        raise GraphMindError(
            f"--vary cannot name --{refused[0]}: it takes a method's or the model's flags,"
            " and --selector"
        )


def _take(
    argv: Sequence[str], names: Sequence[str], config: type[Config] = Config
) -> tuple[list[str], list[str]]:
    """The flags called `names` and the other words, with flag files read in."""
    values = absl.FlagValues()
    switches = {field.name for field in options_of(config) if isinstance(field.default, bool)}
    for name in dict.fromkeys(names):
        define = absl.DEFINE_bool if name in switches else absl.DEFINE_string
        define(name, None, name, flag_values=values)
    try:
        rest = values(["sweep", *argv], known_only=True)[1:]
    except absl.Error as error:
        raise GraphMindError(str(error)) from None
    return [values[name].serialize() for name in names if values[name].present], rest


def _values(flag: str, values: Sequence[str]) -> list[str]:
    values = [value.strip() for value in values]
    if not values or not all(values):
        raise GraphMindError(f"--{flag} must list one or more values, with commas between them")
    return list(dict.fromkeys(values))


def _argv(values: Mapping[str, str]) -> list[str]:
    return [f"--{name}={value}" for name, value in values.items() if value]


def _slug(name: str) -> str:
    """A folder's name. Different names never share one."""
    return urllib.parse.quote(name, safe="")

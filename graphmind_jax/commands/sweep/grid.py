"""From a sweep's axes to its cells, each as the frozen records of the commands that it runs."""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from graphmind_jax import data
from graphmind_jax.commands import evaluate, prepare, train
from graphmind_jax.commands.evaluate import Evaluation
from graphmind_jax.commands.flags import Flags, held_by, names, peek, with_flagfiles
from graphmind_jax.commands.method_flags import method_configs, uses_selector
from graphmind_jax.commands.sweep.axes import Axes, take
from graphmind_jax.commands.sweep.cells import Cell, Grid, Recipe, SelectorCell
from graphmind_jax.commands.sweep.folders import run_folder, selector_folder
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.paths import user_path
from graphmind_jax.data import DataConfig, traits
from graphmind_jax.data.config import WITH_TASKS
from graphmind_jax.embedding.encoders import DEFAULT_ENCODER
from graphmind_jax.gnn import parts
from graphmind_jax.llm.config import ModelConfig
from graphmind_jax.methods import registry
from graphmind_jax.methods.baselines.active_prompt import ActivePromptConfig
from graphmind_jax.methods.retrieval import RetrievalConfig
from graphmind_jax.selector.shipped import serves
from graphmind_jax.system.files import check_local
from graphmind_jax.theorems.domain_names import default_for
from graphmind_jax.theorems.gold import default_domain
from graphmind_jax.theorems.library import read_library

_OF_TEST_PROBLEMS = {"split", "limit", "sample_seed"}

Settings = Mapping[str, str]
StatesProofs = Callable[[DataConfig], bool]


def read_grid(name: str, axes: Axes, given: Sequence[str] | None = None) -> Grid[Any]:
    """Checks every cell's flags, so that a slip in the last one costs nothing.

    `given` are the user's own words, where an experiment's flag file supplied the others.
    """
    config = axes.config
    _check(axes)
    limit = f"-limit{config.limit}" if config.limit else ""
    out = user_path(config.out or f"runs/{name}{limit}")
    check_local(out)
    is_of_selectors = axes.has_chains or _of_selectors(axes, axes.varied)
    trains_only = config.test_data or (is_of_selectors and not config.method)
    make = _selector_cells if trains_only else _evaluation_cells
    made: Iterator[Any] = make(axes, out, functools.cache(_states_proofs))
    cells = tuple({cell.folder: cell for cell in made}.values())
    words = axes.rest if given is None else [w for w in with_flagfiles(given) if w in axes.rest]
    asked = [*_step_flags(axes, words).given, *sorted(axes.required)]
    effective = set().union(*(_effective(cell, axes.varied) for cell in cells))
    unused = [flag for flag in asked if flag not in effective]
    if config.task and not set(config.dataset) & set(WITH_TASKS):
        unused.append("task")
    recipes = [cell.recipe for cell in cells if cell.recipe]
    learns = recipes or any(cell.evaluation.run.spec().setup for cell in cells)
    unused += ["retrain"] * (config.retrain and not recipes)
    unused += ["train_limit"] * bool(config.train_limit and not learns)
    unused += ["sample_seed"] * ("sample_seed" in asked and not config.limit)
    if unused:
        subjects = "training" if trains_only else ", ".join(config.method or ["cot"])
        lacks_test = trains_only and unused[0] == "step"
        cure = "give --test_data" if lacks_test else "add a run that takes it"
        raise GraphMindError(f"--{unused[0]} changes nothing for {subjects} here: {cure}")
    for recipe, kind in itertools.product(recipes, parts.BUILT_IN):
        if (part := getattr(recipe.training.model, kind)) not in parts.BUILT_IN[kind]:
            parts.find(kind, part)
    return Grid(out, cells)


def _evaluation_cells(axes: Axes, out: Path, states: StatesProofs) -> Iterator[Cell]:
    for seed, model, dataset, method, varied in _combinations(axes):
        shared = _shared(axes, dataset, model)
        own = {"method": method, "seed": seed, "limit": str(axes.config.limit or "")}
        evaluation = evaluate.settings(_step_flags(axes, [*shared, *_argv(own), *_argv(varied)]))
        taken = varied.keys() & _evaluated_with(evaluation)
        if not _embeds(evaluation):
            taken -= {"encoder"}
        recipe = None
        if _needs_training(axes, evaluation, varied):
            learned = {flag: varied[flag] for flag in varied if flag in _reaching_selectors(axes)}
            recipe = _recipe(axes, out, states, dataset, model, learned)
            taken |= learned.keys()
        settings = tuple(item for item in varied.items() if item[0] in taken)
        folder = run_folder(out, model, dataset, method, settings, seed)
        selector = str(recipe.selector) if recipe else evaluation.run.selector
        run = replace(evaluation.run, out=str(folder), selector=selector)
        yield Cell(method, dataset, model, seed, settings, replace(evaluation, run=run), recipe)


def _selector_cells(axes: Axes, out: Path, states: StatesProofs) -> Iterator[SelectorCell]:
    for seed, model, dataset, _, varied in _combinations(axes):
        argv = [*axes.rest, *_argv(varied)]
        _step_flags(axes, argv)
        commands = (train,) if peek(argv, "prepared") else (train, prepare)
        known = names(*(config for command in commands for config in command.configs(argv)))
        taken = {flag: value for flag, value in varied.items() if flag in known - {"split"}}
        recipe = _recipe(axes, out, states, dataset, model, taken, seed)
        sources = {"dataset": dataset, "model": model} if recipe.preparation else {}
        several = {k: value for k, value in sources.items() if len(getattr(axes.config, k)) > 1}
        cell = SelectorCell(seed, tuple((several | taken).items()), recipe)
        if axes.config.test_data and (others := varied.keys() - _reaching_selectors(axes)):
            raise GraphMindError(
                f"with --test_data, --vary takes flags that shape the selector, not --{min(others)}"
            )
        yield _tested(axes, out, cell, dataset, model) if axes.config.test_data else cell


def _tested(axes: Axes, out: Path, cell: SelectorCell, dataset: str, model: str) -> SelectorCell:
    """The cell with its test problems, and with a run on them if a method or a step was given."""
    config, method = axes.config, (axes.config.method or ["graphmind"])[0]
    if cell.recipe.is_judge:
        raise GraphMindError(
            f"--test_data is for selectors, and {cell.recipe.prepared} is a judge's"
        )
    folder = run_folder(out, model, dataset, method, cell.varied, cell.seed)
    own = {"data": config.test_data, "limit": str(config.limit or ""), "seed": cell.seed}
    own |= {"method": method, "selector": str(cell.folder), "out": str(folder)}
    # A varied --data shapes the training alone.
    learned = {flag: value for flag, value in cell.varied if flag not in own}
    argv = [*_shared(axes, dataset, model), *_argv(learned), *_argv(own)]
    test = evaluate.settings(_step_flags(axes, argv))
    if not (test.method and uses_selector(test.run.spec(), test.method)):
        raise GraphMindError(f"--test_data tests selectors, and {method} uses none here")
    run = Cell(method, dataset, model, cell.seed, cell.varied, test, cell.recipe)
    return replace(cell, test=test, run=run if config.method or peek(argv, "step") else None)


def _combinations(axes: Axes) -> Iterator[tuple[str, str, str, str, Settings]]:
    """Seeds go outermost, so that a sweep cut short has a whole table."""
    config = axes.config
    values = itertools.product(*axes.varied.values())
    varied = (dict(zip(axes.varied, each, strict=True)) for each in values)
    return itertools.product(
        config.seed, config.model or [""], config.dataset, config.method or ["cot"], varied
    )


def _shared(axes: Axes, dataset: str, model: str) -> list[str]:
    config, given = axes.config, {"dataset": dataset, "model": model}
    if config.data_root:
        given["data"] = str(Path(config.data_root, dataset))
    if config.task and dataset in WITH_TASKS:
        given["task"] = config.task
    if dataset in traits.NEED_RESPLIT:
        given["resplit"] = "true"
    if config.training_size:
        given["active_pool"] = str(min(config.training_size, ActivePromptConfig.active_pool))
    return ["--sample_seed=0", *_argv(given), *axes.rest]


def _needs_training(axes: Axes, evaluation: Evaluation, varied: Settings) -> bool:
    if evaluation.run.selector or "selector" in evaluation.idle():
        return False
    dataset = evaluation.data.dataset
    given = _step_flags(axes, axes.rest).given | dict(varied)
    # A selector is tied to its encoder.
    is_asked = (
        _of_selectors(axes, given) or given.get("encoder", DEFAULT_ENCODER) != DEFAULT_ENCODER
    )
    retrains = axes.config.retrain and dataset in traits.WITH_TRAINED_SELECTOR
    return (
        bool(is_asked) or retrains or not serves(evaluation.data, evaluation.published.as_published)
    )


def _recipe(
    axes: Axes,
    out: Path,
    states: StatesProofs,
    dataset: str,
    model: str,
    varied: Settings,
    seed: str | None = None,
) -> Recipe:
    """A selector for all seeds of an evaluation, or for one `seed`. It reads no test problem."""
    config = axes.config
    has_test = config.test_data or not seed
    size = config.training_size if has_test else config.train_limit or config.limit
    argv = [*_shared(axes, dataset, model), *_argv({"limit": str(size or "")}), *_argv(varied)]
    argv += ["--split=train"]
    source, preparation, domain = "", None, None
    if not (chains := peek(argv, "prepared")):
        problems = _step_flags(axes, argv).read(DataConfig)
        if problems.is_one_file and not seed:
            raise GraphMindError(
                f"{problems.data} cannot serve for both training and testing: give its"
                " folder, --resplit, --test_data or a --selector"
            )
        is_solved = dataset in traits.WITH_SOLUTIONS or states(problems)
        annotator = peek(argv, "annotator") or ("gold" if is_solved else "llm")
        argv += [f"--annotator={annotator}"]
        if annotator == "gold":  # One selector then serves every model.
            argv, model = take(argv, ["model"])[1], ""
        source = "-".join(filter(None, (dataset, model)))
        of_chains = tuple(i for i in varied.items() if i[0] in names(*prepare.configs(())))
        chains = str(selector_folder(out, source, of_chains) / "prepared")
        preparation = prepare.settings(_step_flags(axes, [*argv, f"--out={chains}"]))
        domain = _coming_domain(preparation, states(problems))  # It is not on disk yet.
    folder = selector_folder(out, source, tuple(varied.items()), seed)
    own = {"prepared": chains, "out": str(folder if seed else folder / "selector"), "seed": seed}
    own["domain"] = domain
    return Recipe(preparation, train.settings(_step_flags(axes, [*argv, *_argv(own)])))


def _states_proofs(source: DataConfig) -> bool:
    """Only a user's own rows can."""
    is_own = source.dataset == "custom"
    return is_own and default_domain("custom", data.load(source), None) == "text"


def _coming_domain(job: prepare.Preparation, states_proofs: bool) -> str:
    """The domain that `prepare` will choose, or `arithmetic` if the library is not yet written."""
    if job.run.domain:
        return str(job.run.domain)
    if job.run.annotator == "gold" and states_proofs:
        return "text"
    if job.run.annotator == "llm" and not job.run.library:
        return "arithmetic"
    library = read_library(job.run.library, job.data.encoding) if job.run.library else None
    return default_for(job.data.dataset, library)


def _embeds(evaluation: Evaluation) -> bool:
    """Without a selector, a built-in method embeds only to cut long premises."""
    is_plain = evaluation.run.method in registry.NAMES and not evaluation.run.spec().needs_selector
    return not is_plain or evaluation.data.dataset in traits.WITH_PREMISES


def _evaluated_with(evaluation: Evaluation) -> set[str]:
    return held_by(evaluation) - evaluation.idle().keys()


def _effective(cell: Cell | SelectorCell, varied: Iterable[str]) -> set[str]:
    """The flags that change one of the cell's steps. All cells have the same problems."""
    found = {"sample_seed", "cache_dir"}
    if isinstance(cell, SelectorCell) and cell.run:
        return _effective(cell.run, varied) - {"selector"}
    if isinstance(cell, SelectorCell) and cell.test:
        found |= names(DataConfig, RetrievalConfig) - cell.test.data.idle().keys()
    if isinstance(cell, Cell):
        found |= _evaluated_with(cell.evaluation)
        if not _embeds(cell.evaluation) and "encoder" in varied:
            found.remove("encoder")
    if recipe := cell.recipe:
        found |= {"allow_code", *held_by(recipe.training)} - recipe.training.model.idle().keys()
        if job := recipe.preparation:
            found |= held_by(job) - job.idle().keys()
    return found


def _making(axes: Axes) -> set[str]:
    """The flags of `prepare` and `train`, with those of a user's own domain."""
    own = train.configs(axes.rest) if peek(axes.rest, "domain") or axes.has_chains else ()
    return names(*prepare.configs(()), *train.configs(()), *own)


def _of_selectors(axes: Axes, flags: Iterable[str]) -> set[str]:
    """Those of the flags that only `prepare` and `train` have."""
    return (_making(axes) - names(*evaluate.configs(()))) & set(flags)


def _reaching_selectors(axes: Axes) -> set[str]:
    """The flags whose values each need their own selector. A model's or a method's share one."""
    solving = names(ModelConfig, *method_configs(()))
    return _making(axes) - solving - _OF_TEST_PROBLEMS


def _check(axes: Axes) -> None:
    config, rest = axes.config, axes.rest
    if "train" in (peek(rest, "split"), *axes.varied.get("split", ())):
        raise GraphMindError("a sweep trains on --split=train: evaluate on test or validation")
    if peek(rest, "seeds"):
        raise GraphMindError("a sweep lists its seeds in --seed, not in --seeds")
    if peek(rest, "shard"):
        raise GraphMindError("a sweep takes no --shard: give each machine its own --cell")
    for flag in ("method", "model", "dataset") if config.test_data else ():
        if len(getattr(config, flag)) > 1:
            raise GraphMindError(f"--test_data is for one --{flag}")
    if config.test_data and axes.has_chains and peek(rest, "data"):
        raise GraphMindError("--prepared is trained on, and --test_data is tested on: drop --data")
    has_data = peek(rest, "data") or "data" in axes.varied
    if has_data and (config.data_root or len(config.dataset) > 1):
        raise GraphMindError("--data is for one --dataset: for several, give --data_root alone")


def _step_flags(axes: Axes, argv: Sequence[str]) -> Flags:
    """Parses the flags of all three commands and all methods, so that one line can serve each."""
    configs = [config for each in (evaluate, prepare, train) for config in each.configs(argv)]
    flags = Flags(argv, [*configs, *(registry.find(name).config for name in axes.config.method)])
    if flags.arguments:
        raise GraphMindError(f"unexpected argument {flags.arguments[0]!r}: write --flag=value")
    return flags


def _argv(values: Mapping[str, str | None]) -> list[str]:
    return [f"--{name}={value}" for name, value in values.items() if value]

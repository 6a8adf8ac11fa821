"""From flags to examples: find the files, read them, then split, filter and sample."""

import collections
import dataclasses
import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.paths import user_path
from graphmind_jax.core.problem import Example
from graphmind_jax.data import maths, memory, reasoning, splits
from graphmind_jax.data.config import DataConfig
from graphmind_jax.data.custom import custom
from graphmind_jax.data.decoding import log
from graphmind_jax.data.download import download
from graphmind_jax.data.finqa import finqa
from graphmind_jax.data.folders import files_of, split_of
from graphmind_jax.data.legalbench import legalbench
from graphmind_jax.data.tasks import of_tasks

_READERS: dict[str, Callable[[Path, DataConfig], Iterable[Example]]] = {
    "gsm8k": maths.gsm8k,
    "svamp": maths.svamp,
    "multiarith": maths.multiarith,
    "asdiv": maths.asdiv,
    "math": maths.math,
    "aqua": reasoning.aqua,
    "mmlu": reasoning.mmlu,
    "bbh": reasoning.bbh,
    "date": reasoning.date,
    "clutrr": reasoning.clutrr,
    "finqa": finqa,
    "legalbench": legalbench,
    "custom": custom,
}
_TEST_ONLY = ("svamp", "multiarith", "asdiv", "bbh", "date")
_RESPLIT = "add --resplit, to training and testing alike, for a seeded 80/20 split"


def load(config: DataConfig, default_split: str = "test") -> tuple[Example, ...]:
    """The examples that `config` asks for, in the order of their files.

    `train` includes the examples of `validation`: whoever fits on it drops those for which
    `is_validation` holds.
    """
    path = _given_path(config)
    split = config.split or default_split
    alone = (
        path if isinstance(config.data, memory.InMemory) or (path and not path.is_dir()) else None
    )
    if config.resplit:
        if split == "dev":
            raise GraphMindError("--resplit makes no dev split: use --split=validation")
        whole = _read([alone], config) if alone else _part(path, "test", config)
        examples: Sequence[Example] = splits.resplit(whole, config.split_seed)[split == "test"]
    elif alone:
        _check_file_split(alone, config, default_split)
        examples, split = _read([alone], config), config.split or "whole"
    elif split in ("train", "validation"):
        examples = _training_part(path, config)
    else:
        examples = _part(path, split, config)
    examples = of_tasks(examples, config.task)
    if split == "validation":
        examples = list(filter(splits.is_validation, examples))
    if not examples:
        where = "" if split == "whole" else f" in its {split} split"
        raise GraphMindError(f"{path or config.dataset} has no problems{where}")
    seed = config.seed if config.sample_seed is None else config.sample_seed
    return splits.sample(examples, config.limit, seed)


def _given_path(config: DataConfig) -> Path | None:
    if config.data is None:
        if config.dataset == "custom":
            raise GraphMindError("--dataset=custom needs --data=FILE")
        return None
    if isinstance(config.data, memory.InMemory):
        if config.dataset == "legalbench":
            raise GraphMindError("a LegalBench task is read from its folder: give --data=FOLDER")
        return memory.PATH
    if not config.data.strip():
        raise GraphMindError("--data is empty: give a file or folder, or leave the flag out")
    path = user_path(config.data)
    if not path.exists():
        raise GraphMindError(f"{path} does not exist")
    return path


def _check_file_split(path: Path, config: DataConfig, default_split: str) -> None:
    """Keeps one file from serving as both train and test by mistake."""
    named = split_of(Path(path.name)) or ("test" if config.dataset in _TEST_ONLY else None)
    if named == "test" and config.split in ("train", "validation", "dev"):
        raise GraphMindError(
            f"{path} holds test problems and no {config.split} split: give a train file or the "
            f"dataset's folder, or {_RESPLIT}"
        )
    if named == "train" and config.split == "test":
        raise GraphMindError(f"{path} holds train problems: give a test file, or {_RESPLIT}")
    if named == "test" and config.split is None and default_split == "train":
        log.warning("%s holds test problems: do not score on them after training on them", path)


def _files(folder: Path | None, split: str, config: DataConfig) -> list[Path]:
    return files_of(folder, split, config) if folder else download(config, split)


def _part(folder: Path | None, split: str, config: DataConfig) -> list[Example]:
    files = _files(folder, split, config)
    if not files:
        version = f" in the {config.data_version} version" if config.data_version else ""
        raise GraphMindError(
            f"{folder or config.dataset} has no {split} split{version}: "
            "choose another --split, or give one file"
        )
    return _read(files, config)


def _training_part(folder: Path | None, config: DataConfig) -> tuple[Example, ...]:
    publisher = dataclasses.replace(config, data_version=None)  # The SoT authors' files are tests.
    files = _files(folder, "train", publisher)
    if not files and (files := _files(folder, "dev", publisher)):
        log.warning("%s has no train split: its dev split stands in", folder or config.dataset)
    if not files:
        raise GraphMindError(f"{folder or config.dataset} has no train split: {_RESPLIT}")
    examples = _read(files, config)
    kept = splits.disjoint(examples, _read(_files(folder, "test", config), config))
    if len(kept) < len(examples):
        log.warning(
            "left out %d train problems that the test split has too", len(examples) - len(kept)
        )
    return kept


def _read(files: Sequence[Path], config: DataConfig) -> list[Example]:
    """The examples of all files, with ids that are unique among them."""
    found = [(path, each) for path in files for each in _READERS[config.dataset](path, config)]
    if isinstance(config.data, memory.InMemory):
        found = [(memory.PATH, each) for each in config.data.examples(each for _, each in found)]
    if config.dataset == "finqa":  # Its ids are global, and excerpts of it overlap.
        first: dict[str, Example] = {}
        for _, example in found:
            first.setdefault(example.problem.id, example)
        return list(first.values())
    counts = collections.Counter((path, example.problem.id) for path, example in found)
    for (path, name), count in counts.items():
        if count > 1:
            raise GraphMindError(f"{path}: {count} problems have the id {name!r}")
    if len({name for _, name in counts}) == len(found):
        return [example for _, example in found]
    root = os.path.commonpath(files)
    return [_prefixed(example, path.relative_to(root).as_posix()) for path, example in found]


def _prefixed(example: Example, file: str) -> Example:
    problem = dataclasses.replace(example.problem, id=f"{file}:{example.problem.id}")
    return dataclasses.replace(example, problem=problem)

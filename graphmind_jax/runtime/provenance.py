"""What run.json records about the data and the software that made a run."""

import contextlib
import hashlib
import importlib.metadata
import json
import platform
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from graphmind_jax.core.config import Config, options_of
from graphmind_jax.core.problem import Example
from graphmind_jax.data import DataConfig

_PACKAGES = ("graphmind-jax", "openai", "xllamacpp", "jax", "onnxruntime", "math-verify", "clingo")


def describe_data(config: DataConfig, examples: Sequence[Example]) -> dict[str, Any]:
    """`problem_ids` lists the whole selection, so that any one shard tells what the rest hold."""
    whole_file = config.data and Path(config.data).expanduser().is_file() and not config.resplit
    unrecorded = ("dataset", "seed", "cache_dir", "data_mirror")  # An address may hold a secret.
    return {
        "dataset": config.dataset,
        "split": config.split or (None if whole_file else "test"),
        "selection": {k: v for k, v in flags_of(config).items() if k not in unrecorded},
        "data_hash": hash_examples(examples),
        "problem_ids": [example.problem.id for example in examples],
    }


def hash_examples(examples: Sequence[Example]) -> str:
    hashed = hashlib.sha256()
    for example in examples:
        hashed.update(json.dumps([vars(example.problem), example.gold, example.solution]).encode())
    return hashed.hexdigest()[:16]


def flags_of(config: Config) -> dict[str, Any]:
    return {field.name: getattr(config, field.name) for field in options_of(type(config))}


def versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for name in _PACKAGES:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            found[name] = importlib.metadata.version(name)
    return found

"""Fine-tuning against a fresh start, for both heads, on a few problems of another set.

    python -m experiments.benchmarks.fine_tuning --pool=six.jsonl --out=runs/tuning

The pool has questions, gold answers and replies. A problem's first right reply is its worked
solution, for the selector. Prints one JSON object last.
"""

import json
import random
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import graphmind_jax as gm
from graphmind_jax import answers
from graphmind_jax.commands.flags import Flags
from graphmind_jax.core.config import Config, option
from graphmind_jax.data import DataConfig
from graphmind_jax.judge import load_pools
from graphmind_jax.selector import SHIPPED

# What a selector takes by default for so few problems. The judge is given the same.
_SMALL = {"batch_size": 16, "train_epoch": 10, "patience": 0}


@dataclass(frozen=True)
class TuningConfig(Config):
    """The comparison."""

    pool: str = option("", "A file that `score` takes as both --data and --replies.")
    out: str = option("runs/tuning", "The folder for the networks.")
    train: int = option(100, "Problems to train on.", minimum=20)
    test: int = option(500, "Other problems to measure on.", minimum=1)


def rows_of(pool: str) -> list[dict[str, Any]]:
    rows = []
    for example, own in load_pools(pool, DataConfig(data=pool)):
        problem, replies = example.problem, list(own.replies)
        right = [r for r in replies if answers.is_correct(answers.extract(r, problem), example)]
        row = {"question": problem.question, "answer": example.gold, "replies": replies}
        rows.append(row | {"solution": next(iter(right), "")})
    random.Random(0).shuffle(rows)
    return rows


def measure(config: TuningConfig) -> dict[str, Any]:
    rows, out = rows_of(config.pool), Path(config.out)
    train, test = rows[: config.train], rows[config.train :][: config.test]
    gm.prepare(data=train, library=SHIPPED / "library.json", out=out / "chains")
    gm.prepare(data=train, replies=train, out=out / "pools")
    found: dict[str, Any] = {}
    for name, start in (("scratch", None), ("tuned", "shipped"), ("shipped", None)):
        selector, judge = (name if name == "shipped" else out / f"{name}_{k}" for k in "sj")
        kept = {}
        if name != "shipped":
            for key, data, folder in (("selector", "chains", selector), ("judge", "pools", judge)):
                ended = gm.train(prepared=out / data, init_from=start, out=folder, **_SMALL)
                kept[f"{key}_epoch"] = ended["epoch"]
        probed = gm.probe(data=test, selector=selector)
        scored = gm.score(data=test, replies=test, judge=judge).summary or {}
        found[name] = kept | {k: probed[k] for k in ("steps", "next_op_accuracy", "next_op_ci95")}
        found[name] |= {k: scored[k] for k in ("majority_accuracy", "accuracy", "judge_gain_ci95")}
    return {"version": 1, "train": len(train), "test": len(test), **found}


if __name__ == "__main__":
    print(json.dumps(measure(Flags(sys.argv[1:], [TuningConfig]).read(TuningConfig))))

"""`graphmind eval`: a method on a benchmark. `plan.py` resolves it, and `execute.py` runs it."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from graphmind_jax.commands.evaluate.dry_run import Estimate, estimate
from graphmind_jax.commands.evaluate.execute import execute
from graphmind_jax.commands.evaluate.plan import plan_job
from graphmind_jax.commands.flags import Flags
from graphmind_jax.commands.method_flags import (
    as_published,
    idle_flags,
    method_configs,
    read_method,
)
from graphmind_jax.commands.published import Published, PublishedConfig
from graphmind_jax.core.config import Config, option
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.data import DataConfig
from graphmind_jax.data.memory import in_memory
from graphmind_jax.embedding.encoders import EncoderConfig
from graphmind_jax.gnn.config import CodeConfig
from graphmind_jax.llm.config import ModelConfig
from graphmind_jax.methods import registry
from graphmind_jax.methods.retrieval import RetrievalConfig
from graphmind_jax.methods.spec import MethodSpec
from graphmind_jax.runs.folder import FILES, Run, in_folder
from graphmind_jax.runs.summary import describe
from graphmind_jax.theorems import domain_names


@dataclass(frozen=True)
class EvalConfig(Config):
    """The run."""

    method: str | MethodSpec = option(
        "graphmind", f"One of {', '.join(registry.NAMES)}; or your own, as package.module:NAME."
    )
    out: str | None = option(
        None, "The folder to write the run to. The same command resumes it.", writes=FILES
    )
    selector: str | None = option(
        None,
        "A trained selector's folder, `shipped` or `shipped:DOMAIN`. A shipped one is the default "
        f"for {', '.join(domain_names.benchmarks())}.",
    )
    train_data: str | None = option(
        None,
        "Solved problems, for a method such as active_prompt that learns from them. Default: "
        "the train split.",
    )
    shard: str | None = option(
        None, "i/n runs every n-th problem. Count i from 0 to n-1, or from 1 to n."
    )
    dry_run: bool = option(False, "Estimate the calls and tokens, without calling the model.")

    def __post_init__(self) -> None:
        if not isinstance(self.train_data, str | os.PathLike | None):  # Problems, from Python.
            object.__setattr__(self, "train_data", in_memory(self.train_data))
        super().__post_init__()
        if not isinstance(self.method, str | MethodSpec):
            kind = type(self.method).__name__
            raise GraphMindError(f"--method must be a name or a MethodSpec, not a {kind}")
        self.shard_place()

    def spec(self) -> MethodSpec:
        return registry.find(self.method)

    def shard_place(self) -> tuple[int, int]:
        """The shard's index, from 0, and the number of shards."""
        match = re.fullmatch(r"(\d{1,9})/(\d{1,9})", self.shard or "0/1")
        if not match or not int(match[2]) or int(match[1]) > int(match[2]):
            raise GraphMindError(f"--shard must be i/n with i from 0 to n, not {self.shard!r}")
        return int(match[1]) % int(match[2]), int(match[2])


@dataclass(frozen=True)
class Evaluation:
    """All the settings of one run."""

    run: EvalConfig
    data: DataConfig
    model: ModelConfig = field(default_factory=ModelConfig)
    method: Config | None = None  # The method's own settings; None gives its defaults.
    retrieval: RetrievalConfig = field(default_factory=RetrievalConfig)
    encoder: EncoderConfig | None = None
    code: CodeConfig = field(default_factory=CodeConfig)
    published: Published = field(default_factory=Published)

    def idle(self) -> dict[str, str]:
        own = idle_flags(self.run.method, self.method or self.run.spec().config())
        return own | self.data.idle(self.run.train_data) | self.model.idle()


def evaluate(**keywords: Any) -> Run | Estimate:
    """Runs a method on a benchmark, a file or problems in memory; with `dry_run`, estimates that.

    Without `out`, the run's folder is a temporary one that lasts as long as the result.
    """
    flags = Flags.of(keywords, configs)
    if flags.read(EvalConfig).dry_run:
        return estimate(plan_job(read(flags), offline=True))
    return in_folder(
        flags.given.get("out"), lambda out: execute(plan_job(read(flags.or_else(out=out))))
    )


def main(flags: Flags) -> None:
    evaluation = read(flags)
    if evaluation.run.dry_run:
        print(estimate(plan_job(evaluation, offline=True)))
    else:
        print(f"{describe(execute(plan_job(evaluation)))}\nwritten to {evaluation.run.out}")


def configs(argv: Sequence[str]) -> Sequence[type[Config]]:
    shared = [EvalConfig, PublishedConfig, DataConfig, ModelConfig, EncoderConfig, RetrievalConfig]
    return [*shared, CodeConfig, *method_configs(argv)]


def settings(flags: Flags) -> Evaluation:
    config = flags.read(EvalConfig)
    flags, published = as_published(flags, config.method)
    return Evaluation(
        run=config,
        data=flags.read(DataConfig),
        model=flags.read(ModelConfig),
        method=read_method(flags, config.spec()),
        retrieval=flags.read(RetrievalConfig),
        encoder=flags.read(EncoderConfig),
        code=flags.read(CodeConfig),
        published=published,
    )


def read(flags: Flags) -> Evaluation:
    job = settings(flags)
    flags.refuse(job.idle())
    return job

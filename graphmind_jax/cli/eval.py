"""`graphmind eval`."""

from collections.abc import Sequence
from dataclasses import dataclass

from graphmind_jax.cli import idle
from graphmind_jax.cli.flags import Flags, peek
from graphmind_jax.core.config import Config, option
from graphmind_jax.data import DataConfig
from graphmind_jax.embedding.encoders import EncoderConfig
from graphmind_jax.gnn.config import CodeConfig
from graphmind_jax.llm.config import ModelConfig
from graphmind_jax.methods import registry
from graphmind_jax.methods.retrieval import RetrievalConfig
from graphmind_jax.methods.spec import MethodSpec
from graphmind_jax.runs.resuming import begun_dataset
from graphmind_jax.runs.summary import describe
from graphmind_jax.workflows.dry_run import estimate
from graphmind_jax.workflows.evaluation import evaluate
from graphmind_jax.workflows.job import EvalConfig, Evaluation


@dataclass(frozen=True)
class DryRunConfig(Config):
    """Before paying."""

    dry_run: bool = option(False, "Estimate the calls and tokens, and ask no model.")


def configs(argv: Sequence[str]) -> Sequence[type[Config]]:
    shared = [EvalConfig, DryRunConfig, DataConfig, ModelConfig, EncoderConfig, RetrievalConfig]
    return [*shared, CodeConfig, *method_configs(argv)]


def method_configs(argv: Sequence[str]) -> list[type[Config]]:
    """The chosen method's config, then every built-in one, for --help and for `idle` to name."""
    names = filter(None, (peek(argv, "method"), *registry.NAMES))
    return [registry.find(name).config for name in names]


def read_method(flags: Flags, spec: MethodSpec) -> Config:
    """A thinking model copies the worked examples' brevity, so by default it gets none."""
    return (flags.or_else(shots=0) if flags.given.get("thinking") else flags).read(spec.config)


def settings(flags: Flags) -> Evaluation:
    config = flags.read(EvalConfig)
    return Evaluation(
        run=config,
        data=flags.or_else(dataset=begun_dataset(config.out)).read(DataConfig),
        model=flags.read(ModelConfig),
        method=read_method(flags, config.spec()),
        retrieval=flags.read(RetrievalConfig),
        encoder=flags.read(EncoderConfig),
        code=flags.read(CodeConfig),
    )


def read(flags: Flags) -> Evaluation:
    job = settings(flags)
    flags.refuse(idle.of_evaluation(job))
    return job


def run(flags: Flags) -> None:
    evaluation = read(flags)
    if flags.read(DryRunConfig).dry_run:
        print(estimate(evaluation))
    else:
        print(f"{describe(evaluate(evaluation))}\nwritten to {evaluation.run.out}")

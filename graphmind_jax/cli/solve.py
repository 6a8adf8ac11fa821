"""`graphmind solve`."""

from collections.abc import Sequence
from typing import Any

from graphmind_jax.cli import idle
from graphmind_jax.cli.eval import method_configs, read_method
from graphmind_jax.cli.flags import Flags
from graphmind_jax.core.config import Config
from graphmind_jax.embedding.encoders import EncoderConfig
from graphmind_jax.gnn.config import CodeConfig
from graphmind_jax.llm.config import ModelConfig
from graphmind_jax.methods import registry
from graphmind_jax.methods.retrieval import RetrievalConfig
from graphmind_jax.workflows.solving import SolveConfig, Solving, solve


def configs(argv: Sequence[str]) -> Sequence[type[Config]]:
    shared = [SolveConfig, ModelConfig, EncoderConfig, RetrievalConfig, CodeConfig]
    return [*shared, *method_configs(argv)]


def read(flags: Flags) -> Solving:
    config = flags.read(SolveConfig)
    method = read_method(flags, registry.find(config.method))
    flags.refuse(idle.of_method(config.method, method) | config.idle())
    flags.refuse(flags.read(ModelConfig).idle())
    shared: Any = map(flags.read, (ModelConfig, RetrievalConfig, EncoderConfig, CodeConfig))
    return Solving(config, method, *shared)


def run(flags: Flags) -> None:
    job = read(flags)
    print(solve(job))
    if job.run.html:
        print(f"Written to {job.run.html}.")

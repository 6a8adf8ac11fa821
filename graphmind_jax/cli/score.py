"""`graphmind score`."""

from collections.abc import Sequence

from graphmind_jax.cli.flags import Flags
from graphmind_jax.core.config import Config
from graphmind_jax.data import DataConfig
from graphmind_jax.gnn.config import CodeConfig
from graphmind_jax.runs.resuming import begun_dataset
from graphmind_jax.runs.summary import describe
from graphmind_jax.workflows.scoring import ScoreConfig, score


def configs(argv: Sequence[str]) -> Sequence[type[Config]]:
    return ScoreConfig, DataConfig, CodeConfig


def read(flags: Flags) -> tuple[ScoreConfig, DataConfig, CodeConfig]:
    config = flags.read(ScoreConfig)
    data = flags.or_else(dataset=begun_dataset(config.out)).read(DataConfig)
    flags.refuse(data.idle())
    return config, data, flags.read(CodeConfig)


def run(flags: Flags) -> None:
    config, data, code = read(flags)
    print(f"{describe(score(config, data, code))}\nwritten to {config.out}")

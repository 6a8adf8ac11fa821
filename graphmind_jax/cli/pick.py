"""`graphmind pick`."""

from collections.abc import Sequence

from graphmind_jax.cli.flags import Flags
from graphmind_jax.core.config import Config
from graphmind_jax.gnn import parts
from graphmind_jax.gnn.config import CodeConfig
from graphmind_jax.workflows.picking import ChoiceConfig, PickConfig, pick_file


def configs(argv: Sequence[str]) -> Sequence[type[Config]]:
    return PickConfig, ChoiceConfig, CodeConfig


def read(flags: Flags) -> ChoiceConfig:
    parts.allow(*flags.read(CodeConfig).allow_code)
    return flags.read(ChoiceConfig)


def run(flags: Flags) -> None:
    files = flags.read(PickConfig)
    for reason, count in pick_file(files, read(flags)).most_common():
        print(f"{count:>9,}  {reason}")
    print(f"written to {files.out}")

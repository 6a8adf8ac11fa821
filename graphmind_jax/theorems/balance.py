"""Label balancing (GraphMind, section 4.1.2): how often each training step is drawn."""

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from graphmind_jax.core.config import Config, option
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.graph import Chain


@dataclass(frozen=True)
class BalanceConfig(Config):
    """Label balancing."""

    balance_labels: bool = option(
        False, "Train on a sample of the steps in which every theorem is about equally common."
    )
    target_samples_per_label_min: int = option(
        200, "The steps of a rarer theorem are repeated up to this number.", minimum=0
    )
    target_samples_per_label_max: int = option(
        600, "The steps of a commoner theorem are sampled down to this number.", minimum=1
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.target_samples_per_label_min > self.target_samples_per_label_max:
            raise GraphMindError(
                f"--target_samples_per_label_min ({self.target_samples_per_label_min}) exceeds "
                f"--target_samples_per_label_max ({self.target_samples_per_label_max})"
            )


def draw_steps(
    chains: Sequence[Chain], config: BalanceConfig, seed: int
) -> tuple[tuple[int, ...], ...]:
    """For each step of each chain, how many times one balanced epoch holds it.

    Chains stay whole: a step that is not drawn is still part of the states that follow it.
    """
    places = defaultdict(list)
    for row, chain in enumerate(chains):
        for column, step in enumerate(chain.graph.steps):
            if step.theorem:
                places[step.theorem].append((row, column))
    counts = [[0] * len(chain.graph.steps) for chain in chains]
    least, most = config.target_samples_per_label_min, config.target_samples_per_label_max
    generator = random.Random(seed)
    for steps in places.values():
        rounds, rest = divmod(min(max(len(steps), least), most), len(steps))
        for row, column in steps * rounds + generator.sample(steps, rest):
            counts[row][column] += 1
    return tuple(map(tuple, counts))

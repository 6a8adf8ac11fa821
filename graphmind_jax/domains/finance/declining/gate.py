"""Two logistic regressions: that a question asks for a formula, and that its page has the figures.

They are fitted apart from the networks, in seconds, and stored beside their weights.
"""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse, special

from graphmind_jax.domains.finance.declining.features import Index, index_of, presence, wording
from graphmind_jax.gnn import inputs
from graphmind_jax.gnn.storage import read_weights
from graphmind_jax.selector.graph.words import feature

Reader = Callable[[Index, str], Iterable[str]]

_PENALTY = 3.0  # On the squared distance of the weights from their start.


class Case(NamedTuple):
    facts: tuple[str, ...]  # The premises, then the question.
    reader: Reader  # The regression that it teaches.
    passes: bool
    weight: float = 1.0


class Gate(NamedTuple):
    """Its fields are named as they are stored."""

    gate_features: np.ndarray = np.zeros(0, np.uint32)  # Sorted hashes, of both regressions.
    gate_weights: np.ndarray = np.zeros(0, np.float32)

    def chance(self, facts: tuple[str, ...]) -> float:
        """That one of the formulas answers the question from this page."""
        bags = [_bag(facts, reader) for reader in (wording, presence)]
        return float(special.expit(_matrix(self.gate_features, bags) @ self.gate_weights).prod())


def read_gate(folder: Path) -> Gate:
    return Gate(*read_weights(folder, *Gate._fields)[1:])


def fit(cases: Sequence[Case], start: Gate) -> Gate:
    """The weights are drawn toward `start`'s, so fine-tuning keeps what its cases do not touch."""
    bags = [_bag(case.facts, case.reader) for case in cases]
    features = inputs.build_vocabulary(bags, 50_000, 3, start.gate_features.tolist())
    prior = np.zeros(len(features))
    prior[np.searchsorted(features, start.gate_features)] = start.gate_weights
    rows = _matrix(features, bags)
    passes, weights = np.array([(case.passes, case.weight) for case in cases]).T

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        logits, moved = rows @ point, point - prior
        value = weights @ (np.logaddexp(0, logits) - passes * logits)
        slope = rows.T @ (weights * (special.expit(logits) - passes))
        return value + _PENALTY * (moved**2).sum() / 2, slope + _PENALTY * moved

    found = optimize.minimize(loss, prior, jac=True, method="L-BFGS-B", tol=1e-7)
    return Gate(features, found.x.astype(np.float32))


def _bag(facts: tuple[str, ...], reader: Reader) -> list[int]:
    names = ("", *reader(index_of(facts[:-1]), facts[-1]))  # The first is the intercept.
    return sorted({feature(f"{reader.__name__}:{name}") for name in names})


def _matrix(features: np.ndarray, bags: Sequence[Sequence[int]]) -> sparse.csr_array:
    places = inputs.places(features, np.concatenate(bags).astype(np.uint32))
    starts = np.cumsum([0, *map(len, bags)])
    shape = len(bags), 1 + len(features)
    return sparse.csr_array((np.ones(len(places)), places, starts), shape)[:, 1:]

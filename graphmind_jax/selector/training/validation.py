"""Validation metrics, over the whole library."""

from collections.abc import Iterator

import numpy as np

from graphmind_jax.gnn import packing
from graphmind_jax.gnn.graphs import EMPTY
from graphmind_jax.gnn.update import Params
from graphmind_jax.selector import inference, ranking
from graphmind_jax.selector.network import Network
from graphmind_jax.selector.training.corpus import Constants, Corpus

_BATCH = 128


class Validator:
    """Packs the validation states once, and measures parameters on them."""

    def __init__(self, corpus: Corpus, network: Network) -> None:
        self._corpus, self._network = corpus, network
        self._packs = list(packing.packs_of(corpus.graphs, corpus.validation, _BATCH))
        self._encode_states, self._encode_theorems = inference.jitted(network)

    def __call__(self, params: Params, constants: Constants) -> dict[str, float]:
        """`val_loss` is InfoNCE alone, with every other theorem as a negative."""
        config, groups = self._network.config, self._corpus.constants.groups
        losses, exact, same_operation = [], [], []
        for cosines, gold in self._cosines(params, constants):
            chances = ranking.probabilities(cosines, config.temperature)
            chosen = ranking.choose(cosines, groups, config).argmax(axis=1)
            losses.append(-np.log(np.maximum(chances[np.arange(len(gold)), gold], 1e-30)))
            exact.append(chosen == gold)
            same_operation.append(groups[chosen] == groups[gold])
        columns = {"val_loss": losses, "val_top1": exact, "val_next_op_accuracy": same_operation}
        return {name: float(np.concatenate(parts).mean()) for name, parts in columns.items()}

    def _cosines(
        self, params: Params, constants: Constants
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        theorems = self._encode_theorems(params, constants.theorems)
        # Every pack is sent before the first result is waited for.
        states = [self._encode_states(params, pack, constants.nodes)[0] for _, pack in self._packs]
        for (slots, _), vectors in zip(self._packs, states, strict=True):
            real = slots != EMPTY
            cosines = np.asarray(vectors)[real] @ np.asarray(theorems).T
            yield cosines, self._corpus.labels[slots[real]]

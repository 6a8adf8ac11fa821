"""Validation metrics, over the whole library."""

from collections.abc import Iterator

import numpy as np

from graphmind_jax.selector import inference, packing, ranking
from graphmind_jax.selector.corpus import Constants, Corpus
from graphmind_jax.selector.network import Network, Params

_BATCH = 128


class Validator:
    """Packs the validation states once, and measures parameters on them."""

    def __init__(self, corpus: Corpus, network: Network) -> None:
        self._corpus, self._network = corpus, network
        hands = -(-len(corpus.validation) // _BATCH)
        self._slots = packing.deal(
            corpus.states, corpus.validation, hands, np.random.default_rng(0)
        )
        self._capacity = packing.capacity_for(corpus.states, self._slots)
        self._packs = [packing.pack(corpus.states, hand, self._capacity) for hand in self._slots]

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
        network, slices = self._network, self._capacity.edges
        theorems = np.asarray(inference.encode_theorems(network, params, constants.theorems))
        for slots, graph in zip(self._slots, self._packs, strict=True):
            states = inference.encode_states(network, params, graph, constants.nodes, slices)
            real = slots != packing.EMPTY
            yield np.asarray(states)[real] @ theorems.T, self._corpus.labels[slots[real]]

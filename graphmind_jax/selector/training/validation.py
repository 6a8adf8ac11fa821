"""Validation metrics, over the whole library."""

from collections import defaultdict

import jax
import numpy as np

from graphmind_jax.gnn import packing
from graphmind_jax.gnn.graphs import EMPTY
from graphmind_jax.gnn.weights import Params
from graphmind_jax.selector import inference, ranking
from graphmind_jax.selector.network import Network
from graphmind_jax.selector.training.corpus import FINISHED, Constants, Corpus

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
        # Every pack is sent before the first result is waited for.
        sent = [self._encode_states(params, pack, constants.nodes) for _, pack in self._packs]
        theorems, read = jax.device_get((self._encode_theorems(params, constants.theorems), sent))
        columns = defaultdict(list)
        for (slots, _), (vectors, _, stop) in zip(self._packs, read, strict=True):
            real, labels = slots != EMPTY, self._corpus.labels[slots]
            going = real & (labels != FINISHED)
            cosines, gold = vectors[going] @ theorems.T, labels[going]
            chances = ranking.probabilities(cosines, config.temperature)[np.arange(len(gold)), gold]
            chosen = ranking.choose(cosines, groups, config).argmax(axis=1)
            columns["val_loss"].append(-np.log(np.maximum(chances, 1e-30)))
            columns["val_top1"].append(chosen == gold)
            columns["val_next_op_accuracy"].append(groups[chosen] == groups[gold])
            if stop is not None:
                columns["val_stop_accuracy"].append(((stop > 0.5) != going)[real])
        return {name: float(np.concatenate(parts).mean()) for name, parts in columns.items()}

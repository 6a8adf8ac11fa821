"""Prepared chains as arrays, and the order in which training visits them."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from graphmind_jax.core.encoder import Encoder
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.graph import Theorem
from graphmind_jax.selector import layout, packing, ranking, states
from graphmind_jax.selector.config import SelectorConfig
from graphmind_jax.selector.losses import draw_candidates
from graphmind_jax.selector.packing import EMPTY
from graphmind_jax.theorems.prepared import Prepared

_EPOCH, _STEP, _HELD_OUT = range(3)  # Independent streams of random numbers.


class Constants(NamedTuple):
    """What every update reads. It stays on the devices."""

    nodes: states.Tables
    theorems: states.Tables
    groups: Any  # [theorems], as `ranking.operation_groups` gives.


@dataclass(frozen=True)
class Corpus:
    """The states of the training chains, then those of the validation chains."""

    states: states.States
    theorems: tuple[Theorem, ...]  # Those that training may see.
    labels: np.ndarray  # [states], the next theorem.
    train: np.ndarray  # The states of one epoch; balancing repeats some and omits others.
    validation: np.ndarray
    vocabulary: np.ndarray
    constants: Constants


class Batch(NamedTuple):
    """One update's input. Each array of `shards` has a leading axis of devices."""

    shards: Any  # Graphs, labels, lookahead targets.
    candidates: Any  # The theorems to contrast, the same on every device.


def data_hash(prepared: Prepared) -> str:
    parts = (prepared.library.theorems, prepared.train, prepared.validation, prepared.draws)
    digest = hashlib.sha256()
    for item in (item for part in parts for item in part):
        digest.update(ascii(item).encode())
    return digest.hexdigest()[:16]


def embedder(prepared: Prepared, encoder: Encoder) -> states.Embed:
    """Embeds from `prepared`'s table, and with `encoder` whatever was edited since."""
    if encoder.name != prepared.encoder:
        raise GraphMindError(
            f"the chains were prepared with the encoder {prepared.encoder}, not {encoder.name}"
        )

    def embed(texts: Sequence[str]) -> np.ndarray:
        missing = [text for text in texts if text not in prepared.embeddings]
        fresh = dict(zip(missing, encoder.encode(missing), strict=True)) if missing else {}
        return np.stack([fresh[t] if t in fresh else prepared.embeddings[t] for t in texts])

    return embed


def held_out(theorems: Sequence[Theorem], config: SelectorConfig) -> tuple[str, ...]:
    count = min(math.ceil(config.held_out_theorems * len(theorems)), len(theorems) - 1)
    order = np.random.default_rng([config.seed, _HELD_OUT]).permutation(len(theorems))
    return tuple(theorems[index].id for index in sorted(order[:count]))


def build_corpus(prepared: Prepared, config: SelectorConfig, embed: states.Embed) -> Corpus:
    hidden = set(held_out(prepared.library.theorems, config))
    theorems = {t.id: t for t in prepared.library.theorems if t.id not in hidden}
    index = {name: place for place, name in enumerate(theorems)}
    chains = prepared.train + prepared.validation
    steps = [step for chain in chains for step in chain.graph.steps]
    labels = np.array([index.get(step.theorem, EMPTY) for step in steps], np.int32)
    split = sum(len(chain.graph.steps) for chain in prepared.train)
    balanced = config.balance_labels and prepared.draws
    draws = np.array([n for row in prepared.draws for n in row], int) if balanced else 1
    train = np.repeat(np.arange(split), draws * (labels[:split] != EMPTY))
    if not len(train):
        raise GraphMindError("the prepared chains have no step to train on")

    arrays = states.from_chains(chains, theorems, config)
    library = tuple(theorems.values())
    operations = {f for t in library for f in layout.theorem_features(t.operation, config)}
    vocabulary = states.build_vocabulary(arrays, split, config.vocabulary, operations)
    lookup = states.Lookup(vocabulary, embed, embed([library[0].statement]).shape[1])
    return Corpus(
        states=arrays,
        theorems=library,
        labels=labels,
        train=train,
        validation=split + np.flatnonzero(labels[split:] != EMPTY),
        vocabulary=vocabulary,
        constants=Constants(
            lookup.tables(arrays.texts, arrays.bags),
            lookup.theorem_tables(library, config),
            ranking.operation_groups(library),
        ),
    )


class Schedule:
    """Every batch of a run as a function of its step, so that the step is the data position.

    The whole run is dealt in advance, and gets the one shape that fits all of its batches.
    """

    def __init__(self, corpus: Corpus, config: SelectorConfig, shards: int) -> None:
        self._corpus, self._config, self._shards = corpus, config, shards
        self.steps_per_epoch = math.ceil(len(corpus.train) / config.batch_size)
        self.steps = self.steps_per_epoch * config.train_epoch
        self._slots = np.concatenate([self._deal(epoch) for epoch in range(config.train_epoch)])
        self.capacity = packing.capacity_for(corpus.states, self._slots)

    @property
    def padding_waste(self) -> float:
        """The share of node slots that hold no node."""
        nodes = self._corpus.states.n_node[self._slots[self._slots != EMPTY]].sum()
        return float(1 - nodes / (self.steps * self._shards * self.capacity.nodes))

    def slots(self, step: int) -> np.ndarray:
        """The states of one update: [shards, graphs], padded with `EMPTY`."""
        return self._slots[step]

    def batches(self, first: int, length: int) -> Batch:
        """The batches of `length` steps, stacked. Past the end of the run, the last repeats."""
        corpus, config = self._corpus, self._config
        steps = np.minimum(np.arange(first, first + length), self.steps - 1)
        slots = self._slots[steps]
        labels = np.where(slots == EMPTY, EMPTY, corpus.labels[slots])
        graph = packing.pack(corpus.states, slots, self.capacity)
        size = len(corpus.theorems)
        room = min(size, config.batch_size + config.negatives)
        rngs = (np.random.default_rng([config.seed, _STEP, step]) for step in steps)
        candidates = [
            draw_candidates(positives, size, config.negatives, room, rng)
            for positives, rng in zip(labels, rngs, strict=True)
        ]
        shards = (graph, labels, corpus.states.lookahead[graph.nodes.identity])
        return Batch(shards, np.array(candidates, np.int32))

    def _deal(self, epoch: int) -> np.ndarray:
        rng = np.random.default_rng([self._config.seed, _EPOCH, epoch])
        corpus = self._corpus
        hands = packing.deal(corpus.states, corpus.train, self.steps_per_epoch, rng)
        return packing.shard(hands, self._shards).astype(np.int32)

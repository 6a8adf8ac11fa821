"""Made-up word problems with a random encoder, to exercise training with no download."""

import random
import zlib
from collections.abc import Sequence

import jax
import numpy as np

from graphmind_jax.core.graph import Chain, ReasoningGraph, Theorem
from graphmind_jax.gnn.bert import Bert, TextModel, example_tokens
from graphmind_jax.methods import growth
from graphmind_jax.selector.config import SelectorConfig
from graphmind_jax.selector.kinds import Embed
from graphmind_jax.selector.training.corpus import Corpus, build_corpus
from graphmind_jax.theorems import Library, Prepared

_EVENTS = {
    "+": ("She finds {} more beads.", int.__add__),
    "-": ("She gives {} beads away.", int.__sub__),
    "*": ("Then she has {} times as many beads.", int.__mul__),
}
_WIDTH = 384  # The default encoder's.


def synthetic_corpus(problems: int, config: SelectorConfig, embed: Embed | None = None) -> Corpus:
    """A problem gives about four states, of a word problem's usual size."""
    library = Library(tuple(Theorem(sign, f"Apply {sign}.", sign) for sign in _EVENTS))
    chains = tuple(map(_chain, range(problems)))
    prepared = Prepared("custom", "random", library, chains, (), {})
    return build_corpus(prepared, config, embed or RandomEncoder().encode)


def random_bert() -> TextModel:
    """A small one, whose tokens are hashed words."""
    network = Bert(words=256, positions=32, width=32, inner=64, heads=2, layers=1)
    params = jax.jit(network.init)(jax.random.key(0), example_tokens(network))["params"]

    def tokenize(text: str) -> tuple[np.ndarray, np.ndarray]:
        words = text.encode().split()[: network.positions]
        ids = np.array([zlib.crc32(word) % network.words for word in words])
        return ids, np.full((len(ids), 1), 1 / len(ids))

    return TextModel(network, jax.device_get(params), tokenize)


def _chain(seed: int) -> Chain:
    rng = random.Random(seed)
    amount = rng.randrange(40, 90)
    events = [(rng.choice([*_EVENTS]), n) for n in rng.sample(range(2, 10), rng.randint(2, 4))]
    told = [_EVENTS[sign][0].format(change) for sign, change in events]
    graph = ReasoningGraph((f"Ann has {amount} beads.", *told, "How many beads has she now?"))
    for sign, change in events:
        before, amount = amount, _EVENTS[sign][1](amount, change)
        graph = growth.expand(graph, sign, f"She has {before} {sign} {change} = {amount} beads.")
    return Chain(str(seed), graph)


class RandomEncoder:
    """A fixed random vector, of about unit length, for each text."""

    name = "random"

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        rngs = (np.random.default_rng(zlib.crc32(text.encode())) for text in texts)
        return np.stack([rng.standard_normal(_WIDTH, np.float32) / _WIDTH**0.5 for rng in rngs])

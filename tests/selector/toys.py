"""A stand-in encoder, and word problems whose next theorem can be told from their wording."""

import random
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np

from graphmind_jax.core.graph import Chain, ReasoningGraph, Theorem
from graphmind_jax.domains.arithmetic import ARITHMETIC
from graphmind_jax.embedding.encoders import EncoderConfig, open_encoder
from graphmind_jax.methods import growth
from graphmind_jax.selector import SelectorConfig
from graphmind_jax.theorems import Library, Prepared

THEOREMS = (
    Theorem("gain", "After a gain, add it to the amount.", "+"),
    Theorem("total", "A total is the sum of its parts.", "+"),
    Theorem("loss", "After a loss, subtract it from the amount.", "-"),
    Theorem("scale", "To scale an amount, multiply it by the factor.", "*"),
)
BY_ID = {theorem.id: theorem for theorem in THEOREMS}
LIBRARY = Library(THEOREMS)
_EVENTS = {
    "gain": "She finds {} more {}.",
    "loss": "She loses {} of the {}.",
    "scale": "Then she has {} times as many {}.",
}
# Few relations and one layer, so that it compiles quickly.
TINY = SelectorConfig(
    inverse_edges=False,
    goal_edges=False,
    quantity_edges=False,
    hidden=16,
    layers=1,
    train_epoch=5,
    batch_size=16,
    learning_rate=0.02,
    negatives=2,
    dropout=0.05,
    word_dropout=0.05,
    text_dropout=0.3,
    lookahead_weight=1.0,
    patience=0,
)
TUNED = replace(
    TINY, train_encoder=True, encoder_learning_rate=0.02, train_epoch=2, choice="theorem"
)
HARDWARE = {"steps_per_call": 4}  # Several calls to an epoch.


class WordEncoder:
    """The sum of a random vector for each word."""

    name = "words"

    def __init__(self, width=24):
        self.width = width
        self._table = np.random.default_rng(0).normal(size=(997, width)).astype(np.float32)

    def encode(self, texts):
        rows = np.zeros((len(texts), self.width), np.float32)
        for row, text in zip(rows, texts, strict=True):
            words = text.encode(errors="replace").split() or [b""]
            row += self._table[[zlib.crc32(word) % 997 for word in words]].sum(axis=0)
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def lay_out(config):
    return lambda graph: ARITHMETIC.lay_out(graph, LIBRARY, config)


def chain(seed):
    rng = random.Random(seed)
    thing, amount = rng.choice(["pens", "shells", "coins"]), rng.randrange(30, 60)
    changes = rng.sample(range(2, 10), rng.randrange(1, 4))
    events = [(rng.choice(list(_EVENTS)), change) for change in changes]
    told = [_EVENTS[name].format(change, thing) for name, change in events]
    graph = ReasoningGraph((f"Ann has {amount} {thing}.", *told, f"How many {thing} has she?"))
    for name, change in events:
        sign = BY_ID[name].operation
        after = {"+": amount + change, "-": amount - change, "*": amount * change}[sign]
        graph = growth.expand(graph, name, f"She has {amount} {sign} {change} = {after} {thing}.")
        amount = after
    return Chain(str(seed), graph)


def prepared(train=80, validation=20, theorems=THEOREMS):
    chains = tuple(map(chain, range(train + validation)))
    library = Library(tuple(theorems))
    texts = [t.statement for t in theorems] + [fact for c in chains for fact in c.graph.facts]
    embeddings = dict(zip(texts, WordEncoder().encode(texts), strict=True))
    return Prepared("custom", "words", library, chains[:train], chains[train:], embeddings)


def bert_encoder(folder):
    return open_encoder(EncoderConfig(str(folder), cache_dir=str(Path(folder).parent)))


def prepared_with(encoder, **sizes):
    made = prepared(**sizes)
    vectors = dict(zip(made.embeddings, encoder.encode([*made.embeddings]), strict=True))
    return replace(made, encoder=encoder.name, embeddings=vectors)

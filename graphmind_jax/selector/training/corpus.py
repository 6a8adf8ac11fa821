"""Prepared chains as arrays."""

import dataclasses
import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from graphmind_jax.core.encoder import Encoder, check_encoder
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.graph import Library, Theorem
from graphmind_jax.gnn import inputs
from graphmind_jax.gnn.graphs import EMPTY, Graphs
from graphmind_jax.selector import ranking
from graphmind_jax.selector.config import SelectorConfig
from graphmind_jax.selector.graph import states
from graphmind_jax.selector.kinds import Embed
from graphmind_jax.selector.training import array_cache
from graphmind_jax.theorems import domain_names
from graphmind_jax.theorems.prepared import Prepared

FINISHED = -2  # The label of a state that has no step left to take.


class Constants(NamedTuple):
    """What every update reads. It stays on the devices."""

    nodes: states.Tables
    theorems: states.Tables
    groups: Any  # [theorems], as `ranking.operation_groups` gives.


@dataclass(frozen=True)
class Corpus:
    """The states before the training steps, before the validation steps, then finished ones."""

    graphs: Graphs  # Their `globals` are the labels.
    theorems: tuple[Theorem, ...]  # Those that training may see.
    labels: np.ndarray  # [states], the next theorem.
    train: np.ndarray  # The states of one epoch; balancing repeats some and omits others.
    validation: np.ndarray
    vocabulary: np.ndarray
    constants: Constants
    problems: np.ndarray  # [states], the place of each one's chain.


def data_hash(prepared: Prepared) -> str:
    digest = hashlib.sha256()
    for text in _spelled(prepared):
        digest.update(text.encode())
    return digest.hexdigest()[:16]


def embedder(prepared: Prepared, encoder: Encoder) -> Embed:
    """Embeds from `prepared`'s table, and with `encoder` whatever was edited since."""
    check_encoder("the proofs were prepared", prepared.encoder, encoder)

    def embed(texts: Sequence[str]) -> np.ndarray:
        missing = [text for text in texts if text not in prepared.embeddings]
        fresh = dict(zip(missing, encoder.encode(missing), strict=True)) if missing else {}
        return np.stack([fresh[t] if t in fresh else prepared.embeddings[t] for t in texts])

    return embed


def build_corpus(
    prepared: Prepared,
    config: SelectorConfig,
    embed: Embed,
    cache: Path | None = None,
    known: Sequence[int] = (),
) -> Corpus:
    """With `cache`, the arrays are kept under that folder, for every run that has these graphs.

    The vocabulary includes the `known` features.
    """
    hidden = set(config.held_out(prepared.library))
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
        raise GraphMindError("the prepared proofs have no step to train on")

    validation = split + np.flatnonzero(labels[split:] != EMPTY)
    finished = chains if config.stop_weight else ()
    ends = np.split(len(labels) + np.arange(len(finished)), [len(prepared.train)])
    labels = np.pad(labels, (0, len(finished)), constant_values=FINISHED)
    library = tuple(theorems.values())

    def build() -> array_cache.Arrays:
        domain, seen = prepared.open_domain(), Library(library)
        built = states.from_chains(
            chains, lambda g: domain.lay_out(g, seen, config), config, finished
        )
        operations = {f for t in library for f in config.theorem_features(t)}
        vocabulary = states.build_vocabulary(built, split, config.vocabulary, [*operations, *known])
        bags = inputs.bag_table(vocabulary, built.bags, config.bag_width)
        return array_cache.Arrays(built.graphs, built.texts, bags, vocabulary)

    if cache and prepared.domain in domain_names.BUILT_IN:  # A user's code may change unseen.
        sources = [
            prepared.domain,
            data_hash(prepared),
            split,
            sorted(hidden),
            len(finished),
            known,
        ]
        arrays = array_cache.read_or_build(cache, sources, config, build)
    else:
        arrays = build()
    lookup = states.Lookup(
        arrays.vocabulary, embed, embed([library[0].statement]).shape[1], config.bag_width
    )
    return Corpus(
        graphs=dataclasses.replace(arrays.graphs, globals=labels),
        theorems=library,
        labels=labels,
        train=np.append(train, ends[0]),
        validation=np.append(validation, ends[1]) if len(validation) else validation,
        vocabulary=arrays.vocabulary,
        constants=Constants(
            states.Tables(lookup.embeddings(arrays.texts), arrays.bags),
            lookup.theorem_tables(library, config),
            ranking.operation_groups(library),
        ),
        problems=np.append(
            np.arange(len(chains)).repeat([len(chain.graph.steps) for chain in chains]),
            np.arange(len(finished)),
        ),
    )


def _spelled(prepared: Prepared) -> Iterator[str]:
    """The fields that training reads, by name. Stored hashes rely on this very spelling."""
    for t in prepared.library.theorems:
        yield f"Theorem(id={t.id!a}, statement={t.statement!a}, operation={t.operation!a})"
        yield from map(ascii, filter(None, (t.formula, t.answer)))
    for chain in prepared.train + prepared.validation:
        steps = [
            f"Step(theorem={s.theorem!a}, text={s.text!a}, uses={s.uses!a}, "
            f"expression={s.expression!a}, result={s.result!a})"
            for s in chain.graph.steps
        ]
        graph = f"conditions={chain.graph.conditions!a}, steps=({', '.join(steps)}"
        yield from (ascii((t.id, t.statement)) for t in chain.graph.theorems)
        yield f"Chain(id={chain.id!a}, graph=ReasoningGraph({graph}{',' * (len(steps) == 1)})))"
    yield from map(ascii, prepared.draws)

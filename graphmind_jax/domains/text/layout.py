"""A state as a graph in which facts, the question and theorems meet at the terms that they share.

Each term is one node, with an edge to each place where it stands. So the edges grow with the text,
and not with the pairs of sentences.
"""

import enum
import functools
from collections import Counter
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np

from graphmind_jax.core.graph import NO_THEOREM, Library, ReasoningGraph, Theorem
from graphmind_jax.domains.arithmetic import layout as arithmetic
from graphmind_jax.domains.text.terms import Terms, singular, terms_of
from graphmind_jax.selector.config import SelectorConfig
from graphmind_jax.selector.graph.words import Features, feature

_PLACES = ("first", "last", "second", "third", "last_but_one", "inside")
_FORWARD = (*_PLACES, "use_cond", "infers")
RELATIONS = (*_FORWARD, *(f"{name}_inverse" for name in _FORWARD))
MENTIONS = len(_PLACES)  # This many relations run from a term to a sentence that holds it.
INVERSE = len(_FORWARD)  # Added to a relation, it gives the reverse.
MARK_VALUES = 6
REACH = 16  # A place further than this from an end of its sentence counts as this far.


class Kind(enum.IntEnum):
    TERM = 0
    PREMISE = 1
    CONCLUSION = 2
    QUESTION = 3
    OWN_THEOREM = 4
    APPLIED_THEOREM = 5


class Marks(NamedTuple):
    """A node's categorical features. None counts steps, since test proofs may be longer."""

    kind: Any  # Each is a small whole number or, in the network, an array of them.
    is_used: Any = 0
    is_latest: Any = 0
    sentences: Any = 0  # How many contain this term, up to 3.


class TermGraph(NamedTuple):
    """The nodes are the facts, the problem's own theorems, the applied theorems, then the terms."""

    texts: list[str]  # Of the facts and own theorems, which are what a step can choose.
    features: list[Features]  # For each node, its hashed words.
    marks: list[Marks]
    edges: np.ndarray  # [edges, 3]: sender, receiver, and a place in `RELATIONS`.
    # [edges, 4]: a term's hashed neighbours, and its distances from both ends of its sentence.
    contexts: np.ndarray


class _Sentence(NamedTuple):
    features: Features
    relations: np.ndarray
    contexts: np.ndarray


def lay_out(graph: ReasoningGraph, library: Library, config: Any, terms: Terms = terms_of) -> Any:
    """A `TermGraph`. `terms` gives the units through which a text links, in their order."""
    if isinstance(config, SelectorConfig):  # The paper's network reads plain sentences.
        return arithmetic.lay_out(graph, library, config)
    texts = [*graph.facts, *(theorem.statement for theorem in graph.theorems)]
    said = [tuple(terms(text)) for text in texts]
    written = dict.fromkeys(chain.from_iterable(said))
    joined = {term: singular(term, written) for term in written}
    counts = Counter(term for each in said for term in dict.fromkeys(map(joined.__getitem__, each)))
    node = {term: place for place, term in enumerate(counts, len(texts) + len(graph.steps))}
    sentences = [*map(_sentence, said)]
    mentions = np.column_stack(
        [
            np.array([node[joined[term]] for each in said for term in each], int),
            np.repeat(np.arange(len(said)), [*map(len, said)]),
            np.concatenate([each.relations for each in sentences]),
        ]
    )
    forward = np.vstack([mentions, _step_edges(graph, len(texts))])
    contexts = np.zeros((len(forward), 4), np.uint32)
    contexts[: len(mentions)] = np.concatenate([each.contexts for each in sentences])
    return TermGraph(
        texts,
        [each.features for each in sentences]
        + [(_identity(theorem_of(graph, library, step.theorem)),) for step in graph.steps]
        + [_sentence((term,)).features for term in counts],
        _marks(graph) + [Marks(Kind.TERM, sentences=min(n, 3)) for n in counts.values()],
        np.vstack([forward, forward[:, [1, 0, 2]] + [[0, 0, INVERSE]]]),
        np.vstack([contexts, contexts]),
    )


def theorem_of(graph: ReasoningGraph, library: Library, name: str) -> Theorem:
    """A problem's own theorem hides one of the library that has its id."""
    own = (theorem for theorem in graph.theorems if theorem.id == name)
    return next(own, None) or library.by_id.get(name, NO_THEOREM)


def theorem_features(theorem: Theorem) -> Features:
    """Of a theorem of the library. Rules often differ only in the order of their words."""
    terms = terms_of(theorem.statement)
    pairs = map(" ".join, pairwise(terms))
    return _identity(theorem), *(feature(f"rule:{x}") for x in dict.fromkeys([*terms, *pairs]))


def _identity(theorem: Theorem) -> int:
    return feature(f"theorem:{theorem.statement}")


def _marks(graph: ReasoningGraph) -> list[Marks]:
    used = graph.used
    applied = {step.theorem for step in graph.steps}
    goal, latest = len(graph.conditions) - 1, len(graph.conditions) + len(graph.steps) - 1
    return [
        *(Marks(Kind.PREMISE, fact in used) for fact in range(goal)),
        Marks(Kind.QUESTION),
        *(Marks(Kind.CONCLUSION, n in used, n == latest) for n in range(goal + 1, latest + 1)),
        *(Marks(Kind.OWN_THEOREM, theorem.id in applied) for theorem in graph.theorems),
        *[Marks(Kind.APPLIED_THEOREM)] * len(graph.steps),
    ]


def _step_edges(graph: ReasoningGraph, first_applied: int) -> np.ndarray:
    """The paper's two relations: from each used fact to the theorem, and on to the conclusion."""
    edges = []
    for number, step in enumerate(graph.steps):
        applied = first_applied + number
        edges += [(use, applied, RELATIONS.index("use_cond")) for use in step.uses]
        edges.append((applied, len(graph.conditions) + number, RELATIONS.index("infers")))
    return np.array(edges, int).reshape(-1, 3)


@functools.lru_cache(maxsize=65_536)
def _sentence(terms: tuple[str, ...]) -> _Sentence:
    words, last = [*map(feature, terms)], len(terms) - 1
    named = (0, last, 1, 2, last - 1)  # As in `_PLACES`.
    relations = [named.index(at) if at in named else len(named) for at in range(len(terms))]
    around = [0, *words, 0]
    contexts = [
        (around[at], around[at + 2], min(at, REACH), min(last - at, REACH))
        for at in range(len(terms))
    ]
    return _Sentence(
        tuple(dict.fromkeys(words)),
        np.array(relations, int),
        np.array(contexts, np.uint32).reshape(-1, 4),
    )

"""What a rule in words may turn on: phrases, who stands to whom, and figures against its limits."""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from graphmind_jax.core.graph import Library, Theorem
from graphmind_jax.domains.law.amounts import in_full
from graphmind_jax.selector.graph.words import Features, Number, feature, read_sentence

MAX_NAMES = 24  # Of one problem; the rest get no node.

_WORD = re.compile(r"[^\W\d_]+|\d+|[\"“$]")
_NAME_OR_WORD = re.compile(r"[A-Z][a-z]+(?: [A-Z][a-z]+){0,3}\b|[^\W\d_]+")
_REACH = 4  # Words on each side of a name that describe it.

Limits = Mapping[str, tuple[float, ...]]  # By unit.


class Names(NamedTuple):
    features: tuple[Features, ...]  # For each name, the words around its mentions. Never itself.
    mentions: tuple[tuple[int, int], ...]  # A condition, and a name in it.
    neighbours: tuple[tuple[int, int], ...]  # A name, and the next in its sentence.


@functools.lru_cache(maxsize=4096)
def phrases(text: str, goal: str) -> Features:
    """Its words, cut to a rough stem; then those and their pairs under this very question.

    Where many problems ask one question, a phrase may mean yes to it and nothing to another.
    """
    stems = ["#" if word.isdigit() else word[:6] for word in _WORD.findall(text.lower())]
    asked = feature(goal)
    own = (f"{asked}:{each}" for each in (*stems, *map(" ".join, pairwise(stems))))
    return tuple(map(feature, dict.fromkeys([*own, *stems])))


@functools.lru_cache(maxsize=1024)
def theorem_words(statement: str) -> Features:
    """An embedding hardly tells a rule from its negation, and its words do."""
    return tuple(
        feature(f"rule:{word}") for word in dict.fromkeys(_WORD.findall(statement.lower()))
    )


@functools.lru_cache(maxsize=256)
def read_names(conditions: tuple[str, ...]) -> Names:
    """A name is capitalised, and either recurs or does not open its sentence."""
    sentences = [_NAME_OR_WORD.findall(text) for text in conditions]
    counts = Counter(word for words in sentences for word in words if word.istitle())
    inner = {word for words in sentences for word in words[1:]}
    found = [word for word, count in counts.items() if count > 1 or word in inner][:MAX_NAMES]
    index = {name: place for place, name in enumerate(found)}
    around: dict[str, list[str]] = defaultdict(list)
    mentions, neighbours = [], list[tuple[int, int]]()
    for fact, words in enumerate(sentences):
        plain = ["@" if word in index else word.lower() for word in words]
        places = [place for place, word in enumerate(words) if word in index]
        for at in places:
            around[words[at]] += [f"@<{word}" for word in plain[max(0, at - _REACH) : at]]
            around[words[at]] += [f"@>{word}" for word in plain[at + 1 : at + 1 + _REACH]]
        mentions += [(fact, index[words[at]]) for at in places]
        neighbours += pairwise(index[words[at]] for at in places)
    features = tuple(tuple(map(feature, dict.fromkeys(around[name]))) for name in found)
    return Names(features, tuple(dict.fromkeys(mentions)), tuple(dict.fromkeys(neighbours)))


def limits_of(library: Library) -> Limits:
    """The figures that the rules state, such as $75,000 or 30 days."""
    found = defaultdict(set)
    for theorem in library.theorems:
        for number in read_sentence(theorem.statement).numbers:
            found[number.unit].add(number.value)
    return {unit: tuple(sorted(values)) for unit, values in found.items() if unit}


def limits_in_full(library: Library) -> Limits:
    """The same, where a rule may say `$75k`."""
    return limits_of(Library(tuple(Theorem(t.id, in_full(t.statement)) for t in library.theorems)))


def comparisons(numbers: Sequence[Number], limits: Limits) -> Features:
    """Whether a sentence's largest figure in a unit, and its total, pass that unit's limits."""
    names = []
    for unit in dict.fromkeys(number.unit for number in numbers):
        values = [number.value for number in numbers if number.unit == unit]
        for limit in limits.get(unit, ()):
            names += [
                f"{how.__name__}:{unit}>{limit:g}:{how(values) > limit}" for how in (max, sum)
            ]
    return tuple(map(feature, names))

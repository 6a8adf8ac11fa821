"""Where a number comes from: the problem, an earlier step, or a calculation left unwritten."""

import collections
import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

from graphmind_jax.judge.reader.conditions import Conditions
from graphmind_jax.judge.reader.records import Check, Operand, Source, Step, key

_RECENT = 6  # An unwritten calculation draws on this many of the latest results.

Parts = tuple[tuple[str, float], ...]


class Mention(NamedTuple):
    """What a sentence tells of where a number comes from."""

    stems: frozenset[str]
    units: frozenset[str] = frozenset()  # All that it writes beside that number.
    number_words: frozenset[str] = frozenset()  # Such as "twice".


class Ledger:
    """The values that a solution has at hand, while it is being read."""

    def __init__(self, conditions: Conditions) -> None:
        self.conditions = conditions
        self.steps: list[Step] = []
        self.uses: collections.Counter[tuple[Source, int]] = collections.Counter()
        self.known: dict[float, list[tuple[Source, int]]] = {}
        for index, given in enumerate(conditions.givens):
            token = given.token
            readings = {token.value, *token.readings, *token.ratio}
            if given.unit == "cent" or (given.unit == "$" and token.value < 1):
                readings.add(token.value * (100 if given.unit == "$" else 0.01))
            if token.text in ("quarter", "quarters"):
                readings.add(25)
            readings.update((round(token.value, 2), round(token.value, 3)))
            for value in set(map(key, readings)):
                self.known.setdefault(value, []).append((Source.GIVEN, index))

    def add(self, step: Step, *also: float) -> int:
        """Records a step, which later ones may cite by its value or by any of `also`."""
        index = len(self.steps)
        self.steps.append(step)
        self.name(index, step.value, round(step.value, 2), *also)
        return index

    def name(self, index: int, *values: float) -> None:
        """Lets later steps cite step `index` by any of `values`."""
        for value in {key(value) for value in values if not math.isnan(value)}:
            sources = self.known.setdefault(value, [])
            if (Source.STEP, index) not in sources[-4:]:
                sources.append((Source.STEP, index))

    def is_constant(self, value: float) -> bool:
        return value in (0, 1) or value in self.conditions.constants

    def cite(self, role: str, value: float, unit: str, mention: Mention) -> Operand:
        """The likeliest source of an operand."""
        sources = self.known.get(key(value))
        if not sources:
            plain = self.is_constant(value) or value in (2, 100)
            return Operand(role, value, Source.CONSTANT if plain else Source.INVENTED, -1, unit)
        source, implying = sources[-1], self.conditions.constants.get(value, frozenset())
        if len(sources) > 1 or implying:
            fit, source = max((self._fit(each, value, mention), each) for each in sources[-16:])
            # The 7 of "7 days a week" need not be the problem's 7 apples.
            if implying & mention.stems and fit < 2.5 + 2.4 * bool(implying & mention.units):
                return Operand(role, value, Source.CONSTANT, -1, unit)
        self.uses[source] += 1
        return Operand(role, value, *source, unit)

    def explain(self, value: float, beside: list[float]) -> Parts:
        """The likeliest calculation that gives `value`, preferring the numbers `beside` it."""
        recent = [(i, s.value) for i, s in enumerate(self.steps)][-_RECENT:]
        recent = [(i, abs(result)) for i, result in recent if not math.isnan(result)]
        for _, result in recent[:-3:-1]:
            rounded = math.floor(result), math.ceil(result), round(result, 1), round(result, 2)
            if value in rounded and value != result:
                return (("~", result),)
        for part in (g.token.value for g in self.conditions.givens if g.is_ratio):
            if part < 1 and key(value) in (key(1 - part), key(1 + part)):  # What a quarter leaves.
                return ("+", 1.0), ("-" if value < 1 else "+", part)
        appeal = dict.fromkeys(self.conditions.constants, 0.5) | {1.0: 0.0}
        for index, given in enumerate(self.conditions.givens):
            for reading in (given.token.value, *given.token.readings):
                appeal[reading] = 1.0 if self.uses[Source.GIVEN, index] else 2.0
        for index, result in recent:
            appeal[result] = (1.2 if self.uses[Source.STEP, index] else 2.5) + index / 100
        beside = [each for each in beside if key(each) in self.known or self.is_constant(each)][-8:]
        for each in set(beside):
            appeal[each] = appeal.get(each, 1.0) + 1.5
        exact = {key(each): each for each in appeal}

        def score(parts: Parts) -> float:
            return sum(appeal[each] for each in {v for _, v in parts}) - 2.4 * len(parts)

        # A conversion multiplies or divides: 12 - 10 is no likely source of a 2.
        implied = self.conditions.constants.keys() - self.known.keys() - set(beside) - {100}
        found = [
            parts
            for parts in _pairs(value, exact)
            if parts[0][0] == "*" or implied.isdisjoint(each for _, each in parts)
        ]
        waiting = [result for index, result in recent if not self.uses[Source.STEP, index]]
        for group in (beside, waiting, [result for _, result in recent]):
            for last in (group[-size:] for size in range(3, len(group) + 1)):
                if key(sum(last)) == key(value):
                    found.append(tuple(("+", each) for each in last))
        if not found:
            found += _triples(value, exact, sorted(appeal, key=appeal.__getitem__)[-6:])
        return max(found, key=score, default=())

    def _fit(self, source: tuple[Source, int], value: float, mention: Mention) -> float:
        kind, index = source
        fresh = 0 if self.uses[source] else 3
        if kind is Source.STEP:
            step = self.steps[index]
            written = int(step.check not in (Check.IMPLIED, Check.CLAIMED))
            written += written * bool(fresh) * 2  # An unused result is the likelier source.
            return fresh + written + 2.5 * (step.unit in mention.units) + 0.5 + index / 100
        given = self.conditions.givens[index]
        near = (given.before | given.after | {given.subject}) - self.conditions.common
        named = given.unit in mention.units or given.token.text in mention.number_words
        as_stated = given.token.value == value and given.token.text[0] == "#"
        shared = min(len(mention.stems & near), 4)
        return fresh + 2.5 * named + shared / 2.5 + as_stated / 4 - index / 100


def _pairs(value: float, exact: dict[float, float]) -> Iterator[Parts]:
    for a in filter(None, exact.values()):
        if value > a and (b := exact.get(key(value - a))):
            yield ("+", a), ("+", b)
        if b := exact.get(key(value + a)):
            yield ("+", b), ("-", a)
        if a != 1 and (b := exact.get(key(value / a))):
            yield ("*", a), ("*", b)
        if a != 1 and (b := exact.get(key(value * a))):
            yield ("*", b), ("/", a)


def _triples(value: float, exact: dict[float, float], likely: list[float]) -> Iterator[Parts]:
    for a, b in itertools.combinations(filter(None, likely), 2):
        for roles, rest in (
            ("+++", value - a - b),
            ("+--", value + a + b),
            ("***", value / a / b),
            ("*//", value * a * b),
            ("**/", value * b / a),
            ("*/*", value * a / b),
        ):
            if rest > 0 and (c := exact.get(key(rest))):
                yield tuple(zip(roles, (c, a, b), strict=True))

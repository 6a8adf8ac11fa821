"""Problems and solutions as nodes and edges.

A problem is one block, and each of its solutions another, whose edges may start in the problem's.
No edge leads from a later step to an earlier one, so a step's node knows only what came before.

    sentence    each condition, and the goal: its words
    given       each number in the problem: its unit, rate and owner, and its match with the goal
    use         each operand: its role, and whether it is given, derived, implied or invented
    step        each sum or product: whether it holds, is rounded, slips or was left unwritten
    effect      how a given enters the answer: sign, power and how often, or not at all
    term        each product in the answer, multiplied out: the units that do not cancel
    answer      its form, dead ends, and whether it answers the goal
"""

import collections
import enum
import functools
import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from graphmind_jax.judge.reader import features, outcomes, terms
from graphmind_jax.judge.reader.conditions import Conditions
from graphmind_jax.judge.reader.records import Solution, Source, key, leading_to_answer

BAG_WIDTH = 24  # Features of one node; the rest are dropped.
WORD = 2**31  # The hashes of features that hold a word start here.


class Node(enum.IntEnum):
    SENTENCE, GIVEN, USE, STEP, OMISSION, EFFECT, TERM, ANSWER = range(8)
    VALUE = 8  # Shared by the solutions that reach it. It is added when they are put together.


class Edge(enum.IntEnum):
    STATES = 0  # A sentence to its givens.
    ASKS = 1  # The goal to each given and answer.
    SUPPLIES = 2  # A given to its use, and to its effect or omission.
    FEEDS = 3  # A step to its use.
    BESIDE = 4  # The source of one operand to the use of its partner.
    ENTERS = 5  # A use to its step, and an effect to its terms.
    CONCLUDES = 6  # The last step to the answer.
    SUPPORTS = 7  # The other steps that the answer depends on, and its terms.
    LACKS = 8  # Omissions, and steps that lead nowhere, to the answer.
    REACHES = 9  # The answer of each solution that has a value, to that value.
    PASSES = 10  # A value to the answers of solutions that go on from it.
    ENDS = 11  # A value to the answers that it is.
    FOLLOWS = 12  # A given to the one before it, which it may be compared with.


class Block(NamedTuple):
    kinds: np.ndarray  # [N]
    bags: np.ndarray  # [N, BAG_WIDTH]: hashes of features; 0 pads.
    claims: np.ndarray  # [N]: a hash of what another solution may agree with; 0 for nothing.
    edges: np.ndarray  # [E, 3]: sender, receiver, relation. Sender ~i is the problem's node i.


def problem_block(conditions: Conditions) -> Block:
    """The goal comes first, then the givens, then the conditions."""
    block, last = _Builder(), len(conditions.sentences) - 1
    counts = collections.Counter(given.sentence for given in conditions.givens)
    block.node(Node.SENTENCE, features.of_sentence(conditions.goal, counts[last], True))
    for index, given in enumerate(conditions.givens, 1):
        sentence = 1 + len(conditions.givens) + given.sentence
        following = index + 1 if index < len(conditions.givens) else None
        edges = (sentence, Edge.STATES), (0, Edge.ASKS), (following, Edge.FOLLOWS)
        block.node(Node.GIVEN, features.of_given(conditions, given), edges)
    for index, tokens in enumerate(conditions.sentences):
        block.node(Node.SENTENCE, features.of_sentence(tokens, counts[index], False))
    return block.arrays()


def solution_block(conditions: Conditions, solution: Solution) -> Block:
    """Each step follows its uses. The answer comes last, unless the solution is unfinished."""
    block, places = _Builder(), list[int]()
    givens, steps = features.senses(conditions, solution)
    roles: dict[tuple[Source, int], str] = collections.defaultdict(str)
    for index, step in enumerate(solution.steps):
        about = [features.sense_of(operand, givens, steps) for operand in step.operands]
        senders = [
            None if o.index < 0 else ~(1 + o.index) if o.source == Source.GIVEN else places[o.index]
            for o in step.operands
        ]
        uses = []
        for at, operand in enumerate(step.operands):
            other, source = (at - 1 if at else min(1, len(about) - 1)), operand[2:4]
            trio = about[at], about[other], steps[index]
            names = features.of_use(conditions, operand, step.operands[other], trio, roles[source])
            relation = Edge.SUPPLIES if operand.source == Source.GIVEN else Edge.FEEDS
            edges = (senders[at], relation), (senders[other], Edge.BESIDE)
            role, _ = features.role_of(conditions, operand)
            is_given = operand.source == Source.GIVEN
            value = conditions.givens[operand.index].token.value if is_given else operand.value
            claim = f"{role}{key(value)}"
            uses.append((block.node(Node.USE, names, edges, claim), Edge.ENTERS))
            roles[source] += role * (operand.index >= 0)
        names = features.of_step(conditions, solution, index, steps[index])
        places.append(block.node(Node.STEP, names, uses, _claim(step.value)))
    if solution.answer:
        live, made = leading_to_answer(solution), features.sense_of(solution.answer, givens, steps)
        touched = {index for source, index in roles if source == Source.GIVEN}
        expanded = terms.expand(conditions, solution)
        ending = outcomes.Ending(conditions, solution, live, steps, made, expanded, touched)
        _conclude(block, ending, places)
    return block.arrays()


def _conclude(block: "_Builder", ending: outcomes.Ending, places: Sequence[int]) -> None:
    """Adds what each given does to the answer, the answer's terms, and the answer."""
    conditions, answer = ending.conditions, ending.solution.answer
    assert answer is not None
    ends, effects = [(~0, Edge.ASKS)], {}
    for index, given in enumerate(conditions.givens):
        source, value = [(~(1 + index), Edge.SUPPLIES)], key(given.token.value)
        if index in ending.made.origins:
            effect = outcomes.effect_of(ending, index)
            names = outcomes.of_effect(ending, index, effect)
            effects[index] = block.node(Node.EFFECT, names, source, f"{value} {effect}")
        else:
            names = outcomes.of_omission(ending, index)
            ends.append((block.node(Node.OMISSION, names, source, f"omits {value}"), Edge.LACKS))
    for factors, coefficient in ending.terms.items():
        names = outcomes.of_term(conditions, factors, coefficient)
        edges = [(effects.get(each.given), Edge.ENTERS) for each in factors]
        claim = f"{coefficient:.4g} {sorted(each[1:] for each in factors)}"
        ends.append((block.node(Node.TERM, names, edges, claim), Edge.SUPPORTS))
    last = answer.index if answer.source is Source.STEP else None
    ends += [
        (places[i], Edge.CONCLUDES if i == last else Edge.SUPPORTS) for i in sorted(ending.live)
    ]
    ends += [(places[index], Edge.LACKS) for index in outcomes.dead_ends(ending)]
    block.node(Node.ANSWER, outcomes.of_answer(ending), ends, _claim(answer.value))


@functools.lru_cache(maxsize=2**17)
def feature(name: str) -> int:
    """A name's hash. A judge's vocabulary is made of these, so it holds no text."""
    return zlib.crc32(name.encode()) >> 1 | 1 | WORD * (name[0] == "~")


def _claim(value: float) -> str:
    return "" if np.isnan(value) else f"value {round(value, 3) + 0.0}"


class _Builder:
    def __init__(self) -> None:
        self.kinds: list[int] = []
        self.bags: list[int] = []
        self.claims: list[int] = []
        self.edges: list[int] = []

    def node(
        self,
        kind: Node,
        names: Sequence[str],
        edges: Sequence[tuple[int | None, Edge]] = (),
        claim: str = "",
    ) -> int:
        """Adds a node and the edges into it."""
        index = len(self.kinds)
        self.kinds.append(kind)
        self.bags += map(feature, names[:BAG_WIDTH])
        self.bags += [0] * (BAG_WIDTH - len(names))
        self.claims.append(zlib.crc32(claim.encode()))
        for sender, relation in edges:
            if sender is not None:
                self.edges += sender, index, relation
        return index

    def arrays(self) -> Block:
        return Block(
            np.array(self.kinds, np.int8),
            np.array(self.bags, np.uint32).reshape(-1, BAG_WIDTH),
            np.array(self.claims, np.uint32),
            np.array(self.edges, np.int16).reshape(-1, 3),
        )

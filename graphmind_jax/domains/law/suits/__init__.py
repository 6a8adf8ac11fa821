"""Reads who sues whom for how much, and where each is from, out of ordinary English.

`marking` finds the names, states and sums, `homes` ties people to states, `sides` tells plaintiffs
from defendants, and `claims` ties sums to parties. All their patterns are model-written.

A wrong reading would become a sure, wrong answer. So each stage must account for all that it
meets, and where one cannot, or a word in `doubts` says that there is more to know, nothing is read.
"""

import functools
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from graphmind_jax.domains.law.suits import doubts
from graphmind_jax.domains.law.suits.claims import Claims, read_claims
from graphmind_jax.domains.law.suits.homes import ELSEWHERE, read_homes
from graphmind_jax.domains.law.suits.marking import marked
from graphmind_jax.domains.law.suits.sides import Role, Sides, labelled
from graphmind_jax.domains.law.suits.words import LIMIT, MORE_THAN, Unclear, people, require, word

_LONGEST = 4000  # Characters. A longer text has more to it than parties and sums.
_MOST_PARTIES = 6  # Training has few larger suits.

_RULE = word("""diversity, jurisdiction, 1332, must, requires?, required, requirement, needs,
    needed, means, rule, aggregat\\w+, (?:any|no|every) (?:plaintiff|defendant)""")
_KNOWN_LIMIT = re.compile(
    rf"{MORE_THAN}(?:the sum (?:or value )?of )?\${LIMIT}00c |at least \${LIMIT + 1}00c "
    rf"|\${LIMIT}00c (?:threshold|limit|requirement)"
)
_DOES_SOMETHING = re.compile(r"(?<![@\w])(?!and )\w")


class Suit(NamedTuple):
    homes: Mapping[str, str]  # Of the parties.
    claims: Claims

    @property
    def exceeds(self) -> bool:
        """Whether what a plaintiff claims of a defendant is over the limit. All pairs agree."""
        return any(sum(each) > LIMIT for each in self.claims.values())


@functools.lru_cache(maxsize=1024)
def read_suit(facts: tuple[str, ...]) -> Suit | None:
    try:
        return _suit(marked(facts)) if sum(map(len, facts)) <= _LONGEST else None
    except Unclear:
        return None


def _suit(sentences: Sequence[str]) -> Suit:
    placed = {name for each in sentences if "#" in each for name in people(each)}
    sentences = [each for each in sentences if not _is_rule(each, placed)]
    require(not any(map(doubts.in_sentence, sentences)))
    sides, sentences = labelled(sentences)
    homes, rest = read_homes(sentences)
    claims, sides = read_claims(rest, sides, homes)
    homes = _by_name(homes, sides)
    parties = [*sides[Role.PLAINTIFF], *sides[Role.DEFENDANT]]
    # Each party is on one side, and has a home and a claim. Anyone else with a home does nothing.
    require(sorted(parties) == sorted({name for pair in claims for name in pair} & homes.keys()))
    doing = {name for each in rest if _DOES_SOMETHING.search(each) for name in people(each)}
    require(0 < len(parties) <= _MOST_PARTIES and doing & homes.keys() <= {*parties})
    require(ELSEWHERE not in homes.values() or len(homes) == 2)
    # No rule says what follows where only some of the sums pass the limit.
    require(len({sum(each) > LIMIT for each in claims.values()}) == 1)
    suit = Suit({name: homes[name].replace(ELSEWHERE, name) for name in parties}, claims)
    require(suit.exceeds or not doubts.may_be_more(rest, min(map(len, claims.values()))))
    return suit


def _is_rule(sentence: str, placed: set[str]) -> bool:
    """A statement of the law, with no limit but the one that we know."""
    is_general = not ("#" in sentence or placed.intersection(people(sentence)))
    is_known = len(_KNOWN_LIMIT.findall(sentence)) == sentence.count("$")
    instructs = re.search(r"\?|\byes\b|assum", sentence)
    return is_general and is_known and not instructs and bool(_RULE.search(sentence))


def _by_name(homes: Mapping[str, str], sides: Sides) -> dict[str, str]:
    """Where the plaintiff is Ava, "the plaintiff is from Ohio" gives her home."""
    named = dict(homes)
    for role, side in sides.items():
        for called in (f"@{role}", f"@{role}s"):
            if called in named and called not in side:
                state = named.pop(called)
                require(side and (len(side) > 1) == called.endswith("s"))
                require(all(named.setdefault(name, state) == state for name in side))
    return named

"""Which sums each plaintiff claims of each defendant."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple

from graphmind_jax.domains.law.suits import doubts
from graphmind_jax.domains.law.suits.sides import (
    Named,
    Role,
    Side,
    Sides,
    joined,
    named_in,
    unnamed,
)
from graphmind_jax.domains.law.suits.words import (
    CLAIM,
    GROUP,
    LIMIT,
    MORE_THAN,
    PERSON,
    SEEKS,
    SUES,
    SUM,
    people,
    require,
    word,
)

Claims = Mapping[tuple[str, str], tuple[float, ...]]  # Dollars, by plaintiff and defendant.

_OF_A_SUIT = rf"{SUES}|{SEEKS}|{CLAIM}"
_BEFORE_A_CLAIMED_SUM = re.compile(
    rf"(?:\bfor|\b{SEEKS}|\bowes?(?: {PERSON}| her| him| them)?|\band|\bplus|[,:(–—-]"
    rf"|\btotal\w*(?: of)?|\b{CLAIM} (?:(?:for|of|in|at|against) (?:(?!an? |the )[@\w]+ ){{1,5}}"
    r"|sought |claimed |requested |, )*(?:(?:is|are|was|were)(?: worth| valued at)?|of|worth"
    r"|valued at|(?:comes?|amounts?|amounting) to)) (?:(?:another|an additional|a further"
    rf"|an extra|exactly|only|just|about|damages|of) )*(?:{MORE_THAN})?$"
)
_AFTER_A_CLAIMED_SUM = re.compile(r"(?:is )?(?:at stake|in controversy|in (?:\w+ )?damages)")
# Both sides of "a $500 fraud claim"
_ARTICLE = re.compile(r"(?:\b(?:an?|another|additional|second|separate|with)|'s) $")
_NAMES_A_CLAIM = re.compile(rf"(?:in )?(?:(?!and |for |an? |the )[a-z-]+ ){{0,4}}{CLAIM} ")
_DESCRIBES = re.compile(r"\b(?:an?|the|their|of(?: her| his)?|'s) $")

_TOTAL = word(
    r"total\w*, in all, altogether, combined, overall, in controversy, at stake, in dispute"
)
_ADDS = re.compile(
    r";|\b(?:and|also|too|plus|second|third|other|another|further\w*|add\w*|separate\w*|as well"
    r"|on top|more(?! than)|moreover|besides|count)\b"
)
_CAUSE = re.compile(
    r"\b(?:for|alleging|over) (?!an? |the |damages )([a-z]+)|\ban? ([a-z]+)[a-z ]* claim"
)
_SHARED_OUT = re.compile(r"respectively|\dc (?:, )?(?:and |plus )?\$")
_CHANGES_NOTHING = re.compile(
    rf"(?:the|this|her|his|their|{PERSON} 's) {CLAIM} (?:alleges|arises|arose|concerns"
    r"|(?:is|was|are) (?:filed |brought |pending |based )?(?:in|for|over|about|on)) "
)


class _Sum(NamedTuple):
    sides: Sides
    dollars: float
    is_total: bool
    is_added: bool  # Its words say that it is one more claim.
    is_sued_for: bool  # In a sentence of its own.


def read_claims(
    sentences: Sequence[str], sides: Sides, homes: Mapping[str, str]
) -> tuple[Claims, Sides]:
    """The claims, and everybody on each side."""
    current, several = dict(sides), "".join(sentences).count("$") > 1
    sums: list[_Sum] = []
    causes: set[str] = set()
    for text, following in zip(sentences, [*sentences[1:], ""], strict=False):
        named = named_in(text, current, homes)
        if "$" in text:
            _check_claimed(text, named, homes, several)
            own = set(map("".join, _CAUSE.findall(text)))
            sums += _sums(text, named, current, homes, bool(own and causes and not own & causes))
            causes |= own
        elif sums and re.search(rf"\b(?:{CLAIM}|against)\b", text):
            # It may bring a claim whose sum the next sentence gives, but may not alter one.
            require(_CHANGES_NOTHING.match(text) or ("$" in following and any(named.values())))
        for role, groups in named.items():
            if distinct := {*groups.values()}:  # After several, "she also claims" is ambiguous.
                current[role] = distinct.pop() if len(distinct) == 1 else ("?",)
        sides = {role: joined(sides[role], *named[role].values()) for role in Role}
    return _added(sums), {r: joined(sides[r], *(each.sides[r] for each in sums)) for r in Role}


def _check_claimed(text: str, named: Named, homes: Mapping[str, str], several: bool) -> None:
    """Each sum of the sentence must be one that is claimed. A case's only sum needs less proof."""
    require(re.search(rf"\b(?:{_OF_A_SUIT}|owes?|at stake) ", text))
    require(not doubts.beside_a_sum(text, several))
    on_a_side = {at for groups in named.values() for at in groups}
    idle = (people(each[0]) for each in re.finditer(GROUP, text) if each.start() not in on_a_side)
    require((len(homes) <= 2 and not several) or homes.keys().isdisjoint(joined(*idle)))
    for found in re.finditer(SUM, text):
        before, after = text[: found.start()], text[found.end() + 1 :]
        is_in_suit = not before or re.search(rf"\b(?:{_OF_A_SUIT}) ", before)
        require(
            _BEFORE_A_CLAIMED_SUM.search(before)
            or _AFTER_A_CLAIMED_SUM.match(after)
            or (_ARTICLE.search(before) and _NAMES_A_CLAIM.match(after))
            or (not several and is_in_suit and not _DESCRIBES.search(before))
        )


def _sums(
    text: str, named: Named, current: Sides, homes: Mapping[str, str], is_new_cause: bool
) -> Iterator[_Sum]:
    start = 0
    for found in re.finditer(SUM, text):
        sides = {
            role: _nearest(found, named[role])
            or current[role]
            or unnamed(role, named, current, homes)
            for role in Role
        }
        is_one_pair = all(len(side) == 1 for side in sides.values())
        require(not re.search(r"\b(?:each|apiece)\b" if is_one_pair else _SHARED_OUT, text))
        yield _Sum(
            sides,
            _dollars(found),
            is_total=bool(_TOTAL.search(text, start, found.end() + len(" in controversy"))),
            is_added=bool(_ADDS.search(text, start)) or (is_new_cause and not start),
            is_sued_for=not start and bool(re.search(rf"\b{SUES} .*\$", text)),
        )
        start = found.end()


def _nearest(found: re.Match[str], groups: Mapping[int, Side]) -> Side:
    """Whose a sum is: "$5 from Mia and $6 from Noah", or "Mia for $5 and Noah for $6"."""
    if not groups:
        return ()
    if max(groups) > found.string.rindex("$"):
        return groups[min(at for at in groups if at > found.start())]
    require(min(groups) < found.start())
    return groups[max(at for at in groups if at < found.start())]


def _dollars(found: re.Match[str]) -> float:
    """A lower bound settles the matter only from the limit up."""
    dollars, before = int(found[1]) / 100, found.string[: found.start()]
    is_more = bool(re.search(rf"{MORE_THAN}$", before))
    if is_more or before.endswith("at least "):
        require(dollars + is_more / 100 > LIMIT)
    return dollars + is_more


def _added(sums: Sequence[_Sum]) -> Claims:
    """A sum that is said twice, or as a total and in parts, must not count twice."""
    claims: dict[tuple[str, str], tuple[float, ...]] = {}
    for each in sorted(sums, key=lambda each: each.is_total):
        pairs = [*product(each.sides[Role.PLAINTIFF], each.sides[Role.DEFENDANT])]
        for pair in pairs:
            earlier = claims.get(pair, ())
            if each.is_total:
                require(
                    len(pairs) == 1
                    and sum(claims.setdefault(pair, (each.dollars,))) == each.dollars
                )
                continue
            require(
                not earlier or each.is_added or (each.is_sued_for and each.dollars not in earlier)
            )
            require(len(earlier) < 2 or 2 * max(earlier) != sum(earlier) + each.dollars)
            claims[pair] = (*earlier, each.dollars)
    return claims

"""Who sues, and who is sued."""

import enum
import re
from collections.abc import Iterable, Mapping, Sequence

from graphmind_jax.domains.law.suits.words import (
    BETWEEN,
    CLAIM,
    GROUP,
    PASSIVE,
    PERSON,
    SEEKS,
    SUES,
    people,
    require,
)


class Role(enum.StrEnum):
    PLAINTIFF = "plaintiff"
    DEFENDANT = "defendant"


Side = tuple[str, ...]
Sides = Mapping[Role, Side]
Named = Mapping[Role, Mapping[int, Side]]  # The groups that a sentence names, by their places.

_ROLE = "(plaintiff|defendant)"
# "Ava, the plaintiff," and "the plaintiff, Ava,"
_ROLE_LAST = re.compile(
    rf"({GROUP}(?= are )|{PERSON}) (?:[,(] (?:the |a )?|(?:is|are|as) (?:the|a) ){_ROLE}s? "
    r"(?:[,)] (?!and )|(?=$|and |, |in |from ))"
)
_ROLE_FIRST = re.compile(
    rf"(?:the )?{_ROLE}s? (?:is |are |[:,(] )?({GROUP}) (?:\) |, (?={SUES} |is |lives ))?"
)
# "sues her landlord, Mia,"
_STANDING = re.compile(
    rf"\b({SUES}|against) (?:her|his|their|my) (?!for |and |in |over )(?:[a-z]+ ){{1,2}}(?:, )?"
    rf"({PERSON}) (?:, (?=for ))?"
)
_AS_PERSONS = {
    rf"\b(?:as (?:an? |the )?|per ){_ROLE}s? ": "",
    rf"\b(?:each|both) {_ROLE}s? ": r"\1s ",
    rf"(?:\bthe |\ba )?\b({_ROLE}s?) ": r"@\1 ",
    r"\bthey ": "@they ",
    r"\b(?:she|he) ": "@she ",
    rf"\b({SUES}|against|from) (?:her|him)"
    r"(?= (?:$|for|over|in|to|and|on|seeking|alleging|too|both|each|again|[,;]))": r"\1 @her",
    rf"\b({SUES}|against|from) (?:(?:each|both) of )?them": r"\1 @them",
    rf"^against ({PERSON}(?: and {PERSON})?) ,": r"against \1 :",
}
_PRONOUNS = ("@she", "@her", "@they", "@them")
_STAND_INS = (*_PRONOUNS, "@plaintiff", "@plaintiffs", "@defendant", "@defendants")
_PLURALS = ("@they", "@them", "@plaintiffs", "@defendants")

_IS_SUED = re.compile(rf"\b(?:{SUES}|against) $")
_ACTS = re.compile(rf"{BETWEEN}(?:{SUES}|{SEEKS}|(?:has|have) (?=.*against)|says?(?= .*owe)) ?\b")
# After a defendant: a suit of her own, or someone without a name.
_MORE_PARTIES = re.compile(
    rf"(?:, )?(?:who {BETWEEN}(?:{SUES}|{SEEKS}) "
    rf"|(?:and|plus) (?:an?|the|her|his|their|its|others?|two|several) (?!.{{0,12}}{CLAIM}))"
)
_VERB = re.compile(r"\b(?:sues?|sued|suing|(?:seek|want|file|bring)s?|demands|claims(?= \$)) ")
_SUBJECT = re.compile(rf"(?:{PERSON}|\band|,|\bwhich|\bthat|\bit|\b{CLAIM}) {BETWEEN}$")
_OBJECT = re.compile(
    rf"$|(?:both |each of )?{PERSON} (?!'s)|[,;:]"
    r"|(?:for|over|in|on|by|to|under|seeking|alleging|claiming) "
)


def joined(*sides: Iterable[str]) -> Side:
    return tuple(dict.fromkeys(name for side in sides for name in side))


def labelled(sentences: Sequence[str]) -> tuple[Sides, list[str]]:
    """Who is called a plaintiff or a defendant; and the sentences, with pronouns as persons."""
    sides: dict[Role, Side] = dict.fromkeys(Role, ())

    rest: list[str] = []

    def label(role: str, who: str) -> str:
        known = sides[Role(role)]
        sides[Role(role)] = joined(known, people(who))
        # Else the sums so far would count against someone whom they were not claimed of.
        require(known in ((), sides[Role(role)]) or "$" not in "".join(rest))
        return f"{who} "

    for text in sentences:
        text = _ROLE_LAST.sub(lambda m: label(m[2], m[1]), _STANDING.sub(r"\1 \2 ", text))
        text = _ROLE_FIRST.sub(lambda m: label(m[1], m[2]), text)
        for pattern, replacement in _AS_PERSONS.items():
            text = re.sub(pattern, replacement, text)
        rest.append(text)
    return sides, rest


def named_in(text: str, current: Sides, homes: Mapping[str, str]) -> Named:
    """The groups that a sentence puts on each side. A pronoun means that side's `current` one."""
    for verb in _VERB.finditer(text):  # Else someone whom we cannot see sues, or is sued.
        require(_SUBJECT.search(text[: verb.start()]))
        require(not verb[0].startswith("su") or _OBJECT.match(text, verb.end()))
    found: list[tuple[Role, int, Side]] = []
    for match in re.finditer(rf"{GROUP} ", text):
        if role := _role_of(match, found[-1][0] if found else None):
            found.append((role, match.start(), tuple(people(match[0]))))
    named: dict[Role, dict[int, Side]] = {role: {} for role in Role}
    for role, at, group in sorted(found, key=lambda each: each[2][0] in _STAND_INS):
        earlier = (side for place, side in sorted(named[role].items()) if place < at)
        known, said = [current[role], *earlier][-1], group[0]
        if (
            len(group) == 1
            and said in _STAND_INS
            and (said in _PRONOUNS or known not in ((), group))
        ):
            require(said in _PRONOUNS or said.startswith(f"@{role}"))
            group = known or unnamed(role, named, current, homes)
            require((len(group) > 1) == (said in _PLURALS))
        named[role][at] = group
    return named


def unnamed(role: Role, named: Named, current: Sides, homes: Mapping[str, str]) -> Side:
    """Those on a side that no sentence has named: "the plaintiff", or the one person left."""
    if called := tuple(each for each in (f"@{role}", f"@{role}s") if each in homes):
        return called
    (other,) = set(Role) - {role}
    left = [name for name in homes if name not in joined(current[other], *named[other].values())]
    require(len(left) == 1 or len(homes) == len(left) == 2)  # Of two, either may be the plaintiff.
    return (left[0],)


def _role_of(group: re.Match[str], latest: Role | None) -> Role | None:
    """The side that the words around a group put it on."""
    text, is_several = group.string, len(people(group[0])) > 1
    before = re.sub(r"(?:both|each of|each) $", "", text[: group.start()])
    after = text[group.end() :]
    if after.startswith("'s "):
        require(not (is_several and _IS_SUED.search(before)))
        return Role.PLAINTIFF if re.match(rf"'s (?:\S+ ){{0,3}}{CLAIM} ", after) else None
    if _IS_SUED.search(before):
        require(not _MORE_PARTIES.match(after))
        # In "Ava sues Mia and Noah sues Liam", the two are no group.
        if is_several and re.match(rf"(?:also )?(?:{SUES}|{SEEKS}(?<!ing)) ", after):
            require(re.search(rf"{CLAIM} against $", before))
        return Role.DEFENDANT
    if re.search(rf"\bowes? $|\b(?:sued|named|accused|{SEEKS}|{CLAIM}) (?:.* )?by $", before):
        return Role.PLAINTIFF
    if re.search(rf"(?:\$\w+|\b(?:{SEEKS}|{CLAIM})) (?:.* )?from $", before):
        return (
            Role.PLAINTIFF if re.search(rf"{PASSIVE}|\bfac(?:es?|ing) ", text) else Role.DEFENDANT
        )
    if re.match(rf"{PASSIVE}|{BETWEEN}(?:fac(?:es?|ing)|owes?) ", after):
        return Role.DEFENDANT
    if _ACTS.match(after):
        return Role.PLAINTIFF
    is_next = before.endswith(("and ", ", ")) and after.startswith("for ")  # "and Noah for $5"
    return latest if is_next else None

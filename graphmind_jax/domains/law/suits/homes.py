"""Which state each person of a suit is from."""

import re
from collections.abc import Mapping, Sequence

from graphmind_jax.domains.law.suits.words import GROUP, PERSON, either, people, require, word

ELSEWHERE = "#other"  # As in "Mia is from another state".

_NOUN = r"(?:citizen|resident|native|inhabitant|domiciliar(?:y|ie))s?"
_CUE = either(f"""{_NOUN}, citizenship, residence, domiciled?, home, based, located, dwells?,
    (?:liv|resid)(?:es?|ed|ing)""")
_LINK = either(f"""{_CUE}, [,(:=–—-], 's, who, whose, whom, is, are, am, was, were, ', m, an?, the,
    legal, and(?= (?:an? )?{_NOUN}), both, all, each, also, too, of, from, in, state, currently,
    now, still, lifelong, longtime, permanent(?:ly)?, long, always, has, have, holds?, makes?,
    calls?, comes?, hails?, her, his, their, being, likewise, remains?""")
_TRADE = r"(?:(?:,|is) an? (?:[a-z0-9-]+ ){1,6}?(?=from |, |who |living |residing |domiciled ))?"
_STATES = r"#\w+(?:(?: , #\w+)*(?: ,)? and #\w+(?: ,)? respectively)?"

# "Ava, who lives in Ohio," and "Ava and Mia are Ohio citizens"
_PERSON_FIRST = re.compile(
    rf"(?P<who>{GROUP}) (?P<link>{_TRADE}(?:{_LINK} ){{0,12}})(?P<states>{_STATES}) "
    rf"(?P<noun>(?:{_NOUN}|citizenship|home) )?(?:(?:too|also|as well) )?(?P<end>[,)] )?"
)
# "Ohio resident Ava" and "Ohio is home to Ava"
_STATE_FIRST = re.compile(
    rf"(?:an? )?(?P<state>#\w+) (?P<link>{_NOUN} (?:named )?|- based |'s |is where |is "
    rf"|is (?:the )?home (?:state )?(?:to|of) (?:both )?)(?P<who>{GROUP}) "
    r"(?P<verb>(?:lives?|resides?|(?:is|are) (?:from|domiciled)|'s (?:home(?: state)?|domicile))"
    r" $)?"
)
# "A citizen of Ohio, Ava", "Ava, an Ohio dentist," and "an Ohio dentist, Ava,"
_DESCRIBED = (
    rf"(?:(?:an?|as an?|both) )?{_NOUN} of (?P<state>#\w+) , (?P<who>{PERSON}) (?:, )?",
    rf"(?:(?:an?|as an?|both) )?(?P<state>#\w+) {_NOUN} , (?P<who>{PERSON}) (?:, )?",
    rf"(?P<who>{PERSON}) (?:,|is) an? (?P<state>#\w+) (?:- based )?(?:[a-z]+ ){{1,2}}(?:, |$)",
    rf"\ban? (?P<state>#\w+) [a-z]+ (?:,|named) (?P<who>{PERSON}) (?:, )?",
)
# "A man from Ohio" and "an Ohio plaintiff"
_NAMELESS = re.compile(
    rf"\b(?:an?|another) (?:{_NOUN} of (#\w+)|[a-z]+ from (#\w+)"
    rf"|(#\w+) (?:{_NOUN}|man|woman|(?P<who>@(?:plaintiff|defendant)s?))) "
)
# A whole sentence about one person and one state, in any other words.
_SOLELY = re.compile(
    rf"(?=.*\b(?:{_CUE}|from #))(?=[^@]*(?P<who>{PERSON}) (?!'s (?!{_CUE}|state))[^@]*$)"
    r"(?=[^#]*(?P<state>#\w+)(?:[^#]|(?P=state))*$)[^$]*"
)
_NO_HOME = word(r"""su(?:es?|ed|ing), against, claims?, court, (?:an?|her|his|the) \w+ who, far,
    (?:for|by) an?, visit\w*, vacation, second, summer, winter, near\w*, outside, away, left,
    wants?, plans?, hopes?""")

_PLURAL = word("are, were, live, reside, come, hail, call, both, all, (?:citizen|resident|native)s")
_ANY_NUMBER = ("@plaintiffs", "@defendants", "@i")  # Each is one word, and takes "live".
_SOMEONE_ELSES = re.compile(
    r"(?<!state)(?<!domicile)(?<!residence)(?<!citizenship)(?<!home)(?<!each) of $"
)
_EVERYONE = re.compile(
    r"^(?:they|both(?: of them)?|the two|(?:the|both|all(?: the)?) parties"
    r"|all(?: three| four| of them)?) (?=are |both |all |also |live |reside |come |sue )"
)
_LIKEWISE = re.compile(
    r"(?:(?:so|as) (?:too )?(?:is|are|does|do)|the same (?:is true (?:of|for)|goes for)) "
    rf"({GROUP}) |({GROUP}) (?:(?:is|are|does|do) )?(?:, )?(?:too|as well|also) $"
)
_ENDS_IN_A_HOME = re.compile(
    rf"(?:(?! su(?:e|ing)| against ).)*#\w+ (?:{_NOUN} |home )?(?:[,;] )?(?:and )?"
)
_THERE = re.compile(
    r"(?:(?<=from )|(?<=of )|(?<=in ))(?:there|that (?:same )?state|the same (?:state|place)"
    rf"(?: as (?P<other>{PERSON}))?) |(?<=live |ives |side |ides |iled )there "
)
_ANOTHER = re.compile(
    rf"(?:a different|another) state (?:(?:than|from) {PERSON} )?|(?:two )?different states "
)
# A state may also be only where something happened.
_VENUE = re.compile(r"\b(?:in|through|to|district of) #[A-Z]{2}|#[A-Z]{2}(?= federal | district )")
_EVENT = word(r"""su(?:es?|ed|ing), court, file[sd]?, brought, brings?, accident, crash\w*, met,
    colli\w+, happen\w*, occur\w*, took place, signed, injur\w+, driving, drove""")
_UNREAD = re.compile(rf"#|\b(?:{_CUE}|so (?:is|are|does|do)|same state)\b(?<!based)(?<!home)")


def read_homes(sentences: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    """Each person's state, and what else the sentences say."""
    homes: dict[str, str] = {}
    rest: list[str] = []

    def settle(names: Sequence[str], *states: str) -> None:
        require(len(states) in (1, len(names)))
        for name, state in zip(names, states * (len(names) // len(states)), strict=True):
            require(homes.setdefault(name, state) == state)

    def person_first(match: re.Match[str]) -> str:
        who, link, noun, end = (match[name] or "" for name in ("who", "link", "noun", "end"))
        require(not _SOMEONE_ELSES.search(match.string, 0, match.start()))
        is_aside = re.fullmatch(r"(?:[,(] )?(?:also |both |all )?of |[(:–—-] ", link)
        is_entry = link == ", " and match[0] == match.string  # Of a list of parties.
        if not (noun or is_aside or is_entry or re.search(rf"\b(?:{_CUE}|from) ", link)):
            return match[0]
        states = re.findall(r"#\w+", match["states"])
        is_plural = bool(_PLURAL.search(link + noun)) or len(states) > 1
        settle(_meant(who, is_plural, "".join(rest) + match.string[: match.end()], homes), *states)
        if not link.startswith((",", "(", "of ", "from ", "who ")):
            return f"{who} ; {end}"  # A whole clause, so no list of names runs through it.
        is_listed = end == ", " and match.string.startswith("@", match.end())
        return f"{who} {end if is_listed or link[0] not in ',(' else ''}"

    def state_first(match: re.Match[str]) -> str:
        if match["link"] in ("is ", "is where ") and not match["verb"]:
            return match[0]
        names = people(match["who"])
        settle(names if re.search(r"\ws $|^is ", match["link"]) else names[:1], match["state"])
        return f"{match['who']} "

    def described(match: re.Match[str]) -> str:
        settle([match["who"]], match["state"])
        return f"{match['who']} "

    def nameless(match: re.Match[str]) -> str:
        settle([name := match["who"] or f"@{len(homes)}"], match[1] or match[2] or match[3])
        return f"{name} "

    said = ""
    for sentence in sentences:
        said = _with_states(_EVERYONE.sub("@they ", sentence), said, homes)
        text = _PERSON_FIRST.sub(person_first, _STATE_FIRST.sub(state_first, said))
        for pattern in _DESCRIBED:
            text = re.sub(pattern, described, text)
        text = _NAMELESS.sub(nameless, text)
        if _UNREAD.search(text) and not _NO_HOME.search(said) and (sole := _SOLELY.fullmatch(said)):
            settle(_meant(sole["who"], False, "".join(rest), homes), sole["state"])
            text = f"{sole['who']} ; "
        rest.append(_VENUE.sub("there", text) if _EVENT.search(text) else text)
        require(not _UNREAD.search(rest[-1]))
    return homes, rest


def _meant(who: str, is_plural: bool, so_far: str, homes: Mapping[str, str]) -> list[str]:
    """Whose home it is. "She", "they" and "both" mean those who have none yet."""
    named = people(who)
    if who in ("@she", "@they") or (is_plural and len(named) == 1 and who not in _ANY_NUMBER):
        named = [*dict.fromkeys(p for p in people(so_far) if p not in (*homes, "@she", "@they"))]
        require(named and (len(named) > 1) == (who != "@she"))
    return named if is_plural or who == "@they" else named[-1:]


def _with_states(text: str, before: str, homes: Mapping[str, str]) -> str:
    """Names the state that "so is Mia" or "there" refers to."""

    def latest(match: re.Match[str]) -> str:
        earlier = match.string[: match.start()]
        state = [None, *re.findall(r"#\w+", before + earlier)][-1]
        if other := match.groupdict().get("other"):
            state = homes.get(other)
        elif "same" in match[0] and _PLURAL.search(earlier):
            state = None if homes else "#same"  # The same as each other's, or as the last?
        require(state not in (None, ELSEWHERE))
        return f"{state} "

    def likewise(match: re.Match[str]) -> str:
        who, earlier = match[1] or match[2], match.string[: match.start()]
        require(_ENDS_IN_A_HOME.fullmatch(before if earlier in ("", "and ") else earlier))
        return f"{who} {'are' if ' ' in who else 'is'} from {latest(match)}"

    text = re.sub(
        rf"where ({PERSON}) (?:also )?(?:lives|resides) (?:too )?", r"and \1 lives there ", text
    )
    text = re.sub(rf"^like {PERSON} , (?=.*there)", "", text)
    text = re.sub(rf"^like ({PERSON}) , ({PERSON}) (?=.*#)", r"\1 and \2 are ", text)
    return _LIKEWISE.sub(likewise, _THERE.sub(latest, _ANOTHER.sub(f"{ELSEWHERE} ", text)))

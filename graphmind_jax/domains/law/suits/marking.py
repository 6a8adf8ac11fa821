"""A suit's sentences as lower-case tokens: `@ava` is a name, `#TX` a state, and `$500c` a sum."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from graphmind_jax.domains.law import amounts
from graphmind_jax.domains.law.states import STATES
from graphmind_jax.domains.law.suits.words import either, require

_SPELLINGS = {form: state.postal for state in STATES.values() for form in (state.name, state.short)}
_SPELLINGS |= {"Cal.": "CA", "Penn.": "PA", "Wisc.": "WI", "W. Va.": "WV", "Or.": "OR"}
_SPELLINGS |= {f"Washington{gap}{dc}": "DC" for gap in (" ", ", ") for dc in ("DC", "D.C.")}
_SPELLINGS |= {"Kans.": "KS", "Washington State": "WA"}
_SPELLINGS |= dict.fromkeys(("New York State", "New York City", "NYC"), "NY")
_CODES = {form.lower(): code for full, code in _SPELLINGS.items() for form in (full, code)}
_PEOPLE = {state.people.lower(): state.postal for state in STATES.values() if state.people}
_SHORT, _LONG = (
    "|".join(
        re.escape(form) for form in sorted(_SPELLINGS, reverse=True) if (form[-1] == ".") == dot
    )
    for dot in (True, False)
)
_POSTAL = "|".join(state.postal for state in STATES.values())
# In lower case, "miss." and "or" are states only where one is due.
_STATE = re.compile(
    rf"(?<![\w.])(?:(?P<people>(?i:{'|'.join(_PEOPLE)}))(?P<many>s)?\b"
    rf"|{_SHORT}|(?i:{_LONG})(?!\w)|(?:{_POSTAL})\b|(?:(?<=from )|(?<=in )|(?<=of )|(?<=\())"
    rf"(?:{_SHORT.lower()}|(?:{_POSTAL.lower()})(?= ?[.,)\n]| and | sue|$)))"
)

# Each says the same in fewer or plainer words.
_PLAINER = {
    r"(?i)(?:28 )?(?:U\.? ?S\.? ?C\.?|section|§)[ §]*1332(?:\(\w\))*": "1332",
    r"(?i)\b(count|claim) (?:[IV]{1,3}|\d)\b": r"\1",
    r"(?i),? (?:exclusive of|excluding|not counting|plus) (?:interest|costs)"
    r"(?: and costs| and interest)?| in good faith": "",
    r"(?i)\bthe (?:great )?(?:state|commonwealth) of (?=#)": "",
    r"(?i)\b(?:U\.?S\.?|United States|American) (?=citizen)": "",
    r"\b(in|from|of) (?:St\. )?[A-Z][a-z]+(?: [A-Z][a-z]+){0,2}, "  # A city.
    r"(?=#\w\w(?! (?:ci|re|na)))": r"\1 ",
    r"(?i)\b(Mr|Mrs|(?<!#)Ms|Dr|v|vs)\.\s*": r"\1 ",
    r"\bSue\b": "Susan",
    r"(?<=\b[OD])'(?=[A-Z])|(?<=[a-z])-(?=[A-Z])": "",
    r"(?<=[a-z]), (?:aged? )?\d\d(?=,)|\b(?:fellow|co-(?=plaintiffs|defendants)) ?": "",
    r"\b(?:go(?:es|ing)?|went) after\b": "sues",
    r"\bto the tune of\b": "for",
    r",? (?:&|as well as|along with|together with|joined by)( \w+,(?= su))?": r" and\1",
    r", (?:acting together|however|meanwhile|for (?:her|his) part),": "",
    r"\bjoin in suing\b": "sue",
    r"\bjoins (?=an? [\w ]{0,30}claim)": "adds ",
    r"\b(?:same|two|three) (?=(?:plaintiff|defendant)s?\b)(?!\w+ (?:from|of|are))": "",
    r"\b([Tt]he (?:first|second|other)) (?=is for)": r"\1 claim ",
    r"\b(Corp|Inc|Co|Ltd|Jr)\.(?= ?[a-z,;()])": r"\1",
    r"(?m)^\W*(?:\d[.)] )?(?:(?:Q|Question|Facts?|Case|Parties|Rule): *)?(?<![$#])": "",
}
_CUT_SHORT = re.compile(r"\b([A-Z][a-z]{1,4}\.)\n(?=[a-z(])")  # "Tex. citizen" is one sentence.
_EITHER_WAY = re.compile(r"\d\.\d{3}(?![ -]?[a-z]*illion| ?[kmb]\b|\d)", re.IGNORECASE)  # $90.000
_TOKEN = re.compile(r"[#$]\w+|n't\b|'s\b|[^\W_]+?(?=n't\b)|[^\W_]+|[^\w\s\"“”*]|\n")

# Words that may open a sentence or a heading, and so have a capital without being a name.
_OPENS = re.compile(
    either("""an?, about, according, action, additionally, after, against, all, alleging, also,
    although, amount, and, another, as, asking, assume, assuming, at, because, before, besides,
    both, but, by, case, citizens?, claims?, claiming, complaint, consider, count, court, damages,
    defendants?, demanding, district, during, each, facts, federal, finally, first, for, from,
    further, furthermore, given, he, hello, her, here, hi, his, however, if, imagine, in, is, its?,
    last, later, lawsuit, let, like, likewise, meanwhile, moreover, my, neither, next, no, nor, not,
    now, of, ok, okay, on, one, over, parties, plaintiffs?, plus, question, recently, resident,
    second, seeking, separately, she, similarly, since, so, state, subsequently, suit, suppose,
    that, the, their, then, there, these, they, this, those, to, today, together, total, two, under,
    we, when, where, whereas, while, with, yesterday""")
)
_AFTER_THE_NAME_A = r"[^\w#$]|'s|and|is|of|from|v|for|also|then|was|sued|filed|\w+[^su]s"
# In lower case, a name is known by where it stands.
_AS_A_PARTY = re.compile(
    r"(?<!\ba )(?<!\ban )(?<!\bthe )(?<!\bher )(?<!\bhis )(?<!\btheir )(?<!\bmy )(?<![#$'\w])"
    r"([a-z]+) (?=(?:(?:, [a-z]+ )*(?:, )?and [a-z]+ )?(?:(?:is|are) (?:(?:also|both|being) )?"
    r"(?:from|too|an? |citizens|residents|domiciled|living|based|sued|suing)"
    r"|(?:also )?(?:lives?|resides?|hails?|sue[sd]?) |\( (?:from )?#|from #|of #"
    r"|, (?:an? (?:citizen|resident|#)|who |from #|of #|residing)|'s (?:home|domicile|state)))"
    r"|\b(?:sue[sd]?|suing|against|so is|as is|so does) ([a-z]+) (?=for |and |[.,(\n]|$)"
)
_NO_PARTY = re.compile(
    either("""is, are, am, was, were, who, has, have, had, being, been, got, him, them, me, jointly,
    lives?, resides?, sues?, sued, suing, comes?, hails?, residents, natives?, home, domicile,
    citizenship, which, will, would, can, currently, still, permanently, not, never, residence,
    controversy, sought, each, to, too, again""")
)


def marked(facts: Sequence[str]) -> list[str]:
    """Each sentence has a space after every token, and no full stop."""
    text = _CUT_SHORT.sub(r"\1 ", "\n".join(facts).replace("’", "'"))
    require(not _EITHER_WAY.search(text))
    text = text.lower() if text.isupper() else text
    text = amounts.respelled(text, lambda value: f"${round(100 * value)}c", bare=True)
    text = _STATE.sub(_state, text)
    for pattern, replacement in _PLAINER.items():
        text = re.sub(pattern, replacement, text)
    joined = "".join(f"{token} " for token in _with_names(_TOKEN.findall(text)))
    return [each for each in re.split(r"(?:[.!\n] )+", _one_name_each(joined)) if each]


def _state(match: re.Match[str]) -> str:
    said = match["people"] or match[0]
    # Matching ignores case more widely than `lower` undoes it, as for a dotless i.
    require(code := (_PEOPLE if match["people"] else _CODES).get(said.lower()))
    if match["people"]:
        return f"#{code} citizen{match['many'] or ''}"
    ends_sentence = said.endswith(".") and re.match(r" [A-Z]", match.string[match.end() :])
    return f"#{code}{'.' * bool(ends_sentence)}"


def _with_names(tokens: Sequence[str]) -> Iterator[str]:
    plain = "".join(f"{token} " for token in tokens).lower()
    placed = {
        name for name in map("".join, _AS_A_PARTY.findall(plain)) if not _NO_PARTY.fullmatch(name)
    }
    for token, after in pairwise([*tokens, "."]):
        lower = token.lower()
        is_name = (token[0].isupper() or lower in placed) and not _OPENS.fullmatch(lower)
        if is_name or (token == "A" and re.fullmatch(_AFTER_THE_NAME_A, after)):
            yield f"@{lower}"
        else:
            yield token if token[0] == "#" else "@i" if lower == "me" else lower


def _one_name_each(text: str) -> str:
    """Joins the words of a name. "Ava Smith" is Ava, if she is also called that."""
    run = re.compile(r"@\w+(?: @\w+)*")
    runs = {frozenset(each.split()): each for each in run.findall(text)}

    def name(match: re.Match[str]) -> str:
        shorter = [each for words, each in runs.items() if words < set(match[0].split())]
        return (shorter[0] if len(shorter) == 1 else match[0]).replace(" @", "_")

    return run.sub(name, text)

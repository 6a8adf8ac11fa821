"""A problem as conditions, the quantities that they give, and a goal."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

from graphmind_jax.core.graph import split_sentences
from graphmind_jax.graphs.tokens import Kind, Token, stems, tokenize, unit_at

# Numbers that a word of the problem brings with it, by the word's stem.
_IMPLIED = {
    "week": (7, 4, 52, 5),
    "weekl": (7, 4, 52),
    "weekd": (5,),
    "weeke": (2,),
    "year": (12, 52, 365),
    "annua": (12,),
    "month": (12, 30, 4),
    "day": (24, 7),
    "daily": (7, 30),
    "hour": (60, 24),
    "minut": (60,),
    "secon": (60,),
    "foot": (12, 3),
    "inche": (12,),
    "inch": (12,),
    "yard": (3,),
    "pound": (16,),
    "ounc": (16,),
    "gallo": (4, 8, 16),
    "cent": (100,),
    "penni": (0.01, 100),
    "dim": (0.1, 10),
    "nicke": (0.05, 5),
    "perce": (100,),
    "centi": (100,),
    "kilog": (1000,),
    "kilom": (1000,),
    "liter": (1000,),
    "decad": (10,),
    "leg": (2, 4),
    "wheel": (2, 3, 4),
}
_CLAUSE_ENDS = frozenset((",", ";", "and", "but", "while", "if", "then", "how"))
_RATES = frozenset(("per", "each", "every", "a", "an"))


class Given(NamedTuple):
    """A number that the problem states."""

    sentence: int
    at: int  # Its position among the sentence's tokens.
    token: Token
    unit: str
    per: str  # The "hour" of "$5 per hour" and of "each hour costs $5".
    before: frozenset[str]  # Stems of its clause.
    after: frozenset[str]
    subject: str  # The last name before it.


class Conditions(NamedTuple):
    sentences: tuple[tuple[Token, ...], ...]  # The last holds the goal.
    stems: tuple[frozenset[str], ...]  # Of each sentence.
    givens: tuple[Given, ...]
    goal: tuple[Token, ...]  # From its question word on.
    wanted: frozenset[str]  # The stems of the goal.
    asked: str  # The unit that the goal asks for.
    names: frozenset[str]
    common: frozenset[str]  # Stems of most sentences, which tell none apart.
    constants: frozenset[float]  # Numbers that its words imply: 60 for "hour".


@functools.lru_cache(maxsize=256)
def read_conditions(text: str) -> Conditions:
    sentences = tuple(filter(None, (tuple(tokenize(s)) for s in split_sentences(text)))) or ((),)
    each = tuple(map(stems, sentences))
    words = [token for sentence in sentences for token in sentence]
    names = stems([t for t in words if t.capital]) - stems([t for t in words if not t.capital])
    givens = tuple(
        _given(sentence, index, at, names)
        for index, sentence in enumerate(sentences)
        for at, token in enumerate(sentence)
        if token.kind == Kind.NUMBER
    )
    last = sentences[-1]
    asks = [at for at, t in enumerate(last) if t.text in ("how", "what", "calculate", "find")]
    goal = last[asks[0] if asks else 0 :]
    everywhere = stems(words)
    common = frozenset(s for s in everywhere if sum(s in e for e in each) > max(2, len(each) * 0.6))
    constants = {float(value) for stem in everywhere for value in _IMPLIED.get(stem, ())}
    if any(token.text == "#%" for token in words):
        constants.add(100.0)
    wanted, asked = stems(goal), _asked(goal, everywhere)
    return Conditions(
        sentences, each, givens, goal, wanted, asked, names, common, frozenset(constants)
    )


def rate_at(tokens: Sequence[Token], at: int) -> str:
    """What the number at `at` is counted per, as the words after it say."""
    for index in range(at + 1, min(at + 5, len(tokens) - 1)):
        if tokens[index].kind != Kind.WORD or tokens[index].text in _CLAUSE_ENDS:
            break
        if tokens[index].text in _RATES:
            return tokens[index + 1].stem
    return ""


def _given(tokens: Sequence[Token], sentence: int, at: int, names: frozenset[str]) -> Given:
    ends = [i for i, t in enumerate(tokens) if t.text in _CLAUSE_ENDS and abs(i - at) > 1]
    start = max((i + 1 for i in ends if i < at), default=0)
    stop = min((i for i in ends if i > at), default=len(tokens))
    opened = [tokens[i + 1].stem for i in range(at) if tokens[i].text in ("each", "every")]
    per = rate_at(tokens, at) or "".join(opened[-1:])
    subject = "".join([token.stem for token in tokens[:at] if token.stem in names][-1:])
    before, after = stems(tokens[start:at]), stems(tokens[at + 1 : stop])
    return Given(sentence, at, tokens[at], unit_at(tokens, at), per, before, after, subject)


def _asked(goal: Sequence[Token], everywhere: frozenset[str]) -> str:
    words = [token.text for token in goal]
    if "perce" in stems(goal):
        return "%"
    if "many" in words:
        return unit_at(goal, words.index("many"))
    if "in" in words[-3:]:
        return unit_at(goal, len(words) - 1 - words[::-1].index("in"))
    return "$" if "$" in everywhere else ""

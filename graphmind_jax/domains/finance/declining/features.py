"""What a gate reads: how a question is worded, and how much of it its page has."""

import functools
import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from graphmind_jax.domains.finance.page import read_page, years_in
from graphmind_jax.domains.finance.page_graph import MAX_WORDS
from graphmind_jax.domains.finance.words import (
    SMALL,
    content_of,
    is_content,
    shape_of,
    stem_of,
    tokens_of,
)

_OPERATION = re.compile(
    r"chang\w*|increas\w*|decreas\w*|declin\w*|gr[oe]w\w*|differen\w*|sum|combined|together|average"
    r"|mean|percent\w*|%|(?:pro)?portion|ratio|fraction|exceed\w*|higher|lower|greater|larger"
    r"|smaller|more|less|fewer|plus|minus|divided|r[io]se|f[ae]ll|drop\w*|return|roi|variation"
)
_FRAMING = re.compile(
    r"why|who|when|where|total|amount|value|respective\w*|fiscal|ended|compared?|company|dollars?"
    r"|calculate|compute|find|give|tell|me|table|versus|vs|relative|both|across|according|based"
)
_ITEM = "#item"
_SHORT = 60  # Distinct words. A page with fewer leaves no doubt about what it lacks.


class _Line(NamedTuple):
    stems: frozenset[str]
    years: frozenset[int]  # Of its figures.


class Index(NamedTuple):
    """A page, read once for any number of questions."""

    names: frozenset[tuple[str, ...]]  # The stems of each row's name and each header.
    lines: tuple[_Line, ...]  # Those that have figures.
    heads: frozenset[str]  # The stems of the caption and the headers.
    stems: frozenset[str]
    glued: str  # Long words, since the published tables often run two together.
    years: frozenset[int]
    content: str  # All its stems in order, each between spaces.

    @property
    def is_short(self) -> bool:
        return len(self.stems) < _SHORT

    def share_of(self, stems: Sequence[str]) -> float:
        """The most of a name that one line has, with the table's heads."""
        wanted = set(stems)
        lacking = min((len(wanted - self.heads - line.stems) for line in self.lines), default=0)
        return 1 - lacking / max(1, len(wanted))

    def has(self, stem: str) -> bool:
        return stem in self.stems or (len(stem) > 3 and stem in self.glued)


@functools.lru_cache(maxsize=4096)
def index_of(premises: tuple[str, ...]) -> Index:
    page, text = read_page((*premises, "")), " ".join(premises)
    names = (re.sub(r"\(.*?\)", " ", name) for name in (*page.rows.values(), *page.columns))
    lines = (
        _Line(
            frozenset(content_of(page.rows.get(fact, premises[fact]))),
            frozenset(figure.year for figure in figures if figure.year),
        )
        for fact, figures in groupby(page.figures, lambda figure: figure.fact)
    )
    tokens = sorted(set(tokens_of(text)))
    return Index(
        frozenset(filter(None, (tuple(content_of(name)) for name in names))),
        tuple(lines),
        frozenset(content_of(" ".join((page.caption, *page.columns)))),
        frozenset(stem_of(token) for token in tokens if is_content(token)),
        " ".join(token for token in tokens if len(token) > 8),
        frozenset(_years(text)),
        " ".join(["", *content_of(text), ""]),
    )


def _years(text: str) -> Iterator[int]:
    """Also those of quarters, and short ones, as in "12/31/07" and "2018/19"."""
    yield from years_in(text)
    yield from map(int, re.findall(r"(?:19|20)\d\d", text))
    for short in re.findall(r"(?:\d/|\b[Ff]|[a-z]-)(\d\d)\b(?!/)", text):
        yield from (1900 + int(short), 2000 + int(short))


def wording(page: Index, question: str) -> Iterator[str]:
    """Whether it asks for a calculation. A row's name asks for none, even "average price"."""
    tokens = _masked(page, question)
    shapes = [token if token == _ITEM else shape_of(token) for token in tokens]
    blanked = ("_" if _is_subject(shape) else shape for shape in shapes)
    outline = ["^", *(each for each, _ in groupby(blanked) if each not in ("the", ",")), "$"]
    yield from (f"word:{shape}" for shape in shapes)
    yield from (f"pair:{a} {b}" for a, b in pairwise(["^", *shapes, "$"]))
    plain = [each for each, _ in groupby("_" if each == _ITEM else each for each in outline)]
    for size in (2, 3, 4):
        yield from (f"outline:{plain[at : at + size]}" for at in range(len(plain) - size + 1))
    subjects = [shape for shape in shapes if _is_subject(shape)]
    operations = min(sum(bool(_OPERATION.fullmatch(shape)) for shape in shapes), 2)
    years, items = min(shapes.count("#year"), 3), min(shapes.count(_ITEM), 3)
    yield f"asks:{operations}"
    yield f"opens:{plain[1:3]}:{operations > 0}"
    yield f"asks:{operations}:{years}:{'total' in shapes}"
    yield f"asks:{operations}:{years}:{'total' in shapes}:{items}:{min(len(subjects), 3)}"
    # Where the page has the question's very words, it usually has the answer too.
    own = [stem_of(t) for t in tokens_of(question) if is_content(t) and not _is_framing(t)]
    quoted = [f" {a} {b} " in page.content for a, b in pairwise(own)]
    if page.content.strip() and quoted:
        yield f"quoted:{operations}:{years}:{all(quoted)}"
        yield f"quoted:{operations}:{4 * sum(quoted) // len(quoted)}:{quoted[0]}"
    for shape, after in pairwise([*shapes, "$"]):
        if _is_subject(shape) and not page.has(stem_of(shape)):
            yield from (f"strange:{shape}", f"strange:{operations}:{after in ('of', 'in')}")
            yield from ["strange:operation"] * bool(_OPERATION.fullmatch(after))


def presence(page: Index, question: str) -> Iterator[str]:
    """Whether the page has the items and the periods that it asks about."""
    tokens = _masked(page, question)
    subjects = {stem_of(token) for token in tokens_of(question)[-MAX_WORDS:] if _is_subject(token)}
    lacking = {stem for stem in subjects if not page.has(stem)}
    size, items = page.is_short, min(tokens.count(_ITEM), 2)
    found, lacks = min(len(subjects - lacking), 4), min(len(lacking), 3)
    best = sorted(page.lines, key=lambda line: -len(line.stems & subjects))[:2]
    near = page.heads.union(*(line.stems for line in best))
    yield f"lacks:{size}:{lacks}"
    yield f"lacks:{size}:{lacks}:{items}"
    yield f"found:{size}:{lacks}:{found}"
    yield f"near:{size}:{min(len(subjects & near), 4)}:{min(len(subjects - near), 3)}:{items > 0}"
    if best:
        shared, own = len(best[0].stems & subjects), len(best[0].stems - subjects)
        yield f"line:{size}:{min(shared, 3)}:{min(own, 2)}:{lacks > 0}"
    for is_name, run in groupby(tokens_of(question)[-MAX_WORDS:], _is_subject):
        if is_name:
            stems = [*map(stem_of, run)]
            share = int(3 * page.share_of(stems))
            yield f"name:{size}:{min(len(stems), 3)}:{share}:{bool(lacking.intersection(stems))}"
    yield from _lacking(tokens, lacking, f"{size}:{items}")
    yield from _periods(page, set(years_in(question)), best, size)
    yield from (f"cue:{token}" for token in tokens if token in ("if", "would", "will", "assuming"))


def _lacking(tokens: Sequence[str], lacking: set[str], setting: str) -> Iterator[str]:
    """Each word that the page lacks, and its place: an item stands where "roughly" does not."""
    padded = ["^", *(token for token in tokens if token != "the"), "$"]
    marks = ["_" if _is_subject(t) else t if t == _ITEM else shape_of(t) for t in padded]
    for at, token in enumerate(padded):
        if marks[at] == "_" and stem_of(token) in lacking:
            before = next(mark for mark in reversed(marks[:at]) if mark != "_")
            after = next(mark for mark in marks[at:] if mark != "_")
            yield from (f"lacking:{stem_of(token)}", f"between:{before} {after}")
            yield from (f"after:{setting}:{before}", f"before:{setting}:{after}")


def _periods(page: Index, asked: set[int], best: Sequence[_Line], size: bool) -> Iterator[str]:
    dated = {year for line in page.lines for year in line.years}
    absent, undated = min(len(asked - page.years), 2), min(len(asked - dated), 2)
    count = min(len(asked), 3)
    yield f"absent:{absent}:{bool(dated)}"
    yield f"absent:{size}:{count}:{absent}:{undated}:{min(len(dated), 2)}"
    if best and best[0].years:
        yield f"beside:{size}:{count}:{min(len(asked - best[0].years), 2)}:{absent > 0}"


def _masked(page: Index, question: str) -> list[str]:
    """The question's tokens, with one for each row or column that it names in full."""
    tokens = tokens_of(question)[-MAX_WORDS:]
    places = [at for at, token in enumerate(tokens) if is_content(token)]
    stems = tuple(stem_of(tokens[at]) for at in places)
    masked, done, first = [], 0, 0
    while first < len(stems):
        ends = (end for end in range(len(stems), first, -1) if stems[first:end] in page.names)
        end = next(ends, first)
        # A column called "change" or "total" does not make the word an item.
        if any(_is_subject(tokens[at]) for at in places[first:end]):
            masked += [*tokens[done : places[first]], _ITEM]
            done = places[end - 1] + 1
        first = max(end, first + 1)
    return masked + tokens[done:]


def _is_framing(token: str) -> bool:
    return token != "total" and bool(_FRAMING.fullmatch(token))


@functools.lru_cache(maxsize=2**15)
def _is_subject(token: str) -> bool:
    is_word = token.isalpha() and token not in SMALL
    return is_word and not (_OPERATION.fullmatch(token) or _FRAMING.fullmatch(token))

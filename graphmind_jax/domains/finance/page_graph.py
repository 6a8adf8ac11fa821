"""A page as a typed graph: the question's words, years, rows, columns, sentences and figures.

Features are names, which a network's vocabulary holds as hashes. A node's `words` say what it is
about, and its `traits` how it stands to the question and to the page.
"""

import enum
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import groupby, pairwise
from typing import NamedTuple

from graphmind_jax.domains.finance.page import Figure, Page, read_page, years_in
from graphmind_jax.domains.finance.words import (
    SMALL,
    content_of,
    is_content,
    shape_of,
    stem_of,
    stems_of,
    tokens_of,
)

MAX_FIGURES = 200  # Those that match the question least get no node.
MAX_WORDS = 60  # Of the question, from its end.

_DIRECTED = ("in_line", "in_column", "of_year", "names", "next", "adds_to")
RELATIONS = (*_DIRECTED, *(f"{name}_inverse" for name in _DIRECTED), "asks")

_CLAUSE_END = re.compile(r"[,;] | and (?=$|an? )")
# Other values that a figure may take in a formula.
_READINGS = {
    "%": {"fraction": Fraction(1, 100)},
    "cent": {"fraction": Fraction(1, 100)},
    "billion": {"thousandfold": Fraction(1000)},
}


class Kind(enum.IntEnum):
    QUESTION = 0
    WORD = 1
    YEAR = 2
    ROW = 3
    COLUMN = 4
    SENTENCE = 5
    FIGURE = 6


class Operand(NamedTuple):
    """A figure under one reading: as written, or unsigned, as a fraction or in smaller units."""

    figure: Figure
    reading: str
    value: Fraction
    named_by: tuple[int, ...]  # The question's words that its row, column or clause has.


class Node(NamedTuple):
    kind: Kind
    words: tuple[str, ...]
    traits: tuple[str, ...]
    operand: Operand | None = None


@dataclass(frozen=True)
class PageGraph:
    page: Page
    nodes: tuple[Node, ...]  # The question is the first.
    edges: tuple[tuple[int, int, int], ...]  # Sender, receiver, and a place in `RELATIONS`.


class _Match(NamedTuple):
    """How a stretch of the page meets the question."""

    places: tuple[int, ...]  # The question's words that it has.
    weight: float  # Their sum, by rarity on this page.
    covered: float  # The share of its own words that the question has.
    phrase: int  # Pairs of neighbouring words that both have.


def page_graph(facts: tuple[str, ...]) -> PageGraph:
    """`facts` are the premises, then the question."""
    page = read_page(facts)
    asked = _Question(page)
    builder = _Builder(page, asked)
    lines = {fact: page.rows.get(fact, facts[fact]) for fact in (f.fact for f in page.figures)}
    matches = {fact: asked.match(text) for fact, text in lines.items() if fact < len(facts) - 1}
    ranked = sorted(
        page.figures, key=lambda f: -matches[f.fact].weight if f.fact in matches else -99
    )
    kept = set(ranked[:MAX_FIGURES])
    figures = [figure for figure in page.figures if figure in kept]
    builder.add_lines({f.fact: matches[f.fact] for f in figures if f.fact in matches})
    builder.add_columns(sorted({f.column for f in figures if f.column is not None}))
    builder.add_figures(figures)
    return PageGraph(page, tuple(builder.nodes), tuple(builder.edges))


class _Question:
    """The question's words and years, against which the page is read."""

    def __init__(self, page: Page) -> None:
        self.tokens = tokens_of(page.facts[-1])[-MAX_WORDS:]
        self.years = list(dict.fromkeys(years_in(page.facts[-1])))
        self.stems = {place: stem_of(t) for place, t in enumerate(self.tokens) if is_content(t)}
        self.pairs = set(pairwise(self.stems.values()))
        counts = Counter(stem for text in page.facts[:-1] for stem in stems_of(text))
        self.rarity = {stem: 1 / math.sqrt(1 + counts[stem]) for stem in self.stems.values()}

    def match(self, text: str) -> _Match:
        own = stems_of(text)
        # The published tables often run two words together.
        glued = " ".join(token for token in tokens_of(text) if len(token) > 8)
        places = [p for p, s in self.stems.items() if s in own or (len(s) > 4 and s in glued)]
        shared = {self.stems[place] for place in places}
        weight = math.fsum(self.rarity[stem] for stem in shared)
        phrase = len(self.pairs.intersection(pairwise(content_of(text))))
        return _Match(tuple(places), weight, min(1, len(shared) / max(1, len(own))), phrase)

    def traits(self, name: str, match: _Match, rivals: Sequence[_Match]) -> list[str]:
        """A match by itself, beside others of its kind, and by where it lies in the question."""
        if not match.places:
            return [f"{name}:none{':all' * (not any(each.places for each in rivals))}"]
        rank = sum(_merit(each) > _merit(match) + 1e-9 for each in rivals[:MAX_FIGURES])
        total = math.fsum(self.rarity.values())
        others = (each.places for each in rivals[:MAX_FIGURES] if each is not match)
        unique = set(match.places).difference(*others)
        before = self.tokens[: match.places[0]]
        lead = next((t for t in reversed(before) if t in SMALL and t != "the"), "^")
        return [
            f"{name}:rank{min(rank, 4)}",
            f"{name}:covered{int(match.covered * 4)}",
            f"{name}:share{int(5 * match.weight / total)}",
            f"{name}:phrase{min(match.phrase, 3)}",
            f"{name}:unique{min(len(unique), 2)}",
            f"{name}:after:{lead}",
            f"{name}:at{4 * (match.places[0] + match.places[-1]) // (2 * len(self.tokens))}",
        ]

    def year_traits(self, year: int | None, page_years: Sequence[int]) -> list[str]:
        if year is None:
            return [f"year:none:{min(len(self.years), 1)}"]
        traits = []
        if year in page_years:
            traits.append(f"year:back{min(len(page_years) - 1 - page_years.index(year), 3)}")
            traits += ["year:earliest"] * (year == page_years[0])
        if not self.years:
            return [*traits, "year:unasked"]
        low, high = min(self.years), max(self.years)
        if year in self.years:
            place = "only" if low == high else {low: "low", high: "high"}.get(year, "middle")
            return [*traits, "year:asked", f"year:{place}", f"year:said{self.years.index(year)}"]
        place = (
            "inside"
            if low < year < high
            else str(max(-3, min(3, year - (low if year < low else high))))
        )
        return [*traits, f"year:{place}:{low == high}"]


class _Builder:
    def __init__(self, page: Page, asked: _Question) -> None:
        self.page, self.asked = page, asked
        self.nodes: list[Node] = []
        self.edges: list[tuple[int, int, int]] = []
        self.lines: dict[int, int] = {len(page.facts) - 1: 0}  # The node of each fact.
        self.columns: dict[int, int] = {}
        self.years: dict[int, int] = {}
        self.matched: dict[int, tuple[int, ...]] = {}  # The question's words that a node has.
        cells = [figure for figure in page.figures if figure.column is not None]
        self.table_years = sorted({cell.year for cell in cells if cell.year})
        self._add_question()

    def add(
        self,
        kind: Kind,
        words: Sequence[str],
        traits: Sequence[str],
        operand: Operand | None = None,
    ) -> int:
        self.nodes.append(Node(kind, tuple(dict.fromkeys(words)), (kind.name, *traits), operand))
        return len(self.nodes) - 1

    def link(self, relation: str, sender: int, receiver: int) -> None:
        self.edges.append((sender, receiver, RELATIONS.index(relation)))
        self.edges.append((receiver, sender, RELATIONS.index(f"{relation}_inverse")))

    def _add_question(self) -> None:
        page, asked = self.page, self.asked
        shapes = [shape_of(token) for token in asked.tokens]
        outline = [s for s, t in zip(shapes, asked.tokens, strict=True) if s in SMALL or s != t]
        grams = [*shapes, *map(" ".join, pairwise(shapes)), *map("_".join, pairwise(outline))]
        span = max(asked.years) - min(asked.years) if asked.years else -1
        traits = [f"years:{min(len(asked.years), 4)}", f"span:{min(span, 5)}"]
        traits += [f"ascending:{asked.years == sorted(asked.years)}"] * (len(asked.years) > 1)
        traits += [f"columns:{min(len(page.columns), 6)}", f"rows:{min(len(page.rows), 7)}"]
        traits += [f"table_years:{min(len(self.table_years), 6)}"]
        traits += asked.traits("caption", asked.match(page.caption), ())
        caption = page.caption.lower()
        traits += [f"scale:{t}" for t in ("thousands", "millions", "billions") if t in caption]
        self.add(Kind.QUESTION, [f"q:{gram}" for gram in grams], traits)
        padded = ["^", *shapes, "$"]
        for place, token in enumerate(asked.tokens):
            before, shape, after = padded[place : place + 3]
            words = [f"w:{shape}", f"w-:{before}", f"w+:{after}", f"w:{before} {shape}"]
            node = self.add(Kind.WORD, words, [f"word:at{4 * place // len(asked.tokens)}"])
            if place:
                self.link("next", node - 1, node)
            if shape == "#year":
                self.link("of_year", node, self.year(years_in(token)[0]))
        self.words = [index for index, node in enumerate(self.nodes) if node.kind is Kind.WORD]

    def year(self, year: int) -> int:
        if year not in self.years:
            self.years[year] = self.add(
                Kind.YEAR, (), self.asked.year_traits(year, self.table_years)
            )
        return self.years[year]

    def named(self, node: int, match: _Match) -> None:
        self.matched[node] = match.places
        for place in match.places:
            self.link("names", self.words[place], node)

    def add_lines(self, matches: dict[int, _Match]) -> None:
        """A node for each row, and for each sentence that has a figure."""
        page, everything = self.page, list(matches.values())
        rows = [fact for fact in matches if fact in page.rows]
        for kind, facts in (
            (Kind.ROW, rows),
            (Kind.SENTENCE, [f for f in matches if f not in page.rows]),
        ):
            rivals = [matches[fact] for fact in facts]
            for place, fact in enumerate(facts):
                text = page.rows.get(fact, page.facts[fact])
                traits = self.asked.traits(kind.name, matches[fact], rivals)
                traits += self.asked.traits("line", matches[fact], everything)[:1]
                if kind is Kind.ROW:
                    traits += [f"row:{min(place, 3)}", f"row:-{min(len(facts) - place, 3)}"]
                    traits += ["row:total"] * ("total" in text.lower())
                else:
                    gap = (
                        fact - rows[0]
                        if rows and fact < rows[0]
                        else fact - rows[-1]
                        if rows
                        else 9
                    )
                    traits += [f"from_table:{max(-3, min(3, gap))}"]
                    traits += [f"dated:{min(len({*years_in(text)} & {*self.asked.years}), 2)}"]
                words = [shape_of(token) for token in tokens_of(text)] if kind is Kind.ROW else ()
                self.lines[fact] = self.add(kind, words, traits)
                self.named(self.lines[fact], matches[fact])
                self.edges.append((0, self.lines[fact], RELATIONS.index("asks")))
        for above, below in pairwise(rows):
            self.link("next", self.lines[above], self.lines[below])

    def add_columns(self, columns: Sequence[int]) -> None:
        headers = [self.page.columns[column] for column in columns]
        rivals = [self.asked.match(header) for header in headers]
        for place, (column, header, match) in enumerate(zip(columns, headers, rivals, strict=True)):
            traits = self.asked.traits("COLUMN", match, rivals) + ["column:total"] * (
                "total" in header.lower()
            )
            traits += [f"column:{min(place, 3)}", f"column:-{min(len(columns) - place, 3)}"]
            self.columns[column] = self.add(
                Kind.COLUMN, [*map(shape_of, tokens_of(header))], traits
            )
            self.named(self.columns[column], match)
            self.edges.append((0, self.columns[column], RELATIONS.index("asks")))

    def add_figures(self, figures: Sequence[Figure]) -> None:
        page, asked = self.page, self.asked
        near = {f: asked.match(text) for f, text in _clauses(page, figures)}
        rivals, sums = list(near.values()), _sums(figures)
        stated = Counter(abs(figure.value) for figure in figures)
        quoted = {abs(f.value) for f in figures if f.fact == len(page.facts) - 1}
        first: dict[Figure, int] = {}
        places: Counter[int] = Counter()
        for figure in figures:
            line = self.lines[figure.fact]
            traits = [*_value_traits(figure), *asked.year_traits(figure.year, self.table_years)]
            traits += ["repeated"] * (stated[abs(figure.value)] > 1)
            traits += ["quoted"] * (abs(figure.value) in quoted) + ["sum"] * (figure in sums)
            traits += self.nodes[line].traits[1:] if line else ["in_question"]
            if figure.column is None:
                (*far, l2, l1), (r1, r2, *beyond) = _around(page, figure, 5)
                words = [
                    f"-1:{l1}",
                    f"-2:{l2}",
                    f"+1:{r1}",
                    f"+2:{r2}",
                    *map(shape_of, far + beyond),
                ]
                traits += [
                    *asked.traits("near", near[figure], rivals),
                    f"nth:{min(places[line], 4)}",
                ]
                places[line] += 1
                named = near[figure].places
            else:
                column = self.nodes[self.columns[figure.column]]
                named = self.matched[line] + self.matched[self.columns[figure.column]]
                words, traits = (
                    [*self.nodes[line].words[:8], *column.words[:4]],
                    [*traits, *column.traits],
                )
            for operand in _readings(figure, named):
                node = self.add(
                    Kind.FIGURE, words, [f"reading:{operand.reading}", *traits], operand
                )
                first.setdefault(figure, node)
                self.link("in_line", node, line)
                if figure.year:
                    self.link("of_year", node, self.year(figure.year))
                if figure.column is None:
                    self.named(node, near[figure])
                else:
                    self.link("in_column", node, self.columns[figure.column])
        for total, parts in sums.items():
            for part in parts:
                self.link("adds_to", first[part], first[total])


def _readings(figure: Figure, named_by: tuple[int, ...]) -> Iterator[Operand]:
    factors = {"written": Fraction(1), **_READINGS.get(figure.unit, {})}
    factors |= {"unsigned": Fraction(-1)} if figure.value < 0 else {}
    return (
        Operand(figure, name, figure.value * factor, named_by) for name, factor in factors.items()
    )


def _value_traits(figure: Figure) -> list[str]:
    size = math.floor(math.log10(abs(figure.value))) if figure.value else -9
    special = figure.value if figure.value in (0, 1, 100) else figure.value < 0
    whole = figure.value.denominator == 1
    return [
        f"unit:{figure.unit}:{figure.is_money}",
        f"size:{min(size, 7)}:{whole}",
        f"value:{special}",
    ]


def _sums(figures: Sequence[Figure]) -> dict[Figure, list[Figure]]:
    """Each cell that is the sum of a run of its neighbours in a row or column, with that run."""
    groups = defaultdict(list)
    for figure in figures:
        if figure.column is not None:
            groups["row", figure.fact].append(figure)
            groups["column", figure.column].append(figure)
    found = {}
    for cells in (order for group in groups.values() for order in (group[::-1], group)):
        running, starts = Fraction(0), dict[Fraction, int]()
        for place, cell in enumerate(cells):
            start = starts.get(running - cell.value)
            if cell.value and start is not None and place - start > 1:
                found[cell] = cells[start:place]
            starts[running] = place
            running += cell.value
    return found


def _around(page: Page, figure: Figure, count: int) -> tuple[list[str], list[str]]:
    """Exactly `count` tokens on each side of a figure."""
    text, reach = page.facts[figure.fact], 20 * count
    left = [*["^"] * count, *tokens_of(text[max(0, figure.start - reach) : figure.start])]
    right = [*tokens_of(text[figure.end : figure.end + reach]), *["^"] * count]
    return [*map(shape_of, left[-count:])], [*map(shape_of, right[:count])]


def _clauses(page: Page, figures: Sequence[Figure]) -> Iterator[tuple[Figure, str]]:
    """For each figure of a sentence, the words between its neighbours, or its list's."""
    for fact, group in groupby((f for f in figures if f.column is None), lambda f: f.fact):
        text, own = page.facts[fact], list(group)
        gaps = [text[a.end : b.start] for a, b in pairwise(own)]
        gaps = [text[: own[0].start], *gaps, text[own[-1].end :]]
        lead = ""
        for figure, before, after in zip(own, gaps, gaps[1:], strict=False):
            lead = _CLAUSE_END.split(before)[-1] if content_of(before) else lead
            yield figure, f"{lead[-120:]} {_CLAUSE_END.split(after)[0][:80]}"


def _merit(match: _Match) -> float:
    return match.weight + match.covered / 2 + match.phrase / 4

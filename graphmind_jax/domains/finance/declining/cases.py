"""What a gate learns from: the training questions, and generated ones that pass or do not."""

import re
from collections.abc import Iterator, Sequence
from random import Random

from graphmind_jax.core.graph import Chain, Library
from graphmind_jax.domains.finance.declining.features import index_of, presence, wording
from graphmind_jax.domains.finance.declining.gate import Case
from graphmind_jax.domains.finance.generated.questions import (
    Sheets,
    Slots,
    draw_slots,
    suiting,
    worded,
)
from graphmind_jax.domains.finance.generated.sheets import Sheet, similar
from graphmind_jax.domains.finance.generated.wordings import expand, wordings
from graphmind_jax.domains.finance.page import years_in
from graphmind_jax.domains.finance.words import content_of, is_content

_ROUNDS = 3000, 8000  # The fewest and the most. Each writes about six cases.
_REAL = 4.0  # The weight of a real question, against a generated one's 1.
_PLAIN = 5.0  # That of a question about what a short page lacks, which leaves no doubt.
_YEAR = re.compile(r"\b(?:19|20)\d\d\b")
_SUBJECT = re.compile(
    r"\b(?:change|increase|decrease|decline|growth|growth rate|average) (?:in|of) (?:the )?"
    r"([a-z][a-z &-]+?) (?:from|between|in|during|for) (?:fiscal )?\d{4}"
)
_NAMES_A_FIGURE = re.compile(
    r"(?:[.,] |\b(?:the|our|had|recorded|recognized) )((?:[a-z-]+ ){1,10}?)"
    r"(?:was|were|of|is|totaled) (?:approximately )?\$"
)
_KINDS = {"lookup": 4, "several": 1, "explanation": 2, "choice": 1.5, "unknown_task": 2}


def cases_of(
    chains: Sequence[Chain], sheets: Sheets, library: Library, rng: Random
) -> Iterator[Case]:
    for facts in (chain.graph.conditions for chain in chains):
        yield Case(facts, wording, True, _REAL / 2 if len(facts) > 1 else 1)
        if len(facts) > 1:
            yield Case(facts, presence, True, _REAL)
            yield from _looked_up(facts, rng)
            yield from _misplaced(facts, rng.choice(chains).graph.conditions[:-1], rng)
    formulas = {theorem.formula for theorem in library.theorems}
    names = [*sheets.names, *wordings().items]
    for _ in range(min(max(_ROUNDS[0], 3 * len(chains)), _ROUNDS[1])):
        sheet = sheets.draw(rng)
        yield from _calculations(sheet, names, formulas, rng)
        for kind in rng.choices([*_KINDS], [*_KINDS.values()], k=3):
            if question := _other(rng.choice(wordings().others[kind]), sheet, names, rng):
                yield Case((*sheet.premises, question), wording, False)


def _looked_up(facts: tuple[str, ...], rng: Random) -> Iterator[Case]:
    """A real question's subject, asked for as it stands: only the wording tells the two apart."""
    if found := _SUBJECT.search(facts[-1]):
        year = str(max(_years(facts[-1]), default=2020))
        slots = dict.fromkeys("xst", found[1]) | {"p": year, "unit": "", "owner": "the"}
        yield Case(
            (*facts[:-1], worded(rng.choice(wordings().others["lookup"]), slots, rng)),
            wording,
            False,
        )


def _misplaced(facts: tuple[str, ...], other: tuple[str, ...], rng: Random) -> Iterator[Case]:
    """A real question about years that its page lacks, and over another page."""
    *premises, question = facts
    moved = _shifted(question, rng.choice((-1, 1)) * rng.randint(2, 12))
    if _years(moved) and not _years(moved) & index_of(facts[:-1]).years:
        yield Case((*premises, moved), presence, False, 0.5)
    if other and other != facts[:-1]:
        years = _years(" ".join(other))
        if years and _years(question):
            question = _shifted(question, rng.choice(sorted(years)) - max(_years(question)))
        yield Case((*other, question), presence, False, 0.5)


def _calculations(
    sheet: Sheet, names: Sequence[str], formulas: set[str], rng: Random
) -> Iterator[Case]:
    """One that the sheet answers, and the same about what it lacks."""
    kinds = rng.sample(wordings().calculations, 4)
    suited = ((kind, slots) for kind in kinds if (slots := suiting(kind, sheet, rng)))
    if not (found := next(suited, None)):
        return
    (kind, slots), page = found, index_of(sheet.premises)
    pattern, (item, column) = rng.choice(kind.questions), rng.choice(kind.operands)
    if rng.random() < 0.15:
        pattern = expand(rng.choice(wordings().asides), rng).format(pattern)

    def facts(changed: Slots) -> tuple[str, ...]:
        return *sheet.premises, worded(pattern, slots | changed, rng)

    shorter = slots[item].split(" ", 1)[-1]  # As "sales" stands for "net sales".
    answered = facts({item: shorter} if content_of(shorter) and rng.random() < 0.15 else {})
    is_known = kind.formula in formulas
    yield from (Case(answered, wording, is_known), Case(answered, presence, True))
    weight = _PLAIN if page.is_short else 1
    stranger = _stranger(slots[item], names, rng)
    if item != "t" and page.share_of(content_of(stranger)) < 1:
        yield Case(facts({item: stranger}), presence, False, weight)
        yield Case(facts({item: stranger}), wording, is_known, 0.3)
    if sheet.periods and rng.random() < 0.6:
        by = rng.choice((-1, 1)) * rng.choice((1, 1, 2, 3, 5, 9))
        letters = rng.choice((column, "ymozpq"))
        moved = facts({each: _shifted(slots[each], by) for each in letters if each in slots})
        if set(years_in(moved[-1])) - page.years:
            yield Case(moved, presence, False, weight)
    elif not sheet.periods and slots[column]:
        segment = rng.choice(wordings().segments)
        if not all(map(page.has, content_of(segment))):
            yield Case(facts({column: segment}), presence, False, weight)


def _stranger(item: str, names: Sequence[str], rng: Random) -> str:
    """Any other item, one with a similar name, or this one in a single region."""
    names = rng.choice((names, wordings().items))
    narrowed = expand(wordings().narrowed, rng).format(x=item, p=rng.choice(wordings().segments))
    return rng.choices((rng.choice(names), similar(item, names, rng), narrowed), (3, 3, 1))[0]


def _other(pattern: str, sheet: Sheet, names: Sequence[str], rng: Random) -> str | None:
    """A question that no formula answers, if the sheet can fill its pattern."""
    slots = {"w": rng.choice(names)} | draw_slots(sheet, rng, spans_three="{m}" in pattern)
    if not sheet.periods and rng.random() < 0.7:
        year = rng.randint(2000, 2026)
        slots |= {
            each: str(year + at) for at, both in enumerate(("yq", "mo", "zp")) for each in both
        }
    if rng.random() < 0.1:
        slots["x"] = rng.choice(names)
    slots |= {"s": _phrase(sheet, rng) or slots["x"], "n": str(rng.randint(1, 99) * 10)}
    try:
        return worded(pattern, slots, rng)
    except KeyError:
        return None


def _phrase(sheet: Sheet, rng: Random) -> str:
    """A few words in a row from one of the page's lines, if possible those that name a figure."""
    named = _NAMES_A_FIGURE.findall(" ".join(sheet.premises).lower()) if rng.random() < 0.6 else []
    runs = named or re.findall(r"[a-z][a-z -]+", rng.choice(sheet.premises).lower())
    words = rng.choice(runs or [""]).split()
    first = 0 if named else rng.randrange(len(words) or 1)
    words = words[first : first + (10 if named else rng.randint(2, 8))]
    kept = [at for at, word in enumerate(words) if is_content(word)]
    return " ".join(words[kept[0] : kept[-1] + 1]) if kept else ""


def _years(text: str) -> set[int]:
    return set(map(int, _YEAR.findall(text)))


def _shifted(text: str, by: int) -> str:
    if re.fullmatch(r"Q\d", text):
        return f"Q{1 + (int(text[1]) - 1 + by) % 4}"
    return _YEAR.sub(lambda year: str(int(year[0]) + by), text)

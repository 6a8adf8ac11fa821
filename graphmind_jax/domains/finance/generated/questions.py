"""Questions about sheets: those that a formula answers, and those that none does."""

import re
from collections.abc import Iterator, Sequence
from random import Random

from graphmind_jax.core.graph import Chain, Library, ReasoningGraph, Step
from graphmind_jax.domains.finance.annotator import fitting
from graphmind_jax.domains.finance.generated.sheets import Sheet, invent_sheet, read_sheet
from graphmind_jax.domains.finance.generated.wordings import Calculation, expand, wordings
from graphmind_jax.exact import formulas

_INVENTED = 0.55  # The share of questions that are about an invented page.
_TRIES = 8  # To find cells that suit a pattern, before another sheet is drawn.
_NO_COLUMN = re.compile(r"^in \{p\}, | (?:in|for) \{p\}")

Slots = dict[str, str]


class Sheets:
    """The pages of some chains, and as many invented ones as are wanted."""

    def __init__(self, chains: Sequence[Chain]) -> None:
        pages = dict.fromkeys(chain.graph.conditions[:-1] for chain in chains)
        self.real = [sheet for sheet in map(read_sheet, pages) if sheet.cells]
        self.names = [*dict.fromkeys(item for sheet in self.real for item, _ in sheet.cells)]

    def draw(self, rng: Random) -> Sheet:
        if self.real and rng.random() > _INVENTED:
            return rng.choice(self.real)
        return invent_sheet(rng, self.names)


def solved(sheets: Sheets, library: Library, rng: Random) -> Iterator[Chain]:
    """Chains without end; or none, if the library has none of the patterns' formulas."""
    known = {each.formula for each in library.theorems if not library.cues.get(each.id)}
    kinds = [kind for kind in wordings().calculations if kind.formula in known]
    while kinds:
        (kind,) = rng.choices(kinds, [each.weight for each in kinds])
        sheet = sheets.draw(rng)
        if not (slots := suiting(kind, sheet, rng)):
            continue
        question = worded(rng.choice(kind.questions), slots, rng)
        cells = [sheet.cells[slots[item], slots[column]] for item, column in kind.operands]
        filled = formulas.fill(kind.formula, [cell.value for cell in cells])
        theorem = next(t for t in fitting(library, question) if t.formula == kind.formula)
        uses = tuple(sorted({cell.fact for cell in cells}))
        step = Step(theorem.id, f"{filled} = {formulas.answer(filled)}", uses, filled)
        yield Chain("", ReasoningGraph((*sheet.premises, question), (step,)))


def suiting(kind: Calculation, sheet: Sheet, rng: Random) -> Slots | None:
    """Items and columns whose cells the calculation can take."""
    for _ in range(_TRIES):
        slots = draw_slots(sheet, rng, spans_three=("x", "m") in kind.operands)
        keys = [(slots.get(item, "?"), slots.get(column, "?")) for item, column in kind.operands]
        if len(sheet.cells.keys() & keys) < len(keys):
            continue
        a, b, *_ = (sheet.cells[key].value for key in keys)
        holds = {"positive": min(a, b) > 0, "greater": a > b > 0, "smaller": b > a > 0}
        if holds.get(kind.needs, True):
            return slots
    return None


def draw_slots(sheet: Sheet, rng: Random, spans_three: bool = False) -> Slots:
    """What the patterns' letters stand for, as far as the sheet has enough of each."""
    items, columns = ([*dict.fromkeys(each)] for each in zip(*sheet.cells, strict=True))
    totals = [item for item in items if item.lower().startswith("total")]
    items = [item for item in items if item.lower() != "total"] or items
    slots = dict(zip("xwv", rng.sample(items, len(items)), strict=False))
    slots |= zip("pq", rng.sample(columns, len(columns)), strict=False)
    slots |= {"t": totals[-1]} if totals else {}
    scales = set(re.findall("thousand|million|billion", " ".join(sheet.premises)))
    slots["unit"] = f", in {scales.pop()}s" if len(scales) == 1 else ""
    slots["owner"] = f"{sheet.owner}'s"
    periods = sheet.periods
    if len(periods) > 1 + spans_three:
        last = rng.randrange(1 + spans_three, len(periods))
        first = last - 2 if spans_three else rng.choice((last - 1, rng.randrange(last)))
        slots |= {"y": periods[first], "z": periods[last]}
        slots |= dict.fromkeys("mo", periods[last - 1])
    return slots


def worded(pattern: str, slots: Slots, rng: Random) -> str:
    text = expand(pattern, rng)
    if not slots.get("p"):
        text = _NO_COLUMN.sub("", text)
    return expand(rng.choice(wordings().frames), rng).format(text.format_map(slots), **slots)

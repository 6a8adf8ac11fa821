"""Rules for an answer that contradicts its question or its page. They are not learned."""

import re
from collections.abc import Sequence

from graphmind_jax.answers.asking import asked
from graphmind_jax.core.requests import Proposal
from graphmind_jax.domains.finance.page import PART_OF_YEAR, Figure, Page, years_in

_CHANGES = ("a - b", "(a - b) / b")
_LOSS = r"loss(?:es)?|lost|deficits?|outflows?|shortfalls?|in the red|used in"
_GAIN = r"income|profits?|gains?|earn(?:ed|ings)|made|surplus(?:es)?|inflows?|provided by"
_SIGN = re.compile(rf"\b(?:(?P<loss>{_LOSS})|{_GAIN})\b", re.IGNORECASE)
# With its opposite, as in "income (loss)", a word leaves the sign to the figure.
_SIGNS = re.compile(
    rf"\b(?:{_LOSS}|{_GAIN})\b(?:(?:[ /()]| or )+(?:{_LOSS}|{_GAIN})\b)?", re.IGNORECASE
)
_MOVED = re.compile(
    r"\b(?:(?:rose|fell|grew|dropped|(?:in|de)creased|declined|up|down)(?: by)?"
    r"|(?:rise|fall|drop|(?:in|de)crease|decline) of) $"
)
_PERIOD = rf"{PART_OF_YEAR}|\d{{4}}"
_FROM_TO = re.compile(
    rf"\bfrom\D{{0,12}}({_PERIOD}) (?:back )?to\D{{0,12}}({_PERIOD})", re.IGNORECASE
)
_GAP = re.compile(
    r"\bhow (?:much|many)\b.*\b(?:higher|lower|more|less|fewer|greater|larger|smaller|bigger"
    r"|exceeds?|below|above|short)\b",
    re.IGNORECASE,
)
_SPAN = re.compile(rf"(?:{_PERIOD}) (?:to|and) (?:fiscal )?(?:{_PERIOD})")


def contradicts(page: Page, proposal: Proposal) -> bool:
    placed = {(figure.fact, (figure.start, figure.end)): figure for figure in page.figures}
    operands = [placed[each.fact, each.span] for each in proposal.support if each.span]
    checks = (
        _ignores_a_loss,
        _mixes_a_change_with_a_level,
        _runs_the_wrong_way,
        _takes_other_periods,
        _keeps_another_scale,
        _gives_a_gap_a_sign,
    )
    return any(check(page, proposal.theorem.formula, operands) for check in checks)


def _ignores_a_loss(page: Page, formula: str, operands: Sequence[Figure]) -> bool:
    """It takes "a loss of $120" as 120, beside a profit or where a profit is asked for."""
    signs = [_sign_in_words(page, each) for each in operands]
    is_loss = any(sign < 0 < each.value for sign, each in zip(signs, operands, strict=True))
    over_time = len({each.year for each in operands}) > 1
    return is_loss and over_time and (1 in signs or _sign(page.facts[-1]) >= 0)


def _mixes_a_change_with_a_level(page: Page, formula: str, operands: Sequence[Figure]) -> bool:
    """As in "sales were $840 in 2023, and fell by $40 in 2024"."""
    moved = {bool(_MOVED.search(page.facts[each.fact], 0, each.start)) for each in operands}
    return formula in _CHANGES and len(moved) > 1 and len({each.year for each in operands}) > 1


def _runs_the_wrong_way(page: Page, formula: str, operands: Sequence[Figure]) -> bool:
    """A change "from 2024 to 2023" starts in 2024."""
    span = _FROM_TO.search(page.facts[-1])
    if not span or formula not in _CHANGES or not re.search("change|growth", page.facts[-1]):
        return False
    periods = years_in(span[0])
    return [each.year for each in operands] == periods == sorted(set(periods), reverse=True)


def _takes_other_periods(page: Page, formula: str, operands: Sequence[Figure]) -> bool:
    """Two cells are not of the two periods asked about, or a change in 2023 starts in 2024."""
    wanted = set(years_in(page.facts[-1]))
    taken = [each.year for each in operands if each.year and each.column is not None]
    if not len(operands) == len(set(taken)) == 2:
        return False
    if len(wanted) == 1:
        is_yearly = re.search(r"(?:change|growth).* (?:in|during) \d{4}", page.facts[-1])
        return bool(is_yearly) and formula in _CHANGES and {min(taken)} == wanted
    return len(wanted) == 2 and bool(_SPAN.search(page.facts[-1])) and set(taken) != wanted


def _keeps_another_scale(page: Page, formula: str, operands: Sequence[Figure]) -> bool:
    """The table is in thousands, the question is in millions, and the formula converts nothing."""
    wanted, stated = asked(page.facts[-1]).unit, asked(page.caption).unit
    are_bare = all(each.column is not None and not each.unit for each in operands)
    is_amount = not re.search(r"[*>]|/ [a-e(]|000", formula)
    return bool(wanted and stated) and wanted != stated and are_bare and is_amount


def _gives_a_gap_a_sign(page: Page, formula: str, operands: Sequence[Figure]) -> bool:
    """How much higher or lower one figure is than another is no negative amount."""
    is_negative = formula == "a - b" and 0 < operands[0].value < operands[1].value
    return is_negative and bool(_GAP.search(page.facts[-1]))


def _sign_in_words(page: Page, figure: Figure) -> int:
    text = page.facts[figure.fact]
    if figure.column is not None:
        return _sign(page.rows[figure.fact])
    after = re.match(r" (?:net |operating )?(?:in the red|\w+)", text[figure.end :])
    last = [*_SIGNS.finditer(text, max(0, figure.start - 60), figure.start)][-1:]
    return _sign(after[0] if after else "") or (_sign(last[0][0]) if last else 0)


def _sign(text: str) -> int:
    """-1 if it speaks of losses alone, 1 if of gains alone, and else 0."""
    found = {-1 if each["loss"] else 1 for each in _SIGN.finditer(text)}
    return sum(found)

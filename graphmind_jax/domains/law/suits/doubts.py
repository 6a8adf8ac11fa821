"""Words after which the plain reading of a suit may be wrong."""

import re
from collections.abc import Sequence

from graphmind_jax.domains.law.suits.words import CLAIM, MORE_THAN, PASSIVE, SUES, word

_OF_A_HOME = word(r"""mov(?:es?|ed|ing), relocat\w+, former\w*, previous\w*, originally, used to,
    until, born, grew, temporar\w+, dual, foreign\w*, abroad, alien, stateless, diverse,
    native.* (?:in|calls) @\w+""")
_OF_A_PARTY = word(r"""\w*corporat(?:ion|ions|ed), headquarter\w*, llc, partnership,
    principal place, estate, guardian, trustee, behalf, class, counter\w*, cross, implead\w*,
    interven\w+, join(?:s|ed|ing|der)?, co, along with, together with, assign\w*, respondent,
    petitioner, (?<!at )an? party,
    (?:other|another|second|third|first|one|two|three|more) (?:plaintiff|defendant|part(?:y|ie))s?
    """)
_OF_A_CLAIM = word(r"""dismiss\w*, drop\w*, withdr\w+, settle\w*, waive\w*, amend\w*, reduc\w+,
    lower\w*, increas\w+, doubl\w+, tripl\w+, trebl\w+, halve\w*, caps?, capped, instead, thousands,
    alternativ\w+, divorce, custody, probate, injunct\w+, frivolous, faith, certainty, repaid,
    abandon\w*""")
_OF_THE_TEXT = word(r"""actually, really, in fact, mistake\w*, correction, ignor\w+, yes, false,
    untrue, opposite""")

_STATES_A_FACT = re.compile(rf"[#$]|\b(?:{SUES}|from|{CLAIM})\b")
_DENIES = word(r"""not, n't, no, never, neither, nor, or, either, unless, except, might, may, maybe,
    perhaps, once, considered, considering, threaten\w*, pretend\w*, lie[sd]?, falsely,
    claims? to""")
_SUPPOSES = re.compile(
    r"(?:if|suppose|assum\w+|imagine|what if)\b(?!.*(?:[#$]|\b(?:following|facts)\b))"
)

_NOT_CLAIMED = word(r"""(?:has|have|owns) \$\w+, bought, buys?, sold, sells?, paid, pays, earn\w*,
    purchase[sd]?, price[sd]?, cost, costing, costs(?= \$), (?:and|court|legal) costs, salary, lent,
    loaned, borrow\w+, offer\w*, spent, interest, fees?""")
_NOT_THE_SUM = word(r"""includ\w*ing, inclusive, of which, less, minus, up to, at most, between,
    (?:under|below|nearly|almost)(?= \$), split\w*, divid\w+, shar(?:ed|ing), half, twice, times,
    percent, cents, per(?! defendant| plaintiff), an? (?:day|week|month|year), daily, weekly,
    monthly, annual\w*, same (?!suit|action|lawsuit|complaint|case)\w+, canadian, australian, yen,
    (?:on|for) each(?! defendant| plaintiff), pesos?, pounds?, euros?, hundred, thousand, million,
    billion""")
_SIGN = re.compile(r"[%€£¥/×+]|\dc [–—-] \$|\dc (?:(?:-|to) [\d$]|\d)")
_SUED_IN_TURN = re.compile(rf"\dc (?:\w+ ){{0,6}}(?:, )?and {PASSIVE}")

_ANOTHER_MATTER = word(rf"""but, although, though, despite, because, after, before, rather, that is,
    different, earlier, ago, prior, unrelated, when, had, {MORE_THAN}\$\w+,
    from (?:the|her|his|their|an?), against (?!@|each|both)\w+""")
_ANOTHER_THING = re.compile(
    r"\b(?:an?|the|her|his|their|its|some)\b(?! for | \$)(?<!c for the)"
    rf"(?! (?:(?!and |for |from )\S+ ){{0,5}}(?:{CLAIM}|\$\d+c|total|court|matter|top)\b)"
)

_UNPRICED = re.compile(
    r"\dc (?:for (?:[a-z]+ ){1,3})?(?:, )?(?:and|plus) (?:the|an?|as|one|punitive|other|\d+) [^$]*$"
)
_COUNTED = re.compile(rf"\b(?:two|three|four|five|several|\d) (?:\S+ ){{0,2}}{CLAIM}(?<=s) ")


def in_sentence(text: str) -> bool:
    changes = any(
        each.search(text) for each in (_OF_A_HOME, _OF_A_PARTY, _OF_A_CLAIM, _OF_THE_TEXT)
    )
    denies = _STATES_A_FACT.search(text) and _DENIES.search(text)
    return bool(changes or denies or "?" in text or _SUPPOSES.match(text))


def beside_a_sum(text: str, is_one_of_several: bool) -> bool:
    """Sums that may be added need sentences that speak of nothing but parties and claims."""
    patterns = [_NOT_CLAIMED, _NOT_THE_SUM, _SIGN, _SUED_IN_TURN]
    patterns += [_ANOTHER_MATTER, _ANOTHER_THING] * is_one_of_several
    return any(each.search(text) for each in patterns)


def may_be_more(sentences: Sequence[str], sums: int) -> bool:
    """Whether something is claimed that has no sum of its own, so that the total is too small."""
    return any(_UNPRICED.search(each) or (sums < 2 and _COUNTED.search(each)) for each in sentences)

"""The words of a page or a question, as the finance selector compares them."""

import functools
import re

from graphmind_jax.domains.finance.page import PART_OF_YEAR, years_in
from graphmind_jax.exact.quantities import CARDINALS

_TOKEN = re.compile(rf"({PART_OF_YEAR})|([A-Za-z]+|\d+(?:\.\d+)?|[$%,])")
SMALL = frozenset(
    """a an and are as at be been between by did do does during each for from had has have how if
    in is it its much of on or over s than that the their there this to was we were what which will
    with would our , $ % percent percentage portion percentual ratio many considering observed
    million millions billion billions thousand thousands year years december""".split()  # noqa: SIM905
)


def tokens_of(text: str) -> list[str]:
    found = ((period, token.lower()) for period, token in _TOKEN.findall(text))
    return [period or str(CARDINALS.get(token, token)) for period, token in found]


@functools.lru_cache(maxsize=2**15)
def shape_of(token: str) -> str:
    return "#year" if years_in(token) else "#" if token[0].isdigit() else token


@functools.lru_cache(maxsize=2**15)
def is_content(token: str) -> bool:
    return token not in SMALL and token[0].isalnum() and not years_in(token) and token != "31"


def stem_of(token: str) -> str:
    return token.removesuffix("s").removesuffix("e")[:6] or token


def stems_of(text: str) -> set[str]:
    return set(content_of(text))


def content_of(text: str) -> list[str]:
    return [stem_of(token) for token in tokens_of(text) if is_content(token)]

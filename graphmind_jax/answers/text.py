"""Short free text: a name, a time, a sorted list of words, a run of brackets."""

import functools
import re
import unicodedata

from graphmind_jax.answers.characters import folded
from graphmind_jax.answers.reply import claim, plain, statements
from graphmind_jax.core.problem import Problem

_EDGES = " \t\r.*•\"'“”‘’:"
_PLACEHOLDER = re.compile(r"<[a-z][a-z _]*>|\[(?:your )?answer\]", re.IGNORECASE)


def stated(text: str, problem: Problem) -> str | None:
    line = " ".join(plain(text).partition("\n")[0].replace("$$", "").split()).strip(_EDGES)
    return None if not line or _PLACEHOLDER.fullmatch(line) or statements(f"{line} .") else line


def implied(text: str, problem: Problem) -> str | None:
    return stated(text.rpartition("\n")[2], problem)


def same(a: str, b: str) -> bool:
    return key(a) == key(b)


def opens_with(answer: str, gold: str) -> bool:
    """Whether `answer` is the gold, perhaps with an explanation after it."""
    return same(answer, gold) or same(_head(answer), gold)


def agree(a: str, b: str) -> bool:
    """Whether one gold would accept both. The stop in "J. R. Tolkien" begins no explanation."""
    if opens_with(a, b) or opens_with(b, a):
        return True
    head = _head(a)
    return same(head, _head(b)) and not any(
        re.search(r"\b\w{1,3}\.$", each[: len(head) + 1]) for each in (a, b)
    )


@functools.lru_cache(maxsize=4096)  # A vote compares each answer many times.
def key(text: str) -> str:
    """`text` without what does not count: case, commas, stops, quotes and a leading "the"."""
    text = unicodedata.normalize("NFKC", folded(text)).casefold().replace("’", "'")
    if not re.search(r"\w", text):
        return "".join(text.split())
    text = re.sub(r"\.(?!\d)|!$|[\"“”]", "", text).replace(",", " ")
    text = re.sub(r"(?<=\d)(?=[ap]m\b)", " ", re.sub(r" ?: ?", ":", text))
    return " ".join(text.split()).strip("'").removeprefix("the ")


@functools.lru_cache(maxsize=4096)
def _head(answer: str) -> str:
    verdict = re.match(r"(?:yes|no)(?=,)", answer, re.IGNORECASE)
    return verdict[0] if verdict else re.sub(r"(?<=\w) \([^()]*\)$", "", claim(answer))

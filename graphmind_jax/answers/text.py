"""Short free text: a name, a time, a sorted list of words, a run of brackets."""

import re
import unicodedata

from graphmind_jax.answers.reply import claim, declines, plain
from graphmind_jax.core.problem import Problem

_EDGES = " \t\r.*\"'“”‘’:"


def stated(text: str, problem: Problem) -> str | None:
    return " ".join(plain(text).partition("\n")[0].split()).strip(_EDGES) or None


def implied(text: str, problem: Problem) -> str | None:
    last = text.rpartition("\n")[2]
    return None if declines(last) else stated(last, problem)


def same(a: str, b: str) -> bool:
    return key(a) == key(b)


def opens_with(answer: str, gold: str) -> bool:
    """Whether `answer` is the gold, perhaps with an explanation after it."""
    verdict = re.match(r"(?:yes|no)(?=,)", answer, re.IGNORECASE)
    head = verdict[0] if verdict else re.sub(r"(?<=\w) \([^()]*\)$", "", claim(answer))
    return same(answer, gold) or same(head, gold)


def key(text: str) -> str:
    """`text` without what does not count: case, commas, stops, quotes and a leading "the"."""
    text = unicodedata.normalize("NFKC", text).casefold().replace("’", "'")
    if not re.search(r"\w", text):
        return "".join(text.split())
    text = re.sub(r"\.(?!\d)|!$|[\"“”]", "", text).replace(",", " ")
    text = re.sub(r"(?<=\d)(?=[ap]m\b)", " ", re.sub(r" ?: ?", ":", text))
    return " ".join(text.split()).strip("'").removeprefix("the ")

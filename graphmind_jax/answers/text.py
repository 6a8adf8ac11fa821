"""Short free text: a name, a time, a sorted list of words, a run of brackets."""

import re
import unicodedata

from graphmind_jax.answers.reply import claim, plain, statements
from graphmind_jax.core.problem import Problem

_EDGES = " \t\r.*\"'“”‘’:"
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

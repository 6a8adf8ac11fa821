"""Which problems ask a row's question."""

import itertools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

from graphmind_jax.core.problem import Example
from graphmind_jax.judge.logs.pools import Pool

# The characters in which copies of one text may differ.
_IDLE_MARKS = re.compile(r"""[\s'"\u2018-\u201d]|[.,](?!\d)""")
_WORD = re.compile(r"[.,]?\d+(?:[.,]\d+)*|[a-z]+|\S")
_OPENING = 8  # Characters by which a question is looked up.


def asked(pool: Pool, askers: Mapping[str, Sequence[str]]) -> str:
    in_full = plain("".join((*pool.premises, pool.question)))
    return in_full if in_full in askers else plain(pool.question)


def askers_of(examples: Sequence[Example]) -> dict[str, list[str]]:
    """The ids of the problems that ask each question, with its premises or without."""
    found = defaultdict(list)
    for problem in (each.problem for each in examples):
        for text in {problem.question, "".join((*problem.premises, problem.question))}:
            found[plain(text)].append(problem.id)
    return dict(found)


def plain(question: str) -> str:
    return _IDLE_MARKS.sub("", unicodedata.normalize("NFC", question).casefold())


def finder(questions: Iterable[str]) -> Callable[[str], set[str]]:
    """Finds which of these `plain` questions stand in a prompt, without trying each in turn.

    Only whole words and numbers match, and a question that is part of a longer match does not.
    """
    known, lengths = set(questions), defaultdict(set)
    for question in known:
        lengths[question[:_OPENING]].add(len(question))

    def contained(prompt: str) -> set[str]:
        words = [*map(plain, _WORD.findall(unicodedata.normalize("NFC", prompt).casefold()))]
        text, edges = "".join(words), {0, *itertools.accumulate(map(len, words))}
        found, reached = set(), 0
        for start in sorted(edges):
            openings = (text[start : start + size] for size in range(1, _OPENING + 1))
            ends = edges & {start + n for each in openings for n in lengths.get(each, ())}
            end = max((end for end in ends if text[start:end] in known), default=0)
            if end > reached:
                found.add(text[start:end])
                reached = end
        return found

    return contained

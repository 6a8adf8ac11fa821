"""One label, or a set of labels, out of those in `Problem.choices`."""

import functools
import re

from graphmind_jax.answers import text as free_text
from graphmind_jax.answers.reply import UNDECIDED, claim, listing, plain, sentences
from graphmind_jax.core.problem import Problem

_NEGATION = re.compile(
    r"(?:\bnot|n['’]t|\bneither|\bnor|\bno|\bthan)(?: (?:an?|the|his|her|by|under))* [\"']?$"
    r"|\b(?:great|step|half) $",  # These make another relation of it.
    re.IGNORECASE,
)
_FILLER = re.compile(r"[\s\"'“‘*_$(\[]*")
_PHRASE = re.compile(
    r"(?!(?:the|this|that|it|an?|as|in|no|not|none|so|but|for|with|given|based|which|both)\b)"
    r"[a-z]+(?: [a-z]+){1,4}"
)


def stated(text: str, problem: Problem) -> str | None:
    if not problem.choices:
        return free_text.stated(text, problem)
    text = plain(text)
    found = _mentions(text, problem)
    if found and _FILLER.fullmatch(text[: found[0][1].start()]):
        label, first = found[0]
        if len(found) > 1 and found[1][0] != label:
            between = text[first.end() : found[1][1].start()]
            if between.strip(" ,\"'") in ("or", "/", "and"):
                return UNDECIDED
        return label
    return _last(claim(text), problem)


def implied(text: str, problem: Problem) -> str | None:
    if not problem.choices:
        return free_text.implied(text, problem)
    text = plain(text)
    parts = sentences(text)
    # A label that opens the last sentence, or else the reply, is a verdict.
    for sentence in parts[-1:] + parts[:1]:
        found = _mentions(sentence, problem)
        opens = found and _FILLER.fullmatch(sentence[: found[0][1].start()])
        if opens and _stands_alone(found[0][1]):
            return stated(sentence, problem)
    return next(filter(None, (_last(each, problem) for each in reversed(parts))), None)


def stated_set(text: str, problem: Problem) -> str | None:
    sentence = listing(plain(text))
    found = {label for label, _ in _mentions(sentence, problem)}
    items = [item.strip(" \"'[]") for item in re.split(r"[,;]|\band\b", sentence.lower())]
    others = [item for item in items if item and not _mentions(item, problem)]
    # A bare list keeps the entries that are no known label: they make it another set.
    if not problem.choices or (found and all(map(_PHRASE.fullmatch, others))):
        found.update(others)
    return ", ".join(sorted(found, key=str.lower)) or None


def implied_set(text: str, problem: Problem) -> str | None:
    for sentence in reversed(sentences(plain(text))):
        if found := {label for label, _ in _mentions(sentence, problem)}:
            return ", ".join(sorted(found, key=str.lower))
    return None


def _last(sentence: str, problem: Problem) -> str | None:
    found = [
        (label, match)
        for label, match in _mentions(sentence, problem)
        if label.lower() != "no" or _stands_alone(match)  # Not the "no" of "no doubt".
    ]
    if len(found) > 1 and sentence[found[-2][1].end() : found[-1][1].start()] in (" or ", "/"):
        return None
    if found:
        return found[-1][0]
    # Of two labels, to deny one is to give the other.
    rest = [
        each for each in problem.choices if f" not {each.lower()} " not in f" {sentence.lower()} "
    ]
    return rest[0] if len(problem.choices) == 2 and len(rest) == 1 else None


def _stands_alone(match: re.Match[str]) -> bool:
    return not re.match(r" (?!because|since)\w", match.string[match.end() :])


def _mentions(text: str, problem: Problem) -> list[tuple[str, re.Match[str]]]:
    """The labels that `text` names, as whole words and not negated."""
    if not problem.choices:
        return []
    labels, pattern = _pattern(problem.choices)
    return [
        (labels[(match.lastindex or 1) - 1], match)
        for match in pattern.finditer(text)
        if not _NEGATION.search(text, max(0, match.start() - 24), match.start())
    ]


@functools.lru_cache(maxsize=256)
def _pattern(choices: tuple[str, ...]) -> tuple[list[str], re.Pattern[str]]:
    labels = sorted(choices, key=len, reverse=True)  # "son-in-law" before "son".
    words = (re.split(r"(?<=\w)[-_\s]+(?=\w)", plain(label).rstrip(".")) for label in labels)
    spellings = ("[-_‑ ]".join(map(re.escape, each)) for each in words)
    either = "|".join(f"({spelling})" for spelling in spellings)
    return labels, re.compile(rf"(?<!\w)(?<!\w-)(?:{either})(?!\w|-\w|['’]s)", re.IGNORECASE)

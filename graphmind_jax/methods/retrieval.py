"""Premise retrieval: keeps the part of a long context that a question needs."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from graphmind_jax.core.config import Config, option
from graphmind_jax.core.encoder import Encoder
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.machine import Plan, ask
from graphmind_jax.core.problem import Problem
from graphmind_jax.core.requests import Embed
from graphmind_jax.core.sentences import split_sentences
from graphmind_jax.core.tokens import TOKEN, estimate_tokens
from graphmind_jax.data.pages import lines_of, with_rows
from graphmind_jax.methods.tally import fallback

_BUDGET = 350
_TERM = re.compile(r"[^\W\d_]{2,}|\d+")
_TABLE_ROW = re.compile(r"[^:]{1,150}: .*\d")  # A name, then figures.
# Weights, where the cosine's is 1. BUILD_NOTES.md says how they were chosen.
_OVERLAP_WEIGHT = 0.5
_TABLE_ROW_WEIGHT = 0.3


@dataclass(frozen=True)
class RetrievalConfig(Config):
    """Premise retrieval."""

    premise_tokens: int | None = option(
        None,
        "Premises beyond this many tokens (estimated) are cut to those that best match the "
        f"question. 0 keeps them all. Default: {_BUDGET}, or all for a selector that finds its "
        "own evidence.",
        minimum=0,
    )

    @property
    def budget(self) -> int:
        return _BUDGET if self.premise_tokens is None else self.premise_tokens

    def settled(self, reads_all: bool) -> "RetrievalConfig":
        """With its default filled in. Some selectors find their own evidence."""
        return RetrievalConfig(0 if reads_all and self.premise_tokens is None else self.budget)


def retrieve(config: RetrievalConfig, problem: Problem) -> Plan[Problem]:
    """The problem with the premises that fit, in their order. Asks for nothing if all do.

    A cut is noted as a fallback, so this runs inside `tallied`.
    """
    if not (pieces := _candidates(config, problem)):
        return problem
    yield from fallback("premises_cut")
    vectors = yield from ask(Embed((problem.question, *pieces)))
    return _keep_best(config, problem, pieces, vectors.rows)


def retrieve_with(encoder: Encoder, config: RetrievalConfig, problem: Problem) -> Problem:
    """`retrieve` for a caller that holds an encoder and no driver."""
    if not (pieces := _candidates(config, problem)):
        return problem
    return _keep_best(config, problem, pieces, encoder.encode((problem.question, *pieces)))


def is_cut(config: RetrievalConfig, problem: Problem) -> bool:
    """Whether the problem's premises exceed the budget."""
    return 0 < config.budget < sum(map(estimate_tokens, problem.premises))


def _candidates(config: RetrievalConfig, problem: Problem) -> tuple[str, ...]:
    """The pieces to choose from, each within the budget; none if there is no need to choose."""
    if not is_cut(config, problem):
        return ()
    premises = _self_contained(problem.premises)
    return tuple(dict.fromkeys(p for premise in premises for p in _pieces(premise, config.budget)))


def _self_contained(premises: Sequence[str]) -> Sequence[str]:
    """A table's header may be cut, so each of its rows names its columns."""
    lines = lines_of("\n".join(premises))
    try:
        rows = with_rows(lines)
    except GraphMindError:  # A ragged table is still text that an LLM can read.
        return premises
    return premises if rows == lines else rows


def _pieces(text: str, budget: int) -> list[str]:
    """The text, or else its sentences, or else runs of its tokens."""
    if estimate_tokens(text) <= budget:
        return [text]
    if len(sentences := split_sentences(text)) > 1:
        return [piece for sentence in sentences for piece in _pieces(sentence, budget)]
    cuts = [token.start() for token in TOKEN.finditer(text)][:: max(1, budget - 1)]
    return [text[start:end].strip() for start, end in zip(cuts, [*cuts[1:], None], strict=True)]


def _keep_best(
    config: RetrievalConfig, problem: Problem, pieces: Sequence[str], vectors: Any
) -> Problem:
    cosines, overlaps = vectors[1:] @ vectors[0], _overlaps(problem.question, pieces)
    scores = [
        cosine + _OVERLAP_WEIGHT * overlap + _TABLE_ROW_WEIGHT * bool(_TABLE_ROW.match(piece))
        for piece, cosine, overlap in zip(pieces, cosines, overlaps, strict=True)
    ]
    room, kept = config.budget, []
    for index in sorted(range(len(pieces)), key=lambda index: -scores[index]):
        if (cost := estimate_tokens(pieces[index])) <= room:
            kept.append(index)
            room -= cost
    return replace(problem, premises=tuple(pieces[index] for index in sorted(kept)))


def _overlaps(question: str, pieces: Sequence[str]) -> list[float]:
    """The terms that each piece shares with the question, weighed by rarity. The best has 1."""
    asked = _terms(question)
    shared = [asked & _terms(piece) for piece in pieces]
    counts = Counter(term for terms in shared for term in terms)
    sums = [math.fsum(math.log1p(len(pieces) / counts[t]) for t in terms) for terms in shared]
    best = max(sums) or 1.0
    return [each / best for each in sums]


def _terms(text: str) -> set[str]:
    """Numbers, and words cut to a rough stem."""
    return {t if t.isdigit() else t[:6].rstrip("s") for t in _TERM.findall(text.lower())}

"""The settings of a selector for rules in words."""

import math
from dataclasses import dataclass, replace
from typing import Self

from graphmind_jax.core.config import option
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.graph import Chain, Library, Theorem
from graphmind_jax.domains.law import practice
from graphmind_jax.domains.law.features import theorem_words
from graphmind_jax.domains.law.practice import DECLINE
from graphmind_jax.domains.law.questions import asked
from graphmind_jax.selector.config import SelectorConfig, with_defaults
from graphmind_jax.selector.graph.words import Features
from graphmind_jax.selector.kinds import Forecast, Learning, Matcher, Serving, Tasks
from graphmind_jax.theorems.prepared import Prepared

SUIT_RELATIONS = ("plaintiff_from", "defendant_from", "claimed", "home")


@dataclass(frozen=True, kw_only=True)
class RulesConfig(SelectorConfig):
    """A selector of rules in words, which the law domain trains."""

    STRUCTURE = (*SelectorConfig.STRUCTURE, "names", "limits", "phrases", "amounts", "known_tasks")

    names: bool = option(True, "Give each person, place or other name a node.")
    limits: bool = option(True, "Compare figures, and their totals, with the library's figures.")
    phrases: bool = option(True, "Read all of a sentence's words and pairs, and a theorem's too.")
    amounts: bool = option(True, "Read sums such as $500k and $2 million at their full value.")
    known_tasks: bool | None = option(
        None,
        "Recognize the questions of LegalBench's tasks in other words, and read the parties of a "
        "diversity suit. Default: on LegalBench, if every training problem asks such a question.",
    )
    decline: bool | None = option(
        None,
        "With --known_tasks, learn to decline any other question. Default: as for --known_tasks.",
    )
    rewordings: int = option(
        1,
        "With --known_tasks, how often each diversity case is also learned in other words. 0 also "
        "leaves out the model-written cases of the other tasks.",
        minimum=0,
    )

    def idle(self) -> dict[str, str]:
        needless = {"rewordings": "with --noknown_tasks"} if self.known_tasks is False else {}
        return super().idle() | needless

    def settled(self, prepared: Prepared) -> Self:
        is_known = prepared.dataset == "legalbench" and all(
            asked(chain.graph.conditions) for chain in prepared.train
        )
        can_decline = is_known and self.known_tasks is not False
        if self.decline and not can_decline:
            raise GraphMindError(
                "--decline needs --known_tasks, and chains of LegalBench's 19 tasks alone"
            )
        return super().settled(prepared).or_else(known_tasks=is_known, decline=can_decline)

    def held_out(self, library: Library) -> tuple[str, ...]:
        return super().held_out(Library(tuple(t for t in library.theorems if t != DECLINE)))

    def tasks(self, learning: Learning) -> Tasks:
        prepared, added = learning.prepared, list[Chain]()
        if self.known_tasks:
            added += practice.reworded(prepared.train, self.rewordings)
            added += practice.written(prepared.train, prepared.library) if self.rewordings else ()
        if self.decline:
            added += practice.declined(prepared.train)
            prepared = replace(prepared, library=_with_decline(prepared.library))
        draws = prepared.draws and (*prepared.draws, *((1,) * len(c.graph.steps) for c in added))
        prepared = replace(prepared, train=(*prepared.train, *added), draws=draws)
        return super().tasks(learning._replace(prepared=prepared))

    def matcher(self, serving: Serving) -> Matcher:
        if not self.decline:
            return super().matcher(serving)
        match = super().matcher(serving._replace(library=_with_decline(serving.library)))
        return lambda graphs, moves: [*map(_unless_declined, match(graphs, moves))]

    def theorem_features(self, theorem: Theorem) -> Features:
        words = theorem_words(theorem.statement) if self.phrases else ()
        return super().theorem_features(theorem) + words

    @property
    def bag_width(self) -> int:
        return 160 if self.phrases else super().bag_width

    @property
    def reads_words(self) -> bool:
        return self.limits or super().reads_words

    @property
    def own_relations(self) -> tuple[str, ...]:
        names = ("mentions", "mentions_inverse", "beside", "beside_inverse") * self.names
        return names + SUIT_RELATIONS * bool(self.known_tasks)


def _with_decline(library: Library) -> Library:
    return replace(library, theorems=(*library.theorems, DECLINE))


def _unless_declined(forecast: Forecast) -> Forecast:
    """The library's own scores. Where declining, the last, scores best, no theorem is offered."""
    scores, declining = forecast.scores[:-1], forecast.scores[-1]
    confidence = None if forecast.confidence is None else float(scores.max())
    if declining > scores.max():
        return Forecast(scores - math.inf, confidence=confidence)
    return forecast._replace(scores=scores, confidence=confidence)


RULES = with_defaults(
    RulesConfig,
    quantities=False,
    quantity_edges=False,
    train_epoch=12,
    batch_size=32,
    word_dropout=0.5,
    text_dropout=0.2,
    lookahead_weight=1.0,
    patience=0,
)

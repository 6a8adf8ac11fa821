"""Counts paths and fallbacks without threading counters through every stage.

A stage yields a note as it would a request. `tallied` answers the notes itself, so the driver
never sees one.

The fallbacks, and what the method then does:

    STAGE_retried, STAGE_unusable   A reply was unreadable. Asks again, then goes on without it.
    unanswered_solution             Leaves it out of votes.
    unmarked_answer                 Takes the solution's last value.
    several_steps, step_truncated   Keeps a GraphMind reply's first step.
    plan_truncated                  Puts what there is of a ToT plan to the vote.
    step_limit, answer_requested    The loop ended with no answer. Asks for one.
    no_candidate_left               Every step was tried. The LLM, if any, solves it alone.
    selector_unsure                 Lets the LLM finish alone.
    selector_declined               It does not know such a question. The LLM, if any, solves it.
    arithmetic_corrected            A conclusion's result was wrong. Goes on with the right one.
    early_answer                    The selector is sure that a step is left. Goes on.
    llm_overruled, no_formula_fits  Takes the selector's answer, or the LLM's.
    conditions_missing              Fewer than β were distinct. Goes on with those.
    duplicate_resolution, _branch   Keeps both, as agreeing.
    premises_cut                    Keeps those that best match the question.
    scores_tied                     Different answers share the best. Takes the shortest, or first.
    no_exact_resolution, _branch    Chooses among those with an answer.
    syzygy_unstructured, _incomplete  Reads the reply as one solution, or takes the first valid.
    judge_cannot_read               Uses the vote, or the method's own check.
    condition_rejected              It invented a number or stated an answer. Leaves it out.
    inexact_step_kept               Every theorem failed. Keeps the first try, and marks it.
    fact_rejected                   The story lacks its names or relation. Leaves it out.
    passage_widened, people_unlinked  Asks again, with the passage before or about two people.
    story_unconnected, no_kinship_question  Goes on with the facts that were read, or the story.
    ensemble_disagrees              Returns AoT's direct solution.
    tests_still_fail, no_working_program  Returns the latest program's answer, or none.
    reasoning_unfinished, repair_limit, no_selected_exemplars  Answers from what it has.
"""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar, cast

from graphmind_jax.core.machine import Plan

T = TypeVar("T")


@dataclass(frozen=True)
class Tally(Generic[T]):
    value: T
    paths: int
    fallbacks: tuple[str, ...]


@dataclass(frozen=True)
class _Note:
    fallback: str | None  # None notes a path.


def fallback(name: str) -> Plan[None]:
    """Records that a stage could not do its job. The run's summary counts these by name."""
    yield cast(Any, (_Note(name),))


def count_path() -> Plan[None]:
    """Records one complete solution with a scorable answer (SoT paper, A.4)."""
    yield cast(Any, (_Note(None),))


def tallied(plan: Plan[T]) -> Plan[Tally[T]]:
    """Runs a plan, keeping its notes and passing its requests on."""
    notes: list[str | None] = []
    replies: Any = None
    while True:
        try:
            batch: tuple[Any, ...] = plan.send(replies)
        except StopIteration as finished:
            return Tally(finished.value, notes.count(None), tuple(filter(None, notes)))
        notes += [item.fallback for item in batch if isinstance(item, _Note)]
        received = iter((yield tuple(item for item in batch if not isinstance(item, _Note))))
        replies = tuple(None if isinstance(item, _Note) else next(received) for item in batch)

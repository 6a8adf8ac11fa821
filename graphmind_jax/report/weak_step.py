"""Where a judged solution begins to go wrong. The pages and the terminal share the rule."""

from collections.abc import Mapping, Sequence
from typing import Any

_EVEN_ODDS = 0.5
_SHARP_FALL = 0.25


def first_doubtful(scores: Sequence[float | None]) -> int | None:
    """The place, from 0, of the first step that scores below one half or a quarter below the last.

    A score is the chance that the solution so far ends rightly. A step without one is passed over.
    """
    before = 0.0
    for place, score in enumerate(scores):
        if score is not None:
            if score < _EVEN_ODDS or before - score >= _SHARP_FALL:
                return place
            before = score
    return None


def with_doubts(trace: Mapping[str, Any]) -> Mapping[str, Any]:
    """The trace, with `doubtful`: the first doubtful step of each of its judged solutions."""
    try:
        judged = trace["details"]["judged"]
        places = [first_doubtful([step["score"] for step in each["steps"]]) for each in judged]
    except (KeyError, TypeError):  # Not judged, or a user's method means something else by it.
        return trace
    return {**trace, "doubtful": places} if places else trace

"""What a reader must be told of a reasoning graph: guessed edges, and where it leaves the gold."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

Step = Mapping[str, Any]

_FRAMING = re.compile(r"^(?:so|thus|hence|therefore)\b,?|\bthe answer is\b.*", re.DOTALL)


def is_guessed(step: Step) -> bool:
    """Whether the step's edges were read from its text, and not chosen by the selector.

    Older traces do not record this. In them, every step that an LLM wrote has guessed edges, unless
    the selector chose its figures.
    """
    return bool(step.get("guessed", "reply" in step and step.keys().isdisjoint({"figures", "by"})))


def in_gold(steps: Sequence[Step], gold: Sequence[Step]) -> list[bool | None]:
    """For each step, whether `gold` has its conclusion. None for a step that only answers."""
    known = {_claim(step) for step in gold}
    return [claim in known if claim else None for claim in map(_claim, steps)]


def with_proofs(trace: Mapping[str, Any], gold: Sequence[Step] = ()) -> Mapping[str, Any]:
    """The trace with each step marked as guessed or not, and with the gold proof if it has one."""
    details = _marked(trace.get("details") or {}, gold)
    if isinstance(branches := details.get("branches"), list):
        details["branches"] = [_marked(b, gold) if isinstance(b, dict) else b for b in branches]
    return {**trace, "details": details, **({"proof": gold} if gold else {})}


def _marked(holder: Mapping[str, Any], gold: Sequence[Step]) -> dict[str, Any]:
    if not isinstance(graph := holder.get("graph"), Mapping) or "steps" not in graph:
        return dict(holder)
    steps = [{**step, "guessed": is_guessed(step)} for step in graph["steps"]]
    found = {"in_gold": in_gold(steps, gold), "reached": in_gold(gold, steps)} if gold else {}
    return {**holder, "graph": {**graph, "steps": steps, **found}}


def _claim(step: Step) -> str:
    """A conclusion without what does not change its sense: case, spaces and the stated answer."""
    return "".join(_FRAMING.sub("", step["text"].strip().casefold()).split()).rstrip(".,")

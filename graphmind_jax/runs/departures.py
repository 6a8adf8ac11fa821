"""How a run's requests differed from what its method asked for, from the replies' events. Pure."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from graphmind_jax.llm.thinking import GIVEN_ROOM, SWITCHES, TURNED_OFF

Events = Mapping[str, int]

_UNNOTICEABLE = {*SWITCHES, "repeated_role"}
_INSTEAD = {
    "temperature": "so the server used its own",
    "response_format": "so no JSON schema constrained their replies",
    "prefill": "so a prefilled reply was continued in a new turn",
    "stop": "which was applied here instead",
    "system": "whose text opened the first turn instead",
}


def events_of(rows: Iterable[Mapping[str, Any]]) -> Counter[str]:
    events: Counter[str] = Counter()
    for row in rows:
        events.update(row.get("reply_events", {}))
    return events


def departures(events: Events) -> dict[str, Any]:
    """The fields `thinking` and `dropped` of run.json and summary.json."""
    thinks = "room" if events.get(GIVEN_ROOM) else "on" if events.get("thinking") else None
    lost = {name.removeprefix("without_") for name in events if name.startswith("without_")}
    return {
        "thinking": ("mixed" if thinks else "off") if events.get(TURNED_OFF) else thinks,
        "dropped": sorted(lost - _UNNOTICEABLE),
    }


def caveats(events: Events) -> list[str]:
    """The same in words. They hold no counts, so that runs with the same caveat can share it."""
    found = departures(events)
    said = [
        ", ".join(filter(None, (f"{name} was dropped from the requests", _INSTEAD.get(name))))
        for name in found["dropped"]
    ]
    thinking = {
        "off": "the model's thinking was turned off",
        "room": "the model thinks before it answers, and its replies were given room for that",
        "mixed": "the model thought before some replies, and its thinking was off for others",
    }
    said += [thinking[found["thinking"]]] if found["thinking"] in thinking else []
    if events.get("thinking") and events.get("truncated"):
        said.append("the model thinks, and some replies were cut at their limit")
    return said


def was_starved(row: Mapping[str, Any], flags: Mapping[str, Any]) -> bool:
    """Whether a problem's replies were cut by thinking, for which nothing made room."""
    events = row["reply_events"].keys()
    is_chosen = flags.get("thinking") or flags.get("max_tokens") or flags.get("extra_body")
    is_met = is_chosen or events & {GIVEN_ROOM, TURNED_OFF}
    return events >= {"thinking", "truncated"} and not is_met

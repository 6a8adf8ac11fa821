"""Notices a model that thinks before it answers, and turns that off or gives it room.

A stage's limit is sized for its answer, so unnoticed thoughts would use all of it. Off is tried
first: the methods are themselves ways to reason, and it is the embedded server's default too.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from graphmind_jax.core.requests import Chat
from graphmind_jax.llm.calls import Call, Served
from graphmind_jax.llm.config import ModelConfig
from graphmind_jax.llm.faults import Fault

TURNED_OFF, GIVEN_ROOM = "thinking_off", "thinking_room"  # Notes on a reply.
# Each server ignores or refuses the one that it does not know.
SWITCHES = {"chat_template_kwargs": {"enable_thinking": False}, "reasoning_effort": "none"}
ROOMS = (4096, 32768)  # Tokens beyond a stage's limit: at first, and once a thought was cut.

_ABOUT_THINKING = re.compile("think|reason", re.IGNORECASE)
_LIKE_A_THOUGHT = re.compile(r"\s*(Okay|Alright|Hmm|Let me|We need to|The user|Thinking)\b")
_STRAY_SHARE = 0.1  # A rare stray tag changes nothing for the other requests.


@dataclass(frozen=True)
class Stance:
    """A request's settings for a model that thinks."""

    off: bool = False  # It carries the `SWITCHES`.
    room: int = 0  # With any, it has no stop sequences either, since they would end a thought.


_PLAIN, _OFF = Stance(), Stance(off=True)
_TRIAL = Stance(off=True, room=ROOMS[0])  # If the switches are ignored, the reply is still whole.


class Thinking:
    """What a run has found out about its model.

    Attributes:
      stance: that of the next request.
      on_trial: whether the switches are being tried.
    """

    def __init__(self, config: ModelConfig, embedded: bool) -> None:
        self.stance = _PLAIN
        self.on_trial = False
        self._has_limit = config.limits_replies
        extra = config.extra_fields()
        is_chosen = self._has_limit or switches_in(extra) or _ABOUT_THINKING.search(str(extra))
        self._may_switch = not (is_chosen or embedded)
        self._may_suspect = self._may_switch
        self._may_doubt = not (self._has_limit or embedded)
        self._least_room = 0 if config.thinking else ROOMS[0]  # --thinking has added its own.
        self._thinks = False
        self._replies = self._thoughts = 0

    def suspects(self, sent: Stance, fault: Fault) -> bool:
        """Whether to repeat a refused request in another stance, before dropping anything.

        OpenAI takes a temperature, and llama.cpp a prefill, only with thinking off.
        """
        if fault.parameter in SWITCHES or self._replies:
            return False
        if fault.parameter in ("temperature", "top_p") or _ABOUT_THINKING.search(fault.message):
            if self._may_suspect:
                self._may_suspect, self.on_trial, self.stance = False, True, _TRIAL
            elif self.on_trial and sent.off:  # Thinking was not the reason.
                self.on_trial, self.stance = False, _PLAIN
        return sent.off != self.stance.off

    def doubts(self, served: Served, had_stops: bool) -> bool:
        """Whether a reply may be a cut thought whose opening tag the chat template wrote.

        Only a longer reply can tell. That is asked for once, and only before any plain reply.
        """
        is_odd = served.finish == "length" or (had_stops and _LIKE_A_THOUGHT.match(served.content))
        doubted = bool(self._may_doubt and is_odd and not served.shows_thought)
        self._may_doubt &= had_stops and not (is_odd or served.shows_thought)
        return doubted

    def recognised(self, sent: Stance, served: Served) -> Served:
        """Marks signs of thinking that count only once the model is known to think."""
        if not (self._thinks and sent.room) or served.shows_thought:
            return served
        if served.finish == "length":
            return as_thought(served)
        return served.noting("thinking") if served.has_unseen_tokens else served

    def room_to_repeat(
        self, sent: Stance, request: Chat, got: Sequence[Served], had_stops: bool
    ) -> int | None:
        """Learns from the replies. Returns None to keep them, or the extra tokens for a repeat."""
        thought = any(served.shows_thought for served in got)
        self._replies += 1
        self._thoughts += thought
        if not thought:
            if self.on_trial and sent.off:
                self.on_trial, self.stance = False, _OFF
            return None
        calls = [Call.of(request, served) for served in got]
        more = next((room for room in ROOMS if room > sent.room), None)
        is_cut = not self._has_limit and any(call.is_starved for call in calls)
        is_stopped = had_stops and any("empty" in call.events for call in calls)
        needed = more if is_cut or is_stopped else None
        if self._thoughts <= _STRAY_SHARE * self._replies:
            return needed
        self._thinks = True
        if self._may_switch and self.stance == _PLAIN:
            self.on_trial, self.stance = True, _TRIAL
        if not sent.off and (self.on_trial or self.stance == _OFF):
            return 0
        self.on_trial = False
        self.stance = replace(self.stance, room=max(self.stance.room, needed or self._least_room))
        return needed

    def without_switches(self) -> None:
        """The server has refused them all."""
        self._may_switch = self._may_suspect = self.on_trial = False
        self.stance = Stance(room=self.stance.room if self._thinks else 0)

    def noted(self, sent: Stance, served: Served) -> Served:
        """The reply with what was done about thinking, which the cache then keeps with it."""
        if sent.off and self.stance == _OFF and not served.shows_thought:
            return served.noting(TURNED_OFF)
        had_room = sent.room and not self._has_limit and (self._thinks or served.shows_thought)
        return served.noting(GIVEN_ROOM) if had_room else served


def as_thought(served: Served) -> Served:
    return replace(served, content=f"<think>{served.content}")


def switches_in(body: Mapping[str, Any]) -> list[str]:
    return [name for name in SWITCHES if name in body]

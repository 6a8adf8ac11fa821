"""What one server takes and gives, as a run finds that out."""

import functools
import re
from collections.abc import Mapping, Sequence, Set
from dataclasses import replace
from typing import Any

from graphmind_jax.core.hashing import digest
from graphmind_jax.core.requests import Chat
from graphmind_jax.llm import wire
from graphmind_jax.llm.calls import Call, Served, estimate_prompt
from graphmind_jax.llm.config import LENGTH_FIELDS, ModelConfig
from graphmind_jax.llm.faults import Fault, Kind, parts
from graphmind_jax.llm.target import Target
from graphmind_jax.system.progress import say

PROMPT_TRUNCATED = "prompt_truncated"

_NO_THOUGHTS = re.compile(r"<think>\s*</think>")  # What a model writes with its thinking off.
_SMALLEST_WINDOW = 256  # A lower count leaves out a cached prefix, or is no count at all.
_USUAL_WINDOWS = {2**power for power in range(11, 21)}
_SAME_LINE = re.compile(r" \S|[.,;:)%]")  # No line begins so.


class Dialect:
    """`blamed` is what one request goes without. Others follow only once that has helped.

    Attributes:
      most_samples: the largest `n` to ask for. llama.cpp gives each sample a slot.
    """

    def __init__(self, target: Target, config: ModelConfig) -> None:
        self.most_samples = target.concurrency
        self._model = target.model
        self._config = config
        # In the order of trying. Ollama silently ignores the newer name, so it goes second.
        names = LENGTH_FIELDS[::-1] if target.is_openai else LENGTH_FIELDS
        self._length_fields = [config.max_tokens_field] if config.max_tokens_field else names
        own = replace(config, thinking=None).extra_fields().keys() - {"logprobs"}
        self._own_fields = own | {"--thinking", "--nothinking"}
        self._by_effort = config.thinking is not None and not target.takes_template_kwargs
        self._refused = set() if config.prefill else {"prefill"}
        self._refused_schemas: set[str] = set()  # One schema's fault does not free the others.
        self._replies = self._untagged_thoughts = 0
        self._tell = functools.cache(say)  # Each thing once.
        template = config.extra_fields().get("chat_template_kwargs")
        thinks = isinstance(template, dict) and template.get("enable_thinking")
        if thinks and "stop" not in self._own_fields:
            self._refused.add("stop")
        if config.thinking:  # A system prompt replaces the one that tells SmolLM3 to think.
            self._refused.add("system")

    def body(
        self, request: Chat, blamed: Set[str], limited: bool
    ) -> tuple[dict[str, Any], list[str]]:
        """What to send, and the names of what it goes without."""
        without = self._refused | blamed
        if self._refused_schemas and digest(request.schema) in self._refused_schemas:
            without.add("response_format")
        field = min(self._length_fields, key=without.__contains__) if limited else None
        whole = wire.request_body(request, self._model, self._config, field)
        if self._by_effort:  # Ollama ignores the template's switch, and OpenAI refuses it.
            whole.setdefault("reasoning_effort", "medium" if self._config.thinking else "none")
        return wire.reduced(whole, without - set(LENGTH_FIELDS))

    def can_spare(self, parameter: str, blamed: Set[str]) -> bool:
        """What the user set stays, and so does some limit on a reply's length and cost."""
        unlimited = (self._refused | blamed | {parameter}).issuperset(self._length_fields)
        fields = wire.PREFILL_FIELDS if parameter == "prefill" else [parameter]
        return not unlimited and self._own_fields.isdisjoint(fields)

    def objection(
        self, request: Chat, body: Mapping[str, Any], served: Served, blamed: Set[str]
    ) -> Fault | None:
        """Why a reply to `body` cannot be used, though the server gave it."""
        if self._by_effort and not self._replies:  # Later, one odd reply must not end a long run.
            thinks = "thinking" in _events(request, served)
            if thinks and not self._config.thinking:
                return Fault(Kind.PARAMETER, "the model thinks all the same", "--nothinking")
            unasked = self._config.thinking and "reasoning_effort" not in body
            if unasked and not thinks and served.finish == "stop":
                return Fault(Kind.PARAMETER, "the model does not think", "--thinking")
        stops = (self.can_spare("stop", blamed) and body.get("stop")) or ()
        if stops and _ended_in_thought(request, served):
            return Fault(Kind.STOPPED_THINKING, "a stop sequence cut the model's thinking", "stop")
        if "prefill" in parts(body) and _lost_newline(request, served):
            if not served.content.strip() and any(map(str.isspace, stops)):
                return Fault(Kind.LOST_NEWLINE, "the model wrote it again, and was stopped", "stop")
            if self.can_spare("prefill", blamed):
                return Fault(Kind.LOST_NEWLINE, "the model began no line", "prefill", once=True)
        return None

    def limit_samples(self, most: int) -> None:
        if most < self.most_samples:
            say(f"The server gives fewer samples than asked, so requests now ask for {most} each.")
            self.most_samples = most

    def learn(self, request: Chat, blamed: Set[str], got: Sequence[Served]) -> None:
        """From the replies to a request that went without what is `blamed`."""
        if len(got) < request.n:
            self.limit_samples(len(got))
        if request.logprobs and "without_logprobs" in _events(request, got[0]):
            self._tell("The server gives no log-probabilities; that counts as without_logprobs.")
        if PROMPT_TRUNCATED in got[0].notes:
            self._tell(
                "The server counts far fewer tokens than a prompt has, so it cuts prompts short."
                f" Such replies count as {PROMPT_TRUNCATED} and are not cached: give the server a"
                " larger context window (for Ollama, OLLAMA_CONTEXT_LENGTH) and a new --out."
            )
        # Where a template opens the thinking block, a cut thought looks like a whole reply.
        thought, closed, _ = got[0].content.partition("</think>")
        self._replies += 1
        self._untagged_thoughts += bool(closed and thought.strip() and "<think>" not in thought)
        if 10 * self._untagged_thoughts > self._replies and self.can_spare("stop", set()):
            blamed = blamed | {"stop"}  # One stray tag in a long run is not thinking.
        for name in sorted(blamed - self._refused):
            if name == "response_format":
                self._tell("The server refuses a JSON schema, so such replies are not constrained.")
                self._refused_schemas.add(digest(request.schema))
            elif name == "stop":
                if not any(_ended_in_thought(request, served) for served in got):
                    say("Stop sequences are now applied here, and not by the server.")
                    self._refused.add(name)
            else:
                if name not in (*LENGTH_FIELDS, "logprobs"):
                    say(f"The server refuses `{name}`, so requests now go without it.")
                self._refused.add(name)


def _events(request: Chat, served: Served) -> tuple[str, ...]:
    return Call.of(request, replace(served, content=_NO_THOUGHTS.sub("", served.content))).events


def _ended_in_thought(request: Chat, served: Served) -> bool:
    """Whether the model thought and then said nothing, as when a stop sequence cuts a thought."""
    return served.finish == "stop" and {"empty", "thinking"}.issubset(_events(request, served))


def _lost_newline(request: Chat, served: Served) -> bool:
    """Many templates trim a begun reply, and leave the model at the end of its last line."""
    if not request.prefill.endswith("\n") or served.content.startswith(request.prefill.strip()):
        return False  # llama.cpp keeps the newline, and returns the begun reply with the rest.
    ended = served.finish == "stop" and not served.content.strip()
    return ended or bool(_SAME_LINE.match(served.content))


def was_truncated(request: Chat, served: Served) -> bool:
    """Ollama silently cuts a long prompt to its window or half of that. Only its count tells."""
    read = served.prompt_tokens or 0
    if {read, read + 1} & _USUAL_WINDOWS and estimate_prompt(request) > 1.05 * read:
        return True
    halved = {2 * (read - kept) for kept in (1, 2, 3)}  # It keeps the first few tokens too.
    if halved & _USUAL_WINDOWS and estimate_prompt(request) > 1.7 * read:
        return True
    return _SMALLEST_WINDOW <= read < sum(len(m.content.split()) for m in request.messages)

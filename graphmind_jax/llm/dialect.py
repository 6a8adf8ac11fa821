"""What one server accepts and returns, as a run discovers it."""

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
from graphmind_jax.llm.thinking import SWITCHES, Stance
from graphmind_jax.system.progress import say

PROMPT_TRUNCATED = "prompt_truncated"

_SMALLEST_WINDOW = 256  # A lower count leaves out a cached prefix, or is no count at all.
_USUAL_WINDOWS = {2**power for power in range(11, 21)}
_SAME_LINE = re.compile(r" \S|[.,;:)%]")  # No line begins so.


class Dialect:
    """A request first tries without its `blamed` parameters. If that works, all leave them out.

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
        self._flags = config.given_fields()
        self._by_effort = config.thinking is not None and not target.takes_template_kwargs
        self._is_embedded = target.address is None
        self._refused = {"prefill"} if config.prefill is False else set()
        # If the server refuses one schema, the others are still sent.
        self._refused_schemas: set[str] = set()
        self._taken: set[str] = set()  # The parts of requests that were answered.
        self._tell = functools.cache(say)  # Each thing once.
        template = config.extra_fields().get("chat_template_kwargs")
        if isinstance(template, dict) and template.get("enable_thinking"):
            self._refused |= {"stop"} - self._flags.keys()
        if config.thinking:  # A system prompt replaces the one that tells SmolLM3 to think.
            self._refused.add("system")

    def body(
        self, request: Chat, stance: Stance, blamed: Set[str], limited: bool
    ) -> tuple[dict[str, Any], list[str]]:
        """What to send, and the names of what it goes without."""
        config, without = self._config, self._refused | blamed
        if self._refused_schemas and digest(request.schema) in self._refused_schemas:
            without.add("response_format")
        field = min(self._length_fields, key=without.__contains__) if limited else None
        whole = wire.request_body(request, self._model, config, field)
        if stance.room:
            whole.pop("stop", None)
            whole |= ({field: self.limit(request, stance)} if field else {}) | config.extra_fields()
        if stance.off:
            whole = {k: v for k, v in SWITCHES.items() if k not in without} | whole
        if self._by_effort:  # Ollama ignores the template's switch, and OpenAI refuses it.
            whole.setdefault("reasoning_effort", "medium" if config.thinking else "none")
        if "temperature" in without and not request.temperature and "seed" not in self._flags:
            whole["seed"] = wire.seed_of(replace(request, temperature=1), config)  # By --seed.
        return wire.reduced(whole, without - set(LENGTH_FIELDS))

    def limit(self, request: Chat, stance: Stance) -> int:
        """The most tokens for one reply."""
        if stance.room and not self._config.limits_replies:
            return request.max_tokens + stance.room
        return request.max_tokens

    def insists(self, parameter: str, blamed: Set[str]) -> str | None:
        """What forbids dropping `parameter`: the flag that set it, or the need for some limit."""
        if parameter in ("--thinking", "--nothinking"):
            return parameter
        fields = (parameter, *wire.PREFILL_FIELDS) if parameter == "prefill" else (parameter,)
        if flag := next(filter(None, map(self._flags.get, fields)), None):
            return f"{parameter}, which {flag} sets"
        if (self._refused | blamed | {parameter}).issuperset(self._length_fields):
            return f"{parameter}, a reply's limit: see --max_tokens and --max_tokens_field"
        return None

    def has_taken(self, parameter: str) -> bool:
        return parameter in self._taken

    def objection(
        self, request: Chat, body: Mapping[str, Any], served: Served, blamed: Set[str]
    ) -> Fault | None:
        """Why a reply to `body` cannot be used, though the server gave it."""
        wanted = self._config.thinking
        # Only the first reply: later, one odd reply must not end a long run.
        if wanted is not None and not (self._taken or self._is_embedded):
            if served.shows_thought and not wanted:
                return Fault(Kind.PARAMETER, "the model thinks anyway", "--nothinking")
            switch = "reasoning_effort" if self._by_effort else "chat_template_kwargs"
            unasked = wanted and switch not in body
            if unasked and not served.shows_thought and served.finish == "stop":
                return Fault(Kind.PARAMETER, "the model does not think", "--thinking")
        if "prefill" in parts(body) and _lost_newline(request, served):
            stops = () if self.insists("stop", blamed) else body.get("stop", ())
            if not served.content.strip() and any(map(str.isspace, stops)):
                return Fault(Kind.LOST_NEWLINE, "the model wrote it again, and was stopped", "stop")
            if not self.insists("prefill", blamed):
                return Fault(Kind.LOST_NEWLINE, "the model began no line", "prefill", once=True)
        return None

    def limit_samples(self, most: int) -> None:
        if most < self.most_samples:
            say(f"The server gives fewer samples than asked, so requests now ask for {most} each.")
            self.most_samples = most

    def learn(
        self, request: Chat, body: Mapping[str, Any], blamed: Set[str], got: Sequence[Served]
    ) -> None:
        """From the replies to a request that went without what is `blamed`."""
        self._taken |= parts(body)
        if len(got) < request.n:
            self.limit_samples(len(got))
        if request.logprobs and "without_logprobs" in Call.of(request, got[0]).events:
            self._tell("The server gives no log-probabilities; that counts as without_logprobs.")
        if PROMPT_TRUNCATED in got[0].notes:
            self._tell(
                "The server counts far fewer tokens than a prompt has, so it cuts prompts short."
                f" Such replies count as {PROMPT_TRUNCATED} and are not cached: give the server a"
                " larger context window (for Ollama, OLLAMA_CONTEXT_LENGTH) and a new --out."
            )
        for name in sorted(blamed - self._refused):
            if name == "response_format":
                self._tell("The server refuses a JSON schema, so such replies are not constrained.")
                self._refused_schemas.add(digest(request.schema))
                continue
            if name == "stop":
                say("Stop sequences are now applied here, and not by the server.")
            elif name not in (*LENGTH_FIELDS, *SWITCHES, "logprobs", "temperature"):
                say(f"The server refuses `{name}`, so requests now go without it.")
            self._refused.add(name)


def _lost_newline(request: Chat, served: Served) -> bool:
    """Many templates trim a prefill, and leave the model at the end of its last line."""
    if not request.prefill.endswith("\n") or served.content.startswith(request.prefill.strip()):
        return False  # llama.cpp keeps the newline, and returns the prefill with the rest.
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

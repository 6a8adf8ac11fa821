"""Which model answers, and how much it may be asked."""

import json
from dataclasses import dataclass
from typing import Any

from graphmind_jax.core.config import Config, option
from graphmind_jax.core.errors import GraphMindError

DEFAULT_MODEL = "HuggingFaceTB/SmolLM3-3B"
LENGTH_FIELDS = ("max_tokens", "max_completion_tokens")


@dataclass(frozen=True)
class ModelConfig(Config):
    """The language model."""

    model: str | None = option(
        None,
        "A GGUF file or Hugging Face model to run on the embedded (built-in) server, an OpenAI "
        f"model, or the name that --base_url serves. Default: {DEFAULT_MODEL}, or the server's "
        "only model.",
    )
    base_url: str | None = option(
        None,
        "An OpenAI-compatible endpoint, such as http://localhost:8000/v1. Default:"
        " OPENAI_BASE_URL. The key is read from OPENAI_API_KEY.",
    )
    concurrency: int | None = option(
        None,
        "The most replies in progress at once; a request for three samples counts as three. "
        "Default: 16, or up to 8 on the embedded server.",
        minimum=1,
        maximum=4096,
    )
    cache_dir: str | None = option(
        None,
        "Where replies, embeddings and downloads are kept. Default: GRAPHMIND_CACHE, or else "
        "your user cache folder.",
    )
    llm_temperature: float | None = option(
        None, "Replaces the temperature that each stage of a method asks for.", minimum=0
    )
    max_tokens: int | None = option(
        None,
        "The most tokens of any reply, including thinking. It replaces the method's own limits.",
        minimum=1,
    )
    seed: int = option(0, "Seeds the LLM's sampling and the choice of problems.")
    extra_body: str | None = option(
        None, 'A JSON object added to every request, such as {"reasoning_effort": "low"}.'
    )
    max_tokens_field: str | None = option(
        None,
        "The length limit's name in requests. Default: whichever the server takes.",
        choices=LENGTH_FIELDS,
    )
    prefill: bool | None = option(
        None,
        "Let a method write the start of a reply, for the server to continue. With --noprefill, "
        "the model is asked in a new turn. Default: on, unless the server refuses.",
    )
    context_window: int = option(
        4096, "The most tokens of one prompt and its reply, on the embedded server.", minimum=256
    )
    timeout: float | None = option(
        None,
        "Seconds to wait for one reply. Default: 600, or 3600 for a server on this machine.",
        minimum=0.01,
    )
    max_retries: int = option(
        8, "How many times a request is retried after a temporary failure.", minimum=0
    )
    token_budget: int | None = option(
        None, "Stop once the run has paid for this many tokens. Raise it to resume.", minimum=0
    )
    money_budget: float | None = option(
        None,
        "Stop once the run has cost this much. It needs --prompt_price and --completion_price.",
        minimum=0,
    )
    prompt_price: float | None = option(None, "The price of a million prompt tokens.", minimum=0)
    completion_price: float | None = option(
        None, "The price of a million completion tokens.", minimum=0
    )
    thinking: bool | None = option(
        None,
        "Whether a model that can, such as SmolLM3, thinks before it replies. Default: off where"
        " the server can turn it off; otherwise each reply gets room to think.",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        given = (self.prompt_price is not None) + (self.completion_price is not None)
        if given < 2 and (given or self.money_budget is not None):
            raise GraphMindError("money is counted from both --prompt_price and --completion_price")
        if self.model is not None and not self.model.strip():
            raise GraphMindError("--model is empty")
        if taken := {"model", "messages", "stream", "n"}.intersection(self.extra_fields()):
            raise GraphMindError(f"--extra_body cannot set {', '.join(sorted(taken))}")

    def idle(self) -> dict[str, str]:
        return {"context_window": "with --base_url, whose server sets it"} if self.base_url else {}

    @property
    def limits_replies(self) -> bool:
        """Whether the user has set a reply's limit, to which nothing may then be added."""
        return bool(self.max_tokens or self.extra_fields().keys() & set(LENGTH_FIELDS))

    def given_fields(self) -> dict[str, str]:
        """The parts of a request that the user has set, each with its flag."""
        flags = {"temperature": "--llm_temperature"} if self.llm_temperature is not None else {}
        flags |= {"prefill": "--prefill"} if self.prefill else {}
        return flags | dict.fromkeys(json.loads(self.extra_body or "{}"), "--extra_body")

    def extra_fields(self) -> dict[str, Any]:
        """What the user adds to every request: `extra_body`, parsed, and `thinking`."""
        try:
            fields = json.loads(self.extra_body or "{}")
        except ValueError:
            fields = None
        if not isinstance(fields, dict):
            raise GraphMindError('--extra_body must be a JSON object, such as {"top_k": 0}')
        if self.thinking is None:
            return fields
        given = fields.get("chat_template_kwargs")
        given = given if isinstance(given, dict) else {}
        return fields | {"chat_template_kwargs": given | {"enable_thinking": self.thinking}}

    def price(self, prompt_tokens: float, completion_tokens: float) -> float | None:
        """What the tokens cost, if prices were given."""
        if self.prompt_price is None or self.completion_price is None:
            return None
        return (prompt_tokens * self.prompt_price + completion_tokens * self.completion_price) / 1e6

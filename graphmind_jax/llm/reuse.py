"""Which replies may answer a request again, and under which key the cache keeps each. Pure."""

from graphmind_jax.core.hashing import digest
from graphmind_jax.core.requests import Chat
from graphmind_jax.llm.calls import NO_TEMPERATURE, Call, Served
from graphmind_jax.llm.config import ModelConfig
from graphmind_jax.llm.dialect import PROMPT_TRUNCATED


def is_reusable(request: Chat, served: Served, config: ModelConfig) -> bool:
    """False if a larger window or limit would fix it, or a user's parameter was left out."""
    if served.finish == "overflow" or PROMPT_TRUNCATED in served.notes:
        return False
    if served.notes and any(f"without_{name}" in served.notes for name in config.given_fields()):
        return False
    is_cut = served.finish == "length" and not config.limits_replies
    return not (is_cut and Call.of(request, served).is_starved)


def belongs_to_a_seed(request: Chat, served: Served, config: ModelConfig) -> bool:
    """Whether it is a random sample under the key that seeds share. Only seed 0 may use that."""
    return bool(config.seed) and not request.temperature and NO_TEMPERATURE in served.notes


def spare_key(key: str, config: ModelConfig) -> str:
    """For a reply that belongs to a seed, or whose own key holds one that cannot be reused."""
    return digest([key, config.seed, sorted(config.given_fields())])

"""Decides who answers: an endpoint that the user named, or the embedded server."""

import os
import re
from collections.abc import Collection
from dataclasses import dataclass

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.llm.address import Address, address_at
from graphmind_jax.llm.config import DEFAULT_MODEL, ModelConfig
from graphmind_jax.llm.faults import Fault, Kind
from graphmind_jax.llm.local import server, weights

OPENAI_URL = "https://api.openai.com/v1"
_OPENAI_MODEL = re.compile(r"(gpt-|chatgpt-|o\d+(-|$)|ft:)[^/]*")
_REMOTE_CONCURRENCY = 16
_TEMPLATE_SERVERS = {"llamacpp", "vllm", "sglang"}  # As each names itself in its list of models.


@dataclass(frozen=True)
class Target:
    model: str
    address: Address | None  # None: the embedded server, whose port is new each time.
    concurrency: int
    takes_template_kwargs: bool = True  # Asked only for --thinking and --nothinking.

    @property
    def endpoint(self) -> str:
        return "embedded" if self.address is None else self.address.public

    @property
    def is_openai(self) -> bool:
        return self.endpoint == OPENAI_URL

    def explain(self, fault: Fault) -> str:
        """One line about a fault that stops the run."""
        if self.address is None:
            return f"the embedded server failed ({fault.message}); the same command resumes"
        key = "refused OPENAI_API_KEY" if self.address.key else "needs a key in OPENAI_API_KEY"
        where, denied = self.endpoint, fault.status == 403  # A valid key can get that status too.
        cause, cure = {
            Kind.BAD_KEY: (f"{where} {'denies access' if denied else key}", "check OPENAI_API_KEY"),
            Kind.NO_MODEL: (f"{where} has no model {self.model!r}", "check --model and --base_url"),
            Kind.QUOTA: (f"the quota at {where} is used up", "top it up"),
            Kind.RATE_LIMIT: (f"the rate limit at {where} has not lifted", "wait"),
            Kind.UNREACHABLE: (f"cannot reach {where}", "check --base_url and the server"),
        }[fault.kind]
        return f"{cause} ({fault.message}); {cure}, then run again"


def locate(config: ModelConfig) -> tuple[str | None, Address | None]:
    """The model (None: ask the server) and the address (None: embedded), without the network.

    A paid service is chosen only by its address or by the name of one of its models.
    """
    model = config.model
    on_disk = model is not None and weights.is_path(model)
    url = config.base_url or (None if on_disk else os.environ.get("OPENAI_BASE_URL"))
    if not url and model and not on_disk and _OPENAI_MODEL.fullmatch(model):
        url = OPENAI_URL
    if not url:
        weights.check_name(model or DEFAULT_MODEL)
        return model or DEFAULT_MODEL, None
    return model, address_at(url)


def resolve(config: ModelConfig) -> Target:
    """Downloads and starts nothing, but reads a server's list of models where that is needed."""
    model, address = locate(config)
    if address is None:
        assert model is not None
        return Target(model, None, server.slots(config.concurrency, config.context_window))
    if address.public == OPENAI_URL and not address.key:
        raise GraphMindError("OpenAI's models need a key: set OPENAI_API_KEY")
    concurrency = config.concurrency or _REMOTE_CONCURRENCY
    if model and config.thinking is None:
        return Target(model, address, concurrency)
    from graphmind_jax.llm.transport import served_models

    owners = served_models(address)
    templated = isinstance(owners, dict) and not _TEMPLATE_SERVERS.isdisjoint(owners.values())
    return Target(model or _only_model(address, owners), address, concurrency, templated)


def _only_model(address: Address, names: Collection[str] | Fault | None) -> str:
    if names is None:
        return "default"
    if isinstance(names, Fault) and names.kind is not Kind.SERVER_ERROR:
        raise GraphMindError(Target("", address, 1).explain(names))
    if isinstance(names, Fault) or not names:
        cause = names.message if isinstance(names, Fault) else "its list is empty"
        raise GraphMindError(
            f"{address.public} does not say which model it serves ({cause}): run again when it is"
            " ready, or give --model"
        )
    if len(names) > 1:
        shown = ", ".join(map(repr, [*names][:5])) + ", ..." * (len(names) > 5)
        raise GraphMindError(f"{address.public} serves {shown}: choose one with --model")
    return min(names)

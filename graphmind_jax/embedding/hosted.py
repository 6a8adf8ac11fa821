"""Embeddings from an OpenAI-compatible endpoint."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.llm.address import Address
from graphmind_jax.llm.target import OPENAI_URL

if TYPE_CHECKING:
    import numpy as np

_REQUEST_TEXTS = 100  # The most that Gemini takes.
_REQUEST_CHARACTERS = 400_000  # Within the 300,000 tokens of one request.


def hosted(name: str, address: Address) -> Callable[[Sequence[str]], "np.ndarray"]:
    import numpy as np
    import openai

    from graphmind_jax.llm.transport import blocking_client

    if not address.key and address.public == OPENAI_URL:
        raise GraphMindError(f"the encoder {name} needs OPENAI_API_KEY")
    client = blocking_client(address, seconds=120).with_options(max_retries=5)

    def request(texts: Sequence[str]) -> list[list[float]]:
        if len(texts) > _REQUEST_TEXTS:
            return request(texts[:_REQUEST_TEXTS]) + request(texts[_REQUEST_TEXTS:])
        if sum(map(len, texts)) > _REQUEST_CHARACTERS:
            return request(texts[: len(texts) // 2]) + request(texts[len(texts) // 2 :])
        items = client.embeddings.create(model=name, input=list(texts)).data
        if len(items) != len(texts):
            raise ValueError("vectors are missing")
        # Gemini leaves out an index of 0.
        return [item.embedding for item in sorted(items, key=lambda item: item.index or 0)]

    def embed(texts: Sequence[str]) -> np.ndarray:
        try:
            return np.array(request(texts), np.float32).reshape(len(texts), -1)
        except openai.AuthenticationError:
            cause = "it refused OPENAI_API_KEY"
        except openai.APIError as error:
            cause = address.redact(error.message)
        except (AttributeError, TypeError, ValueError):
            cause = "its reply is malformed"
        raise GraphMindError(f"no embeddings of {name} from {client.base_url.host}: {cause[:300]}")

    return embed

"""The files of a local encoder, from its folder or from the Hugging Face hub."""

import functools
from pathlib import Path

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.embedding.pooling import Pooling, read_pooling

DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"
SAFETENSORS = "model.safetensors"
MAX_TOKENS = 256  # Of a text, for a local model; the rest is cut off.
_MAX_CHARACTERS = 16_000  # Within the 8,191 tokens that OpenAI's encoders take.

# The default encoder has only an ONNX file, which was exported from these weights.
_ORIGINAL = "sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"


def legible(text: str) -> str:
    """Lone surrogates and empty texts are refused by tokenizers and by OpenAI."""
    return text[:_MAX_CHARACTERS].encode(errors="replace").decode() or " "


def pooling_of(name: str) -> Pooling:
    """The default encoder is pinned, so its settings need not be fetched."""
    if name == DEFAULT_ENCODER:
        return Pooling()
    return read_pooling(name, functools.partial(find, name))


def onnx_graph(name: str) -> Path | None:
    return find(name, "onnx/model.onnx") or find(name, "model.onnx")


def safetensors(name: str) -> Path | None:
    source, revision = _ORIGINAL if name == DEFAULT_ENCODER else (name, None)
    return find(source, SAFETENSORS, revision)


def require(name: str, file: str) -> Path:
    if found := find(name, file):
        return found
    raise GraphMindError(f"the encoder {name} has no {file}")


def find(name: str, file: str, revision: str | None = None) -> Path | None:
    """A file of a folder or hub model, if it has one. A downloaded copy needs no network."""
    if Path(name).is_dir():
        return Path(name, file) if Path(name, file).is_file() else None
    import huggingface_hub as hub
    from huggingface_hub import errors

    from graphmind_jax.llm.local.downloads import REVISIONS, fetch

    revision = revision or REVISIONS.get(name)
    try:
        kept = hub.try_to_load_from_cache(name, file, revision=revision)
        if kept is not None:  # A path, or a record that the hub has no such file.
            return Path(kept) if isinstance(kept, str) else None
        return fetch(name, file, revision)
    except errors.RemoteEntryNotFoundError:
        return None
    except (errors.HFValidationError, errors.RepositoryNotFoundError):
        raise GraphMindError(f"unknown encoder {name!r}: no such folder or hub model") from None
    except (errors.HfHubHTTPError, errors.LocalEntryNotFoundError) as error:
        # A mirror of the hub may answer with a bare 404, which its client takes for an outage.
        cause = error.__cause__
        if isinstance(cause, errors.HfHubHTTPError) and cause.response.status_code == 404:
            return None
        reason = str(error).strip().splitlines()[0]
        raise GraphMindError(f"cannot download the encoder {name}: {reason}") from None

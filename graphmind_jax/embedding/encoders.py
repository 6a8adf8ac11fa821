"""Text encoders: local models, in ONNX or in Flax, and OpenAI's. All are cached on disk."""

import functools
import hashlib
import itertools
import os
import re
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from graphmind_jax.core.config import Config, option
from graphmind_jax.core.encoder import Encoder
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.embedding import sources
from graphmind_jax.embedding.cache import EmbeddingCache
from graphmind_jax.embedding.hosted import hosted
from graphmind_jax.embedding.pooling import Pooling, unlabelled
from graphmind_jax.embedding.sources import DEFAULT_ENCODER as DEFAULT_ENCODER
from graphmind_jax.embedding.sources import pooling_of as _pooling
from graphmind_jax.llm.address import address_at
from graphmind_jax.llm.target import OPENAI_URL
from graphmind_jax.system.children import cores
from graphmind_jax.system.files import cache_root
from graphmind_jax.system.progress import Bar

if TYPE_CHECKING:
    import numpy as np

    from graphmind_jax.gnn.bert import TextModel

_CHUNK = 500  # Texts between two writes to the cache.
_BATCH_TOKENS = 512  # Small enough for a batch's activations to stay in the CPU's cache.
_GPU_BATCH_TOKENS = 16_384
_GPU = "CUDAExecutionProvider"  # Present once onnxruntime-gpu is installed.
# In an ONNX graph, a tensor that is kept apart names its file so. The group is the name's length.
_LOCATION = re.compile(rb"\x0a\x08location\x12([\x01-\x7f])")

Backend = Callable[[Sequence[str]], "np.ndarray"]


@dataclass(frozen=True)
class EncoderConfig(Config):
    """Text encoder."""

    encoder: str | None = option(
        None,
        "A Hugging Face model or folder that has an ONNX file, or is of BERT's family and has "
        "safetensors; or an OpenAI model such as "
        f"text-embedding-ada-002. Default: the selector's own, or else {DEFAULT_ENCODER}.",
    )
    embedding_base_url: str | None = option(
        None, "An OpenAI-compatible endpoint that serves --encoder."
    )
    cache_dir: str | None = option(None, "Where replies, embeddings and downloads are kept.")


def open_encoder(config: EncoderConfig) -> Encoder:
    """An encoder that any thread may use. It loads its model at the first uncached text."""
    name = config.encoder or DEFAULT_ENCODER
    folder = cache_root(config.cache_dir)
    if config.embedding_base_url and not config.encoder:
        raise GraphMindError("--embedding_base_url needs --encoder, the model that it serves")
    if config.embedding_base_url or name.startswith("text-embedding-"):
        url = config.embedding_base_url or os.environ.get("OPENAI_BASE_URL") or OPENAI_URL
        address = address_at(url, "--embedding_base_url")
        cache = EmbeddingCache(folder, f"{address.public} {name}")
        return _CachedEncoder(name, cache, lambda: hosted(name, address))
    return _open_local(name, folder)


def _open_local(given: str, cache: Path) -> Encoder:
    """Its name and its cached vectors' keys spell out any pooling but the plain one."""
    model = space = unlabelled(given)
    if Path(model).is_dir():  # Its weights can be replaced, and its path may be relative.
        model = str(Path(model).resolve())
        stamp = _weights(model).stat()
        space = f"{model} {stamp.st_size} {stamp.st_mtime_ns}"
    pooling = _pooling(model)
    name = model + pooling.label
    if given.removeprefix(unlabelled(given)) not in ("", pooling.label):
        raise GraphMindError(f"the settings of the encoder {given} have changed: it is now {name}")
    space += f" {pooling}" * (pooling != Pooling())
    encoder = _LocalEncoder(name, model, cache, space)
    if pooling.unknown:
        encoder.encode([""])  # Refuses now, and not after other work, unless the graph has them.
    return encoder


class _CachedEncoder:
    def __init__(self, name: str, cache: EmbeddingCache, load: Callable[[], Backend]) -> None:
        self.name = name
        self._cache = cache
        self._load = functools.cache(load)
        self._loading = threading.Lock()

    def encode(self, texts: Sequence[str]) -> "np.ndarray":
        import numpy as np

        if not texts:
            return self.encode([""])[:0]  # Has the right width.
        distinct = dict.fromkeys(texts)
        found = self._cache.read(distinct)
        missing = sorted((text for text in distinct if text not in found), key=len)
        with Bar(total=len(missing), desc="embedding", disable=len(missing) <= _CHUNK) as progress:
            for first in range(0, len(missing), _CHUNK):
                chunk = missing[first : first + _CHUNK]
                fresh = dict(zip(chunk, map(bytes, self._compute(chunk)), strict=True))
                self._cache.write(fresh)
                found |= fresh
                progress.update(len(chunk))
        rows = np.frombuffer(b"".join(found[text] for text in texts), "<f4")
        return rows.reshape(len(texts), -1)

    def _compute(self, texts: Sequence[str]) -> "np.ndarray":
        import numpy as np

        with self._loading:
            backend = self._load()
        rows = backend([*map(sources.legible, texts)])
        lengths = np.linalg.norm(rows, axis=1, keepdims=True)
        if len(rows) != len(texts) or not (np.isfinite(lengths).all() and lengths.all()):
            raise GraphMindError(
                f"the encoder {self.name} gave missing, zero or non-finite vectors"
            )
        return (rows / lengths).astype("<f4")


class _LocalEncoder(_CachedEncoder):
    """A `Tunable`."""

    def __init__(self, name: str, model: str, cache: Path, space: str) -> None:
        super().__init__(name, EmbeddingCache(cache, space), lambda: _local(model))
        self._model, self._folder = model, cache

    def trainable(self) -> "TextModel":
        from graphmind_jax.embedding import pretrained

        return pretrained.load(self._model, f"--train_encoder must run {self._model} in Flax")

    def tuned(self, params: Any, settings: "np.ndarray") -> Encoder:
        """Its name, under which its vectors are cached, holds a digest of all that they need."""
        import jax

        from graphmind_jax.embedding import pretrained

        digest = hashlib.sha256(settings.tobytes())
        for leaf in jax.tree.leaves(params):
            digest.update(leaf.tobytes())
        name = f"{self.name} [tuned: {digest.hexdigest()[:24]}]"

        def load() -> Backend:
            return pretrained.backend(pretrained.restore(name, params, settings))

        return _CachedEncoder(name, EmbeddingCache(self._folder, name), load)


def _local(name: str) -> Backend:
    """ONNX where the model has it, since that starts without JAX."""
    if graph := sources.onnx_graph(name):
        return _onnx(name, graph)
    from graphmind_jax.embedding import pretrained

    return pretrained.backend(pretrained.load(name, f"the encoder {name} has no ONNX file"))


def _onnx(name: str, weights: Path) -> Backend:
    import numpy as np
    import onnxruntime
    import tokenizers

    vocabulary = sources.require(name, "tokenizer.json")
    _fetch_tensors(name, weights)
    options = onnxruntime.SessionOptions()
    # Left alone, onnxruntime takes every core of the machine and spins on them.
    options.intra_op_num_threads = cores()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    try:
        tokenizer = tokenizers.Tokenizer.from_file(vocabulary).compile()
        session = onnxruntime.InferenceSession(weights, options, _providers())
    except Exception as error:  # onnxruntime's errors share no narrower base.
        raise GraphMindError(f"cannot load the encoder {name}: {error}") from None
    room = _GPU_BATCH_TOKENS if _GPU in session.get_providers() else _BATCH_TOKENS
    wanted = [each.name for each in session.get_inputs()]
    if unknown := set(wanted) - {"input_ids", "attention_mask", "token_type_ids"}:
        raise GraphMindError(f"{name} is no text encoder: it asks for {min(unknown)}")
    outputs = [each.name for each in session.get_outputs()]
    pooling = _pooling(name)
    is_pooled = "sentence_embedding" in outputs and not pooling.needs_states
    output = "sentence_embedding" if is_pooled else outputs[0]
    if pooling.unknown and not is_pooled:
        raise GraphMindError(
            f"cannot reproduce the vectors of {name}: its {pooling.unknown[0]} module is not in "
            "its ONNX graph; export one with a sentence_embedding output, or serve the model at "
            "--embedding_base_url"
        )
    tokens, skipped = pooling.reader(tokenizer, sources.MAX_TOKENS)

    def run(ids: np.ndarray) -> np.ndarray:
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        (found,) = session.run([output], {key: inputs[key] for key in wanted})
        if found.ndim == 3:
            found = pooling.pool(found, min(skipped, ids.shape[1] - 1))
        elif pooling.skips_prompt:
            raise GraphMindError(
                f"the graph of {name} includes the prompt in its pooling, but its settings have "
                "include_prompt off"
            )
        return found[:, : pooling.width]

    def embed(texts: Sequence[str]) -> np.ndarray:
        ids = [*map(tokens, texts)]
        order = sorted(range(len(ids)), key=lambda index: len(ids[index]))
        parts = []
        # Only texts of one length share a batch, so no padding costs time or touches a vector.
        for length, group in itertools.groupby((ids[index] for index in order), key=len):
            same = np.array(list(group), np.int64)
            size = max(1, room // length)
            parts += [run(same[first : first + size]) for first in range(0, len(same), size)]
        return np.concatenate(parts)[np.argsort(order)]

    return embed


def _providers() -> list[Any]:
    """A GPU where there is one, unless JAX is told to keep off it too."""
    import onnxruntime

    wanted = os.environ.get("JAX_PLATFORMS") != "cpu"
    if not (wanted and _GPU in onnxruntime.get_available_providers()):
        return ["CPUExecutionProvider"]
    # Full precision, as its vectors share a cache with a CPU's. JAX holds most of the memory.
    settings = {"use_tf32": 0, "arena_extend_strategy": "kSameAsRequested"}
    return [(_GPU, settings), "CPUExecutionProvider"]


def _weights(name: str) -> Path:
    if weights := sources.onnx_graph(name) or sources.safetensors(name):
        return weights
    raise GraphMindError(
        f"the encoder {name} has neither onnx/model.onnx, model.onnx nor {sources.SAFETENSORS}"
    )


def _fetch_tensors(name: str, weights: Path) -> None:
    """A large graph keeps them in other files. They must lie beside it, so be of its commit."""
    folder, graph = "onnx/" * (weights.parent.name == "onnx"), weights.read_bytes()
    for file in {graph[m.end() : m.end() + ord(m[1])] for m in _LOCATION.finditer(graph)}:
        commit = weights.parents[bool(folder)].name
        sources.find(name, folder + file.decode(errors="replace"), commit)

"""Models of BERT's family, from transformers' files or from a selector's folder, in Flax."""

import dataclasses
import functools
import json
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
import safetensors
import tokenizers

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.embedding import sources
from graphmind_jax.embedding.pooling import Pooling
from graphmind_jax.gnn import bert
from graphmind_jax.gnn.bert import Bert, TextModel
from graphmind_jax.gnn.tokens import Text
from graphmind_jax.gnn.weights import Params, check_fit

_ROBERTAS = ("roberta", "xlm-roberta", "camembert")  # Their positions start after `pad_token_id`.
FAMILY = ("bert", "distilbert", *_ROBERTAS)

# Each of `Bert`'s settings, with its names in a config.json. DistilBERT's come second.
_SETTINGS = {
    "words": ("vocab_size",),
    "width": ("hidden_size", "dim"),
    "inner": ("intermediate_size", "hidden_dim"),
    "heads": ("num_attention_heads", "n_heads"),
    "layers": ("num_hidden_layers", "n_layers"),
    "epsilon": ("layer_norm_eps",),
    "activation": ("hidden_act", "activation"),
}
# Each module of a layer, with its names in the weights.
_MODULES = {
    "query": ("attention.self.query", "attention.q_lin"),
    "key": ("attention.self.key", "attention.k_lin"),
    "value": ("attention.self.value", "attention.v_lin"),
    "read": ("attention.output.dense", "attention.out_lin"),
    "read_norm": ("attention.output.LayerNorm", "sa_layer_norm"),
    "up": ("intermediate.dense", "ffn.lin1"),
    "down": ("output.dense", "ffn.lin2"),
    "down_norm": ("output.LayerNorm", "output_layer_norm"),
}
_PREFIXES = re.compile(r"^((bert|distilbert|roberta)\.)?((encoder|transformer)\.)?")


def load(name: str, lack: str) -> TextModel:
    """A folder or hub model. `lack` opens a refusal, with why no other way will serve."""
    pooling = sources.pooling_of(name)
    try:
        config = json.loads(sources.require(name, "config.json").read_bytes())
        if obstacle := _obstacle(config, pooling):  # Before the weights are downloaded.
            raise GraphMindError(f"{lack}, and {obstacle}")
        if not (weights := sources.safetensors(name)):
            raise GraphMindError(f"{lack}, and it has no {sources.SAFETENSORS}")
        first = config.get("pad_token_id", 1) + 1 if config["model_type"] in _ROBERTAS else 0
        shape = {ours: config[k] for ours, keys in _SETTINGS.items() for k in keys if k in config}
        shape["positions"] = min(sources.MAX_TOKENS, config["max_position_embeddings"] - first)
        params = _params(_tensors(weights), shape["layers"], first, shape["positions"])
        tokenizer = sources.require(name, "tokenizer.json").read_text("utf-8")
        settings = {"shape": shape, "pooling": vars(pooling), "tokenizer": tokenizer}
        return restore(name, params, np.frombuffer(json.dumps(settings).encode(), np.uint8))
    except KeyError as error:
        raise GraphMindError(f"cannot load the encoder {name}: it lacks {error}") from None
    except (AttributeError, TypeError, ValueError, safetensors.SafetensorError) as error:
        raise GraphMindError(f"cannot load the encoder {name}: {error}") from None


def restore(name: str, params: Params, settings: np.ndarray) -> TextModel:
    """From a `TextModel`'s own `params` and `settings`."""
    stored = json.loads(settings.tobytes())
    pooling = Pooling(**stored["pooling"] | {"modes": tuple(stored["pooling"]["modes"])})
    network = Bert(**stored["shape"], pooling=pooling.modes, cut=pooling.width)
    fresh = jax.eval_shape(lambda: network.init(jax.random.key(0), bert.example_tokens(network)))
    check_fit(f"the weights of the encoder {name}", params, fresh["params"])
    try:
        tokenizer = tokenizers.Tokenizer.from_str(stored["tokenizer"]).compile()
    except Exception as error:  # Its errors share no narrower base.
        raise GraphMindError(f"cannot load the encoder {name}: {error}") from None
    ids_of, skipped = pooling.reader(tokenizer, network.positions)
    weights = functools.cache(lambda count: pooling.weights(count, skipped))

    def tokenize(text: str) -> tuple[np.ndarray, np.ndarray]:
        ids = np.array(ids_of(sources.legible(text)), np.int32)
        if not len(ids) or ids.max() >= network.words:
            raise GraphMindError(
                f"the tokenizer of the encoder {name} gives no token, or one that its weights "
                f"lack, for {text[:60]!r}"
            )
        return ids, weights(len(ids))

    return TextModel(network, params, tokenize, settings)


def backend(model: TextModel) -> Callable[[Sequence[str]], np.ndarray]:
    model = dataclasses.replace(model, params=jax.device_put(model.params))
    return lambda texts: bert.embed(
        model.network, model.params, [Text(0, *model.tokenize(text)) for text in texts]
    )


def _obstacle(config: Mapping[str, Any], pooling: Pooling) -> str | None:
    """Why `Bert` would not give this model's vectors."""
    if (kind := config.get("model_type")) not in FAMILY:
        return f"its architecture, {kind}, is none of {', '.join(FAMILY)}"
    if "AutoModel" in config.get("auto_map", ()):
        return "its architecture is code of its own"
    if config.get("is_decoder"):
        return "it is a decoder"
    if (places := config.get("position_embedding_type") or "absolute") != "absolute":
        return f"its positions are {places}, not absolute"
    if (activation := config.get("hidden_act", config.get("activation", "gelu"))) not in (
        bert.ACTIVATIONS
    ):
        return f"its activation, {activation}, is none of {', '.join(bert.ACTIVATIONS)}"
    if pooling.unknown:
        return f"its {pooling.unknown[0]} module is no part of BERT"
    return None


def _tensors(path: Path) -> dict[str, np.ndarray]:
    """Without the prefixes that differ between models, and with today's names for norms."""

    def renamed(key: str) -> str:
        return _PREFIXES.sub("", key).replace(".gamma", ".weight").replace(".beta", ".bias")

    with safetensors.safe_open(path, "np") as file:
        keys = file.keys()
        return {renamed(key): np.asarray(file.get_tensor(key), np.float32) for key in keys}


def _params(tensors: Mapping[str, np.ndarray], layers: int, first: int, positions: int) -> Params:
    def module(*names: str) -> dict[str, np.ndarray]:
        name = next((each for each in names if f"{each}.weight" in tensors), names[0])
        weight, bias = tensors[f"{name}.weight"], tensors[f"{name}.bias"]
        return {"scale" if weight.ndim == 1 else "kernel": weight.T.copy(), "bias": bias}

    places = tensors["embeddings.position_embeddings.weight"][first : first + positions]
    if (types := tensors.get("embeddings.token_type_embeddings.weight")) is not None:
        places = places + types[0]  # Every token is of the first type.
    params = {
        "words": {"embedding": tensors["embeddings.word_embeddings.weight"]},
        "places": {"embedding": places},
        "norm": module("embeddings.LayerNorm"),
    }
    for n in range(layers):
        own = {k: module(*(f"layer.{n}.{each}" for each in names)) for k, names in _MODULES.items()}
        joined = map(own.pop, ("query", "key", "value"))
        own["qkv"] = jax.tree.map(lambda *parts: np.concatenate(parts, axis=-1), *joined)
        params |= {f"{name}_{n}": weights for name, weights in own.items()}
    return params

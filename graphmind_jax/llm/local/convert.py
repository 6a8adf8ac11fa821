"""Llama or SmolLM3 safetensors -> one Q4_0 GGUF file, with numpy alone."""

import json
import math
from collections.abc import Container, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  (Importing it teaches numpy bfloat16.)
import numpy as np
from safetensors import SafetensorError, safe_open

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.llm.local import vocabulary
from graphmind_jax.system.files import atomic
from graphmind_jax.system.progress import Bar

_Type = gguf.GGMLQuantizationType
_BLOCK = 32  # Weights to a quantisation block.
_ROWS_AT_ONCE = 2048  # Bounds the float32 copies that quantising makes.
_ARCHITECTURES = {"llama": gguf.MODEL_ARCH.LLAMA, "smollm3": gguf.MODEL_ARCH.SMOLLM3}
_INDEX = "model.safetensors.index.json"


def check(folder: Path, name: str) -> None:
    """Refuses, without reading its weights, a model that `convert` would get wrong."""
    with _explained(name):
        if fault := _fault(json.loads((folder / "config.json").read_bytes())):
            raise GraphMindError(
                f"cannot convert {name}: {fault}; give --model a GGUF file or repository, or serve"
                " the model yourself and give --base_url"
            )
        vocabulary.splitting_rule(folder, name)


def shard_names(folder: Path, present: Container[str], name: str) -> list[str]:
    """The files of weights. Where there is an index, files that it does not list are not."""
    shards = ["model.safetensors"]
    if (folder / _INDEX).exists():
        with _explained(name):
            shards = sorted(set(json.loads((folder / _INDEX).read_bytes())["weight_map"].values()))
    if missing := [shard for shard in shards if shard not in present]:
        raise GraphMindError(f"cannot convert {name}: it has no {missing[0]}")
    return shards


def convert(folder: Path, target: Path) -> None:
    """Writes the model in `folder`, in the hub's layout, to `target`: whole or not at all."""
    check(folder, str(folder))
    with _explained(str(folder)):
        config = json.loads((folder / "config.json").read_bytes())
        kind = config["model_type"]
        with atomic(target) as scratch, closing(gguf.GGUFWriter(scratch, kind)) as writer:
            _add_shape(writer, config)
            vocabulary.add_vocabulary(writer, folder, config["vocab_size"])
            for name, weights in _tensors(folder, config):
                storage = _storage(name, weights)
                writer.add_tensor(name, _quantize(weights, storage), raw_dtype=storage)
            writer.write_header_to_file()
            writer.write_kv_data_to_file()
            writer.write_tensors_to_file()


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except (KeyError, ValueError, RuntimeError, FileNotFoundError, SafetensorError) as error:
        raise GraphMindError(f"cannot convert {name}: damaged or unusual: {error}") from None


def _fault(config: Mapping[str, Any]) -> str | None:
    kind, scaling = config.get("model_type", "unknown"), _rope(config).get("rope_type", "default")
    if kind not in _ARCHITECTURES:
        return f"its architecture is {kind}, not {' or '.join(_ARCHITECTURES)}"
    if "quantization_config" in config:
        return "its weights are already quantised"
    if scaling != "default" and (kind, scaling) != ("llama", "llama3"):
        return f"it uses {scaling} position scaling"
    rotating = config.get("no_rope_layers") or ()
    if config.get("use_sliding_window") or any(
        bool(n % 4) != on for n, on in enumerate(rotating, 1)
    ):
        return "llama.cpp does not know its pattern of attention layers"
    return None


def _rope(config: Mapping[str, Any]) -> dict[str, Any]:
    """The position settings, which transformers has spelled in several ways."""
    given = config.get("rope_parameters") or config.get("rope_scaling") or {}
    defaults = {"rope_theta": config.get("rope_theta", 1e4), "rope_type": given.get("type")}
    return {k: v for k, v in {**defaults, **given}.items() if v is not None}


def _heads(config: Mapping[str, Any]) -> tuple[int, int, int]:
    """Query heads, key-value heads and the width of a head."""
    heads = config["num_attention_heads"]
    width = config.get("head_dim") or config["hidden_size"] // heads
    return heads, config.get("num_key_value_heads") or heads, width


def _add_shape(writer: gguf.GGUFWriter, config: Mapping[str, Any]) -> None:
    heads, kv_heads, width = _heads(config)
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(kv_heads)
    writer.add_key_length(width)
    writer.add_value_length(width)
    writer.add_rope_dimension_count(width)
    writer.add_rope_freq_base(float(_rope(config)["rope_theta"]))
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_vocab_size(config["vocab_size"])


def _tensors(folder: Path, config: Mapping[str, Any]) -> Iterator[tuple[str, np.ndarray]]:
    """Each tensor under its GGUF name, in llama.cpp's layout."""
    heads, kv_heads, width = _heads(config)
    architecture = _ARCHITECTURES[config["model_type"]]
    names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
    shards = shard_names(folder, {path.name for path in folder.iterdir()}, str(folder))
    if _rope(config).get("rope_type") == "llama3":
        yield "rope_freqs.weight", _llama3_factors(_rope(config), width)
    for shard in shards:
        with safe_open(folder / shard, framework="numpy") as file:
            for key in Bar(file.keys(), desc=f"converting {shard}", leave=False):
                if key.endswith("inv_freq"):  # Derived from the config, not learned.
                    continue
                name = names.get_name(key, try_suffixes=(".weight", ".bias"))
                if name is None:
                    raise GraphMindError(f"cannot convert {folder}: unknown tensor {key}")
                weights = file.get_tensor(key)
                if ".attn_q." in name or ".attn_k." in name:
                    weights = _interleave(weights, heads if ".attn_q." in name else kv_heads)
                yield name, weights


def _interleave(weights: np.ndarray, heads: int) -> np.ndarray:
    """transformers rotates a head's two halves against each other; llama.cpp, adjacent rows."""
    halves = weights.reshape(heads, 2, -1, *weights.shape[1:])
    return halves.swapaxes(1, 2).reshape(weights.shape)


def _llama3_factors(rope: Mapping[str, Any], width: int) -> np.ndarray:
    """What divides each rotary frequency: 1 for short waves, `factor` for long ones."""
    wavelengths = 2 * math.pi * rope["rope_theta"] ** (np.arange(0, width, 2) / width)
    turns = rope["original_max_position_embeddings"] / wavelengths
    low, high = rope["low_freq_factor"], rope["high_freq_factor"]
    blend = np.clip((turns - low) / (high - low), 0, 1)
    return 1 / ((1 - blend) / rope["factor"] + blend)


def _storage(name: str, weights: np.ndarray) -> gguf.GGMLQuantizationType:
    if weights.ndim == 1:
        return _Type.F32
    if weights.shape[-1] % _BLOCK:
        return _Type.F16
    # Four bits in the vocabulary's matrices cost more accuracy than anywhere else.
    return _Type.Q8_0 if name in ("token_embd.weight", "output.weight") else _Type.Q4_0


def _quantize(weights: np.ndarray, kind: gguf.GGMLQuantizationType) -> np.ndarray:
    chunks = (weights[i : i + _ROWS_AT_ONCE] for i in range(0, len(weights), _ROWS_AT_ONCE))
    return np.concatenate([gguf.quantize(chunk.astype(np.float32), kind) for chunk in chunks])

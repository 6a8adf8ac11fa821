"""A folder with a tiny model of BERT's family, with random weights, as transformers writes one."""

import json

import numpy as np
from safetensors.numpy import save_file

WORDS = [
    "[CLS]",
    "[SEP]",
    "?",
    "a",
    "b",
    "q",
    "She",
    "has",
    "finds",
    "more",
    "loses",
    "times",
    "many",
    "How",
    "add",
    "subtract",
    "multiply",
]
WIDTH, INNER, POSITIONS = 8, 16, 100

_SIZES = {"hidden_size": WIDTH, "intermediate_size": INNER, "num_attention_heads": 2}
_LAYER = (
    *(f"attention.self.{name}" for name in ("query", "key", "value")),
    *("attention.output.dense", "intermediate.dense", "output.dense"),
    *("attention.output.LayerNorm", "output.LayerNorm"),
)
_DISTILLED_LAYER = (
    *(f"attention.{name}_lin" for name in ("q", "k", "v", "out")),
    *("ffn.lin1", "ffn.lin2", "sa_layer_norm", "output_layer_norm"),
)


def write_bert(folder, kind="bert", layers=1, rename=lambda name: name, dtype="f4", **settings):
    is_distilled, rng = kind == "distilbert", np.random.default_rng(0)
    shapes = {
        "embeddings.word_embeddings.weight": (len(WORDS), WIDTH),
        "embeddings.position_embeddings.weight": (POSITIONS, WIDTH),
        **({} if is_distilled else {"embeddings.token_type_embeddings.weight": (2, WIDTH)}),
        **{f"embeddings.LayerNorm.{part}": (WIDTH,) for part in ("weight", "bias")},
    }
    stack, names = ("transformer", _DISTILLED_LAYER) if is_distilled else ("encoder", _LAYER)
    sizes = [*[(WIDTH, WIDTH)] * 4, (INNER, WIDTH), (WIDTH, INNER), (WIDTH,), (WIDTH,)]
    for n in range(layers):
        for name, size in zip(names, sizes, strict=True):
            shapes[f"{stack}.layer.{n}.{name}.weight"] = size
            shapes[f"{stack}.layer.{n}.{name}.bias"] = size[:1]
    tensors = {
        rename(name): rng.normal(len(size) == 1 and "weight" in name, 0.3, size).astype(dtype)
        for name, size in shapes.items()
    }
    config = {"model_type": kind, "vocab_size": len(WORDS), "max_position_embeddings": POSITIONS}
    if is_distilled:
        config |= {"dim": WIDTH, "hidden_dim": INNER, "n_heads": 2, "n_layers": layers}
    else:
        config |= _SIZES | {"num_hidden_layers": layers}
    vocabulary = {word: index for index, word in enumerate(WORDS)}
    tokenizer = {
        "version": "1.0",
        "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": "?"},
        "pre_tokenizer": {"type": "WhitespaceSplit"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 0], "sep": ["[SEP]", 1]},
    }
    folder.mkdir(parents=True, exist_ok=True)
    save_file(tensors, folder / "model.safetensors", {"format": "pt"})
    (folder / "config.json").write_text(json.dumps(config | settings))
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    return folder

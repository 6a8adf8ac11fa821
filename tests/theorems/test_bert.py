"""Encoders that run in Flax, from safetensors."""

import json
import random

import numpy as np
import pytest

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.embedding import pretrained
from graphmind_jax.embedding.encoders import EncoderConfig, open_encoder
from graphmind_jax.embedding.pooling import Pooling
from graphmind_jax.gnn import tokens
from tests.local.test_downloads import Hub
from tests.local.test_downloads import hub as hub
from tests.tiny_bert import POSITIONS, write_bert

ROBERTA = {"kind": "roberta", "pad_token_id": 2, "layer_norm_eps": 1e-5}
BERT_VECTOR = [-0.455414, -0.015160, 0.555766, -0.295007]


def opened(name, cache):
    return open_encoder(EncoderConfig(name and str(name), cache_dir=str(cache)))


def test_the_default_encoder_gives_the_same_vectors_in_flax_as_in_onnx(tmp_path):
    texts = ["A dog barks.", "Interest is paid on the loan each year.", "", "\ud800 日本語"]
    encoder = opened(None, tmp_path)
    in_flax = pretrained.backend(encoder.trainable())(texts)
    np.testing.assert_allclose(in_flax, encoder.encode(texts), atol=2e-6)


def as_in_old_files(name):
    return "bert." + name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta")


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, BERT_VECTOR),
        ({"rename": as_in_old_files}, BERT_VECTOR),
        ({"hidden_act": "gelu_new"}, [-0.455460, -0.015142, 0.555762, -0.295008]),
        ({"kind": "distilbert"}, [0.467784, 0.005729, -0.393600, 0.046493]),
        (ROBERTA, [-0.421324, -0.186653, 0.840682, 0.056817]),
    ],
)
def test_each_architecture_gives_the_vectors_of_transformers(tmp_path, settings, expected):
    """The expected values are those of transformers 5.27's `AutoModel`."""
    encoder = opened(write_bert(tmp_path / "model", layers=2, **settings), tmp_path)
    np.testing.assert_allclose(encoder.encode(["a b q"])[0, :4], expected, atol=3e-6)


def test_weights_in_bfloat16_are_read(tmp_path):
    encoder = opened(write_bert(tmp_path / "model", layers=2, dtype="bfloat16"), tmp_path)
    np.testing.assert_allclose(encoder.encode(["a b q"])[0, :4], BERT_VECTOR, atol=0.01)


def test_a_vector_depends_on_its_text_alone_and_a_long_text_is_cut(tmp_path):
    rng, model = random.Random(0), write_bert(tmp_path / "model", layers=2)
    texts = [" ".join(rng.choices("abq", k=rng.randrange(90))) for _ in range(40)]
    texts += ["a " * (POSITIONS - 2), "a " * 900]
    together, alone = opened(model, tmp_path / "a").encode(texts), opened(model, tmp_path / "b")
    np.testing.assert_allclose([alone.encode([text])[0] for text in texts], together, atol=1e-6)
    np.testing.assert_allclose(together[-1], together[-2], atol=1e-6)


def test_every_way_of_pooling_is_that_of_the_settings(tmp_path):
    modes = ("cls", "max", "mean", "mean_sqrt_len_tokens", "weightedmean", "lasttoken")
    model = write_bert(tmp_path / "model")
    prompted = {"prompts": {"query": "q "}, "default_prompt_name": "query", "truncate_dim": 45}
    (model / "config_sentence_transformers.json").write_text(json.dumps(prompted))
    (model / "1_Pooling").mkdir()
    pooled = {"pooling_mode": modes, "include_prompt": False}
    (model / "1_Pooling/config.json").write_text(json.dumps(pooled))
    encoder = opened(model, tmp_path)
    loaded = encoder.trainable()
    text = tokens.Text(0, *loaded.tokenize("a b"))
    packed = tokens.pack([[text]], tokens.Room(1, 5, 1), len(modes))
    _, seen = loaded.network.apply({"params": loaded.params}, packed, capture_intermediates=True)
    states = np.asarray(seen["intermediates"]["down_norm_0"]["__call__"])
    expected = Pooling(modes).pool(states, skipped=2)[:, :45]
    found = encoder.encode(["a b", "b b b q"])[:1]
    np.testing.assert_allclose(found, expected / np.linalg.norm(expected), atol=1e-6)


@pytest.mark.parametrize("seed", range(20))
def test_a_pack_holds_each_text_whole_and_once_in_few_rows(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(1, 40, size=rng.integers(1, 200))
    numbers = rng.permutation(1000)[: len(sizes)]
    texts = [
        tokens.Text(number, rng.integers(99, size=size), np.ones((size, 1)))
        for number, size in zip(numbers, sizes, strict=True)
    ]
    rows = tokens.arrange(texts, 64)
    assert len(rows) <= 1.1 * sizes.sum() / 64 + 1
    packed = tokens.pack(rows, tokens.Room(len(rows) + 1, 64, 200), 1)
    assert (packed.owners < 200).sum() == packed.weights.sum() == sizes.sum()
    for text in texts:
        own = packed.owners == np.searchsorted(packed.numbers, text.number)
        assert own.any(axis=1).sum() == 1
        assert packed.ids[own].tolist() == text.ids.tolist()
        assert packed.places[own].tolist() == [*range(len(text.ids))]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"kind": "mpnet"}, "has no ONNX file, and its architecture, mpnet, is none of bert"),
        ({"position_embedding_type": "alibi"}, "its positions are alibi"),
        ({"hidden_act": "swish"}, "its activation, swish,"),
        ({"is_decoder": True}, "it is a decoder"),
        ({"auto_map": {"AutoModel": "own.Model"}}, "code of its own"),
        ({"num_hidden_layers": 2}, "it lacks 'layer.1.attention.self.query.weight'"),
        ({"intermediate_size": 4}, "do not fit the settings: down_0/kernel"),
    ],
)
def test_what_flax_would_not_reproduce_is_refused_with_the_reason(tmp_path, settings, cause):
    with pytest.raises(GraphMindError, match=cause):
        opened(write_bert(tmp_path / "model", **settings), tmp_path).encode(["a"])


@pytest.mark.parametrize("file", ["model.safetensors", "config.json", "tokenizer.json"])
def test_a_damaged_file_is_one_line(tmp_path, file):
    (write_bert(tmp_path / "model") / file).write_text("[1")
    with pytest.raises(GraphMindError, match=r"cannot (load the encoder|reproduce the vectors)"):
        opened(tmp_path / "model", tmp_path).encode(["a"])


def test_a_mirror_that_answers_a_bare_404_serves_a_model_without_onnx(hub, tmp_path, monkeypatch):
    send = Hub.send_header
    monkeypatch.setattr(Hub, "send_header", lambda s, k, v: k == "X-Error-Code" or send(s, k, v))
    with pytest.raises(GraphMindError, match=r"has no config\.json"):
        opened("owner/name", tmp_path).encode(["a"])
    hub.files = {f.name: f.read_bytes() for f in write_bert(tmp_path / "m", layers=2).iterdir()}
    found = opened("owner/name", tmp_path).encode(["a b q"])
    np.testing.assert_allclose(found[0, :4], BERT_VECTOR, atol=3e-6)

"""Fetching and converting a model."""

import io
import json
import shutil
from types import SimpleNamespace

import gguf
import huggingface_hub
import numpy as np
import pytest
import sentencepiece
from safetensors.numpy import save_file

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.requests import Chat
from graphmind_jax.llm import wire
from graphmind_jax.llm.calls import with_overrides
from graphmind_jax.llm.config import ModelConfig
from graphmind_jax.llm.local import convert, weights
from graphmind_jax.llm.local.hub import choose_gguf


def test_the_fastest_gguf_is_chosen_with_all_its_parts():
    parts = ["m-Q8_0-00001-of-00002.gguf", "m-Q8_0-00002-of-00002.gguf"]
    files = ["README.md", "mmproj-q4_0.gguf", "m-f16.gguf", "m-Q4_K_M.gguf", *parts]
    assert choose_gguf(files, None) == ["m-Q4_K_M.gguf"]
    assert choose_gguf(files, "q8_0") == parts
    assert choose_gguf(files, "q2") == []


def write_llama(folder, **changes):
    """A model with two heads of width 16 and next to nothing else."""
    folder.mkdir(parents=True)
    config = {"model_type": "llama", "hidden_size": 32, "intermediate_size": 32, "vocab_size": 3}
    config |= {"num_attention_heads": 2, "num_hidden_layers": 1, "max_position_embeddings": 64}
    (folder / "config.json").write_text(json.dumps(config | {"rms_norm_eps": 1e-5} | changes))
    vocabulary = {"vocab": {"a": 0, "b": 1}, "merges": ["a b"]}
    tokenizer = {"pre_tokenizer": {"type": "ByteLevel"}, "model": vocabulary}
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    rows = np.repeat(np.arange(32, dtype=np.float32)[:, None], 32, axis=1)
    tensors = {f"model.layers.0.self_attn.{name}_proj.weight": rows for name in "qv"}
    save_file(tensors, folder / "model.safetensors")
    return folder


def test_conversion_pairs_rotary_rows_and_scales_long_waves(tmp_path):
    scaling = {"rope_type": "llama3", "factor": 8, "low_freq_factor": 1, "high_freq_factor": 4}
    scaling["original_max_position_embeddings"] = 64
    convert.convert(write_llama(tmp_path / "m", rope_scaling=scaling), tmp_path / "m.gguf")
    read = gguf.GGUFReader(tmp_path / "m.gguf").tensors
    tensors = {each.name: gguf.dequantize(each.data, each.tensor_type) for each in read}
    assert tensors["blk.0.attn_q.weight"][:4, 0].tolist() == [0, 8, 1, 9]
    assert tensors["blk.0.attn_q.weight"][16:18, 0].tolist() == [16, 24]
    assert tensors["blk.0.attn_v.weight"][:, 0].tolist() == list(range(32))
    assert tensors["rope_freqs.weight"][[0, -1]].tolist() == [1, 8]


def test_an_interrupted_conversion_leaves_nothing_in_use(tmp_path, monkeypatch):
    def interrupt(writer):
        raise KeyboardInterrupt

    source, cache = str(write_llama(tmp_path / "m")), tmp_path / "cache"
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(gguf.GGUFWriter, "write_tensors_to_file", interrupt)
        weights.obtain(source, cache)
    assert weights.find(source, cache) is None
    (folder,) = (cache / "models").iterdir()
    (folder / ".1.partial.converted-q4_0.gguf").write_text("What kill -9 leaves.")
    assert [weights.obtain(source, cache)] == list(folder.glob("*.gguf"))


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A folder of repositories in place of the hub. Yields the names of the files fetched."""
    fetched = []

    def list_tree(repository, **options):
        if not (tmp_path / repository).is_dir():
            raise huggingface_hub.errors.OfflineModeIsEnabled("no such repository")
        return [
            SimpleNamespace(path=path.name, size=2 * 10**9 if "model" in path.name else 1)
            for path in (tmp_path / repository).iterdir()
        ]

    def download(repository, name, **options):
        fetched.append(name)
        return str(tmp_path / repository / name)

    monkeypatch.setattr(huggingface_hub, "list_repo_tree", list_tree)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=3 * 10**9))
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    return fetched


@pytest.mark.parametrize("architecture", ["llama", "gpt2"])
def test_a_ready_gguf_is_used_only_for_what_we_cannot_convert(hub, tmp_path, architecture):
    write_llama(tmp_path / "owner/name", model_type=architecture)
    ready = tmp_path / "owner/name-GGUF/name-q4_k_m.gguf"
    ready.parent.mkdir()
    ready.write_bytes(b"GGUF")
    first, again = (weights.obtain("owner/name", tmp_path / "cache").name for _ in range(2))
    assert first == again == ("converted-q4_0.gguf" if architecture == "llama" else ready.name)
    assert weights.obtain("owner/name:Q4_K_M", tmp_path / "cache") == ready


def test_sizes_are_told_and_checked_before_fetching(hub, tmp_path, capsys, monkeypatch):
    write_llama(tmp_path / "owner/name")
    weights.obtain("owner/name", tmp_path / "cache")
    assert "2.0 GB to fetch, and about 2.6 GB of disk" in capsys.readouterr().err
    hub.clear()
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**9))
    with pytest.raises(GraphMindError, match=r"needs 2\.6 GB of disk"):
        weights.obtain("owner/name", tmp_path / "other")
    assert "model.safetensors" not in hub


def test_an_unfit_repository_is_refused_before_its_weights_are_fetched(hub, tmp_path):
    write_llama(tmp_path / "owner/name", model_type="gpt2")
    with pytest.raises(GraphMindError, match="architecture is gpt2"):
        weights.obtain("owner/name", tmp_path / "cache")
    assert "model.safetensors" not in hub
    with pytest.raises(GraphMindError, match="cannot download owner/absent"):
        weights.obtain("owner/absent", tmp_path / "cache")


@pytest.mark.parametrize(
    ("variant", "chosen"),
    [
        ("F16", "long-name.f16.gguf"),
        ("bf16", "m-BF16.gguf"),
        ("Q4_K", None),
        (None, "long-name.f16.gguf"),
    ],
)
def test_a_variant_is_a_whole_word_of_a_file_of_weights(variant, chosen):
    files = [
        "m-BF16.gguf",
        "f16.imatrix.gguf",
        "imatrix-f16.gguf",
        "m-IQ4_K.gguf",
        "long-name.f16.gguf",
    ]
    assert choose_gguf(files, variant) == ([chosen] if chosen else [])


def converted(folder):
    convert.convert(folder, folder / "m.gguf")
    return gguf.GGUFReader(folder / "m.gguf")


def test_only_the_shards_in_the_index_are_read(tmp_path):
    folder = write_llama(tmp_path / "m")
    save_file({"model.norm.weight": np.ones(32, np.float32)}, folder / "part-1.safetensors")
    index = {"weight_map": {"model.norm.weight": "part-1.safetensors"}}
    (folder / "model.safetensors.index.json").write_text(json.dumps(index))
    assert [tensor.name for tensor in converted(folder).tensors] == ["output_norm.weight"]
    (folder / "part-1.safetensors").unlink()
    with pytest.raises(GraphMindError, match=r"no part-1\.safetensors"):
        converted(folder)


WORD = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
SPLIT = {"type": "Split", "pattern": {"Regex": WORD}, "behavior": "Isolated", "invert": False}
BYTES = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": True}
UNSPLIT = BYTES | {"use_regex": False}


def split_by(folder, steps, normalizer=None):
    path = write_llama(folder) / "tokenizer.json"
    splitter = {"type": "Sequence", "pretokenizers": steps}
    changes = {"normalizer": normalizer, "pre_tokenizer": splitter}
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))
    return folder


@pytest.mark.parametrize(
    ("steps", "rule"),
    [
        ([BYTES], "gpt-2"),
        ([{"type": "Digits", "individual_digits": True}, BYTES], "smollm"),
        ([SPLIT, UNSPLIT], "llama-bpe"),
    ],
)
def test_a_known_pre_tokeniser_gets_its_name(tmp_path, steps, rule):
    folder = split_by(tmp_path / "m", steps, {"type": "Sequence", "normalizers": []})
    assert converted(folder).fields["tokenizer.ggml.pre"].contents() == rule


@pytest.mark.parametrize(
    ("steps", "normalizer", "named"),
    [
        ([SPLIT | {"pattern": {"Regex": WORD.replace("{1,3}", "")}}, UNSPLIT], None, "Regex"),
        ([SPLIT | {"behavior": "Removed"}, UNSPLIT], None, "Removed"),
        ([SPLIT, BYTES], None, '"use_regex": true'),
        ([UNSPLIT], None, '"use_regex": false'),
        ([BYTES | {"add_prefix_space": True}], None, '"add_prefix_space": true'),
        ([{"type": "Digits", "individual_digits": False}, BYTES], None, "Digits"),
        ([{"type": "Punctuation"}, BYTES], None, "Punctuation"),
        ([BYTES], {"type": "Lowercase"}, "Lowercase"),
    ],
)
def test_another_pre_tokeniser_is_refused_by_name(tmp_path, steps, normalizer, named):
    with pytest.raises(GraphMindError, match=f"pre-tokeniser.*{named}.*none of.*llama-bpe"):
        converted(split_by(tmp_path / "m", steps, normalizer))


def test_smollm3_converts_with_a_pinned_date_and_no_opening_token(tmp_path):
    folder = write_llama(tmp_path / "m", model_type="smollm3", no_rope_layers=[1, 1, 1, 0])
    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    tokenizer["pre_tokenizer"] = {"pretokenizers": [SPLIT, UNSPLIT]}
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    template = {"chat_template": '{{ strftime_now("%d %B %Y") }}'}
    (folder / "tokenizer_config.json").write_text(json.dumps(template))
    fields = {name: field.contents() for name, field in converted(folder).fields.items()}
    assert fields["general.architecture"] == "smollm3"
    assert fields["tokenizer.chat_template"] == '{{ "08 July 2025" }}'
    assert fields["tokenizer.ggml.add_bos_token"] is False
    with pytest.raises(GraphMindError, match="pattern of attention"):
        converted(write_llama(tmp_path / "n", model_type="smollm3", no_rope_layers=[1, 0]))


@pytest.mark.parametrize("prefix", [True, False])
def test_sentencepiece_keeps_its_scores_and_prefix_space(tmp_path, prefix):
    folder, model = write_llama(tmp_path / "m", vocab_size=9), io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(["ab abc cab"] * 9), model_writer=model, vocab_size=8, minloglevel=2
    )
    pieces = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    vocabulary = {"byte_fallback": True, "vocab": {pieces.id_to_piece(n): n for n in range(8)}}
    (folder / "tokenizer.json").write_text(json.dumps({"model": vocabulary}))
    (folder / "tokenizer_config.json").write_text(json.dumps({"add_prefix_space": prefix}))
    with pytest.raises(GraphMindError, match=r"tokenizer\.model"):
        converted(folder)
    (folder / "tokenizer.model").write_bytes(model.getvalue())
    fields = converted(folder).fields
    assert fields["tokenizer.ggml.scores"].contents()[:8] == [pieces.get_score(n) for n in range(8)]
    assert fields["tokenizer.ggml.add_space_prefix"].contents() is prefix


def test_thinking_is_asked_for_and_given_room():
    config = ModelConfig(thinking=True, extra_body='{"chat_template_kwargs": {"tools": []}}')
    body = wire.request_body(with_overrides(Chat("a", (), 40), config), "m", config, "max_tokens")
    assert body["chat_template_kwargs"] == {"tools": [], "enable_thinking": True}
    assert body["max_tokens"] == 2600
    assert "chat_template_kwargs" not in wire.request_body(Chat("a", ()), "m", ModelConfig(), None)

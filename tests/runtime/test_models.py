"""Choosing, fetching, converting and serving a model."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import gguf
import huggingface_hub
import numpy as np
import psutil
import pytest
from safetensors.numpy import save_file

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.llm import session as llm
from graphmind_jax.llm.config import DEFAULT_MODEL, ModelConfig
from graphmind_jax.llm.local import convert, weights
from graphmind_jax.llm.target import resolve
from graphmind_jax.runtime.driver import open_driver
from tests import fake_server
from tests.fake_server import Response, error
from tests.runtime.support import ASK, chat, replies, wait_until

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def test_a_key_alone_spends_no_money(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-some-secret-key")
    assert (resolve(ModelConfig()).endpoint, resolve(ModelConfig()).model) == (
        "embedded",
        DEFAULT_MODEL,
    )
    assert resolve(ModelConfig(model="openai/gpt-oss-20b")).endpoint == "embedded"
    hosted = resolve(ModelConfig(model="gpt-4o-mini"))
    assert hosted.is_openai
    assert "secret" not in repr(hosted)


def test_a_server_names_its_only_model(server, monkeypatch, tmp_path):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/")
    assert (resolve(ModelConfig()).endpoint, resolve(ModelConfig()).model) == (server.url, "fake")
    (tmp_path / "own.gguf").write_bytes(b"GGUF")
    assert resolve(ModelConfig(model=str(tmp_path / "own.gguf"))).endpoint == "embedded"
    server.models = ("one", "two")
    with pytest.raises(GraphMindError, match="'one', 'two': choose one with --model"):
        resolve(ModelConfig())


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("gpt-4o-mini", "set OPENAI_API_KEY"),
        ("llama3", "unknown model"),
        ("models/absent.gguf", "does not exist"),
        (__file__, "not a GGUF file"),
    ],
    ids=["hosted", "bare", "absent", "other"],
)
def test_an_unusable_model_is_explained(name, cause):
    with pytest.raises(GraphMindError, match=cause):
        resolve(ModelConfig(model=name))


def test_weights_are_known_by_content(tmp_path):
    for name, content in (("a", b"1"), ("b", b"1"), ("c", b"2")):
        (tmp_path / name).write_bytes(b"GGUF" + bytes(5_000_000) + content * 50_000)
    a, b, c = (weights.fingerprint(tmp_path / name) for name in "abc")
    assert a == b != c


def test_the_fastest_gguf_is_chosen_with_all_its_parts():
    parts = ["m-Q8_0-00001-of-00002.gguf", "m-Q8_0-00002-of-00002.gguf"]
    files = ["README.md", "mmproj-q4_0.gguf", "m-f16.gguf", "m-Q4_K_M.gguf", *parts]
    assert weights.choose_gguf(files, None) == ["m-Q4_K_M.gguf"]
    assert weights.choose_gguf(files, "q8_0") == parts
    assert weights.choose_gguf(files, "q2") == []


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

    def list_files(repository):
        if not (tmp_path / repository).is_dir():
            raise huggingface_hub.errors.OfflineModeIsEnabled("no such repository")
        return [path.name for path in (tmp_path / repository).iterdir()]

    def download(repository, name):
        fetched.append(name)
        return str(tmp_path / repository / name)

    monkeypatch.setattr(huggingface_hub, "list_repo_files", list_files)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    return fetched


def test_the_publishers_gguf_is_preferred_to_converting(hub, tmp_path):
    write_llama(tmp_path / "owner/name")
    ready = tmp_path / "owner/name-GGUF/name-q4_k_m.gguf"
    ready.parent.mkdir()
    ready.write_bytes(b"GGUF")
    assert [weights.obtain("owner/name", tmp_path / "cache") for _ in range(2)] == [ready] * 2
    assert hub == [ready.name]


def test_an_unfit_repository_is_refused_before_its_weights_are_fetched(hub, tmp_path):
    write_llama(tmp_path / "owner/name", model_type="gpt2")
    with pytest.raises(GraphMindError, match="architecture is gpt2"):
        weights.obtain("owner/name", tmp_path / "cache")
    assert hub == ["config.json"]
    with pytest.raises(GraphMindError, match="cannot download owner/absent"):
        weights.obtain("owner/absent", tmp_path / "cache")


def test_a_file_that_does_not_load_is_one_line(tmp_path):
    (tmp_path / "cut.gguf").write_bytes(b"GGUF\3\0\0\0")
    with pytest.raises(GraphMindError, match=r"cannot load .*cut\.gguf"):
        replies(ModelConfig(model=str(tmp_path / "cut.gguf"), cache_dir=str(tmp_path)), chat("a"))


@pytest.fixture(scope="module")
def small_model(tmp_path_factory):
    cache = tmp_path_factory.mktemp("cache")
    try:
        weights.obtain(SMALL, cache)
    except GraphMindError as error:
        if "cannot download" not in str(error):
            raise
        pytest.skip(str(error))
    return ModelConfig(model=SMALL, cache_dir=str(cache), concurrency=2, context_window=256)


def servers(parent):
    return [child for child in parent.children() if child.cmdline()[-1].endswith("server.py")]


def test_the_embedded_server_answers_and_is_started_only_when_needed(small_model, monkeypatch):
    schema = {"type": "object", "properties": {"ok": {"type": "boolean"}}, "required": ["ok"]}
    requests = (
        chat("What is the capital of France?", max_tokens=12),
        chat("Answer in JSON.", max_tokens=30, schema=schema | {"additionalProperties": False}),
    )
    with open_driver(small_model) as driver:
        assert not servers(psutil.Process())
        capital, verdict, long = driver.run(ASK, [*requests, chat("word " * 400)])
        (child,) = servers(psutil.Process())
        child.kill()
        with pytest.raises(GraphMindError, match="embedded server stopped: it was killed"):
            driver.run(ASK, [chat("Still there?")])
    assert "Paris" in capital.value.text
    assert set(json.loads(verdict.value.text)) == {"ok"}
    assert long.value.finish == "overflow"
    assert capital.cost.prompt_tokens > 0 == capital.cost.unmetered

    monkeypatch.delattr(llm, "EmbeddedServer")
    by_path = replace(small_model, model=str(weights.find(SMALL, Path(small_model.cache_dir))))
    assert replies(by_path, *requests) == [capital.value, verdict.value]


@pytest.mark.parametrize("ending", ["kill", "return"])
def test_the_embedded_server_never_outlives_its_parent(small_model, ending):
    script = (
        "import asyncio, sys; from graphmind_jax.llm.local.server import EmbeddedServer;"
        "server = EmbeddedServer(sys.argv[1], 1, 256);"
        "print(asyncio.run(server.ready()), flush=True); sys.stdin.read()"
    )
    file = weights.find(SMALL, Path(small_model.cache_dir))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, file], **pipes) as parent:
        assert parent.stdout.readline().startswith(b"http://127.0.0.1:")
        (child,) = servers(psutil.Process(parent.pid))
        if ending == "kill":
            parent.kill()

    def is_gone():
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(is_gone, 30)


@pytest.mark.parametrize(
    ("listing", "cause"),
    [
        *((error(n, headers={"x-should-retry": "false"}), None) for n in (404, 405, 501)),
        (Response(200, b"<html>"), None),
        (Response(200, {"models": []}), None),
        *((error(n, headers={"x-should-retry": "false"}), f"HTTP {n}") for n in (400, 429, 503)),
        (error(200), "an error"),
        (Response(200, {"data": []}), "empty"),
    ],
)
def test_only_a_server_without_a_list_gets_the_name_default(model, monkeypatch, listing, cause):
    monkeypatch.setattr(fake_server._Handler, "do_GET", lambda handler: handler._send(listing))
    if cause is None:
        assert resolve(model(model=None)).model == "default"
    else:
        with pytest.raises(GraphMindError, match=f"{cause}.*give --model"):
            resolve(model(model=None))

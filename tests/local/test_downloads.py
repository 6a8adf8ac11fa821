"""The hub's own client, against a hub on loopback."""

import hashlib
import json
import re
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import huggingface_hub
import numpy as np
import pytest
from huggingface_hub import constants, hf_api

from graphmind_jax.embedding import encoders
from graphmind_jax.embedding.encoders import DEFAULT_ENCODER, EncoderConfig, open_encoder
from graphmind_jax.llm.config import DEFAULT_MODEL
from graphmind_jax.llm.local import weights
from graphmind_jax.llm.local.downloads import REVISIONS
from graphmind_jax.system import progress
from graphmind_jax.system.progress import Bar, Progress
from tests.local.test_weights import write_llama

MAIN = "a" * 40
TABLE = np.array([[3, 4], [0, 2]], "<f4")


class Hub(BaseHTTPRequestHandler):
    """Serves the server's `files` in any repository, and records the `revisions` asked for."""

    def do_GET(self):
        route = re.search(r"/(tree|resolve)/(\w+)/?(.*)", urlsplit(self.path).path)
        kind, revision, name = route.groups()
        files = self.server.files
        self.server.revisions.append(revision)
        listing = [{"type": "file", "path": n, "size": len(files[n]), "oid": ""} for n in files]
        content = json.dumps(listing).encode() if kind == "tree" else files.get(name)
        self.send_response(404 if content is None else 200)
        self.send_header("X-Repo-Commit", self.server.main if revision == "main" else revision)
        if content is None:
            self.send_header("X-Error-Code", "EntryNotFound")
        self.send_header("ETag", hashlib.sha256(content or b"").hexdigest())
        self.send_header("Content-Length", str(len(content or b"")))
        self.end_headers()
        if content and self.command == "GET":
            self.wfile.write(content)

    do_HEAD = do_GET

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.files, server.revisions, server.main = {}, [], MAIN
        url = f"http://127.0.0.1:{server.server_port}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(hf_api.api, "endpoint", url)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def message(*fields):
    """A protocol buffer of numbered integers, strings and messages, all of them small."""
    encoded = b""
    for number, value in fields:
        value = value.encode() if isinstance(value, str) else value
        if isinstance(value, int):
            encoded += bytes([number << 3, value])
        else:
            size = [len(value)] if len(value) < 128 else [len(value) & 127 | 128, len(value) >> 7]
            encoded += bytes([number << 3 | 2, *size]) + value
    return encoded


def encoder_files(folder, location):
    """An ONNX graph that looks its tokens up in `TABLE`, which lies in `location`."""
    apart = message((1, "location"), (2, location))
    table = message((1, 2), (1, 2), (2, 1), (8, "table"), (13, apart), (14, 1))
    node = message((1, "table"), (1, "input_ids"), (2, "states"), (4, "Gather"))
    ids, states = (
        message((1, name), (2, message((1, message((1, kind))))))
        for name, kind in (("input_ids", 7), ("states", 1))
    )
    graph = message((1, node), (2, "encoder"), (5, table), (11, ids), (12, states))
    words = {"type": "WordLevel", "vocab": {"a": 0, "b": 1}, "unk_token": "a"}
    return {
        f"{folder}model.onnx": message((1, 8), (7, graph), (8, message((2, 17)))),
        f"{folder}{location}": TABLE.tobytes(),
        "tokenizer.json": json.dumps({"version": "1.0", "model": words}).encode(),
    }


def encode(folder, name=None):
    return open_encoder(EncoderConfig(name, cache_dir=str(folder))).encode(["a", "b"])


@pytest.mark.parametrize("folder", ["", "onnx/"])
@pytest.mark.parametrize("location", ["model.onnx_data", "model.onnx.data", "Constant_7"])
def test_an_encoder_comes_with_the_tensors_that_it_keeps_apart(hub, tmp_path, folder, location):
    hub.files = encoder_files(folder, location)
    np.testing.assert_allclose(encode(tmp_path / "a", "owner/name"), [[0.6, 0.8], [0, 1]])
    hub.revisions.clear()
    encode(tmp_path / "b", "owner/name")
    assert not hub.revisions


def test_a_graph_that_was_fetched_alone_gets_its_own_commits_tensors(hub, tmp_path):
    hub.files = encoder_files("onnx/", "model.onnx_data")
    encoders._weights("owner/name")
    hub.main = "b" * 40
    np.testing.assert_allclose(encode(tmp_path, "owner/name"), [[0.6, 0.8], [0, 1]])


def test_the_default_encoder_is_pinned_and_an_earlier_download_serves(hub, tmp_path):
    hub.files = encoder_files("onnx/", "model.onnx_data")
    hub.main = REVISIONS[DEFAULT_ENCODER]
    for name in ("tokenizer.json", "onnx/model.onnx_data"):
        huggingface_hub.hf_hub_download(DEFAULT_ENCODER, name)
        del hub.files[name]
    hub.revisions.clear()
    assert encode(tmp_path).shape == (2, 2)
    assert set(hub.revisions) == {REVISIONS[DEFAULT_ENCODER]}


def model_files(folder):
    return {path.name: path.read_bytes() for path in write_llama(folder).iterdir()}


@pytest.mark.parametrize("model", [DEFAULT_MODEL, "owner/name"])
def test_only_the_default_model_is_pinned(hub, tmp_path, model):
    hub.files = model_files(tmp_path / "source")
    assert weights.obtain(model, tmp_path / "cache").is_file()
    assert set(hub.revisions) == {REVISIONS[DEFAULT_MODEL] if model == DEFAULT_MODEL else "main"}


def test_a_model_that_was_converted_before_is_not_fetched_again(hub, tmp_path):
    converted = tmp_path / "models/HuggingFaceTB--SmolLM3-3B/converted-q4_0.gguf"
    converted.parent.mkdir(parents=True)
    converted.write_bytes(b"GGUF")
    assert (weights.obtain(DEFAULT_MODEL, tmp_path), hub.revisions) == (converted, [])


def test_a_log_shows_the_download_in_place_of_the_run(hub, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", 0)
    hub.files = model_files(tmp_path / "source")
    with Progress("cot", 1) as run:
        capsys.readouterr()
        monkeypatch.setattr(Hub, "log_message", lambda *_: run.refresh())  # At each request.
        weights.obtain("owner/name", tmp_path / "cache")
        during = capsys.readouterr().err
    assert re.search(r"model.safetensors: (\S+k)/\1, ", during)
    assert "converting model.safetensors: 0/2" in during
    assert "cot:" not in during
    assert "cot: 0/1" in capsys.readouterr().err


def test_a_terminal_shows_only_the_newest_bar(monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with Progress("cot", 1) as run:
        capsys.readouterr()
        with Bar(desc="file", total=9):
            run.refresh()
        assert set(re.findall(r"(\w+): \d+/", capsys.readouterr().err)) == {"file"}

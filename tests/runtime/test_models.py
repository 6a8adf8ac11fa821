"""Choosing, fetching, converting and serving a model."""

import asyncio
import json
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.llm.config import DEFAULT_MODEL, ModelConfig
from graphmind_jax.llm.local import weights
from graphmind_jax.llm.local.server import EmbeddedServer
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


def test_a_file_that_does_not_load_is_one_line(tmp_path):
    (tmp_path / "cut.gguf").write_bytes(b"GGUF\3\0\0\0")
    with pytest.raises(GraphMindError, match=r"cannot load .*cut\.gguf"):
        replies(ModelConfig(model=str(tmp_path / "cut.gguf"), cache_dir=str(tmp_path)), chat("a"))


def serve_with(library, tmp_path, monkeypatch, **settings):
    """Asks the embedded server, whose child imports `library` in place of llama.cpp."""
    (tmp_path / "xllamacpp.py").write_text(library)
    (tmp_path / "m.gguf").write_bytes(b"GGUF")
    monkeypatch.syspath_prepend(tmp_path)
    config = ModelConfig(model=str(tmp_path / "m.gguf"), cache_dir=str(tmp_path), **settings)
    return replies(config, chat("a"))


def test_a_server_that_never_gets_ready_is_stopped(tmp_path, monkeypatch):
    with pytest.raises(GraphMindError, match=r"not ready after 0\.1 s \(--timeout\)"):
        serve_with("import threading; threading.Event().wait()", tmp_path, monkeypatch, timeout=0.1)
    assert not servers(psutil.Process())


def test_no_thread_waits_for_input_while_the_server_imports(tmp_path, monkeypatch):
    """On Windows, one would hang the import of numpy."""
    library = "import sys, threading; sys.exit(f'error: {threading.active_count()} thread')"
    with pytest.raises(GraphMindError, match="error: 1 thread"):
        serve_with(library, tmp_path, monkeypatch)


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

    monkeypatch.delattr("graphmind_jax.llm.local.server.EmbeddedServer")
    by_path = replace(small_model, model=str(weights.find(SMALL, Path(small_model.cache_dir))))
    assert replies(by_path, *requests) == [capital.value, verdict.value]


def test_the_embedded_server_ends_with_its_input(small_model):
    """That is all that ends an orphan outside Linux."""
    server = EmbeddedServer(weights.find(SMALL, Path(small_model.cache_dir)), 1, 256)
    try:
        asyncio.run(server.ready())
        server._child.stdin.close()
        assert server._child.wait(120) == 0
    finally:
        server.stop()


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


def test_examples_name_no_retired_model():
    root = Path(__file__).parents[2]
    pages = [root / "README.md", *root.glob("docs/*.md"), *root.glob("experiments/papers/*.flags")]
    named = {name for page in pages for name in re.findall(r"\bgpt-\d[\w.-]*\w", page.read_text())}
    assert named == {"gpt-6-luna"}

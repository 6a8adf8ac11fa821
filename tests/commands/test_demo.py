import http.server
import json
import threading

import psutil

from graphmind_jax import selector
from graphmind_jax.commands.main import run
from graphmind_jax.runtime import read_run

# What the embedded server's child imports in place of llama.cpp. It notes each of its starts.
LIBRARY = """
import os, pathlib, types
from tests.fake_server import FakeServer

def CommonParams():
    parts = ("model", "cpuparams", "cpuparams_batch")
    return types.SimpleNamespace(**{name: types.SimpleNamespace() for name in parts})

def Server(params):
    with pathlib.Path(__file__).with_name("starts").open("a") as starts:
        print(os.getpid(), file=starts)
    server = FakeServer(lambda body: "So 7 * 12 = 84. The answer is 84.").__enter__()
    return types.SimpleNamespace(listening_address=server.url.removesuffix("/v1"))
"""


def test_without_gsm8k_the_demo_runs_on_the_bundled_set_and_one_server(
    tmp_path, capsys, monkeypatch
):
    (tmp_path / "xllamacpp.py").write_text(LIBRARY)
    (tmp_path / "m.gguf").write_bytes(b"GGUF")
    monkeypatch.syspath_prepend(tmp_path)
    # This handler has no GET, so every download is refused.
    mirror = http.server.HTTPServer(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler)
    threading.Thread(target=mirror.serve_forever, daemon=True).start()
    with mirror:
        status = run(
            [
                "demo",
                f"--out={tmp_path}",
                f"--cache_dir={tmp_path / 'cache'}",
                f"--data_mirror=http://me:hunter2@127.0.0.1:{mirror.server_port}",
                f"--model={tmp_path / 'm.gguf'}",
            ]
        )
        mirror.shutdown()
    assert status == 0
    (server,) = (tmp_path / "starts").read_text().split()
    assert not psutil.pid_exists(int(server))
    printed = "".join(capsys.readouterr())
    assert "model-written problems instead" in printed and "hunter2" not in printed
    assert printed.index("$ graphmind solve") < printed.index("$ graphmind train")
    assert "Chain 1: 84 (judged" in printed
    manifest = json.loads((tmp_path / "bundled" / "graphmind" / "run.json").read_text())
    assert manifest["selector_hash"] == selector.fingerprint(selector.SHIPPED)
    for method in ("graphmind", "cot"):
        summary = json.loads((tmp_path / "bundled" / method / "summary.json").read_text())
        assert (summary["n"], summary["complete"]) == (3, True)
    (proof,) = read_run(tmp_path / "bundled" / "family").traces()
    assert len(proof["details"]["graph"]["steps"]) >= 5 and not proof["calls"]
    assert printed.index("Answer: granddaughter") < printed.index("muffins")
    page = (tmp_path / "bundled" / "report.html").read_text()
    assert page.index("family.jsonl") < page.index("model_written test")  # It opens on the proof.

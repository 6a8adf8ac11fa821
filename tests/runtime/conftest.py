import json

import pytest

from graphmind_jax.commands.main import run
from graphmind_jax.llm import client
from graphmind_jax.llm.config import ModelConfig
from tests.fake_server import FakeServer
from tests.runtime.support import solver, write_problems


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(client, "_FIRST_DELAY", 0.001)
    monkeypatch.setattr(client, "_LONGEST_DELAY", 0.01)


@pytest.fixture
def server():
    with FakeServer(solver) as server:
        yield server


@pytest.fixture
def model(server, tmp_path):
    """Makes a ModelConfig for `server`."""
    fixed = {"model": "fake", "base_url": server.url, "cache_dir": str(tmp_path / "cache")}
    return lambda **changes: ModelConfig(**fixed | changes)


class Lab:
    """Runs `graphmind eval` on twelve small sums."""

    def __init__(self, folder, server, capsys):
        self.folder, self.server, self._capsys = folder, server, capsys
        self.data = write_problems(folder / "sums.jsonl", range(12))

    def argv(self, *flags, out="run", cache="cache"):
        return [
            *("eval", "--method=cot", "--dataset=custom", f"--data={self.data}", "--model=fake"),
            *(f"--base_url={self.server.url}", f"--cache_dir={self.folder / cache}"),
            *(f"--out={self.folder / out}", *flags),
        ]

    def run(self, *flags, **folders):
        """Runs a command that must succeed, and returns what it printed."""
        status = run(self.argv(*flags, **folders))
        printed = self._capsys.readouterr()
        assert status == 0, printed.err
        return printed.out + printed.err

    def fail(self, *flags, **folders):
        """Runs a command that must fail with one line, and returns the line."""
        assert run(self.argv(*flags, **folders)) == 1
        (line,) = self._capsys.readouterr().err.splitlines()
        return line

    def read(self, name, out="run"):
        text = (self.folder / out / name).read_text()
        return list(map(json.loads, text.splitlines())) if name[-1] == "l" else json.loads(text)

    def outputs(self, out="run"):
        """All that an interruption must not change."""
        spending = dict.fromkeys(("paid", "endpoint_events"))
        files = [(self.folder / out / n).read_bytes() for n in ("results.jsonl", "traces.jsonl")]
        return files, self.read("summary.json", out) | spending

    def clean(self, *flags):
        """The outputs of an unbroken run with a cache of its own."""
        self.server.reply = solver
        self.run(*flags, out="clean", cache="clean_cache")
        return self.outputs("clean")


@pytest.fixture
def lab(tmp_path, server, capsys):
    return Lab(tmp_path, server, capsys)

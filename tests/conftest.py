from pathlib import Path

import pytest
from hypothesis import settings

from graphmind_jax.llm.config import DEFAULT_MODEL
from graphmind_jax.llm.local import weights

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of real benchmark files that lies beside a development checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("needs the benchmark files in ../shared")
    return folder


@pytest.fixture(autouse=True)
def no_hosted_model(monkeypatch):
    """A developer's own key or endpoint must never be reached from a test."""
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(autouse=True)
def no_default_model(request, monkeypatch):
    """A test that forgets its fake server would fetch 6 GB, and pass a quarter of an hour later."""
    obtain = weights.obtain

    def guarded(model, cache):
        if model == DEFAULT_MODEL and "hub" not in request.fixturenames:  # That one is a mock.
            pytest.fail("this test would fetch the default model")
        return obtain(model, cache)

    monkeypatch.setattr(weights, "obtain", guarded)


@pytest.fixture(autouse=True)
def no_real_bucket(monkeypatch):
    def refuse(self, name):
        pytest.fail(f"a test reached for a real {name} store")

    monkeypatch.setattr("etils.epath.backend._FileSystemSpecBackend._get_filesystem", refuse)

from pathlib import Path

import fsspec
import pytest
from hypothesis import settings

from graphmind_jax.llm.config import DEFAULT_MODEL
from graphmind_jax.llm.local import weights
from tests.fake_bucket import FakeBucket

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
    """Our clients come from here, and so do those of Orbax, through `etils.epath`."""

    def refuse(name, **options):
        pytest.fail(f"a test reached for a real {name} store")

    monkeypatch.setattr("fsspec.filesystem", refuse)


@pytest.fixture
def bucket(no_real_bucket, monkeypatch):
    """A server behind gs://b. The real client is pointed at it, and seeks no credentials."""
    refuse = fsspec.filesystem
    monkeypatch.setenv("GCSFS_NO_TELEMETRY", "1")  # On Google's cloud it asks a metadata server.
    with FakeBucket() as server:

        def connect(name, **options):
            kind = fsspec.get_filesystem_class(name) if name == "gs" else refuse(name)
            return kind(token="anon", endpoint_url=server.url, **options)

        monkeypatch.setattr("fsspec.filesystem", connect)
        yield server


@pytest.fixture
def large_packs(monkeypatch):
    """Small packs take the ways through a step that are kept for large ones."""
    for module in ("messages", "repeats"):
        monkeypatch.setattr(f"graphmind_jax.gnn.{module}._WORTH_COMPILING", 0)

import pytest

from tests.gnn.conftest import jax_settings as jax_settings


@pytest.fixture(autouse=True)
def scratch_cache(monkeypatch, tmp_path_factory):
    """One for all tests, since a judge is opened again for each cache folder."""
    monkeypatch.setenv("GRAPHMIND_CACHE", str(tmp_path_factory.getbasetemp() / "judge-cache"))

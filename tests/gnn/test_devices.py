from pathlib import Path
from types import SimpleNamespace

from graphmind_jax.gnn import devices


def test_a_relative_cache_stays_where_it_was_when_the_directory_changes(tmp_path, monkeypatch):
    values = {"jax_compilation_cache_dir": None}
    config = SimpleNamespace(values=values, update=values.__setitem__)
    monkeypatch.setattr(devices, "jax", SimpleNamespace(config=config))
    monkeypatch.chdir(tmp_path)
    devices.keep_compilations(Path("cache"))
    assert Path(values["jax_compilation_cache_dir"]) == tmp_path / "cache" / "jax"

import jax
import pytest
from jax.experimental.compilation_cache import compilation_cache


@pytest.fixture(scope="package", autouse=True)
def jax_settings(tmp_path_factory):
    """Strict broadcasting; and quick, shared compilation, which is most of these tests' time."""
    settings = {
        "jax_numpy_rank_promotion": "raise",
        "jax_disable_most_optimizations": True,
        "jax_compilation_cache_dir": str(tmp_path_factory.mktemp("jax")),
        "jax_persistent_cache_min_compile_time_secs": 0.1,
    }
    before = {name: jax.config.values[name] for name in settings}
    for name, value in settings.items():
        jax.config.update(name, value)
    compilation_cache.reset_cache()
    yield settings
    for name, value in before.items():
        jax.config.update(name, value)
    compilation_cache.reset_cache()

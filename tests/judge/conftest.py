from tests.gnn.conftest import jax_settings as jax_settings

import pytest

from graphmind_jax.gnn.config import DeviceConfig
from graphmind_jax.selector.training import train
from tests.gnn.conftest import jax_settings as jax_settings
from tests.selector import toys


@pytest.fixture(scope="package")
def prepared():
    return toys.prepared()


@pytest.fixture(scope="package")
def trained(prepared, jax_settings, tmp_path_factory):
    """The folder of one unbroken run on one device. Tests that change it work on a copy."""
    folder = tmp_path_factory.mktemp("selector")
    train(prepared, folder, toys.WordEncoder(), toys.TINY, DeviceConfig(**toys.HARDWARE))
    return folder

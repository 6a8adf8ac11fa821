import json

import pytest

from graphmind_jax.data import DataConfig, load


@pytest.fixture
def write(tmp_path):
    """Saves text, bytes, or a list of records as JSON Lines."""

    def write(name, content):
        if isinstance(content, list):
            content = "".join(json.dumps(record) + "\n" for record in content)
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def read():
    def read(dataset, data, default_split="test", **flags):
        return load(DataConfig(dataset=dataset, data=str(data), **flags), default_split)

    return read

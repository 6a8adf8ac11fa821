"""Runs plans: the driver, and the tools that answer their requests."""

from graphmind_jax import _moved
from graphmind_jax.embedding.encoders import EncoderConfig, open_encoder
from graphmind_jax.llm.config import ModelConfig
from graphmind_jax.runtime.driver import Driver, Finished, open_driver

__all__ = ["Driver", "EncoderConfig", "Finished", "ModelConfig", "open_driver", "open_encoder"]
__all__ += list(_moved.NAMES[__name__])
__getattr__ = _moved.forward_names(__name__)

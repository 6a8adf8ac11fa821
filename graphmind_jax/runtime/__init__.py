"""The edge: everything that touches a network, a process, a clock or a run folder."""

from graphmind_jax.runtime.config import ModelConfig
from graphmind_jax.runtime.driver import Driver, Finished, open_driver
from graphmind_jax.runtime.dry_run import Estimate, estimate
from graphmind_jax.runtime.encoders import EncoderConfig, open_encoder
from graphmind_jax.runtime.evaluation import evaluate
from graphmind_jax.runtime.job import EvalConfig, Evaluation
from graphmind_jax.runtime.runs import Run, read_run

__all__ = [
    "Driver",
    "EncoderConfig",
    "Estimate",
    "EvalConfig",
    "Evaluation",
    "Finished",
    "ModelConfig",
    "Run",
    "estimate",
    "evaluate",
    "open_driver",
    "open_encoder",
    "read_run",
]

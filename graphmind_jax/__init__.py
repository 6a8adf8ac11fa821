"""GraphMind and Syzygy of Thoughts in JAX, and a GNN that judges what an LLM wrote."""

from graphmind_jax.api import compare, evaluate, head, pick, prepare, probe, score, solve, train
from graphmind_jax.core.errors import GraphMindError

__version__ = "0.2.0"
__all__ = [
    "GraphMindError",
    "__version__",
    "compare",
    "evaluate",
    "head",
    "pick",
    "prepare",
    "probe",
    "score",
    "solve",
    "train",
]

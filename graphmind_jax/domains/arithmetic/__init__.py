"""Word problems: each number is a node, and each theorem one operation."""

from pathlib import Path

from graphmind_jax.core.domain import Domain
from graphmind_jax.domains.arithmetic.annotator import annotate
from graphmind_jax.domains.arithmetic.layout import lay_out
from graphmind_jax.methods import growth
from graphmind_jax.selector.config import preset

ARITHMETIC = Domain(
    start=growth.start,
    expand=growth.expand,
    lay_out=lay_out,
    annotate=annotate,
    presets={"default": preset("default"), "paper": preset("paper")},
    selector=Path(__file__).with_name("selector"),
    paper_selector=Path(__file__).with_name("paper_selector"),
    benchmarks={
        "gsm8k": {"hints": "inline", "theorem_confidence": 0.9},
        "svamp": {},
        "multiarith": {},
        "asdiv": {},
    },
)

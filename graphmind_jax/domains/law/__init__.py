"""Rules in words, applied to a case: they turn on its phrases, its parties and its figures."""

from pathlib import Path

from graphmind_jax.core.domain import Domain
from graphmind_jax.domains.arithmetic import ARITHMETIC
from graphmind_jax.domains.law.annotator import annotate, knows
from graphmind_jax.domains.law.config import RULES
from graphmind_jax.domains.law.layout import lay_out
from graphmind_jax.methods import growth

LAW = Domain(
    start=growth.start,
    expand=growth.expand,
    lay_out=lay_out,
    annotate=annotate,
    presets={"rules": RULES, **ARITHMETIC.presets},
    catalogue=Path(__file__).with_name("catalogue.json"),
    selector=Path(__file__).with_name("selector"),
    paper_selector=Path(__file__).with_name("paper_selector"),
    benchmarks={"legalbench": {"theorem_confidence": 0.8}},
    knows_task=knows,
)

"""Pages of reports: each theorem is a whole formula, whose operands the selector points at."""

from pathlib import Path

from graphmind_jax.core.domain import Domain
from graphmind_jax.domains.arithmetic import ARITHMETIC
from graphmind_jax.domains.finance.annotator import annotate
from graphmind_jax.domains.finance.config import FormulaConfig, lay_out
from graphmind_jax.domains.finance.spelling import start
from graphmind_jax.methods import growth

FINANCE = Domain(
    start=start,
    expand=growth.expand,
    lay_out=lay_out,
    annotate=annotate,
    presets={"formulas": FormulaConfig, **ARITHMETIC.presets},
    catalogue=Path(__file__).with_name("catalogue.json"),
    selector=Path(__file__).with_name("selector"),
    paper_selector=Path(__file__).with_name("paper_selector"),
    benchmarks={"finqa": {"theorem_confidence": 0.5}},
)

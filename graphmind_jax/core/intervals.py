"""The interval of a proportion."""

import math

_Z = 1.959963984540054  # The normal quantile for 95%.


def wilson(correct: float, n: float) -> tuple[float, float]:
    """The 95% Wilson score interval. Unlike SciPy's, it takes fractional counts."""
    if not n:
        return 0.0, 1.0
    centre = (correct + _Z**2 / 2) / (n + _Z**2)
    margin = _Z * math.sqrt(max(0.0, correct * (n - correct) / n) + _Z**2 / 4) / (n + _Z**2)
    return float(centre - margin) if correct > 0 else 0.0, float(
        centre + margin
    ) if correct < n else 1.0

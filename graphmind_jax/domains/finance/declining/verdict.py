"""From the networks' forecast to one that allows for the gate and the checks."""

from dataclasses import replace

import numpy as np

from graphmind_jax.domains.finance.declining.checks import contradicts
from graphmind_jax.domains.finance.declining.features import index_of
from graphmind_jax.domains.finance.declining.gate import Gate
from graphmind_jax.domains.finance.page import Page
from graphmind_jax.selector.kinds import Forecast

# The least confidence that is answered, chosen on FinQA's dev split and TAT-QA's even pages.
_LEAST = 0.08
_LEAST_IF_SHORT = 0.25  # With few figures to choose from, the networks are sure even when wrong.


def gated(gate: Gate, page: Page, forecast: Forecast) -> Forecast:
    """Every chance times the gate's. To decline is to offer no theorem and no proposal."""
    proposals = forecast.proposals
    is_sound = proposals and not contradicts(page, proposals[0])
    share = gate.chance(page.facts) if is_sound else 0.0
    proposals = tuple(replace(each, chance=round(share * each.chance, 4)) for each in proposals)
    confidence = proposals[0].chance if proposals else 0.0
    if confidence < (_LEAST_IF_SHORT if index_of(page.facts[:-1]).is_short else _LEAST):
        return Forecast(np.full_like(forecast.scores, -np.inf), 0.0, confidence=confidence)
    scores = share * forecast.scores
    return forecast._replace(scores=scores, confidence=confidence, proposals=proposals)

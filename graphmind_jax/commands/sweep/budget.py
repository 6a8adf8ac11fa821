"""Makes --token_budget and --money_budget hold for a sweep's folder as a whole."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from graphmind_jax.llm.calls import Cost, total
from graphmind_jax.llm.config import ModelConfig
from graphmind_jax.llm.meter import Meter
from graphmind_jax.runs.folder import LEDGER


class Budget:
    def __init__(self, out: Path) -> None:
        self._out = out
        self._paid: dict[Path, Cost] = {}
        self._open: Path | None = None

    def share(self, model: ModelConfig, folder: Path) -> ModelConfig:
        """`model` for the step that writes `folder`, with what the other steps have left."""
        if model.token_budget is None and model.money_budget is None:
            return model
        changed = [self._open] if self._open else self._out.rglob(LEDGER)
        self._paid |= {ledger: Meter(model, ledger).paid for ledger in changed}
        self._open = folder / LEDGER
        others = total(cost for ledger, cost in self._paid.items() if ledger != self._open)
        spent = {
            "token_budget": others.prompt_tokens + others.completion_tokens,
            "money_budget": model.price(others.prompt_tokens, others.completion_tokens) or 0,
        }
        limits = {name: getattr(model, name) for name in spent}
        left: dict[str, Any] = {
            name: max(0, limit - spent[name]) for name, limit in limits.items() if limit is not None
        }
        return replace(model, **left)

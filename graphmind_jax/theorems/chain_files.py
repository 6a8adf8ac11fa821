"""A prepared folder's chains, one a line."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.graph import Chain, ReasoningGraph, Step, Theorem
from graphmind_jax.theorems.library import Library

Draws = tuple[int, ...]  # For each step, how often a balanced epoch holds it.


def chain_lines(chains: Iterable[tuple[Chain, Draws | None]]) -> str:
    rows = (
        {"id": chain.id, **vars(chain.graph)} | ({} if d is None else {"draws": d})
        for chain, d in chains
    )
    return "".join(json.dumps(row, default=vars) + "\n" for row in rows)


def read_chains(path: Path, library: Library) -> list[tuple[Chain, Draws]]:
    known = {"", *(theorem.id for theorem in library.theorems)}
    chains = []
    for number, line in enumerate(path.read_bytes().splitlines(), 1):
        try:
            chain, draws = _parse(json.loads(line))
        except (KeyError, TypeError, ValueError, RecursionError) as error:
            raise GraphMindError(
                f"{path}, line {number}, is not a chain ({type(error).__name__}: {error}): "
                "correct it, or run the same graphmind prepare again"
            ) from None
        own = {theorem.id for theorem in chain.graph.theorems}
        if lost := {step.theorem for step in chain.graph.steps} - own - known:
            raise GraphMindError(
                f"{path}, line {number}, uses the theorem {min(lost)!r}, which the library lacks: "
                "put it back, or run graphmind prepare with --library"
            )
        chains.append((chain, draws))
    return chains


def _parse(row: dict[str, Any]) -> tuple[Chain, Draws]:
    conditions = tuple(row["conditions"])
    # Releases that did not mark guessed edges read every edge from the step's text.
    steps = tuple(Step(**{"guessed": True} | s | {"uses": tuple(s["uses"])}) for s in row["steps"])
    draws = tuple(row.get("draws", (1,) * len(steps)))
    for known, step in enumerate(steps, len(conditions)):
        if not all(0 <= index < known for index in step.uses):
            raise ValueError("a step uses a fact that does not come before it")
    if len(draws) != len(steps):
        raise ValueError("draws and steps differ in number")
    texts = (*conditions, *(text for step in steps for text in (step.theorem, step.text)))
    theorems = tuple(Theorem(**each) for each in row.get("theorems", ()))
    texts += tuple(text for theorem in theorems for text in vars(theorem).values())
    if not all(isinstance(text, str) for text in texts):
        raise ValueError("a condition, theorem or step is not text")
    return Chain(row["id"], ReasoningGraph(conditions, steps, theorems)), draws

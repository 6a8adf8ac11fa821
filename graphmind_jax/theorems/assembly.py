"""The last stage of `prepare`, for either annotator: balance and embed the chains."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from graphmind_jax.core.encoder import Encoder
from graphmind_jax.core.graph import Chain
from graphmind_jax.theorems.balance import BalanceConfig, draw_steps
from graphmind_jax.theorems.library import Library
from graphmind_jax.theorems.prepared import Prepared


def assemble(
    dataset: str,
    library: Library,
    train: Sequence[Chain],
    validation: Sequence[Chain],
    encoder: Encoder,
    balance: BalanceConfig,
    seed: int,
    record: Mapping[str, Any],
) -> Prepared:
    texts = [theorem.statement for theorem in library.theorems]
    for graph in (chain.graph for chain in (*train, *validation)):
        texts += graph.conditions[-1:] if library.has_formulas else graph.facts
    texts = list(dict.fromkeys(texts))
    draws = draw_steps(train, balance, seed)
    usage = Counter(step.theorem for chain in train for step in chain.graph.steps if step.theorem)
    counts = {
        "theorems": len(library.theorems),
        "train_chains": len(train),
        "train_steps": usage.total(),
        "balanced_steps": sum(map(sum, draws)),
        "validation_chains": len(validation),
        "validation_steps": sum(len(chain.graph.steps) for chain in validation),
        "steps_per_theorem": {theorem.id: usage[theorem.id] for theorem in library.theorems},
    }
    return Prepared(
        dataset=dataset,
        encoder=encoder.name,
        library=library,
        train=tuple(train),
        validation=tuple(validation),
        embeddings=dict(zip(texts, encoder.encode(texts), strict=True)),
        draws=draws,
        balance_labels=balance.balance_labels,
        record={**record, **counts},
    )

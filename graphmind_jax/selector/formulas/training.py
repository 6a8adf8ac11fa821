"""Prepared chains of one formula each, as a task for `gnn.loop`."""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from graphmind_jax.core import formulas
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.graph import Chain
from graphmind_jax.gnn import loop, update
from graphmind_jax.graphs.page_graph import page_graph
from graphmind_jax.selector.config import FormulaConfig
from graphmind_jax.selector.formulas import arrays, network
from graphmind_jax.selector.formulas.search import Searcher
from graphmind_jax.selector.graph.states import Embed
from graphmind_jax.theorems.prepared import Prepared


def task_of(prepared: Prepared, config: FormulaConfig, embed: Embed) -> loop.Task:
    """A question without its page teaches the formula alone. The last epoch is the one kept."""
    if not prepared.library.has_formulas:
        raise GraphMindError("--preset=formulas needs chains whose library has formulas")
    theorems = prepared.library.theorems
    index = {theorem.id: place for place, theorem in enumerate(theorems)}
    pages = [page_graph(chain.graph.conditions) for chain in prepared.train]
    steps = [chain.graph.steps[0] for chain in prepared.train]
    labels = [index[step.theorem] for step in steps]
    operands = [*map(arrays.locate, pages, (theorems[each].formula for each in labels), steps)]
    tabulator = arrays.Tabulator(
        arrays.build_vocabulary(pages, theorems, config.vocabulary), config.edges
    )
    questions = embed([chain.graph.conditions[-1] for chain in prepared.train])
    library = tabulator.formulas(theorems, embed([theorem.statement for theorem in theorems]))
    model = network.Ensemble(config, len(tabulator.vocabulary))
    searcher = Searcher(model, theorems, tabulator, embed)
    held = [chain for chain in prepared.validation if len(chain.graph.conditions) > 1]
    return loop.Task(
        params=update.init(model, config.seed, *network.example_inputs(tabulator, library)),
        constants=library,
        loss=functools.partial(network.terms, model),
        graphs=tabulator.graphs(pages, questions, labels, operands),
        examples=np.arange(len(pages)),
        validate=_validator(searcher, held, {t.id: t.formula for t in theorems}) if held else None,
        extras={"vocabulary": tabulator.vocabulary},
    )


def _validator(searcher: Searcher, chains: Sequence[Chain], formula_of: dict[str, str]) -> Any:
    batches = list(searcher.batches([chain.graph for chain in chains]))

    def validate(params: update.Params, library: arrays.Formulas) -> dict[str, float]:
        params = jax.device_put(params)
        found = (each for batch in batches for each in searcher(params, library, *batch))
        rows = [
            (
                best.theorem.id == step.theorem,
                best.theorem.formula == formula_of[step.theorem],
                best.answer == formulas.answer(step.expression),
            )
            for forecast, chain in zip(found, chains, strict=True)
            for best in forecast.proposals[:1]
            for step in chain.graph.steps[:1]
        ]
        shares = np.reshape(rows, (-1, 3)).sum(axis=0) / len(chains)
        names = ("val_top1", "val_next_op_accuracy", "val_answer_accuracy")
        return dict(zip(names, shares.tolist(), strict=True))

    return validate

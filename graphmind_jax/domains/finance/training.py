"""Prepared chains of one formula each, as a task."""

import dataclasses
import functools
import itertools
from collections.abc import Sequence
from random import Random
from typing import Any

import jax
import numpy as np

from graphmind_jax.core.graph import Chain, Library
from graphmind_jax.domains.finance import arrays, network
from graphmind_jax.domains.finance.config import FormulaConfig
from graphmind_jax.domains.finance.declining.cases import cases_of
from graphmind_jax.domains.finance.declining.gate import Gate, fit, read_gate
from graphmind_jax.domains.finance.generated.questions import Sheets, solved
from graphmind_jax.domains.finance.page_graph import PageGraph
from graphmind_jax.domains.finance.search import Searcher
from graphmind_jax.exact import formulas
from graphmind_jax.gnn.graphs import Graphs
from graphmind_jax.gnn.training.task import Swap, Task, Texts
from graphmind_jax.gnn.weights import Params, initialiser
from graphmind_jax.selector.kinds import Learning
from graphmind_jax.selector.manifest import read_manifest

_POOL = 5  # Each epoch draws its generated questions from so many times as many.


def task_of(learning: Learning, config: FormulaConfig) -> Task:
    """A question without its page teaches the formula alone. Generated ones join each epoch.

    From scratch the last epoch is kept. From stored weights, whose features are `known`, the best.
    """
    prepared, embed, known = learning.prepared, learning.embed, learning.known
    domain = prepared.open_domain()

    def pages_of(chains: Sequence[Chain]) -> list[PageGraph]:
        return [domain.lay_out(each.graph.before(0), prepared.library, config) for each in chains]

    theorems = prepared.library.theorems
    index = {theorem.id: place for place, theorem in enumerate(theorems)}
    sheets, real = Sheets(prepared.train), len(prepared.train)
    fresh = round(config.generated * sum(len(c.graph.conditions) > 1 for c in prepared.train))
    stream = solved(sheets, prepared.library, Random(0))
    chains = [*prepared.train, *itertools.islice(stream, fresh * min(_POOL, config.train_epoch))]
    pages = pages_of(chains)
    own = arrays.build_vocabulary(pages, theorems, config.vocabulary)
    tabulator = arrays.Tabulator(np.union1d(own, np.array(known, np.uint32)), config.edges)

    def graphs_of(chains: Sequence[Chain], pages: Sequence[PageGraph]) -> tuple[Graphs, np.ndarray]:
        steps = [chain.graph.steps[0] for chain in chains]
        labels = [index[step.theorem] for step in steps]
        operands = [*map(arrays.locate, pages, (theorems[each].formula for each in labels), steps)]
        questions = embed([chain.graph.conditions[-1] for chain in chains])
        return tabulator.graphs(pages, questions, labels, operands), np.arange(len(pages))

    def examples(rng: np.random.Generator) -> np.ndarray:
        return np.append(np.arange(real), real + rng.permutation(len(chains) - real)[:fresh])

    def held_out() -> tuple[Graphs, np.ndarray]:
        return graphs_of(held, pages_of(held))

    def logits(params: Params, library: arrays.Formulas, graph: Any) -> jax.Array:
        return model.bind(params).encode(graph, library)[0][:-1]

    library = tabulator.formulas(theorems, embed([theorem.statement for theorem in theorems]))
    model = network.Ensemble(config, len(tabulator.vocabulary))
    searcher = Searcher(model, theorems, tabulator, embed)
    held = [chain for chain in prepared.validation if len(chain.graph.conditions) > 1]
    gate = _gate(learning, sheets)._asdict() if config.decline else {}
    task = Task(
        initialiser(model, *network.example_inputs(tabulator, library)),
        library,
        functools.partial(network.terms, model),
        graphs_of(chains, pages)[0],
        examples,
        validate=_validator(searcher, held, pages_of(held), prepared.library) if held else None,
        score="val_answer_accuracy" if known else "",
        extras={"vocabulary": tabulator.vocabulary, **gate},
        logits=logits,
        held_out=held_out if held else None,
    )
    return dataclasses.replace(task, texts=_texts(library, task.validate))


def _texts(library: arrays.Formulas, validate: Any) -> Texts:
    """The encoder reads each question, and every theorem."""

    def swapped(swap: Swap, tables: arrays.Formulas) -> arrays.Formulas:
        return tables._replace(embeddings=swap(tables.embeddings))

    return Texts(
        problems=None,
        read=lambda graphs, chosen: graphs.globals.embedding[chosen],
        candidates=lambda _: library.embeddings,
        swap=lambda swap, tables, graph: (swapped(swap, tables), _with_questions(swap, graph)),
        validate=lambda swap, params: validate(params, swapped(swap, library), swap),
    )


def _with_questions(swap: Swap, graph: Any) -> Any:
    return graph._replace(globals=graph.globals._replace(embedding=swap(graph.globals.embedding)))


def _gate(learning: Learning, sheets: Sheets) -> Gate:
    start = learning.start
    has_gate = start and getattr(read_manifest(start).config, "decline", False)
    cases = [*cases_of(learning.prepared.train, sheets, learning.prepared.library, Random(0))]
    return fit(cases, read_gate(start) if start and has_gate else Gate())


def _validator(
    searcher: Searcher, chains: Sequence[Chain], pages: Sequence[PageGraph], library: Library
) -> Any:
    batches = list(searcher.batches(pages))

    def validate(params: Params, tables: arrays.Formulas, swap: Swap = np.asarray) -> Any:
        params = jax.device_put(params)
        swapped = ((_with_questions(swap, pack), own) for pack, own in batches)
        found = (each for batch in swapped for each in searcher(params, tables, *batch))
        rows = [
            (
                best.theorem.id == step.theorem,
                best.theorem.formula == library.by_id[step.theorem].formula,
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

"""A corpus of reasoning states, as a task."""

import dataclasses
import functools
from typing import Any

import jax
import jraph
import numpy as np

from graphmind_jax.gnn.graphs import Graphs, ranges
from graphmind_jax.gnn.training.task import Swap, Task, Texts
from graphmind_jax.gnn.training.tuning import most_examples
from graphmind_jax.gnn.weights import initialiser
from graphmind_jax.selector import model
from graphmind_jax.selector.config import SelectorConfig
from graphmind_jax.selector.graph.states import Tables
from graphmind_jax.selector.network import Network, example_inputs
from graphmind_jax.selector.training import losses
from graphmind_jax.selector.training.corpus import Constants, Corpus
from graphmind_jax.selector.training.validation import Validator


def task_of(corpus: Corpus, config: SelectorConfig) -> Task:
    network = Network(config, len(corpus.vocabulary))
    width, size = corpus.constants.nodes.embeddings.shape[1], len(corpus.theorems)
    room = min(size, most_examples(config, corpus.problems[corpus.train]) + config.negatives)
    # A theorem that is only ever a negative would learn to lose everywhere.
    taught = np.unique(corpus.labels[corpus.train].clip(-1))
    offered = taught[taught >= 0] if config.anchor else np.arange(size)
    validates = len(corpus.validation) > 0

    def candidates(states: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return model.draw_candidates(corpus.labels[states], offered, config.negatives, room, rng)

    def logits(params: Any, constants: Constants, graph: jraph.GraphsTuple) -> jax.Array:
        reading, theorems = network.bind(params)(graph, constants.nodes, constants.theorems)
        return model.similarity(reading.vectors, theorems) / config.temperature

    task = Task(
        init=initialiser(network, *example_inputs(config, width)),
        constants=corpus.constants,
        loss=functools.partial(losses.terms, network),
        graphs=corpus.graphs,
        examples=corpus.train,
        shared=candidates,
        validate=Validator(corpus, network) if validates else None,
        score="val_next_op_accuracy",
        extras={"vocabulary": corpus.vocabulary},
        starts_useful=bool(config.anchor),
        logits=logits,
        held_out=(lambda: (corpus.graphs, corpus.validation)) if validates else None,
        detach=detach,
    )
    return with_texts(task, corpus.problems)


def with_texts(task: Task, problems: np.ndarray) -> Task:
    """For a task on `Constants`, whose `shared` is its candidates."""
    nodes, theorems = task.constants.nodes.embeddings, task.constants.theorems.embeddings

    def rows(graphs: Graphs, chosen: np.ndarray) -> np.ndarray:
        own = ranges(graphs.node_start[chosen], graphs.n_node[chosen])
        return np.unique(graphs.nodes.text[own])

    def swap(function: Swap, constants: Constants, graph: Any) -> tuple[Constants, Any]:
        found = (function(each.embeddings) for each in (constants.nodes, constants.theorems))
        return _with_vectors(constants, *found), graph

    def validate(function: Swap, params: Any) -> Any:
        assert task.held_out and task.validate
        held, table = rows(*task.held_out()), np.zeros_like(nodes)
        table[held] = function(nodes[held])
        constants = _with_vectors(task.constants, table, function(theorems))
        return task.validate(params, jax.device_put(constants))

    texts = Texts(
        problems,
        read=lambda graphs, chosen: nodes[rows(graphs, chosen)],
        candidates=lambda drawn: theorems if drawn is None else theorems[drawn[drawn >= 0]],
        swap=swap,
        validate=validate,
    )
    return dataclasses.replace(task, texts=texts)


def _with_vectors(constants: Constants, nodes: Any, theorems: Any) -> Constants:
    return constants._replace(
        nodes=constants.nodes._replace(embeddings=nodes),
        theorems=constants.theorems._replace(embeddings=theorems),
    )


def detach(constants: Constants, graph: jraph.GraphsTuple) -> tuple[Constants, jraph.GraphsTuple]:
    nodes, rows = graph.nodes, np.arange(len(graph.nodes.text), dtype=np.int32)
    own = Tables(constants.nodes.embeddings[nodes.text], constants.nodes.bags[nodes.bag])
    return constants._replace(nodes=own), graph._replace(nodes=nodes._replace(text=rows, bag=rows))

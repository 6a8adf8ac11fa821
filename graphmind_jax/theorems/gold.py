"""`--annotator=gold`: chains and a library from a dataset's own solutions, without an LLM."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from graphmind_jax.core import graph as graphs
from graphmind_jax.core.encoder import Encoder
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.graph import Chain
from graphmind_jax.core.problem import Example
from graphmind_jax.methods.retrieval import RetrievalConfig, retrieve_with
from graphmind_jax.theorems.clustering import WorkedStep, find_library, label_steps
from graphmind_jax.theorems.cues import cues_of
from graphmind_jax.theorems.library import Library, read_library
from graphmind_jax.theorems.solutions import gold_lines

_CATALOGUES = Path(__file__).with_name("catalogues")


@dataclass(frozen=True)
class Worked:
    """A gold chain whose steps have no theorem yet."""

    example: Example
    chain: Chain
    steps: tuple[WorkedStep, ...]


def gold_chains(
    dataset: str,
    examples: Sequence[Example],
    library: Library,
    encoder: Encoder,
    retrieval: RetrievalConfig,
) -> tuple[Chain, ...]:
    """A chain, labelled from `library` alone, for each example whose solution has steps."""
    worked = work_through(dataset, examples, encoder, retrieval)
    return tuple(chain for _, chain in label(worked, library, encoder))


def work_through(
    dataset: str, examples: Sequence[Example], encoder: Encoder, retrieval: RetrievalConfig
) -> tuple[Worked, ...]:
    """Grows each graph as inference would: from the retrieved premises, a step at a time."""
    worked = []
    for example in examples:
        if not (lines := gold_lines(dataset, example)):
            continue
        graph = graphs.start(retrieve_with(encoder, retrieval, example.problem))
        steps = []
        for line in lines:
            cues = cues_of(graph, line.text, line.expression)
            steps.append(WorkedStep(line.text, line.operation, cues))
            graph = graphs.expand(graph, "", line.text, line.expression)
        worked.append(Worked(example, Chain(example.problem.id, graph), tuple(steps)))
    return tuple(worked)


def cluster(worked: Sequence[Worked], size: int, seed: int) -> Library:
    """The library that the steps of these chains give."""
    steps = [step for each in worked for step in each.steps if step.operation]
    if not steps:
        raise GraphMindError(
            "these solutions have no arithmetic to cluster: "
            "give your own theorems with --library, or use --annotator=llm"
        )
    name = "finance" if any(each.example.program for each in worked) else "arithmetic"
    return find_library(steps, read_library(_CATALOGUES / f"{name}.json"), size, seed)


def label(
    worked: Sequence[Worked], library: Library, encoder: Encoder
) -> list[tuple[Example, Chain]]:
    """Names each step's theorem. A solution in words alone needs a library with verbal rules."""
    if all(theorem.operation for theorem in library.theorems):
        worked = [each for each in worked if each.steps[0].operation]
    labels = iter(label_steps([step for each in worked for step in each.steps], library, encoder))
    chains = []
    for each in worked:
        steps = tuple(replace(step, theorem=next(labels)) for step in each.chain.graph.steps)
        chains.append((each.example, Chain(each.chain.id, replace(each.chain.graph, steps=steps))))
    return chains

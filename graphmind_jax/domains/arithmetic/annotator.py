"""Chains from worked solutions. Without a library, their steps are clustered into one."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from graphmind_jax.core.domain import Annotated, Solved
from graphmind_jax.core.encoder import Encoder
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.graph import Chain, Library
from graphmind_jax.core.problem import Example
from graphmind_jax.data import is_validation
from graphmind_jax.data.solutions import gold_lines
from graphmind_jax.domains.arithmetic.clustering import WorkedStep, find_library, label_steps
from graphmind_jax.methods import growth
from graphmind_jax.theorems.cues import cues_of
from graphmind_jax.theorems.library import read_library

CATALOGUE = Path(__file__).with_name("catalogue.json")  # The clusters choose from its rules.


@dataclass(frozen=True)
class Worked:
    """A gold chain whose steps have no theorem yet."""

    example: Example
    chain: Chain
    steps: tuple[WorkedStep, ...]


def annotate(solved: Solved) -> Annotated:
    worked = work_through(solved)
    if solved.library:
        return label(worked, solved.library, solved.encoder)
    if not (train := [each for each in worked if not is_validation(each.example)]):
        return Annotated(Library(()), ())
    return label(worked, cluster(train, solved.library_size, solved.seed), solved.encoder)


def work_through(solved: Solved) -> tuple[Worked, ...]:
    """Grows each graph as inference would, a step at a time."""
    worked = []
    for example, graph in zip(solved.examples, solved.graphs, strict=True):
        steps = []
        for line in gold_lines(solved.dataset, example):
            cues = cues_of(graph, line.text, line.expression)
            steps.append(WorkedStep(line.text, line.operation, cues, line.theorem))
            graph = growth.expand(graph, "", line.text, expression=line.expression)
        if steps:
            worked.append(Worked(example, Chain(example.problem.id, graph), tuple(steps)))
    return tuple(worked)


def cluster(worked: Sequence[Worked], size: int, seed: int) -> Library:
    """The library that the steps of these chains give."""
    steps = [step for each in worked for step in each.steps if step.operation]
    if not steps or any(step.theorem for step in steps):
        cause = "name their theorems" if steps else "have no arithmetic to cluster"
        raise GraphMindError(
            f"these solutions {cause}: give your theorems with --library, or use --annotator=llm"
        )
    return find_library(steps, read_library(CATALOGUE), size, seed)


def label(worked: Sequence[Worked], library: Library, encoder: Encoder) -> Annotated:
    """Names each step's theorem. A solution in words alone needs a library with verbal rules."""
    for each in worked:
        own = {"", *(theorem.id for theorem in each.chain.graph.theorems)}
        named = (step.theorem for step in each.steps)
        if unknown := [name for name in named if name not in own and name not in library.by_id]:
            raise GraphMindError(
                f"problem {each.chain.id} names the theorem [{unknown[0]}], which the library lacks"
            )
    if library.theorems and all(theorem.operation for theorem in library.theorems):
        worked = [each for each in worked if each.steps[0].operation or each.steps[0].theorem]
    found = label_steps([step for each in worked for step in each.steps], library, encoder)
    labels = (theorem for theorem, _ in found)
    chains = []
    for each in worked:
        steps = tuple(replace(step, theorem=next(labels)) for step in each.chain.graph.steps)
        if any(step.theorem for step in steps):
            chains.append(
                (each.example, Chain(each.chain.id, replace(each.chain.graph, steps=steps)))
            )
    return Annotated(library, chains, Counter(how for _, how in found))

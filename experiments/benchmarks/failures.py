"""Sorts a GraphMind run's wrong answers by their first fault, and prints one JSON object.

Takes --run, and that run's data flags. It compares with the dataset's worked solutions, so a
sound route that they do not take counts as a fault too.
"""

import json
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

from graphmind_jax import data
from graphmind_jax.commands.flags import Flags
from graphmind_jax.core.config import Config, option
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.graph import ReasoningGraph, Step
from graphmind_jax.core.problem import Example
from graphmind_jax.data.solutions import gold_lines
from graphmind_jax.exact import arithmetic
from graphmind_jax.exact.quantities import readings_in
from graphmind_jax.methods import exactness
from graphmind_jax.runs.folder import read_run
from graphmind_jax.selector.manifest import LIBRARY
from graphmind_jax.selector.shipped import choose
from graphmind_jax.theorems.library import read_library


@dataclass(frozen=True)
class FailuresConfig(Config):
    """What to sort."""

    run: str = option("", "A run folder of a GraphMind method, with its traces.")
    selector: str | None = option(None, "The run's selector. Default: the shipped one.")


def cause(graph: ReasoningGraph, example: Example, operations: Mapping[str, str]) -> str:
    """Why a chain went wrong. `operations` gives each theorem's."""
    known = readings_in(f"{example.problem.question} {example.solution}")
    to_do = list(gold_lines("", example))
    for index, step in enumerate(graph.steps):
        if not step.result:
            continue
        if not to_do:
            return "stopping"  # It had the answer, and went on.
        if not exactness.adds_up(step.text):
            return "arithmetic"
        result = Fraction(step.result)
        if result in known:
            done = result == arithmetic.evaluate(to_do[-1].expression)
            to_do = (
                [] if done else [g for g in to_do if arithmetic.evaluate(g.expression) != result]
            )
            continue
        used = arithmetic.operation_of(step.expression)
        if used == operations.get(step.theorem) and used != to_do[0].operation:
            return "selection"  # It obeyed a theorem, and the solution's next step is another.
        if used == to_do[0].operation or exactness.untraced(graph.before(index), step.text):
            return "premises"
        return "own_operation"
    return "stopping" if to_do else "parsing"


def _graph(described: Mapping[str, Any]) -> ReasoningGraph:
    steps = (
        Step(each["theorem"], each["text"], tuple(each["uses"]), each["expression"], each["result"])
        for each in described["steps"]
    )
    return ReasoningGraph(tuple(described["conditions"]), tuple(steps))


def main(argv: Sequence[str]) -> None:
    flags = Flags(argv, (FailuresConfig, data.DataConfig))
    config, source = flags.read(FailuresConfig), flags.read(data.DataConfig)
    library = read_library(choose(config.selector, source.dataset) / LIBRARY)
    operations = {theorem.id: theorem.operation for theorem in library.theorems}
    examples = {example.problem.question: example for example in data.load(source)}
    run = read_run(Path(config.run))
    causes: Counter[str] = Counter()
    obeyed = []
    for row, trace in zip(run.results, run.traces(), strict=True):
        if row["correct"] is None:
            continue
        if "graph" not in trace["details"] or trace["question"] not in examples:
            raise GraphMindError(f"{config.run} is not a GraphMind run on this data")
        graph = _graph(trace["details"]["graph"])
        obeyed += [
            arithmetic.operation_of(step.expression) == operations.get(step.theorem)
            for step in graph.steps
            if step.result
        ]
        if not row["correct"]:
            causes[cause(graph, examples[trace["question"]], operations)] += 1
    counts = {"calculations": len(obeyed), "with_the_theorems_operation": sum(obeyed)}
    print(json.dumps({"wrong": causes.total(), "causes": dict(causes.most_common()), **counts}))


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except GraphMindError as error:
        sys.exit(f"error: {error}")

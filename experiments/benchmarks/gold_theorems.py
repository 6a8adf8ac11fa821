"""A diagnostic, not a method: GraphMind's loop with each step's gold theorem, on GSM8K.

Beside `--selection=none` and the real selector, it shows whether a loss lies in the loop, in the
prompt or in the selection. It reads gold solutions, so it runs on validation problems only.

    python -m experiments.benchmarks.gold_theorems --limit=40 --hints=inline --out=runs/gold
"""

import functools
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from graphmind_jax import data
from graphmind_jax.commands import evaluate as command
from graphmind_jax.commands.evaluate.execute import execute
from graphmind_jax.commands.evaluate.plan import plan_job
from graphmind_jax.commands.flags import Flags
from graphmind_jax.core.graph import Theorem
from graphmind_jax.core.machine import Plan
from graphmind_jax.core.problem import Problem, Result
from graphmind_jax.core.requests import Ranking, Select
from graphmind_jax.embedding.encoders import EncoderConfig, open_encoder
from graphmind_jax.methods.graphmind import GRAPHMIND, GraphMindConfig, graphmind
from graphmind_jax.runs.summary import describe
from graphmind_jax.selector import SHIPPED
from graphmind_jax.theorems import gold_chains, read_library


def gold_theorems(
    gold: Mapping[str, Sequence[Theorem]], config: GraphMindConfig, problem: Problem
) -> Plan[Result]:
    """Step k gets the gold solution's k-th theorem. After the last, the selector says stop."""
    plan, theorems = graphmind(config, problem), gold.get(problem.id, ())

    def overruled(request: Any, reply: Any) -> Any:
        if not (isinstance(request, Select) and theorems):
            return reply
        rest = theorems[len(request.graph.steps) :]
        return Ranking(((rest or theorems)[0],), (1.0,), stop=float(not rest))

    try:
        requests = next(plan)
        while True:
            requests = plan.send(tuple(map(overruled, requests, (yield requests))))
    except StopIteration as finished:
        return finished.value


def main(argv: Sequence[str]) -> None:
    fixed = ["--dataset=gsm8k", "--split=validation", "--theorem_confidence=0"]
    evaluation = command.read(Flags([*argv, *fixed], command.configs(argv)))
    library = read_library(SHIPPED / "library.json")
    encoder = open_encoder(evaluation.encoder or EncoderConfig())
    chains = gold_chains(
        "gsm8k", data.load(evaluation.data), library, encoder, evaluation.retrieval
    )
    by_id = {theorem.id: theorem for theorem in library.theorems}
    gold = {each.id: tuple(by_id[step.theorem] for step in each.graph.steps) for each in chains}
    spec = replace(GRAPHMIND, plan=functools.partial(gold_theorems, gold))
    job = plan_job(replace(evaluation, run=replace(evaluation.run, method=spec)))
    print(describe(execute(job)))


if __name__ == "__main__":
    main(sys.argv[1:])

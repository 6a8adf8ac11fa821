"""Checks what `prepare` feeds the selector. Takes the data flags, and prints one JSON object.

Where the data marks its evidence (FinQA's gold_inds): how much of it premise retrieval keeps.
Otherwise: how often a step read from its text alone equals the step read from its annotation.
"""

import json
import statistics
import sys
from collections.abc import Sequence
from typing import Any

from scipy import stats

from graphmind_jax import data
from graphmind_jax.commands.flags import Flags
from graphmind_jax.core.encoder import Encoder
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.problem import Example
from graphmind_jax.data.solutions import gold_lines
from graphmind_jax.embedding.encoders import EncoderConfig, open_encoder
from graphmind_jax.exact import arithmetic
from graphmind_jax.methods import growth
from graphmind_jax.methods.retrieval import RetrievalConfig, estimate_tokens, retrieve_with


def recall(
    examples: Sequence[Example], encoder: Encoder, config: RetrievalConfig
) -> dict[str, Any]:
    shares, before, after = [], [], []
    for example in examples:
        premises = example.problem.premises
        kept = retrieve_with(encoder, config, example.problem).premises
        shares.append(statistics.fmean(premises[index] in kept for index in example.evidence))
        before.append(sum(map(estimate_tokens, premises)))
        after.append(sum(map(estimate_tokens, kept)))
    return {
        "problems": len(examples),
        "recall": round(statistics.fmean(shares), 4),
        "all_evidence_kept": _rate([share == 1 for share in shares]),
        "page_tokens": round(statistics.fmean(before)),
        "kept_tokens": round(statistics.fmean(after)),
    }


def agreement(dataset: str, examples: Sequence[Example]) -> dict[str, Any]:
    same = []
    for example in examples:
        graph = growth.start(example.problem)
        for line in gold_lines(dataset, example):
            read = growth.expand(graph, "", line.text).steps[-1]
            graph = growth.expand(graph, "", line.text, expression=line.expression)
            gold = graph.steps[-1]
            operation = arithmetic.operation_of(read.expression) == line.operation
            same.append((read.uses == gold.uses, read.result == gold.result, operation))
    if not same:
        raise GraphMindError("this data has neither evidence nor worked solutions")
    columns = dict(zip(("uses", "result", "operation"), zip(*same, strict=True), strict=True))
    rates = {name: _rate(column) for name, column in columns.items()}
    return {"steps": len(same), **rates, "all": _rate(list(map(all, same)))}


def _rate(hits: Sequence[bool]) -> dict[str, Any]:
    interval = stats.binomtest(sum(hits), len(hits)).proportion_ci(method="wilson")
    return {"rate": round(sum(hits) / len(hits), 4), "ci95": [round(x, 4) for x in interval]}


def main() -> None:
    flags = Flags(sys.argv[1:], (data.DataConfig, RetrievalConfig, EncoderConfig))
    source = flags.read(data.DataConfig)
    examples = data.load(source)
    if marked := [example for example in examples if example.evidence]:
        encoder = open_encoder(flags.read(EncoderConfig))
        print(json.dumps(recall(marked, encoder, flags.read(RetrievalConfig))))
    else:
        print(json.dumps(agreement(source.dataset, examples)))


if __name__ == "__main__":
    try:
        main()
    except GraphMindError as error:
        sys.exit(f"error: {error}")

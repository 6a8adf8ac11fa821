"""A law selector alone, on LegalBench's cases in other words, and on questions that it never saw.

`legal_wordings.json` has two sets of model-written phrasings, both apart from those of training.
One rewords the validation problems, and may be tuned on. The other rewords the held-out rows.

    python -m experiments.benchmarks.legal_wordings test [LEGALBENCH_FOLDER] [SELECTOR]
"""

import json
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from graphmind_jax import data
from graphmind_jax.core.intervals import wilson
from graphmind_jax.core.problem import AnswerKind, Example, Problem
from graphmind_jax.domains.law import rewording
from graphmind_jax.embedding.encoders import EncoderConfig
from graphmind_jax.llm.config import ModelConfig
from graphmind_jax.methods import registry
from graphmind_jax.methods.retrieval import RetrievalConfig
from graphmind_jax.methods.selector_only import SELECTOR_ONLY, SelectorOnlyConfig
from graphmind_jax.runtime.driver import open_driver
from graphmind_jax.selector import shipped

WORDINGS = Path(__file__).with_suffix(".json")

_EACH = 60  # Cases for each style of rewording.
_ASKED = 10  # Cases for each other question.
_THRESHOLDS = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95)


class Trial(NamedTuple):
    groups: tuple[str, ...]
    problem: Problem
    gold: str | tuple[str, ...] | None  # None where any answer is wrong.


class Verdict(NamedTuple):
    answered: bool
    right: bool
    confidence: float  # The least over its steps.


def trials(examples: Sequence[Example], wordings: Any) -> Iterator[Trial]:
    suits = [each for each in examples if each.problem.task.startswith("diversity")]
    others = [each for each in examples if each not in suits]
    for name, part in (("template", suits), ("other tasks", others)):
        yield from (Trial(("as published", name), each.problem, each.gold) for each in part)
    for place, (name, style) in enumerate(wordings["styles"].items()):
        for each in _spread(suits, _EACH, place):
            case = rewording.case_of(each.problem.question)
            assert case, each.problem.id
            text = rewording.reworded(case, rewording.Style(**style))
            yield Trial(("reworded", f"reworded: {name}"), _typed(text), each.gold)
    for place, each in enumerate(others):
        questions, problem = wordings["questions"][each.problem.task], each.problem
        asked = _asking(problem, questions[place % len(questions)])
        yield Trial(("other tasks, question reworded",), asked, each.gold)
        if problem.own_instruction:
            pasted = replace(problem, question=f"{problem.instruction}\n\n{problem.question}")
            yield Trial(("other tasks, rule pasted",), pasted, each.gold)
            yield Trial(("other tasks, the same without it",), problem, each.gold)
    for task, questions in wordings["other_questions"].items():
        cases = [each.problem for each in examples if each.problem.task.startswith(task)]
        for place, question in enumerate(questions):
            for problem in _spread(cases, _ASKED, place):
                yield Trial(("another question",), _asking(problem, question), None)
    yield from (Trial(("another task",), _typed(text), None) for text in wordings["other_problems"])
    for facts, gold in wordings["hard_cases"]:
        yield Trial(("hard cases",), _typed(f"{facts} Is there diversity jurisdiction?"), gold)


def _spread(items: Sequence[Any], count: int, offset: int) -> Sequence[Any]:
    stride = max(1, len(items) // count)
    return items[offset % stride :: stride][:count]


def _asking(problem: Problem, question: str) -> Problem:
    return replace(
        problem, question=problem.question.removesuffix(problem.sentences[-1]) + question
    )


def _typed(text: str) -> Problem:
    return Problem("typed", text, AnswerKind.LABEL, choices=("Yes", "No"))


def verdicts(asked: Sequence[Trial], selector: Path) -> Iterator[tuple[Trial, Verdict]]:
    method = registry.build(SELECTOR_ONLY, SelectorOnlyConfig(), RetrievalConfig())
    problems = [replace(each.problem, id=str(place)) for place, each in enumerate(asked)]
    with open_driver(ModelConfig(), EncoderConfig(), selector, has_llm=False) as driver:
        results = [each.value for each in driver.run(method, problems, "selector_only")]
    for trial, result in zip(asked, results, strict=True):
        assert result is not None
        golds = trial.gold if isinstance(trial.gold, tuple) else (trial.gold,)
        right = result.answer is not None and set(result.answer.split(", ")) == set(golds)
        chances = [step["confidence"] for step in result.details["graph"]["steps"]]
        yield trial, Verdict(result.answer is not None, right, min(chances, default=0))


def summary(found: Sequence[Verdict]) -> dict[str, Any]:
    right, wrong = sum(v.right for v in found), [v for v in found if v.answered and not v.right]
    shares = right / len(found), *wilson(right, len(found))
    return {
        "n": len(found),
        "right": right,
        "declined": sum(not each.answered for each in found),
        "wrong": len(wrong),
        "wrong_and_sure": sum(each.confidence >= 0.8 for each in wrong),
        "accuracy": [round(100 * each, 1) for each in shares],
    }


def main(split: str, folder: str | None = None, selector: str | None = None) -> None:
    wordings = json.loads(WORDINGS.read_bytes())[split]
    source = data.DataConfig(dataset="legalbench", data=folder, resplit=True, split=split)
    asked, groups = [*trials(data.load(source), wordings)], defaultdict(list)
    for trial, verdict in verdicts(asked, shipped.choose(selector, "legalbench")):
        for name in trial.groups:
            groups[name].append(verdict)
    for name, found in groups.items():
        print(json.dumps({"group": name, **summary(found)}))
    for threshold in _THRESHOLDS:  # What a hand-over at each confidence would keep, and pass on.
        row: dict[str, Any] = {"theorem_confidence": threshold}
        for name, is_kept in (("kept", True), ("handed_over", False)):
            part = [v for v in groups["other tasks"] if (v.confidence >= threshold) == is_kept]
            row[name] = {"n": len(part), "right": sum(each.right for each in part)}
        print(json.dumps(row))


if __name__ == "__main__":
    main(*sys.argv[1:])

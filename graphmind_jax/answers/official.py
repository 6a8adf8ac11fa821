"""Each benchmark's own metric, to stand beside plain accuracy."""

import collections
import re
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Any

from graphmind_jax.answers import finqa
from graphmind_jax.answers.grading import canonical, gold_text, is_correct
from graphmind_jax.answers.math_match import exact_match
from graphmind_jax.core.problem import AnswerKind, Example

_Scored = Sequence[tuple[Example, str | None]]

_BETWEEN_BOXES = r"\$ (?:and|or) \$"
_FINQA_TOLERANCE = (
    "ours, not official: accuracy also accepts the gold rounded to the decimals that the reply "
    "shows, within 1%; execution_accuracy does not"
)
_MATH_TOLERANCE = (
    "ours, not official: accuracy accepts what math-verify finds equal; "
    "exact_match is the publisher's is_equiv"
)


def metrics(dataset: str, scored: _Scored) -> dict[str, Any]:
    """Fields for summary.json, from each example and its extracted answer.

    `official_metric` names the field that holds the benchmark's own metric. `tolerance` says where
    plain accuracy is more lenient than that, and `tasks` gives the figures of each task.
    """
    scored = [pair for pair in scored if pair[0].gold is not None]
    if not scored:
        return {}
    tasks = {
        task: {"n": len(pairs), "accuracy": _accuracy(pairs)}
        | ({"balanced_accuracy": _balanced_accuracy(pairs)} if dataset == "legalbench" else {})
        | _f1(pairs)
        for task, pairs in _grouped(scored, lambda example: example.problem.task).items()
    }
    found: dict[str, Any] = {}
    if dataset == "finqa":
        found = {"execution_accuracy": _share(scored, finqa.same), "tolerance": _FINQA_TOLERANCE}
    elif dataset == "math":
        exact = fmean(_matches_exactly(answer, example) for example, answer in scored)
        found = {"exact_match": exact, "tolerance": _MATH_TOLERANCE}
    elif dataset == "legalbench":
        found = {"balanced_accuracy": fmean(each["balanced_accuracy"] for each in tasks.values())}
    if dataset in ("bbh", "legalbench") and any(tasks):  # The SoT authors' BBH names no tasks.
        found |= {"task_mean_accuracy": fmean(each["accuracy"] for each in tasks.values())}
    named = {"official_metric": next(iter(found), "accuracy")}
    return named | found | _f1(scored) | ({"tasks": tasks} if any(tasks) else {})


def _accuracy(scored: _Scored) -> float:
    return fmean(is_correct(answer, example) for example, answer in scored)


def _balanced_accuracy(scored: _Scored) -> float:
    """The mean recall over the gold classes that occur."""
    classes = _grouped(scored, lambda e: canonical(gold_text(e), e.problem) or "")
    return fmean(map(_accuracy, classes.values()))


def _f1(scored: _Scored) -> dict[str, float]:
    """F1 over the labels of all problems together, if each asks for a set of them."""
    if any(example.problem.kind is not AnswerKind.LABEL_SET for example, _ in scored):
        return {}
    shared = named = 0
    for example, answer in scored:
        gold, given = (
            set(filter(None, (canonical(each, example.problem) or "").lower().split(", ")))
            for each in (gold_text(example), answer)
        )
        shared, named = shared + len(gold & given), named + len(gold) + len(given)
    return {"f1": 2 * shared / max(1, named)}


def _matches_exactly(answer: str | None, example: Example) -> bool:
    """Of several boxes, which `extract` gives as `$1$ and $2$`, the publisher reads the last."""
    if not answer:
        return False
    if answer.startswith("$") and answer.endswith("$") and re.search(_BETWEEN_BOXES, answer):
        answer = re.split(_BETWEEN_BOXES, answer[:-1])[-1]
    return exact_match(answer, gold_text(example))


def _share(scored: _Scored, same: Callable[[str, str], bool]) -> float:
    pairs = (
        (canonical(gold_text(example), example.problem), canonical(answer, example.problem))
        for example, answer in scored
    )
    return fmean(bool(gold and answer and same(gold, answer)) for gold, answer in pairs)


def _grouped(scored: _Scored, name: Callable[[Example], str]) -> dict[str, _Scored]:
    groups = collections.defaultdict(list)
    for example, answer in scored:
        groups[name(example)].append((example, answer))
    return dict(sorted(groups.items()))

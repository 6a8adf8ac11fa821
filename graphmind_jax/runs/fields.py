"""What the stored fields must hold, so that a damaged file gives a message and no wrong figure."""

from collections.abc import Callable, Mapping
from typing import Any

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.problem import Outcome
from graphmind_jax.llm.calls import Cost

Test = Callable[[Any], bool]
_ABSENT = object()


def check(record: Mapping[str, Any], tests: Mapping[str, Test], where: str) -> None:
    for name, test in tests.items():
        if not test(record.get(name, _ABSENT)):
            raise GraphMindError(f"{where} has no valid {name!r}")


def check_result(row: Mapping[str, Any], where: str) -> None:
    """A method's rows have a cost; those of `score` have none."""
    check(row, _RESULT, where)
    if not _SPENDING.keys().isdisjoint(row):
        if not _has_cost(row):
            raise GraphMindError(f"{where} has no valid cost")
        check(row, _SPENDING, where)


def _is(kind: Any) -> Test:
    return lambda value: isinstance(value, kind)


def _optional(test: Test) -> Test:
    return lambda value: value is _ABSENT or test(value)


def _nullable(test: Test) -> Test:
    return _optional(lambda value: value is None or test(value))


def _list_of(test: Test) -> Test:
    return lambda value: isinstance(value, list) and all(map(test, value))


def _map_of(test: Test) -> Test:
    return lambda value: isinstance(value, dict) and all(map(test, value.values()))


def _with(**tests: Test) -> Test:
    return lambda value: (
        isinstance(value, dict) and all(test(value.get(k, _ABSENT)) for k, test in tests.items())
    )


def _has_cost(fields: Any) -> bool:
    try:
        return all(map(_COUNT, vars(Cost.from_json(fields)).values()))
    except (KeyError, TypeError):
        return False


_TEXT, _NUMBER, _COUNT, _VERDICT = _is(str), _is(int | float), _is(int), _is(bool | None)

MANIFEST = {
    **dict.fromkeys(("model", "model_id", "split", "selector", "data_hash"), _nullable(_TEXT)),
    **dict.fromkeys(("problem_ids", "endpoints", "server_builds"), _optional(_list_of(_TEXT))),
    **dict.fromkeys(("flags", "selection", "versions"), _optional(_is(dict))),
    **dict.fromkeys(("selector_settings", "as_published"), _optional(_is(dict))),
    "seed": _optional(_COUNT),
    "shard": _nullable(_with(index=_COUNT, count=_COUNT)),
    "prices": _nullable(_with(prompt_price=_NUMBER, completion_price=_NUMBER)),
    "setup": _nullable(_has_cost),
}
_RESULT = {
    "id": _TEXT,
    "correct": _VERDICT,
    "outcome": lambda value: value in list(Outcome),
    "task": _optional(_TEXT),
    "prediction": lambda value: value is not _ABSENT,  # A user's method may answer with a number.
    "samples": _optional(_list_of(_with(answer=_is(str | None), correct=_VERDICT))),
    "columns": _optional(_is(dict)),
    "proof": _optional(_list_of(_with(theorem=_TEXT, uses=_list_of(_COUNT), text=_TEXT))),
    "proof_steps": _optional(_COUNT),
}
_SPENDING = {
    "paths": _NUMBER,
    "calls": _COUNT,
    "fallbacks": _list_of(_TEXT),
    "reply_events": _map_of(_COUNT),
}
TRACE = {"calls": _list_of(_with(reply=_TEXT, finish=_TEXT)), "details": _is(dict)}
SUMMARY = {
    "complete": _optional(_is(bool)),
    **dict.fromkeys(("problems", "n", "scored"), _optional(_COUNT)),
    **dict.fromkeys(("accuracy", "mean_accuracy", "majority_accuracy"), _nullable(_NUMBER)),
    **dict.fromkeys(("pass_at_k", "majority_at_k"), _optional(_map_of(_NUMBER))),
    **dict.fromkeys(("outcomes", "endpoint_events"), _optional(_map_of(_COUNT))),
    "official_metric": _optional(_TEXT),
    "ci95": _nullable(_list_of(_NUMBER)),
    "money": _nullable(_NUMBER),
    "paid": _optional(_has_cost),
}

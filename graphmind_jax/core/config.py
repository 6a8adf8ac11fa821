"""Frozen settings records. The command line derives one flag from each `option` field."""

import dataclasses
import math
from typing import Any, TypeVar

from graphmind_jax.core.errors import GraphMindError

T = TypeVar("T")


def option(
    default: T,
    help: str,
    *,
    minimum: float | None = None,
    maximum: float | None = None,
    choices: tuple[str, ...] | None = None,
) -> T:
    """Declares a field that is also a flag.

    Its type is bool, int, float, str or tuple[str, ...], each optionally `| None`.
    """
    limits = {"minimum": minimum, "maximum": maximum, "choices": choices}
    return dataclasses.field(default=default, metadata={"help": help, **limits})


@dataclasses.dataclass(frozen=True)
class Config:
    """Base of all settings records: checks each option against its limits."""

    def __post_init__(self) -> None:
        for field in options_of(type(self)):
            value = getattr(self, field.name)
            if value is not None and (need := _unmet(value, field)):
                raise GraphMindError(f"--{field.name} must be {need}, not {value!r}")


def options_of(config: type[Config]) -> tuple[dataclasses.Field[Any], ...]:
    """The fields declared with `option`."""
    return tuple(field for field in dataclasses.fields(config) if "help" in field.metadata)


def _unmet(value: Any, field: dataclasses.Field[Any]) -> str | None:
    minimum, maximum, choices = (field.metadata[key] for key in ("minimum", "maximum", "choices"))
    if isinstance(value, float) and not math.isfinite(value):
        return "a finite number"
    if minimum is not None and value < minimum:
        return f"at least {minimum}"
    if maximum is not None and value > maximum:
        return f"at most {maximum}"
    if choices is not None and value not in choices:
        return f"one of {', '.join(choices)}"
    return None

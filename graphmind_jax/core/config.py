"""Frozen settings records. The command line derives one flag from each `option` field."""

import dataclasses
import functools
import math
import numbers
import os
import re
import types
import typing
from typing import Any, TypeVar

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.paths import user_path

T = TypeVar("T")

_FLAG_TYPES = {
    str: "text or a path",
    tuple: "a list of texts",
    float: "a number",
    int: "a whole number",
    bool: "True or False",
}


def option(
    default: T,
    help: str,
    *,
    minimum: float | None = None,
    maximum: float | None = None,
    choices: tuple[str, ...] | None = None,
    writes: tuple[str, ...] = (),
) -> T:
    """Declares a field that is also a flag.

    Its type is bool, int, float, str or tuple[str, ...], each optionally `| None`. With
    `str | Something`, the flag is text, and Python callers may pass the object itself.
    An output names what it `writes`: patterns inside its folder, or `.` for the path itself.
    """
    limits = {"minimum": minimum, "maximum": maximum, "choices": choices}
    return dataclasses.field(default=default, metadata={"help": help, "writes": writes, **limits})


@dataclasses.dataclass(frozen=True)
class Config:
    """Base of all settings records: checks each option against its type and limits."""

    def __post_init__(self) -> None:
        config: type = type(self)
        for field in options_of(config):
            value = _typed(getattr(self, field.name), field.name, _types(config)[field.name])
            object.__setattr__(self, field.name, value)
            if isinstance(value, str | int | float) and (need := _unmet(value, field)):
                raise GraphMindError(f"--{field.name} must be {need}, not {value!r}")

    def idle(self) -> dict[str, str]:
        """The options that have no effect given the others, each with a reason, as "with --x"."""
        return {}


def options_of(config: type[Config]) -> tuple[dataclasses.Field[Any], ...]:
    """The fields declared with `option`."""
    return tuple(field for field in dataclasses.fields(config) if "help" in field.metadata)


def flag_type(config: type, name: str) -> type:
    """What an option is on the command line: bool, int, float, str or tuple."""
    return next((each for each in _FLAG_TYPES if each in _types(config)[name]), str)


def with_home(text: str) -> str:
    """Expands the ~ in --out=~/x and --out=~name/x, which shells leave alone."""
    home = re.match(r"~(?:[A-Za-z_][\w.-]*)?(?=/)", text)
    return f"{user_path(home[0])}{text[home.end() :]}" if home else text


@functools.cache
def _types(config: Any) -> dict[str, tuple[Any, ...]]:
    """The types that each option's annotation admits."""
    try:
        hints = typing.get_type_hints(config)
    except NameError:  # A quoted name that only a type checker imports.
        hints = {field.name: field.type for field in options_of(config)}
    found = {}
    for name, hint in hints.items():
        is_union = typing.get_origin(hint) in (types.UnionType, typing.Union)
        members = typing.get_args(hint) if is_union else (hint,)
        found[name] = tuple(typing.get_origin(each) or each for each in members)
    return found


def _typed(value: Any, name: str, admitted: tuple[Any, ...]) -> Any:
    """A Python caller's value as the command line would give it."""
    if isinstance(value, os.PathLike | str) and str in admitted:
        return with_home(os.fspath(value))
    if isinstance(value, list | tuple | range) and tuple in admitted:
        plain = str | os.PathLike | numbers.Real
        return tuple(with_home(str(each)) if isinstance(each, plain) else each for each in value)
    if type(value).__module__ == "numpy" and value.ndim == 0:
        value = value.item()
    fits = type(value) in admitted or (type(value) is int and float in admitted)
    takes_objects = any(each not in (*_FLAG_TYPES, types.NoneType) for each in admitted)
    if fits or takes_objects:
        return value
    wanted = " or ".join(_FLAG_TYPES[each] for each in admitted if each in _FLAG_TYPES)
    # The value itself may be a secret.
    raise GraphMindError(f"--{name} must be {wanted}, not {type(value).__name__}")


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

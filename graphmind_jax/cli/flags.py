"""absl flags in, frozen configs out."""

import difflib
import os.path
from collections.abc import Sequence
from typing import Any, TypeVar

from absl import flags

from graphmind_jax.core.config import Config, flag_type, options_of
from graphmind_jax.core.errors import GraphMindError

C = TypeVar("C", bound=Config)

_DEFINERS: dict[Any, Any] = {
    bool: flags.DEFINE_bool,
    int: flags.DEFINE_integer,
    float: flags.DEFINE_float,
    str: flags.DEFINE_string,
    tuple: flags.DEFINE_list,
}


class Flags:
    """One command's flags. Configs that name the same option share its flag."""

    def __init__(self, argv: Sequence[str], configs: Sequence[type[Config]]) -> None:
        self._values = _define(configs)
        try:
            self.arguments: list[str] = list(_typed(self._values(["graphmind", *argv])[1:]))
        except flags.UnrecognizedFlagError as error:
            close = difflib.get_close_matches(error.flagname, list(self._values), n=1)
            hint = f"did you mean --{close[0]}?" if close else "--help lists the flags"
            raise GraphMindError(f"unknown flag --{error.flagname}: {hint}") from None
        except flags.Error as error:
            raise GraphMindError(str(error)) from None

    def read(self, config: type[C]) -> C:
        """The config, with its own default for each flag that was not given."""
        given = {f.name: self._values[f.name].value for f in options_of(config)}
        given = {name: value for name, value in given.items() if self._values[name].present}
        return config(**{name: _typed(value) for name, value in given.items()})


def peek(argv: Sequence[str], name: str) -> str | None:
    """One flag's value, flag files included, for a command whose other flags depend on it."""
    values = flags.FlagValues()
    flags.DEFINE_string(name, None, name, flag_values=values)
    try:
        values(["graphmind", *argv], known_only=True)
    except flags.Error as error:
        raise GraphMindError(str(error)) from None
    return _typed(values[name].value)


def describe(configs: Sequence[type[Config]]) -> str:
    """Help text: the flags, grouped under the first line of each config's docstring."""
    lines: list[str] = []
    seen: set[str] = set()
    for config in configs:
        fields = [field for field in options_of(config) if field.name not in seen]
        seen.update(field.name for field in fields)
        if fields:
            lines += ["", (config.__doc__ or "").splitlines()[0]]
        for field in fields:
            choices = field.metadata["choices"]
            text = field.metadata["help"] + (f" One of: {', '.join(choices)}." if choices else "")
            default = ",".join(field.default) if isinstance(field.default, tuple) else field.default
            lines.append(f"  --{field.name}" + ("" if default in (None, "") else f"={default}"))
            lines.append(flags.text_wrap(text, 100, indent=" " * 6))
    return "\n".join(lines)


def _typed(value: Any) -> Any:
    """A flag's value as a config holds it. Shells leave the ~ of --out=~/x alone, so we do not."""
    if isinstance(value, list):
        return tuple(map(_typed, value))
    if isinstance(value, str) and value.startswith("~/"):
        return os.path.expanduser(value)  # noqa: PTH111  (Path would also rewrite the rest.)
    return value


def _define(configs: Sequence[type[Config]]) -> flags.FlagValues:
    values = flags.FlagValues()
    for config in configs:
        for field in options_of(config):
            if field.name not in values:
                define = _DEFINERS[flag_type(config, field.name)]
                define(field.name, None, field.metadata["help"], flag_values=values)
    return values

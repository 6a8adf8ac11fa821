"""absl flags in, frozen configs out."""

import copy
import difflib
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from absl import flags

from graphmind_jax.core.config import Config, flag_type, options_of, with_home
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.paths import user_path
from graphmind_jax.system.files import check_unread

C = TypeVar("C", bound=Config)
# Which flags a command has depends on a few of them, such as the method.
Configs = Callable[[Sequence[str]], Sequence[type[Config]]]

_DEFINERS: dict[Any, Any] = {
    bool: flags.DEFINE_bool,
    int: flags.DEFINE_integer,
    float: flags.DEFINE_float,
    str: flags.DEFINE_string,
    tuple: flags.DEFINE_list,
}
# The flags that name what a command reads.
_INPUTS = (
    *("data", "train_data", "replies", "requests", "library"),
    *("prepared", "init_from", "selector", "judge"),
)


class Flags:
    """One command's flags. Configs that name the same option share its flag."""

    def __init__(self, argv: Sequence[str], configs: Sequence[type[Config]]) -> None:
        values = _define(configs)
        self._flagfiles: list[Path] = []
        try:
            rest = values(["graphmind", *with_flagfiles(argv, opened=self._flagfiles.append)])[1:]
        except flags.UnrecognizedFlagError as error:
            raise _unknown(error.flagname, values) from None
        except flags.Error as error:
            raise GraphMindError(str(error)) from None
        self.arguments: list[str] = list(map(with_home, rest))
        self.given: dict[str, Any] = {n: values[n].value for n in values if values[n].present}

    @classmethod
    def of(cls, keywords: Mapping[str, Any], configs_for: Configs) -> "Flags":
        """Flags from Python's keywords, which override a `flagfile`. None is a flag left out."""
        texts = [f"--{k}={v}" for k, v in keywords.items() if isinstance(v, str | os.PathLike)]
        if isinstance(allowed := keywords.get("allow_code"), list | tuple):
            texts.append(f"--allow_code={','.join(map(str, allowed))}")
        # A `MethodSpec` adds flags of its own.
        own = getattr(keywords.get("method"), "config", None)
        configs = [*filter(None, [own]), *configs_for(texts)]
        given = {name: value for name, value in keywords.items() if value is not None}
        parsed = cls([f"--flagfile={given.pop('flagfile', '')}"], configs)
        known = names(*configs)
        if unknown := [name for name in keywords if name not in (*known, "flagfile")]:
            raise _unknown(unknown[0], known)
        parsed.given |= given
        return parsed

    def or_else(self, **defaults: Any) -> "Flags":
        """These flags, with a value for some that were not given."""
        changed = copy.copy(self)
        changed.given = self.given | {
            k: v for k, v in defaults.items() if self.given.get(k) in (None, "")
        }
        return changed

    def refuse(self, idle: Mapping[str, str]) -> None:
        """Raises if one of these flags was given. Each maps to where it has no effect.

        Flags that say only where or how fast work is done, such as --cache_dir, are never refused.
        """
        for name in self.given:
            if name in idle:
                raise GraphMindError(f"--{name} has no effect {idle[name]}")

    def read(self, config: type[C]) -> C:
        """The config, with its own default for each flag that was not given."""
        found = config(**{name: self.given[name] for name in names(config) & self.given.keys()})
        for field in options_of(config):
            if (patterns := field.metadata["writes"]) and (out := getattr(found, field.name)):
                check_unread(field.name, _matching(out, patterns), self._inputs())
        return found

    def _inputs(self) -> list[Path]:
        given = (self.given.get(name) for name in _INPUTS)
        paths = [user_path(each) for each in given if isinstance(each, str | os.PathLike) and each]
        return [*paths, *self._flagfiles]


def names(*configs: type[Config]) -> set[str]:
    return {field.name for config in configs for field in options_of(config)}


def held_by(job: object) -> set[str]:
    """The flags of the configs that a record holds."""
    return names(*(type(each) for each in vars(job).values() if isinstance(each, Config)))


def peek(argv: Sequence[str], name: str) -> str | None:
    """One flag's value, flag files included, for a command whose other flags depend on it."""
    values = flags.FlagValues()
    flags.DEFINE_string(name, None, name, flag_values=values)
    try:
        values(["graphmind", *with_flagfiles(argv)], known_only=True)
    except flags.Error as error:
        raise GraphMindError(str(error)) from None
    return with_home(value) if (value := values[name].value) else value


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


def with_flagfiles(
    argv: Iterable[str],
    within: tuple[Path, ...] = (),
    opened: Callable[[Path], None] = lambda _: None,
) -> list[str]:
    """`argv` with each --flagfile replaced by its lines, which absl reads in one encoding only."""
    words, found = iter(argv), []
    for word in words:
        flag, equals, name = word.partition("=")
        if flag not in ("--flagfile", "-flagfile"):
            found += [word, *words] if word == "--" else [word]
        elif not equals and not (name := next(words, "")):
            raise GraphMindError("--flagfile needs a file's name")
        elif name and (path := user_path(name)).resolve() not in within:
            opened(path)
            found += with_flagfiles(_flag_lines(path), (*within, path.resolve()), opened)
    return found


def _matching(out: str, patterns: Sequence[str]) -> list[Path]:
    # A folder that the command has yet to make may lie on the way, as in new/../input.
    path = Path(os.path.realpath(user_path(out)))
    return [each for name in patterns for each in ([path] if name == "." else path.glob(name))]


def _unknown(name: str, known: Iterable[str]) -> GraphMindError:
    close = difflib.get_close_matches(name, sorted(known), n=1)
    hint = f"did you mean --{close[0]}?" if close else "--help lists the flags"
    return GraphMindError(f"unknown flag --{name}: {hint}")


def _flag_lines(path: Path) -> list[str]:
    from graphmind_jax.data.decoding import read_text

    try:
        lines = [line.strip() for line in read_text(path).split("\n")]
    except GraphMindError as error:
        cause = str(error).partition(": save ")[0].partition(": give ")[0]
        raise GraphMindError(f"--flagfile must be text, one flag a line: {cause}") from None
    return [line for line in lines if line and not line.startswith(("#", "//"))]


def _define(configs: Sequence[type[Config]]) -> flags.FlagValues:
    values = flags.FlagValues()
    for config in configs:
        for field in options_of(config):
            if field.name not in values:
                define = _DEFINERS[flag_type(config, field.name)]
                define(field.name, None, field.metadata["help"], flag_values=values)
    return values

"""Hashes of the code behind a method, so that an edit never returns the result from before it."""

import argparse
import contextlib
import dataclasses
import dis
import enum
import functools
import hashlib
import importlib.util
import inspect
import numbers
import operator
import re
import sys
from collections.abc import Iterator, Mapping, Set
from pathlib import Path, PurePath
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

from graphmind_jax.core.config import Config, options_of
from graphmind_jax.core.hashing import digest
from graphmind_jax.methods import registry
from graphmind_jax.methods.spec import MethodSpec

_PLAIN = (
    str,
    bytes,
    numbers.Number,
    type(None),
    PurePath,
    range,
    operator.itemgetter,
    operator.attrgetter,
    operator.methodcaller,
)
_INSTALLED = {"site-packages", "dist-packages"}


def method_name(method: str | MethodSpec) -> str:
    """What --method would call a spec; or, if nothing imports it, a name from its plan's."""
    if isinstance(method, str):
        return method
    if built_in := [name for name in registry.NAMES if registry.find(name) is method]:
        return built_in[0]
    plan = _bare(method.plan)
    module = inspect.getmodule(plan)
    if module is not None and module.__name__ != "__main__":
        for name, value in vars(module).items():
            if value is method:
                return f"{module.__name__}:{name}"
    return f"custom:{getattr(plan, '__name__', type(plan).__name__).strip('<>')}"


def source_hash(spec: MethodSpec) -> str | None:
    """Of the plan's file, or of all the built-in methods' files. Any upgrade may change it."""
    file = getattr(inspect.getmodule(_bare(spec.plan)), "__file__", None)
    if file is None or not Path(file).is_file():
        return None
    built_in = Path(registry.__file__).parent
    files = built_in.rglob("*.py") if built_in in Path(file).parents else [Path(file)]
    return digest([each.read_text(encoding="latin-1") for each in sorted(files)])[:16]


def user_code_hash(name: str, spec: MethodSpec, config: Config) -> str | None:
    """Of all the user's code and values that a method reaches. A built-in has only `--step`.

    It reads the objects that will run, not their files: a notebook has none, and a file may have
    changed since its import. So comments and unrelated functions do not count.
    """
    if name in registry.NAMES:
        step = getattr(config, "step_function", None)
        package = getattr(_bare(step), "__module__", "").partition(".")[0]
        return _Walk({package}).hash(step)[:16] if step else None
    modules = (name.partition(":")[0], getattr(_bare(spec.plan), "__module__", None) or "")
    flags = {field.name for field in options_of(type(config))}  # Compared by name, elsewhere.
    others = {k: v for k, v in vars(config).items() if k not in flags}
    walk = _Walk({module.partition(".")[0] for module in modules})
    return walk.hash([spec.plan, spec.setup, type(config), others])[:16]


def _bare(plan: Any) -> Any:
    return _bare(plan.func) if isinstance(plan, functools.partial) else plan


class _Walk:
    """Hashes the user's objects in full, and libraries by name. `own` are the user's packages."""

    def __init__(self, own: set[str]) -> None:
        self._own = own
        self._seen: dict[int, tuple[Any, str]] = {}  # Holds each value, so that no id is reused.

    def hash(self, value: Any) -> str:
        if isinstance(value, _PLAIN) and not isinstance(value, enum.Enum):
            return digest(repr(value))
        if id(value) not in self._seen:
            self._seen[id(value)] = value, "cycle"
            parts = [self.hash(part) for part in self._parts(value)]
            self._seen[id(value)] = (
                value,
                digest(sorted(parts) if isinstance(value, Set) else parts),
            )
        return self._seen[id(value)][1]

    def _parts(self, value: Any) -> Iterator[Any]:
        match value:
            case functools.partial():
                yield from (value.func, value.args, value.keywords)
            case MethodType():
                yield from (value.__func__, value.__self__)
            case FunctionType():
                yield from self._function(value)
            case CodeType():
                yield from (value.co_code, value.co_consts, value.co_names)
            case ModuleType():
                yield value.__name__
            case type():
                yield value.__qualname__
                if self._is_users(value.__module__):
                    members = vars(value).items()
                    yield value.__bases__
                    yield {k: v for k, v in members if callable(v) or not k.startswith("__")}
            case property():
                yield value.fget
            case functools.cached_property():
                yield value.func
            case re.Pattern():
                yield from (value.pattern, value.flags)
            case enum.Enum():
                yield from (type(value), value.name, value.value)
            case SimpleNamespace() | argparse.Namespace():
                yield vars(value)
            case Mapping():
                yield from value.items()
            case list() | tuple() | Set():
                yield from value
                if self._is_users(type(value).__module__):  # A NamedTuple may have methods.
                    yield type(value)
            case _:
                yield from self._instance(value)

    def _function(self, function: FunctionType) -> Iterator[Any]:
        for cell in function.__closure__ or ():
            with contextlib.suppress(ValueError):  # A variable that is not set yet.
                yield cell.cell_contents
        scope = function.__globals__
        if not self._is_users(scope.get("__name__", "__main__")):
            yield function.__qualname__
            return
        yield from (function.__code__, function.__defaults__, function.__kwdefaults__)
        yield vars(function)
        codes = list(_nested(function.__code__))
        steps = [step for code in codes for step in dis.get_instructions(code)]
        used = [scope.get(step.argval) for step in steps if step.opname == "LOAD_GLOBAL"]
        used += self._imported(steps, scope)
        # Of a module, only what the function may name counts.
        names = list(dict.fromkeys(name for code in codes for name in code.co_names))
        opened = set()
        for each in used:
            yield each
            if isinstance(each, ModuleType) and each not in opened:
                opened.add(each)
                if self._is_users(each.__name__):
                    used += [vars(each)[name] for name in names if name in vars(each)]

    def _imported(self, steps: list[dis.Instruction], scope: dict[str, Any]) -> Iterator[Any]:
        """The user's modules that a function imports when it runs."""
        steps = [step for step in steps if step.opname != "EXTENDED_ARG"]
        for level, names, step in zip(steps, steps[1:], steps[2:], strict=False):
            if step.opname == "IMPORT_NAME" and (level.argval or self._is_users(step.argval)):
                with contextlib.suppress(ImportError):
                    yield importlib.__import__(step.argval, scope, None, names.argval, level.argval)

    def _instance(self, value: Any) -> Iterator[Any]:
        yield type(value)
        if dataclasses.is_dataclass(value):
            yield {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        elif hasattr(type(value), "__array__"):
            yield hashlib.sha256(repr(value.__array__().tolist()).encode()).digest()
        elif self._is_users(type(value).__module__):
            yield value.__getstate__()  # Its __dict__ and its slots.
        # For a library's object, a template's text is hashed, but a client's changing state is not.
        else:
            yield {k: v for k, v in getattr(value, "__dict__", {}).items() if isinstance(v, str)}
            yield inspect.getattr_static(value, "__wrapped__", None) and value.__wrapped__
            yield (value.__name__, value.__self__) if inspect.isbuiltin(value) else None

    def _is_users(self, module: str) -> bool:
        package = module.partition(".")[0]
        if package == "graphmind_jax" or package in sys.stdlib_module_names:
            return False
        if package in self._own:
            return True
        try:
            spec = importlib.util.find_spec(package)
        except ValueError:  # A script, or a notebook.
            return True
        places = [spec.origin, *(spec.submodule_search_locations or ())] if spec else []
        return all(_INSTALLED.isdisjoint(Path(place).parts) for place in places if place)


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)

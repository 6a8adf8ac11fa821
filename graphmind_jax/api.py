"""The commands as Python functions. Each keyword is the flag of that name.

A command's module is imported when it is first called, so that importing this one stays quick.
"""

from __future__ import annotations

import os
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterable, Mapping
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from graphmind_jax.cli.flags import Flags
    from graphmind_jax.core.problem import Problem
    from graphmind_jax.gnn.head import Head
    from graphmind_jax.runs.folder import Run
    from graphmind_jax.workflows.comparison import Comparison
    from graphmind_jax.workflows.dry_run import Estimate
    from graphmind_jax.workflows.picking import Pick
    from graphmind_jax.workflows.solving import Solution


def solve(question: str | Problem, **flags: Any) -> Solution:
    """Answers one question. `method` is a name or a `MethodSpec`."""
    from graphmind_jax.cli import solve as command

    return command.solve(command.read(_parsed(command, {"question": question, **flags})))


def evaluate(**flags: Any) -> Run | Estimate:
    """Runs a method on a benchmark, a file or problems in memory; with `dry_run`, estimates that.

    Without `out`, the run's folder is a temporary one that lasts as long as the result.
    """
    from graphmind_jax.cli import eval as command

    given = _parsed(command, flags)
    if given.read(command.DryRunConfig).dry_run:
        return command.estimate(command.read(given))
    return _as_run(given, lambda placed: command.evaluate(command.read(placed)))


def score(**flags: Any) -> Run:
    """Scores replies that were made elsewhere, from a file or memory. `out` is optional."""
    from graphmind_jax.cli import score as command

    return _as_run(_parsed(command, flags), lambda placed: command.score(*command.read(placed)))


def pick(question: str | Problem, replies: Iterable[str], **flags: Any) -> Pick:
    """The best of one problem's replies, with its answer and the chance that this is right."""
    from graphmind_jax.cli import idle
    from graphmind_jax.cli import pick as command
    from graphmind_jax.workflows import picking

    given = _parsed(command, flags)
    given.refuse(dict.fromkeys(idle.names(picking.PickConfig), "on one question"))
    return picking.pick_one(command.read(given), question, replies)


def prepare(**flags: Any) -> dict[str, Any]:
    """Builds what a selector or a judge trains on, in `out`, and returns its figures."""
    from graphmind_jax.cli import prepare as command

    return command.run_preparation(command.read(_parsed(command, flags)))


def train(**flags: Any) -> dict[str, Any]:
    """Trains or resumes, and returns the best epoch's figures.

    `layer`, `readout`, `objective` and `optimizer` take a name or the object itself.
    """
    from graphmind_jax.cli import train as command

    return command.train(command.read(_parsed(command, flags)))


def head(prepared: str | os.PathLike[str], init_from: Any = None, **flags: Any) -> Head:
    """A selector or a judge as pure functions: `init`, `apply`, `loss`, `batches` and `save`.

    It takes those flags of `train` that shape the network, its loss and its batches.
    """
    from graphmind_jax.cli import idle
    from graphmind_jax.cli import train as command
    from graphmind_jax.workflows import training

    given = _parsed(command, {"prepared": prepared, "init_from": init_from, **flags})
    given.refuse(idle.OF_A_HEAD)
    return training.head(command.read(given))


def probe(**flags: Any) -> dict[str, Any]:
    """Measures a selector's next-step quality on gold chains. `out` is optional."""
    from graphmind_jax.cli import probe as command

    with tempfile.TemporaryDirectory() as scratch:
        return command.probe(command.read(_parsed(command, flags).or_else(out=scratch)))


def compare(*folders: Any, **flags: Any) -> Comparison:
    """The figures of `graphmind report`, for folders, `Run`s or lists of them.

    It writes a file only if a flag names one.
    """
    from graphmind_jax.cli import report as command

    # Held as lists, since a temporary run's folder lasts only as long as the run.
    several = [list(each) if _is_list(each) else [each] for each in folders]
    places = [getattr(each, "folder", each) for group in several for each in group]
    return command.compare(places, _parsed(command, flags).read(command.ReportConfig))


def _parsed(command: ModuleType, keywords: Mapping[str, Any]) -> Flags:
    from graphmind_jax.cli.flags import Flags

    # Which flags exist depends on a few, such as the method, and on any flag file.
    texts = [f"--{k}={v}" for k, v in keywords.items() if isinstance(v, str | os.PathLike)]
    own = getattr(keywords.get("method"), "config", None)  # A spec brings flags of its own.
    return Flags.of(keywords, [*filter(None, [own]), *command.configs(texts)])


def _as_run(flags: Flags, write: Callable[[Flags], object]) -> Run:
    from graphmind_jax.runs.folder import read_run

    if out := flags.given.get("out"):
        write(flags)
        return read_run(out)
    scratch = tempfile.mkdtemp(prefix="graphmind-")
    try:
        write(flags.or_else(out=scratch))
        run = read_run(scratch)
    except BaseException:
        shutil.rmtree(scratch)  # Its replies are in the cache.
        raise
    weakref.finalize(run, shutil.rmtree, scratch, ignore_errors=True)
    return run


def _is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)

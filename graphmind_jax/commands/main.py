"""`graphmind COMMAND`. A command's module is imported only when it runs."""

import gc
import importlib
import io
import sys
from collections.abc import Sequence
from typing import NoReturn

from graphmind_jax import __version__
from graphmind_jax.commands.flags import Flags, describe
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.system.children import collect_rarely
from graphmind_jax.system.files import needing_room

COMMANDS = {
    "demo": "Show the main commands at work on a few problems, with the local LLM.",
    "solve": "Answer one question and print its steps.",
    "prepare": "Turn a dataset into training data for a selector or a judge.",
    "train": "Train a selector or a judge on the folder that prepare wrote.",
    "check": "Check that training works on this machine's accelerators, and time it.",
    "probe": "Measure how often a selector chooses the right next step. Needs no LLM.",
    "eval": "Evaluate a method on a benchmark or on your own file.",
    "pick": "Choose the best of several LLM replies to each problem. Needs no gold answers.",
    "score": "Grade LLM replies that you already have.",
    "sweep": "Repeat eval or train over a grid of settings and seeds.",
    "report": "Compare runs or trained networks in one HTML file.",
}
_FOOTER = """
`graphmind COMMAND --help` lists a command's flags.

A selector is the graph network that chooses each step of a proof. A judge scores whole solutions.
Gold answers and proofs are those that the dataset gives. docs/concepts.md has the other terms."""
_HELP = {"-h", "--help", "--helpfull", "help"}


def main() -> NoReturn:
    if isinstance(sys.stdout, io.TextIOWrapper):  # A reply may hold what the locale cannot print.
        sys.stdout.reconfigure(errors="backslashreplace")
    collect_rarely()
    status = run(sys.argv[1:])
    gc.freeze()  # Or Python would search all of JAX for cycles as it exits, for half a second.
    sys.exit(status)


def run(argv: Sequence[str]) -> int:
    """Runs one command line and returns its exit status."""
    try:
        with needing_room():
            dispatch(argv)
    except (GraphMindError, OSError) as error:
        print("graphmind: error:", " ".join(str(error).split()), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("\ngraphmind: interrupted; the same command resumes", file=sys.stderr)
        return 130
    return 0


def dispatch(argv: Sequence[str]) -> None:
    """Runs one command line, and lets its errors through."""
    if not argv or argv[0] in _HELP:
        print("usage: graphmind COMMAND [--flag=value ...] [--flagfile=FILE]\n")
        print("\n".join(f"  {name:9}{summary}" for name, summary in COMMANDS.items()))
        print(_FOOTER)
        return
    if argv[0] == "--version":
        print(f"graphmind {__version__}")
        return
    name, rest = argv[0], argv[1:]
    if name not in COMMANDS:
        raise GraphMindError(f"unknown command {name!r}: choose from {', '.join(COMMANDS)}")
    command = importlib.import_module(f"{__package__}.{'evaluate' if name == 'eval' else name}")
    configs = command.configs(rest)
    if any(word in _HELP and word.startswith("-") for word in rest):
        print(f"graphmind {name}: {COMMANDS[name]}\n{describe(configs)}")
        return
    if name == "sweep":
        command.launch(rest)
        return
    flags = Flags(rest, configs)
    if flags.arguments and name != "report":
        raise GraphMindError(f"unexpected argument {flags.arguments[0]!r}: write --flag=value")
    command.main(flags)

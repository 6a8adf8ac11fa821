"""Runs a model-written logic program in a child process, within limits."""

import importlib.util
import json
import re
import subprocess
import sys
from pathlib import Path

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.requests import ProgramRun, RunProgram

_CHILD = Path(__file__).with_name("clingo_child.py")
_FORBIDDEN = re.compile(r"#\s*(script|include)", re.IGNORECASE)
_MEMORY_BYTES = 1 << 30


def run_program(request: RunProgram, seconds: int = 5) -> ProgramRun:
    """The program's first answer sets, or why there are none to give."""
    if not importlib.util.find_spec("clingo"):
        raise GraphMindError('logic programs need clingo: in the clone, run pip install ".[logic]"')
    if directive := _FORBIDDEN.search(request.program):
        return ProgramRun(error=f"#{directive[1]} is not allowed")
    # One message for both limits: which is met first depends on the machine, and the message
    # goes into a prompt, so into a cache key.
    too_large = ProgramRun(error="the program needs too much time or memory")
    try:
        child = subprocess.run(
            [sys.executable, "-P", str(_CHILD), str(seconds), str(_MEMORY_BYTES)],
            input=request.program.replace("\0", " ").encode(errors="replace"),
            capture_output=True,
            timeout=12 * seconds,  # The child limits its processor time; this allows for load.
            check=False,
        )
    except subprocess.TimeoutExpired:
        return too_large
    if child.returncode:
        return too_large
    outcome = json.loads(child.stdout)
    return ProgramRun(tuple(map(tuple, outcome["models"])), outcome["error"])

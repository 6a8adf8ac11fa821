"""math-verify in a child process, with bounded time and memory.

Its own time limit is a signal: that works on the main thread only, and cannot interrupt one huge
power such as 9^{9^{9^9}}. A process can always be ended. This file is also the child's program.
"""

import atexit
import contextlib
import faulthandler
import functools
import json
import logging
import signal
import subprocess
import sys
import threading
from typing import Any

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.system.children import child_environment

MAX_LENGTH = 400
MAX_SECONDS = 3.0  # Of processor time, so that a busy machine gives the same verdicts.
MAX_START_SECONDS = 300
MAX_BYTES = 2 * 2**30

_lock = threading.Lock()


@functools.lru_cache(maxsize=4096)
def verify(reference: str, answer: str) -> bool:
    """Whether two LaTeX expressions are equal. False if a time or size limit is passed."""
    if max(len(reference), len(answer)) > MAX_LENGTH:
        return False
    with _lock:
        if _child().poll() is not None:
            _stop()
        child, verdict = _child(), ""
        assert child.stdin and child.stdout
        try:
            print(json.dumps([reference, answer, MAX_SECONDS]), file=child.stdin, flush=True)
            verdict = child.stdout.readline()
        finally:
            if not verdict:
                _stop()
        return verdict == "True\n"


@functools.cache
def _child() -> subprocess.Popen[str]:
    child = subprocess.Popen(
        [sys.executable, "-P", __file__],  # -P: this folder's numbers.py must not hide Python's.
        env=child_environment(),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
        start_new_session=True,  # Ctrl-C must not look like a verdict. It ends with its input.
    )
    assert child.stdout
    watchdog = threading.Timer(MAX_START_SECONDS, child.kill)
    watchdog.daemon = True
    watchdog.start()
    is_ready = child.stdout.readline() == "ready\n"
    watchdog.cancel()
    if not is_ready:
        child.communicate()
        raise GraphMindError("math-verify does not start: reinstall it to score LaTeX answers")
    return child


@atexit.register
def _stop() -> None:
    if _child.cache_info().currsize:
        with contextlib.suppress(OSError), _child() as child:
            child.kill()
        _child.cache_clear()


def _limit_time(seconds: float) -> None:
    """Ends this process after `seconds`, whatever it is doing. Zero lifts the limit."""
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_PROF, seconds)
    elif seconds:
        faulthandler.dump_traceback_later(seconds, exit=True)
    else:
        faulthandler.cancel_dump_traceback_later()


def _differ(a: Any, b: Any) -> bool:
    """Whether two values differ for their size: to math-verify, all tiny values are equal."""
    import sympy

    if isinstance(a, sympy.Eq) != isinstance(b, sympy.Eq):
        return _differ(getattr(a, "rhs", a), getattr(b, "rhs", b))
    if isinstance(a, sympy.Eq):
        return bool(a.lhs == b.lhs and a.lhs.is_Symbol and _differ(a.rhs, b.rhs))
    collections = (sympy.Tuple, sympy.FiniteSet, sympy.Interval, sympy.MatrixBase)
    if isinstance(a, collections) and isinstance(b, collections):
        left, right = (
            each.args[:2] if isinstance(each, sympy.Interval) else each for each in (a, b)
        )
        return any(all(_differ(x, y) for y in right) for x in left)
    if not all(isinstance(each, sympy.Expr) for each in (a, b)) or a.free_symbols != b.free_symbols:
        return False
    if a.has(sympy.UnevaluatedExpr) or b.has(sympy.UnevaluatedExpr):
        return False  # A percentage, whose sign may be left out.
    a, b = a.doit(), b.doit()
    if a == b:
        return False
    if (a - b).is_number and (a.has(sympy.Float) or b.has(sympy.Float)):
        return (abs(a - b).evalf() > abs(a).evalf() / 10**4) is sympy.true
    return not (a.has(sympy.Float) or b.has(sympy.Float)) and (a - b).equals(0) is False


def _serve() -> None:
    import math_verify

    def compare(*pair: str) -> bool:
        config = [math_verify.LatexExtractionConfig()]
        reference, answer = (
            math_verify.parse(f"$\\boxed{{{each}}}$", config, "no_fallback", parsing_timeout=None)
            for each in pair
        )
        equal = math_verify.verify(reference, answer, timeout_seconds=None)
        return equal and not _differ(reference[0], answer[0])

    logging.disable()
    compare("x+1", "1+x")  # The parser's first use is slow, and must not count against a reply.
    if sys.platform == "linux":
        import resource

        with contextlib.suppress(ValueError):  # The limit is lower already.
            resource.setrlimit(resource.RLIMIT_DATA, (MAX_BYTES, MAX_BYTES))
    print("ready", flush=True)
    for line in sys.stdin:
        reference, answer, seconds = json.loads(line)
        _limit_time(seconds)
        verdict = compare(reference, answer)
        _limit_time(0)
        print(verdict, flush=True)


if __name__ == "__main__":
    _serve()

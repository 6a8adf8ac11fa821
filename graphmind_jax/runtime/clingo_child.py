"""The child of `clingo.run_program`: a program on stdin, its answer sets as JSON on stdout."""

import json
import sys

import clingo

_MAX_MODELS = 16
_MAX_ATOMS = 1000


def _limit(seconds: int, memory_bytes: int) -> None:
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
        if sys.platform == "linux":  # macOS does not enforce this one.
            resource.setrlimit(resource.RLIMIT_AS, (memory_bytes, memory_bytes))


def _solve(program: str) -> dict[str, object]:
    messages: list[str] = []
    options = [str(_MAX_MODELS), "--project", "--warn=none"]
    control = clingo.Control(options, logger=lambda _, message: messages.append(message))
    try:
        control.add(program)
        control.ground([("base", [])])
        with control.solve(yield_=True) as models:
            shown = [sorted(map(str, each.symbols(shown=True)))[:_MAX_ATOMS] for each in models]
    except RuntimeError as error:
        reason = " ".join(" ".join(messages[:2] or [str(error)]).split())
        return {"models": [], "error": reason.replace("<block>:", "line ")[:300]}
    return {"models": shown, "error": ""}


if __name__ == "__main__":
    _limit(int(sys.argv[1]), int(sys.argv[2]))
    # clingo quotes a stray byte in its message, and cannot decode half a character.
    text = sys.stdin.buffer.read().decode().encode("ascii", errors="replace").decode()
    print(json.dumps(_solve(text)))

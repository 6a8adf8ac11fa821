"""The time of every command, in a shell and from Python. Prints a table, then one JSON object.

    python -m experiments.benchmarks.bench_commands --work=runs/timing

Each job first runs once untimed, which fills the caches of embeddings and compiled programs, and
leaves its output for later jobs to read. A later run in the same `--work` skips that. No reply is
ever cached: the LLM is a scripted server that answers at once.
"""

import contextlib
import json
import random
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import graphmind_jax as gm
from experiments.benchmarks import workloads
from experiments.benchmarks.scripted_server import Server
from graphmind_jax.commands.flags import Flags
from graphmind_jax.core.config import Config, option

_JAX_START = "import jax; jax.numpy.zeros(1).block_until_ready()"
_STEP = "experiments.benchmarks.proofs.rules:apply"
_SHELL_ONLY = ("sweep", "check", "demo")


@dataclass(frozen=True)
class BenchConfig(Config):
    """The benchmark of commands."""

    work: str = option("runs/timing", "The folder for inputs, outputs and caches.")
    small: int = option(20, "Problems in the small input.", minimum=20)
    large: int = option(1000, "Problems in the large input.", minimum=20)
    only: tuple[str, ...] = option((), "The jobs to time, by name. Default: all.")
    ways: tuple[str, ...] = option(("shell", "python"), "How to call them.")


class Job(NamedTuple):
    name: str
    command: str
    flags: dict[str, Any]
    out: str = ""  # The name of what it writes.
    arguments: tuple[Path, ...] = ()


def jobs(folder: Path, problems: int, server: Server, is_small: bool) -> Iterator[Job]:
    """In an order in which each finds its input. One question grows with `problems` too."""
    cache = {"cache_dir": folder.parent / "cache"}
    llm = cache | {"model": "scripted", "base_url": f"http://127.0.0.1:{server.port}/v1"}
    words = {"dataset": "gsm8k", "data": folder / "problems.jsonl"}
    replies, proofs = folder / "replies.jsonl", {"data": folder / "validation.jsonl"}
    page = workloads.financial_page(2 + problems // 10)
    story, *_ = workloads.story(random.Random(problems), 2 + problems // 20)
    selector = {"selector": folder / "selector"}
    alone = {"method": "selector_only", "dataset": "finqa", "question": page}
    yield Job("solve_selector", "solve", cache | alone)
    yield Job("solve", "solve", llm | {"question": story})
    yield Job("pick", "pick", cache | {"replies": replies}, "picks.jsonl")
    yield Job("score", "score", cache | words | {"replies": replies, "judge": "shipped"}, "scored")
    yield Job("prepare", "prepare", cache | {"data": folder / "train.jsonl"}, "prepared")
    yield Job("train", "train", cache | {"prepared": folder / "prepared"}, "selector")
    yield Job("probe", "probe", cache | selector | proofs, "probed")
    stepped = {"method": "graphmind", "step": _STEP, "max_inference_steps": 24}
    yield Job("eval_step", "eval", cache | selector | proofs | stepped, "stepped")
    yield Job("eval_cot", "eval", llm | words | {"method": "cot"}, "cot")
    yield Job("eval", "eval", llm | words | {"method": "graphmind"}, "graphmind")
    yield Job("sweep", "sweep", llm | words | {"method": "cot", "seed": "0,1"}, "sweep")
    yield Job("report", "report", {}, "report.html", (folder / "cot", folder / "graphmind"))
    if is_small:  # These two have inputs of their own.
        yield Job("check", "check", {"batch_sizes": 32, "members": 1})
        bundled = Path(gm.__file__).with_name("assets") / "model_written"
        yield Job("demo", "demo", llm | {"data": bundled}, "demo")


def in_shell(job: Job, flags: dict[str, Any]) -> None:
    given = [*map(str, job.arguments), *(f"--{name}={value}" for name, value in flags.items())]
    _run("-m", "graphmind_jax", job.command, *given)


def in_python(job: Job, flags: dict[str, Any]) -> None:
    with contextlib.redirect_stdout(sys.stderr):
        if job.command == "pick":  # The function takes one problem.
            for row in map(json.loads, flags["replies"].read_text().splitlines()):
                gm.pick(row["question"], row["replies"], cache_dir=flags["cache_dir"])
        else:
            name = {"eval": "evaluate", "report": "compare"}.get(job.command, job.command)
            getattr(gm, name)(*job.arguments, **flags)


def run_job(
    way: Callable[[Job, dict[str, Any]], None], job: Job, work: Path, keep_in: Path | None = None
) -> dict[str, float]:
    """Without `keep_in`, the output goes to a new folder, so that nothing is resumed."""
    for replies in work.glob("cache/replies.*"):
        replies.unlink()
    with tempfile.TemporaryDirectory(dir=work) as scratch:
        out = {"out": (keep_in or Path(scratch)) / job.out} if job.out else {}
        return timed(partial(way, job, job.flags | out))


def timed(call: Callable[[], Any]) -> dict[str, float]:
    def processor() -> float:
        whose = (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
        return sum(sum(resource.getrusage(each)[:2]) for each in whose)

    began, used = time.perf_counter(), processor()
    call()
    seconds, used = time.perf_counter() - began, processor() - used
    return {"seconds": round(seconds, 2), "processor_seconds": round(used, 2)}


def measure(config: BenchConfig) -> dict[str, dict[str, Any]]:
    """For each job, its times by size and way."""
    work, found = Path(config.work).resolve(), dict[str, dict[str, Any]]()
    starts = [timed(partial(_run, "-c", _JAX_START)) for _ in range(3)]
    found["jax_start"] = {"small shell": sorted(starts, key=lambda each: each["seconds"])[1]}
    with contextlib.closing(Server("none")) as server:
        for size, problems in (("small", config.small), ("large", config.large)):
            folder = work / str(problems)
            workloads.write_inputs(folder, problems)
            for job in jobs(folder, problems, server, size == "small"):
                times: dict[str, Any] = {}
                if not (done := folder / f"{job.name}.done").exists():
                    shutil.rmtree(folder / (job.out or done.name), ignore_errors=True)
                    times[f"{size} first"] = run_job(in_shell, job, work, folder)
                    done.touch()
                ways = config.ways if job.name in (config.only or [job.name]) else ()
                if "shell" in ways:
                    programs = {*work.glob("cache/jax/*")}
                    times[f"{size} shell"] = run_job(in_shell, job, work)
                    if programs != {*work.glob("cache/jax/*")}:  # The code has changed since.
                        times[f"{size} shell"] = run_job(in_shell, job, work)
                if "python" in ways and job.command not in _SHELL_ONLY:
                    if size == "small":  # A first call also imports what the function needs.
                        run_job(in_python, job, work)
                    times[f"{size} python"] = run_job(in_python, job, work)
                print(job.name, times, file=sys.stderr)
                found[job.name] = found.get(job.name, {}) | times
    return found


def table(found: dict[str, dict[str, Any]]) -> str:
    columns = [f"{size} {way}" for way in ("shell", "python") for size in ("small", "large")]
    rows = [["job", *columns], ["---", *["---:"] * len(columns)]]
    for name, times in found.items():
        rows.append([name, *(str(times[c]["seconds"]) if c in times else "" for c in columns)])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _run(*argv: str) -> None:
    ended = subprocess.run([sys.executable, *argv], capture_output=True, text=True, check=False)
    if ended.returncode:
        sys.exit(f"bench_commands: {' '.join(argv[:3])} failed:\n{ended.stderr}")


def main(argv: Sequence[str]) -> None:
    found = measure(Flags(argv, [BenchConfig]).read(BenchConfig))
    print(table(found), json.dumps(found), sep="\n")


if __name__ == "__main__":
    main(sys.argv[1:])

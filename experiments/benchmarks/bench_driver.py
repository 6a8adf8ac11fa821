"""Does the driver keep an endpoint busy, in flat memory? Prints one JSON object last.

    python -m experiments.benchmarks.bench_driver --parts=throughput --delays=fixed \\
        --methods=graphmind,graphmind_judge

Whole evaluations (cache, scoring, traces) run against a scripted server in another process,
beside a serial loop, a bare asyncio client on raw sockets, and the same on the `openai` package.
Rates are the server's own count, over the middle 80% of the requests and over all of them.
Each evaluation is a new process; a first run starts with an empty cache folder.
"""

import asyncio
import contextlib
import json
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from experiments.benchmarks.scripted_server import Server, message, read_message
from graphmind_jax.commands.flags import Flags
from graphmind_jax.core.config import Config, option
from graphmind_jax.embedding.encoders import EncoderConfig, open_encoder

CALLS_PER_PROBLEM = {"cot": 1, "sot": 5, "graphmind_judge": 8}  # Else 4. It only sizes the runs.
MEASURED_RUN = """
import resource, sys
from graphmind_jax.commands.main import run
assert run(sys.argv[1:]) == 0
if sys.platform == "linux":  # There ru_maxrss starts from the parent's size.
    peak = int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) / 2**10
else:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
print(peak, "jax" in sys.modules)
"""


@dataclass(frozen=True)
class BenchConfig(Config):
    parts: tuple[str, ...] = option(("throughput", "memory", "startup"), "What to measure.")
    methods: tuple[str, ...] = option(
        ("cot", "sot", "graphmind", "graphmind_judge"), "The methods to time."
    )
    delays: tuple[str, ...] = option(("fixed", "long_tailed"), "The servers to time them on.")
    delay: float = option(0.2, "The mean seconds that a reply takes.", minimum=0.001)
    concurrency: int = option(64, "Requests in flight.", minimum=1)
    requests: int = option(2400, "Requests in each timing.", minimum=100)
    again: bool = option(True, "Also time a second run, which finds its networks' caches full.")
    selector: str = option("shipped", "The selector of graphmind.")


async def bare_client(port: int, requests: int, concurrency: int) -> None:
    numbers = iter(range(requests))

    async def worker() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for number in numbers:
            body = {"messages": [{"role": "user", "content": question(number)}], "max_tokens": 400}
            writer.write(message("POST /v1/chat/completions HTTP/1.1", body))
            json.loads(await read_message(reader))
        writer.close()

    await asyncio.gather(*(worker() for _ in range(concurrency)))


async def openai_client(port: int, requests: int, concurrency: int) -> None:
    """The loop that one would write with the SDK as it comes."""
    import openai

    numbers = iter(range(requests))

    async def worker() -> None:
        for number in numbers:
            messages: Any = [{"role": "user", "content": question(number)}]
            await client.chat.completions.create(
                model="scripted", messages=messages, max_tokens=400
            )

    async with openai.AsyncOpenAI(base_url=f"http://127.0.0.1:{port}/v1", api_key="none") as client:
        await asyncio.gather(*(worker() for _ in range(concurrency)))


def question(number: int) -> str:
    return (
        f"A shop opens with {number + 20} crates of pears. It sells {number + 3} crates before"
        f" noon, and a van brings {number + 7} more. How many crates has it on day {number}?"
    )


def eval_argv(folder: Path, server: Server, method: str, problems: int, *more: str) -> list[str]:
    """A command line with its own data and run folder, and with no reply cached."""
    rows = ({"question": question(n), "answer": f"#### {n + 24}"} for n in range(problems))
    (folder / "problems.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    for stale in folder.glob("cache/replies.*"):
        stale.unlink()
    return [
        *("eval", f"--method={method}", "--dataset=gsm8k", f"--data={folder / 'problems.jsonl'}"),
        *("--model=scripted", f"--base_url=http://127.0.0.1:{server.port}/v1", *more),
        *(f"--cache_dir={folder / 'cache'}", f"--out={tempfile.mkdtemp(dir=folder)}"),
    ]


def throughput(config: BenchConfig, delays: str, folder: Path) -> dict[str, Any]:
    with contextlib.closing(Server(delays, config.delay)) as server:
        asyncio.run(bare_client(server.port, 10, 1))
        rates = {"serial": server.rates()}
        asyncio.run(openai_client(server.port, config.requests // 2, config.concurrency))
        rates["bare_openai"] = server.rates()
        asyncio.run(bare_client(server.port, config.requests, config.concurrency))
        bare = rates["bare"] = server.rates()
        for method in config.methods:
            flags = [f"--concurrency={config.concurrency}"]
            flags += [f"--selector={config.selector}"] * (method == "graphmind")
            shutil.rmtree(folder / "cache", ignore_errors=True)
            problems = config.requests // CALLS_PER_PROBLEM.get(method, 4)
            runs = {method: timed(server, eval_argv(folder, server, method, problems, *flags))}
            if any(folder.glob("cache/embeddings*")) or any(folder.glob("cache/jax")):
                first = "with_encoder" if method == "graphmind" else "first_run"
                runs = {f"{method}_{first}": runs[method]}
                if config.again:
                    runs[method] = timed(
                        server, eval_argv(folder, server, method, problems, *flags)
                    )
            for name, rate in runs.items():
                rates[name] = rate | {"of_bare": round(rate["per_second"] / bare["per_second"], 3)}
                print(delays, name, rates[name], file=sys.stderr)
    return rates


def timed(server: Server, argv: Sequence[str]) -> dict[str, float]:
    """The server's rates, and the time of the whole command, its start and children included."""

    def processor_seconds() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    began, used = time.perf_counter(), processor_seconds()
    subprocess.check_output([sys.executable, "-m", "graphmind_jax", *argv])
    seconds, used = time.perf_counter() - began, processor_seconds() - used
    rates = server.rates()
    each = 1000 * used / rates["requests"]
    return rates | {"seconds": round(seconds, 1), "processor_ms_per_request": round(each, 2)}


def encoder_ms_per_text() -> float:
    with tempfile.TemporaryDirectory() as folder:
        encoder = open_encoder(EncoderConfig(cache_dir=folder))
        encoder.encode(["The first text loads the model."])
        began = time.perf_counter()
        for first in range(0, 400, 4):  # Batches are small while the endpoint is the bottleneck.
            encoder.encode([question(n).split(". ")[n % 3] for n in range(first, first + 4)])
        return round((time.perf_counter() - began) / 400 * 1000, 2)


def memory(config: BenchConfig, folder: Path) -> dict[str, Any]:
    """Peak memory of a fresh process, which includes the problems themselves."""
    found: dict[str, Any] = {}
    with contextlib.closing(Server("none")) as server:
        for problems in (1000, 10_000):
            argv = eval_argv(folder, server, "cot", problems, f"--concurrency={config.concurrency}")
            peak, jax = subprocess.check_output(
                [sys.executable, "-c", MEASURED_RUN, *argv]
            ).split()[-2:]
            found[f"peak_rss_mb_{problems}"] = round(float(peak), 1)
            found["cot_imports_jax"] = jax == b"True"
    return found


def seconds_to_run(*argv: str) -> float:
    times = []
    for _ in range(3):
        began = time.perf_counter()
        subprocess.check_output([sys.executable, "-m", "graphmind_jax", *argv])
        times.append(time.perf_counter() - began)
    return round(sorted(times)[1], 2)


def main(argv: Sequence[str]) -> None:
    config = Flags(argv, [BenchConfig]).read(BenchConfig)
    found: dict[str, Any] = {"concurrency": config.concurrency}
    with tempfile.TemporaryDirectory() as scratch:
        if "throughput" in config.parts:
            found |= {delays: throughput(config, delays, Path(scratch)) for delays in config.delays}
            if "graphmind" in config.methods:
                found["encoder_ms_per_text"] = encoder_ms_per_text()
        if "memory" in config.parts:
            found |= memory(config, Path(scratch))
    if "startup" in config.parts:
        found["help_seconds"] = seconds_to_run("--help")
        found["eval_help_seconds"] = seconds_to_run("eval", "--help")
    print(json.dumps(found))


if __name__ == "__main__":
    main(sys.argv[1:])

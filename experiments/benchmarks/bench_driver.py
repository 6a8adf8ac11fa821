"""Does the driver keep an endpoint busy, in flat memory? Prints one JSON object last.

    python experiments/benchmarks/bench_driver.py [--parts=throughput,memory] [--requests=2400]

Whole evaluations (cache, scoring, traces) run against a scripted server in another process,
beside a serial loop, a bare asyncio client on raw sockets, and the same on the `openai` package.
Rates are the server's own count, over the middle 80% of the requests and over all of them.
"""

import asyncio
import contextlib
import json
import math
import multiprocessing
import random
import subprocess
import sys
import tempfile
import time
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from graphmind_jax.cli import main as cli
from graphmind_jax.cli.flags import Flags
from graphmind_jax.core.config import Config, option
from graphmind_jax.embedding.encoders import EncoderConfig, open_encoder

MEAN_DELAY = 0.2
CALLS_PER_PROBLEM = {"cot": 1, "sot": 16, "graphmind": 4}  # Roughly: it only sizes the runs.
MEASURED_RUN = """
import resource, sys
from graphmind_jax.cli.main import run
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
    methods: tuple[str, ...] = option(tuple(CALLS_PER_PROBLEM), "The methods to time.")
    delays: tuple[str, ...] = option(("fixed", "long_tailed"), "The servers to time them on.")
    concurrency: int = option(64, "Requests in flight.", minimum=1)
    requests: int = option(2400, "Requests in each timing.", minimum=100)
    selector: str = option("shipped", "The selector of graphmind.")


class Server:
    """The scripted server's process. `rates` reads and clears its record."""

    def __init__(self, delays: str) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=serve, args=(theirs, delays), daemon=True)
        self._process.start()
        self.port: int = self._pipe.recv()

    def rates(self) -> dict[str, float]:
        self._pipe.send(None)
        spans = self._pipe.recv()
        ends = sorted(end for _, end in spans)
        middle = ends[len(ends) // 10 : -(len(ends) // 10)]
        return {
            "requests": len(ends),
            "per_second": round((len(middle) - 1) / (middle[-1] - middle[0]), 1),
            "per_second_whole_run": round(len(ends) / (ends[-1] - min(spans)[0]), 1),
        }

    def close(self) -> None:
        self._process.kill()


def serve(pipe: Connection, delays: str) -> None:
    spans: list[tuple[float, float]] = []
    draw = random.Random(0)

    def delay() -> float:
        if delays == "long_tailed":  # The same mean; one request in a hundred takes over 1.2 s.
            return draw.lognormvariate(math.log(MEAN_DELAY) - 0.5, 1)
        return MEAN_DELAY if delays == "fixed" else 0.0

    async def handle(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                request = await read_message(reader)
                began = time.perf_counter()
                await asyncio.sleep(delay())
                writer.write(message("HTTP/1.1 200 OK", scripted_reply(request)))
                spans.append((began, time.perf_counter()))

    def report() -> None:
        pipe.recv()
        pipe.send(spans)
        spans.clear()
        draw.seed(0)

    async def run() -> None:
        server = await asyncio.start_server(handle, "127.0.0.1", 0, backlog=1024)
        asyncio.get_running_loop().add_reader(pipe.fileno(), report)
        pipe.send(server.sockets[0].getsockname()[1])
        await server.serve_forever()

    asyncio.run(run())


def scripted_reply(request: bytes) -> dict[str, Any]:
    """Well-formed and never the same twice. Short stages answer one time in four."""
    body, number = json.loads(request), zlib.crc32(request)
    a, b = number % 997, number // 997 % 991
    text = f"Together there are {a} + {b} = {a + b} items."
    if "response_format" in body:
        fields = body["response_format"]["json_schema"]["schema"].get("properties", {})
        text = json.dumps({k: v.get("type") == "boolean" or 5 for k, v in fields.items()})
    elif body["max_tokens"] > 200:
        text = "\n".join([text] * 5 + [f"The answer is {a + b}."])
    elif number % 4 == 0:
        text += f" The answer is {a + b}."
    return {
        "choices": [{"message": {"role": "assistant", "content": text}, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": len(request) // 4, "completion_tokens": len(text) // 4},
    }


def message(first_line: str, content: Any) -> bytes:
    body = json.dumps(content).encode()
    head = f"{first_line}\r\nContent-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
    return head.encode() + body


async def read_message(reader: asyncio.StreamReader) -> bytes:
    head = (await reader.readuntil(b"\r\n\r\n")).lower()
    return await reader.readexactly(int(head.split(b"content-length:")[1].split()[0]))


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
    flags = (f"--concurrency={config.concurrency}", f"--selector={config.selector}")
    with contextlib.closing(Server(delays)) as server:
        asyncio.run(bare_client(server.port, 20, 1))
        rates = {"serial": server.rates()}
        asyncio.run(openai_client(server.port, config.requests // 2, config.concurrency))
        rates["bare_openai"] = server.rates()
        asyncio.run(bare_client(server.port, config.requests, config.concurrency))
        bare = rates["bare"] = server.rates()
        for method in config.methods:
            # graphmind's first run embeds each text and compiles; later ones find that cached.
            cold = method == "graphmind" and not any(folder.glob("cache/embeddings*"))
            for name in (f"{method}_with_encoder", method) if cold else (method,):
                problems = config.requests // CALLS_PER_PROBLEM[method]
                with contextlib.redirect_stdout(None):
                    if cli.run(eval_argv(folder, server, method, problems, *flags)):
                        sys.exit(1)
                rate = server.rates()
                rates[name] = rate | {"of_bare": round(rate["per_second"] / bare["per_second"], 3)}
                print(delays, name, rates[name], file=sys.stderr)
    return rates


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

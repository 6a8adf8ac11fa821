"""An endpoint that only waits, in a process of its own, for timing the clients that call it."""

import asyncio
import contextlib
import json
import math
import multiprocessing
import random
import time
import zlib
from multiprocessing.connection import Connection
from typing import Any

from graphmind_jax.methods.structured import filled


class Server:
    """The scripted server's process. `rates` reads and clears its record, of samples.

    Each sample takes a slot, so a request for several is one open request in several slots.
    """

    def __init__(self, delays: str, mean: float = 0.2) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=serve, args=(theirs, delays, mean), daemon=True)
        self._process.start()
        self.port: int = self._pipe.recv()

    def rates(self) -> dict[str, float]:
        self._pipe.send(None)
        spans = self._pipe.recv()
        ends = sorted(end for _, end, samples in spans for _ in range(samples))
        middle = ends[len(ends) // 10 : -(len(ends) // 10)]
        first, last = middle[0], middle[-1]
        held = [(max(0, min(end, last) - max(began, first)), n) for began, end, n in spans]
        return {
            "busy_slots": round(sum(seconds * n for seconds, n in held) / (last - first), 1),
            "open_requests": round(sum(seconds for seconds, _ in held) / (last - first), 1),
            "requests": len(ends),
            "per_second": round((len(middle) - 1) / (last - first), 1),
            "per_second_whole_run": round(len(ends) / (ends[-1] - min(spans)[0]), 1),
        }

    def close(self) -> None:
        self._process.kill()


def serve(pipe: Connection, delays: str, mean: float) -> None:
    spans: list[tuple[float, float, int]] = []
    draw = random.Random(0)

    def delay() -> float:
        if delays == "long_tailed":  # The same mean; one request in a hundred takes six times it.
            return draw.lognormvariate(math.log(mean) - 0.5, 1)
        return mean if delays == "fixed" else 0.0

    async def handle(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                request = await read_message(reader)
                began = time.perf_counter()
                await asyncio.sleep(delay())
                reply = scripted_reply(request)
                writer.write(message("HTTP/1.1 200 OK", reply))
                spans.append((began, time.perf_counter(), len(reply["choices"])))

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
    body = json.loads(request)
    texts = [_text(body, zlib.crc32(request, sample)) for sample in range(body.get("n", 1))]
    turns = [{"role": "assistant", "content": text} for text in texts]
    written = sum(map(len, texts)) // 4
    return {
        "choices": [{"message": turn, "finish_reason": "stop"} for turn in turns],
        "usage": {"prompt_tokens": len(request) // 4, "completion_tokens": written},
    }


def _text(body: dict[str, Any], number: int) -> str:
    """Well-formed and never the same twice. Short stages answer one time in four."""
    a, b = number % 997, number // 997 % 991
    text = f"Together there are {a} + {b} = {a + b} items."
    if "response_format" in body:
        text = json.dumps(filled(body["response_format"]["json_schema"]["schema"], text))
    elif body["max_tokens"] > 200:
        text = "\n".join([text] * 5 + [f"The answer is {a + b}."])
    elif number % 4 == 0:
        text += f" The answer is {a + b}."
    return text


def message(first_line: str, content: Any) -> bytes:
    body = json.dumps(content).encode()
    head = f"{first_line}\r\nContent-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
    return head.encode() + body


async def read_message(reader: asyncio.StreamReader) -> bytes:
    head = (await reader.readuntil(b"\r\n\r\n")).lower()
    return await reader.readexactly(int(head.split(b"content-length:")[1].split()[0]))

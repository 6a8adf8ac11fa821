import json
import re
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest


class WordEncoder:
    """A bag of hashed words: texts that share words are near, and no model is needed."""

    name = "words"

    def encode(self, texts):
        rows = np.full((len(texts), 256), 1e-3, np.float32)
        for row, text in zip(rows, texts, strict=True):
            for word in re.findall(r"[a-z]{3,}", text.lower()):
                row[zlib.crc32(word.encode()) % 256] += 1
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)


@pytest.fixture
def encoder():
    return WordEncoder()


@pytest.fixture
def endpoint(encoder):
    """A loopback server with scripted chat replies, and the word encoder's embeddings."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
    server.encoder, server.requests, server.failure, server.reply = encoder, [], None, None
    server.url = f"http://127.0.0.1:{server.server_port}/v1"
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(body)
        if self.server.failure:
            self._send(*self.server.failure)
        elif self.path.endswith("/embeddings"):
            rows = 3 * self.server.encoder.encode(body["input"])
            items = [{"index": i, "embedding": row.tolist()} for i, row in enumerate(rows)]
            del items[0]["index"]  # As Gemini does.
            self._send(200, {"data": items[::-1]})
        else:
            message = {"role": "assistant", "content": self.server.reply(body)}
            choice = {"index": 0, "message": message, "finish_reason": "stop"}
            usage = {"prompt_tokens": 100, "completion_tokens": 10}
            self._send(200, {"choices": [choice], "usage": usage})

    def do_GET(self):
        self._send(200, {"data": [{"id": "scripted"}]})

    def _send(self, status, content):
        data = json.dumps(content).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass

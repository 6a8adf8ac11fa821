"""The selector in a child process, for runs so busy that it would starve the event loop.

Laying graphs out is Python, so in a thread it competes for the interpreter's lock.
"""

import contextlib
import os
import pickle
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from graphmind_jax.core.children import child_environment
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.files import cache_root
from graphmind_jax.core.requests import Ranking, Select
from graphmind_jax.embedding.encoders import EncoderConfig, open_encoder
from graphmind_jax.selector.serving import open_selector


class SelectorProcess:
    """`rank` blocks, and takes one caller at a time."""

    def __init__(self, folder: Path, encoder: EncoderConfig) -> None:
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=child_environment(),
            start_new_session=True,  # Ctrl-C is the parent's to handle.
        )
        self._send((folder, encoder))

    def rank(self, requests: Sequence[Select]) -> list[Ranking]:
        assert self._child.stdout is not None
        try:
            self._send(requests)
            outcome = pickle.load(self._child.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            raise GraphMindError("the selector's process died; the same command resumes") from None
        if isinstance(outcome, GraphMindError):
            raise outcome
        return outcome

    def close(self) -> None:
        with contextlib.suppress(OSError), self._child:
            self._child.kill()

    def _send(self, value: object) -> None:
        assert self._child.stdin is not None
        pickle.dump(value, self._child.stdin)
        self._child.stdin.flush()


def serve() -> None:
    """The child's program, which ends when its input does."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # A library's stray print must not land among the replies.
    with contextlib.suppress(EOFError, BrokenPipeError), replies:
        folder, encoder = pickle.load(sys.stdin.buffer)
        selector = open_selector(folder, open_encoder(encoder), cache_root(encoder.cache_dir))
        while True:
            requests = pickle.load(sys.stdin.buffer)
            try:
                pickle.dump(selector.rank(requests), replies)
            except GraphMindError as error:
                pickle.dump(error, replies)
            replies.flush()

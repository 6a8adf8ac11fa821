"""The caches, the ledger and transcripts: released files open whole, and damage is named."""

import contextlib
import hashlib
import json
import sqlite3

import numpy as np
import pytest

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.embedding.cache import EmbeddingCache
from graphmind_jax.llm.cache import ReplyCache
from graphmind_jax.llm.calls import Cost, Served
from graphmind_jax.llm.config import ModelConfig
from graphmind_jax.llm.meter import Meter
from graphmind_jax.llm.transcript import Transcript

SERVED = Served("Four.", "stop", 10, 5, ("thinking",), "b1")
RELEASED_REPLY = {
    **{"content": "Four.", "finish": "stop", "prompt_tokens": 10, "completion_tokens": 5},
    **{"notes": ["thinking"], "fingerprint": "b1"},
}
VECTOR = np.array([0.6, 0.8], "<f4").tobytes()


def released_caches(folder, reply, vector):
    """The files as version 0.1.0 writes them."""
    with contextlib.closing(sqlite3.connect(folder / "replies.sqlite")) as db, db:
        db.executescript("PRAGMA journal_mode = WAL; PRAGMA user_version = 1")
        db.execute("CREATE TABLE replies (key TEXT PRIMARY KEY, reply TEXT)")
        db.execute("INSERT INTO replies VALUES ('key', ?)", [reply])
    with contextlib.closing(sqlite3.connect(folder / "embeddings-v1.sqlite")) as db, db:
        db.execute("CREATE TABLE embeddings (key BLOB PRIMARY KEY, vector)")
        key = hashlib.blake2b(b"space\0text", digest_size=16).digest()
        db.execute("INSERT INTO embeddings VALUES (?, ?)", [key, vector])


def test_released_caches_open_whole(tmp_path):
    released_caches(tmp_path, json.dumps(RELEASED_REPLY), VECTOR)
    assert ReplyCache(tmp_path).get("key") == SERVED
    assert EmbeddingCache(tmp_path, "space").read(["text", "other"]) == {"text": VECTOR}
    assert json.loads(json.dumps(SERVED.to_json())) == RELEASED_REPLY


@pytest.mark.parametrize(
    ("reply", "vector"),
    [
        ('{"content": "Fo', VECTOR[:5]),
        ("[]", VECTOR[:4]),
        (json.dumps(RELEASED_REPLY | {"content": 4}), b"\xff" * 8),
        (None, None),  # The files themselves are cut.
    ],
)
def test_a_damaged_cache_is_named(tmp_path, reply, vector):
    released_caches(tmp_path, reply, vector)
    for path in tmp_path.glob("*.sqlite") if reply is None else ():
        path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(GraphMindError, match=r"replies\.sqlite is damaged"):
        ReplyCache(tmp_path).get("key")
    with pytest.raises(GraphMindError, match=r"embeddings-v1\.sqlite is damaged"):
        EmbeddingCache(tmp_path, "space").read(["text"])


@pytest.mark.parametrize(
    "damage", [b'{"version": 1, "pa', b"\0\xff", b"[]", b'{"paid": {"calls": "1"}, "key": "a"}']
)
def test_a_damaged_line_is_named_and_the_rest_is_kept(tmp_path, capsys, damage):
    def written(name, **fields):
        line = json.dumps({"version": 1, **fields}).encode()
        (tmp_path / name).write_bytes(b"\n".join([line, damage, line, b""]))
        return tmp_path / name

    ledger = written("ledger.jsonl", paid=vars(Cost(1, 10, 5)))
    setup = written("setup.jsonl", key="key", reply=RELEASED_REPLY)
    assert Meter(ModelConfig(), ledger).paid == Cost(2, 20, 10)
    assert Transcript(setup, overflows=True).get("key") == SERVED
    said = capsys.readouterr().err
    assert f"{ledger} is damaged at line 2" in said
    assert f"{setup} is damaged at line 2" in said

"""Embeddings on disk, shared between threads, processes and runs."""

import hashlib
from collections.abc import Collection, Mapping
from pathlib import Path

from graphmind_jax.llm.store import Store


class EmbeddingCache:
    """The stored vectors of one vector space, as bytes. The file is opened on first use."""

    def __init__(self, folder: Path, space: str) -> None:
        # No write-ahead log, which fails on the network drive that a cluster's hosts train from.
        # Large pages waste less around rows of 1.5 KB.
        path = folder / "embeddings-v1.sqlite"
        self._store = Store(path, "embedding cache", "embeddings", "vector", "page_size = 32768")
        self._space = space

    def read(self, texts: Collection[str]) -> dict[str, bytes]:
        """The vectors of those texts that have one."""
        stored = zip(texts, self._store.read(map(self._key, texts)), strict=True)
        found = {text: vector for text, vector in stored if vector is not None}
        if not all(map(_is_unit, found.values())):
            raise self._store.damaged("a vector is not of unit length")
        return found

    def write(self, vectors: Mapping[str, bytes]) -> None:
        self._store.add({self._key(text): vector for text, vector in vectors.items()})

    def _key(self, text: str) -> bytes:
        content = f"{self._space}\0{text}".encode(errors="backslashreplace")
        return hashlib.blake2b(content, digest_size=16).digest()


def _is_unit(vector: object) -> bool:
    """Every stored vector has unit length, so its length serves as a checksum."""
    import numpy as np

    if not isinstance(vector, bytes) or len(vector) % 4:
        return False
    row = np.frombuffer(vector, "<f4")
    return bool(abs(np.vdot(row, row) - 1) < 1e-4)

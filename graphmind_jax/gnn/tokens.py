"""Tokenized texts packed side by side into rows of one length, so that little is padding.

Shapes: R rows, L tokens of a row, T text slots, P ways of pooling.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from graphmind_jax.gnn.graphs import ranges

_SHORTEST_ROW = 64  # Attention's cost grows with a row, and a short row is hard to fill.
_NO_TEXT = np.iinfo(np.int32).max


class Text(NamedTuple):
    number: int  # Tells it from the other texts of a pack.
    ids: np.ndarray  # [tokens]
    weights: np.ndarray  # [tokens, P]: each token's part in each pooled vector.


class Tokens(NamedTuple):
    """A pack of texts. Padding has the owner T."""

    ids: Any  # [R, L]
    places: Any  # [R, L], counted within each text.
    owners: Any  # [R, L]: a slot of `numbers`.
    weights: Any  # [R, L, P]
    numbers: Any  # [T], sorted.


class Room(NamedTuple):
    """The shape of a pack."""

    rows: int
    length: int
    texts: int


def row_length(longest: int) -> int:
    return max(_SHORTEST_ROW, 1 << (longest - 1).bit_length())


def arrange(texts: Sequence[Text], length: int) -> list[list[Text]]:
    """The texts of each row. The longest go first, each into the first row that has room."""
    rows: list[list[Text]] = []
    free = np.full(len(texts), length)
    for text in sorted(texts, key=lambda text: -len(text.ids)):
        row = int((free[: len(rows) + 1] >= len(text.ids)).argmax())
        rows += [[]] * (row == len(rows))
        rows[row].append(text)
        free[row] -= len(text.ids)
    return rows


def pack(rows: Sequence[Sequence[Text]], room: Room, ways: int) -> Tokens:
    """`ways` is P."""
    texts = [text for row in rows for text in row]
    sizes = np.array([len(text.ids) for text in texts], int)
    filled = np.zeros(room.rows, int)
    filled[: len(rows)] = [sum(len(text.ids) for text in row) for row in rows]
    is_real = np.arange(room.length)[None] < filled[:, None]
    numbers = np.full(room.texts, _NO_TEXT, np.int32)
    numbers[: len(texts)] = sorted(text.number for text in texts)
    ids, places = np.zeros((2, *is_real.shape), np.int32)
    owners = np.full(is_real.shape, room.texts, np.int32)
    weights = np.zeros((*is_real.shape, ways), np.float32)
    if texts:
        ids[is_real] = np.concatenate([text.ids for text in texts])
        places[is_real] = ranges(0 * sizes, sizes)
        owners[is_real] = np.searchsorted(numbers, [text.number for text in texts]).repeat(sizes)
        weights[is_real] = np.concatenate([text.weights for text in texts])
    return Tokens(ids, places, owners, weights, numbers)

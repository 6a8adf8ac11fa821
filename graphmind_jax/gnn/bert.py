"""BERT (Devlin et al., 2019), on rows that each hold several texts.

Shapes: R rows, L tokens of a row, T text slots, W width of a token's state, D of a text's vector.
"""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from graphmind_jax.gnn import devices, inputs, tokens
from graphmind_jax.gnn.tokens import Room, Text, Tokens
from graphmind_jax.gnn.weights import Params

ACTIVATIONS: Mapping[str, Callable[[jax.Array], jax.Array]] = {
    "gelu": lambda x: x * (1 + jax.lax.erf(x * 0.5**0.5)) / 2,  # Flax's takes the slower erfc.
    "gelu_new": nn.gelu,
    "gelu_pytorch_tanh": nn.gelu,
    "relu": nn.relu,
}
# In one call without training. On a CPU, a call's activations then stay in its cache.
_CPU_TOKENS, _ACCELERATOR_TOKENS = 512, 8192


class Bert(nn.Module):
    """From packed texts to the sum, or the maximum, that each way of pooling takes: [T, D]."""

    words: int
    positions: int
    width: int
    inner: int
    heads: int
    layers: int
    epsilon: float = 1e-12
    activation: str = "gelu"
    pooling: tuple[str, ...] = ("mean",)  # `Tokens.weights` spells out each, apart from `max`.
    cut: int | None = None  # The vector keeps only so many entries.
    dtype: Any = jnp.float32  # Of the operands of matrix products.
    dropout: float = 0.0

    @nn.compact
    def __call__(self, packed: Tokens, seed: jax.Array | None = None) -> jax.Array:
        """A seed turns dropout on. A text that is not in these rows gets zeros."""
        ids, places, owners = (each.ravel() for each in packed[:3])
        noise = inputs.noise_of(jnp.take(packed.numbers, owners, mode="clip") * 512 + places, seed)
        sites = itertools.count()

        def drop(x: jax.Array) -> jax.Array:
            return x * inputs.keep(noise, next(sites), self.width, self.dropout)

        dense = functools.partial(nn.Dense, dtype=self.dtype)
        norm = functools.partial(nn.LayerNorm, self.epsilon)
        x = nn.Embed(self.words, self.width, name="words")(ids)
        x += nn.Embed(self.positions, self.width, name="places")(places)
        x = drop(norm(name="norm")(x))
        is_same_text = packed.owners[:, None, :, None] == packed.owners[:, None, None, :]
        for n in range(self.layers):
            read = self._attend(dense(3 * self.width, name=f"qkv_{n}")(x), is_same_text)
            x = norm(name=f"read_norm_{n}")(x + drop(dense(self.width, name=f"read_{n}")(read)))
            inner = ACTIVATIONS[self.activation](dense(self.inner, name=f"up_{n}")(x))
            x = norm(name=f"down_norm_{n}")(x + drop(dense(self.width, name=f"down_{n}")(inner)))
        weights = packed.weights.reshape(len(x), -1).T[..., None]
        pool = functools.partial(_pool, x, owners, len(packed.numbers))
        return jnp.hstack([*map(pool, self.pooling, weights)])[:, : self.cut]

    def _attend(self, qkv: jax.Array, is_same_text: jax.Array) -> jax.Array:
        """[R * L, 3 * W] to [R * L, W]."""
        rows, _, length, _ = is_same_text.shape
        query, key, value = qkv.reshape(rows, length, 3, self.heads, -1).transpose(2, 0, 3, 1, 4)
        logits = (query @ key.swapaxes(2, 3)).astype(jnp.float32) / query.shape[3] ** 0.5
        shares = nn.softmax(jnp.where(is_same_text, logits, -1e30)).astype(value.dtype)
        return (shares @ value).swapaxes(1, 2).reshape(-1, self.width)


@dataclasses.dataclass(frozen=True)
class TextModel:
    """A text encoder that can be trained."""

    network: Bert
    params: Params
    tokenize: Callable[[str], tuple[np.ndarray, np.ndarray]]  # A `Text`'s ids and weights.
    # All but `params`, as an array to keep beside them.
    settings: np.ndarray = dataclasses.field(default_factory=lambda: np.zeros(0, np.uint8))

    @property
    def width(self) -> int:
        """D."""
        whole = self.network.width * len(self.network.pooling)
        return min(whole, self.network.cut or whole)


def vectors(
    network: Bert, params: Params, packed: Tokens, seed: Any = None, over: str | None = None
) -> jax.Array:
    """[T, D], of unit length. With `over`, each device on that axis has some of the rows."""
    pooled: Any = network.apply({"params": params}, jax.tree.map(jnp.asarray, packed), seed)
    pooled = jax.lax.psum(pooled, over) if over else pooled
    return pooled * jax.lax.rsqrt((pooled * pooled).sum(axis=1, keepdims=True) + 1e-12)


def embed(network: Bert, params: Params, texts: Sequence[Text]) -> np.ndarray:
    """The vectors of one or more texts, in their order. It compiles once for each length of row."""
    budget = _CPU_TOKENS if jax.default_backend() == "cpu" else _ACCELERATOR_TOKENS
    numbered = [text._replace(number=place) for place, text in enumerate(texts)]
    numbered.sort(key=lambda text: len(text.ids))
    found: dict[int, np.ndarray] = {}
    for length, group in itertools.groupby(numbered, lambda text: tokens.row_length(len(text.ids))):
        rows, room = tokens.arrange([*group], length), Room(budget // length, length, budget)
        for first in range(0, len(rows), room.rows):
            part = rows[first : first + room.rows]
            packed = tokens.pack(part, room, len(network.pooling))
            own = np.asarray(_precise_vectors(network, params, packed))[: sum(map(len, part))]
            found |= dict(zip(packed.numbers.tolist(), own.copy(), strict=False))
    return np.stack([found[place] for place in range(len(texts))])


def example_tokens(network: Bert) -> Tokens:
    """The least that `Bert.init` needs."""
    return jax.tree.map(jnp.asarray, tokens.pack([], Room(1, 1, 1), len(network.pooling)))


_precise_vectors = devices.jit(vectors, static_argnums=0)


def _pool(x: jax.Array, owners: jax.Array, count: int, way: str, weights: jax.Array) -> jax.Array:
    if way != "max":
        return jax.ops.segment_sum(x * weights, owners, count)
    peaks = jax.ops.segment_max(jnp.where(weights > 0, x, -jnp.inf), owners, count)
    return jnp.where(jnp.isneginf(peaks), 0, peaks)

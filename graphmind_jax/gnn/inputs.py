"""Bags of hashed words, and dropout that does not depend on where a node is packed."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain

import jax
import jax.numpy as jnp
import numpy as np

Bag = Sequence[int]  # 32-bit hashes of features.


def build_vocabulary(
    bags: Iterable[Bag], size: int, least: int = 4, always: Iterable[int] = ()
) -> np.ndarray:
    """The `size` commonest features that occur `least` times, and those in `always`, sorted."""
    counts = Counter(chain.from_iterable(bags)).most_common(size)
    common = [feature for feature, count in counts if count >= least]
    return np.unique(np.array([*common, *always], np.uint32))


def bag_table(vocabulary: np.ndarray, bags: Sequence[Bag], width: int, rows: int = 0) -> np.ndarray:
    """int32 [at least `rows`, width]: 1 + the place of each bag's first known features, or 0."""
    table = np.zeros((max(rows, len(bags)), width), np.int32)
    if len(vocabulary):
        hashes = np.fromiter(chain.from_iterable(bags), np.uint32)
        places = np.minimum(np.searchsorted(vocabulary, hashes), len(vocabulary) - 1)
        known = vocabulary[places] == hashes
        owners = np.repeat(np.arange(len(bags)), [len(bag) for bag in bags])[known]
        columns = np.arange(len(owners)) - np.searchsorted(owners, owners)
        fits = columns < width
        table[owners[fits], columns[fits]] = places[known][fits] + 1
    return table


def embed_bags(
    table: jax.Array, bags: jax.Array, noise: jax.Array | None = None, rate: float = 0.0
) -> jax.Array:
    """The sum of each bag's rows: [1 + vocabulary, H] and [N, width] give [N, H].

    With `noise`, each feature is hidden at `rate`. It takes dropout's site 1.
    """
    kept = (bags > 0) * keep(noise, 1, bags.shape[1], rate)
    total = sum_rows(table, jnp.where(kept > 0, bags, len(table)).T)
    return total if noise is None else total / (1 - rate)


@jax.custom_vjp
def sum_rows(table: jax.Array, rows: jax.Array) -> jax.Array:
    """`table[rows].sum(0)`, skipping rows past the end: [V, H] and [B, N] give [N, H].

    Neither pass builds the [B, N, H] array, which would take a third of a training step on a CPU.
    """

    def add(total: jax.Array, row: jax.Array) -> tuple[jax.Array, None]:
        return total + table.at[row].get(mode="fill", fill_value=0), None

    return jax.lax.scan(add, jnp.zeros((rows.shape[1], table.shape[1]), table.dtype), rows)[0]


def _sum_rows_backward(
    saved: tuple[jax.Array, jax.Array], grad: jax.Array
) -> tuple[jax.Array, None]:
    table, rows = saved

    def add(total: jax.Array, row: jax.Array) -> tuple[jax.Array, None]:
        return total.at[row].add(grad, mode="drop"), None

    return jax.lax.scan(add, jnp.zeros_like(table), rows)[0], None


sum_rows.defvjp(lambda table, rows: (sum_rows(table, rows), (table, rows)), _sum_rows_backward)


def noise_of(identity: jax.Array, seed: jax.Array | None) -> jax.Array | None:
    """A random word for each node, from a number that is its own and the step's seed: [N]."""
    return None if seed is None else _mix(identity.astype(jnp.uint32) + _mix(seed))


def keep(noise: jax.Array | None, site: int, width: int, rate: float) -> jax.Array | float:
    """A scaled dropout mask [N, width], hashed from each node's noise; 1 without noise.

    Unlike `nn.Dropout`, it does not depend on a node's slot, so any sharding gives the same loss.
    Each use needs its own `site`: bags take 1, and the stack's layers 2, 3 and so on.
    """
    if noise is None or not rate:
        return 1.0
    counters = (site * 2**16 + np.arange(width, dtype=np.uint32)) * np.uint32(0x9E3779B9)
    return (_mix(noise[:, None] + counters[None]) >= np.uint32(rate * 2**32)) / (1 - rate)


def _mix(x: jax.Array) -> jax.Array:
    """MurmurHash3's finaliser, on uint32."""
    x = (x ^ (x >> 16)) * np.uint32(0x85EBCA6B)
    x = (x ^ (x >> 13)) * np.uint32(0xC2B2AE35)
    return x ^ (x >> 16)

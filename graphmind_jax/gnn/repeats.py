"""A function of a table's rows, computed once for each row that a pack reads."""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp

_SIZES = 3  # Shapes are static, so the function is compiled for a third of the rows, two and all.
_WORTH_COMPILING = 2**17  # Numbers in the rows that are read.


def once_each(
    function: Callable[[jax.Array], jax.Array], table: jax.Array, rows: jax.Array
) -> jax.Array:
    """`function(table[rows])`, for a pure function that treats each row by itself."""
    table, count = jnp.asarray(table), len(rows)

    def on_cpu() -> jax.Array:
        last = jnp.zeros(len(table), int).at[rows].max(jnp.arange(count))[rows]
        ranks = (last == jnp.arange(count)).cumsum()
        places = ranks[last] - 1
        distinct = jnp.zeros_like(rows).at[places].set(rows)

        def among(size: int) -> jax.Array:
            return function(table[distinct[:size]])[places]

        third = -(-count // _SIZES)
        # Without `checkpoint`, each branch would fill the saved rows of the others with zeros.
        ways = [jax.checkpoint(functools.partial(among, third * (1 + n))) for n in range(_SIZES)]
        return jax.lax.switch((ranks[-1] - 1) // third, ways)

    if count * table.shape[1] < _WORTH_COMPILING:
        return function(table[rows])
    # On an accelerator, a branch would make the host wait for the device.
    return jax.lax.platform_dependent(cpu=on_cpu, default=lambda: function(table[rows]))

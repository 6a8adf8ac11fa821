"""InfoNCE (GraphMind, eq. 13), and the two terms that we add to it."""

import jax
import jax.numpy as jnp
import numpy as np
import optax

from graphmind_jax.selector.packing import EMPTY
from graphmind_jax.selector.states import WHEN


def draw_candidates(
    positives: np.ndarray, theorems: int, negatives: int, slots: int, rng: np.random.Generator
) -> np.ndarray:
    """A batch's positives and a sample of the library, padded to `slots`.

    Each theorem appears once, so a negative that equals a state's positive never counts against it.
    """
    sampled = rng.choice(theorems, min(negatives, theorems), replace=False)
    distinct = np.union1d(positives[positives != EMPTY], sampled)
    return np.pad(distinct, (0, slots - len(distinct)), constant_values=EMPTY)


def info_nce(logits: jax.Array, wanted: jax.Array, offered: jax.Array) -> jax.Array:
    """-log of the softmax mass on the candidates whose label is the wanted one: [G].

    With theorems as labels this is eq. 13. With operations it asks only for the right operation.

    Args:
      logits: [G, C], cosines over the temperature.
      wanted: [G] labels; an `EMPTY` row gives zero.
      offered: [C] labels; an `EMPTY` candidate is left out.
    """
    present = (offered != EMPTY)[None]
    right = present & ((wanted[:, None] == offered[None]) | (wanted == EMPTY)[:, None])
    everything, matching = (
        jax.nn.logsumexp(jnp.where(mask, logits, -1e30), axis=1) for mask in (present, right)
    )
    return everything - matching


def lookahead_loss(logits: jax.Array, targets: jax.Array) -> jax.Array:
    """Cross-entropy of when, and by which operation, each node is next used: [N]."""
    entropy = optax.softmax_cross_entropy_with_integer_labels
    targets = targets.astype(jnp.int32)
    return entropy(logits[:, :WHEN], targets[:, 0]) + entropy(logits[:, WHEN:], targets[:, 1])

"""GraphMind's selector as its paper states it, in plain jraph and Flax.

`--preset=paper` runs this file. `network.py` wraps it with our additions, and has tuned layers
that are tested equal to the one here. Where the paper is silent, a comment says what we chose.

A state is the paper's graph G(t) (eq. 1), and several are one padded `jraph.GraphsTuple`:

    nodes     conditions, applied theorems and conclusions, each with its text's embedding
    edges     `relation` is one-hot over UseCond and Infers; `weight` is one over the receiver's
              degree in that relation, and 0 for padding

`graphs/growth.py` grows the graph (eqs. 10 and 11), and `methods/graphmind.py` is Algorithm 1.

Shapes: N nodes, E edges, G states, C theorems, R relations, D embedding width, H hidden width.
"""

import functools
from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import jraph
import numpy as np

# From a layer's index and its update [N, H] to the update under dropout.
Dropout = Callable[[int, jax.Array], jax.Array]

_normal = nn.initializers.normal
# Half of LeCun's deviation, since a node adds up its own term and one for each relation.
_half_lecun = functools.partial(nn.initializers.variance_scaling, 0.25, "fan_in", "normal")


# Section 3.3.1: graph encoding.


class GnnLayer(nn.Module):
    """Eq. 6. The paper asks for a relational GNN; this is R-GCN (Schlichtkrull et al., 2018).

    x_i <- W x_i + b + the sum over relations r of the mean, over i's senders j in r, of W_r x_j
    """

    @nn.compact
    def __call__(self, graph: jraph.GraphsTuple) -> jax.Array:
        x = graph.nodes
        width, relations = x.shape[1], graph.edges.relation.shape[1]
        own = nn.Dense(width, kernel_init=_half_lecun(), name="self")(x)
        kernels = self.param("relations", _half_lecun(batch_axis=0), (relations, width, width))
        sent = jnp.einsum("nh,rhk->nrk", x, kernels)
        messages = sent[graph.senders, graph.edges.relation.argmax(axis=1)] * graph.edges.weight
        return own + jraph.segment_sum(messages, graph.receivers, len(x))


def readout(graph: jraph.GraphsTuple) -> jax.Array:
    """Eq. 7, as the mean of each state's nodes: [G, H], without the padding graph."""
    count = len(graph.n_node)
    owners = jnp.repeat(jnp.arange(count), graph.n_node, total_repeat_length=len(graph.nodes))
    return jraph.segment_mean(graph.nodes, owners, count)[:-1]


class GraphMind(nn.Module):
    """States r(t) and theorems t_j, as unit vectors of one space.

    No weight belongs to a theorem, so a library can grow after training.
    """

    hidden: int
    depth: int  # The paper's K.
    dtype: Any = jnp.float32  # Of the dense layers' products.

    def setup(self) -> None:
        # The inputs are a unit vector and a one-hot row, so fan-in is no guide to their scale.
        self.text = self.dense(self.hidden, kernel_init=_normal(0.3))
        self.marks = self.dense(self.hidden, use_bias=False, kernel_init=_normal(0.1))
        self.theorem_head = nn.Sequential([nn.LayerNorm(), self.dense(self.hidden)])
        self.setup_encoder()

    def setup_encoder(self) -> None:
        self.layers = [GnnLayer() for _ in range(self.depth)]
        self.norms = [nn.LayerNorm() for _ in range(self.depth + 1)]
        self.state_head = self.mlp()

    def embed(self, embeddings: jax.Array, types: jax.Array) -> tuple[jax.Array, jax.Array]:
        """x(0), as two terms [N, H]: of each node's text [N, D], and of its one-hot type."""
        return self.text(embeddings), self.marks(types)

    def propagate(self, graph: jraph.GraphsTuple, dropout: Dropout) -> jax.Array:
        """Eq. 6, K times: x(0) to x(K). The norms and residual links are our choice."""
        x = graph.nodes
        for index, (layer, norm) in enumerate(zip(self.layers, self.norms, strict=False)):
            x = x + dropout(index, nn.relu(layer(graph._replace(nodes=norm(x)))))
        return self.norms[-1](x)

    def encode_states(self, graph: jraph.GraphsTuple) -> jax.Array:
        """Eq. 7: r(t) from x(K), [G, H]. The MLP is our choice."""
        return unit(self.state_head(readout(graph)))

    def encode_theorems(self, embeddings: jax.Array, extra: Any = 0) -> jax.Array:
        """t_j, [C, H], through the text layer that the nodes share."""
        return unit(self.theorem_head(self.text(embeddings) + extra))

    def __call__(self, graph: jraph.GraphsTuple, theorems: jax.Array) -> jax.Array:
        """The scores of eq. 8, [G, C]. `graph.nodes` is a pair, of embeddings and types."""
        x = sum(self.embed(*graph.nodes))
        x = self.propagate(graph._replace(nodes=x), lambda _, update: update)
        states = self.encode_states(graph._replace(nodes=x))
        return similarity(states, self.encode_theorems(theorems))

    @nn.nowrap
    def dense(self, width: int, **options: Any) -> nn.Dense:
        return nn.Dense(width, **{"dtype": self.dtype, "kernel_init": _half_lecun()} | options)

    @nn.nowrap
    def mlp(self, **last: Any) -> nn.Sequential:
        return nn.Sequential(
            [self.dense(2 * self.hidden), nn.relu, self.dense(self.hidden, **last)]
        )


# Section 3.3.2: theorem matching.


def similarity(states: Any, theorems: Any) -> Any:
    """Eqs. 8 and 12: the cosines of unit vectors, [G, C]. T* is each row's arg max."""
    return states @ theorems.T


def unit(x: jax.Array, softness: float = 1e-12) -> jax.Array:
    """With a `softness` of 1, a vector may also be short, or zero."""
    x = x.astype(jnp.float32)
    return x * jax.lax.rsqrt((x * x).sum(axis=-1, keepdims=True) + softness)


# Section 3.4: the training objective.


def draw_candidates(
    positives: np.ndarray, library: np.ndarray, negatives: int, rng: np.random.Generator
) -> np.ndarray:
    """A batch's own theorems, which are each other's negatives, and a random sample of others.

    Each appears once, so a state's negatives never include its positive.
    """
    return np.union1d(positives, rng.choice(library, min(negatives, len(library)), replace=False))


def info_nce(scores: jax.Array, positive: Any, offered: Any, temperature: Any) -> jax.Array:
    """Eq. 13, for each state: [G].

    `positive` marks each row's T+ in `scores` [G, C], and `offered` the columns in use.
    """
    logits = jnp.where(offered, scores / temperature, -1e30)
    return -jnp.where(positive, nn.log_softmax(logits), 0).sum(axis=1)

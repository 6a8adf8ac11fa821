"""Our additions to the paper's model: words, marks, other layers, lookahead, stopping, an anchor.

Shapes: N node slots, G graph slots, C theorems, D embedding width, H hidden width.
"""

import functools
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import jraph
import numpy as np

from graphmind_jax.core.graph import ReasoningGraph
from graphmind_jax.gnn import inputs, packing, readouts
from graphmind_jax.gnn.layers import kernel_init
from graphmind_jax.gnn.repeats import once_each
from graphmind_jax.selector import model
from graphmind_jax.selector.config import SelectorConfig
from graphmind_jax.selector.graph.layout import MARK_VALUES, MARKS, Layout, Node, NodeType
from graphmind_jax.selector.graph.states import (
    USE_OPERATIONS,
    Tables,
    UseTime,
    from_graphs,
)


class Reading(NamedTuple):
    """What the network makes of a pack of states."""

    vectors: Any  # [G, H], to match with theorems.
    next_use: Any  # [N, ...]: logits of when, then of by which operation, each node is next used.
    stop: Any  # [G]: logits that no step is left to take. None without `stop_weight`.


class Network(model.GraphMind):
    """Each part is the paper's unless `config` asks for one of ours.

    With `anchor`, each vector is concatenated with the encoder's own, so the two cosines add up. A
    state's is a weighted mean of its facts. It starts as their plain mean, with the learned part at
    zero.
    """

    config: SelectorConfig
    vocabulary_size: int = 0

    def setup(self) -> None:
        super().setup()
        hidden, small = self.config.hidden, nn.initializers.normal(0.03)
        self.words = nn.Embed(self.vocabulary_size + 1, hidden, embedding_init=small)
        self.node_head = nn.Dense(len(UseTime) + len(USE_OPERATIONS) + 1, kernel_init=kernel_init)
        self.stop_head = nn.Sequential([self.dense(hidden // 2 + 1), nn.relu, self.dense(1)])
        self.relevance = nn.Dense(1, kernel_init=nn.initializers.zeros)

    @nn.nowrap
    def state_mlp(self, **last: Any) -> nn.Sequential:
        from_zero = {"kernel_init": nn.initializers.zeros} if self.config.anchor else {}
        return super().state_mlp(**last | from_zero)

    def __call__(  # type: ignore[override]
        self,
        graph: jraph.GraphsTuple,
        tables: Tables,
        theorems: Tables,
        seed: jax.Array | None = None,
    ) -> tuple[Reading, jax.Array]:
        """`states` and `theorems`, for training. A seed turns the states' dropout on."""
        noise, rate = inputs.noise_of(graph.nodes.identity, seed), self.config.word_dropout
        bags = inputs.hide(tables.bags[graph.nodes.bag], noise, rate)
        # One lookup for both, as each would have a gradient the size of the whole word table.
        words, others = jnp.split(self._words(jnp.vstack([bags, theorems.bags])), [len(bags)])
        words = words if noise is None else words / (1 - rate)
        return self._states(graph, tables, words, noise), self._theorems(theorems, others)

    def states(self, graph: jraph.GraphsTuple, tables: Tables) -> Reading:
        return self._states(graph, tables, self._words(tables.bags[graph.nodes.bag]), None)

    def theorems(self, tables: Tables) -> jax.Array:
        """Theorem vectors [C, H], through the same input layer as the nodes."""
        return self._theorems(tables, self._words(tables.bags))

    def _states(
        self, graph: jraph.GraphsTuple, tables: Tables, words: jax.Array, noise: jax.Array | None
    ) -> Reading:
        nodes = graph.nodes
        marks = jax.nn.one_hot(nodes.marks, MARK_VALUES).reshape(-1, MARKS * MARK_VALUES)
        x = self._texts(tables, nodes.text, noise) + words + self.marks(marks)
        x = self.propagate(graph._replace(nodes=x), noise)
        logits = self.node_head(x)
        pooled = self._readout(graph._replace(nodes=x), logits)
        stop = self.stop_head(pooled)[:, 0].astype(x.dtype) if self.config.stop_weight else None
        if not self.config.anchor:
            return Reading(self.encode_states(pooled), logits[:, :-1], stop)
        is_fact = nodes.marks[:, 0] != NodeType.THEOREM  # Other nodes have no text.
        weights = is_fact * nn.sigmoid(self.relevance(x)[:, 0])
        mean = readouts.pool(graph._replace(nodes=tables.embeddings[nodes.text]), weights)[:-1]
        share = 1.0 if self.config.correction is None else self.config.correction
        learned = share * model.unit(self.state_head(pooled), softness=1.0)
        return Reading(jnp.hstack([learned, model.unit(mean)]), logits[:, :-1], stop)

    def _theorems(self, tables: Tables, words: jax.Array) -> jax.Array:
        learned = self.encode_theorems(tables.embeddings, words)
        return jnp.hstack([learned, tables.embeddings]) if self.config.anchor else learned

    def _texts(self, tables: Tables, rows: jax.Array, noise: jax.Array | None) -> jax.Array:
        """Training projects no text twice, and none that dropout hides."""
        if noise is None:
            return self.text(tables.embeddings[rows])
        shown = jnp.reshape(inputs.keep(noise, 0, 1, self.config.text_dropout), (-1, 1))
        layer, weights = self.text.unbind()
        project: Any = functools.partial(layer.apply, weights)
        return once_each(project, tables.embeddings, rows * (shown[:, 0] > 0)) * shown

    def _words(self, bags: jax.Array) -> jax.Array:
        if not self.vocabulary_size:
            return jnp.zeros((len(bags), self.config.hidden))
        return inputs.embed_bags(self.words.embedding, bags)

    def _readout(self, graph: jraph.GraphsTuple, logits: jax.Array) -> jax.Array:
        """Here `attention` also pools the nodes that the next step is likely to use."""
        if self.config.readout != "attention":
            return self.readout(graph)
        weights = (
            readouts.mean_weights(graph),
            next_step_chances(logits),
            readouts.softmax_weights(graph, logits[:, -1]),
        )
        return jnp.concatenate([readouts.pool(graph, each) for each in weights], axis=1)[:-1]


def next_step_chances(logits: jax.Array) -> jax.Array:
    """The probability that the next step uses each node: [N]."""
    return nn.softmax(logits[:, : len(UseTime)])[:, int(UseTime.NEXT_STEP)]


def example_inputs(config: SelectorConfig, width: int) -> tuple[jraph.GraphsTuple, Tables, Tables]:
    """The least that `Network.init` needs, for embeddings `width` wide."""
    blank = Layout([Node("", (), (0,) * MARKS, None)], {})
    graph = packing.pack_all(from_graphs([ReasoningGraph(())], lambda _: blank, config).graphs)
    tables = Tables(np.zeros((1, width), np.float32), np.zeros((1, config.bag_width), np.int32))
    return graph, tables, tables

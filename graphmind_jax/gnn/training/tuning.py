"""`--train_encoder`: a task whose vectors of texts are computed, and learned, in its own step.

The task is first built with `Tuner.embed`, which puts a text's number in the place of its vector.
So every table still says which text it means. Each update then encodes the distinct texts that it
reads, and swaps their vectors in.
"""

import dataclasses
import functools
import math
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import jraph
import numpy as np
from flax import struct

from graphmind_jax.gnn import bert, devices, stack, tokens
from graphmind_jax.gnn.bert import TextModel
from graphmind_jax.gnn.config import ENCODER, ENCODER_SETTINGS, GnnConfig
from graphmind_jax.gnn.graphs import EMPTY, Graphs
from graphmind_jax.gnn.tokens import Room, Text, Tokens
from graphmind_jax.gnn.training.batching import Batch, BatchPlan, Examples, Shared
from graphmind_jax.gnn.training.task import Task, Texts
from graphmind_jax.gnn.weights import Params

_LEVELLINGS = 3  # Passes that even out the batches' tokens. More gain nothing.


@struct.dataclass
class Tokenized:
    """One device's pack of graphs, with its share of the rows of the whole batch's texts."""

    graph: jraph.GraphsTuple
    tokens: Tokens
    is_shard: bool = struct.field(pytree_node=False, default=False)


class Tuner:
    """Numbers the texts of a task, and then makes that task train the encoder too."""

    def __init__(self, model: TextModel) -> None:
        self.model, self._numbers = model, {"": 0}  # As in any table, no text is all zeros.
        self._texts: dict[int, Text] = {}

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """Stand-ins for vectors. Every entry of a row is its text's number."""
        for text in texts:
            if text not in self._numbers:
                number = self._numbers[text] = len(self._numbers)
                self._texts[number] = Text(number, *self.model.tokenize(text))
        numbers = np.array([self._numbers[text] for text in texts], np.float32)
        return numbers[:, None].repeat(self.model.width, axis=1)

    def texts(self, *stand_ins: np.ndarray) -> list[Text]:
        """The distinct texts of some tables."""
        numbers = np.unique(np.concatenate([each[:, 0] for each in stand_ins])).astype(int)
        return [self._texts[number] for number in numbers.tolist() if number]

    def tuned(self, task: Task, config: Any) -> Task:
        assert task.texts and task.logits
        texts, plain_logits, model = task.texts, task.logits, self.model
        network = model.network.clone(dtype=stack.dtype_of(config), dropout=config.encoder_dropout)

        def init(key: jax.Array) -> Params:
            return {**task.init(key), ENCODER: jax.tree.map(jnp.asarray, model.params)}

        def swapped(numbers: Any, vectors: Any, constants: Any, graph: Any) -> tuple[Any, Any]:
            detached = jax.tree.map(jnp.asarray, task.detach(constants, graph))
            return texts.swap(functools.partial(_look_up, numbers, vectors), *detached)

        def loss(
            params: Params, constants: Any, pack: Tokenized, shared: Any, seed: Any, **keywords: Any
        ) -> Any:
            over = devices.AXIS if pack.is_shard else None
            found = bert.vectors(network, params[ENCODER], pack.tokens, seed, over)
            given = swapped(pack.tokens.numbers, found, constants, pack.graph)
            return task.loss(_own(params), *given, shared, seed, **keywords)

        def logits(params: Params, constants: Any, pack: Tokenized) -> jax.Array:
            """It scores every candidate, and a batch holds the texts of only some."""
            library = self.texts(texts.candidates(None))
            rows = tokens.arrange(library, length := _row_length(library))
            room = Room(max(1, len(rows)), length, max(1, len(library)))
            packs = pack.tokens, tokens.pack(rows, room, len(network.pooling))
            numbers = jnp.concatenate([each.numbers for each in packs])
            found = jnp.vstack([bert.vectors(network, params[ENCODER], each) for each in packs])
            given = swapped(jnp.sort(numbers), found[jnp.argsort(numbers)], constants, pack.graph)
            return plain_logits(_own(params), *given)

        def validate(params: Params, _: Any) -> Any:
            weights = jax.device_put(params[ENCODER])
            return texts.validate(functools.partial(self._vectors, weights), _own(params))

        return dataclasses.replace(
            task,
            init=init,
            loss=loss,
            logits=logits,
            validate=validate if task.validate else None,
            extras={**task.extras, ENCODER_SETTINGS: model.settings},
            plan=functools.partial(TextPlan, self, texts),
            detach=lambda constants, pack: _detach(task, constants, pack),
        )

    def _vectors(self, params: Params, stand_ins: np.ndarray) -> np.ndarray:
        """Without dropout and in float32, as the selector will be served."""
        if not (texts := self.texts(stand_ins)):
            return stand_ins
        found = bert.embed(self.model.network, params, texts)
        numbers = np.array([text.number for text in texts], np.int32)
        return np.asarray(_look_up(numbers, found, stand_ins))


class TextPlan(BatchPlan):
    """Batches of whole problems, whose states share most of their texts; and those texts.

    The batches have about equally many tokens, and `batch_size` examples at most on average.
    """

    def __init__(
        self,
        tuner: Tuner,
        texts: Texts,
        graphs: Graphs,
        examples: Examples,
        config: GnnConfig,
        shards: int = 1,
        shared: Shared | None = None,
    ) -> None:
        self._tuner, self._reading, self._shards = tuner, texts, shards
        self._costs: dict[bytes, int] = {}
        super().__init__(graphs, examples, config, shards, shared)
        read = [*map(self.texts, range(self.steps))]
        length = max(map(_row_length, read))
        rows = max(len(tokens.arrange(each, length)) for each in read)
        self.room = Room(max(1, math.ceil(rows / shards)), length, max(1, *map(len, read)))
        self.real_tokens = [sum(len(text.ids) for text in each) for each in read]

    def texts(self, step: int) -> list[Text]:
        """The distinct texts of one update."""
        slots = self.slots(step)
        own = self._reading.read(self._graphs, slots[slots != EMPTY])
        return self._tuner.texts(own, self._reading.candidates(self._draw(step)))

    @property
    def token_waste(self) -> float:
        """The share of token slots that hold no token."""
        slots = self._shards * self.room.rows * self.room.length
        return 1 - float(np.mean(self.real_tokens)) / slots

    def widen(self, other: BatchPlan, spare: float = 1.0) -> None:
        assert isinstance(other, TextPlan)
        super().widen(other, spare)
        self._widen_slots(int(other.capacity.graphs * spare))
        wanted = other.room._replace(
            rows=int(other.room.rows * spare), texts=int(other.room.texts * spare)
        )
        self.room = Room(*map(max, self.room, wanted))

    def batches(self, first: int, length: int, shards: Any = slice(None)) -> Batch:
        graph, shared = super().batches(first, length, shards)
        packs = [self._tokens(step, shards) for step in self._steps(first, length)]
        stacked = jax.tree.map(lambda *leaves: np.stack(leaves), *packs)
        return Batch(Tokenized(graph, stacked, self._shards > 1), shared)

    def _tokens(self, step: int, shards: Any) -> Tokens:
        """The devices share the rows out, whichever device's graphs read them."""
        room, ways = self.room, len(self._tuner.model.network.pooling)
        rows = tokens.arrange(self.texts(step), room.length)
        *split, numbers = tokens.pack(rows, room._replace(rows=room.rows * self._shards), ways)
        split = [each.reshape(self._shards, -1, *each.shape[1:]) for each in split]
        return Tokens(*(each[shards] for each in (*split, np.tile(numbers, (self._shards, 1)))))

    def _deal(self, examples: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
        states, owners = examples.ravel(), self._reading.problems
        owner = np.arange(len(states)) if owners is None else owners[states]
        order = np.argsort(owner, kind="stable")
        problems = np.split(states[order], np.flatnonzero(np.diff(owner[order])) + 1)
        count = math.ceil(len(problems) / _problems_in_batch(owner, size))
        dealt = _levelled(np.array([*map(self._cost, problems)]), count, rng)
        batches = [np.concatenate([problems[n] for n in row if n != EMPTY]) for row in dealt]
        slots = np.full((count, max(map(len, batches)), 1), EMPTY, np.int32)
        for row, batch in zip(slots, batches, strict=True):  # Large first, as shards are dealt.
            row[: len(batch), 0] = batch[np.argsort(-self._graphs.n_node[batch], kind="stable")]
        return slots

    def _cost(self, states: np.ndarray) -> int:
        if (key := states.tobytes()) not in self._costs:
            texts = self._tuner.texts(self._reading.read(self._graphs, states))
            self._costs[key] = sum(len(text.ids) for text in texts)
        return self._costs[key]


def most_examples(config: Any, problems: np.ndarray) -> int:
    """That any batch holds, given each example's problem."""
    if not config.train_encoder:
        return config.batch_size
    return _problems_in_batch(problems, config.batch_size) * int(np.bincount(problems).max())


def _problems_in_batch(problems: np.ndarray, size: int) -> int:
    return max(1, size * len(np.unique(problems)) // len(problems))


def _levelled(costs: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Shuffles items into `count` rows of nearly equal cost, padded with `EMPTY`.

    In each column in turn, the dearest item moves to the row whose other items cost least.
    """
    order = np.pad(rng.permutation(len(costs)), (0, -len(costs) % count), constant_values=EMPTY)
    rows = order.reshape(-1, count).T
    priced = np.append(costs, 0)  # `EMPTY` reads the last.
    for column in [*rows.T] * _LEVELLINGS:
        others = priced[rows].sum(axis=1) - priced[column]
        column[np.argsort(others, kind="stable")] = column[
            np.argsort(-priced[column], kind="stable")
        ]
    return rows[rng.permutation(count)]


def _look_up(numbers: Any, vectors: Any, stand_ins: Any) -> jax.Array:
    """A text that is not among the sorted `numbers` gets zeros."""
    wanted = stand_ins[..., 0].astype(jnp.int32)
    places = jnp.searchsorted(numbers, wanted, method="scan_unrolled")
    is_found = jnp.asarray(numbers).at[places].get(mode="clip") == wanted
    return (
        jnp.asarray(vectors)
        .at[jnp.where(is_found, places, len(numbers))]
        .get(mode="fill", fill_value=0)
    )


def _detach(task: Task, constants: Any, pack: Tokenized) -> tuple[Any, Tokenized]:
    constants, graph = task.detach(constants, pack.graph)
    return constants, dataclasses.replace(pack, graph=graph)


def _own(params: Params) -> Params:
    return {name: weights for name, weights in params.items() if name != ENCODER}


def _row_length(texts: Sequence[Text]) -> int:
    return tokens.row_length(max((len(text.ids) for text in texts), default=1))

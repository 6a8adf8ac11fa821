"""The selectors and the judge in PyTorch Geometric, for bench_train.py.

They load the JAX networks' weights, so the benchmark can check that both sides give the same loss.
Their batches come from our packer, and are turned into tensors before any timing begins.
"""

import functools
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import jax
import jraph
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch_geometric.nn import FastRGCNConv, RGCNConv, global_add_pool
from torch_geometric.utils import scatter, softmax

from graphmind_jax.domains.finance.network import pairings
from graphmind_jax.domains.finance.page_graph import Kind
from graphmind_jax.gnn.config import GnnConfig
from graphmind_jax.gnn.training.task import Task
from graphmind_jax.judge.reader.layout import WORD, Node
from graphmind_jax.selector.graph.layout import MARK_VALUES
from graphmind_jax.selector.graph.states import UseTime
from graphmind_jax.selector.training.corpus import FINISHED


class Links(NamedTuple):
    """A batch's edges, in one slice for each relation."""

    index: Tensor  # [2, E]
    relation: Tensor
    weight: Tensor  # [E, 1]: one over the receiver's degree in that relation; 0 for padding.
    sizes: tuple[int, ...]


class Batch(NamedTuple):
    nodes: Any
    links: Links
    n_node: Tensor  # [G + 1]. As in our packs, the last graph is padding.
    labels: Any


class SlicedConv(nn.Module):
    """R-GCN edge by edge: one gather, a product for each relation's slice, one scatter."""

    def __init__(self, width: int, _: int, relations: int, attention: bool = False) -> None:
        super().__init__()
        self.attention = attention
        self.weight = nn.Parameter(torch.empty(relations, width, width))
        self.root = nn.Parameter(torch.empty(width, width))
        self.bias = nn.Parameter(torch.empty(width))

    def forward(self, x: Tensor, links: Links) -> Tensor:
        slices = x.index_select(0, links.index[0]).split(links.sizes)
        messages = torch.cat([a @ b for a, b in zip(slices, self.weight.unbind(), strict=True)])
        weight = links.weight
        if self.attention:
            match = (messages * x.index_select(0, links.index[1])).sum(1, keepdim=True)
            weight = weight * 2 * torch.sigmoid(match / x.shape[1] ** 0.5)
        received = scatter(messages * weight, links.index[1], dim_size=len(x))
        return torch.addmm(self.bias, x, self.root) + received


# Each rival's layer, and whether it runs under `torch.compile`.
RIVALS: Mapping[str, tuple[Any, bool]] = {
    "RGCNConv": (RGCNConv, False),
    "FastRGCNConv": (FastRGCNConv, False),
    "sliced": (SlicedConv, False),
    "sliced_compiled": (SlicedConv, True),
}


class Stack(nn.Module):
    def __init__(self, weights: Any, config: GnnConfig, conv: Any) -> None:
        super().__init__()
        self.dropout = nn.Dropout(config.dropout)
        self.norms = nn.ModuleList(_norm(config) for _ in range(config.layers + 1))
        self.layers = nn.ModuleList(
            _convolution(conv, weights[f"layers_{index}"]) for index in range(config.layers)
        )

    def forward(self, x: Tensor, links: Links) -> Tensor:
        for norm, layer in zip(self.norms, self.layers, strict=False):
            edges = (links,) if isinstance(layer, SlicedConv) else (links.index, links.relation)
            x = x + self.dropout(F.relu(layer(norm(x), *edges)))
        return self.norms[-1](x)


class Selector(nn.Module):
    """The default selector, with all four terms of its loss and the whole library as candidates."""

    def __init__(self, task: Task, config: Any, conv: Any, device: str) -> None:
        super().__init__()
        weights, self.config = task.start()["params"], config
        self.nodes, self.theorems, self.groups = _tensors(task.constants, device)
        self.text, self.marks = _linear(weights["text"]), _linear(weights["marks"])
        self.words = nn.Parameter(torch.tensor(weights["words"]["embedding"]))
        self.stack, self.node_head = Stack(weights, config, conv), _linear(weights["node_head"])
        self.state_head, self.stop_head = (
            nn.Sequential(_linear(head["layers_0"]), nn.ReLU(), _linear(head["layers_2"]))
            for head in (weights["state_head"], weights["stop_head"])
        )
        last = _linear(weights["theorem_head"]["layers_1"])
        self.theorem_head = nn.Sequential(_norm(config), last)

    def bags(self, batch: Batch) -> Tensor:
        """The nodes' words, then the theorems'. Their number varies, so this is not compiled."""
        bags, rate = self.nodes.bags[batch.nodes.bag], self.config.word_dropout * self.training
        shown = bags * (torch.rand(bags.shape, device=bags.device) >= rate)
        return _sum_bags(self.words, torch.cat([shown, self.theorems.bags]))

    def forward(self, batch: Batch, words: Tensor) -> Tensor:
        config, nodes, count = self.config, batch.nodes, len(batch.nodes.text)
        shown = F.dropout(words.new_ones(count, 1), config.text_dropout, self.training)
        x = self.text(self.nodes.embeddings[nodes.text]) * shown
        x = x + words[:count] / (1 - config.word_dropout * self.training)
        x = x + self.marks(_one_hot(nodes.marks, MARK_VALUES).flatten(1))
        x, owner = self.stack(x, batch.links), _owners(batch.n_node, count)
        times, operations, focus = self.node_head(x).tensor_split([len(UseTime), -1], 1)
        gates = (
            1 / batch.n_node[owner][:, None],
            times.softmax(1)[:, 1:2],
            softmax(focus, owner, num_nodes=len(batch.n_node)),
        )
        pooled = torch.cat([global_add_pool(x * g, owner, len(batch.n_node)) for g in gates], 1)
        theorems = self.theorem_head(self.text(self.theorems.embeddings) + words[count:])
        cosines = F.normalize(self.state_head(pooled)) @ F.normalize(theorems).T
        chances = (cosines / config.temperature).log_softmax(1)

        real = F.pad(batch.n_node[:-1] > 0, (0, 1))
        finished, gold = batch.labels == FINISHED, batch.labels.clamp(min=0)
        other = self.groups[gold][:, None] != self.groups[None]
        by_theorem = F.nll_loss(chances, gold, reduction="none")
        by_operation = -chances.masked_fill(other, -1e30).logsumexp(1)
        by_node = F.cross_entropy(times, nodes.next_use[:, 0], reduction="none")
        by_node = by_node + F.cross_entropy(operations, nodes.next_use[:, 1], reduction="none")
        return (
            _mean(by_theorem + config.operation_weight * by_operation, real & ~finished)
            + config.lookahead_weight * _mean(by_node, owner < len(real) - 1)
            + config.stop_weight * _mean(_binary(self.stop_head(pooled)[:, 0], finished), real)
        )


class FormulaSelector(nn.Module):
    """One of the FinQA selector's networks, with all three terms of its loss."""

    def __init__(self, task: Task, config: Any, conv: Any, device: str) -> None:
        super().__init__()
        weights, self.config = task.start()["params"]["members_0"], config
        self.library = _tensors(task.constants, device)
        self.table = nn.Parameter(torch.tensor(weights["features"]))
        self.stack = Stack(weights, config, conv)
        self.focus = _linear(weights["readout"]["pool"]["Dense_0"])
        self.text, self.question, self.candidate, self.query, self.pair, self.score = (
            _linear(weights[name])
            for name in ("text", "question_head", "candidate", "query", "pair", "score")
        )
        first, last = (_linear(weights["state_head"][f"layers_{at}"]) for at in (0, 2))
        self.state_head = nn.Sequential(first, nn.ReLU(), last)
        last = _linear(weights["theorem_head"]["layers_1"])
        self.theorem_head = nn.Sequential(_norm(config), last)
        self.slot_norm, self.state_norm = _norm(config), _norm(config)

    def bags(self, batch: Batch) -> tuple[Tensor, ...]:
        def summed(bags: Tensor, rate: float = 0.0) -> Tensor:
            rate *= self.training
            shown = bags * (torch.rand(bags.shape, device=bags.device) >= rate)
            return _sum_bags(self.table, shown) / (1 - rate)

        nodes, words, traits = batch.nodes[0], self.config.word_dropout, self.config.trait_dropout
        return (
            summed(nodes.words, words) + summed(nodes.traits, traits),
            summed(batch.labels.words, words),
            summed(self.library.words),
            summed(self.library.slots.flatten(0, 1)),
        )

    def forward(self, batch: Batch, bags: tuple[Tensor, ...]) -> Tensor:
        (nodes, pairs, offered), gold, (x, question, words, slots) = batch.nodes, batch.labels, bags
        count, first = len(batch.n_node), batch.n_node.cumsum(0) - batch.n_node
        owner = _owners(batch.n_node, len(x))
        shown = F.dropout(x.new_ones(count, 1), self.config.word_dropout, self.training)
        question = question + self.text(gold.embedding) * shown
        x = x + question[owner] * (nodes.kind == int(Kind.QUESTION))[:, None]
        x = self.stack(x, batch.links)
        gates = (1 / batch.n_node[owner][:, None], softmax(self.focus(x), owner, num_nodes=count))
        pooled = [global_add_pool(x * gate, owner, count) for gate in gates]
        states = self.state_head(torch.cat([x[first], *pooled], 1)) + self.question(question)
        theorems = self.theorem_head(self.text(self.library.embeddings) + words)
        cosines = F.normalize(states) @ F.normalize(theorems).T
        chances = (cosines / self.config.temperature).log_softmax(1)

        before = F.pad(gold.operands[:, :-1], (1, 0), value=-1)
        context = [
            self.slot_norm(slots).unflatten(0, (len(theorems), -1))[gold.theorem],
            x[first[:, None] + before.clamp(min=0)] * (before >= 0)[..., None],
            (self.state_norm(states) + x[first])[:, None].expand(-1, before.shape[1], -1),
        ]
        shift, gain = self.query(torch.cat(context, 2))[owner].chunk(2, 2)
        hidden = self.candidate(x)[:, None] * (1 + gain) + shift + self.pair(pairs)
        logits = self.score(F.relu(hidden))[..., 0].masked_fill(~offered, -1e4)
        right = softmax(logits, owner, num_nodes=count) * nodes.fills
        pointed = scatter(right, owner, dim_size=count).clamp(min=1e-30).log()

        real, placed = F.pad(batch.n_node[:-1] > 0, (0, 1)), gold.operands >= 0
        other = self.library.groups[gold.theorem][:, None] != self.library.groups[None]
        by_theorem = F.nll_loss(chances, gold.theorem, reduction="none")
        by_formula = -chances.masked_fill(other, -1e30).logsumexp(1)
        by_operands = _mean(-(pointed * placed).sum(1), real & placed[:, 0])
        return 0.5 * _mean(by_theorem + by_formula, real) + by_operands


class Judge(nn.Module):
    """The default judge, with all four terms of its loss."""

    def __init__(self, task: Task, config: Any, conv: Any, device: str) -> None:
        super().__init__()
        weights, self.config = task.start()["params"], config
        self.traits = int((task.extras["vocabulary"] < WORD).sum())
        self.features = nn.Parameter(torch.tensor(weights["features"]))
        self.stack = Stack(weights["Stack_0"], config, conv)
        self.focus = _linear(weights["Readout_0"]["pool"]["Dense_0"])
        self.marks, self.gains, self.whole, self.verdict = (
            _linear(weights[name]) for name in ("marks", "gains", "whole", "verdict")
        )

    def bags(self, batch: Batch) -> Tensor:
        bags, rate = batch.nodes.bags, self.config.word_dropout * self.training
        shown = (bags <= self.traits) | (torch.rand(bags.shape, device=bags.device) >= rate)
        traits, words = self.features.tensor_split([1 + self.traits])
        return _sum_bags(torch.cat([traits, words / (1 - rate)]), bags * shown)

    def forward(self, batch: Batch, features: Tensor) -> Tensor:
        nodes, (sizes, right, weight) = batch.nodes, (each[:-1] for each in batch.labels)
        marks = F.pad(nodes.marks.float(), (1, 0), value=1)
        by_kind = _one_hot(nodes.kinds, len(Node))[:, :, None] * marks[:, None]
        x = self.stack(features + self.marks(by_kind.flatten(1)), batch.links)

        counts, width = torch.cat([sizes.flatten(), batch.n_node[-1:]]), sizes.shape[1]
        ends, owner = counts.cumsum(0), _owners(counts, len(x))
        gains, starts, last = self.gains(x), ends - counts, ends[:-1] - 1
        running = F.pad((gains[:, 0] * (owner % width > 0)).cumsum(0), (1, 0))
        so_far = gains[starts[owner - owner % width], 1] + running[1:] - running[starts[owner]]
        gates = (1 / counts[owner][:, None], softmax(self.focus(x), owner, num_nodes=len(counts)))
        pools = [global_add_pool(x * gate, owner, len(counts))[:-1] for gate in gates]
        whole = torch.cat([x[last], *pools, so_far[last, None]], 1).unflatten(0, sizes.shape)
        alone, vote = self.verdict(F.relu(self.whole(whole[:, 1:]))).unbind(2)

        def spread(values: Tensor) -> Tensor:
            return F.pad(F.pad(values, (1, 0)).flatten(), (0, 1))[owner]

        offered = sizes[:, 1:] > 0
        weights, mixed = weight[:, None] * offered, right.any(1) & (offered & ~right).any(1)
        every, good = (vote.masked_fill(~mask, -1e30).logsumexp(1) for mask in (offered, right))
        steps = _binary(so_far, spread(right.float())) * spread(weights)
        opening = so_far[starts[:-1:width], None] * offered
        return (
            _mean(every - good, mixed)
            + _mean((_binary(alone, right) + 0.05 * _binary(opening, right)) * weights, weights > 0)
            + 0.5 * _mean(steps, nodes.kinds == int(Node.STEP))
        )


class Trainer:
    """Clipping, fused AdamW and a moving average, as on the JAX side."""

    def __init__(self, head: str, rival: str, task: Task, config: GnnConfig, device: str) -> None:
        conv, compiled = RIVALS[rival]
        if config.layer == "attention":
            conv = functools.partial(conv, attention=True)
        self._model = HEADS[head](task, config, conv, device).to(device)
        # Packs of one shape compile once. An eager rival is spared their padding.
        self._loss = torch.compile(self._model, dynamic=False) if compiled else self._model
        self.batch_of = functools.partial(_batch, padded=compiled, device=device)
        self._params, self._forget = list(self._model.parameters()), 1 - config.averaging
        self._average = [param.detach().clone() for param in self._params]
        self._optimizer = torch.optim.AdamW(
            self._params, config.learning_rate / 20, weight_decay=config.weight_decay, fused=True
        )

    def loss_without_dropout(self, pack: jraph.GraphsTuple) -> float:
        batch, model = self.batch_of(pack), self._model.eval()
        torch.backends.cuda.matmul.fp32_precision = "ieee"
        with torch.no_grad():
            return float(model(batch, model.bags(batch)))

    def advance(self, batches: Iterable[Batch]) -> float:
        """Returns the last loss, so that a GPU has finished."""
        self._model.train()
        torch.backends.cuda.matmul.fp32_precision = "tf32"  # JAX's default there.
        for batch in batches:
            self._optimizer.zero_grad()
            loss = self._loss(batch, self._model.bags(batch))
            loss.backward()
            nn.utils.clip_grad_norm_(self._params, 1.0, foreach=True)
            self._optimizer.step()
            with torch.no_grad():
                torch._foreach_lerp_(self._average, self._params, self._forget)
        return loss.item()


HEADS: Mapping[str, Any] = {"selector": Selector, "finqa": FormulaSelector, "judge": Judge}


@jax.jit
def _pairings(pack: jraph.GraphsTuple) -> tuple[jax.Array, ...]:
    """These have no weights, so the rival takes our compiled ones: [N, SLOTS, ...]."""
    before = jax.numpy.pad(pack.globals.operands.T[:-1], ((1, 0), (0, 0)), constant_values=-1)
    return tuple(each.swapaxes(0, 1) for each in pairings(pack, before))


def _batch(pack: jraph.GraphsTuple, padded: bool, device: str) -> Batch:
    if hasattr(pack.nodes, "figures"):
        pack = pack._replace(nodes=(pack.nodes, *map(np.array, _pairings(pack))))
    relation, order = np.nonzero(pack.edges.relation.T)
    counts = np.bincount(relation, minlength=len(pack.edges.limits))
    sizes = np.array(pack.edges.limits) if padded else counts
    place = np.arange(len(order)) + ((sizes - counts).cumsum() - (sizes - counts))[relation]
    index, weight = np.zeros((2, sizes.sum()), np.int64), np.zeros((sizes.sum(), 1), np.float32)
    index[:, place] = pack.senders[order], pack.receivers[order]
    weight[place] = pack.edges.weight[order]
    n_node = pack.n_node if padded else np.append(pack.n_node[:-1], 1)
    nodes = jax.tree.map(lambda column: column[: n_node.sum()], pack.nodes)
    edges = _tensors((index, np.repeat(np.arange(len(sizes)), sizes), weight), device)
    nodes, n_node, labels = _tensors((nodes, n_node, pack.globals), device)
    return Batch(nodes, Links(edges[0], edges[1], edges[2], tuple(sizes.tolist())), n_node, labels)


def _tensors(tree: Any, device: str) -> Any:
    def convert(array: np.ndarray) -> Tensor:
        wide = array.astype(np.int64, copy=False) if array.dtype.kind in "iu" else array
        return torch.from_numpy(wide).to(device, non_blocking=True)

    return jax.tree.map(convert, tree)


def _sum_bags(table: Tensor, bags: Tensor) -> Tensor:
    """Leaves empty and hidden features out, which makes the backward pass much quicker."""
    counts = (bags > 0).sum(1)
    return F.embedding_bag(bags[bags > 0], table, counts.cumsum(0) - counts, mode="sum")


def _owners(counts: Tensor, total: int) -> Tensor:
    return torch.searchsorted(
        counts.cumsum(0), torch.arange(total, device=counts.device), right=True
    )


def _one_hot(values: Tensor, count: int) -> Tensor:
    return (values[..., None] == torch.arange(count, device=values.device)).float()


def _binary(logits: Tensor, labels: Tensor) -> Tensor:
    return F.binary_cross_entropy_with_logits(logits, labels.float(), reduction="none")


def _mean(values: Tensor, real: Tensor) -> Tensor:
    return torch.where(real, values, 0).sum() / real.sum().clamp(min=1)


def _linear(weights: Any) -> nn.Linear:
    inputs, outputs = weights["kernel"].shape
    layer = nn.Linear(inputs, outputs, bias="bias" in weights)
    layer.weight.data = torch.tensor(weights["kernel"].T).contiguous()
    if "bias" in weights:
        layer.bias.data = torch.tensor(weights["bias"])
    return layer


def _norm(config: GnnConfig) -> nn.LayerNorm:
    return nn.LayerNorm(config.hidden, eps=1e-6)  # Both sides start at scale 1 and bias 0.


def _convolution(conv: Any, weights: Any) -> nn.Module:
    relations, width, _ = weights["relations"].shape
    layer = conv(width, width, relations)
    layer.weight.data = torch.tensor(weights["relations"])
    layer.root.data = torch.tensor(weights["self"]["kernel"])
    layer.bias.data = torch.tensor(weights["self"]["bias"])
    return layer

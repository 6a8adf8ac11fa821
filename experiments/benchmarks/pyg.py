"""The selector's network and training step in PyTorch Geometric, for bench_train.py.

It loads the JAX network's weights, so the benchmark can check that both compute the same loss.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from graphmind_jax.selector.corpus import Corpus
from graphmind_jax.selector.layout import MARK_VALUES
from graphmind_jax.selector.states import WHEN
from torch import nn
from torch.nn import functional as F
from torch_geometric.data import Batch, Data
from torch_geometric.nn import FastRGCNConv, RGCNConv, global_add_pool, global_mean_pool
from torch_geometric.utils import softmax

from graphmind_jax.selector.config import SelectorConfig

CONVOLUTIONS = {"RGCNConv": RGCNConv, "FastRGCNConv": FastRGCNConv}


def graph_of(corpus: Corpus, index: int) -> Data:
    states = corpus.states
    first_node, first_edge = states.node_start[index], states.edge_start[index, 0]
    nodes = slice(first_node, first_node + states.n_node[index])
    edges = slice(first_edge, first_edge + states.n_edge[index].sum())
    arrays = {
        "rows": states.rows[nodes],
        "marks": states.marks[nodes],
        "lookahead": states.lookahead[nodes],
        "edge_index": states.ends[edges].T,
        "edge_type": np.repeat(np.arange(states.n_edge.shape[1]), states.n_edge[index]),
        "y": corpus.labels[index : index + 1],
    }
    tensors = {name: torch.tensor(array, dtype=torch.long) for name, array in arrays.items()}
    return Data(num_nodes=int(states.n_node[index]), **tensors)


class Selector(nn.Module):
    """The default network: attention readout, word features, and all three loss terms."""

    def __init__(self, corpus: Corpus, config: SelectorConfig, params: Any, conv: str) -> None:
        super().__init__()
        weights = params["params"]
        self.config = config
        self.nodes, self.theorems = (
            (torch.from_numpy(tables.embeddings), torch.from_numpy(tables.bags).long())
            for tables in (corpus.constants.nodes, corpus.constants.theorems)
        )
        self.groups = torch.from_numpy(corpus.constants.groups).long()
        self.text, self.marks = _linear(weights["text"]), _linear(weights["marks"])
        table = torch.tensor(weights["words"]["embedding"])
        self.words = nn.EmbeddingBag.from_pretrained(table, freeze=False, mode="sum")
        self.norms = nn.ModuleList(_norm(config) for _ in range(config.layers + 1))
        self.layers = nn.ModuleList(
            _convolution(conv, weights[f"layers_{index}"]) for index in range(config.layers)
        )
        self.node_head = _linear(weights["node_head"])
        first, last = (_linear(weights["state_head"][f"layers_{index}"]) for index in (0, 2))
        self.state_head = nn.Sequential(first, nn.ReLU(), last)
        self.theorem_head = nn.Sequential(
            _norm(config), _linear(weights["theorem_head"]["layers_1"])
        )

    def forward(self, batch: Batch) -> torch.Tensor:
        """The loss, with the whole library as candidates."""
        config, drop = self.config, self.training
        x = self._embed(self.nodes[0][batch.rows[:, 0]], self.nodes[1][batch.rows[:, 1]], drop)
        x = x + self.marks(F.one_hot(batch.marks, MARK_VALUES).flatten(1).float())
        for norm, layer in zip(self.norms, self.layers, strict=False):
            update = F.relu(layer(norm(x), batch.edge_index, batch.edge_type))
            x = x + F.dropout(update, config.dropout, drop)
        x = self.norms[-1](x)
        ahead = self.node_head(x)
        gates = (ahead[:, :WHEN].softmax(1)[:, 1:2], softmax(ahead[:, -1:], ptr=batch.ptr))
        pools = [global_add_pool(x * gate, batch.batch) for gate in gates]
        states = self.state_head(torch.cat([global_mean_pool(x, batch.batch), *pools], 1))
        theorems = self.theorem_head(self._embed(*self.theorems, False))
        chances = (F.normalize(states) @ F.normalize(theorems).T / config.temperature).log_softmax(
            1
        )
        other = self.groups[batch.y][:, None] != self.groups[None]
        by_operation = -chances.masked_fill(other, -1e30).logsumexp(1).mean()
        by_node = F.cross_entropy(ahead[:, :WHEN], batch.lookahead[:, 0])
        by_node = by_node + F.cross_entropy(ahead[:, WHEN:-1], batch.lookahead[:, 1])
        extras = config.operation_weight * by_operation + config.lookahead_weight * by_node
        return F.nll_loss(chances, batch.y) + extras

    def _embed(self, embeddings: torch.Tensor, bags: torch.Tensor, drop: bool) -> torch.Tensor:
        shown = F.dropout(torch.ones(len(bags), 1), self.config.text_dropout, drop)
        kept = F.dropout((bags > 0).float(), self.config.word_dropout, drop)
        return self.text(embeddings) * shown + self.words(bags, per_sample_weights=kept)


class Trainer:
    """Clipping, fused AdamW and a moving average, as on the JAX side."""

    def __init__(self, model: Selector) -> None:
        self.model, config = model, model.config
        self._params: list[torch.Tensor] = list(model.parameters())
        self._average = [param.detach().clone() for param in self._params]
        self._optimizer = torch.optim.AdamW(
            self._params, config.learning_rate / 20, weight_decay=config.weight_decay, fused=True
        )

    def loss_without_dropout(self, graphs: list[Data]) -> float:
        with torch.no_grad():
            return float(self.model.eval()(Batch.from_data_list(graphs)))

    def advance(self, batches: Iterable[list[Data]]) -> None:
        self.model.train()
        for graphs in batches:
            self._optimizer.zero_grad()
            self.model(Batch.from_data_list(graphs)).backward()
            nn.utils.clip_grad_norm_(self._params, 1.0, foreach=True)
            self._optimizer.step()
            with torch.no_grad():
                torch._foreach_lerp_(self._average, self._params, 1 - self.model.config.averaging)


def _linear(weights: Any) -> nn.Linear:
    inputs, outputs = weights["kernel"].shape
    layer = nn.Linear(inputs, outputs, bias="bias" in weights)
    layer.weight.data = torch.tensor(weights["kernel"].T).contiguous()
    if "bias" in weights:
        layer.bias.data = torch.tensor(weights["bias"])
    return layer


def _norm(config: SelectorConfig) -> nn.LayerNorm:
    return nn.LayerNorm(config.hidden, eps=1e-6)  # Both sides start at scale 1 and bias 0.


def _convolution(name: str, weights: Any) -> nn.Module:
    relations, width, _ = weights["relations"].shape
    layer = CONVOLUTIONS[name](width, width, relations, aggr="mean")
    layer.weight.data = torch.tensor(weights["relations"])
    layer.root.data = torch.tensor(weights["self"]["kernel"])
    layer.bias.data = torch.tensor(weights["self"]["bias"])
    return layer

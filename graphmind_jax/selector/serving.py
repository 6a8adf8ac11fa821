"""Answers `Select` requests from a selector folder. JAX is imported only for the GNN."""

import functools
import hashlib
import json
import math
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from graphmind_jax.core.encoder import Encoder, check_encoder, tunable
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.graph import ReasoningGraph, Theorem
from graphmind_jax.core.requests import Ranking, Select
from graphmind_jax.gnn import parts
from graphmind_jax.gnn.config import ENCODER, ENCODER_SETTINGS
from graphmind_jax.gnn.storage import read_weights
from graphmind_jax.selector import manifest as stored
from graphmind_jax.selector.kinds import Embed, Forecast, Matcher, NetworkConfig, Serving
from graphmind_jax.selector.manifest import fingerprint as fingerprint
from graphmind_jax.selector.shipped import SHIPPED as SHIPPED
from graphmind_jax.theorems import domain_names

if TYPE_CHECKING:
    import numpy as np


def encoder_name(folder: str | Path) -> str:
    """The encoder that the selector was trained with, and the only one it accepts."""
    return stored.read_manifest(Path(folder)).encoder


def open_selector(folder: str | Path, encoder: Encoder, cache: Path | None = None) -> "Selector":
    """Reads a selector folder. With `cache`, compiled programs are kept under that folder.

    A layer or readout that is not a built-in must first be allowed: see `gnn.parts.allow`.
    """
    return Selector(Path(folder), encoder, cache)


def mean_states(
    graphs: Sequence[ReasoningGraph], embed: Callable[[Sequence[str]], "np.ndarray"]
) -> "np.ndarray":
    """The paper's "w/o GNN" states: the mean embedding of each graph's facts, at unit length."""
    import numpy as np

    rows = embed([fact for graph in graphs for fact in graph.facts])
    groups = np.split(rows, np.cumsum([len(graph.facts) for graph in graphs])[:-1])
    sums = np.stack([part.sum(axis=0) for part in groups])
    return sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-9)


class Selector:
    """Ranks a library for reasoning states. Any thread may call it."""

    def __init__(self, folder: Path, encoder: Encoder, cache: Path | None) -> None:
        self.manifest = stored.read_manifest(folder)
        check_encoder(f"the selector {folder} was trained", self.manifest.encoder, encoder)
        self.library = stored.library_of(folder)
        self.domain = domain_names.admit(self.manifest.domain, folder)
        self._weights = read_weights(
            folder, "vocabulary", *[ENCODER_SETTINGS] * self.manifest.config.train_encoder
        )
        self._folder, self._encoder, self._cache = folder, encoder, cache
        self._config = self._verified(("layer", "readout"))
        self._config.check(self.library, folder / stored.LIBRARY)
        self._lock = threading.Lock()

    def rank(self, requests: Sequence[Select]) -> list[Ranking]:
        rankings: dict[int, Ranking] = {}
        size = self._config.STATES_AT_ONCE
        for policy in dict.fromkeys(request.policy for request in requests):
            asked = [index for index, request in enumerate(requests) if request.policy == policy]
            for first in range(0, len(asked), size):
                batch = {index: requests[index] for index in asked[first : first + size]}
                most = max(request.top_k for request in batch.values())
                expected = self.forecasts([each.graph for each in batch.values()], policy, most)
                rankings |= zip(batch, map(self._ranking, batch.values(), expected), strict=True)
        return [rankings[index] for index in range(len(requests))]

    def _ranking(self, request: Select, forecast: Forecast) -> Ranking:
        from graphmind_jax.selector.ranking import top

        scores, library, own = forecast.scores, self.library.theorems, request.graph.theorems
        best = [index for index in top(scores, request.top_k) if scores[index] > -math.inf]
        return Ranking(
            tuple(library[i] if i < len(library) else own[i - len(library)] for i in best),
            tuple(round(float(scores[i]), 4) for i in best),
            None if forecast.stop is None else round(forecast.stop, 4),
            forecast.operands,
            forecast.confidence,
            forecast.support,
            forecast.proposals,
            forecast.moves and forecast.moves[: request.top_k],
        )

    def scores(self, graphs: Sequence[ReasoningGraph], policy: str = "gnn") -> "np.ndarray":
        """[graphs, theorems]; the higher, the better."""
        import numpy as np

        return np.stack([each.scores for each in self.forecasts(graphs, policy)])

    def forecasts(
        self, graphs: Sequence[ReasoningGraph], policy: str = "gnn", moves: int = 5
    ) -> list[Forecast]:
        """Each state's scores and, from the GNN, whatever else it expects of the next step."""
        from graphmind_jax.selector.ranking import offered, restricted

        with self._lock:
            found = self._forecasts(graphs, policy, moves)
        masks = (offered(self.domain, graph, self.library) for graph in graphs)
        return [restricted(f, mask, self.library) for f, mask in zip(found, masks, strict=True)]

    def _forecasts(
        self, graphs: Sequence[ReasoningGraph], policy: str, moves: int
    ) -> list[Forecast]:
        match policy:
            case "gnn":
                if not self._config.CHOOSES_MOVES and any(graph.theorems for graph in graphs):
                    raise GraphMindError(
                        f"these problems have theorems of their own, which the selector "
                        f"{self._folder} cannot rank: prepare and train one with --domain=text"
                    )
                return self._matcher(graphs, moves)
            case "mean":
                return [*map(Forecast, self._mean_scores(graphs))]
            case "random":
                return [Forecast(self._random_scores(graph)) for graph in graphs]
        raise GraphMindError(f"unknown selection policy {policy!r}: choose gnn, mean or random")

    def recipe(self) -> NetworkConfig:
        """The settings, to train again with. All the code that they name must be allowed."""
        return self._verified(tuple(parts.BUILT_IN))

    def _verified(self, kinds: Sequence[str]) -> NetworkConfig:
        config, code = self.manifest.config, self.manifest.code
        if all(getattr(config, kind) in parts.BUILT_IN[kind] for kind in kinds):
            return config  # Without importing JAX.

        from graphmind_jax.gnn.tracing import verify

        return verify(self._folder, config, code, config.relations, kinds=kinds)

    def _mean_scores(self, graphs: Sequence[ReasoningGraph]) -> list["np.ndarray"]:
        import numpy as np

        states = mean_states(graphs, self._embed)
        rows = zip(states @ self._statements.T, states, graphs, strict=True)
        return [np.append(row, self._vectors(graph.theorems) @ state) for row, state, graph in rows]

    def _random_scores(self, graph: ReasoningGraph) -> "np.ndarray":
        import numpy as np

        digest = hashlib.sha256(json.dumps(graph.facts).encode()).digest()
        return np.random.default_rng(list(digest)).random(
            len(self.library.theorems) + len(graph.theorems)
        )

    def _embed(self, texts: Sequence[str]) -> "np.ndarray":
        rows = self._encoder.encode(texts)
        if rows.shape[1] != self.manifest.width:
            raise GraphMindError(
                f"the encoder {self._encoder.name} gives vectors {rows.shape[1]} wide, "
                f"but the selector was trained on {self.manifest.width}"
            )
        return rows

    def _vectors(self, theorems: Sequence[Theorem]) -> "np.ndarray":
        import numpy as np

        statements = [theorem.statement for theorem in theorems]
        return self._embed(statements) if theorems else np.zeros((0, self.manifest.width), "f4")

    @functools.cached_property
    def _statements(self) -> "np.ndarray":
        return self._vectors(self.library.theorems)

    @functools.cached_property
    def _matcher(self) -> Matcher:
        from graphmind_jax.gnn.devices import keep_compilations

        if self._cache:
            keep_compilations(self._cache)
        params, vocabulary, *settings = self._weights
        embed: Embed = self._embed
        if settings:  # The other policies, which are controls, keep the frozen encoder.
            params = dict(params)
            embed = tunable(self._encoder).tuned(params.pop(ENCODER, {}), *settings).encode
        opened = self._folder, self.domain, self.library, params, vocabulary
        return self._config.matcher(Serving(*opened, embed, self.manifest.width))

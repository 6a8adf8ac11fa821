"""A trained selector of formulas, ready to answer."""

from collections.abc import Sequence

import jax
import numpy as np

from graphmind_jax.core.graph import ReasoningGraph
from graphmind_jax.domains.finance.arrays import Tabulator
from graphmind_jax.domains.finance.config import FormulaConfig
from graphmind_jax.domains.finance.declining.gate import read_gate
from graphmind_jax.domains.finance.declining.verdict import gated
from graphmind_jax.domains.finance.network import Ensemble, example_inputs
from graphmind_jax.domains.finance.search import Searcher
from graphmind_jax.gnn.weights import check_shapes
from graphmind_jax.selector.kinds import Forecast, Serving


class FormulaMatcher:
    def __init__(self, serving: Serving, config: FormulaConfig) -> None:
        folder, domain, library, params, vocabulary, embed, _ = serving
        tabulator, model = Tabulator(vocabulary, config.edges), Ensemble(config, len(vocabulary))
        statements = embed([each.statement for each in library.theorems])
        self._library = tabulator.formulas(library.theorems, statements)
        check_shapes(folder, params, model, *example_inputs(tabulator, self._library))
        self._params = jax.device_put(params)
        self._searcher = Searcher(model, library.theorems, tabulator, embed)
        self._gate = read_gate(folder) if config.decline else None
        self._lay_out = lambda graph: domain.lay_out(graph, library, config)

    def forecasts(self, graphs: Sequence[ReasoningGraph], moves: int = 0) -> list[Forecast]:
        """A formula is a whole solution, so a state that has taken a step is finished."""
        batches = self._searcher.batches(
            self._lay_out(graph) for graph in graphs if not graph.steps
        )
        found = (
            gated(self._gate, each.page, forecast) if self._gate else forecast
            for pack, pages in batches
            for each, forecast in zip(
                pages, self._searcher(self._params, self._library, pack, pages), strict=True
            )
        )
        finished = Forecast(np.zeros(len(self._library.groups)), stop=1.0)
        return [finished if graph.steps else next(found) for graph in graphs]

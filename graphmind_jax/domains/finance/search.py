"""Beam search over a formula and its operands, for the likeliest answers."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import jax
import jraph
import numpy as np

from graphmind_jax.core.graph import Theorem
from graphmind_jax.core.requests import Proposal, Support
from graphmind_jax.domains.finance.arrays import SLOTS, Formulas, Tabulator
from graphmind_jax.domains.finance.network import Ensemble
from graphmind_jax.domains.finance.page import label
from graphmind_jax.domains.finance.page_graph import Operand, PageGraph
from graphmind_jax.exact import formulas
from graphmind_jax.exact.arithmetic import format_number
from graphmind_jax.gnn import packing
from graphmind_jax.gnn.graphs import EMPTY
from graphmind_jax.gnn.weights import served
from graphmind_jax.selector.kinds import Embed, Forecast
from graphmind_jax.selector.ranking import top

BEAM = 16
_PAGES, _NODES, _EDGES = 8, 640, 5  # Of a pack; the last is for each node.
_NEGLIGIBLE = 7.0  # A hypothesis this many nats behind the best is dropped.


class _Hypothesis(NamedTuple):
    score: float  # A log-probability.
    theorem: int
    nodes: tuple[int, ...]


class Searcher:
    def __init__(
        self, model: Ensemble, theorems: Sequence[Theorem], tabulator: Tabulator, embed: Embed
    ) -> None:
        self._theorems, self._tabulator, self._embed = theorems, tabulator, embed
        self._arity = [formulas.arity(theorem.formula) for theorem in theorems]
        self._encode, self._point = served(model, "encode"), served(model, "point")

    def batches(
        self, laid_out: Iterable[PageGraph]
    ) -> Iterator[tuple[jraph.GraphsTuple, list[PageGraph]]]:
        """Packs with their pages, in one shape wherever they fit it, since each is compiled."""
        pages: list[PageGraph] = []
        for page in laid_out:
            if pages and (len(pages) == _PAGES or _size([*pages, page]) > _NODES):
                yield self._packed(pages), pages
                pages = []
            pages.append(page)
        if pages:
            yield self._packed(pages), pages

    def _packed(self, pages: Sequence[PageGraph]) -> jraph.GraphsTuple:
        graphs = self._tabulator.graphs(pages, self._embed([each.page.facts[-1] for each in pages]))
        size = _NODES * -(-_size(pages) // _NODES)
        slots = np.pad(np.arange(len(pages)), (0, _PAGES - len(pages)), constant_values=EMPTY)
        limits = (_EDGES * size,) * graphs.n_edge.shape[1]
        return packing.pack(graphs, slots, packing.Capacity(_PAGES, size, _EDGES * size, limits))

    def __call__(
        self, params: Any, library: Formulas, pack: jraph.GraphsTuple, pages: Sequence[PageGraph]
    ) -> list[Forecast]:
        pack = jax.device_put(pack)
        chances, encoded = self._encode(params, pack, library)
        scores = np.asarray(chances)[: len(pages)]
        beams = [_openings(row, np.asarray(library.groups)) for row in scores]
        ended: list[list[_Hypothesis]] = [[] for _ in pages]
        ends = np.cumsum([len(page.nodes) for page in pages])
        for slot in range(SLOTS):
            if not any(beams):
                break
            theorems, before = np.zeros((2, BEAM, len(pack.n_node)), np.int32)
            for graph, beam in enumerate(beams):
                theorems[: len(beam), graph] = [each.theorem for each in beam]
                before[: len(beam), graph] = [(EMPTY, *each.nodes)[-1] for each in beam]
            pointed = np.asarray(self._point(params, pack, encoded, theorems, slot, before))
            for graph, own in enumerate(np.split(pointed, ends, axis=1)[:-1]):
                grown = _extend(beams[graph], own, pages[graph])
                ended[graph] += [h for h in grown if self._arity[h.theorem] == slot + 1]
                floor = max(ended[graph] + grown, default=(0.0,))[0] - _NEGLIGIBLE
                going = (h for h in grown if self._arity[h.theorem] > slot + 1 and h.score > floor)
                beams[graph] = list(going)[:BEAM]
        return [*map(self._forecast, scores, map(self._answers, pages, ended))]

    def _forecast(self, scores: np.ndarray, proposals: tuple[Proposal, ...]) -> Forecast:
        """A theorem scores the chance of its best answer. Those with none follow, by eq. 8."""
        best = {each.theorem.id: each.chance for each in reversed(proposals)}
        joint = np.array([best.get(theorem.id, 0) for theorem in self._theorems]) + 1e-5 * np.exp(
            scores
        )
        chance, support = (proposals[0].chance, proposals[0].support) if proposals else (0.0, ())
        return Forecast(joint, 0.0, (), chance, support, proposals)

    def _answers(self, page: PageGraph, found: Sequence[_Hypothesis]) -> tuple[Proposal, ...]:
        """Each answer's chance is summed over its derivations, of which the likeliest is shown."""
        chances: dict[str, float] = defaultdict(float)
        shown: dict[str, tuple[Theorem, tuple[Support, ...], str]] = {}
        for score, index, nodes in sorted(found, reverse=True)[: 2 * BEAM]:
            theorem = self._theorems[index]
            operands = [each for node in nodes if (each := page.nodes[node].operand)]
            expression = formulas.fill(theorem.formula, [each.value for each in operands])
            if (answer := formulas.answer(expression)) is not None:
                chances[answer] += float(np.exp(score))
                support = tuple(_support(page, each) for each in operands)
                shown.setdefault(answer, (theorem, support, expression))
        ranked = sorted(chances, key=lambda answer: -chances[answer])
        return tuple(
            Proposal(answer, round(chances[answer], 4), *shown[answer]) for answer in ranked
        )


def _support(page: PageGraph, operand: Operand) -> Support:
    figure = operand.figure
    restated = f", taken as {format_number(operand.value)}" * (operand.value != figure.value)
    return Support(figure.fact, label(page.page, figure) + restated, (figure.start, figure.end))


def _size(pages: Sequence[PageGraph]) -> int:
    """The node slots that hold them and their edges."""
    return 1 + max(sum(len(p.nodes) for p in pages), sum(len(p.edges) for p in pages) // _EDGES)


def _openings(scores: np.ndarray, groups: np.ndarray) -> list[_Hypothesis]:
    """The likeliest formulas, each under its likeliest theorem."""
    totals, order = np.bincount(groups, np.exp(scores)), np.argsort(scores)
    best = dict(zip(groups[order].tolist(), order.tolist(), strict=True))
    found = [_Hypothesis(np.log(totals[group] + 1e-30), index, ()) for group, index in best.items()]
    return sorted(found, reverse=True)[:BEAM]


def _extend(beam: Sequence[_Hypothesis], pointed: np.ndarray, page: PageGraph) -> list[_Hypothesis]:
    """The best ways to add one operand, each a figure that its hypothesis does not yet have."""
    totals = np.array([each.score for each in beam]).reshape(-1, 1) + pointed[: len(beam)]
    figures = [node.operand and node.operand.figure for node in page.nodes]
    grown = []
    for place in top(totals.ravel(), 2 * BEAM):
        row, node = divmod(int(place), totals.shape[1])
        _, theorem, nodes = beam[row]
        if figures[node] and all(figures[node] is not figures[other] for other in nodes):
            grown.append(_Hypothesis(totals[row, node], theorem, (*nodes, node)))
    return grown

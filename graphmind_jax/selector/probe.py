"""Next-step quality on gold chains, for a selector and for its controls on the same steps."""

import functools
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from graphmind_jax.core.encoder import Encoder
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.graph import Chain, Library, ReasoningGraph, Step, Theorem
from graphmind_jax.exact.arithmetic import operation_of
from graphmind_jax.selector import premises, ranking
from graphmind_jax.selector.config import SelectorConfig
from graphmind_jax.selector.graph.usage import Usage
from graphmind_jax.selector.kinds import Forecast
from graphmind_jax.selector.serving import Selector
from graphmind_jax.selector.shares import Figures, difference_interval, mean_of, share

_MOVES = 24  # How many are ranked. A right one further down adds nothing to the MRR.
_BATCH = 64

Scorer = Callable[[Sequence[ReasoningGraph]], np.ndarray]


class NoGoldSteps(GraphMindError):
    """The problems can be solved and scored, but not probed."""


class Steps:
    """Every step of some gold chains: the state before it, and what the solution did.

    With `as_moves` they are for a selector of moves, so a stated step needs no theorem. `groups`
    gives the ids of the chains that share each value of a column.
    """

    def __init__(
        self,
        chains: Sequence[Chain],
        theorems: Sequence[Theorem],
        as_moves: bool = False,
        groups: Mapping[str, Collection[str]] | None = None,
    ) -> None:
        def is_known(step: Step) -> bool:
            return bool(step.theorem) or (as_moves and not step.guessed)

        graphs = [chain.graph for chain in chains]
        places = [
            (row, at)
            for row, graph in enumerate(graphs)
            for at, step in enumerate(graph.steps)
            if is_known(step)
        ]
        if not places:
            raise NoGoldSteps("probe needs problems with worked solutions, and found none")
        self.theorems, self.as_moves = theorems, as_moves
        self.problems = np.array([row for row, _ in places])
        self.states = [graphs[row].before(at) for row, at in places]
        self.outcomes = [graphs[row].before(at + 1) for row, at in places]
        self.finished = [graph for graph in graphs if any(map(is_known, graph.steps))]
        self.taken = [graphs[row].steps[at] for row, at in places]
        self.ready = [[*filter(is_known, graphs[row].ready(at))] for row, at in places]
        value_of = {name: value for value, names in (groups or {}).items() for name in names}
        self.groups: dict[str, list[int]] = {value: [] for value in groups or ()}
        for place, row in enumerate(self.problems if groups else ()):
            self.groups[value_of[chains[row].id]].append(place)
        self._operations = np.array([theorem.effect for theorem in theorems])

    @functools.cached_property
    def gold(self) -> np.ndarray:
        index = {theorem.id: place for place, theorem in enumerate(self.theorems)}
        return np.array([index[step.theorem] for step in self.taken])

    @functools.cached_property
    def gold_operations(self) -> np.ndarray:
        # A rule's answer, or an operation such as max, is not in a step's arithmetic.
        written = np.array([operation_of(step.expression) for step in self.taken])
        stated = self._operations[self.gold]
        calculates = any(theorem.operation and not theorem.formula for theorem in self.theorems)
        is_unwritten = np.isin(stated, ("compare", "max", "min")) | (not calculates)
        return np.where(is_unwritten, stated, written)

    def forecasts(self, selector: Selector) -> list[Forecast]:
        return [*_in_batches(functools.partial(selector.forecasts, moves=_MOVES), self.states)]

    def judge(self, scorer: Scorer) -> ranking.Grades:
        return ranking.grade(_in_batches(scorer, self.states), self.gold)

    def by_operation(self, counts: np.ndarray) -> np.ndarray:
        return ranking.lead_with_operation(counts, ranking.operation_groups(self.theorems))

    def right_operation(self, verdicts: ranking.Grades) -> np.ndarray:
        """NaN for a step that has no operation."""
        is_right = self._operations[verdicts.chosen] == self.gold_operations
        is_right &= verdicts.chosen != ranking.DECLINED
        return np.where(self.gold_operations == "", np.nan, is_right)

    def figures(self, verdicts: ranking.Grades, only: Iterable[str] | None = None) -> Figures:
        """The metrics over all steps, or over those whose gold theorem is among `only`."""
        names = [theorem.id for theorem in self.theorems]
        kept = np.isin(names, names if only is None else list(only))[self.gold]
        right = self.right_operation(verdicts)
        return _ranked(self.problems[kept], verdicts.rank[kept], right[kept])


def probe(selector: Selector, steps: Steps, encoder: Encoder) -> Figures:
    """The selector's figures, with the controls that need no training data."""
    forecasts = steps.forecasts(selector)
    stops, picks = [each.stop for each in forecasts], [each.operands for each in forecasts]
    may_stop = None not in stops and (steps.as_moves or not selector.library.has_formulas)
    return {
        **graded(steps, forecasts, encoder),
        **(
            {"chooses_moves": True, "controls": {}, "held_out": None, "operations": []}
            if steps.as_moves
            else _of_theorems(selector, steps, forecasts)
        ),
        "stopping": stopping(selector, steps, stops) if may_stop else None,
        "operands": operands(steps, picks) if any(picks) else None,
    }


def graded(steps: Steps, forecasts: Sequence[Forecast], encoder: Encoder) -> Figures:
    """How the next step is ranked and its premises are chosen: in all, and within each group."""
    cases = [*zip(steps.states, steps.ready, forecasts, strict=True)]
    if steps.as_moves:
        library = Library(tuple(steps.theorems))
        rank, right = np.transpose(
            [premises.grade_moves(s, ready, f.moves or (), library) for s, ready, f in cases]
        )
    else:
        verdicts = ranking.grade((each.scores for each in forecasts), steps.gold)
        rank, right = verdicts.rank, steps.right_operation(verdicts)
    chosen = np.full((len(cases), 2), np.nan)  # By the selector, and by similarity.
    if any(each.support for each in forecasts):
        for row, step, (state, ready, forecast) in zip(chosen, steps.taken, cases, strict=True):
            if not step.guessed:
                own = [each.fact for each in forecast.support]
                near = premises.most_similar(state, len(step.uses), encoder)
                row[:] = [premises.are_ready(state, ready, uses) for uses in (own, near)]

    def figures(kept: Any) -> Figures:
        problems = steps.problems[kept]
        ranked = _ranked(problems, rank[kept], right[kept])
        return ranked | {"premises": _premises(problems, chosen[kept])}

    groups = {value: figures(places) for value, places in steps.groups.items() if places}
    return figures(slice(None)) | ({"groups": groups} if groups else {})


def _ranked(problems: np.ndarray, rank: np.ndarray, right: np.ndarray) -> Figures:
    counted = ~np.isnan(right)
    return {
        "steps": len(rank),
        **share("top1", "top1_ci95", rank == 1, problems),
        **share("top5", "top5_ci95", rank <= 5, problems),
        **share("mrr", "mrr_ci95", 1 / rank, problems),
        **share("next_op_accuracy", "next_op_ci95", right[counted], problems[counted]),
    }


def _premises(problems: np.ndarray, chosen: np.ndarray) -> Figures | None:
    if not (stated := ~np.isnan(chosen[:, 0])).any():
        return None
    (own, control), problems = chosen[stated].T, problems[stated]
    return {
        "steps": len(own),
        **share("accuracy", "ci95", own, problems),
        **share("control", "control_ci95", control, problems),
        "difference": mean_of(own - control),
        "difference_ci95": difference_interval(own - control, problems),
    }


def _of_theorems(selector: Selector, steps: Steps, forecasts: Sequence[Forecast]) -> Figures:
    """What can be asked only of a ranking of the library."""
    verdicts = ranking.grade((each.scores for each in forecasts), steps.gold)
    counts = np.array([selector.manifest.counts.get(t.id, 0) for t in steps.theorems], float)
    by_operation = steps.by_operation(counts[None])
    controls: dict[str, Scorer] = {
        "commonest_theorem": lambda graphs: np.tile(counts, (len(graphs), 1)),
        "commonest_operation": lambda graphs: np.tile(by_operation, (len(graphs), 1)),
        "untrained_mean": lambda graphs: selector.scores(graphs, "mean"),
    }
    unseen = [t.id for t in steps.theorems if t.id not in selector.manifest.counts]
    pairs = zip(steps.gold_operations, verdicts.chosen, strict=True)
    effects = {ranking.DECLINED: "none"} | {n: t.effect for n, t in enumerate(steps.theorems)}
    confusion = Counter((str(gold), effects[chosen]) for gold, chosen in pairs)
    return {
        "controls": {name: steps.figures(steps.judge(each)) for name, each in controls.items()},
        "held_out": steps.figures(verdicts, {*unseen, *selector.manifest.held_out}),
        "operations": [
            {"gold": gold, "selected": selected, "steps": count}
            for (gold, selected), count in sorted(confusion.items())
        ],
    }


def stopping(selector: Selector, steps: Steps, going: Sequence[Any]) -> Figures:
    """Whether it knows, after each step, if that was the last. `going` is for `steps.states`.

    The control, which a selector of moves lacks, stops once every number has been used.
    """
    ended = [each.stop for each in _in_batches(selector.forecasts, steps.finished)]
    states = [*steps.states, *steps.finished]
    begun = np.array([bool(state.steps) for state in states])
    problems = np.append(steps.problems, np.unique(steps.problems))[begun]
    right = (np.arange(len(states)) >= len(going))[begun]
    said = np.array([*going, *ended])[begun] > 0.5
    figures = {
        "states": len(right),
        **share("accuracy", "ci95", said == right, problems),
        "precision": mean_of(right[said]),
        "recall": mean_of(said[right]),
    }
    if steps.as_moves:
        return figures
    spent = np.array([not Usage(state, SelectorConfig()).unused for state in states])[begun]
    return figures | share("control", "control_ci95", spent == right, problems)


def operands(steps: Steps, picks: Sequence[Sequence[float]]) -> Figures:
    """How often it names exactly the stated numbers and earlier results that a step takes.

    The control takes the latest result, then the unused numbers in reading order, two in all.
    """
    rows, problems = [], []
    for state, outcome, picked, problem in zip(
        steps.states, steps.outcomes, picks, steps.problems, strict=True
    ):
        before, after = (Usage(graph, SelectorConfig()) for graph in (state, outcome))
        if taken := {before.numbers[s].value for s in after.used[-1] if s in before.numbers}:
            in_order = [*before.latest.numbers, *map(before.numbers.__getitem__, before.unused)]
            overlap = 2 * len(taken & set(picked)) / (len(taken) + len(set(picked)))
            rows.append((overlap, taken == {number.value for number in in_order[:2]}))
            problems.append(problem)
    (overlaps, controls), owners = np.reshape(rows, (-1, 2)).T, np.array(problems, int)
    return {
        "steps": len(rows),
        **share("accuracy", "ci95", overlaps == 1, owners),
        "f1": mean_of(overlaps),
        **share("control", "control_ci95", controls, owners),
    }


def _in_batches(
    read: Callable[[Sequence[ReasoningGraph]], Iterable[Any]], graphs: Sequence[ReasoningGraph]
) -> Iterator[Any]:
    for first in range(0, len(graphs), _BATCH):
        yield from read(graphs[first : first + _BATCH])

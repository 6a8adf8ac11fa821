"""A trained judge, which answers `Assess` requests."""

import functools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from scipy.special import expit

from graphmind_jax import answers
from graphmind_jax.core.problem import AnswerKind, Problem
from graphmind_jax.core.requests import Assess, ScoredStep, Verdict, Verdicts
from graphmind_jax.gnn import devices, packing, tracing
from graphmind_jax.gnn.graphs import EMPTY, Graphs
from graphmind_jax.gnn.storage import read_weights
from graphmind_jax.gnn.weights import check_shapes, served
from graphmind_jax.judge import batches, manifest, network, vote
from graphmind_jax.judge.reader import layout, pools, scope
from graphmind_jax.judge.reader.conditions import Conditions
from graphmind_jax.judge.reader.records import Solution

_UNREAD = Verdict(None, 1.0)
_DISCOUNTED = Verdict(None, 0.0)
_NO_ANSWER = Verdict(0.0, 0.0)
_PACK_NODES = 1024  # Nearly every pack has this size, so a run compiles once.
_SLOT_NODES = 64  # A pack has a graph's slot for this many nodes.
_DECIMALS = 4  # Of a logit, so that rounding error breaks no tie.


class _Pool(NamedTuple):
    problem: layout.Block
    texts: list[str]  # Sorted, so that the order in which they came cannot matter.
    solutions: list[Solution]
    blocks: list[layout.Block]
    together: bool
    unread: list[str]  # They have an answer, but pass one of `scope`'s limits.


class Judge:
    def __init__(self, path: Path) -> None:
        stored = manifest.read_manifest(path)
        relations = len(layout.Edge) * stored.config.edges
        config = tracing.verify(path, stored.config, stored.code, relations)
        params, self._vocabulary = read_weights(path, "vocabulary")
        self._path, self._checked = path, False
        self._network = network.for_vocabulary(config, self._vocabulary)
        self._params, self._forward = jax.device_put(params), served(self._network)

    def obstacle(self, request: Assess) -> str | None:
        """Why the judge leaves this problem to the vote, if it does."""
        problem, text = request.problem, scope.text_of(request.problem)
        if len(request.solutions) > scope.MAX_SOLUTIONS:
            return f"the judge reads at most {scope.MAX_SOLUTIONS} replies"
        if problem.kind is not AnswerKind.NUMBER:
            return "the judge reads only answers that are numbers"
        if _read_problem(text, problem.kind) is None:
            return "the question is too long for the judge, or has no numbers or too many"
        if self._path == manifest.SHIPPED and not scope.is_word_problem(text):
            return "the shipped judge knows only English arithmetic word problems"
        return None

    def assess(self, requests: Sequence[Assess]) -> list[Verdicts]:
        """A solution with no answer has no vote. Nor has an unreadable one, unless most are."""
        found: list[dict[str, Verdict] | None] = []
        for group in _groups(None if self.obstacle(each) else _read(each) for each in requests):
            scored = self._score([pool for pool in group if pool and pool.texts])
            for pool in group:
                verdicts = next(scored) if pool and pool.texts else {}
                found.append(pool and dict.fromkeys(pool.unread, _DISCOUNTED) | verdicts)
        return [
            Verdicts(
                tuple(_UNREAD if each is None else each.get(t, _NO_ANSWER) for t in r.solutions)
            )
            for r, each in zip(requests, found, strict=True)
        ]

    def _score(self, group: Sequence[_Pool]) -> Iterator[dict[str, Verdict]]:
        if not group:
            return
        blocks, draw = _joined(group)
        encoded, labels = (
            batches.encode(blocks, self._vocabulary),
            np.zeros(len(blocks.n_node), bool),
        )
        graphs = batches.graphs_of(encoded, draw, labels, self._network.config.edges)
        graph = _pack(graphs)
        if not self._checked:
            check_shapes(self._path, self._params, self._network, graph)
            self._checked = True
        logits = jax.device_get(self._forward(self._params, graph))
        right, votes, so_far = (np.round(each.astype(float), _DECIMALS) for each in logits)
        weights = vote.weights_of(blocks, draw.rows, vote.blend(right, votes)[: len(group)])
        for index, pool in enumerate(group):
            starts = graphs.node_start[index] + graphs.globals.sizes[index].cumsum()
            verdicts = {}
            for at, (text, solution) in enumerate(zip(pool.texts, pool.solutions, strict=True)):
                is_step = pool.blocks[at].kinds == layout.Node.STEP
                chances = expit(so_far[starts[at] : starts[at + 1]][is_step])
                opening = float(expit(so_far[graphs.node_start[index]]))
                score = float(expit(right[index, at])) if solution.answer else None
                steps = _by_line(solution, opening, chances.tolist(), score)
                weight = float(weights[index, at]) if solution.answer else steps[-1].score
                verdicts[text] = Verdict(steps[-1].score, weight, steps)
            yield verdicts


def open_judge(folder: str | Path = manifest.SHIPPED, cache: Path | None = None) -> Judge:
    """The judge in `folder`, or the `shipped` one. With `cache`, compiled programs are kept."""
    if cache:
        devices.keep_compilations(cache)
    return Judge(manifest.locate(folder))


def _read(request: Assess) -> _Pool | None:
    posed = scope.text_of(request.problem), request.problem.kind
    problem = _read_problem(*posed)
    assert problem
    pool = _Pool(problem[1], [], [], [], not request.partial, [])
    known = dict(zip(request.solutions, request.answers, strict=False))
    for text in sorted(request.solutions):
        answer = (
            None if request.partial else known.get(text) or answers.extract(text, request.problem)
        )
        if answer or (request.partial and answers.visible_text(text).strip()):
            if (solution := _read_solution(posed, text, answer)) is None:
                pool.unread.append(text)
                continue
            pool.texts.append(text)
            pool.solutions.append(solution[0])
            pool.blocks.append(solution[1])
    return None if len(pool.unread) > len(pool.texts) else pool


# Reading costs more than the network, and a method that draws in rounds shows its samples again.
@functools.lru_cache(maxsize=512)
def _read_problem(text: str, kind: AnswerKind) -> tuple[Conditions, layout.Block] | None:
    conditions = scope.conditions_of(Problem("", text, kind))
    return None if conditions is None else (conditions, layout.problem_block(conditions))


@functools.lru_cache(maxsize=2048)
def _read_solution(
    posed: tuple[str, AnswerKind], text: str, answer: str | None
) -> tuple[Solution, layout.Block] | None:
    problem = _read_problem(*posed)
    if problem is None or (solution := scope.solution_of(problem[0], text, answer)) is None:
        return None
    return solution, layout.solution_block(problem[0], solution)


def _joined(group: Sequence[_Pool]) -> tuple[pools.Blocks, batches.Draw]:
    blocks = pools.join([block for pool in group for block in (pool.problem, *pool.blocks)])
    counts = np.array([1 + len(pool.blocks) for pool in group])[:, None]
    columns = np.arange(1 + _bucket(counts.max() - 1, 16))
    rows = np.where(columns < counts, counts.cumsum()[:, None] - counts + columns, -1)
    together = np.array([pool.together for pool in group])
    return blocks, batches.Draw(rows, together, np.zeros(len(group), np.float32))


def _groups(read: Iterator[_Pool | None]) -> Iterator[list[_Pool | None]]:
    """Runs of pools that fill one pack."""
    group: list[_Pool | None] = []
    total = 0
    for pool in read:
        size = sum(len(block.kinds) for block in (pool.problem, *pool.blocks)) if pool else 0
        size = size and max(size, _SLOT_NODES)
        if group and total + size > 0.75 * _PACK_NODES:  # Shared values take the rest.
            yield group
            group, total = [], 0
        group.append(pool)
        total += size
    yield group


def _pack(graphs: Graphs) -> Any:
    """In one of a few shapes, since each new one is compiled."""
    need = packing.capacity_for(graphs, np.arange(len(graphs)))
    least = (need.nodes, need.edges // 2, _SLOT_NODES * need.graphs, *(2 * n for n in need.limits))
    size = _bucket(max(least), _PACK_NODES)
    slots = np.full(size // _SLOT_NODES, EMPTY)
    slots[: len(graphs)] = np.arange(len(graphs))
    capacity = packing.Capacity(len(slots), size, 2 * size + 8, (size // 2,) * len(need.limits))
    return packing.pack(graphs, slots, capacity)


def _bucket(count: int, smallest: int) -> int:
    return smallest if count <= smallest else _bucket(count, 4 * smallest)


def _by_line(
    solution: Solution, opening: float, chances: Sequence[float], score: float | None
) -> tuple[ScoredStep, ...]:
    """Each sentence with the chance after its last step. The last has the whole's `score`."""
    after = {step.line: chance for step, chance in zip(solution.steps, chances, strict=True)}
    if score is not None:
        after[len(solution.lines) - 1] = score
    steps, chance = [], opening
    for index, line in enumerate(solution.lines):
        chance = after.get(index, chance)
        steps.append(ScoredStep(line.text, chance))
    return tuple(steps)

"""GraphMind inside Syzygy of Thoughts: mappings are branches, and the graph checks exactness."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from graphmind_jax import answers
from graphmind_jax.core.config import option
from graphmind_jax.core.graph import NO_THEOREM, ReasoningGraph
from graphmind_jax.core.machine import Plan
from graphmind_jax.core.problem import AnswerKind, Problem, Result
from graphmind_jax.core.requests import Ranking
from graphmind_jax.exact import arithmetic
from graphmind_jax.methods import exactness, graphmind, sot
from graphmind_jax.methods.assessing import Judged, JudgedConfig, assess
from graphmind_jax.methods.baselines.cot import CalculatorConfig
from graphmind_jax.methods.calls import Attempt, conclude
from graphmind_jax.methods.declining import hand_over
from graphmind_jax.methods.graphmind import Turn, Walk
from graphmind_jax.methods.graphmind_config import SelectionConfig, select
from graphmind_jax.methods.prompting import render
from graphmind_jax.methods.spec import MethodSpec
from graphmind_jax.methods.steps import content, has_stalled
from graphmind_jax.methods.tally import fallback


@dataclass(frozen=True)
class GraphMindSotConfig(JudgedConfig, SelectionConfig, sot.SyzygyConfig):
    """Method graphmind_sot; --betti=0 and --mappings=1 turn off conditions and branches:"""

    betti: str = option(
        "2", "The number of helper facts (the paper's β), or auto to let the LLM choose."
    )
    check_arithmetic: bool = option(True, "Recompute each calculation exactly.")
    repair: bool = option(True, "Correct a wrong calculation, instead of failing its step.")
    check_numbers: bool = option(
        True, "Check that each number comes from a fact or a known constant."
    )
    step_retries: int = option(
        1, "How many other theorems to try after a step fails its checks.", minimum=0
    )
    minimality: bool = option(True, "Prune unused steps, and prefer the smallest branch.")
    early_stop: bool = option(True, "Stop once two branches that passed the checks agree.")

    def idle(self) -> dict[str, str]:
        return super().idle() | (
            {} if self.check_arithmetic else {"repair": "with --nocheck_arithmetic"}
        )


@dataclass(frozen=True)
class Branch:
    walk: Walk
    solution: Attempt
    kept: tuple[int, ...]  # The steps that survive pruning.
    faults: tuple[str, ...]

    @property
    def is_exact(self) -> bool:
        return self.solution.answer is not None and not self.faults


def graphmind_sot(config: GraphMindSotConfig, problem: Problem) -> Plan[Result]:
    problem = yield from config.read(problem)
    graph = config.start(problem)
    if not (ranking := (yield from select(config, graph))).theorems:
        calculator = CalculatorConfig(shots=config.shots)
        return (yield from hand_over(calculator, config.uncut or problem, graph, ranking))
    state = yield from sot.analyse(config, sot.Resolution(problem))
    state = yield from sot.freeness(config, state)
    root, auxiliary = yield from _checked_root(config, problem, state.conditions)
    grown: list[Branch] = []
    for rank in range(state.mappings):
        walk = yield from _grow(config, root, rank, [branch.walk for branch in grown])
        grown.append(_inspect(config, walk, (yield from graphmind.finish(config, walk))))
        judged = (yield from assess(problem, [b.solution for b in grown])) if config.judge else None
        branches = _with_doubts(grown, judged)
        if config.early_stop and _agreement(problem, branches[-1], branches) > 1:
            break
    if judged and not judged.is_readable:
        yield from fallback("judge_cannot_read")
    if not any(branch.is_exact for branch in branches):
        yield from fallback("no_exact_branch")
    chosen = max(range(len(branches)), key=lambda k: _preference(config, branches[k], branches))
    return conclude(
        branches[chosen].solution,
        graph=graphmind.describe(branches[chosen].walk, branches[chosen].kept),
        auxiliary=list(auxiliary),
        branches=[
            {
                "graph": graphmind.describe(branch.walk),
                "answer": branch.solution.answer,
                "exact": branch.is_exact,
                "faults": list(branch.faults),
            }
            for branch in branches
        ],
        chosen=chosen,
        **({"judged": judged.describe(chosen)} if judged else {}),
    )


def _checked_root(
    config: GraphMindSotConfig, problem: Problem, proposed: Sequence[str]
) -> Plan[tuple[Walk, tuple[str, ...]]]:
    """The root of every branch: the conditions, with the auxiliary ones just before the goal.

    They are checked first, or a number that one invents would pass as a premise from then on.
    """
    graph = config.start(problem)
    accepted: tuple[str, ...] = ()
    for condition in proposed:
        text, faults = _recompute(config, graph, arithmetic.plain_arithmetic(condition))
        invented = config.check_numbers and exactness.unsupported(graph, text)
        if faults or invented or answers.states_answer(text):
            yield from fallback("condition_rejected")
            continue
        accepted += (text,)
        graph = replace(graph, conditions=(*graph.conditions[:-1], text, *graph.conditions[-1:]))
    opening = "\n".join([render(problem), *(f"Note: {text}" for text in accepted)])
    return Walk(problem, opening, graph), accepted


def _grow(config: GraphMindSotConfig, walk: Walk, rank: int, earlier: Sequence[Walk]) -> Plan[Walk]:
    """Grows the branch that starts from the theorem of that rank.

    While its steps only repeat an earlier branch's, it shares them and tries that rank again.
    Once it has really forked, it follows the best theorem.
    """
    while not walk.is_finished and len(walk.turns) < config.most_steps:
        depth, start = len(walk.turns), rank if earlier else 0
        ranking = yield from select(config, walk.graph, max(5, start + config.step_retries + 1))
        if graphmind.says_stop(config, walk, ranking):
            walk = replace(walk, is_stopped=True)
            break
        turn = yield from _checked_step(config, walk, ranking, start, rank)
        walk = graphmind.expand(config, walk, turn)
        earlier = [other for other in earlier if _took_same_step(walk, other, depth)]
        if earlier and not turn.is_final:
            shared = earlier[0]
            walk = replace(
                walk, graph=shared.graph.before(depth + 1), turns=shared.turns[: depth + 1]
            )
    if earlier:
        yield from fallback("duplicate_branch")
    return walk


def _took_same_step(walk: Walk, other: Walk, depth: int) -> bool:
    return (
        depth < len(other.turns)
        and walk.turns[depth].is_final == other.turns[depth].is_final
        and content(walk.graph.steps[depth]) == content(other.graph.steps[depth])
    )


def _checked_step(
    config: GraphMindSotConfig, walk: Walk, ranking: Ranking, rank: int, sample: int
) -> Plan[Turn]:
    """The first sound step from that rank down; if there is none, the first with its faults."""
    theorems = ranking.theorems or (NO_THEOREM,)  # A domain may leave a state with no candidate.
    first = min(rank, len(theorems) - 1)
    failed: list[Turn] = []
    for theorem in theorems[first : first + config.step_retries + 1]:
        turn = yield from graphmind.apply_theorem(config, walk, ranking, theorem, sample)
        text, faults = _recompute(config, walk.graph, turn.text)
        if config.check_numbers:
            faults += _untraced(exactness.untraced(walk.graph, text))
        turn = replace(turn, text=text, faults=faults)
        if not turn.is_final and has_stalled(graphmind.expand(config, walk, turn).graph):
            turn = replace(turn, faults=(*faults, "the step adds nothing"))
        if not turn.faults:
            return turn
        failed.append(turn)
    yield from fallback("inexact_step_kept")
    return failed[0]


def _recompute(
    config: GraphMindSotConfig, graph: ReasoningGraph, text: str
) -> tuple[str, tuple[str, ...]]:
    if not config.check_arithmetic:
        return text, ()
    text = exactness.repair(text, " ".join(graph.facts)) if config.repair else text
    return text, () if exactness.adds_up(text) else ("wrong arithmetic",)


def _untraced(numbers: Sequence[Fraction]) -> tuple[str, ...]:
    return tuple(f"{arithmetic.format_number(number)} has no source" for number in numbers)


def _inspect(config: GraphMindSotConfig, walk: Walk, solution: Attempt) -> Branch:
    """Prunes a finished walk to what its answer depends on, and collects the faults left."""
    graph, problem = walk.graph, walk.problem
    reached = [
        index
        for index, step in enumerate(graph.steps)
        if step.result and answers.equivalent(step.result, solution.answer, problem)
    ]
    kept = tuple(range(len(graph.steps)))
    if config.minimality:
        kept = exactness.support(graph, reached[-1] if reached else kept[-1])
    faults = tuple(fault for index in kept for fault in walk.turns[index].faults)
    if config.check_numbers and problem.kind is AnswerKind.NUMBER and not reached:
        faults += ("the answer is no step's result",)
    return Branch(walk, solution, kept, faults)


def _with_doubts(branches: Sequence[Branch], judged: Judged | None) -> list[Branch]:
    """The branches, with one more fault in each that the judge finds inexact."""
    return [
        replace(branch, faults=(*branch.faults, "the judge doubts it"))
        if judged and judged.is_exact(k) is False
        else branch
        for k, branch in enumerate(branches)
    ]


def _agreement(problem: Problem, branch: Branch, branches: Sequence[Branch]) -> int:
    """How many branches as exact as this one share its answer; 0 for an inexact one."""
    exact = [other.solution.answer for other in branches if other.is_exact and branch.is_exact]
    return sum(answers.equivalent(branch.solution.answer, other, problem) for other in exact)


def _preference(
    config: GraphMindSotConfig, branch: Branch, branches: Sequence[Branch]
) -> tuple[int, ...]:
    """Exact and agreed on first, then answered, least faulty and smallest. Earlier wins ties."""
    return (
        _agreement(branch.walk.problem, branch, branches),
        branch.solution.answer is not None,
        -len(branch.faults),
        -len(branch.kept) if config.minimality else 0,
    )


def _calls(config: GraphMindSotConfig) -> int:
    betti, mappings = sot.usual_counts(config)
    return bool(betti) + mappings * graphmind.usual_steps(config)


GRAPHMIND_SOT = MethodSpec(graphmind_sot, GraphMindSotConfig, _calls, True)

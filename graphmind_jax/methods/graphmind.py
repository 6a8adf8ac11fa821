"""GraphMind's Algorithm 1: encode, select, prompt, conclude, expand."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, cast

from graphmind_jax import answers
from graphmind_jax.core import graph as graphs
from graphmind_jax.core.config import option
from graphmind_jax.core.graph import ReasoningGraph, Theorem
from graphmind_jax.core.machine import Plan, ask
from graphmind_jax.core.problem import Problem, Result
from graphmind_jax.core.requests import Chat, Completion, Message, Ranking, Select
from graphmind_jax.methods import steps
from graphmind_jax.methods.calls import Attempt, conclude, read_path, read_solution
from graphmind_jax.methods.exemplars import Exemplar, exemplars_for
from graphmind_jax.methods.prompting import (
    PromptConfig,
    answer_form,
    dialogue,
    render,
    worked_dialogue,
)
from graphmind_jax.methods.spec import MethodSpec
from graphmind_jax.methods.tally import fallback

_HINT, _ANSWER = "Hint:", "The answer is"
_ADVICE = "A rule that may help with one step, if it fits:"


@dataclass(frozen=True)
class StepConfig(PromptConfig):
    """Methods graphmind, graphmind_mean and graphmind_sot:"""

    max_inference_steps: int = option(8, "The most theorems applied to a problem.", minimum=1)
    hints: str = option(
        "inline",
        "Where the theorem stands: inside the solution, or after the problem as advice.",
        choices=("inline", "advice"),
    )


@dataclass(frozen=True)
class GraphMindConfig(StepConfig):
    """Methods graphmind and graphmind_sot:"""

    selection: str = option(
        "gnn",
        "How theorems are ranked; random shows whether selection matters.",
        choices=("gnn", "mean", "random"),
    )
    stop_confidence: float = option(
        0.95,
        "Ask for the answer once the selector is surer than this that no step is left; 1 never.",
        minimum=0,
        maximum=1,
    )


@dataclass(frozen=True)
class Turn:
    """One pass through the loop."""

    ranking: Ranking
    theorem: Theorem
    reply: Completion
    text: str  # The step taken from the reply: a conclusion, a final answer, or both.
    faults: tuple[str, ...] = ()

    @property
    def conclusion(self) -> str:
        return answers.split_answer(self.text)[0].strip()

    @property
    def is_final(self) -> bool:
        return answers.states_answer(self.text)


@dataclass(frozen=True)
class Walk:
    """A reasoning graph, with the turn that made each of its steps."""

    problem: Problem
    opening: str  # The problem as the model reads it.
    graph: ReasoningGraph
    turns: tuple[Turn, ...] = ()
    is_stopped: bool = False  # By the selector.

    @property
    def is_finished(self) -> bool:
        if not self.turns:
            return False
        return self.is_stopped or self.turns[-1].is_final or steps.has_stalled(self.graph)


def graphmind(config: GraphMindConfig, problem: Problem) -> Plan[Result]:
    walk = Walk(problem, render(problem), graphs.start(problem))
    while not walk.is_finished and len(walk.turns) < config.max_inference_steps:
        ranking = yield from select(config, walk)
        if says_stop(config, walk, ranking):
            walk = replace(walk, is_stopped=True)
            break
        turn = yield from apply_theorem(config, walk, ranking, ranking.theorems[0])
        walk = expand(walk, turn)
    solution = yield from finish(config, walk)
    return conclude(solution, graph=describe(walk))


def graphmind_mean(config: StepConfig, problem: Problem) -> Plan[Result]:
    """The paper's "w/o GNN": the state is the mean of the facts' embeddings."""
    return graphmind(GraphMindConfig(**vars(config), selection="mean"), problem)


def select(config: GraphMindConfig, walk: Walk, top_k: int = 5) -> Plan[Ranking]:
    """Graph encoding and theorem matching (eqs. 6 to 8)."""
    policy = cast(Literal["gnn", "mean", "random"], config.selection)
    return ask(Select(walk.graph, top_k, policy))


def says_stop(config: GraphMindConfig, walk: Walk, ranking: Ranking) -> bool:
    """Ours. Offered one more theorem, a model applies it, even to a solved problem."""
    return bool(walk.turns) and (ranking.stop or 0) > config.stop_confidence


def apply_theorem(
    config: StepConfig, walk: Walk, ranking: Ranking, theorem: Theorem, sample: int = 0
) -> Plan[Turn]:
    """Conclusion generation (eq. 9)."""
    messages, stop = _prompt(config, walk, theorem)
    reply = yield from ask(Chat("conclude", messages, 120, stop=(stop,), sample=sample))
    text, more = steps.first_step(reply.text, walk.problem.kind)
    if more:
        # Taking them all would be CoT under another name.
        yield from fallback("several_steps")
    elif reply.finish == "length":
        yield from fallback("step_truncated")
    return Turn(ranking, theorem, reply, "" if reply.finish == "refused" else text)


def expand(walk: Walk, turn: Turn) -> Walk:
    """Graph expansion (eqs. 10 and 11)."""
    graph = graphs.expand(walk.graph, turn.theorem.id, turn.conclusion or turn.text)
    return replace(walk, graph=graph, turns=(*walk.turns, turn))


def finish(config: StepConfig, walk: Walk) -> Plan[Attempt]:
    """The answer that the walk reached or, failing that, the one the model draws from it."""
    last = walk.turns[-1]
    if last.reply.finish in ("refused", "overflow"):
        return (yield from read_solution(walk.problem, last.reply))
    text = "\n".join(turn.text for turn in walk.turns)
    if last.is_final:
        solution = yield from read_path(walk.problem, Completion(last.text))
        if solution.answer is not None:
            return replace(solution, text=text)
    if not walk.is_stopped:
        yield from fallback("answer_requested" if walk.is_finished else "step_limit")
    messages, stop = _prompt(config, walk, None)
    reply = yield from ask(Chat("answer", messages, 60, stop=(stop,)))
    solution = yield from read_path(walk.problem, _as_statement(reply))
    return replace(solution, text=f"{text}\n{solution.text}")


def describe(walk: Walk, kept: Sequence[int] | None = None) -> dict[str, Any]:
    """The graph as a trace shows it; with `kept`, only those steps, renumbered."""
    offset = len(walk.graph.conditions)
    kept = range(len(walk.turns)) if kept is None else kept
    moved = {offset + old: offset + new for new, old in enumerate(kept)}
    shown = []
    for index in kept:
        step, turn = walk.graph.steps[index], walk.turns[index]
        ranked = zip(turn.ranking.theorems, turn.ranking.scores, strict=True)
        hint = _hint(turn.theorem.statement).strip()
        shown.append(
            vars(step)
            | {
                "uses": [moved.get(use, use) for use in step.uses],
                "statement": turn.theorem.statement,
                "candidates": [
                    {"id": t.id, "statement": t.statement, "score": s} for t, s in ranked
                ],
                "prompt": hint if index else f"{walk.opening}\n\n{hint}",
                "reply": turn.reply.text,
            }
        )
    stopped = {"stopped_by_selector": True} if walk.is_stopped else {}
    return {"conditions": list(walk.graph.conditions), "steps": shown, **stopped}


def _as_statement(reply: Completion) -> Completion:
    """Our sentence with its end, unless the reply is cut short or is a sentence of its own."""
    line, newline, _ = reply.text.partition("\n")
    is_whole = reply.finish == "stop" or newline
    is_sentence = line[:1].isupper() and len(line.split()) > 4
    if is_whole and not is_sentence and not answers.states_answer(reply.text):
        return Completion(f"{_ANSWER} {line}")
    return reply


def _hint(statement: str) -> str:
    return f"{_HINT} {statement}\n"


def _prompt(
    config: StepConfig, walk: Walk, theorem: Theorem | None
) -> tuple[tuple[Message, ...], str]:
    """Asks for a step or, with no theorem, the answer. Also gives the text that ends the reply."""
    if config.hints == "advice":
        return _advised(config, walk, theorem), "\n"
    return _hinted(config, walk, _hint(theorem.statement) if theorem else _ANSWER), _HINT


def _advised(config: StepConfig, walk: Walk, theorem: Theorem | None) -> tuple[Message, ...]:
    """`cot`'s prompt and the steps so far. Outside the solution, a theorem is easier to skip."""
    asked = f"{walk.opening}\n\n{_ADVICE} {theorem.statement}" if theorem else walk.opening
    messages = worked_dialogue(walk.problem, exemplars_for(walk.problem.kind, config.shots), asked)
    begun = "".join(f"{turn.text}\n" for turn in walk.turns) + ("" if theorem else _ANSWER)
    return (*messages, Message("assistant", begun)) if begun else messages


def _hinted(config: StepConfig, walk: Walk, last: str) -> tuple[Message, ...]:
    """One solution that we and the model write in turn: a hint from us, a step from it.

    After a step it begins either a hint, where we stop it, or the answer. Given a turn of its own
    for each step, a small model writes several at once and seldom says that it is done.
    """
    system = (
        "Solve the problem step by step, one short line a step. Each step follows a hint: hints "
        f"are often wrong, so ignore one that does not fit. End with {answer_form(walk.problem)}."
    )
    demos = map(_demonstrate, exemplars_for(walk.problem.kind, config.shots))
    so_far = _written((turn.theorem.statement, turn.text) for turn in walk.turns)
    return (*dialogue(system, demos, walk.opening), Message("assistant", so_far + last))


def _demonstrate(exemplar: Exemplar) -> tuple[str, str]:
    solution = _written(zip(exemplar.hints, exemplar.steps, strict=True))
    return render(exemplar.problem), f"{solution}{_ANSWER} {exemplar.answer}."


def _written(hinted_steps: Iterable[tuple[str, str]]) -> str:
    return "".join(f"{_hint(statement)}{text}\n" for statement, text in hinted_steps)


def usual_steps(config: StepConfig) -> int:
    return min(config.max_inference_steps, 4)


GRAPHMIND = MethodSpec(graphmind, GraphMindConfig, usual_steps, needs_selector=True)
GRAPHMIND_MEAN = MethodSpec(graphmind_mean, StepConfig, usual_steps, needs_selector=True)

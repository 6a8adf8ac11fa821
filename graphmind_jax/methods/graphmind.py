"""GraphMind's Algorithm 1: encode, select, prompt, conclude, expand."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from graphmind_jax import answers
from graphmind_jax.core.graph import NO_THEOREM, ReasoningGraph, Theorem
from graphmind_jax.core.machine import Plan, ask
from graphmind_jax.core.problem import Problem, Result
from graphmind_jax.core.requests import Chat, Completion, Message, Ranking
from graphmind_jax.methods import chaining, step_prompts, steps
from graphmind_jax.methods.baselines.cot import calculated
from graphmind_jax.methods.calls import (
    Attempt,
    attempt,
    conclude,
    read_path,
    read_solution,
    solution_tokens,
)
from graphmind_jax.methods.graphmind_config import (
    GraphMindConfig,
    MeanConfig,
    SelectionConfig,
    StepConfig,
    select,
)
from graphmind_jax.methods.prompting import render, solution_prompt
from graphmind_jax.methods.retrieval import retrieve
from graphmind_jax.methods.spec import MethodSpec
from graphmind_jax.methods.step_prompts import ANSWER, HINT, Asking
from graphmind_jax.methods.tally import fallback


@dataclass(frozen=True)
class Turn:
    """One pass through the loop."""

    ranking: Ranking
    theorem: Theorem
    prompt: tuple[Message, ...]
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
    """The paper's loop; or ours, where steps are chosen whole or a function takes them."""
    stated = yield from config.read(problem)
    if config.step or config.chooses_moves:
        proof = yield from chaining.prove(config, stated)
        result = yield from _from_proof(config, problem, stated, proof)
    else:
        result = yield from _by_theorems(config, stated)
    facts = {} if stated == problem else {"stated_facts": list(stated.premises)}
    return replace(result, details={**result.details, **facts})


def _by_theorems(config: GraphMindConfig, problem: Problem) -> Plan[Result]:
    """Algorithm 1."""
    walk = Walk(problem, render(problem), config.start(problem))
    while not walk.is_finished and len(walk.turns) < config.most_steps:
        ranking = yield from select(config, walk.graph)
        if says_stop(config, walk, ranking):
            walk = replace(walk, is_stopped=True)
            break
        if is_unsure(config, ranking):
            return (yield from _left_to_the_llm(config, walk, ranking))
        turn = yield from apply_theorem(config, walk, ranking, ranking.theorems[0])
        if config.recompute:
            turn = replace(turn, text=(yield from steps.recomputed(turn.text, walk.graph.facts)))
        walk = yield from _without_early_answer(config, expand(config, walk, turn))
    solution = yield from finish(config, walk)
    return conclude(solution, graph=describe(walk))


def graphmind_mean(config: StepConfig, problem: Problem) -> Plan[Result]:
    """The paper's "w/o GNN": the state is the mean of the facts' embeddings."""
    return graphmind(GraphMindConfig(**vars(config), selection="mean"), problem)


def says_stop(config: SelectionConfig, walk: Walk, ranking: Ranking) -> bool:
    """Ours. Offered one more theorem, a model applies it, even to a solved problem."""
    return bool(walk.turns) and (ranking.stop or 0) > config.stop_confidence


def is_unsure(config: GraphMindConfig, ranking: Ranking) -> bool:
    """Ours. A domain may also leave a state with no candidate at all."""
    confidence = 1 if ranking.confidence is None else ranking.confidence
    return not ranking.theorems or confidence < (config.theorem_confidence or 0)


def apply_theorem(
    config: StepConfig, walk: Walk, ranking: Ranking, theorem: Theorem, sample: int = 0
) -> Plan[Turn]:
    """Conclusion generation (eq. 9)."""
    asking, statement = _asking(config, walk), theorem.statement
    if config.hints == "paper":
        *given, goal = walk.graph.conditions
        everything = (*given, *(step.text for step in walk.graph.steps))
        support = ranking.support if config.narrow_conditions else ()
        conditions = [*dict.fromkeys(each.text for each in support)] or everything
        prompt = step_prompts.with_conditions(asking, goal, conditions, statement)
        stop = "\nQuestion:"
    elif config.hints == "advice" or not statement:
        prompt, stop = step_prompts.with_advice(asking, statement), "\n"
    else:
        prompt, stop = step_prompts.with_hints(asking, step_prompts.hint(statement)), HINT
    reply = yield from ask(Chat("conclude", prompt, 120, stop=(stop,), sample=sample))
    text, more = steps.first_step(reply.text, walk.problem.kind, whole=bool(theorem.formula))
    if more:
        # Taking them all would be CoT under another name.
        yield from fallback("several_steps")
    elif reply.finish == "length":
        yield from fallback("step_truncated")
    return Turn(ranking, theorem, prompt, reply, "" if reply.finish == "refused" else text)


def expand(config: StepConfig, walk: Walk, turn: Turn) -> Walk:
    """Graph expansion (eqs. 10 and 11)."""
    graph = config.expand(walk.graph, turn.theorem.id, turn.conclusion or turn.text)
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
    if config.hints == "paper":
        prompt, stop = (*last.prompt, Message("assistant", f"{last.conclusion}\n{ANSWER}")), "\n"
    elif config.hints == "advice" or last.theorem == NO_THEOREM:
        prompt, stop = step_prompts.with_advice(_asking(config, walk), "", ANSWER), "\n"
    else:
        prompt, stop = step_prompts.with_hints(_asking(config, walk), ANSWER), HINT
    reply = yield from ask(Chat("answer", prompt, 60, stop=(stop,)))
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
        said = {"prompt": _last_part(turn.prompt), "reply": turn.reply.text}
        shown.append(steps.describe(step, turn.theorem, turn.ranking, moved) | said)
    stopped = {"stopped_by_selector": True} if walk.is_stopped else {}
    return {"conditions": list(walk.graph.conditions), "steps": shown, **stopped}


def _without_early_answer(config: SelectionConfig, walk: Walk) -> Plan[Walk]:
    """Ours. Shown only a step's conditions, a model cannot tell that more steps are left."""
    *earlier, last = walk.turns
    if (
        config.hints != "paper"
        or last.ranking.stop is None
        or not (last.is_final and last.conclusion)
    ):
        return walk
    ranking = yield from select(config, walk.graph)
    if 1 - (ranking.stop or 0) <= config.stop_confidence:
        return walk
    yield from fallback("early_answer")
    return replace(walk, turns=(*earlier, replace(last, text=last.conclusion)))


def _left_to_the_llm(config: GraphMindConfig, walk: Walk, ranking: Ranking) -> Plan[Result]:
    """Ours. A theorem that the selector doubts is more likely to mislead than to help."""
    yield from fallback("selector_unsure" if ranking.theorems else "selector_declined")
    rest = yield from _unaided(config, walk, whole=not ranking.theorems)
    text = "\n".join([*(turn.text for turn in walk.turns), rest.text])
    ending: dict[str, Any] = {"unaided": rest.text, "confidence": ranking.confidence}
    ending |= {} if ranking.theorems else {"declined": True}
    return conclude(replace(rest, text=text), graph=describe(walk) | ending)


def _from_proof(
    config: GraphMindConfig, problem: Problem, stated: Problem, proof: chaining.Proof
) -> Plan[Result]:
    """The proof's answer. If it has none, the LLM solves the whole problem, if an LLM is in use."""
    solution, lines = Attempt(), [step.text for step in proof.graph.steps]
    unaided = {}
    if proof.ending:
        solution = yield from read_path(problem, Completion(proof.ending))
        lines[-1] = proof.ending
    elif proof.is_stopped:
        # The rules have done their work, and would only distract.
        known = replace(stated, theorems=(), premises=(*stated.premises, *lines))
        chat = Chat("answer", solution_prompt(config, known), solution_tokens(problem))
        solution = yield from attempt(problem, chat)
        lines.append(solution.text)
    if solution.answer is None and (not config.step or stated != problem):
        solution = yield from _unaided(config, Walk(problem, "", proof.graph))
        lines, unaided = [solution.text], {"unaided": solution.text}
    return conclude(replace(solution, text="\n".join(lines)), graph=proof.describe() | unaided)


def _unaided(config: GraphMindConfig, walk: Walk, whole: bool = False) -> Plan[Attempt]:
    """The LLM continues from the walk's steps. With none, this is `cot` or `cot_calc`."""
    # A selector may have read premises that `cot` cuts.
    problem = (
        (config.uncut or walk.problem) if whole else (yield from retrieve(config, walk.problem))
    )
    prompt = step_prompts.with_advice(_asking(config, replace(walk, opening=render(problem))), "")
    solution = yield from attempt(problem, Chat("solve", prompt, solution_tokens(problem)))
    return (yield from calculated(problem, prompt, solution))[0] if config.recompute else solution


def _asking(config: StepConfig, walk: Walk) -> Asking:
    so_far = tuple((turn.theorem.statement, turn.text) for turn in walk.turns)
    return Asking(walk.problem, config.shots, walk.opening, so_far)


def _last_part(prompt: Sequence[Message]) -> str:
    """A prompt without its instruction and worked examples."""
    own = prompt[-2:] if prompt[-1].role == "assistant" else prompt[-1:]
    return "\n\n".join(message.content.strip() for message in own)


def _as_statement(reply: Completion) -> Completion:
    """Puts our prefill before the reply, unless that is truncated or is a whole sentence."""
    line, newline, _ = reply.text.partition("\n")
    is_whole = reply.finish == "stop" or newline
    is_sentence = line[:1].isupper() and len(line.split()) > 4
    if is_whole and not is_sentence and not answers.states_answer(reply.text):
        return Completion(f"{ANSWER} {line}")
    return reply


def usual_steps(config: StepConfig) -> int:
    return min(config.most_steps, 4)


def _usual_calls(config: GraphMindConfig) -> int:
    reads = bool(config.domain and config.domain.read)
    return reads + (0 if config.step_function else usual_steps(config))


GRAPHMIND = MethodSpec(graphmind, GraphMindConfig, _usual_calls, True)
GRAPHMIND_MEAN = MethodSpec(graphmind_mean, MeanConfig, usual_steps, True)

"""Ours: GraphMind's loop where a step's premises are chosen, and a theorem may not apply.

Each try hands one theorem and its few facts to the LLM, or to a function in its place. A try that
yields nothing new adds no fact, and no try is ever repeated.

The search is best-first. A sound step can still lead nowhere, and a selector that has seen only
finished proofs will not use its facts again. So the selector reads one branch, the steps that led
to a state, and the candidates of earlier states stay open. A step that one branch has tried is
reused by the others, with no new call.
"""

import heapq
import itertools
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from graphmind_jax import answers
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.graph import NO_THEOREM, ReasoningGraph, Theorem
from graphmind_jax.core.machine import Plan, ask
from graphmind_jax.core.problem import Problem
from graphmind_jax.core.requests import Chat, Move, Ranking
from graphmind_jax.methods import step_prompts, steps
from graphmind_jax.methods.graphmind_config import SHOWN, GraphMindConfig, select
from graphmind_jax.methods.tally import fallback

# Both were chosen on validation problems, and multiply a candidate's chance.
_DEEPER = 1.4  # For each step of its branch.
_SAME_FACTS = 0.05  # For each other theorem that was tried on its facts.
_STATES_PER_TRY = 3  # Steps that are known cost no try, so the states need a limit of their own.
_REFUSAL = re.compile(
    r"^\W*(?:none|n/a)\W*$|\b(?:does not|doesn't|cannot|can't) (?:apply|be applied)\b"
    r"|\bnot applicable\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Proof:
    """The graph of all branches, and every try that was made on the way."""

    graph: ReasoningGraph
    # By the facts' texts and the theorem, each try's conclusion. It is empty if there was none.
    tries: Mapping[frozenset[str], Mapping[Theorem, str]] = field(default_factory=dict)
    shown: tuple[dict[str, Any], ...] = ()  # Each step, as a trace shows it.
    rejected: tuple[dict[str, Any], ...] = ()
    ending: str = ""  # The last reply, if it states an answer.
    is_stopped: bool = False  # By the selector.

    def describe(self) -> dict[str, Any]:
        stopped = {"stopped_by_selector": True} if self.is_stopped else {}
        drawn = {"steps": list(self.shown), "rejected": list(self.rejected)}
        return {"conditions": list(self.graph.conditions), **drawn, **stopped}


class _Candidate(NamedTuple):
    branch: ReasoningGraph
    ranking: Ranking
    move: Move

    @property
    def facts(self) -> tuple[str, ...]:
        known = self.branch.facts
        return tuple(known[use] for use in self.move.uses)

    @property
    def edges(self) -> tuple[int, ...] | None:
        """None where the selector chose no facts, and the step was given all of them."""
        return self.move.uses if self.ranking.moves is not None or self.ranking.support else None

    def cost(self, proof: Proof) -> float:
        """Minus the logarithm of its weight. Tries only ever raise it."""
        others = proof.tries.get(frozenset(self.facts), {}) if self.ranking.moves else {}
        doubts = 0 if self.move.theorem in others else len(others)
        weight = len(self.branch.steps) * math.log(_DEEPER) + doubts * math.log(_SAME_FACTS)
        return -math.log(self.move.chance + 1e-30) - weight


def prove(config: GraphMindConfig, problem: Problem) -> Plan[Proof]:
    """It ends at an answer, at the selector's stop, or when the tries are spent."""
    branch = config.start(problem)
    proof, order, visited = Proof(branch), itertools.count(), {_open_facts(branch)}
    waiting: list[tuple[float, int, _Candidate]] = []
    ranking = yield from select(config, branch, config.most_steps)
    fresh = list(_candidates(branch, ranking))
    while fresh or waiting:
        for each in fresh:
            heapq.heappush(waiting, (each.cost(proof), next(order), each))
        (cost, _, best), fresh = heapq.heappop(waiting), []
        if best.cost(proof) > cost:
            fresh = [best]
            continue
        facts, theorem = frozenset(best.facts), best.move.theorem
        if theorem not in proof.tries.get(facts, {}):
            if len(proof.shown) + len(proof.rejected) >= config.most_steps:
                break
            if not config.step and best.move.chance < (config.theorem_confidence or 0):
                yield from fallback("selector_unsure")
                return proof
            proof = yield from _try(config, problem, proof, best)
        if proof.ending and config.step:
            return proof
        conclusion = proof.tries[facts][theorem]
        if not proof.ending and (not conclusion or conclusion in best.branch.facts):
            continue
        branch = config.expand(best.branch, theorem.id, conclusion, best.edges)
        state = _open_facts(branch)
        if not proof.ending and state in visited:
            continue
        visited.add(state)
        if not proof.ending and len(visited) > _STATES_PER_TRY * config.most_steps:
            break
        ranking = yield from select(config, branch, config.most_steps)
        proof = proof if config.step else (yield from _checked(config, proof, ranking))
        if proof.ending or proof.is_stopped:
            return proof
        fresh = list(_candidates(branch, ranking))
    else:
        yield from fallback("no_candidate_left")
        return proof
    yield from fallback("step_limit")
    return proof


def _candidates(branch: ReasoningGraph, ranking: Ranking) -> Iterator[_Candidate]:
    """A selector that ranks only theorems gives each its likely facts, or else all of them."""
    moves = ranking.moves
    if moves is None:
        goal = len(branch.conditions) - 1
        every = tuple(fact for fact in range(len(branch.facts)) if fact != goal)
        uses = tuple(dict.fromkeys(each.fact for each in ranking.support)) or every
        moves = tuple(Move(theorem, uses, 1.0) for theorem in ranking.theorems)
    return (_Candidate(branch, ranking, move) for move in moves)


def _open_facts(branch: ReasoningGraph) -> frozenset[str]:
    """Branches that leave the same facts unused are one state, in whatever order they grew."""
    used = branch.used
    return frozenset(text for fact, text in enumerate(branch.facts) if fact not in used)


def _try(config: GraphMindConfig, problem: Problem, proof: Proof, best: _Candidate) -> Plan[Proof]:
    """Conclusion generation and graph expansion (eqs. 9 to 11)."""
    graph, theorem, facts = proof.graph, best.move.theorem, frozenset(best.facts)
    text, said = yield from _conclude(config, problem, theorem, best.facts)
    ending = text if answers.states_answer(text) else ""
    known = {_plain(fact): fact for fact in graph.facts}
    conclusion = answers.split_answer(text)[0].strip() or text
    conclusion = conclusion and known.get(_plain(conclusion), conclusion)
    tries = {**proof.tries, facts: {**proof.tries.get(facts, {}), theorem: conclusion}}
    proof = replace(proof, tries=tries, ending=ending)
    # A branch has the whole graph's conditions, and some of its conclusions.
    uses = tuple(
        use if use < len(graph.conditions) else graph.facts.index(fact)
        for use, fact in zip(best.move.uses, best.facts, strict=True)
    )
    if not ending and (not conclusion or conclusion in graph.facts):
        tried: dict[str, Any] = {
            "theorem": theorem.id,
            "statement": theorem.statement,
            "uses": list(uses),
        }
        tried |= {"before": len(graph.steps), **said}
        return replace(proof, rejected=(*proof.rejected, tried))
    grown = config.expand(graph, theorem.id, conclusion, None if best.edges is None else uses)
    listed = replace(_listing(best.ranking), confidence=best.move.chance)
    shown = steps.describe(grown.steps[-1], theorem, listed) | said
    return replace(proof, graph=grown, shown=(*proof.shown, shown))


def _conclude(
    config: GraphMindConfig, problem: Problem, theorem: Theorem, facts: tuple[str, ...]
) -> Plan[tuple[str, dict[str, str]]]:
    """The step's text, which is empty if the theorem does not apply; and who said what."""
    if function := config.step_function:
        text = function(problem, theorem, facts)
        if not isinstance(text, str | None):
            raise GraphMindError(
                f"--step={config.step} must return text or None, not {type(text).__name__}"
            )
        return (text or "").strip(), {"by": "function"}
    prompt = step_prompts.with_premises(problem, config.shots, facts, theorem.statement)
    reply = yield from ask(Chat("conclude", prompt, 200, stop=("\nQuestion:",)))
    needs, marked, drawn = reply.text.partition(step_prompts.THEN)
    if not marked and needs.lstrip().startswith("If:"):  # What the step needs is no conclusion.
        needs = needs.lstrip().partition("\n")[2]
    text, more = steps.first_step(drawn if marked else needs, problem.kind)
    if reply.finish == "length" and not more:
        yield from fallback("step_truncated")
    if config.recompute:
        text = yield from steps.recomputed(text, facts)
    is_usable = reply.finish == "stop" or (reply.finish == "length" and more)
    said = {"by": "llm", "prompt": prompt[-1].content, "reply": reply.text}
    return text if is_usable and not _REFUSAL.search(text) else "", said


def _checked(config: GraphMindConfig, proof: Proof, ranking: Ranking) -> Plan[Proof]:
    """Only the selector can tell whether the proof is done: the LLM sees just one step's facts."""
    if ranking.stop is None or not proof.graph.steps:
        return proof
    if proof.ending and 1 - ranking.stop > config.stop_confidence:
        yield from fallback("early_answer")
        return replace(proof, ending="")
    return replace(proof, is_stopped=not proof.ending and ranking.stop > config.stop_confidence)


def _listing(ranking: Ranking) -> Ranking:
    """With the theorems of its moves as the candidates that a trace lists."""
    if ranking.moves is None:
        return ranking
    moves = [move for move in ranking.moves[:SHOWN] if move.theorem != NO_THEOREM]
    return Ranking(tuple(m.theorem for m in moves), tuple(round(m.chance, 4) for m in moves))


def _plain(text: str) -> str:
    return " ".join(text.split()).rstrip(".")

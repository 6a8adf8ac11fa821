"""Runs a method against a scripted model, with no driver."""

from dataclasses import dataclass, replace

from graphmind_jax.core.graph import Theorem
from graphmind_jax.core.problem import Problem
from graphmind_jax.core.requests import (
    Assess,
    Chat,
    Completion,
    ProgramRun,
    Ranking,
    Select,
    Verdict,
    Verdicts,
)
from graphmind_jax.methods import registry
from graphmind_jax.methods.retrieval import RetrievalConfig

SHOP = Problem("shop", "Li buys 6 pens at $3 each. He pays $50. How much change does he get?")
THEOREMS = tuple(Theorem(f"t{n}", f"Theorem {n}.", "*") for n in range(6))


@dataclass
class Run:
    result: object
    batches: list

    @property
    def requests(self):
        return [request for batch in self.batches for request in batch]

    def chats(self, stage=None):
        chats = (r for r in self.requests if isinstance(r, Chat) and stage in (None, r.stage))
        return [single for chat in chats for single in chat.singles]


def build(name, **settings):
    spec = registry.find(name) if isinstance(name, str) else name
    return registry.build(spec, spec.config(**settings), RetrievalConfig())


def respond(request, model, solver=None, stops=()):
    if isinstance(request, Chat):
        replies = map(model, request.singles)
        first, *others = (Completion(r) if isinstance(r, str) else r for r in replies)
        return replace(first, others=tuple(others))
    if isinstance(request, Select):
        top = THEOREMS[: request.top_k]
        stop = stops[len(request.graph.steps)] if stops else None
        return Ranking(top, tuple(1 - n / 10 for n in range(len(top))), stop)
    if isinstance(request, Assess):  # The solver, if any, scores each text.
        scores = [solver(text) if solver and text else None for text in request.solutions]
        return Verdicts(tuple(Verdict(score, 1.0 if score is None else score) for score in scores))
    return solver(request) if solver else ProgramRun(error="syntax error")


def drive(method, item, model, solver=None, stops=()):
    state, batches = method.init(item), []
    while requests := method.requests(state):
        batches.append(requests)
        assert len(batches) < 500, "the method does not end"
        state = method.update(state, [respond(each, model, solver, stops) for each in requests])
    return Run(method.result(state), batches)


def run(name, model, problem=SHOP, solver=None, stops=(), **settings):
    return drive(build(name, **settings), problem, model, solver, stops)


def script(**stages):
    """A model that gives each stage's replies in turn, repeating the last."""
    queues = {stage: [r] if isinstance(r, str) else list(r) for stage, r in stages.items()}

    def model(chat):
        queue = queues[chat.stage]
        return queue.pop(0) if len(queue) > 1 else queue[0]

    return model


def last_message(chat):
    return chat.messages[-1].content

"""What every method that asks a model promises, whatever the model says."""

import copy
import dataclasses
import json
import random

import pytest

from graphmind_jax.core.problem import AnswerKind, Outcome, Problem
from graphmind_jax.core.requests import Completion
from graphmind_jax.llm import wire
from graphmind_jax.llm.calls import cache_key
from graphmind_jax.llm.config import ModelConfig
from graphmind_jax.methods import registry
from tests.methods.harness import SHOP, build, respond, run

FRAGMENTS = [
    *("The answer is 32.", "6 * 3 = 19", "1 / 0 = 2", "9^9^9 = 1", "Yes", "(B)", "\n", "```", "}"),
    *('{"score": 99}', '{"parts": [{"question": 1, "answer": [], "needs": [[]]}]}', "[" * 600),
    *('{"resolutions": [null, {"solution": 3}], "conditions": 4}', '{"best": 2}', '{"exact": tru'),
    *(
        "% test: always",
        "\\boxed{",
        "9" * 5000,
        "\x00\ud800",
        "The answer is",
        "Step:",
        "٣ + ٣ = ٧",
    ),
]


def garbage(seed):
    def model(chat):
        rng = random.Random(ascii((seed, chat)))
        text = rng.choice(["", " ", "\n"]).join(rng.choices(FRAGMENTS, k=rng.randint(0, 3)))
        return Completion(text, rng.choice(["stop", "stop", "stop", "length", "refused"]))

    return model


def plausible(chat):
    if chat.schema:
        return '{"best": 1, "score": 5, "exact": true, "parts": [{"question": "q", "answer": 1}]}'
    return "6 * 3 = 18. The answer is 18."


SILENT = {
    "empty": (Completion(""), Outcome.NO_ANSWER),
    "truncated": (Completion("First, 6 * 3 = 18 and then 5", "length"), Outcome.TRUNCATED),
    "refused": (Completion("", "refused"), Outcome.REFUSED),
    "overflow": (Completion("", "overflow"), Outcome.TRUNCATED),
}

pytestmark = pytest.mark.parametrize("name", [n for n in registry.NAMES if n != "selector_only"])


@pytest.mark.parametrize("kind", SILENT)
def test_useless_replies_end_without_an_answer_and_are_counted(name, kind):
    reply, outcome = SILENT[kind]
    result = run(name, lambda chat: reply).result
    assert (result.answer, result.outcome, result.paths) == (None, outcome, 0)
    assert result.fallbacks


@pytest.mark.parametrize("kind", AnswerKind)
def test_it_ends_on_garbage_for_every_kind_of_answer(name, kind):
    lettered = kind in (AnswerKind.CHOICE, AnswerKind.LABEL, AnswerKind.LABEL_SET)
    problem = dataclasses.replace(SHOP, kind=kind, choices=("Yes", "No") if lettered else ())
    result = run(name, garbage(kind), problem, shots=len(kind) % 2).result
    assert (result.answer is None) == (result.outcome is not Outcome.ANSWERED)
    assert json.dumps(result.details)


@pytest.mark.parametrize("model", [plausible, garbage(0)], ids=["plausible", "garbage"])
def test_update_changes_no_state_and_replays_identically(name, model):
    method = build(name)
    state = method.init(SHOP)
    while requests := method.requests(state):
        replies = [respond(request, model) for request in requests]
        before = copy.deepcopy(state)
        after = method.update(state, replies)
        assert state == before
        assert method.update(before, replies) == after
        state = after
    assert method.result(state) == run(name, model).result


@pytest.mark.parametrize("model", [plausible, lambda chat: ""], ids=["plausible", "empty"])
def test_repeated_samples_have_their_own_seeds_and_cache_keys(name, model):
    config = ModelConfig()
    sampled = [chat for chat in run(name, model).chats() if chat.temperature > 0]
    keys = {cache_key("endpoint", "model", chat, config) for chat in sampled}
    seeds = {wire.request_body(chat, "model", config, "max_tokens")["seed"] for chat in sampled}
    assert len(keys) == len(seeds) == len(sampled)


def test_every_first_prompt_holds_the_whole_problem(name):
    problem = Problem(
        "p", "Which one?", AnswerKind.CHOICE, ("A premise.",), ("Up", "Down"), "A rule."
    )
    messages = run(name, plausible, problem).chats()[0].messages
    first = [message.content for message in messages if message.role == "user"][-1]
    assert all(part in first for part in ("Which one?", "A premise.", "(B) Down", "A rule."))

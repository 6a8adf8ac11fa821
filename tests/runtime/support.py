import json
import re
import time
from dataclasses import dataclass

from graphmind_jax.core.config import Config, option
from graphmind_jax.core.machine import ask, from_plan
from graphmind_jax.core.problem import Outcome, Result
from graphmind_jax.core.requests import Chat, Message
from graphmind_jax.methods.spec import MethodSpec
from graphmind_jax.methods.tally import count_path, fallback
from graphmind_jax.runtime.driver import open_driver


def chat(text, **settings):
    return Chat("stage", (Message("user", text),), **settings)


ASK = from_plan(ask)  # Its item is a request, and its value the reply.


def replies(config, *requests):
    with open_driver(config) as driver:
        return [finished.value for finished in driver.run(ASK, requests)]


def write_problems(path, numbers):
    rows = (
        {"id": f"p{n}", "question": f"What is {n} plus 1000?", "answer": n + 1000} for n in numbers
    )
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def number_in(body):
    """Which of `write_problems`' sums a request is about."""
    found = re.findall(r"What is (\d+) plus 1000", json.dumps(body["messages"]))
    return int(found[-1]) if found else 0


def solver(body):
    """Wrong about every fourth sum."""
    number = number_in(body)
    return f"The answer is {number + 1000 + (number % 4 == 3)}."


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


@dataclass(frozen=True)
class TutoredConfig(Config):
    """A method from another package."""

    greeting: str = option("Hello.", "Opens each prompt.")
    studied: tuple[str, ...] = ()


def _study(config, examples):
    yield tuple(chat(example.problem.question) for example in examples)
    yield from count_path()
    yield from fallback("skimmed")
    return TutoredConfig(config.greeting, tuple(example.problem.id for example in examples))


def _tutored(config, problem):
    reply = yield from ask(chat(f"{config.greeting} {problem.question}"))
    answer = reply.text.split()[-1].rstrip(".")
    return Result(answer, Outcome.ANSWERED, 1, details={"studied": config.studied})


TUTORED = MethodSpec(_tutored, TutoredConfig, setup=_study, setup_calls=lambda config, n: n)

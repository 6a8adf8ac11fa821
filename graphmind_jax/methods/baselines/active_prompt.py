"""Active-Prompt (Diao et al. 2024): the training questions the model is least sure of teach it."""

import hashlib
import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from graphmind_jax import answers
from graphmind_jax.core.config import option
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.machine import Plan, together
from graphmind_jax.core.problem import Example, Problem, Result
from graphmind_jax.core.requests import Chat
from graphmind_jax.data.solutions import gold_lines
from graphmind_jax.methods.baselines.cot import chains
from graphmind_jax.methods.calls import Attempt, attempt, conclude, solution_tokens
from graphmind_jax.methods.exemplars import Exemplar
from graphmind_jax.methods.prompting import PromptConfig, solution_prompt
from graphmind_jax.methods.retrieval import RetrievalConfig, retrieve
from graphmind_jax.methods.spec import MethodSpec
from graphmind_jax.methods.tally import fallback, tallied


@dataclass(frozen=True)
class ActivePromptConfig(PromptConfig, RetrievalConfig):
    """Method active_prompt, which picks --shots exemplars:"""

    active_pool: int = option(1000, "The most training questions to rank.", minimum=1)
    active_samples: int = option(10, "Answers sampled for each of them (k).", minimum=2)
    exemplars: tuple[Exemplar, ...] = ()  # Filled by `select_exemplars`.


def select_exemplars(
    config: ActivePromptConfig, training: Sequence[Example]
) -> Plan[ActivePromptConfig]:
    """Ranks a pool of training questions by uncertainty, and keeps the top ones."""
    solved = [example for example in training if example.gold is not None]
    if not solved:
        raise GraphMindError("active_prompt needs training problems with answers: see --train_data")
    # Ordering by hash draws the same pool whatever the order of the file.
    pool = sorted(solved, key=lambda e: hashlib.sha256(ascii(e.problem.question).encode()).digest())
    probed = yield from tallied(together(_probe(config, e) for e in pool[: config.active_pool]))
    ranked = sorted(probed.value, key=lambda pair: pair[0], reverse=True)
    return replace(config, exemplars=tuple(exemplar for _, exemplar in ranked[: config.shots]))


def active_prompt(config: ActivePromptConfig, problem: Problem) -> Plan[Result]:
    if not config.exemplars:
        yield from fallback("no_selected_exemplars")
    messages = solution_prompt(config, problem, exemplars=config.exemplars)
    solution = yield from attempt(problem, Chat("solve", messages, solution_tokens(problem)))
    return conclude(solution, exemplars=[each.problem.id for each in config.exemplars])


def uncertainty(votes: Sequence[str | None]) -> tuple[int, float]:
    """Distinct answers, then entropy, which among yes/no questions favours a narrow margin."""
    shares = [count / len(votes) for count in Counter(votes).values()]
    return len(shares), -sum(share * math.log(share) for share in sorted(shares))


def _probe(
    config: ActivePromptConfig, example: Example
) -> Plan[tuple[tuple[int, float], Exemplar]]:
    problem = yield from retrieve(config, example.problem)
    tries = yield from chains(config, problem, config.active_samples)
    exemplar = Exemplar(problem, _rationale(example, tries), answers.gold_text(example))
    return uncertainty(answers.sides([each.answer for each in tries], problem)), exemplar


def _rationale(example: Example, tries: Sequence[Attempt]) -> tuple[str, ...]:
    """The published solution stands in for an annotator's; failing that, a correct sample."""
    correct = (each.text for each in tries if answers.is_correct(each.answer, example))
    # Shown a bare program, a model writes one too, and guesses its result.
    steps = gold_lines("finqa", example) if example.program else ()
    worked = "\n".join(step.text for step in steps)
    text = re.sub(r"<<[^<>]*>>", "", example.solution or worked or next(correct, ""))
    closing = ("####", "The answer is")
    return tuple(line for line in text.splitlines() if line and not line.startswith(closing))


ACTIVE_PROMPT = MethodSpec(
    active_prompt,
    ActivePromptConfig,
    setup=select_exemplars,
    setup_calls=lambda config, examples: min(examples, config.active_pool) * config.active_samples,
)

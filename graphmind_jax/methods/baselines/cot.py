"""Chain of thought: plain, self-consistent, and with a calculator."""

from dataclasses import dataclass, replace

from graphmind_jax import answers
from graphmind_jax.core.config import option
from graphmind_jax.core.machine import Plan, ask, together
from graphmind_jax.core.problem import Problem, Result
from graphmind_jax.core.requests import Chat, Completion, Message
from graphmind_jax.exact.arithmetic import plain_arithmetic
from graphmind_jax.methods import exactness
from graphmind_jax.methods.calls import (
    SAMPLING,
    Attempt,
    attempt,
    attempts,
    conclude,
    read_path,
    solution_tokens,
)
from graphmind_jax.methods.prompting import (
    PromptConfig,
    answer_form,
    dialogue,
    follow_up,
    render,
    solution_prompt,
)
from graphmind_jax.methods.spec import MethodSpec
from graphmind_jax.methods.tally import fallback


@dataclass(frozen=True)
class SelfConsistencyConfig(PromptConfig):
    """Method cot_sc:"""

    samples: int = option(5, "The number of sampled solutions that vote.", minimum=1)


@dataclass(frozen=True)
class CalculatorConfig(PromptConfig):
    """Method cot_calc:"""

    max_repairs: int = option(8, "The most calculations corrected in one solution.", minimum=0)


def chain(
    config: PromptConfig, problem: Problem, temperature: float = 0.0, sample: int = 0
) -> Plan[Attempt]:
    """One chain: a few-shot call (Wei et al.) or, with no shots, two calls (Kojima et al.)."""
    limit = solution_tokens(problem)
    if config.shots:
        chat = Chat("solve", solution_prompt(config, problem), limit, temperature, sample=sample)
        return (yield from attempt(problem, chat))
    messages = dialogue("Reason step by step.", (), render(problem))
    reasoning = yield from ask(Chat("reason", messages, limit, temperature, sample=sample))
    if reasoning.finish != "stop":
        yield from fallback("reasoning_unfinished")
    messages = follow_up(messages, reasoning.text, f"Now write only {answer_form(problem)}.")
    final = yield from attempt(problem, Chat("answer", messages, 48, sample=sample))
    return replace(final, text=f"{reasoning.text.strip()}\n{final.text}")


def chains(
    config: PromptConfig, problem: Problem, count: int, first: int = 0
) -> Plan[tuple[Attempt, ...]]:
    """Sampled chains, numbered from `first`. Few-shot ones share one reading of the prompt."""
    if not config.shots:
        numbers = range(first, first + count)
        return (yield from together(chain(config, problem, SAMPLING, n) for n in numbers))
    messages = solution_prompt(config, problem)
    chat = Chat("solve", messages, solution_tokens(problem), SAMPLING, sample=first, n=count)
    return (yield from attempts(problem, chat))


def cot(config: PromptConfig, problem: Problem) -> Plan[Result]:
    return conclude((yield from chain(config, problem)))


def cot_sc(config: SelfConsistencyConfig, problem: Problem) -> Plan[Result]:
    drawn = yield from chains(config, problem, config.samples)
    votes = [each.answer for each in drawn]
    winner = answers.vote(votes, problem)
    agreeing = (each for each in drawn if each.answer == winner)
    return conclude(next(agreeing, drawn[0]), votes=votes, samples=[each.text for each in drawn])


def cot_calc(config: CalculatorConfig, problem: Problem) -> Plan[Result]:
    """CoT with a calculator. While its arithmetic holds it is `cot` exactly."""
    first, prompt = (yield from chain(config, problem)), solution_prompt(config, problem)
    solution, repairs = yield from calculated(problem, prompt, first, config.max_repairs)
    return conclude(solution, repairs=repairs)


def calculated(
    problem: Problem,
    prompt: tuple[Message, ...],
    solution: Attempt,
    max_repairs: int = CalculatorConfig.max_repairs,
) -> Plan[tuple[Attempt, int]]:
    """Cuts the solution at its first wrong calculation, corrects that, and has the model go on.

    Returns the last solution, and the number of corrections.
    """
    asked, begun = (
        (prompt[:-1], prompt[-1].content) if prompt[-1].role == "assistant" else (prompt, "")
    )
    kept: list[str] = []
    for repairs in range(max_repairs + 1):
        lines = plain_arithmetic(solution.text).splitlines()
        if (wrong := exactness.first_wrong(lines)) is None:
            break
        if repairs == max_repairs:
            yield from fallback("repair_limit")
            break
        context = " ".join([render(problem), begun, *kept, *lines[:wrong]])
        kept += [*lines[:wrong], exactness.repair(lines[wrong], context)]
        rest = "\n".join(lines[wrong + 1 :])
        if answers.states_answer(kept[-1]) and not answers.states_answer(rest):  # It is the end.
            solution = yield from read_path(problem, Completion(kept.pop()))
            continue
        messages = (*asked, Message("assistant", begun + "\n".join(kept) + "\n"))
        solution = yield from attempt(problem, Chat("continue", messages, solution_tokens(problem)))
    return replace(solution, text="\n".join([*kept, solution.text])), repairs


def _calls(config: PromptConfig) -> int:
    return 1 if config.shots else 2


COT = MethodSpec(cot, PromptConfig, _calls)
COT_SC = MethodSpec(cot_sc, SelfConsistencyConfig, lambda config: config.samples * _calls(config))
COT_CALC = MethodSpec(cot_calc, CalculatorConfig, _calls)

"""Syzygy of Thoughts, Algorithm 1, as a pipeline of named stages.

Each stage maps a `Resolution` to the next. To replace one, pass `sot` other stages:
`functools.partial(sot, stages=STAGES | {"minimality": mine})`.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from graphmind_jax.core.config import option
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.graph import split_sentences
from graphmind_jax.core.machine import Plan, together
from graphmind_jax.core.problem import Problem, Result
from graphmind_jax.core.requests import Chat, Completion
from graphmind_jax.methods import structured
from graphmind_jax.methods.assessing import Judged, JudgedConfig, assess
from graphmind_jax.methods.calls import SAMPLING, Attempt, ask_until, attempt, conclude
from graphmind_jax.methods.prompting import (
    PromptConfig,
    dialogue,
    numbered,
    render,
    review_prompt,
    solution_prompt,
)
from graphmind_jax.methods.spec import MethodSpec
from graphmind_jax.methods.tally import fallback

BETTI, MAPPINGS = 7, 3  # The paper's settings.
_OPTIONAL = ("freeness", "exactness", "scoring", "minimality")
_STRATEGIES = (
    "using the conditions that help",
    "starting from the given facts and checking each condition",
    "in as few steps as you can",
    "naming the unknowns and relating them",
    "splitting the problem into parts",
)
_FREENESS = (
    "Do not solve the problem. Each turn, state one new auxiliary condition in one short "
    "sentence: a given fact, a hidden constraint, a relation, or an intermediate result."
)
_FREENESS_DEMO = (
    "Mira buys 4 notebooks at $3 each and a pen for $5. She pays with $20. "
    "How much change does she get?",
    (
        "Each notebook costs 3 dollars.",
        "The notebooks cost 4 * 3 = 12 dollars.",
        "The pen adds 5 dollars to the cost.",
        "The total cost is the cost of the notebooks plus the cost of the pen.",
        "The change is the money paid minus the total cost.",
    ),
)


@dataclass(frozen=True)
class SyzygyConfig(PromptConfig):
    """Methods sot and sot_single:"""

    betti: str | int = option(
        str(BETTI), "Auxiliary conditions (β), or auto. graphmind_sot takes 2."
    )
    mappings: str | int = option(str(MAPPINGS), "Candidate resolutions (μ), or auto.")

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, least in (("betti", 0), ("mappings", 1)):
            value = str(getattr(self, name))
            if value != "auto" and not (value.isdecimal() and least <= int(value) <= 100):
                raise GraphMindError(f"--{name} must be auto or {least} to 100, not {value!r}")


@dataclass(frozen=True)
class SotConfig(JudgedConfig, SyzygyConfig):
    """Method sot:"""

    skip_stages: tuple[str, ...] = option((), f"Stages to ablate, of {', '.join(_OPTIONAL)}.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if unknown := set(self.skip_stages) - set(_OPTIONAL):
            raise GraphMindError(
                f"--skip_stages takes {', '.join(_OPTIONAL)}, not {min(unknown)!r}"
            )


@dataclass(frozen=True)
class Candidate:
    solution: Attempt
    exact: bool | None = None  # None until checked, or where the check was unreadable.
    score: int | None = None  # φ, from 0 to 9: lower is better.


@dataclass(frozen=True)
class Resolution:
    """All that the stages have found out about a problem, the paper's module M."""

    problem: Problem
    betti: int = BETTI
    mappings: int = MAPPINGS
    conditions: tuple[str, ...] = ()
    candidates: tuple[Candidate, ...] = ()
    chosen: int | None = None
    final: Attempt = Attempt()  # noqa: RUF009 - frozen
    judged: Judged | None = None  # Where our judge checked exactness.


Stage = Callable[[SyzygyConfig, Resolution], Plan[Resolution]]


def analyse(config: SyzygyConfig, state: Resolution) -> Plan[Resolution]:
    """Line 3: fixes β and μ, asking the model for those that are `auto`."""
    given = {"betti": config.betti, "mappings": config.mappings}
    fixed: dict[str, Any] = {key: int(value) for key, value in given.items() if value != "auto"}
    if len(fixed) == len(given):
        return replace(state, **fixed)
    ranges = {"conditions": range(1, 11), "approaches": range(1, len(_STRATEGIES) + 1)}

    def parse(text: str) -> tuple[int, int] | None:
        betti, mappings = (
            structured.parse_integer(text, k, allowed) for k, allowed in ranges.items()
        )
        return (betti, mappings) if betti and mappings else None

    system = (
        'Judge how hard the problem is. In JSON, give "conditions": how many facts and '
        'intermediate results it needs (1 to 10), and "approaches": how many ways of solving '
        "it are worth trying (1 to 5)."
    )
    schema = structured.object_schema(
        **{k: structured.integer_schema(r) for k, r in ranges.items()}
    )
    messages = dialogue(system, (), render(state.problem))
    estimate = yield from structured.judge(config, "analyse", messages, schema, parse)
    betti, mappings = estimate or (BETTI, MAPPINGS)
    return replace(replace(state, betti=betti, mappings=mappings), **fixed)


def freeness(config: SyzygyConfig, state: Resolution) -> Plan[Resolution]:
    """Lines 5 to 8: β auxiliary conditions, each conditioned on those before it."""
    conditions: tuple[str, ...] = ()
    for number in range(state.betti):
        condition = yield from _next_condition(config, state.problem, conditions, number)
        conditions += (condition,) if condition else ()
    return replace(state, conditions=conditions)


def mapping(config: SyzygyConfig, state: Resolution) -> Plan[Resolution]:
    """Lines 10 to 13: μ resolutions, each with its own strategy and sample, requested together."""
    known = f"Conditions:\n{numbered(state.conditions)}\n\n" if state.conditions else ""

    def resolve(k: int) -> Plan[Attempt]:
        task = f"Write a whole solution, one step a line, {_STRATEGIES[k % len(_STRATEGIES)]}."
        messages = solution_prompt(config, state.problem, known + task)
        return attempt(
            state.problem, Chat("resolve", messages, 400, SAMPLING if k else 0.0, sample=k)
        )

    solutions = yield from together(map(resolve, range(state.mappings)))
    for _ in range(len(solutions) - len({solution.text for solution in solutions})):
        yield from fallback("duplicate_resolution")
    return replace(state, candidates=tuple(map(Candidate, solutions)))


def exactness(config: SyzygyConfig, state: Resolution) -> Plan[Resolution]:
    """Section 3.2.1: asks of each resolution whether its steps close without a gap."""
    if isinstance(config, JudgedConfig) and config.judge:
        judged = yield from assess(state.problem, [each.solution for each in state.candidates])
        if judged.is_readable:
            marked = (replace(c, exact=judged.is_exact(k)) for k, c in enumerate(state.candidates))
            return replace(state, candidates=tuple(marked), judged=judged)
        yield from fallback("judge_cannot_read")
    question = (
        "Does every step follow from the problem or from earlier steps, with no gap and no "
        'mistake? Give true or false as "exact".'
    )

    def check(k: int, candidate: Candidate) -> Plan[Candidate]:
        if candidate.solution.answer is None:
            return replace(candidate, exact=False)
        exact = yield from structured.judge(
            config,
            "exactness",
            review_prompt(state.problem, f"Solution:\n{candidate.solution.text}", question),
            structured.object_schema(exact={"type": "boolean"}),
            lambda text: structured.parse_verdict(text, "exact"),
            sample=k,
        )
        return replace(candidate, exact=exact)

    checked = yield from together(check(k, each) for k, each in enumerate(state.candidates))
    return replace(state, candidates=checked)


def scoring(config: SyzygyConfig, state: Resolution) -> Plan[Resolution]:
    """The scoring function φ of line 15."""

    def score(k: int, candidate: Candidate) -> Plan[Candidate]:
        if candidate.solution.answer is None:
            return candidate
        criterion = "being correct and having no needless step"
        text = candidate.solution.text
        rating = yield from structured.rate(config, state.problem, text, criterion, sample=k)
        return replace(candidate, score=None if rating is None else 10 - rating)

    scored = yield from together(score(k, each) for k, each in enumerate(state.candidates))
    yield from structured.note_tie(state.problem, [(c.solution.answer, c.score) for c in scored])
    return replace(state, candidates=scored)


def minimality(config: SyzygyConfig, state: Resolution) -> Plan[Resolution]:
    """Lines 15 and 16: the valid resolution with the least φ, then with the fewest steps."""

    def footprint(k: int) -> tuple[int, int]:
        candidate = state.candidates[k]
        steps = sum(1 for line in candidate.solution.text.splitlines() if line.strip())
        return (10 if candidate.score is None else candidate.score), steps

    valid = yield from eligible(state.candidates)
    return replace(state, chosen=min(valid, key=footprint, default=0))


def extraction(config: SyzygyConfig, state: Resolution) -> Plan[Resolution]:
    """Line 17: the chosen resolution's answer. Without minimality, the first valid one's."""
    if (chosen := state.chosen) is None:
        chosen = min((yield from eligible(state.candidates)), default=0)
    return replace(state, chosen=chosen, final=state.candidates[chosen].solution)


STAGES: dict[str, Stage] = {
    stage.__name__: stage
    for stage in (analyse, freeness, mapping, exactness, scoring, minimality, extraction)
}


def sot(config: SotConfig, problem: Problem, stages: Mapping[str, Stage] = STAGES) -> Plan[Result]:
    state = Resolution(problem)
    for name, stage in stages.items():
        if name not in config.skip_stages:
            state = yield from stage(config, state)
    judged = {"judged": state.judged.describe(state.chosen)} if state.judged else {}
    return conclude(state.final, sot=describe(state), **judged)


def describe(state: Resolution) -> dict[str, Any]:
    """The resolution as a trace shows it."""
    return {
        "betti": state.betti,
        "mappings": state.mappings,
        "conditions": list(state.conditions),
        "candidates": [
            {
                "text": c.solution.text,
                "answer": c.solution.answer,
                "exact": c.exact,
                "score": c.score,
            }
            for c in state.candidates
        ],
        "chosen": state.chosen,
    }


def eligible(candidates: Sequence[Candidate]) -> Plan[list[int]]:
    """The candidates that were not found inexact; failing that, those with an answer."""
    answered = [k for k, each in enumerate(candidates) if each.solution.answer is not None]
    valid = [k for k in answered if candidates[k].exact is not False]
    if not valid:
        yield from fallback("no_exact_resolution")
    return valid or answered


def _next_condition(
    config: SyzygyConfig, problem: Problem, earlier: tuple[str, ...], number: int
) -> Plan[str | None]:
    def asking(opening: str, count: int) -> list[str]:
        return [f"{opening}\nCondition 1?", *(f"Condition {n + 2}?" for n in range(count))]

    def parse(reply: Completion) -> str | None:
        text = re.sub(r"^(?:Condition \d+[:?.]|\d+[.)] |[-*] )", "", reply.text.strip())
        whole = split_sentences(text)[: None if reply.finish == "stop" else -1]
        known = {each.lower() for each in earlier}
        fresh = (each for each in whole if each.lower() not in known and each[-1] not in ":!")
        return next(fresh, None)

    question, stated = _FREENESS_DEMO
    demo = zip(asking(question, len(stated)), stated if config.shots else (), strict=False)
    asked = asking(render(problem), len(earlier))
    messages = dialogue(_FREENESS, [*demo, *zip(asked, earlier, strict=False)], asked[-1])
    chat = Chat("condition", messages, 64, stop=("\nCondition",), sample=number)
    return ask_until(chat, parse, config.reply_retries)


def usual_counts(config: SyzygyConfig) -> tuple[int, int]:
    """β and μ for an estimate, with the paper's in place of `auto`."""
    return (
        BETTI if config.betti == "auto" else int(config.betti),
        MAPPINGS if config.mappings == "auto" else int(config.mappings),
    )


SOT = MethodSpec(sot, SotConfig, lambda c: usual_counts(c)[0] + 3 * usual_counts(c)[1])

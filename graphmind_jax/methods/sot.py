"""Syzygy of Thoughts, Algorithm 1, as a pipeline of named stages.

Each stage maps a `Resolution` to the next. To replace one, pass `sot` other stages:
`functools.partial(sot, stages=STAGES | {"minimality": mine})`.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from graphmind_jax.core.config import option
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.machine import Plan
from graphmind_jax.core.problem import Problem, Result
from graphmind_jax.core.requests import Chat, Message
from graphmind_jax.methods import sot_checks, structured
from graphmind_jax.methods import sot_prompts as prompts
from graphmind_jax.methods.assessing import Judged, JudgedConfig, assess
from graphmind_jax.methods.calls import (
    SAMPLING,
    Attempt,
    ask_until,
    attempts,
    conclude,
    solution_tokens,
)
from graphmind_jax.methods.prompting import (
    PromptConfig,
    dialogue,
    numbered,
    render,
)
from graphmind_jax.methods.spec import MethodSpec
from graphmind_jax.methods.tally import fallback

BETTI, MAPPINGS = 7, 3  # The paper's settings.
_OPTIONAL = ("freeness", "exactness", "scoring", "minimality")
_CONDITION_TOKENS, _REVIEW_TOKENS = 64, 48  # The most for each condition, and each verdict.


@dataclass(frozen=True)
class SyzygyConfig(PromptConfig):
    """Methods sot and sot_single:"""

    betti: str | int = option(
        str(BETTI),
        "The number of helper facts (the paper's β), or auto to let the LLM choose. For "
        "graphmind_sot the default is 2.",
    )
    mappings: str | int = option(
        str(MAPPINGS),
        "The number of candidate solutions (the paper's μ), or auto to let the LLM choose.",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, least in (("betti", 0), ("mappings", 1)):
            value = str(getattr(self, name))
            if value != "auto" and not (value.isdecimal() and least <= int(value) <= 100):
                raise GraphMindError(f"--{name} must be auto or {least} to 100, not {value!r}")


@dataclass(frozen=True)
class SotConfig(JudgedConfig, SyzygyConfig):
    """Method sot:"""

    exactness: str = option(
        "llm",
        "What checks and scores the candidate solutions: llm is the paper's; vote and arithmetic "
        "are ours.",
        choices=("llm", *sot_checks.CHECKS),
    )
    conditions_at_once: bool = option(
        True, "Ours: ask for all the conditions in one call. The paper makes a call for each."
    )
    skip_stages: tuple[str, ...] = option(
        (), f"The stages to leave out, from {', '.join(_OPTIONAL)}."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if unknown := set(self.skip_stages) - set(_OPTIONAL):
            raise GraphMindError(
                f"--skip_stages takes {', '.join(_OPTIONAL)}, not {min(unknown)!r}"
            )

    def idle(self) -> dict[str, str]:
        skipped = "exactness" in self.skip_stages
        return super().idle() | ({"exactness": "with that stage skipped"} if skipped else {})


@dataclass(frozen=True)
class Candidate:
    solution: Attempt
    exact: bool | None = None  # None until checked, or where there is no answer or verdict to read.
    score: int | None = None  # φ: lower is better.

    @property
    def cost(self) -> int:
        """φ, where no score counts as the worst."""
        return 10 if self.score is None else self.score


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


Stage = Callable[[SotConfig, Resolution], Plan[Resolution]]


def analyse(config: SyzygyConfig, state: Resolution) -> Plan[Resolution]:
    """Line 3: fixes β and μ, asking the model for those that are `auto`."""
    given = {"betti": config.betti, "mappings": config.mappings}
    fixed: dict[str, Any] = {key: int(value) for key, value in given.items() if value != "auto"}
    if len(fixed) == len(given):
        return replace(state, **fixed)
    ranges = {"conditions": range(1, 11), "approaches": range(1, 6)}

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
    """Lines 5 to 8: β auxiliary conditions, each of which reads those before it."""
    if not state.betti:
        return state
    messages = prompts.for_conditions(config, state.problem, state.betti)
    at_once = config.conditions_at_once if isinstance(config, SotConfig) else True
    calls, each = (1, state.betti) if at_once else (state.betti, 1)
    found: tuple[str, ...] = ()
    for call in range(calls):
        begun = (Message("assistant", f"{numbered(found)}\n"),) if found else ()
        stop = (f"\n{len(found) + each + 1}. ", "\nThe answer is")
        chat = Chat(
            "conditions", messages + begun, _CONDITION_TOKENS * each, stop=stop, sample=call
        )
        more = (yield from ask_until(chat, prompts.read_conditions, config.reply_retries)) or ()
        found = tuple(dict.fromkeys(found + more[:each]))
    if 0 < len(found) < state.betti:
        yield from fallback("conditions_missing")
    return replace(state, conditions=found)


def mapping(config: SyzygyConfig, state: Resolution) -> Plan[Resolution]:
    """Lines 10 to 13: μ resolutions under the conditions, sampled from one prompt."""
    messages = prompts.for_resolution(config, state.problem, state.betti, state.conditions)
    temperature = SAMPLING if state.mappings > 1 else 0.0
    limit = solution_tokens(state.problem)
    chat = Chat("resolve", messages, limit, temperature, n=state.mappings)
    solutions = yield from attempts(state.problem, chat)
    for _ in range(len(solutions) - len({solution.text for solution in solutions})):
        yield from fallback("duplicate_resolution")
    return replace(state, candidates=tuple(map(Candidate, solutions)))


def exactness(config: SotConfig, state: Resolution) -> Plan[Resolution]:
    """Section 3.2.1: whether each resolution closes without a gap. The same check gives φ."""
    asked = ("exact",) if "scoring" in config.skip_stages else ("exact", "score")
    solutions = [each.solution for each in state.candidates]
    if config.judge:
        judged = yield from assess(state.problem, solutions)
        if judged.is_readable:
            return _marked(replace(state, judged=judged), sot_checks.by_judge(judged), asked)
        yield from fallback("judge_cannot_read")
    if config.exactness == "llm":
        return (yield from _review(config, state, asked))
    return _marked(state, sot_checks.CHECKS[config.exactness](state.problem, solutions), asked)


def scoring(config: SyzygyConfig, state: Resolution) -> Plan[Resolution]:
    """The scoring function φ of line 15, where the exactness check has not given it."""
    if all(each.score is None for each in state.candidates):
        state = yield from _review(config, state, ("score",))
    rivals = [(c.solution.answer, -c.cost) for c in state.candidates if c.exact is not False]
    yield from structured.note_tie(state.problem, rivals)
    return state


def minimality(config: SyzygyConfig, state: Resolution) -> Plan[Resolution]:
    """Lines 15 and 16: the valid resolution with the least φ, then with the fewest steps."""

    def footprint(k: int) -> tuple[int, int]:
        candidate = state.candidates[k]
        steps = sum(1 for line in candidate.solution.text.splitlines() if line.strip())
        return candidate.cost, steps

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


def _review(config: SyzygyConfig, state: Resolution, asked: Sequence[str]) -> Plan[Resolution]:
    """Asks about all the resolutions at once: each that has an answer, and a repeated one once."""
    answered = (c.solution.text for c in state.candidates if c.solution.answer is not None)
    if not (texts := tuple(dict.fromkeys(answered))):
        return state
    messages = prompts.for_review(
        config, state.problem, state.betti, state.conditions, texts, asked
    )
    schema = prompts.review_schema(len(texts), asked)
    reviews = yield from ask_until(
        Chat("review", messages, _REVIEW_TOKENS * len(texts), schema=schema),
        lambda reply: prompts.read_review(reply.text, len(texts), asked),
        config.reply_retries,
    )
    of_text = dict(zip(texts, reviews or (), strict=False))
    return _marked(state, [of_text.get(c.solution.text, {}) for c in state.candidates], asked)


def _marked(
    state: Resolution, marks: Sequence[sot_checks.Mark], asked: Sequence[str]
) -> Resolution:
    marked = (
        replace(candidate, **{name: mark[name] for name in asked if name in mark})
        for candidate, mark in zip(state.candidates, marks, strict=True)
    )
    return replace(state, candidates=tuple(marked))


def usual_counts(config: SyzygyConfig) -> tuple[int, int]:
    """β and μ for an estimate, with the paper's in place of `auto`."""
    return (
        BETTI if config.betti == "auto" else int(config.betti),
        MAPPINGS if config.mappings == "auto" else int(config.mappings),
    )


def _calls(config: SotConfig) -> int:
    betti, mappings = usual_counts(config)
    conditions = bool(betti) if config.conditions_at_once else betti
    return conditions + mappings + (config.exactness == "llm" and not config.judge)


SOT = MethodSpec(sot, SotConfig, _calls)

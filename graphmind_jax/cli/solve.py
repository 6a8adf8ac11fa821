"""`graphmind solve`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from graphmind_jax.cli.eval import method_configs
from graphmind_jax.cli.flags import Flags
from graphmind_jax.core.config import Config, option
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.problem import AnswerKind, Problem
from graphmind_jax.embedding.encoders import EncoderConfig
from graphmind_jax.llm.config import ModelConfig
from graphmind_jax.llm.target import locate
from graphmind_jax.methods import registry
from graphmind_jax.methods.retrieval import RetrievalConfig
from graphmind_jax.runtime.driver import open_driver
from graphmind_jax.workflows.evaluation import trace_of
from graphmind_jax.workflows.job import selector_folder

_NEED_CHOICES = (AnswerKind.CHOICE, AnswerKind.LABEL, AnswerKind.LABEL_SET)


@dataclass(frozen=True)
class SolveConfig(Config):
    """The question."""

    question: str = option("", "The whole problem, ending with what is asked.")
    method: str = option(
        "graphmind", f"One of {', '.join(registry.NAMES)}; or your own, as package.module:NAME."
    )
    selector: str | None = option(None, "A trained selector's folder. Default: the shipped one.")
    answer_kind: str | None = option(
        None,
        "The form of the answer. Default: choice with --choices, or else number.",
        choices=tuple(kind.value for kind in AnswerKind),
    )
    choices: tuple[str, ...] = option((), "The options or allowed labels, separated by commas.")
    html: str | None = option(None, "Also write the steps, with their graph, to this HTML file.")

    def problem(self) -> Problem:
        if not self.question.strip():
            raise GraphMindError("--question is empty: give the problem to solve")
        kind = AnswerKind(self.answer_kind or ("choice" if self.choices else "number"))
        if kind in _NEED_CHOICES and not self.choices:
            raise GraphMindError(f"--answer_kind={kind} needs --choices")
        return Problem("question", self.question.strip(), kind, choices=self.choices)


def configs(argv: Sequence[str]) -> Sequence[type[Config]]:
    return [SolveConfig, ModelConfig, EncoderConfig, RetrievalConfig, *method_configs(argv)]


def run(flags: Flags) -> None:
    config = flags.read(SolveConfig)
    problem, spec = config.problem(), registry.find(config.method)
    if spec.setup:
        raise GraphMindError(f"{config.method} first learns from a train split: use graphmind eval")
    method = registry.build(spec, flags.read(spec.config), flags.read(RetrievalConfig))
    selector = selector_folder(config.selector, "custom") if spec.needs_selector else None
    model = for_few_problems(flags.read(ModelConfig))
    with open_driver(model, flags.read(EncoderConfig), selector) as driver:
        (finished,) = driver.run(method, [problem], config.method)
    result, cost = finished.value, finished.cost
    assert result is not None  # `run` raises otherwise.
    lines = [*_steps(result.details), "", f"Answer: {result.answer or f'none ({result.outcome})'}"]
    tokens = cost.prompt_tokens + cost.completion_tokens
    lines.append(f"Calls: {cost.calls}. Tokens: {'about ' * bool(cost.unmetered)}{tokens:,}.")
    if result.fallbacks:
        lines.append(f"Fallbacks: {', '.join(result.fallbacks)}.")
    # A reply must not be able to send escape sequences to the terminal.
    print("".join(c if c.isprintable() or c == "\n" else " " for c in "\n".join(lines)))
    if config.html:
        from graphmind_jax.report import write_solution

        trace, name = trace_of(problem, finished), driver.target.model
        page = Path(config.html)
        write_solution(trace, page, method=config.method, model=name, answer=result.answer)
        print(f"Written to {page}.")


def for_few_problems(model: ModelConfig) -> ModelConfig:
    """One embedded slot by default: each further one would read the worked examples afresh."""
    embedded = locate(model)[1] is None
    return replace(model, concurrency=1) if embedded and model.concurrency is None else model


def _steps(details: Mapping[str, Any]) -> list[str]:
    if "graph" in details:
        return _graph_steps(details["graph"])
    lines = []
    if syzygy := details.get("sot"):
        lines += [f"Condition {n}: {text}" for n, text in enumerate(syzygy["conditions"], 1)]
        for k, each in enumerate(syzygy["candidates"]):
            verdict = {True: "exact", False: "not exact", None: "unchecked"}[each["exact"]]
            chosen = ", chosen" if k == syzygy["chosen"] else ""
            lines.append(f"Resolution {k + 1}: {each['answer'] or 'no answer'} ({verdict}{chosen})")
        lines.append("")
    return [*lines, str(details.get("solution", ""))]


def _graph_steps(graph: Mapping[str, Any]) -> list[str]:
    lines = [f"[{n}] {text}" for n, text in enumerate(graph["conditions"], 1)]
    for n, step in enumerate(graph["steps"], len(lines) + 1):
        sources = "".join(f"[{use + 1}]" for use in step["uses"]) or "no fact"
        lines += [f"[{n}] {step['text']}", f"      from {sources}, given: {step['statement']}"]
    return lines

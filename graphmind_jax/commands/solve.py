"""`graphmind solve`: one question, with no run folder."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from graphmind_jax.commands.flags import Flags
from graphmind_jax.commands.method_flags import (
    as_published,
    asks_llm,
    for_selector,
    idle_flags,
    judge_folder,
    method_configs,
    read_method,
    uses_selector,
)
from graphmind_jax.commands.published import PublishedConfig, note_selector
from graphmind_jax.core.config import Config, option
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.problem import AnswerKind, Outcome, Problem
from graphmind_jax.data import traits
from graphmind_jax.embedding.encoders import EncoderConfig
from graphmind_jax.gnn import parts
from graphmind_jax.gnn.config import CodeConfig
from graphmind_jax.llm.config import ModelConfig
from graphmind_jax.llm.target import locate
from graphmind_jax.methods import registry
from graphmind_jax.methods.retrieval import RetrievalConfig
from graphmind_jax.methods.spec import MethodSpec
from graphmind_jax.report.terminal import steps_text
from graphmind_jax.runs.code import method_name
from graphmind_jax.runtime.driver import open_driver
from graphmind_jax.runtime.trace import trace_of
from graphmind_jax.selector import shipped
from graphmind_jax.theorems import domain_names


@dataclass(frozen=True)
class SolveConfig(Config):
    """The question."""

    question: str | Problem = option("", "The whole problem, ending with what is asked.")
    method: str | MethodSpec = option(
        "graphmind", f"One of {', '.join(registry.NAMES)}; or your own, as package.module:NAME."
    )
    dataset: str | None = option(
        None,
        "The benchmark that the question resembles. It chooses the shipped selector and the kind "
        "of answer. An arithmetic word problem needs none.",
        choices=tuple(domain_names.benchmarks()),
    )
    selector: str | None = option(
        None, "A trained selector's folder, or `shipped` for one that comes with the package."
    )
    answer_kind: str | None = option(
        None,
        "The form of the answer. Default: the --dataset's, choice with --choices, text with a "
        "selector of the text domain, and otherwise number.",
        choices=tuple(kind.value for kind in AnswerKind),
    )
    choices: tuple[str, ...] = option((), "The options or allowed labels, separated by commas.")
    html: str | None = option(
        None, "Also write the steps, with their graph, to this HTML file.", writes=(".",)
    )

    def idle(self) -> dict[str, str]:
        own = ("answer_kind", "choices") * isinstance(self.question, Problem)
        return dict.fromkeys(own, "on a Problem, which has its own")

    def problem(self, is_proof: bool = False) -> Problem:
        """The question as a problem. The answer to a proof is text by default, and not a number."""
        if isinstance(self.question, Problem):
            return self.question
        if not isinstance(self.question, str):
            raise GraphMindError(f"--question must be text, not {type(self.question).__name__}")
        if not self.question.strip():
            raise GraphMindError("--question is empty: give the problem to solve")
        usual = "text" if is_proof and not (self.dataset or self.choices) else None
        kind = self.answer_kind or usual
        return traits.posed(self.question, self.dataset or "", kind, self.choices)


@dataclass(frozen=True)
class Solution:
    """Prints as its steps, its answer and its cost."""

    answer: str | None
    outcome: Outcome
    text: str
    calls: int
    tokens: int
    tokens_estimated: bool  # The server did not count some of them.
    fallbacks: tuple[str, ...]
    trace: Mapping[str, Any] = field(repr=False)  # As a line of traces.jsonl.

    def __str__(self) -> str:
        lines = [
            steps_text(self.trace["details"]),
            "",
            f"Answer: {self.answer or f'none ({self.outcome})'}",
            f"Calls: {self.calls}. Tokens: {'about ' * self.tokens_estimated}{self.tokens:,}.",
            *([f"Fallbacks: {', '.join(self.fallbacks)}."] if self.fallbacks else []),
        ]
        # A reply must not be able to send escape sequences to the terminal.
        return "".join(c if c.isprintable() or c == "\n" else " " for c in "\n".join(lines))


def solve(question: str | Problem, **keywords: Any) -> Solution:
    """Answers one question. `method` is a name or a `MethodSpec`."""
    return _solve(Flags.of({"question": question, **keywords}, configs))


def main(flags: Flags) -> None:
    print(_solve(flags))
    if page := flags.read(SolveConfig).html:
        print(f"Written to {page}.")


def configs(argv: Sequence[str]) -> Sequence[type[Config]]:
    shared = [SolveConfig, PublishedConfig, ModelConfig, EncoderConfig, RetrievalConfig, CodeConfig]
    return [*shared, *method_configs(argv)]


def _solve(flags: Flags) -> Solution:
    config, model = flags.read(SolveConfig), for_few_problems(flags.read(ModelConfig))
    spec = registry.find(config.method)
    settled, published = as_published(flags, config.method)
    own, retrieval = read_method(settled, spec), settled.read(RetrievalConfig)
    flags.refuse(idle_flags(config.method, own) | config.idle() | model.idle())
    problem, encoder = config.problem(), flags.read(EncoderConfig)
    name = method_name(config.method)
    if spec.setup:
        raise GraphMindError(f"{name} first learns from a train split: use graphmind eval")
    dataset = config.dataset or traits.dataset_like(problem)
    selector = None
    if uses_selector(spec, own):
        selector = shipped.choose(config.selector, dataset, as_published=published.as_published)
    parts.allow(*flags.read(CodeConfig).allow_code)
    own, retrieval = for_selector(spec, own, retrieval, selector, dataset)
    note_selector(published, selector)
    problem = config.problem(is_proof=getattr(own, "chooses_moves", False))
    method, has_llm = registry.build(spec, own, retrieval), asks_llm(spec, own)
    with open_driver(model, encoder, selector, judge=judge_folder(own), has_llm=has_llm) as driver:
        (finished,) = driver.run(method, [problem], name)
    result, cost, trace = finished.value, finished.cost, trace_of(problem, finished)
    assert result is not None  # `run` raises otherwise.
    if config.html:
        from graphmind_jax.report import write_solution

        shown = driver.target.model
        write_solution(trace, config.html, method=name, model=shown, answer=result.answer)
    return Solution(
        answer=result.answer,
        outcome=result.outcome,
        text=str(result.details.get("solution", "")),
        calls=cost.calls,
        tokens=cost.prompt_tokens + cost.completion_tokens,
        tokens_estimated=bool(cost.unmetered),
        fallbacks=result.fallbacks,
        trace=trace,
    )


def for_few_problems(model: ModelConfig) -> ModelConfig:
    """One embedded slot by default: each further one would read the worked examples afresh."""
    embedded = locate(model)[1] is None
    return replace(model, concurrency=1) if embedded and model.concurrency is None else model

"""`--annotator=llm`: the paper's pipeline (GraphMind, section 4.1.2), from plans to kept chains."""

import functools
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from graphmind_jax import answers
from graphmind_jax.core.config import Config, option
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.graph import Chain, Theorem
from graphmind_jax.core.machine import Method, from_plan
from graphmind_jax.core.problem import AnswerKind, Example, Problem
from graphmind_jax.core.tokens import estimate_tokens
from graphmind_jax.exact import arithmetic
from graphmind_jax.theorems import extraction, prompts
from graphmind_jax.theorems.library import Library
from graphmind_jax.theorems.writing import Assignment, Draft, named_label, write_chain

_SURE = 0.8
# Runs a stage on the driver: (its name, the method, the items) -> each item's value.
Run = Callable[[str, Method[Any, Any], Sequence[Any]], Sequence[Any]]


@dataclass(frozen=True)
class AnnotatorConfig(Config):
    """The LLM annotator."""

    chain_attempts: int = option(
        2,
        "How many times the LLM tries to write a proof before the problem is left out.",
        minimum=1,
    )
    theorems_offered: int = option(
        5, "How many theorems the LLM is offered when it writes a proof.", minimum=1
    )
    max_inference_steps: int = option(8, "The most steps that a proof may have.", minimum=1)


@dataclass(frozen=True)
class Discovery:
    """A library, where it came from, and each problem's own theorems."""

    library: Library
    own: dict[Problem, tuple[Theorem, ...]]
    record: dict[str, Any]


@dataclass(frozen=True)
class Annotation:
    """The chain of each example, or None; a row for each attempt; and the yield."""

    chains: tuple[Chain | None, ...]
    attempts: tuple[dict[str, Any], ...]
    record: dict[str, Any]


def discover(run: Run, problems: Sequence[Problem], size: int, seed: int) -> Discovery:
    """Stage 1: extracts candidate theorems, then clusters and merges them."""
    found = run("extracting", from_plan(extraction.extract), problems)
    candidates = [rule for each in found for rule in each.rules]
    rejected = sum(each.rejected for each in found)
    if not candidates:
        raise GraphMindError(
            f"the model stated no general rule for {len(problems)} problems ({rejected} lines "
            "rejected): with another --out, use a stronger --model, or your own --library"
        )
    compress = from_plan(functools.partial(extraction.compress, size=size, seed=seed))
    (merged,) = run("merging", compress, [tuple(candidates)])
    stated_for = {
        rule: problem for problem, each in zip(problems, found, strict=True) for rule in each.rules
    }
    theorems = tuple(
        Theorem(f"T{n}", m.statement, answer=named_label(m.statement, stated_for[m.members[0]]))
        for n, m in enumerate(merged, 1)
    )
    home = {rule: t for t, each in zip(theorems, merged, strict=True) for rule in each.members}
    own = {p: tuple(home[r] for r in each.rules) for p, each in zip(problems, found, strict=True)}
    record = {
        "candidate_rules": len(candidates),
        "rejected_rules": rejected,
        "merges": sum(len(each.members) > 1 for each in merged),
        "merge_fallbacks": sum(each.fell_back for each in merged),
    }
    return Discovery(Library(theorems), own, record)


def annotate(
    run: Run, config: AnnotatorConfig, examples: Sequence[Example], discovery: Discovery
) -> Annotation:
    """Stages 2 and 3: writes chains, and keeps those that are well formed and correct.

    The gold answer is read here alone, after a chain is written.
    """
    limits = (config.theorems_offered, config.max_inference_steps)
    writer = from_plan(functools.partial(write_chain, discovery.library.theorems, *limits))
    kept: dict[int, Chain] = {}
    attempts = []
    for attempt in range(config.chain_attempts):
        waiting = {i: e.problem for i, e in enumerate(examples) if i not in kept}
        work = [Assignment(p, discovery.own.get(p, ()), attempt) for p in waiting.values()]
        drafts = run(f"chains, attempt {attempt + 1}", writer, work) if work else ()
        for (index, problem), draft in zip(waiting.items(), drafts, strict=True):
            verdict = _verdict(draft, examples[index])
            if verdict == "kept":
                kept[index] = Chain(problem.id, draft.graph)
            row = {"id": problem.id, "attempt": attempt + 1, "verdict": verdict}
            attempts.append(row | {"answer": draft.answer, "reply": draft.reply})
    verdicts = Counter(row["verdict"] for row in attempts)
    record = {"attempts": len(attempts), "verdicts": dict(verdicts.most_common())}
    refusals = Counter(row["id"] for row in attempts if row["verdict"] == "refused")
    record["refused_problems"] = sum(n == config.chain_attempts for n in refusals.values())
    # If the model favours one label, only that label gets chains. The overall yield would hide
    # that.
    labelled = {
        i: str(e.gold) for i, e in enumerate(examples) if e.problem.kind is AnswerKind.LABEL
    }
    hits = Counter(gold for index, gold in labelled.items() if index in kept)
    totals = sorted(Counter(labelled.values()).items())
    record["yield_by_answer"] = {gold: [hits[gold], total] for gold, total in totals}
    chains = tuple(kept.get(index) for index in range(len(examples)))
    return Annotation(chains, tuple(attempts), discovery.record | record)


def with_operations(library: Library, chains: Sequence[Chain]) -> Library:
    """Records the operation of each theorem whose steps mostly share one."""
    seen: dict[str, Counter[str]] = defaultdict(Counter)
    for step in (step for chain in chains for step in chain.graph.steps):
        seen[step.theorem][arithmetic.operation_of(step.expression)] += 1
    usual = {t: op for t, ops in seen.items() for op in ops if 2 * ops[op] > ops.total()}
    theorems = tuple(replace(t, operation=usual.get(t.id, "")) for t in library.theorems)
    return replace(library, theorems=theorems)


def with_answers(library: Library, solved: Sequence[tuple[Example, Chain]]) -> Library:
    """A theorem that names no label gets the one with which it nearly always ends chains."""
    seen: dict[str, Counter[str]] = defaultdict(Counter)
    for example, chain in solved:
        label = str(example.gold) if example.problem.kind is AnswerKind.LABEL else ""
        *earlier, last = chain.graph.steps
        seen[last.theorem][label] += 1
        for step in earlier:
            seen[step.theorem][""] += 1
    usual = {
        name: label
        for name, labels in seen.items()
        for label, count in labels.items()
        if 2 * count > labels.total() and count >= _SURE * (labels.total() - labels[""])
    }
    theorems = tuple(replace(t, answer=t.answer or usual.get(t.id, "")) for t in library.theorems)
    return replace(library, theorems=theorems)


def most_cost(
    config: AnnotatorConfig, problems: Sequence[Problem], premise_tokens: int, size: int
) -> tuple[int, int, int]:
    """The calls, prompt tokens and completion tokens if every attempt fails, at full length.

    `size` is the number of theorems to find: 0 where the library is given.
    """
    rule = "word " * 20
    merges = min(size, extraction.RULES_PER_PROBLEM * len(problems) // 2)
    chats = [(prompts.merging([rule] * extraction.MEMBERS_SHOWN), 0)] * merges
    for problem in problems:
        premises = sum(map(estimate_tokens, problem.premises))
        premises, bare = min(premises, premise_tokens or premises), replace(problem, premises=())
        chain = prompts.chain(bare, [rule] * config.theorems_offered, config.max_inference_steps, 0)
        chats += [(chain, premises)] * config.chain_attempts
        if size:
            chats.append((prompts.extraction(bare, extraction.RULES_PER_PROBLEM), premises))
    prompt = sum(more + sum(estimate_tokens(m.content) for m in c.messages) for c, more in chats)
    return len(chats), prompt, sum(chat.max_tokens for chat, _ in chats)


def _verdict(draft: Draft, example: Example) -> str:
    return draft.fault or ("kept" if answers.is_correct(draft.answer, example) else "wrong_answer")

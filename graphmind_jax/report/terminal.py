"""A method's steps as plain text."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from graphmind_jax.report.proofs import is_guessed
from graphmind_jax.report.weak_step import first_doubtful

_MOST_CONDITIONS = 12  # If there are more, only those that a step uses are shown.
_BY = {"function": "a step function", "llm": "the LLM"}


def steps_text(details: Mapping[str, Any]) -> str:
    """From the `details` of a trace."""
    if "graph" in details:
        read = ["The LLM read the problem into these facts:"] * bool(details.get("stated_facts"))
        return "\n".join([*read, *_graph(details["graph"])])
    solution = str(details.get("solution", ""))
    if syzygy := details.get("sot"):
        return "\n".join([*_syzygy(syzygy), "", solution])
    if judged := details.get("judged"):
        return "\n".join([*_verdicts(judged), "", solution])
    return solution


def _graph(graph: Mapping[str, Any]) -> list[str]:
    conditions = graph["conditions"]
    needed = {len(conditions), *(use + 1 for step in graph["steps"] for use in step["uses"])}
    is_long = len(conditions) > _MOST_CONDITIONS
    lines = [f"[{n}] {text}" for n, text in enumerate(conditions, 1) if n in needed or not is_long]
    for n, step in enumerate(graph["steps"], len(conditions) + 1):
        sources = "".join(f"[{use + 1}]" for use in step["uses"]) or "no fact"
        given = f", given: {step['statement']}" * bool(step["statement"])
        guess = " (guessed from its text)" * bool(step["uses"] and is_guessed(step))
        lines += [f"[{n}] {step['text']}", f"      from {sources}{guess}{given}"]
        lines += [f"      {line}" for line in _confidence(step)]
    authors = Counter(step.get("by") for step in graph["steps"])
    lines += [
        f"Conclusions drawn by {who}: {authors[by]}." for by, who in _BY.items() if authors[by]
    ]
    if rejected := graph.get("rejected"):
        lines.append(f"Attempts that added no fact: {len(rejected)}.")
    lines += _confidence(graph)
    verdict = "declines this question" if graph.get("declined") else "is unsure"
    if "unaided" in graph:
        lines += [f"The selector {verdict}, so the LLM finishes without it:", graph["unaided"]]
    elif graph.get("declined"):
        lines.append(f"The selector {verdict}.")
    return lines


def _confidence(choice: Mapping[str, Any]) -> list[str]:
    chance = choice.get("confidence")
    return [] if chance is None else [f"The selector's confidence: {chance:.2f}."]


def _syzygy(syzygy: Mapping[str, Any]) -> list[str]:
    lines = [f"Condition {n}: {text}" for n, text in enumerate(syzygy["conditions"], 1)]
    for k, each in enumerate(syzygy["candidates"]):
        verdict = {True: "exact", False: "not exact", None: "unchecked"}[each["exact"]]
        chosen = ", chosen" if k == syzygy["chosen"] else ""
        lines.append(f"Resolution {k + 1}: {each['answer'] or 'no answer'} ({verdict}{chosen})")
    return lines


def _verdicts(judged: Sequence[Mapping[str, Any]]) -> list[str]:
    lines = []
    for n, each in enumerate(judged, 1):
        score = "unread" if each["score"] is None else f"judged {each['score']:.2f}"
        chosen = ", chosen" * each["chosen"]
        lines.append(f"Chain {n}: {each['answer'] or 'no answer'} ({score}{chosen})")
        if (doubt := first_doubtful([step["score"] for step in each["steps"]])) is not None:
            lines.append(f"      first doubtful step: {each['steps'][doubt]['text']}")
    return lines

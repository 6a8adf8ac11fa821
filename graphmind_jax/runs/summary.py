"""From verdicts to the figures of summary.json. Pure."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from graphmind_jax import answers
from graphmind_jax.core.intervals import wilson
from graphmind_jax.core.problem import Example, Outcome
from graphmind_jax.llm.calls import Cost
from graphmind_jax.runs.departures import caveats, departures

Row = Mapping[str, Any]


def verdict(example: Example, answer: str | None, outcome: Outcome) -> dict[str, Any]:
    """The fields of results.jsonl that `eval` and `score` share. An error is not a wrong answer."""
    judged = example.gold is not None and outcome is not Outcome.ERROR
    return {
        "id": example.problem.id,
        "task": example.problem.task,
        "gold": example.gold,
        "prediction": answer,
        "correct": answers.is_correct(answer, example) if judged else None,
        "outcome": str(outcome),
        **({"columns": dict(example.columns)} if example.columns else {}),
        **gold_proof(example),
    }


def gold_proof(example: Example) -> dict[str, Any]:
    """For the report. An export keeps the proof's length alone."""
    steps = [{"theorem": s.theorem, "uses": list(s.uses), "text": s.text} for s in example.steps]
    return {"proof": steps, "proof_steps": len(steps)} if steps else {}


def accuracy_figures(
    dataset: str, examples: Sequence[Example], rows: Iterable[Row]
) -> dict[str, Any]:
    """`n` counts the problems that ended, and `scored` those of them that have a gold answer."""
    by_id = {example.problem.id: example for example in examples}
    outcomes = dict.fromkeys(map(str, Outcome), 0)
    ended, judged = [], []
    for row in rows:
        outcomes[row["outcome"]] += 1
        if row["outcome"] != Outcome.ERROR:
            ended.append((by_id[row["id"]], row["prediction"]))
        if row["correct"] is not None:
            judged.append(row["correct"])
    return {
        "complete": len(ended) == len(examples),
        "problems": len(examples),
        "n": len(ended),
        "scored": len(judged),
        "accuracy": _mean(judged),
        "ci95": list(wilson(sum(judged), len(judged))) if judged else None,
        **answers.metrics(dataset, ended),
        "outcomes": outcomes,
    }


def cost_figures(rows: Iterable[Row]) -> dict[str, Any]:
    """What the method spent on the problems that ended, and where it fell back."""
    cost, paths, fell_back = Cost(), [], []
    fallbacks: Counter[str] = Counter()
    events: Counter[str] = Counter()
    for row in rows:
        if row["outcome"] != Outcome.ERROR:
            cost += Cost.from_json(row)
            paths.append(row["paths"])
            fell_back.append(bool(row["fallbacks"]))
            fallbacks.update(row["fallbacks"])
            events.update(row["reply_events"])
    return {
        "avg_paths": _mean(paths),
        **cost.to_json(),
        "fallbacks": dict(sorted(fallbacks.items())),
        "fallback_rate": _mean(fell_back),
        "reply_events": dict(sorted(events.items())),
        **departures(events),
    }


def describe(summary: Row) -> str:
    """The summary in a few lines, for a terminal."""
    lines = [f"{summary['n']} problems, none with a gold answer to score"]
    if summary["accuracy"] is not None:
        low, high = summary["ci95"]
        lines = [
            f"accuracy {summary['accuracy']:.1%} on {summary['scored']} problems"
            f" (95% interval {low:.1%} to {high:.1%})"
        ]
    if (official := summary.get("official_metric", "accuracy")) != "accuracy":
        lines.append(f"{official} (official) {summary[official]:.1%}")
    if official != "task_mean_accuracy" and "task_mean_accuracy" in summary:
        lines.append(f"mean over tasks {summary['task_mean_accuracy']:.1%}")
    tasks = summary.get("tasks", {}).items()
    lines += [f"{task}: F1 {each['f1']:.1%}" for task, each in tasks if "f1" in each]
    if "pass_at_k" in summary:
        k, passed = [*summary["pass_at_k"].items()][-1]
        lines.append(
            f"{summary['avg_samples']:.3g} samples a problem: one is right in "
            f"{summary['mean_accuracy']:.1%}, their vote in {summary['majority_accuracy']:.1%} "
            f"(ties get partial credit), pass@{k} {passed:.1%}"
        )
    if "judge_gain" in summary:
        low, high = (100 * each for each in summary["judge_gain_ci95"])
        lines.append(
            f"the judge against the vote: {100 * summary['judge_gain']:+.1f} points"
            f" (paired 95% interval {low:+.1f} to {high:+.1f})"
        )
    if unread := summary.get("judge_fallbacks"):
        lines.append(f"problems that the judge cannot read, left to the vote: {unread:,}")
    if failed := summary.get("failed_requests"):
        lines.append(f"failed requests, which cast no vote: {failed:,}")
    if step := summary.get("step"):
        lines.append(f"conclusions were drawn by the function {step}, not by an LLM")
    if "calls" in summary:
        lines.append(f"cost: {_cost_text(summary) if summary['calls'] else 'no LLM calls'}")
    if summary.get("setup"):
        lines.append(f"setup, apart: {_cost_text(summary['setup'])}")
    if summary.get("paid") and summary.get("model"):
        lines.append(f"not from the cache: {_cost_text(summary['paid'])}")
    for key in ("outcomes", "fallbacks", "reply_events", "endpoint_events"):
        if counts := [f"{name} {n}" for name, n in summary.get(key, {}).items() if n]:
            lines.append(f"{key.replace('_', ' ')}: {', '.join(counts)}")
    lines += [f"note: {caveat}" for caveat in caveats(summary.get("reply_events", {}))]
    if trained := summary.get("training_overlap"):
        lines.append(f"warning: {overlap_warning(trained, summary['problems'])}")
    return "\n".join(lines)


def overlap_warning(trained: int, problems: int) -> str:
    return (
        f"the selector was trained on {trained:,} of these {problems:,} problems, so the accuracy"
        " overstates it. Give prepare and eval different files, or the same one with --resplit in"
        " both; --split=validation scores the tenth that training leaves out"
    )


def _cost_text(fields: Row) -> str:
    cost = Cost.from_json(fields)
    text = f"{cost.prompt_tokens:,} prompt and {cost.completion_tokens:,} completion tokens"
    text += " (partly estimated)" if cost.unmetered else ""
    price = "" if fields.get("money") is None else f", costing {fields['money']:.4g}"
    return f"{cost.calls:,} calls, {text}{price}"


def _mean(values: Sequence[float]) -> float | None:
    return sum(values) / len(values) if values else None

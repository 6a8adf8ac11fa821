"""Runs a method on a benchmark, into a run folder that any interruption leaves resumable."""

import contextlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.problem import Example, Outcome, Problem, Result
from graphmind_jax.core.progress import say
from graphmind_jax.llm.calls import Call, Cost
from graphmind_jax.llm.meter import Meter
from graphmind_jax.llm.target import resolve
from graphmind_jax.llm.transcript import Transcript
from graphmind_jax.methods import registry
from graphmind_jax.runs import folder as runs
from graphmind_jax.runs import summary
from graphmind_jax.runs.folder import RunFolder
from graphmind_jax.runs.samples import judge_samples, sample_figures
from graphmind_jax.runtime.driver import Driver, Finished, open_driver
from graphmind_jax.workflows.job import Evaluation, Job, plan_job

_FAILED = Result(None, Outcome.ERROR, paths=0)
_PRICES = ("prompt_price", "completion_price")


def evaluate(evaluation: Evaluation) -> dict[str, Any]:
    """Starts or resumes the run, and returns its summary.

    Raises `GraphMindError` if the run stops early or a problem ends in an error. What finished is
    kept and summarised either way, and the same call takes up the rest.
    """
    if not evaluation.run.out:
        raise GraphMindError("--out is required: the folder that the run is written to")
    out = Path(evaluation.run.out).expanduser()
    job = plan_job(evaluation, lambda: _finished_model(out) or resolve(evaluation.model).model)
    with runs.open_run(out, job.manifest, [each.problem.id for each in job.examples]) as folder:
        folder.tidy()
        failed = {row["id"]: "error" in row for row in folder.rows()}
        verdicts = Counter(row["correct"] for row in folder.rows() if "error" not in row)
        # Earlier errors go last, lest they stop the run before the untried problems.
        pending = [each for each in job.examples if each.problem.id not in failed]
        pending += [each for each in job.examples if failed.get(each.problem.id)]
        _mention_changes(folder, job.manifest, bool(pending))
        try:
            if pending:
                folder.summarize(None)
                _run(evaluation, job, folder, pending, verdicts)
        except BaseException:
            with contextlib.suppress(OSError):  # A full disk must not hide why the run stopped.
                _conclude(evaluation, job, folder)
            raise
        figures = _conclude(evaluation, job, folder)
    if not figures["complete"]:
        raise GraphMindError(
            f"the run is incomplete: {figures['outcomes']['error']} of {figures['problems']}"
            f" problems ended in an error ({figures['first_error']}); the same command retries them"
        )
    return figures


def trace_of(problem: Problem, finished: Finished[Result]) -> dict[str, Any]:
    """A line of traces.jsonl."""
    return {
        "id": problem.id,
        "question": problem.question,
        "premises": list(problem.premises),
        "choices": list(problem.choices),
        "calls": [call.to_json() for call in finished.calls],
        "details": dict((finished.value or _FAILED).details),
        **({"traceback": finished.traceback} if finished.traceback else {}),
    }


def _run(
    evaluation: Evaluation,
    job: Job,
    folder: RunFolder,
    pending: Sequence[Example],
    verdicts: Counter[bool | None],
) -> None:
    def accuracy() -> str:
        scored = verdicts[True] + verdicts[False]
        return f"accuracy {verdicts[True] / scored:.1%}" if scored else ""

    # A server is asked for its model's name once.
    model = replace(evaluation.model, model=evaluation.model.model or job.manifest["model"])
    with open_driver(model, job.encoder, job.selector, ledger=folder.path / runs.LEDGER) as driver:
        method = registry.build(job.spec, _set_up(driver, job, folder), evaluation.retrieval)
        stream = driver.stream(
            method,
            [example.problem for example in pending],
            evaluation.run.method,
            done=verdicts.total(),
            status=accuracy,
        )
        with contextlib.closing(stream):
            for finished in stream:
                example = pending[finished.index]
                row = _row(example, finished)
                _note_builds(folder, finished.calls)
                folder.add(row, trace_of(example.problem, finished))
                verdicts[row["correct"]] += 1


def _set_up(driver: Driver, job: Job, folder: RunFolder) -> Any:
    """The method's config after its setup, which a resumed run replays from its own folder."""
    if (method := job.setup_method()) is None:
        return job.config
    with driver.keeping(Transcript(folder.path / runs.SETUP, overflows=True)):
        (finished,) = driver.run(method, [job.training], "setup")
    assert finished.value is not None  # `run` raises otherwise.
    _note_builds(folder, finished.calls)
    cost, fallbacks = finished.cost.to_json(), Counter(finished.value.fallbacks)
    folder.note(setup={"examples": len(job.training), **cost, "fallbacks": dict(fallbacks)})
    return finished.value.value


def _note_builds(folder: RunFolder, calls: Sequence[Call]) -> None:
    """Cached replies name the server that first gave them."""
    builds = {call.served.fingerprint for call in calls if call.served.fingerprint}
    folder.note(server_builds=sorted({*folder.manifest.get("server_builds", ()), *builds}))


def _row(example: Example, finished: Finished[Result]) -> dict[str, Any]:
    result = finished.value or _FAILED
    votes = _votes(result)
    return {
        **summary.verdict(example, result.answer, result.outcome),
        **({"samples": judge_samples(example, votes)} if votes else {}),
        "paths": result.paths,
        **finished.cost.to_json(),
        "fallbacks": list(result.fallbacks),
        "reply_events": Counter(event for call in finished.calls for event in call.events),
        **({"error": finished.error} if finished.error else {}),
    }


def _votes(result: Result) -> Sequence[str | None]:
    """Each sample's answer. A user's method may mean something else by "votes"."""
    votes = result.details.get("votes")
    is_answers = isinstance(votes, list | tuple) and all(isinstance(v, str | None) for v in votes)
    return votes if votes and is_answers else ()


def _conclude(evaluation: Evaluation, job: Job, folder: RunFolder) -> dict[str, Any]:
    """Summarises what is on disk, so that a resumed run and an unbroken one cannot differ."""
    folder.tidy()
    meter = Meter(evaluation.model, folder.path / runs.LEDGER)
    if evaluation.model.prompt_price is not None:  # A rerun without prices keeps the earlier ones.
        folder.note(prices={name: getattr(evaluation.model, name) for name in _PRICES})
    prices = folder.manifest.get("prices")
    priced = replace(evaluation.model, **prices or {})
    cost = summary.cost_figures(folder.rows())

    def money(of: Cost) -> float | None:
        return priced.price(of.prompt_tokens, of.completion_tokens)

    figures = {
        **{key: job.manifest[key] for key in ("method", "dataset", "model", "seed", "shard")},
        **summary.accuracy_figures(job.manifest["dataset"], job.examples, folder.rows()),
        **sample_figures(folder.rows()),
        **cost,
        "money": money(Cost.from_json(cost)),
        "prices": prices,
        "setup": folder.manifest.get("setup"),
        "paid": {**meter.paid.to_json(), "money": money(meter.paid)},
        "endpoint_events": dict(sorted(meter.events.items())),
        "first_error": next((row["error"] for row in folder.rows() if "error" in row), None),
    }
    folder.summarize(figures)
    return figures


def _finished_model(out: Path) -> str | None:
    """The model of a complete run, which can then be shown again with its server gone."""
    if not (out / runs.SUMMARY).exists() or not (out / runs.RUN).exists():
        return None
    run = runs.read_run(out)
    return run.manifest.get("model") if run.summary and run.summary.get("complete") else None


def _mention_changes(folder: RunFolder, now: Mapping[str, Any], resuming: bool) -> None:
    """Changes that may be harmless: a server on another node, or a mended method."""
    known = folder.manifest["endpoints"]
    if now["endpoints"][0] not in known:
        say(f"Note: the results so far came from {', '.join(known)}, not {now['endpoints'][0]}.")
        if resuming:
            folder.note(endpoints=[*known, *now["endpoints"]])
    if now["code_hash"] != folder.manifest["code_hash"]:
        say(
            f"Note: the method's source has changed since {folder.path} was begun. Its finished"
            " problems stand; for results from the present code alone, choose another --out."
        )
        if resuming:
            folder.note(code_changed=True)

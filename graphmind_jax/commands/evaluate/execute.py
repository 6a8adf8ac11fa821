"""Runs a method on a benchmark, into a run folder that any interruption leaves resumable."""

import contextlib
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from graphmind_jax.commands.evaluate.plan import Job
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.problem import Example, Outcome, Result
from graphmind_jax.llm.calls import Call, Cost
from graphmind_jax.llm.meter import Meter
from graphmind_jax.llm.transcript import Transcript
from graphmind_jax.methods import registry
from graphmind_jax.report.selectors import selector_settings
from graphmind_jax.runs import summary
from graphmind_jax.runs.departures import was_starved
from graphmind_jax.runs.folder import LEDGER, SETUP, read_run
from graphmind_jax.runs.resuming import check_resumable
from graphmind_jax.runs.samples import judge_samples, sample_figures
from graphmind_jax.runs.writer import RunFolder, open_run
from graphmind_jax.runtime.driver import Driver, Finished, open_driver
from graphmind_jax.runtime.trace import FAILED, trace_of
from graphmind_jax.system.progress import say


def execute(job: Job) -> dict[str, Any]:
    """Starts or resumes the run, and returns its summary.

    Raises `GraphMindError` if the run stops early or a problem ends in an error. What finished is
    kept and summarised either way, and the same call takes up the rest.
    """
    if job.out is None:
        raise GraphMindError("--out is required: the folder that the run is written to")
    if job.exported:  # Published figures stay as they are, byte for byte.
        check_resumable(job.out, job.manifest)
        return {k: v for k, v in (read_run(job.out).summary or {}).items() if k != "version"}
    with open_run(job.out, job.manifest, [each.problem.id for each in job.examples]) as folder:
        _bring_up_to_date(job, folder)
        failed = {row["id"]: row["outcome"] == Outcome.ERROR for row in folder.rows()}
        if len(failed) < len(job.examples):  # A finished run's figures stay as they are.
            flags = job.manifest["flags"]
            failed |= {row["id"]: True for row in folder.rows() if was_starved(row, flags)}
        verdicts = Counter(row["correct"] for row in folder.rows() if not failed[row["id"]])
        # Problems that failed before go last, so that they cannot stop the run before the others
        # are tried.
        pending = [each for each in job.examples if each.problem.id not in failed]
        pending += [each for each in job.examples if failed.get(each.problem.id)]
        _mention_changes(folder, job.manifest, bool(pending))
        try:
            if pending:
                folder.summarize(None)
                _run(job, folder, pending, verdicts)
        except BaseException:
            with contextlib.suppress(OSError):  # A full disk must not hide why the run stopped.
                _conclude(job, folder)
            raise
        figures = _conclude(job, folder)
    if not figures["complete"]:
        raise GraphMindError(
            f"the run is incomplete: {figures['outcomes']['error']} of {figures['problems']}"
            f" problems ended in an error ({figures['first_error']}); the same command retries them"
        )
    return figures


def _run(
    job: Job, folder: RunFolder, pending: Sequence[Example], verdicts: Counter[bool | None]
) -> None:
    def accuracy() -> str:
        scored = verdicts[True] + verdicts[False]
        return f"accuracy {verdicts[True] / scored:.1%}" if scored else ""

    if job.training_overlap:  # Before anything is paid for.
        say(f"Note: {summary.overlap_warning(job.training_overlap, len(job.examples))}.")
    with open_driver(
        job.model,
        job.encoder,
        job.selector,
        judge=job.judge,
        ledger=folder.path / LEDGER,
        has_llm=job.has_llm,
    ) as driver:
        method = registry.build(job.spec, _set_up(driver, job, folder), job.retrieval)
        stream = driver.stream(
            method,
            [example.problem for example in pending],
            job.manifest["method"],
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
    with driver.keeping(Transcript(folder.path / SETUP, overflows=True)):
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
    result = finished.value or FAILED
    votes = _votes(result.details)
    return {
        **summary.verdict(example, result.answer, result.outcome),
        **({"samples": judge_samples(example, votes)} if votes else {}),
        "paths": result.paths,
        **finished.cost.to_json(),
        "fallbacks": list(result.fallbacks),
        "reply_events": Counter(event for call in finished.calls for event in call.events),
        **({"error": finished.error} if finished.error else {}),
    }


def _votes(details: Mapping[str, Any]) -> Sequence[str | None]:
    """Each sample's answer. A user's method may mean something else by "votes"."""
    votes = details.get("votes")
    if isinstance(votes, list | tuple) and all(isinstance(each, str | None) for each in votes):
        return votes
    return ()


def _conclude(job: Job, folder: RunFolder) -> dict[str, Any]:
    """Summarises what is on disk, so that a resumed run and an unbroken one cannot differ."""
    folder.tidy()
    meter = Meter(job.model, folder.path / LEDGER)
    cost = summary.cost_figures(folder.rows())

    def money(of: Cost) -> float | None:
        return job.model.price(of.prompt_tokens, of.completion_tokens)

    figures = {
        **{key: job.manifest[key] for key in ("method", "dataset", "model", "seed", "shard")},
        **summary.accuracy_figures(job.manifest["dataset"], job.examples, folder.rows()),
        **sample_figures(folder.rows()),
        **cost,
        "money": money(Cost.from_json(cost)),
        "prices": job.manifest["prices"],
        "setup": folder.manifest.get("setup"),
        "paid": {**meter.paid.to_json(), "money": money(meter.paid)},
        "training_overlap": job.training_overlap,
        "endpoint_events": dict(sorted(meter.events.items())),
        "first_error": next((row["error"] for row in folder.rows() if "error" in row), None),
    }
    folder.note(thinking=figures["thinking"], dropped=figures["dropped"])
    if figures["n"] and not (figures["calls"] or figures["setup"] or meter.paid.calls):
        figures["model"] = None
    if step := job.manifest["flags"].get("step"):
        figures["step"] = step
    folder.summarize(figures)
    return figures


def _bring_up_to_date(job: Job, folder: RunFolder) -> None:
    """Adds what an older release did not record, and columns or proofs that are new in the data."""
    folder.tidy()
    votes, builds = {}, set(folder.manifest.get("server_builds", ()))
    if "server_builds" not in folder.manifest:
        for trace in read_run(folder.path).traces():
            votes[trace["id"]] = _votes(trace["details"])
            builds.update(call.get("system_fingerprint") for call in trace["calls"])
    examples = {example.problem.id: example for example in job.examples}

    def renewed(row: dict[str, Any]) -> dict[str, Any]:
        example, added = examples[row["id"]], dict[str, Any]()
        if votes.get(row["id"]):
            added["samples"] = judge_samples(example, votes[row["id"]])
        if example.columns:
            added["columns"] = {**row.get("columns", {}), **example.columns}
        return row | added | summary.gold_proof(example)

    if changed := [new for row in folder.rows() if (new := renewed(row)) != row]:
        for row in changed:
            folder.add(row)
        folder.tidy()
    fresh = {name: job.manifest[name] for name in ("prices", "user_code_hash")}
    if job.selector:
        fresh["selector_settings"] = selector_settings(job.selector)
    folder.note(**fresh, server_builds=sorted(filter(None, builds)))
    if folder.manifest.get("exported"):  # A resumed export gets its gold answers and traces back.
        folder.note(exported=False)


def _mention_changes(folder: RunFolder, now: Mapping[str, Any], resuming: bool) -> None:
    """Warns of changes that may be harmless: a server on another node, or a bug fix in a method."""
    known = folder.manifest.get("endpoints") or now["endpoints"]  # An export has none.
    if now["endpoints"][0] not in known:
        say(f"Note: the results so far came from {', '.join(known)}, not {now['endpoints'][0]}.")
        if resuming:
            folder.note(endpoints=[*known, *now["endpoints"]])
    if now["code_hash"] != folder.manifest.get("code_hash"):
        say(
            f"Note: the method's source has changed since {folder.path} was begun. The finished "
            "problems are kept. To get all results from the current code, choose another --out."
        )
        if resuming:
            folder.note(code_changed=True)

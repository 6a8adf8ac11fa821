"""The best answer to each problem, where nobody knows the right one."""

import contextlib
import dataclasses
import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.paths import user_path
from graphmind_jax.core.problem import AnswerKind, Problem
from graphmind_jax.data import DataConfig, load
from graphmind_jax.data.decoding import unpacked
from graphmind_jax.judge import manifest
from graphmind_jax.judge.logs import rows as logs
from graphmind_jax.judge.logs.files import file_records
from graphmind_jax.judge.logs.pools import Pool
from graphmind_jax.judge.picking.choice import Choice, choose
from graphmind_jax.judge.picking.files import grouped, held, stamp, written
from graphmind_jax.methods.calls import Attempt
from graphmind_jax.system.files import cache_root
from graphmind_jax.system.journal import Journal
from graphmind_jax.system.progress import Progress


@dataclass(frozen=True)
class Pick:
    answer: str | None
    reply: str | None
    confidence: float  # The chance that `answer` is right.
    judged: bool  # False where the plain vote chose.
    reason: str


def pick(
    question: str | Problem,
    replies: Sequence[str],
    folder: str,
    kind: str | None,
    cache: Path | None = None,
) -> Pick:
    """Without a `kind`, that of a question's answers is told from its replies."""
    pool = Pool(tuple(replies), ("stop",) * len(replies), ())
    if isinstance(question, str):
        problem, guess_kind = _problem(kind, dataclasses.replace(pool, question=question)), not kind
    else:
        problem, guess_kind = question, False
    return _pick(pool, *next(choose(folder, [(problem, pool)], 1, guess_kind, cache)))


def pick_file(
    source: Path, out: Path, folder: str, kind: str | None, data: DataConfig, requests: str | None
) -> Counter[str]:
    """Writes a row for each problem, in their order. Returns the count of each reason.

    Rows with no question find theirs in `data`, or in a batch's `requests`.
    """
    settings = [manifest.fingerprint(folder), kind]
    counts: Counter[str] = Counter()
    with contextlib.ExitStack() as stack:
        total, pools = stack.enter_context(grouped(_rows(source, data, requests), source))
        stack.enter_context(held(out))
        for row in written(out, (stamp(settings, pool) for pool in pools)):
            counts.update({row["reason"]: 1, "failed requests": row["failed"]})
        done = counts.total() - counts["failed requests"]
        progress = stack.enter_context(Progress("picking", total, done))
        journal = stack.enter_context(contextlib.closing(Journal(out)))
        behind, ahead = itertools.tee(pools)
        posed = ((_problem(kind, pool), pool) for pool in ahead)
        choices = choose(folder, posed, total - done, not kind, cache_root(data.cache_dir))
        for chosen, pool in zip(choices, behind, strict=True):
            best = _pick(pool, *chosen)
            ending = {"failed": pool.failed, "input": stamp(settings, pool)}
            journal.append({"id": pool.id, **vars(best), **ending})
            counts.update({best.reason: 1, "failed requests": pool.failed})
            progress.update(1)
    return +counts


def _pick(pool: Pool, attempts: Sequence[Attempt], choice: Choice) -> Pick:
    place = choice.place
    answer, reply = (None, None) if place is None else (attempts[place].answer, pool.replies[place])
    return Pick(answer, reply, choice.confidence, not choice.fell_back, choice.reason)


def _problem(kind: str | None, pool: Pool) -> Problem:
    return Problem(pool.id, pool.question, AnswerKind(kind or "number"), pool.premises)


def _rows(source: Path, data: DataConfig, requests: str | None) -> Iterator[Pool]:
    """Each row of the file, with its question."""
    given, asked = requests or data.data, None
    if requests and data.data:
        raise GraphMindError("give the questions by --requests or by --data, not by both")
    if given and (requests or _holds_requests(user_path(given), data.encoding)):
        asked = logs.read_requests(user_path(given), data.encoding)
    elif given:
        asked = {
            e.problem.id: logs.Asked("\n".join((*e.problem.premises, e.problem.question)))
            for e in load(data)
        }
    records = file_records(source, data.encoding)
    records = logs.of_a_batch(records) if requests else records
    columns = logs.QUESTIONS if data.question_column == "question" else (data.question_column,)
    for pool in logs.pools_of(records, columns, asked):
        if not (question := pool.question or (asked or {}).get(pool.id, logs.Asked("")).question):
            raise GraphMindError(
                f"{source} has no question for {f'the id {pool.id!r}' if pool.id else 'a row'}: "
                "name its --question_column, or give --data, or a batch's --requests"
            )
        yield dataclasses.replace(pool, question=question)


def _holds_requests(path: Path, encoding: str | None) -> bool:
    is_json = unpacked(path).suffix in (".jsonl", ".ndjson")
    first = next(file_records(path, encoding), None) if is_json else None
    return bool(first and first.has("custom_id") and first.has("body"))

"""Choosing among a problem's replies by a judge-weighted vote, for `pick` and for `score`."""

import functools
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice, repeat
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from graphmind_jax import answers
from graphmind_jax.answers.guessing import with_kind
from graphmind_jax.core.problem import Problem
from graphmind_jax.core.requests import Assess, Completion, Verdict, Verdicts
from graphmind_jax.gnn.parts import allowed_names
from graphmind_jax.judge import manifest
from graphmind_jax.judge.logs.pools import Pool
from graphmind_jax.judge.picking import confidence
from graphmind_jax.methods.calls import Attempt, read_solution
from graphmind_jax.system.children import cores
from graphmind_jax.system.worker import Worker, in_turns

if TYPE_CHECKING:
    from graphmind_jax.judge.serving import Judge

_AT_ONCE = 64  # Problems in a batch.
_WORTH_A_PROCESS = 500  # Problems. Starting one takes a few seconds.
_MOST_PROCESSES = 4  # Each holds its own JAX.
_JUDGED = "the judge weighed the vote"
_UNREAD = "the judge cannot read most of the replies"


class Choice(NamedTuple):
    place: int | None  # Of the chosen reply; None if none has an answer.
    reason: str
    judged: list[dict[str, Any]]  # For the trace: an entry for each reply.
    vote_share: float = 0.0
    confidence: float = 0.0
    figures: Sequence[float] = ()  # What `confidence` reads.

    @property
    def fell_back(self) -> bool:
        """Whether the plain vote chose."""
        return self.reason != _JUDGED


class Chosen(NamedTuple):
    attempts: list[Attempt]  # Each reply, read as a method would read it.
    choice: Choice


def choose(
    folder: str | None,
    pools: Iterable[tuple[Problem, Pool]],
    count: int,
    guess_kind: bool = False,
    cache: Path | None = None,
) -> Iterator[Chosen]:
    """A choice for each of `count` problems, in order, with only a few of them in memory.

    The judge in `folder` chooses where it can, and else the vote. A long job uses several cores.
    """
    rest = iter(pools)
    batches = iter(lambda: list(islice(rest, _AT_ONCE)), [])
    processes = min(count // _WORTH_A_PROCESS, _MOST_PROCESSES, cores())
    # A user's own layer may exist in this process alone, as in a notebook.
    if processes < 2 or not folder or allowed_names():
        return chain.from_iterable(map(_chooser(folder, guess_kind, cache), batches))
    children = [Worker("judge", _chooser, folder, guess_kind, cache) for _ in range(processes)]
    return chain.from_iterable(in_turns(children, batches))


def _chooser(
    folder: str | None, guess_kind: bool, cache: Path | None
) -> Callable[[Any], list[Chosen]]:
    def work(pools: Sequence[tuple[Problem, Pool]]) -> list[Chosen]:
        read = []
        for given, pool in pools:
            problem = with_kind(given, pool.replies) if guess_kind else given
            replies = map(Completion, pool.replies, cast(Any, pool.finishes))
            read.append((problem, [read_reply(problem, reply) for reply in replies]))
        return _choices(folder, read, cache)

    return work


def _choices(
    folder: str | None, pools: Sequence[tuple[Problem, list[Attempt]]], cache: Path | None
) -> list[Chosen]:
    voters = [(problem, [each for each in own if each.answer]) for problem, own in pools]
    requests = [
        Assess(problem, tuple(a.text for a in own), answers=tuple(a.answer for a in own))
        for problem, own in voters
    ]
    if folder:
        model = _opened(folder, cache, manifest.fingerprint(folder), allowed_names())
        reasons, found = [*map(model.obstacle, requests)], model.assess(requests)
    else:
        reasons, found = ["no judge was asked"] * len(pools), [Verdicts(())] * len(pools)
    choices = []
    for (problem, own), reason, verdicts in zip(pools, reasons, found, strict=True):
        given = chain(verdicts.each, repeat(Verdict(None, 1.0)))
        each = [next(given) if attempt.answer else Verdict(None, 0.0) for attempt in own]
        choices.append(Chosen(own, _choice(problem, own, each, reason)))
    return choices


@functools.lru_cache(maxsize=2)
def _opened(folder: str, cache: Path | None, *identity: object) -> "Judge":
    """Opening and compiling take seconds, and `gm.pick` is called a problem at a time."""
    from graphmind_jax.judge.serving import open_judge

    return open_judge(folder, cache)


def read_reply(problem: Problem, reply: Completion) -> Attempt:
    """Reads a reply as a method would. The notes on paths and fallbacks are discarded."""
    plan = read_solution(problem, reply)
    try:
        while True:
            next(plan)
    except StopIteration as finished:
        return finished.value


def _choice(
    problem: Problem, attempts: Sequence[Attempt], verdicts: Sequence[Verdict], reason: str | None
) -> Choice:
    """A tie of the plain vote goes to the first. The judge's choice does not depend on order."""
    voters = [place for place, attempt in enumerate(attempts) if attempt.answer]
    if not voters:
        return Choice(None, "no reply has an answer", [])
    if is_judged := any(verdicts[place].score is not None for place in voters):
        voters.sort(key=lambda place: (attempts[place].answer or "", attempts[place].text))
    weights = [verdicts[place].weight for place in voters]
    sides = answers.sides([attempts[place].answer for place in voters], problem, weights)
    members = defaultdict(list)
    for place, side in zip(voters, sides, strict=True):
        members[side].append(place)
    totals = {side: math.fsum(verdicts[p].weight for p in own) for side, own in members.items()}
    winner = max(totals, key=totals.__getitem__)
    spelled = (place for place in members[winner] if attempts[place].answer == winner)
    chosen = max(spelled, key=lambda place: verdicts[place].score or 0)
    votes, score = len(members[winner]), verdicts[chosen].score
    vote_share = votes / len(attempts)
    share = totals[winner] / (math.fsum(weights) or 1)
    figures = confidence.features(votes, len(attempts), share, score)
    sure = round(confidence.chance(figures), 4)
    if not is_judged:
        return Choice(chosen, reason or _UNREAD, [], vote_share, sure, figures)
    judged = [
        {
            "answer": attempt.answer,
            "score": _rounded(verdict.score),
            "chosen": place == chosen,
            "steps": [{"text": step.text, "score": _rounded(step.score)} for step in verdict.steps],
        }
        for place, (attempt, verdict) in enumerate(zip(attempts, verdicts, strict=True))
    ]
    return Choice(chosen, _JUDGED, judged, vote_share, sure, figures)


def _rounded(score: float | None) -> float | None:
    return None if score is None else round(score, 4)

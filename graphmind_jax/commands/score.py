"""`graphmind score`: replies that were made elsewhere, as a run folder that `report` reads."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from graphmind_jax import judge
from graphmind_jax.commands.flags import Flags
from graphmind_jax.core.config import Config, option
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.hashing import digest
from graphmind_jax.core.paths import user_path
from graphmind_jax.core.problem import Example, Result
from graphmind_jax.core.requests import Chat
from graphmind_jax.data import DataConfig
from graphmind_jax.gnn import parts
from graphmind_jax.gnn.config import CodeConfig
from graphmind_jax.llm.calls import Call, Served
from graphmind_jax.methods.calls import Attempt
from graphmind_jax.report.judges import judge_figures
from graphmind_jax.runs import provenance, summary
from graphmind_jax.runs.folder import FILES, Run, in_folder
from graphmind_jax.runs.samples import judge_samples, sample_figures
from graphmind_jax.runs.writer import open_run
from graphmind_jax.runtime.driver import Finished
from graphmind_jax.runtime.trace import trace_of
from graphmind_jax.system.files import cache_root
from graphmind_jax.system.progress import Progress


@dataclass(frozen=True)
class ScoreConfig(Config):
    """The replies."""

    replies: str | Iterable[Any] | None = option(
        None,
        'JSON Lines, plain or .gz, of {"reply": ...} or of {"replies": [...]}, or a log that pick'
        " reads. Rows are matched to"
        " problems by their id, their question or else their order.",
    )
    out: str | None = option(None, "The folder for results.jsonl and summary.json.", writes=FILES)
    judge: str | None = option(
        None,
        "A trained judge's folder, or `shipped`. The judge then weights the vote among each "
        "problem's replies.",
    )
    requests: str | None = option(
        None, "The input file of an OpenAI batch, from which its questions are read."
    )


def score(**keywords: Any) -> Run:
    """Scores replies from a file or from memory. `out` is optional."""
    flags = Flags.of(keywords, configs)
    return in_folder(flags.given.get("out"), lambda out: _score(flags.or_else(out=out)))


def main(flags: Flags) -> None:
    print(f"{summary.describe(_score(flags))}\nwritten to {flags.read(ScoreConfig).out}")


def configs(argv: Sequence[str]) -> Sequence[type[Config]]:
    return ScoreConfig, DataConfig, CodeConfig


def _score(flags: Flags) -> dict[str, Any]:
    """Writes the verdicts, over an earlier scoring of the same files, and returns their summary."""
    config = flags.read(ScoreConfig)
    data = flags.read(DataConfig)
    flags.refuse(data.idle(config.replies))
    replies = config.replies
    name = replies if isinstance(replies, str) else "replies"
    if replies is None or not name or not config.out:
        raise GraphMindError("score needs both --replies and --out")
    parts.allow(*flags.read(CodeConfig).allow_code)
    judged = {"judge": judge.fingerprint(config.judge)} if config.judge else {}
    pools = judge.load_pools(replies, data, requests=config.requests)
    examples = [example for example, _ in pools]
    texts = [pool.replies for _, pool in pools]
    manifest = {
        "method": "score_judged" if config.judge else "score",
        "model": Path(name.removesuffix(".gz")).stem,
        "seed": data.seed,
        "shard": None,
        "flags": judged,
        "selector": None,
        "replies_hash": digest(str(user_path(name).resolve()) if name is replies else texts)[:16],
        "versions": provenance.versions(),
        **provenance.describe_data(data, examples),
    }
    # Before the folder is opened, so that a stop halfway leaves an earlier scoring whole.
    lines = []
    with Progress("scoring", len(pools)) as progress:
        posed = ((example.problem, pool) for example, pool in pools)
        choices = judge.choose(config.judge, posed, len(pools), cache=cache_root(data.cache_dir))
        for (example, pool), chosen in zip(pools, choices, strict=True):
            lines.append(_lines(example, pool, chosen, bool(config.judge)))
            progress.update(1)
    rows = [row for row, _ in lines]
    figures = {key: manifest[key] for key in ("method", "dataset", "model")}
    figures |= summary.accuracy_figures(manifest["dataset"], examples, rows) | sample_figures(rows)
    figures |= judge_figures(rows) if config.judge else {}
    if failed := sum(pool.failed for _, pool in pools):
        figures["failed_requests"] = failed
    out = user_path(config.out)
    with open_run(out, manifest, manifest["problem_ids"], replace=True) as folder:
        for row, trace in lines:
            folder.add(row, trace)
        folder.summarize(figures)
    return figures


def _lines(
    example: Example, pool: judge.Pool, found: judge.Chosen, has_judge: bool
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The problem's lines of results.jsonl and traces.jsonl. Without a judge, the vote chooses."""
    problem, (attempts, choice) = example.problem, found
    served = [
        Served(text, cast(Any, finish), completion_tokens=tokens)
        for text, finish, tokens in zip(
            pool.replies, pool.finishes, pool.completion_tokens, strict=True
        )
    ]
    votes = [each.answer for each in attempts]
    chosen = Attempt() if choice.place is None else attempts[choice.place]
    if choice.place is None and attempts:  # Its outcome says why there is no answer.
        chosen = attempts[0]
    answer = chosen.answer
    row = summary.verdict(example, answer, chosen.outcome)
    details: dict[str, Any] = {}
    if not pool.single:
        row["samples"] = judge_samples(example, votes)
        row |= {"adaptive": True} if pool.adaptive else {}
        details = {"solution": chosen.text, "votes": votes}
    if has_judge:
        row |= {"judge_fell_back": choice.fell_back, "confidence": choice.confidence}
        details |= {"judged": choice.judged} if choice.judged else {}
    calls = tuple(Call.of(Chat("reply", (), sample=n), each) for n, each in enumerate(served))
    result = Result(answer, chosen.outcome, len(votes), details=details)
    return row, trace_of(problem, Finished(0, result, calls))

"""Scores replies that were made elsewhere, into a run folder that `report` can read."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from graphmind_jax import answers
from graphmind_jax import data as datasets
from graphmind_jax.core.config import Config, option
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.problem import Example, Outcome, Result
from graphmind_jax.core.requests import Chat
from graphmind_jax.data import DataConfig
from graphmind_jax.llm.calls import Call, Served
from graphmind_jax.runs import folder as runs
from graphmind_jax.runs import provenance, summary
from graphmind_jax.runtime.driver import Finished
from graphmind_jax.workflows.evaluation import trace_of

_METHOD = "score"


@dataclass(frozen=True)
class ScoreConfig(Config):
    """The replies."""

    replies: str | None = option(None, 'JSON Lines of {"reply": ...}, in the problems\' order.')
    out: str | None = option(None, "The folder for results.jsonl and summary.json.")


def score(config: ScoreConfig, data: DataConfig) -> dict[str, Any]:
    """Writes the verdicts, in place of any earlier scoring there, and returns their summary."""
    if not config.replies or not config.out:
        raise GraphMindError("score needs both --replies and --out")
    path, out = Path(config.replies).expanduser(), Path(config.out).expanduser()
    replies, examples = datasets.read_replies(path), datasets.load(data)
    if len(replies) != len(examples):
        raise GraphMindError(
            f"{path} has {len(replies)} replies for {len(examples)} problems: give one for each,"
            ' in order, with {"reply": null} where there is none'
        )
    manifest = {
        "method": _METHOD,
        "model": path.stem,
        "seed": data.seed,
        "shard": None,
        "flags": {},
        "selector": None,
        "versions": provenance.versions(),
        **provenance.describe_data(data, examples),
    }
    with runs.open_run(out, manifest, manifest["problem_ids"], replace=True) as folder:
        for example, reply in zip(examples, replies, strict=True):
            folder.add(*_judge(example, reply))
        folder.tidy()
        figures = {key: manifest[key] for key in ("method", "dataset", "model")}
        figures |= summary.accuracy_figures(manifest["dataset"], examples, folder.rows())
        folder.summarize(figures)
    return figures


def _judge(example: Example, reply: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """The problem's lines of results.jsonl and traces.jsonl."""
    answer = answers.extract(reply, example.problem)
    outcome = Outcome.NO_ANSWER if answer is None else Outcome.ANSWERED
    call = Call.of(Chat("reply", ()), Served(reply, "stop"))
    trace = trace_of(example.problem, Finished(0, Result(answer, outcome, 1), (call,)))
    return summary.verdict(example, answer, outcome), trace

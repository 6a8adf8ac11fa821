"""`graphmind pick`: the best answer to each problem, where nobody knows the right one."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from graphmind_jax import judge
from graphmind_jax.commands.flags import Flags, names
from graphmind_jax.core.config import Config, option
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.paths import user_path
from graphmind_jax.core.problem import AnswerKind, Problem
from graphmind_jax.data.config import ENCODING_HELP, DataConfig
from graphmind_jax.gnn import parts
from graphmind_jax.gnn.config import CodeConfig
from graphmind_jax.system.files import cache_root

# The other kinds need a problem's options or labels, which a row of replies does not give.
_KINDS = tuple(kind.value for kind in AnswerKind if kind not in ("choice", "label", "label_set"))


@dataclass(frozen=True)
class ChoiceConfig(Config):
    """How to choose."""

    judge: str = option("shipped", "A trained judge's folder, or `shipped`.")
    answer_kind: str | None = option(
        None,
        "The form of the answers. Default: inferred from each problem's replies.",
        choices=_KINDS,
    )
    cache_dir: str | None = option(
        None,
        "Where the compiled judge is kept. Default: GRAPHMIND_CACHE, or else your user cache "
        "folder.",
    )


@dataclass(frozen=True)
class PickConfig(Config):
    """The files."""

    replies: str | None = option(
        None,
        'JSON Lines of {"question": ..., "replies": [...]}, or a row for each reply; or a log of '
        "lm-evaluation-harness, of Inspect AI or of the OpenAI Batch API.",
    )
    out: str | None = option(
        None, "The JSON Lines file to write. The same command resumes it.", writes=(".",)
    )
    requests: str | None = option(
        None, "The input file of an OpenAI batch, from which its questions are read."
    )
    data: str | None = option(None, "A file of ids and questions, for rows that have only ids.")
    question_column: str = option("question", "The column of questions.")
    encoding: str | None = option(None, ENCODING_HELP)


def pick(question: str | Problem, replies: Iterable[str], **keywords: Any) -> judge.Pick:
    """The best of one problem's replies, with its answer and the chance that this is right."""
    flags = Flags.of(keywords, configs)
    flags.refuse(dict.fromkeys(names(PickConfig), "on one question"))
    config = _read(flags)
    is_list = isinstance(replies, Iterable) and not isinstance(replies, str | Mapping)
    texts = tuple(each or "" for each in replies) if is_list else ()
    if not is_list or not all(isinstance(each, str) for each in texts):
        raise GraphMindError("the replies must be a list of texts")
    if not isinstance(question, str | Problem):
        raise GraphMindError(f"the question must be text, not {type(question).__name__}")
    return judge.pick(
        question, texts, config.judge, config.answer_kind, cache_root(config.cache_dir)
    )


def main(flags: Flags) -> None:
    files = flags.read(PickConfig)
    config = _read(flags)
    if not files.replies or not files.out:
        raise GraphMindError("pick needs both --replies and --out")
    source, out = user_path(files.replies), user_path(files.out)
    data = DataConfig(
        "custom",
        files.data,
        encoding=files.encoding,
        question_column=files.question_column,
        cache_dir=config.cache_dir,
    )
    counts = judge.pick_file(source, out, config.judge, config.answer_kind, data, files.requests)
    for reason, count in counts.most_common():
        print(f"{count:>9,}  {reason}")
    print(f"written to {files.out}")


def configs(argv: Sequence[str]) -> Sequence[type[Config]]:
    return PickConfig, ChoiceConfig, CodeConfig


def _read(flags: Flags) -> ChoiceConfig:
    parts.allow(*flags.read(CodeConfig).allow_code)
    return flags.read(ChoiceConfig)

"""`graphmind prepare`: a library and its chains for a selector, or pools for a judge."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from graphmind_jax import judge
from graphmind_jax.commands import published
from graphmind_jax.commands.flags import Flags, names
from graphmind_jax.commands.method_flags import (
    SHARED,
)
from graphmind_jax.commands.prepare import chains, printing
from graphmind_jax.commands.published import Published, PublishedConfig
from graphmind_jax.core.config import Config, option
from graphmind_jax.core.domain import Domain
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.data import DataConfig
from graphmind_jax.embedding.encoders import EncoderConfig
from graphmind_jax.llm.config import ModelConfig
from graphmind_jax.methods.retrieval import RetrievalConfig
from graphmind_jax.theorems import domain_names
from graphmind_jax.theorems.annotator import AnnotatorConfig
from graphmind_jax.theorems.balance import BalanceConfig


@dataclass(frozen=True)
class PrepareConfig(Config):
    """What to prepare."""

    out: str | None = option(
        None,
        "The folder to write. Give it to graphmind train as --prepared.",
        writes=(".", "*.jsonl"),
    )
    domain: str | Domain | None = option(
        None,
        f"How problems become graphs: {', '.join(domain_names.BUILT_IN)}, or your package:NAME. "
        "Default: text if the rows state their steps, and otherwise the one that suits the "
        "library.",
    )
    annotator: str = option(
        "gold",
        "Where the training proofs come from: gold reads the dataset's own proofs or solutions, "
        "and llm has a model write them.",
        choices=("gold", "llm"),
    )
    library: str | None = option(
        None, "A JSON file of theorems (rules). Without it, the annotator finds the theorems."
    )
    library_size: int = option(80, "The most theorems that clustering keeps.", minimum=1)
    replies: str | Iterable[Any] | None = option(
        None,
        "A file of LLM replies, in a format that score reads. With it, the data is for a "
        "judge and not for a selector.",
    )
    dry_run: bool = option(False, "Estimate the LLM's calls and tokens, and stop.")

    def __post_init__(self) -> None:
        if self.domain is not None:
            object.__setattr__(self, "domain", domain_names.name_of(self.domain))
        super().__post_init__()


@dataclass(frozen=True)
class Preparation:
    """All the settings of one `prepare`."""

    run: PrepareConfig
    data: DataConfig
    balance: BalanceConfig = field(default_factory=BalanceConfig)
    retrieval: RetrievalConfig = field(default_factory=RetrievalConfig)
    encoder: EncoderConfig = field(default_factory=EncoderConfig)
    annotator: AnnotatorConfig = field(default_factory=AnnotatorConfig)
    model: ModelConfig = field(default_factory=ModelConfig)
    published: Published = field(default_factory=Published)

    def idle(self) -> dict[str, str]:
        idle = self.data.idle(self.run.library, self.run.replies) | self.model.idle()
        if self.run.annotator != "llm":
            unread = names(AnnotatorConfig, ModelConfig) - SHARED
            idle |= dict.fromkeys(unread, "without --annotator=llm")
        if self.run.library:
            idle["library_size"] = "with --library"
        if self.run.replies is not None:
            unread = names(BalanceConfig, EncoderConfig) - SHARED | names(RetrievalConfig)
            idle |= dict.fromkeys(
                [*unread, "library_size", "domain", "as_published"], "with --replies"
            )
        return idle


def prepare(**keywords: Any) -> dict[str, Any]:
    """Builds what a selector or a judge trains on, in `out`, and returns its figures."""
    return _execute(read(Flags.of(keywords, configs)))


def main(flags: Flags) -> None:
    job = read(flags)
    figures = _execute(job)
    if job.run.replies is not None:
        print(printing.FOR_A_JUDGE.format(**figures))
    else:
        print((printing.describe_estimate if job.run.dry_run else printing.describe)(figures))


def configs(argv: Sequence[str]) -> Sequence[type[Config]]:
    common = (PrepareConfig, PublishedConfig, DataConfig, BalanceConfig, RetrievalConfig)
    return (*common, EncoderConfig, AnnotatorConfig, ModelConfig)


def read(flags: Flags) -> Preparation:
    job = settings(flags)
    flags.refuse(job.idle())
    return job


def settings(flags: Flags) -> Preparation:
    config = flags.read(PrepareConfig)
    flags, switch = published.apply(flags, published.FOR_PREPARING, BalanceConfig, RetrievalConfig)
    return Preparation(
        run=config,
        data=flags.read(DataConfig),
        balance=flags.read(BalanceConfig),
        retrieval=flags.read(RetrievalConfig),
        encoder=flags.read(EncoderConfig),
        annotator=flags.read(AnnotatorConfig),
        model=flags.read(ModelConfig),
        published=switch,
    )


def _execute(job: Preparation) -> dict[str, Any]:
    if job.run.replies is not None:
        if job.run.dry_run or job.run.annotator != "gold" or job.run.library:
            raise GraphMindError(
                "--replies needs no LLM or library: drop --dry_run, --annotator and --library"
            )
        return judge.prepare(job.run.replies, job.data, job.run.out)
    if job.run.dry_run:
        return chains.estimate(job)
    return {"out": job.run.out, **chains.prepare_chains(job).record}

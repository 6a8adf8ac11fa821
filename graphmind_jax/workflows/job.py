"""An evaluation's settings, and what they come to once the data is read: problems and manifest."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from graphmind_jax import data as datasets
from graphmind_jax.core.config import Config, option
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.hashing import digest
from graphmind_jax.core.machine import Method, from_plan
from graphmind_jax.core.problem import Example
from graphmind_jax.data import DataConfig
from graphmind_jax.embedding.encoders import DEFAULT_ENCODER, EncoderConfig
from graphmind_jax.llm.config import ModelConfig
from graphmind_jax.llm.target import locate
from graphmind_jax.methods import registry
from graphmind_jax.methods.retrieval import RetrievalConfig
from graphmind_jax.methods.spec import MethodSpec
from graphmind_jax.methods.tally import Tally, tallied
from graphmind_jax.runs import provenance
from graphmind_jax.runtime.tools import encoder_for
from graphmind_jax.selector import serving

# Arithmetic word problems, like those the shipped selector was trained on, and users' own files.
SUIT_SHIPPED_SELECTOR = ("gsm8k", "svamp", "multiarith", "asdiv", "custom")


@dataclass(frozen=True)
class EvalConfig(Config):
    """The run."""

    method: str = option(
        "graphmind", f"One of {', '.join(registry.NAMES)}; or your own, as package.module:NAME."
    )
    out: str | None = option(None, "The run folder. The same command resumes it.")
    selector: str | None = option(
        None,
        "A trained selector's folder, or `shipped`. The shipped one is the default for "
        f"{', '.join(SUIT_SHIPPED_SELECTOR)}.",
    )
    train_data: str | None = option(
        None, "Solved problems for a method that learns from some. Default: the train split."
    )
    shard: str | None = option(
        None, "i/n runs every n-th problem. Count i from 0 to n-1, or from 1 to n."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self.shard_place()

    def shard_place(self) -> tuple[int, int]:
        """The shard's index, from 0, and the number of shards."""
        match = re.fullmatch(r"(\d{1,9})/(\d{1,9})", self.shard or "0/1")
        if not match or not int(match[2]) or int(match[1]) > int(match[2]):
            raise GraphMindError(f"--shard must be i/n with i from 0 to n, not {self.shard!r}")
        return int(match[1]) % int(match[2]), int(match[2])


@dataclass(frozen=True)
class Evaluation:
    """All the settings of one run."""

    run: EvalConfig
    data: DataConfig
    model: ModelConfig = field(default_factory=ModelConfig)
    method: Config | None = None  # The method's own settings; None gives its defaults.
    retrieval: RetrievalConfig = field(default_factory=RetrievalConfig)
    encoder: EncoderConfig | None = None


@dataclass(frozen=True)
class Job:
    spec: MethodSpec
    config: Config
    examples: tuple[Example, ...]  # This shard's.
    training: tuple[Example, ...]  # For the method's setup.
    selector: Path | None
    encoder: EncoderConfig
    manifest: Mapping[str, Any]  # run.json

    def setup_method(self) -> Method[Sequence[Example], Tally[Any]] | None:
        """The method's setup, if it has one. Like a plan, it may note paths and fallbacks."""
        if (setup := self.spec.setup) is None:
            return None
        return from_plan(lambda examples: tallied(setup(self.config, examples)))


def plan_job(evaluation: Evaluation, served_model: Callable[[], str | None]) -> Job:
    """Reads the data and checks the settings. `served_model` names the model if no flag does."""
    run, model = evaluation.run, evaluation.model
    spec = registry.find(run.method)
    config = evaluation.method or spec.config()
    if not isinstance(config, spec.config):
        raise GraphMindError(f"{run.method} takes a {spec.config.__name__}, not {config!r}")
    name, address = locate(model)
    examples = datasets.load(evaluation.data)
    selector = (
        selector_folder(run.selector, evaluation.data.dataset) if spec.needs_selector else None
    )
    encoder = encoder_for(evaluation.encoder or EncoderConfig(cache_dir=model.cache_dir), selector)
    training = _training(evaluation, examples) if spec.setup else ()
    index, count = run.shard_place()
    manifest = {
        "method": run.method,
        **provenance.describe_model(name or served_model(), embedded=not address),
        "endpoints": [address.public if address else "embedded"],
        "seed": model.seed,
        "shard": {"index": index, "count": count} if count > 1 else None,
        "flags": {
            **provenance.flags_of(config),
            **provenance.flags_of(evaluation.retrieval),
            **provenance.model_flags(model, embedded=not address),
            "encoder": encoder.encoder or DEFAULT_ENCODER,
        },
        "selector": str(selector.resolve()) if selector else None,
        "selector_hash": serving.fingerprint(selector) if selector else None,
        "train_hash": provenance.hash_examples(training) if training else None,
        "code_hash": _code_hash(spec),
        "versions": provenance.versions(),
        **provenance.describe_data(evaluation.data, examples),
    }
    return Job(spec, config, examples[index::count], training, selector, encoder, manifest)


def selector_folder(flag: str | None, dataset: str) -> Path:
    """The selector that `--selector` means for a dataset."""
    if flag and flag != "shipped":
        return Path(flag).expanduser()
    if flag or dataset in SUIT_SHIPPED_SELECTOR:
        return serving.SHIPPED
    raise GraphMindError(
        f"{dataset} needs a --selector: the shipped one knows arithmetic word problems only."
        " Make one with `prepare` and `train`, or insist with --selector=shipped"
    )


def _training(evaluation: Evaluation, evaluated: Sequence[Example]) -> tuple[Example, ...]:
    """Training problems, without validation ones and without any that this run is scored on."""
    source, given = evaluation.data, evaluation.run.train_data
    hint = f"{evaluation.run.method} learns from solved problems: give some with --train_data"
    if given:
        source = replace(source, data=given, split=None, resplit=False)
    elif source.is_one_file and source.split != "validation":  # Other rows may be test problems.
        raise GraphMindError(hint)
    else:
        source = replace(source, split="train")
    try:
        loaded = datasets.load(replace(source, limit=None), "train")
    except GraphMindError as error:
        raise error if given else GraphMindError(f"{hint} ({error})") from None
    kept = tuple(e for e in datasets.disjoint(loaded, evaluated) if not datasets.is_validation(e))
    if not kept:
        raise GraphMindError(f"{hint} (those at hand are all evaluated, or kept for validation)")
    return kept


def _code_hash(spec: MethodSpec) -> str | None:
    """Changes with the method's source, and so with its prompts."""
    module = inspect.getmodule(getattr(spec.plan, "func", spec.plan))
    file = getattr(module, "__file__", None)
    if file is None or not Path(file).is_file():
        return None
    built_in = Path(registry.__file__).parent
    files = built_in.rglob("*.py") if built_in in Path(file).parents else [Path(file)]
    return digest([each.read_text(encoding="latin-1") for each in sorted(files)])[:16]

"""An evaluation's settings, and what they come to once the data is read: problems and manifest."""

import contextlib
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from graphmind_jax import data as datasets
from graphmind_jax import judge as judges
from graphmind_jax.core.config import Config, option
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.files import user_path
from graphmind_jax.core.machine import Method, from_plan
from graphmind_jax.core.problem import Example
from graphmind_jax.data import DataConfig
from graphmind_jax.data.memory import in_memory
from graphmind_jax.embedding.encoders import DEFAULT_ENCODER, EncoderConfig
from graphmind_jax.gnn import parts
from graphmind_jax.gnn.config import CodeConfig
from graphmind_jax.llm.config import ModelConfig
from graphmind_jax.llm.target import locate, resolve
from graphmind_jax.methods import registry
from graphmind_jax.methods.assessing import JudgedConfig
from graphmind_jax.methods.retrieval import RetrievalConfig
from graphmind_jax.methods.spec import MethodSpec
from graphmind_jax.methods.tally import Tally, tallied
from graphmind_jax.runs import code, provenance
from graphmind_jax.runs.folder import read_summary
from graphmind_jax.runs.resuming import begun_run
from graphmind_jax.runtime.tools import encoder_for
from graphmind_jax.selector import serving, shipped, trained_on
from graphmind_jax.selector.config import FormulaConfig
from graphmind_jax.selector.folder import LIBRARY, read_manifest
from graphmind_jax.theorems import read_library


@dataclass(frozen=True)
class EvalConfig(Config):
    """The run."""

    method: str | MethodSpec = option(
        "graphmind", f"One of {', '.join(registry.NAMES)}; or your own, as package.module:NAME."
    )
    out: str | None = option(None, "The run folder. The same command resumes it.")
    selector: str | None = option(
        None,
        "A trained selector's folder, `shipped` or `shipped:DATASET`. A shipped one is the default "
        f"for {', '.join(shipped.BY_DATASET)}.",
    )
    train_data: str | None = option(
        None, "Solved problems for a method that learns from some. Default: the train split."
    )
    shard: str | None = option(
        None, "i/n runs every n-th problem. Count i from 0 to n-1, or from 1 to n."
    )

    def __post_init__(self) -> None:
        if not isinstance(self.train_data, str | os.PathLike | None):  # Problems, from Python.
            object.__setattr__(self, "train_data", in_memory(self.train_data))
        super().__post_init__()
        if not isinstance(self.method, str | MethodSpec):
            kind = type(self.method).__name__
            raise GraphMindError(f"--method must be a name or a MethodSpec, not a {kind}")
        self.shard_place()

    def spec(self) -> MethodSpec:
        return registry.find(self.method)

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
    code: CodeConfig = field(default_factory=CodeConfig)


@dataclass(frozen=True)
class Job:
    """An evaluation with everything resolved. Nothing after `plan_job` looks at the settings."""

    out: Path | None
    spec: MethodSpec
    config: Config
    retrieval: RetrievalConfig
    model: ModelConfig  # With the model named, and the prices that the run has recorded.
    encoder: EncoderConfig
    selector: Path | None
    judge: Path | None
    examples: tuple[Example, ...]  # This shard's.
    training: tuple[Example, ...]  # For the method's setup.
    training_overlap: int | None  # How many of `examples` the selector trained on, if it knows.
    manifest: Mapping[str, Any]  # run.json
    exported: Mapping[str, Any] | None  # The summary, where `out` is a finished run's export.

    def setup_method(self) -> Method[Sequence[Example], Tally[Any]] | None:
        """The method's setup, if it has one. Like a plan, it may note paths and fallbacks."""
        if (setup := self.spec.setup) is None:
            return None
        return from_plan(lambda examples: tallied(setup(self.config, examples)))


def plan_job(evaluation: Evaluation, *, offline: bool = False) -> Job:
    """Reads the data and checks the settings. Unless `offline`, it may ask a server its model."""
    run, spec = evaluation.run, evaluation.run.spec()
    name, config = code.method_name(run.method), evaluation.method or spec.config()
    if not isinstance(config, spec.config):
        raise GraphMindError(f"{name} takes a {spec.config.__name__}, not {config!r}")
    parts.allow(*evaluation.code.allow_code)
    address, judge = locate(evaluation.model)[1], judge_folder(config)
    examples = datasets.load(evaluation.data)
    index, count = run.shard_place()
    training = _training(name, evaluation, examples) if spec.setup else ()
    out = user_path(run.out) if run.out else None
    begun = (begun_run(out) if out else None) or {}
    selector = _selector(evaluation, examples, begun) if uses_selector(spec, config) else None
    config, retrieval = for_selector(
        spec, config, evaluation.retrieval, selector, evaluation.data.dataset, begun.get("flags")
    )
    encoder = evaluation.encoder or EncoderConfig(cache_dir=evaluation.model.cache_dir)
    encoder = encoder_for(encoder, selector)
    finished = _finished(out) if out and begun else None
    model = _model(evaluation.model, begun, may_ask=not (offline or finished))
    manifest = {
        "method": name,
        **provenance.describe_model(model.model, embedded=not address),
        "endpoints": [address.public if address else "embedded"],
        "server_builds": [],
        "seed": model.seed,
        "shard": {"index": index, "count": count} if count > 1 else None,
        "flags": {
            **provenance.flags_of(config),
            **provenance.flags_of(retrieval),
            **provenance.model_flags(model, embedded=not address),
            "encoder": encoder.encoder or DEFAULT_ENCODER,
        },
        "prices": provenance.prices(model),
        "selector": str(selector.resolve()) if selector else None,
        "selector_hash": serving.fingerprint(selector) if selector else None,
        "judge": str(judge.resolve()) if judge else None,
        "judge_hash": judges.fingerprint(judge) if judge else None,
        "train_hash": provenance.hash_examples(training) if training else None,
        "code_hash": code.source_hash(spec),
        "user_code_hash": code.user_code_hash(name, spec, config),
        "versions": provenance.versions(),
        **provenance.describe_data(evaluation.data, examples),
    }
    shard = examples[index::count]
    return Job(
        out=out,
        spec=spec,
        config=config,
        retrieval=retrieval,
        model=model,
        encoder=encoder,
        selector=selector,
        judge=judge,
        examples=shard,
        training=training,
        training_overlap=trained_on(selector, (e.problem for e in shard)) if selector else None,
        manifest=manifest,
        exported=finished if begun.get("exported") else None,
    )


def for_selector(
    spec: MethodSpec,
    config: Config,
    retrieval: RetrievalConfig,
    selector: Path | None,
    dataset: str,
    recorded: Mapping[str, Any] | None = None,
) -> tuple[Config, RetrievalConfig]:
    """The settings, with the defaults that depend on the selector. A begun run keeps its own."""
    manifest = read_manifest(selector) if selector else None
    if selector and (wanted := spec.theorem_fields):
        theorems = read_library(selector / LIBRARY).theorems
        if not any(getattr(theorem, name) for theorem in theorems for name in wanted):
            raise GraphMindError(
                f"this method needs theorems that have a {' or an '.join(wanted)}, as FinQA's "
                f"do, and those of {selector} have none"
            )
    defaults = spec.defaults.get(
        manifest.dataset if manifest else dataset, spec.defaults.get("", {})
    )
    unset = [name for name in defaults if getattr(config, name, "") is None]
    config = replace(config, **{name: (recorded or defaults).get(name) for name in unset})
    uses_gnn = getattr(config, "selection", "gnn") == "gnn"
    return config, retrieval.settled(
        uses_gnn and bool(manifest and isinstance(manifest.config, FormulaConfig))
    )


def uses_selector(spec: MethodSpec, config: Config) -> bool:
    return spec.needs_selector and getattr(config, "selection", "") != "none"


def judge_folder(config: Config) -> Path | None:
    """The judge that a method's settings ask for."""
    flag = config.judge if isinstance(config, JudgedConfig) else None
    return judges.locate(flag) if flag else None


def _selector(
    evaluation: Evaluation, examples: Sequence[Example], begun: Mapping[str, Any]
) -> Path:
    """A run on a user's file that was begun with the shipped selector keeps it."""
    flag, dataset = evaluation.run.selector, evaluation.data.dataset
    problems = [example.problem for example in examples]
    if not flag and begun.get("selector_hash") and dataset == "custom":
        flag = "shipped"
    folder = shipped.choose(flag, dataset, problems)
    if not flag:
        shipped.check_unseen(folder, dataset, problems)
    return folder


def _finished(out: Path) -> Mapping[str, Any] | None:
    """The summary of a complete run. A damaged one is met later, by the folder's writer."""
    with contextlib.suppress(GraphMindError):
        if (summary := read_summary(out)) and summary.get("complete"):
            return summary
    return None


def _model(config: ModelConfig, begun: Mapping[str, Any], may_ask: bool) -> ModelConfig:
    """What no flag gives comes from the begun run, the default, or the server."""
    name, _ = locate(config)
    if name is None:  # A finished run can be shown again with its server gone.
        name = resolve(config).model if may_ask else begun.get("model")
    return replace(config, model=name, **provenance.prices(config) or begun.get("prices") or {})


def _training(
    name: str, evaluation: Evaluation, evaluated: Sequence[Example]
) -> tuple[Example, ...]:
    """Training problems, without validation ones and without any that this run is scored on."""
    source, given = evaluation.data, evaluation.run.train_data
    hint = f"{name} learns from solved problems: give some with --train_data"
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

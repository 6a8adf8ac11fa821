"""Resolves an evaluation's settings, once its data is read, into its problems and its manifest."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from graphmind_jax import data as datasets
from graphmind_jax import judge as judges
from graphmind_jax.commands.method_flags import asks_llm, for_selector, judge_folder, uses_selector
from graphmind_jax.commands.published import note_selector
from graphmind_jax.core.config import Config
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.machine import Method, from_plan
from graphmind_jax.core.paths import user_path
from graphmind_jax.core.problem import Example
from graphmind_jax.embedding.encoders import DEFAULT_ENCODER, EncoderConfig
from graphmind_jax.gnn import parts
from graphmind_jax.llm.config import ModelConfig
from graphmind_jax.llm.target import locate, resolve
from graphmind_jax.methods.retrieval import RetrievalConfig
from graphmind_jax.methods.spec import MethodSpec
from graphmind_jax.methods.tally import Tally, tallied
from graphmind_jax.runs import code, provenance
from graphmind_jax.runs.folder import read_summary
from graphmind_jax.runs.resuming import begun_run
from graphmind_jax.runtime.tools import encoder_for
from graphmind_jax.selector import manifest as stored
from graphmind_jax.selector import serving, shipped, trained_on

if TYPE_CHECKING:
    from graphmind_jax.commands.evaluate import Evaluation


@dataclass(frozen=True)
class Job:
    """An evaluation with everything resolved. Nothing after `plan_job` looks at the settings."""

    out: Path | None
    spec: MethodSpec
    config: Config
    retrieval: RetrievalConfig
    model: ModelConfig  # With the model named, and the prices that the run has recorded.
    has_llm: bool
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


def plan_job(evaluation: "Evaluation", *, offline: bool = False) -> Job:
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
    selector = _selector(evaluation, examples) if uses_selector(spec, config) else None
    config, retrieval = for_selector(
        spec, config, evaluation.retrieval, selector, evaluation.data.dataset, begun.get("flags")
    )
    note_selector(evaluation.published, selector)
    encoder = evaluation.encoder or EncoderConfig(cache_dir=evaluation.model.cache_dir)
    encoder = encoder_for(encoder, selector)
    finished = _finished(out) if out and begun else None
    has_llm = asks_llm(spec, config)
    model = _model(evaluation.model, begun, may_ask=has_llm and not (offline or finished))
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
        **evaluation.published.record(),
        "prices": provenance.prices(model),
        "selector": str(selector.resolve()) if selector else None,
        "domain": stored.read_manifest(selector).domain if selector else None,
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
        has_llm=has_llm,
        encoder=encoder,
        selector=selector,
        judge=judge,
        examples=shard,
        training=training,
        training_overlap=trained_on(selector, (e.problem for e in shard)) if selector else None,
        manifest=manifest,
        exported=finished if begun.get("exported") else None,
    )


def _selector(evaluation: "Evaluation", examples: Sequence[Example]) -> Path:
    flag, dataset = evaluation.run.selector, evaluation.data.dataset
    problems = [example.problem for example in examples]
    folder = shipped.choose(flag, dataset, problems, evaluation.published.as_published)
    if not flag:
        shipped.check_unseen(folder, dataset, problems)
    return folder


def _finished(out: Path) -> Mapping[str, Any] | None:
    """The summary of a complete run. The folder's writer deals with a damaged one later."""
    with contextlib.suppress(GraphMindError):
        if (summary := read_summary(out)) and summary.get("complete"):
            return summary
    return None


def _model(config: ModelConfig, begun: Mapping[str, Any], may_ask: bool) -> ModelConfig:
    """Fills in missing settings from the run being resumed, the defaults, or the server."""
    name, _ = locate(config)
    if name is None:  # A finished run can be shown again with its server gone.
        name = resolve(config).model if may_ask else begun.get("model")
    return replace(config, model=name, **provenance.prices(config) or begun.get("prices") or {})


def _training(
    name: str, evaluation: "Evaluation", evaluated: Sequence[Example]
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
        raise GraphMindError(
            f"{hint} (the available ones are all being evaluated, or are kept for validation)"
        )
    return kept

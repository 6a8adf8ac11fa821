"""From a dataset to a theorem library, annotated chains and their embeddings."""

import dataclasses
import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast

from graphmind_jax import data
from graphmind_jax.commands.prepare import resuming
from graphmind_jax.core.config import Config
from graphmind_jax.core.domain import Domain
from graphmind_jax.core.encoder import Encoder
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.graph import Chain
from graphmind_jax.core.paths import user_path
from graphmind_jax.core.problem import Example
from graphmind_jax.embedding.encoders import open_encoder
from graphmind_jax.llm.target import Target, resolve
from graphmind_jax.methods.retrieval import is_cut, retrieve_with
from graphmind_jax.runs import provenance
from graphmind_jax.runs.folder import LEDGER
from graphmind_jax.runtime.driver import open_driver
from graphmind_jax.system import files
from graphmind_jax.system.progress import say
from graphmind_jax.theorems import annotator, domain_names, gold, prepared
from graphmind_jax.theorems.assembly import assemble
from graphmind_jax.theorems.library import Library, read_library

if TYPE_CHECKING:
    from graphmind_jax.commands.prepare import Preparation

# A library, each example that has a chain with that chain, and the annotator's own figures.
_Annotated = tuple[Library, list[tuple[Example, Chain]], dict[str, Any]]
HOW_TO_NAME = "to name a step's theorem, begin the step with its id in brackets"
_NO_SOLUTIONS = "these problems have no worked solutions: use --annotator=llm"
# A selector copies this record and may be published, so flags that only give a location are left
# out.
_PLACES = {
    "replies",
    "data",
    "data_mirror",
    "out",
    "library",
    "cache_dir",
    "base_url",
    "embedding_base_url",
}


def prepare_chains(job: "Preparation") -> prepared.Prepared:
    """Writes the folder `job.run.out`, or resumes it."""
    config, source = job.run, job.data
    if not config.out:
        raise GraphMindError("--out is needed: the folder to write")
    library, examples = _inputs(job)
    name = domain_for(job, examples, library)
    domain = domain_names.find(name)
    used = library or (gold.catalogue_of(domain) if config.annotator == "gold" else None)
    reads_all = bool(config.annotator == "gold" and domain.default_preset.READS_ALL_PREMISES)
    job = dataclasses.replace(job, retrieval=job.retrieval.settled(reads_all))
    out, given = user_path(config.out), _flags_of(*vars(job).values())
    encoder = open_encoder(job.encoder)
    with prepared.claim(out, config.library, job.data.encoding):
        target = resolve(job.model) if config.annotator == "llm" else None
        resuming.bind(out, _settings(job, examples, library, encoder, target))
        library, chains, record = (
            _with_llm(job, examples, library, encoder, target)
            if target
            else _from_gold(job, domain, examples, used, encoder)
        )
        if target:  # Only now is the library known, and so the domain.
            domain = domain_names.find(name := domain_for(job, examples, library))
            chains = [(example, _regrown(domain, example, chain)) for example, chain in chains]
        train = [chain for example, chain in chains if not data.is_validation(example)]
        validation = [chain for example, chain in chains if data.is_validation(example)]
        if not train:
            clue = (
                f": see {out / 'attempts.jsonl'}"
                if target
                else f" with this library; {HOW_TO_NAME}"
            )
            raise GraphMindError(f"no training problem yielded a proof{clue}")
        # A stated proof needs all of its premises.
        read = [each for each in examples if target or not each.steps]
        record |= {
            "flags": {name: value for name, value in given.items() if name not in _PLACES},
            "premises_cut": sum(is_cut(job.retrieval, example.problem) for example in read),
            "problems": len(examples),
            "yield": len(chains) / len(examples),
        }
        record["library_given"] = bool(config.library)
        say("embedding the proofs")
        result = assemble(
            source.dataset,
            name,
            library,
            train,
            validation,
            encoder,
            job.balance,
            source.seed,
            record,
        )
        prepared.save_prepared(out, result)
    return result


def domain_for(job: "Preparation", examples: Sequence[Example], library: Library | None) -> str:
    return cast(str, job.run.domain) or gold.default_domain(job.data.dataset, examples, library)


def estimate(job: "Preparation") -> dict[str, Any]:
    """What `prepare` would cost at most. Sends and writes nothing."""
    _, examples = _inputs(job)
    config = job.run
    calls = prompt = completion = 0
    if config.annotator == "llm":
        calls, prompt, completion = annotator.most_cost(
            job.annotator,
            [example.problem for example in examples],
            job.retrieval.budget,
            0 if config.library else config.library_size,
        )
    return {
        "problems": len(examples),
        "calls": calls,
        "prompt_tokens": prompt,
        "completion_tokens": completion,
        "cost": job.model.price(prompt, completion),
    }


def _inputs(job: "Preparation") -> tuple[Library | None, Sequence[Example]]:
    config, source = job.run, job.data
    if source.split == "test":
        raise GraphMindError("--split=test would put test problems in training: use train")
    library = read_library(config.library, source.encoding) if config.library else None
    if library and library.has_formulas and config.annotator == "llm":
        raise GraphMindError(
            "a library of formulas is matched to the dataset's own programs, with no LLM: remove "
            "--annotator=llm"
        )
    examples = data.load(source, default_split="train")
    if all(map(data.is_validation, examples)):
        raise GraphMindError("every problem falls in the validation tenth: give more problems")
    if config.annotator == "llm" and all(example.gold is None for example in examples):
        raise GraphMindError(
            "--annotator=llm checks each proof against the gold answer, but the data has none"
        )
    if config.annotator == "llm" and any(example.problem.theorems for example in examples):
        raise GraphMindError(
            "--annotator=llm cannot use a row's own theorems: give the rows' `steps` instead"
        )
    return library, examples


def _flags_of(*configs: Config) -> dict[str, Any]:
    return {k: v for config in configs for k, v in provenance.flags_of(config).items()}


def _settings(
    job: "Preparation",
    examples: Sequence[Example],
    library: Library | None,
    encoder: Encoder,
    target: Target | None,
) -> dict[str, Any]:
    """All that shapes the result, in the form of a run's manifest."""
    config, source = job.run, job.data
    described = provenance.describe_data(source, examples)
    settings = {key: described[key] for key in ("dataset", "selection")}
    settings["data_hash"] = provenance.hash_examples(examples, with_steps=True)
    shaping = {
        "annotator": config.annotator,
        "domain": config.domain,
        "library": f"sha256:{prepared.library_digest(library)[:8]}" if library else None,
        **({} if library else {"library_size": config.library_size}),
        "seed": source.seed,
        "encoder": encoder.name,
        **_flags_of(job.balance, job.retrieval),
    }
    if target:
        settings |= provenance.describe_model(target.model, embedded=not target.address)
        shaping |= provenance.model_flags(job.model, embedded=not target.address)
        shaping |= _flags_of(job.annotator)
    return settings | {"flags": shaping}


def _from_gold(
    job: "Preparation",
    domain: Domain,
    examples: Sequence[Example],
    library: Library | None,
    encoder: Encoder,
) -> _Annotated:
    say(f"reading the solutions of {len(examples):,} problems")
    sizes = job.run.library_size, job.data.seed
    found = gold.annotate(
        domain, job.data.dataset, examples, library, encoder, job.retrieval, *sizes
    )
    if not found.labels and not found.chains:
        raise GraphMindError(_NO_SOLUTIONS)
    return found.library, list(found.chains), {"step_labels": dict(found.labels)}


def _with_llm(
    job: "Preparation",
    examples: Sequence[Example],
    library: Library | None,
    encoder: Encoder,
    target: Target,
) -> _Annotated:
    config = job.run
    model = dataclasses.replace(job.model, model=target.model)
    out, retrieval = user_path(config.out or ""), job.retrieval
    every = examples
    examples = [
        dataclasses.replace(example, problem=retrieve_with(encoder, retrieval, example.problem))
        for example in every
        if example.gold is not None
    ]
    with open_driver(model, job.encoder, ledger=out / LEDGER) as driver:
        stages = resuming.Stages(driver, out)
        if library is None:
            train = [example.problem for example in examples if not data.is_validation(example)]
            found = annotator.discover(stages.run, train, config.library_size, model.seed)
        else:
            found = annotator.Discovery(library, {}, {})
        done = annotator.annotate(stages.run, job.annotator, examples, found)
    rows = (json.dumps({"version": prepared.VERSION, **row}) + "\n" for row in done.attempts)
    files.write_text(out / "attempts.jsonl", "".join(rows))
    files.write_text(out / "pool.jsonl", _pool_of(every, done.attempts))
    chains = [(each, chain) for each, chain in zip(examples, done.chains, strict=True) if chain]
    if library is None:
        fitted = [pair for pair in chains if not data.is_validation(pair[0])]
        library = annotator.with_operations(found.library, [chain for _, chain in fitted])
        library = annotator.with_answers(library, fitted)
    return library, chains, done.record | {"model": target.model, **stages.record()}


def _regrown(domain: Domain, example: Example, chain: Chain) -> Chain:
    """The model's steps, as this domain's loop would add them."""
    graph = domain.start(example.problem)
    for step in chain.graph.steps:
        graph = domain.expand(graph, step.theorem, step.text, None)
    return Chain(chain.id, graph)


def _pool_of(examples: Sequence[Example], attempts: Sequence[dict[str, Any]]) -> str:
    """The answered attempts, wrong ones too, as the lines of a pool that a judge can learn from."""
    replies: dict[str, list[str]] = {example.problem.id: [] for example in examples}
    for attempt in attempts:
        replies[attempt["id"]] += [attempt["reply"]] * bool(attempt["answer"])
    return "".join(json.dumps({"id": k, "replies": each}) + "\n" for k, each in replies.items())

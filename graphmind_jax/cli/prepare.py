"""`graphmind prepare`: a theorem library, annotated chains and their embeddings."""

import dataclasses
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from graphmind_jax import data
from graphmind_jax.cli.flags import Flags
from graphmind_jax.core import files
from graphmind_jax.core.config import Config, option
from graphmind_jax.core.encoder import Encoder
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.graph import Chain
from graphmind_jax.core.problem import Example
from graphmind_jax.methods.retrieval import RetrievalConfig, is_cut, retrieve_with
from graphmind_jax.runtime import preparing, provenance
from graphmind_jax.runtime.config import ModelConfig
from graphmind_jax.runtime.driver import open_driver
from graphmind_jax.runtime.encoders import EncoderConfig, open_encoder
from graphmind_jax.runtime.progress import say
from graphmind_jax.runtime.target import Target, resolve
from graphmind_jax.theorems import annotator, gold, prepared
from graphmind_jax.theorems.assembly import assemble
from graphmind_jax.theorems.balance import BalanceConfig
from graphmind_jax.theorems.library import Library, read_library

# A library, each example that has a chain with that chain, and the annotator's own figures.
_Annotated = tuple[Library, list[tuple[Example, Chain]], dict[str, Any]]
# A selector inherits the record, and may be published: these say only where things were.
_PLACES = {"data", "data_mirror", "out", "library", "cache_dir", "base_url", "embedding_base_url"}


@dataclass(frozen=True)
class PrepareConfig(Config):
    """What to prepare."""

    out: str | None = option(None, "The folder to write, for graphmind train --prepared.")
    annotator: str = option(
        "gold",
        "gold reads the dataset's own solutions; llm has a model write rules and chains.",
        choices=("gold", "llm"),
    )
    library: str | None = option(None, "A library file to use, in place of finding the theorems.")
    library_size: int = option(80, "The most theorems that clustering keeps.", minimum=1)
    dry_run: bool = option(False, "Estimate the LLM's calls and tokens, and stop.")


def configs(argv: Sequence[str]) -> Sequence[type[Config]]:
    common = (PrepareConfig, data.DataConfig, BalanceConfig, RetrievalConfig, EncoderConfig)
    return (*common, annotator.AnnotatorConfig, ModelConfig)


def run(flags: Flags) -> None:
    config, source = flags.read(PrepareConfig), flags.read(data.DataConfig)
    given = _flags_of(flags, *configs(()))
    if not config.out and not config.dry_run:
        raise GraphMindError("--out is needed: the folder to write")
    if source.split == "test":
        raise GraphMindError("--split=test would put test problems in training: use train")
    library = read_library(config.library) if config.library else None
    examples = data.load(source, default_split="train")
    if all(map(data.is_validation, examples)):
        raise GraphMindError("every problem falls in the validation tenth: give more problems")
    if config.annotator == "llm" and all(example.gold is None for example in examples):
        raise GraphMindError("--annotator=llm keeps chains by their answers, but the data has none")
    if config.dry_run:
        print(_estimate(flags, examples))
        return
    out, dataset = Path(config.out or ""), source.dataset or ""
    encoder = open_encoder(flags.read(EncoderConfig))
    with prepared.claim(out, config.library):
        target = resolve(flags.read(ModelConfig)) if config.annotator == "llm" else None
        preparing.bind(out, _settings(flags, examples, library, encoder, target))
        library, chains, record = (
            _with_llm(flags, examples, library, encoder, target)
            if target
            else _from_gold(flags, examples, library, encoder)
        )
        train = [chain for example, chain in chains if not data.is_validation(example)]
        validation = [chain for example, chain in chains if data.is_validation(example)]
        if not train:
            raise GraphMindError(f"no training problem has a chain: see {out / 'attempts.jsonl'}")
        retrieval = flags.read(RetrievalConfig)
        record |= {
            "flags": {name: value for name, value in given.items() if name not in _PLACES},
            "premises_cut": sum(is_cut(retrieval, example.problem) for example in examples),
            "problems": len(examples),
            "yield": len(chains) / len(examples),
        }
        record["library_given"] = bool(config.library)
        balance = flags.read(BalanceConfig)
        say("embedding the chains")
        result = assemble(
            dataset, library, train, validation, encoder, balance, source.seed, record
        )
        prepared.save_prepared(out, result)
    print(_describe(result, out))


def _flags_of(flags: Flags, *kinds: type[Config]) -> dict[str, Any]:
    return {k: v for kind in kinds for k, v in provenance.flags_of(flags.read(kind)).items()}


def _settings(
    flags: Flags,
    examples: Sequence[Example],
    library: Library | None,
    encoder: Encoder,
    target: Target | None,
) -> dict[str, Any]:
    """All that shapes the result, in the form of a run's manifest."""
    config, source = flags.read(PrepareConfig), flags.read(data.DataConfig)
    described = provenance.describe_data(source, examples)
    settings = {key: described[key] for key in ("dataset", "selection", "data_hash")}
    shaping = {
        "annotator": config.annotator,
        "library": f"sha256:{prepared.library_digest(library)[:8]}" if library else None,
        **({} if library else {"library_size": config.library_size}),
        "seed": source.seed,
        "encoder": encoder.name,
        **_flags_of(flags, BalanceConfig, RetrievalConfig),
    }
    if target:
        settings |= provenance.describe_model(target.model, embedded=not target.address)
        shaping |= provenance.model_flags(flags.read(ModelConfig), embedded=not target.address)
        shaping |= _flags_of(flags, annotator.AnnotatorConfig)
    return settings | {"flags": shaping}


def _from_gold(
    flags: Flags, examples: Sequence[Example], library: Library | None, encoder: Encoder
) -> _Annotated:
    config, source = flags.read(PrepareConfig), flags.read(data.DataConfig)
    say(f"reading the solutions of {len(examples):,} problems")
    worked = gold.work_through(source.dataset or "", examples, encoder, flags.read(RetrievalConfig))
    train = [each for each in worked if not data.is_validation(each.example)]
    if not train:
        raise GraphMindError("these problems have no worked solutions: use --annotator=llm")
    library = library or gold.cluster(train, config.library_size, source.seed)
    return library, gold.label(worked, library, encoder), {}


def _with_llm(
    flags: Flags,
    examples: Sequence[Example],
    library: Library | None,
    encoder: Encoder,
    target: Target,
) -> _Annotated:
    config = flags.read(PrepareConfig)
    model = dataclasses.replace(flags.read(ModelConfig), model=target.model)
    out, retrieval = Path(config.out or ""), flags.read(RetrievalConfig)
    examples = [
        dataclasses.replace(example, problem=retrieve_with(encoder, retrieval, example.problem))
        for example in examples
        if example.gold is not None
    ]
    with open_driver(model, flags.read(EncoderConfig), ledger=out / "spending.jsonl") as driver:
        stages = preparing.Stages(driver, out)
        if library is None:
            train = [example.problem for example in examples if not data.is_validation(example)]
            found = annotator.discover(stages.run, train, config.library_size, model.seed)
        else:
            found = annotator.Discovery(library, {}, {})
        limits = flags.read(annotator.AnnotatorConfig)
        done = annotator.annotate(stages.run, limits, examples, found)
    rows = (json.dumps({"version": prepared.VERSION, **row}) + "\n" for row in done.attempts)
    files.write_text(out / "attempts.jsonl", "".join(rows))
    chains = [(e, chain) for e, chain in zip(examples, done.chains, strict=True) if chain]
    fitted = [chain for example, chain in chains if not data.is_validation(example)]
    library = library or annotator.with_operations(found.library, fitted)
    return library, chains, done.record | {"model": target.model, **stages.record()}


def _estimate(flags: Flags, examples: Sequence[Example]) -> str:
    config = flags.read(PrepareConfig)
    if config.annotator == "gold":
        return f"{len(examples):,} problems; --annotator=gold makes no LLM calls"
    calls, prompt, completion = annotator.most_cost(
        flags.read(annotator.AnnotatorConfig),
        [example.problem for example in examples],
        flags.read(RetrievalConfig).premise_tokens,
        0 if config.library else config.library_size,
    )
    price = flags.read(ModelConfig).price(prompt, completion)
    return (
        f"{len(examples):,} problems: at most {calls:,} calls, about {prompt:,} prompt tokens and "
        f"at most {completion:,} completion tokens"
    ) + ("" if price is None else f", which would cost {price:,.2f}")


def _describe(result: prepared.Prepared, out: Path) -> str:
    record = result.record
    used = sum(count > 0 for count in record["steps_per_theorem"].values())
    lines = [
        f"yield: {len(result.train) + len(result.validation):,} chains from "
        f"{record['problems']:,} problems ({record['yield']:.1%})",
        f"train: {len(result.train):,} chains, {record['train_steps']:,} steps "
        f"({record['balanced_steps']:,} with --balance_labels)",
        f"validation: {len(result.validation):,} chains, {record['validation_steps']:,} steps",
        f"library: {record['theorems']:,} theorems, {used:,} in use: {out / 'library.json'}",
    ]
    if "verdicts" in record:
        verdicts = ", ".join(f"{count:,} {name}" for name, count in record["verdicts"].items())
        counted = record.get("estimate", record)
        tokens = counted["prompt_tokens"] + counted["completion_tokens"]
        lines.append(f"attempts: {verdicts}; {record['calls']:,} calls, {tokens:,} tokens")
    if record.get("rejected_requests"):
        lines.append(
            f"the endpoint rejected {record['rejected_requests']:,} requests"
            f" ({record['first_rejection']})"
        )
    if record.get("refused_problems"):
        lines.append(f"dropped: {record['refused_problems']:,} problems, refused at every attempt")
    if record["premises_cut"]:
        lines.append(f"premises cut to --premise_tokens: {record['premises_cut']:,} problems")
    if shares := record.get("yield_by_answer"):
        lines.append("by answer: " + ", ".join(f"{a} {k} of {n}" for a, (k, n) in shares.items()))
    return "\n".join(lines)

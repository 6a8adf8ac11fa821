"""Probes a sweep's selector on its validation chains, and on the test problems if it has any."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from graphmind_jax import data
from graphmind_jax.commands.probe import VERSION, gold_steps
from graphmind_jax.commands.sweep.cells import SelectorCell
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.hashing import digest
from graphmind_jax.embedding.encoders import open_encoder
from graphmind_jax.gnn import parts
from graphmind_jax.runs.provenance import flags_of, hash_examples
from graphmind_jax.selector import fingerprint, open_selector
from graphmind_jax.selector.manifest import PROBE, read_manifest
from graphmind_jax.system import files
from graphmind_jax.system.buckets import local_copy
from graphmind_jax.theorems import load_prepared

Scores = Mapping[str, Any]


def probe_cell(cell: SelectorCell) -> dict[str, Scores]:
    """The scores on each split. The selector's probe.json, which a report reads, has the last."""
    from graphmind_jax.selector import probe

    folder, job, test = cell.folder, cell.recipe.training, cell.test
    parts.allow(job.model.layer, job.model.readout)  # The user's own flags named them.
    encoder = open_encoder(replace(job.encoder, encoder=read_manifest(folder).encoder))
    cache = files.cache_root(job.encoder.cache_dir)
    selector = functools.cache(lambda: open_selector(folder, encoder, cache))

    def on_validation() -> Scores:
        prepared = load_prepared(local_copy(job.run.prepared or ""))
        if not (chains := prepared.validation):
            raise GraphMindError(
                f"{cell.recipe.prepared} has no validation proofs: prepare more problems"
            )
        steps = probe.Steps(
            chains, selector().library.theorems, read_manifest(folder).config.CHOOSES_MOVES
        )
        scores = probe.probe(selector(), steps, encoder)
        return {"dataset": prepared.dataset, "problems": len(chains), **scores}

    path = folder / ("probe_validation.json" if test else PROBE)
    found = {"validation": _kept(path, on_validation, split="validation")}
    if not test:
        return found
    examples = data.load(test.data)

    def on_test() -> Scores:
        given = test.data.dataset, examples, encoder, test.retrieval
        steps, subject = gold_steps(selector(), folder, *given)
        return subject | probe.probe(selector(), steps, encoder)

    inputs = digest([hash_examples(examples, with_steps=True), flags_of(test.retrieval)])
    try:
        return found | {"test": _kept(folder / PROBE, on_test, split="test", inputs=inputs)}
    except probe.NoGoldSteps:
        if not cell.run:  # An end-to-end run needs only the answers.
            raise
        files.write_json(folder / PROBE, found["validation"], VERSION)
        return found


def _kept(path: Path, measure: Callable[[], Scores], **subject: str) -> Scores:
    """The scores in `path`, measured again unless they are for this selector and data."""
    subject["selector"] = fingerprint(path.parent)
    if path.exists() and (earlier := files.read_json(path, VERSION)).items() >= subject.items():
        return earlier
    files.write_json(path, scores := {**measure(), **subject}, VERSION)
    return scores

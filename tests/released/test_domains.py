"""Selector folders that record no domain get the one that they were built with."""

import json
import shutil
import zlib
from pathlib import Path

import pytest

from graphmind_jax.core.graph import ReasoningGraph
from graphmind_jax.domains.law import LAW
from graphmind_jax.selector import fingerprint, shipped
from graphmind_jax.selector.manifest import library_of, read_manifest


def test_the_arithmetic_selector_keeps_the_fingerprint_that_run_folders_hold():
    folder = shipped.folders()["gsm8k"]
    assert (read_manifest(folder).domain, fingerprint(folder)) == ("arithmetic", "d6ad0c1ab59bf0d1")


def test_a_released_finance_selector_keeps_its_fingerprint_and_its_recipe(tmp_path):
    shutil.copy(Path(__file__).with_name("finance_selector.json"), tmp_path / "selector.json")
    shutil.copy(shipped.folders()["finqa"] / "library.json", tmp_path)
    (tmp_path / "weights.npz").write_bytes(b"weights")
    manifest = read_manifest(tmp_path)
    assert (manifest.domain, fingerprint(tmp_path)) == ("finance", "f22d10945c5e59fc")
    assert (manifest.config.generated, manifest.config.decline) == (0, False)


def as_stored(tmp_path, library_of="legalbench", **settings):
    """The released law selector's manifest, of format 3, with other settings and a library."""
    content = json.loads(Path(__file__).with_name("law_selector.json").read_text())
    content |= {"dataset": "custom", "config": content["config"] | settings}
    (tmp_path / "selector.json").write_text(json.dumps(content))
    shutil.copy(shipped.folders()[library_of] / "library.json", tmp_path)
    return read_manifest(tmp_path)


@pytest.mark.parametrize(
    ("library", "names", "domain"),
    [
        ("gsm8k", False, "arithmetic"),
        ("gsm8k", True, "law"),
        ("legalbench", False, "law"),
        ("finqa", False, "finance"),
    ],
)
def test_the_switches_and_then_the_library_tell_the_domain(tmp_path, library, names, domain):
    manifest = as_stored(tmp_path, library, names=names, limits=False, phrases=False)
    assert (manifest.domain, "mentions" in manifest.config.relation_names) == (domain, names)


def test_a_released_law_selector_keeps_its_fingerprint_and_its_inputs(tmp_path):
    config = as_stored(tmp_path).config
    (tmp_path / "weights.npz").write_bytes(b"weights")
    assert fingerprint(tmp_path) == "dec3dd1288e5e18b"
    facts = ("Facts: Ava is from Texas.", "Mia is from TX.", "Ava sues Mia for $2 million.")
    state = ReasoningGraph((*facts, "Is there diversity jurisdiction?"))
    layout = LAW.lay_out(state, library_of(tmp_path), config)
    nodes = [(node.text, node.features, [*map(int, node.marks)]) for node in layout.nodes]
    edges = [*map(layout.edges_of, config.relation_names)]
    assert zlib.crc32(repr([nodes, edges]).encode()) == 1316752372


def test_message_attention_opens_as_the_attention_layer(tmp_path):
    assert as_stored(tmp_path, message_attention=True).config.layer == "attention"

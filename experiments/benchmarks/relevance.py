"""Whether `--train_encoder` brought the premises of a proof nearer to its question.

    python -m experiments.benchmarks.relevance SELECTOR FILE_WITH_PROOFS

For the frozen and the tuned encoder, it prints the mean share of a proof's n premises that are
among the n nearest to the question.
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np

from graphmind_jax.core.encoder import Encoder, tunable
from graphmind_jax.embedding.encoders import EncoderConfig, open_encoder
from graphmind_jax.gnn.config import ENCODER, ENCODER_SETTINGS
from graphmind_jax.gnn.storage import read_weights
from graphmind_jax.selector.manifest import read_manifest


def share_found(row: dict[str, Any], encoder: Encoder) -> float:
    vectors = encoder.encode([row["question"], *row["premises"]])
    used = {use for step in row["steps"] for use in step["uses"] if use < len(row["premises"])}
    nearest = np.argsort(-vectors[1:] @ vectors[0])[: len(used)]
    return len(used & {*nearest.tolist()}) / len(used)


def main(selector: Path, proofs: Path) -> None:
    manifest = read_manifest(selector)
    if not manifest.config.train_encoder:
        sys.exit(f"relevance: error: {selector} was trained without --train_encoder")
    rows = [*map(json.loads, proofs.read_text("utf-8").splitlines())]
    frozen = open_encoder(EncoderConfig(manifest.encoder))
    params, settings = read_weights(selector, ENCODER_SETTINGS)
    tuned = tunable(frozen).tuned(params[ENCODER], settings)
    for name, encoder in (("frozen", frozen), ("tuned", tuned)):
        mean = np.mean([share_found(row, encoder) for row in rows])
        print(f"{name}: {mean:.1%} over {len(rows)} problems")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))

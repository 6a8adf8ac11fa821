"""The files of a selector folder that serving reads. Needs no JAX."""

import dataclasses
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from graphmind_jax.core import files
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.selector.config import SelectorConfig

if TYPE_CHECKING:
    import numpy as np

VERSION = 1  # Covers the weights, and so the features of words.py and layout.py.
MANIFEST = "selector.json"
LIBRARY = "library.json"
WEIGHTS = "weights.npz"
METRICS = "metrics.jsonl"


@dataclass(frozen=True)
class Manifest:
    """What a selector was trained on, and how."""

    dataset: str
    encoder: str
    width: int  # Of the encoder's vectors.
    data_hash: str
    config: SelectorConfig
    counts: Mapping[str, int]  # Training steps of each theorem that has any.
    held_out: tuple[str, ...] = ()  # Theorems that training never saw.


def write_manifest(folder: Path, manifest: Manifest) -> None:
    files.write_json(folder / MANIFEST, dataclasses.asdict(manifest), VERSION)


def read_manifest(folder: Path) -> Manifest:
    if not (folder / MANIFEST).is_file():
        raise GraphMindError(f"{folder} is not a selector: it has no {MANIFEST}")
    content = files.read_json(folder / MANIFEST, VERSION)
    del content["version"]
    try:
        content["config"] = SelectorConfig(**content["config"])
        content["held_out"] = tuple(content["held_out"])
        return Manifest(**content)
    except (KeyError, TypeError) as error:
        raise GraphMindError(f"{folder / MANIFEST} is damaged: {error!r}") from None


def write_weights(folder: Path, params: Mapping[str, "np.ndarray"], vocabulary: Any) -> None:
    """Exports flat parameters in half precision. Checkpoints keep them in full."""
    import numpy as np

    arrays: dict[str, Any] = {name: np.asarray(value, np.float16) for name, value in params.items()}
    with files.atomic(folder / WEIGHTS) as scratch:
        np.savez_compressed(scratch, vocabulary=vocabulary, **arrays)


def weights_path(folder: Path) -> Path:
    if not (folder / WEIGHTS).is_file():
        raise GraphMindError(f"{folder} has no weights yet: run the same graphmind train again")
    return folder / WEIGHTS


def read_weights(folder: Path) -> tuple[dict[str, "np.ndarray"], "np.ndarray"]:
    """The flat parameters, and the vocabulary."""
    import numpy as np

    try:
        with weights_path(folder).open("rb") as file:
            arrays = dict(np.load(file))
        vocabulary = arrays.pop("vocabulary")
    except (zipfile.BadZipFile, EOFError, KeyError, ValueError):
        raise GraphMindError(f"{folder / WEIGHTS} is damaged: train the selector again") from None
    return {name: value.astype(np.float32) for name, value in arrays.items()}, vocabulary

"""One file of a hub repository, for models and encoders alike."""

from pathlib import Path

import huggingface_hub as hub

from graphmind_jax.system.progress import Bar

# The default model and encoder are pinned. Other repositories follow their main branch.
REVISIONS = {
    "HuggingFaceTB/SmolLM3-3B": "fcdab600285a1a9288ed2b08a38e2499bb9cca79",
    "Xenova/all-MiniLM-L6-v2": "751bff37182d3f1213fa05d7196b954e230abad9",
}


def fetch(repository: str, name: str, revision: str | None) -> Path:
    return Path(hub.hf_hub_download(repository, name, revision=revision, tqdm_class=Bar))

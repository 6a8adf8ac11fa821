"""Paths and addresses as users write them."""

import os
import re
from pathlib import Path

from graphmind_jax.core.errors import GraphMindError


def user_path(name: str | os.PathLike[str]) -> Path:
    """A path as a user wrote it, where a leading ~ or ~name is a home folder."""
    path = Path(name)
    try:
        return path.expanduser()
    except RuntimeError:
        if os.path.lexists(path.parts[0]):
            return path
        raise GraphMindError(f"{path.parts[0]} is not the home folder of any user") from None


def is_address(name: object) -> bool:
    """`Path` turns gs://x into gs:/x, which must not become a local folder either."""
    return bool(re.match(r"[a-z][a-z0-9+]+:/", str(name)))

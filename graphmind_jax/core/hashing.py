"""Hashes that stored formats rely on, and which must therefore never change."""

import hashlib
import json
from typing import Any


def digest(value: Any) -> str:
    """SHA-256 of a JSON value."""
    return hashlib.sha256(json.dumps(value, default=dict).encode()).hexdigest()

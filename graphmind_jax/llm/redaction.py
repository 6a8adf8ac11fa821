"""The one rule for what a file or a terminal may show of a flag. Pure, and safe to apply twice."""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any

from graphmind_jax.core.hashing import digest

_HIDDEN = "[hidden]"
_CREDENTIAL_FLAG = re.compile(r"(api_?key|password|secret|(access|api|auth)_token)$")
_ADDRESS_FLAG = re.compile(r"(url|mirror)$")
_ADDRESS = re.compile(r"([a-z][a-z\d+]*://)(?:.*@)?([^?#]*)(?:[?#](.*))?", re.I | re.S)
_HASH = re.compile(r"sha256:[\da-f]{8}")
_PLAIN_FIELDS = ("reasoning_effort", "effort", "verbosity")  # Of --extra_body: "low", "high"...


def public_flag(name: str, value: Any) -> Any:
    """The value without its secrets. What can change a result is hashed, so a change shows."""
    if not isinstance(value, str) or not value:
        return value
    if _CREDENTIAL_FLAG.search(name):
        return _HIDDEN
    if name == "extra_body":
        try:
            return json.dumps(_with_secrets(json.loads(value), _hashed), sort_keys=True)
        except ValueError:
            return _hashed(value)
    if address := _ADDRESS.fullmatch(value.strip()):
        scheme, place, query = address.groups()
        return scheme + place + (f"?{_hashed(query)}" if query else "")
    return _hashed(value) if _ADDRESS_FLAG.search(name) else value


def public_flags(flags: Mapping[str, Any]) -> dict[str, Any]:
    return {name: public_flag(name, value) for name, value in flags.items()}


def secrets_in(extra_body: Any) -> list[str]:
    """The strings of a parsed --extra_body that `public_flag` hides."""
    found: list[str] = []
    _with_secrets(extra_body, found.append)
    return found


def _with_secrets(value: Any, change: Callable[[str], Any], name: str = "") -> Any:
    if isinstance(value, dict):
        return {key: _with_secrets(each, change, key) for key, each in value.items()}
    if isinstance(value, list):
        return [_with_secrets(each, change, name) for each in value]
    return change(value) if isinstance(value, str) and name not in _PLAIN_FIELDS else value


def _hashed(text: str) -> str:
    return text if _HASH.fullmatch(text) else f"sha256:{digest(text)[:8]}"

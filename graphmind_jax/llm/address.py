"""An endpoint's address and key."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from graphmind_jax.core.errors import GraphMindError


@dataclass(frozen=True)
class Address:
    """Where requests go. Its fields may hold secrets: only `public` is shown or stored."""

    url: str = field(repr=False)
    key: str | None = field(default=None, repr=False)

    @property
    def public(self) -> str:
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc.lower()}{parts.path.rstrip('/')}"

    @property
    def is_loopback(self) -> bool:
        return urlsplit(self.url).hostname in ("localhost", "127.0.0.1", "::1")

    def redact(self, text: str, *others: str) -> str:
        """Servers echo keys in their errors, whole or with the middle starred out."""
        for secret in (self.key, urlsplit(self.url).query, *others):
            if secret and len(secret) > 3:
                text = text.replace(secret, "[hidden]")
        return re.sub(r"\bsk-[\w*.-]{8,}", "[hidden]", text)


def address_at(url: str, flag: str = "--base_url") -> Address:
    """A checked address, with the key from the environment."""
    key = os.environ.get("OPENAI_API_KEY", "").strip()
    if not (key.isascii() and key.isprintable()):
        raise GraphMindError("OPENAI_API_KEY holds a character that cannot be part of a key")
    url = url.strip()
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or not url.isprintable():
        raise GraphMindError(f"{flag} must look like http://localhost:8000/v1")
    if "@" in parts.netloc:
        raise GraphMindError(f"{flag} must not contain a password: put the key in OPENAI_API_KEY")
    return Address(re.sub(r"/chat/completions/?$", "", url), key or None)

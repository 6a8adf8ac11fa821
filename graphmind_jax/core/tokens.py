"""Token counts without a tokenizer."""

import re

# Small models spend a token on each digit, and on the space before a number.
TOKEN = re.compile(r"[A-Za-z]{1,9}| (?=\d)|\S")


def estimate_tokens(text: str) -> int:
    """Changing it changes which premises a run keeps."""
    return len(TOKEN.findall(text)) + 1  # And the line break or end mark after it.

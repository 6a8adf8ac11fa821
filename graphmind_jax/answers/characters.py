"""Digits, signs and spaces of every script, in ASCII."""

import functools
import re
import unicodedata

# What NFKC leaves alone. An em dash may be punctuation, so `numerals` decides whether it is a sign.
_OTHERS = {"−": "-", "➖": "-", "˗": "-", "—": "—", "―": "—", "⁄": "/", "∕": "/"}
_OTHERS |= {"٫": ".", "٬": ",", "٪": "%", "。": ". ", "।": ". "}
# This mark includes a space, which the ASCII one does not.
_PAUSE = re.compile(r"(?<!\d)，|，(?!\d{3}(?!\d))")
_RAISED = re.compile("[⁻⁰¹²³⁴-⁹]+")
_VULGAR = re.compile("[¼-¾⅐-⅞]")


def folded(text: str) -> str:
    """`text` with `－４２％` as `-42%`. Not NFKC as a whole, which makes 102 of 10²."""
    if text.isascii():
        return text
    return re.sub(r"[^\x00-\x7f]", lambda each: _fold(each[0]), _PAUSE.sub(", ", text))


def on_one_line(text: str) -> str:
    """`text` with `10³` as `10^3`, and `2½` as `2 1/2`."""
    if text.isascii():
        return text
    text = _RAISED.sub(lambda power: "^" + unicodedata.normalize("NFKC", power[0]), text)
    return folded(_VULGAR.sub(lambda part: " " + unicodedata.normalize("NFKC", part[0]), text))


@functools.lru_cache(maxsize=4096)
def _fold(character: str) -> str:
    category = unicodedata.category(character)
    if character in _OTHERS:
        return _OTHERS[character]
    if category == "Nd":
        return str(unicodedata.decimal(character))
    if category in ("Pd", "Zs"):
        return "-" if category == "Pd" else " "
    is_variant = unicodedata.decomposition(character).startswith(("<wide>", "<small>"))
    return unicodedata.normalize("NFKC", character) if is_variant else character

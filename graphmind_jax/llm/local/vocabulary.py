"""A checkpoint's tokenizer and chat template, as GGUF metadata."""

import datetime
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gguf
from sentencepiece import SentencePieceProcessor

from graphmind_jax.core.errors import GraphMindError

_BYTES = {"type": "ByteLevel", "add_prefix_space": False, "use_regex": True}
_LLAMA3_WORD = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
# llama.cpp knows a pre-tokeniser only by name. These are the steps that each name stands for.
_RULES: dict[str, list[dict[str, Any]]] = {
    "gpt-2": [_BYTES],
    "smollm": [{"type": "Digits", "individual_digits": True}, _BYTES],
    "llama-bpe": [
        {"type": "Split", "pattern": {"Regex": _LLAMA3_WORD}, "behavior": "Isolated"},
        _BYTES | {"use_regex": False},
    ],
}
_SENTENCEPIECE = "default"
_CLOCK = re.compile(r"""strftime_now\(\s*(["'])([^"']*)\1\s*\)""")
_DAY = datetime.date(2025, 7, 8)  # Any day would do, so long as it never changes.


def splitting_rule(folder: Path, name: str) -> str:
    """llama.cpp's name for the pre-tokeniser. Refuses one that it would apply differently."""
    tokenizer = _read(folder / "tokenizer.json")
    if tokenizer["model"].get("byte_fallback"):
        if (folder / "tokenizer.model").exists():
            return _SENTENCEPIECE
        fault = "its SentencePiece scores are in a tokenizer.model, which it lacks"
    else:
        steps = _steps(tokenizer)
        for rule, known in _RULES.items():
            if len(steps) == len(known) and all(map(_agree, steps, known)):
                return rule
        fault = f"its pre-tokeniser, {json.dumps(steps)}, is none of {', '.join(_RULES)}"
    raise GraphMindError(f"cannot convert {name}: {fault}; give --model a GGUF of it")


def add_vocabulary(writer: gguf.GGUFWriter, folder: Path, size: int) -> None:
    tokenizer, rule = _read(folder / "tokenizer.json"), splitting_rule(folder, str(folder))
    sentencepiece = rule == _SENTENCEPIECE
    kind = gguf.TokenType
    entries = {
        index: (text, kind.BYTE if sentencepiece and text.startswith("<0x") else kind.NORMAL)
        for text, index in tokenizer["model"]["vocab"].items()
    }
    for token in tokenizer.get("added_tokens", ()):
        role = kind.CONTROL if token["special"] else kind.USER_DEFINED
        entries[token["id"]] = (token["content"], role)
    tokens = [entries.get(index, (f"[PAD{index}]", kind.UNUSED)) for index in range(size)]
    writer.add_tokenizer_model("llama" if sentencepiece else "gpt2")
    writer.add_tokenizer_pre(rule)
    writer.add_token_list([text for text, _ in tokens])
    writer.add_token_types([role for _, role in tokens])
    if sentencepiece:
        writer.add_token_scores(_scores(folder, size))
        writer.add_add_space_prefix(_adds_prefix_space(folder, tokenizer))
    special = gguf.SpecialVocab(folder, load_merges=not sentencepiece, n_vocab=size)
    if rule == "llama-bpe":  # llama.cpp would begin with a token that SmolLM3 does not use.
        special.add_special_token.setdefault("bos", False)
    if isinstance(template := special.chat_template, str):  # No prompt may change overnight.
        special.chat_template = _CLOCK.sub(lambda m: json.dumps(_DAY.strftime(m[2])), template)
    special.add_to_gguf(writer, True)


def _scores(folder: Path, size: int) -> list[float]:
    """The order in which pieces merge. Tokens that were added later never do."""
    pieces = SentencePieceProcessor(model_file=str(folder / "tokenizer.model"))
    return [pieces.get_score(index) if index < len(pieces) else -1e3 for index in range(size)]


def _adds_prefix_space(folder: Path, tokenizer: Mapping[str, Any]) -> bool:
    settings = folder / "tokenizer_config.json"
    stated = _read(settings).get("add_prefix_space") if settings.exists() else None
    if stated is not None:
        return bool(stated)
    return any(
        step["type"] in ("Prepend", "Metaspace") and step.get("prepend_scheme") != "never"
        for step in _steps(tokenizer)
    )


def _steps(tokenizer: Mapping[str, Any]) -> list[dict[str, Any]]:
    """All that is done to a text before its pieces merge."""
    before, splitter = (tokenizer.get(stage) or {} for stage in ("normalizer", "pre_tokenizer"))
    steps = [*before.get("normalizers", [before]), *splitter.get("pretokenizers", [splitter])]
    return [step for step in steps if step]


def _agree(step: Mapping[str, Any], known: Mapping[str, Any]) -> bool:
    return all(step.get(setting, value) == value for setting, value in known.items())


def _read(path: Path) -> Any:
    return json.loads(path.read_bytes())

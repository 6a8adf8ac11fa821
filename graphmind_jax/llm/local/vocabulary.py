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

# llama.cpp knows a tokenizer's splitting rule by name.
_SPLITTING_RULES = {
    ("ByteLevel",): "gpt-2",
    ("Digits", "ByteLevel"): "smollm",
    ("Split", "ByteLevel"): "llama-bpe",
}
_CLOCK = re.compile(r"""strftime_now\(\s*(["'])(?P<format>[^"']*)\1\s*\)""")
_PINNED_DAY = datetime.date(2025, 7, 8)  # Any day would do, so long as it never changes.


def check_tokenizer(folder: Path, name: str) -> None:
    """Refuses a tokenizer that llama.cpp would apply differently."""
    tokenizer = _read(folder / "tokenizer.json")
    if _is_sentencepiece(tokenizer):
        if (folder / "tokenizer.model").exists():
            return
        fault = "its SentencePiece scores are in a tokenizer.model, which it lacks"
    elif _rule(tokenizer) is None:
        fault = "its tokenizer splits text in an unknown way"
    elif any(step.get("add_prefix_space") for step in _steps(tokenizer)):
        fault = "llama.cpp cannot add_prefix_space for its kind of tokenizer"
    else:
        return
    raise GraphMindError(f"cannot convert {name}: {fault}; give --model a GGUF of it")


def add_vocabulary(writer: gguf.GGUFWriter, folder: Path, size: int) -> None:
    tokenizer = _read(folder / "tokenizer.json")
    sentencepiece = _is_sentencepiece(tokenizer)
    kind = gguf.TokenType
    entries = {
        index: (text, kind.BYTE if sentencepiece and text.startswith("<0x") else kind.NORMAL)
        for text, index in tokenizer["model"]["vocab"].items()
    }
    for token in tokenizer.get("added_tokens", ()):
        role = kind.CONTROL if token["special"] else kind.USER_DEFINED
        entries[token["id"]] = (token["content"], role)
    tokens = [entries.get(index, (f"[PAD{index}]", kind.UNUSED)) for index in range(size)]
    rule = "default" if sentencepiece else _rule(tokenizer)
    assert rule is not None  # `check_tokenizer` refuses that.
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
    if isinstance(special.chat_template, str):
        special.chat_template = pin_date(special.chat_template)
    special.add_to_gguf(writer, True)


def pin_date(template: str) -> str:
    """The chat template with a fixed day for today, so that no prompt changes overnight."""
    return _CLOCK.sub(lambda call: json.dumps(_PINNED_DAY.strftime(call["format"])), template)


def _scores(folder: Path, size: int) -> list[float]:
    """The order in which pieces merge. Tokens that were added later never do."""
    pieces = SentencePieceProcessor(model_file=str(folder / "tokenizer.model"))
    return [pieces.get_score(index) if index < len(pieces) else -1e3 for index in range(size)]


def _adds_prefix_space(folder: Path, tokenizer: Mapping[str, Any]) -> bool:
    settings = folder / "tokenizer_config.json"
    stated = _read(settings).get("add_prefix_space") if settings.exists() else None
    if stated is not None:
        return bool(stated)
    normalizer = tokenizer.get("normalizer") or {}
    return any(
        step.get("type") == "Prepend"
        or (step.get("type") == "Metaspace" and step.get("prepend_scheme") != "never")
        for step in (*normalizer.get("normalizers", [normalizer]), *_steps(tokenizer))
    )


def _is_sentencepiece(tokenizer: Mapping[str, Any]) -> bool:
    return bool(tokenizer["model"].get("byte_fallback"))


def _steps(tokenizer: Mapping[str, Any]) -> list[dict[str, Any]]:
    splitter = tokenizer.get("pre_tokenizer") or {}
    return splitter.get("pretokenizers", [splitter])


def _rule(tokenizer: Mapping[str, Any]) -> str | None:
    return _SPLITTING_RULES.get(tuple(step.get("type", "") for step in _steps(tokenizer)))


def _read(path: Path) -> Any:
    return json.loads(path.read_bytes())

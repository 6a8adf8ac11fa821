"""How a model's sentence-transformers settings turn a text into one vector."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from graphmind_jax.core.errors import GraphMindError

if TYPE_CHECKING:
    import numpy as np

# Each mode, with the key that older files set for it. Such files join their modes in this order.
_KEYS = {
    "cls": "pooling_mode_cls_token",
    "max": "pooling_mode_max_tokens",
    "mean": "pooling_mode_mean_tokens",
    "mean_sqrt_len_tokens": "pooling_mode_mean_sqrt_len_tokens",
    "weightedmean": "pooling_mode_weightedmean_tokens",
    "lasttoken": "pooling_mode_lasttoken",
}
_MODULE = re.compile(r"sentence_transformers\.(?:\w+\.)*(\w+)")
_MEAN = ("mean",)


@dataclass(frozen=True)
class Pooling:
    """The default is the mean of a text's token states."""

    modes: tuple[str, ...] = _MEAN  # Their vectors are joined.
    prompt: str = ""  # It goes before each text.
    skips_prompt: bool = False
    lower_case: bool = False
    width: int | None = None  # The vector is cut to it.
    unknown: tuple[str, ...] = ()  # Modules that only the ONNX graph itself could apply.
    # The modes that the encoder's name alone stands for, as it does in stored selectors.
    implied: tuple[str, ...] = _MEAN

    @property
    def needs_states(self) -> bool:
        """Whether a vector that the graph has pooled by itself might be another one."""
        return self.skips_prompt or (self.modes != self.implied and not self.unknown)

    @property
    def label(self) -> str:
        """What follows the model's name in the encoder's, unless that name says it all."""
        prompt = f"prompt {self.prompt!r}{' left out' * self.skips_prompt}" * bool(self.prompt)
        extras = [*filter(None, (prompt, "lower case" * self.lower_case))]
        extras += [f"width {self.width}"] * bool(self.width)
        if self.modes == self.implied and not extras:
            return ""
        return f" [pooling: {', '.join(['+'.join(self.modes), *extras])}]"

    def pool(self, states: "np.ndarray", skipped: int) -> "np.ndarray":
        """From [texts, tokens, width] with no padding, of which the first `skipped` are unused."""
        import numpy as np

        places = np.arange(1, states.shape[1] + 1, dtype=np.float32)[skipped:]
        states = states[:, skipped:].astype(np.float32, copy=False)
        ways = {
            "cls": lambda: states[:, 0],
            "max": lambda: states.max(axis=1),
            "mean": lambda: states.mean(axis=1),
            "mean_sqrt_len_tokens": lambda: states.sum(axis=1) / len(places) ** 0.5,
            "weightedmean": lambda: places @ states / places.sum(),
            "lasttoken": lambda: states[:, -1],
        }
        return np.hstack([ways[mode]() for mode in self.modes])

    def weights(self, count: int, skipped: int) -> "np.ndarray":
        """[count, modes]: each token's part in `pool`. For `max`, it is 1 if the token counts."""
        import numpy as np

        return self.pool(np.eye(count)[None], min(skipped, count - 1)).reshape(-1, count).T

    def reader(self, tokenizer: Any, most: int) -> tuple[Callable[[str], list[int]], int]:
        """A function from a text to `most` tokens or fewer; and how many lead them, unpooled."""
        import tokenizers

        truncation = tokenizers.Truncation(most)

        def tokens(text: str) -> list[int]:
            text = text.lower() if self.lower_case else text
            return tokenizer.encode(text, padding=None, truncation=truncation).ids

        skipped = 0
        if self.skips_prompt:  # Less the token that ends every text, if there is one.
            prompt = tokens(self.prompt)
            skipped = len(prompt) - (prompt[-1:] == tokens("")[-1:])
        return lambda text: tokens(self.prompt + text), skipped


def unlabelled(name: str) -> str:
    return name.partition(" [pooling: ")[0]


def read_pooling(name: str, find: Callable[[str], Path | None]) -> Pooling:
    """`find` gives a file of the model `name`, if it has that file."""

    def read(file: str) -> Any:
        path = find(file)
        try:
            return json.loads(path.read_bytes()) if path else {}
        except ValueError as error:
            raise ValueError(f"{file} is not valid JSON: {error}") from None

    try:
        return _from_settings(read)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        cause = error if isinstance(error, ValueError) else f"its settings are damaged: {error!r}"
        raise GraphMindError(f"cannot reproduce the vectors of {name}: {cause}") from None


def _from_settings(read: Callable[[str], Any]) -> Pooling:
    usual = read("1_Pooling/config.json")
    settings, unknown = _modules(read) if read("modules.json") else (usual, ())
    model, inputs = read("config_sentence_transformers.json"), read("sentence_bert_config.json")
    if "message" in inputs.get("modality_config", ()):
        raise ValueError("it puts each text in a chat template")
    if (chosen := model.get("default_prompt_name")) and chosen not in model.get("prompts", ()):
        raise ValueError(f"its default prompt {chosen!r} is not among its prompts")
    prompt = str(model["prompts"][chosen] or "") if chosen else ""
    return Pooling(
        modes=_modes(settings) if settings else _usual_modes(read("config.json")),
        prompt=prompt,
        skips_prompt=bool(prompt) and not settings.get("include_prompt", True),
        lower_case=bool(inputs.get("do_lower_case")),
        width=int(model.get("truncate_dim") or 0) or None,
        unknown=unknown,
        implied=("cls",) if usual.get(_KEYS["cls"]) else _MEAN,
    )


def _modules(read: Callable[[str], Any]) -> tuple[Any, tuple[str, ...]]:
    """The pooling module's settings, and each module that we cannot apply."""
    settings, unknown = None, []
    for module in read("modules.json"):
        kind = own[1] if (own := _MODULE.fullmatch(module["type"])) else module["type"]
        if kind == "Pooling" and settings is None:
            file = f"{module['path']}/config.json"
            if not (settings := read(file)):
                raise ValueError(f"{file}, which modules.json names, is missing or empty")
        # The graph is the Transformer, dropout is off, and pooled vectors are normalised anyway.
        elif kind not in ("Dropout", "Normalize" if settings else "Transformer"):
            unknown.append(kind)
    return settings or {}, tuple(unknown)


def _modes(settings: Any) -> tuple[str, ...]:
    names = {key: mode for mode, key in _KEYS.items()}
    names |= {key: key for key in settings if key.startswith("pooling_mode_") and key not in names}
    modes = settings.get("pooling_mode") or [m for key, m in names.items() if settings.get(key)]
    modes = (modes,) if isinstance(modes, str) else tuple(modes)
    if strange := [mode for mode in modes if mode not in _KEYS]:
        raise ValueError(f"its pooling mode {strange[0]!r} is none of {', '.join(_KEYS)}")
    return _MEAN if modes in ((), ("mean_sqrt_len_tokens",)) else modes  # Equal at unit length.


def _usual_modes(config: Any) -> tuple[str, ...]:
    """With no settings, sentence-transformers takes a causal language model's last token."""
    is_causal = (config.get("architectures") or [""])[0].endswith("ForCausalLM")
    return ("lasttoken",) if is_causal and config.get("is_causal", True) else _MEAN

"""`--as_published`: the papers' settings, in the place of our defaults."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from graphmind_jax.commands.flags import Flags, names
from graphmind_jax.core.config import Config, option
from graphmind_jax.selector.config import PAPER
from graphmind_jax.selector.manifest import read_manifest
from graphmind_jax.system.progress import say

_WHOLE_CONTEXT = {"premise_tokens": 0}
# Each command takes those that its method has. What the papers leave open keeps our default.
FOR_SOLVING: Mapping[str, Any] = {
    **_WHOLE_CONTEXT,
    "hints": "paper",
    "theorem_confidence": 0.0,
    "stop_confidence": 1.0,
    "narrow_conditions": False,
    "recompute": False,
    "step": "llm",
    "conditions_at_once": False,
}
FOR_PREPARING: Mapping[str, Any] = {**_WHOLE_CONTEXT, "balance_labels": True}
FOR_TRAINING: Mapping[str, Any] = {"preset": "paper", "balance_labels": True}


@dataclass(frozen=True)
class PublishedConfig(Config):
    """The papers as published."""

    as_published: bool = option(
        False,
        "Turn off all of our additions, and turn on what the papers state. Any flag that you give "
        "still wins. The model, the encoder and the annotator stay as you choose them.",
    )


@dataclass(frozen=True)
class Published(PublishedConfig):
    """The switch, and the flags that it set."""

    flags: tuple[tuple[str, Any], ...] = ()

    def record(self) -> dict[str, Any]:
        """For run.json."""
        return {"as_published": dict(self.flags)} if self.as_published else {}


def apply(
    flags: Flags, settings: Mapping[str, Any], *configs: type[Config]
) -> tuple[Flags, Published]:
    """With `--as_published`, the flags gain those `settings` that the `configs` have."""
    if not flags.read(PublishedConfig).as_published:
        return flags, Published()
    left_open = names(*configs) - flags.given.keys()
    taken = {name: value for name, value in settings.items() if name in left_open}
    return flags.or_else(**taken), Published(True, tuple(taken.items()))


def is_papers_network(settings: Mapping[str, Any]) -> bool:
    """Whether a selector with these settings has none of our additions."""
    return all(settings.get(name) == value for name, value in PAPER.items())


def note_selector(published: Published, selector: Path | None) -> None:
    """A selector that the user gave wins over the switch, with all that it brings."""
    if not (published.as_published and selector):
        return
    if not is_papers_network(vars(config := read_manifest(selector).config)):
        search = ", and our search takes the place of its loop" * config.CHOOSES_MOVES
        say(
            f"note: {selector} is not the paper's network{search}. For that, give --as_published "
            "to prepare and train too"
        )

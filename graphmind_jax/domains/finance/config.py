"""The settings of a selector of formulas, and the layout that each network reads."""

from dataclasses import dataclass
from typing import Any

from graphmind_jax.core.config import option
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.graph import Library, ReasoningGraph
from graphmind_jax.domains.arithmetic import layout as arithmetic
from graphmind_jax.domains.finance.page_graph import RELATIONS, page_graph
from graphmind_jax.selector.config import SelectorConfig
from graphmind_jax.selector.kinds import Learning, Matcher, NetworkConfig, Serving, Tasks


@dataclass(frozen=True, kw_only=True)
class FormulaConfig(NetworkConfig):
    """A selector of whole formulas and their operands, for a library that has formulas."""

    STRUCTURE = (*NetworkConfig.STRUCTURE, "members", "edges")
    READS_ALL_PREMISES = True

    learning_rate: float = option(6e-3, "Peak of the warm-up and cosine schedule.", minimum=0)
    train_epoch: int = option(20, "Passes over the training examples.", minimum=1)
    batch_size: int = option(32, "The most examples in one update, over all devices.", minimum=1)
    patience: int = option(
        0, "Stop after this many epochs without improvement. 0 never stops early.", minimum=0
    )
    dropout: float = option(0.3, "Dropout on node states.", minimum=0, maximum=0.9)
    members: int = option(3, "The number of networks whose probabilities are averaged.", minimum=1)
    edges: bool = option(
        True,
        "Use the edges and the relations between operands. --noedges trains a baseline without "
        "them.",
    )
    vocabulary: int = option(8_000, "The most features to learn.", minimum=1)
    word_dropout: float = option(0.6, "Dropout on word features.", minimum=0, maximum=0.9)
    trait_dropout: float = option(
        0.35, "Dropout on the features that are not words.", minimum=0, maximum=0.9
    )
    generated: float = option(
        0.7,
        "Generated questions in each epoch, for each training problem that comes with its report.",
        minimum=0,
    )
    decline: bool = option(True, "Learn to decline the questions that no formula answers.")

    @property
    def relations(self) -> int:
        return len(RELATIONS) * self.edges

    def check(self, library: Library, source: object) -> None:
        if not library.has_formulas:
            raise GraphMindError(f"each theorem in {source} needs a formula")

    def tasks(self, learning: Learning) -> Tasks:
        from graphmind_jax.domains.finance.training import task_of

        return lambda config: task_of(learning, config)

    def matcher(self, serving: Serving) -> Matcher:
        from graphmind_jax.domains.finance.inference import FormulaMatcher

        return FormulaMatcher(serving, self).forecasts


def lay_out(graph: ReasoningGraph, library: Library, config: NetworkConfig) -> Any:
    """The page. The paper's network points at no figure, and reads it as sentences."""
    if isinstance(config, SelectorConfig):
        return arithmetic.lay_out(graph, library, config)
    return page_graph(graph.conditions)

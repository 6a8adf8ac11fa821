"""The settings of the paper's network and of our additions to it."""

import dataclasses
import functools
import math
from collections.abc import Mapping
from typing import Any, Self, TypeVar

from graphmind_jax.core.config import option, options_of
from graphmind_jax.core.graph import Library, Theorem
from graphmind_jax.selector.graph.words import Features, feature
from graphmind_jax.selector.kinds import Learning, Matcher, NetworkConfig, Serving, Tasks
from graphmind_jax.theorems.prepared import Prepared

C = TypeVar("C", bound=NetworkConfig)

_HELD_OUT = 2  # A stream of random numbers apart from the schedule's.
_STEPS_FOR_HALF = 20  # Of each theorem. With few, a network learns them by heart and nothing else.
_AMPLE = 0.9  # That weight at 180 steps a theorem. GSM8K has 260.


@dataclasses.dataclass(frozen=True, kw_only=True)
class SelectorConfig(NetworkConfig):
    """A selector that ranks theorems alone, such as that of --preset=paper."""

    STRUCTURE = (
        *NetworkConfig.STRUCTURE,
        *("inverse_edges", "goal_edges", "order_edges", "quantities", "quantity_edges", "marks"),
        *("words", "conclusions", "edges", "anchor", "correction"),
    )

    inverse_edges: bool = option(True, "Add the reverse of each directed edge.")
    goal_edges: bool = option(True, "Give the question a node type, linked to the other facts.")
    order_edges: bool = option(True, "Link each sentence, and each number, to the next.")
    quantities: bool = option(True, "Give each number a node that holds the words around it.")
    quantity_edges: bool = option(True, "Link numbers that share a unit or divide each other.")
    marks: bool = option(
        True,
        "Give each node features that say whether a step has used it, and where it stands in the "
        "problem.",
    )
    words: bool = option(True, "Give sentences and theorems learned word features.")
    conclusions: bool | None = option(
        None,
        "Let the network read the conclusions. Default: on, unless the training conclusions only "
        "repeat their theorems.",
    )
    edges: bool = option(
        True, "Pass messages along the edges. --noedges trains a baseline without them."
    )
    anchor: bool | None = option(
        None,
        "Start from the encoder's own similarity, and learn to correct it. Default: on, unless the "
        "theorems average 180 training steps each, when it gains nothing.",
    )
    correction: float | None = option(
        None,
        "With --anchor, the learned cosine's weight. Default: n / (n + 20), where n is the "
        "number of training steps for each theorem.",
        minimum=0,
    )

    vocabulary: int = option(12_000, "The most word features to learn.", minimum=1)
    choice: str = option(
        "operation",
        "theorem ranks by similarity alone. operation puts first the best theorem of the most "
        "likely operation.",
        choices=("theorem", "operation"),
    )

    word_dropout: float = option(0.6, "Dropout on word features.", minimum=0, maximum=0.9)
    text_dropout: float = option(0.5, "Dropout on text embeddings.", minimum=0, maximum=0.9)
    negatives: int = option(
        128, "Theorems sampled as negatives, in addition to those in the batch.", minimum=0
    )
    operation_weight: float = option(
        1.0, "Weight of the loss that accepts any theorem with the right operation.", minimum=0
    )
    lookahead_weight: float = option(
        4.0, "Weight of the loss that predicts when and how each node is next used.", minimum=0
    )
    stop_weight: float = option(0.5, "Weight of the loss on whether to stop.", minimum=0)
    balance_labels: bool | None = option(
        None,
        "Sample the steps so that every theorem is about equally common. Default: the value "
        "given to prepare.",
    )
    held_out_theorems: float = option(
        0.0,
        "The fraction of the theorems to keep out of training, so that probe can test unseen ones.",
        minimum=0,
        maximum=0.9,
    )

    def idle(self) -> dict[str, str]:
        needs = {"correction": "anchor", "quantity_edges": "quantities"}
        return {
            flag: f"with --no{base}"
            for flag, base in needs.items()
            if getattr(self, flag) and getattr(self, base) is False
        }

    def settled(self, prepared: Prepared) -> Self:
        steps = [step for chain in prepared.train for step in chain.graph.steps]
        statements = {theorem.statement for theorem in prepared.library.theorems}
        taught = [step.theorem for step in steps if step.theorem]
        evidence = len(taught) / (len(taught) + _STEPS_FOR_HALF * len(set(taught)) + 1e-9)
        is_scarce = evidence < _AMPLE or self.correction is not None
        anchor = is_scarce if self.anchor is None else self.anchor
        return self.or_else(
            anchor=anchor,
            balance_labels=prepared.balance_labels,
            conclusions=not {step.text for step in steps} <= statements,
            correction=round(evidence, 3) if anchor else 1.0,
        )

    def held_out(self, library: Library) -> tuple[str, ...]:
        import numpy as np

        theorems = library.theorems
        count = min(math.ceil(self.held_out_theorems * len(theorems)), len(theorems) - 1)
        order = np.random.default_rng([self.seed, _HELD_OUT]).permutation(len(theorems))
        return tuple(theorems[index].id for index in sorted(order[:count]))

    def tasks(self, learning: Learning) -> Tasks:
        from graphmind_jax.selector.training.corpus import build_corpus
        from graphmind_jax.selector.training.task import task_of

        prepared, embed, cache, known, _ = learning
        return functools.partial(task_of, build_corpus(prepared, self, embed, cache, known))

    def matcher(self, serving: Serving) -> Matcher:
        from graphmind_jax.selector.inference import TheoremMatcher

        return TheoremMatcher(serving, self).forecasts

    def theorem_features(self, theorem: Theorem) -> Features:
        return (feature(f"operation:{theorem.effect}"),) if self.words else ()

    @property
    def bag_width(self) -> int:
        """The word features of one node; the rest are dropped."""
        return 28

    @property
    def reads_words(self) -> bool:
        return self.words or self.quantities or self.marks

    @property
    def own_relations(self) -> tuple[str, ...]:
        """The edge types that a domain's own settings add."""
        return ()

    @property
    def relation_names(self) -> tuple[str, ...]:
        """The edge types, in the order in which they are stored. `_inverse` ends a reversed one."""
        names = ["use_cond", "infers"]
        names += ["goal", "goal_inverse"] if self.goal_edges else []
        names += ["next"] if self.order_edges else []
        names += ["states", "states_inverse"] if self.quantities else []
        if self.quantities and self.quantity_edges:
            names += ["same_unit", "names_unit", "divides"]
        names += self.own_relations
        if self.inverse_edges:
            directed = ("use_cond", "infers", "next", "names_unit", "divides")
            names += [f"{name}_inverse" for name in directed if name in names]
        return tuple(names) if self.edges else ()

    @property
    def relations(self) -> int:
        return len(self.relation_names)


# Section 3 of the GraphMind paper, with none of our additions.
PAPER: Mapping[str, Any] = {
    "inverse_edges": False,
    "goal_edges": False,
    "order_edges": False,
    "quantities": False,
    "quantity_edges": False,
    "marks": False,
    "words": False,
    "anchor": False,
    "readout": "mean",
    "choice": "theorem",
    "word_dropout": 0.0,
    "text_dropout": 0.0,
    "negatives": 16,
    "operation_weight": 0.0,
    "lookahead_weight": 0.0,
    "stop_weight": 0.0,
}


def with_defaults(config: type[C], **defaults: Any) -> type[C]:
    """A preset: the same settings, with other defaults."""
    fields = [
        (f.name, f.type, option(defaults[f.name], **f.metadata))
        for f in options_of(config)
        if f.name in defaults
    ]
    return dataclasses.make_dataclass(
        config.__name__,
        fields,
        bases=(config,),
        namespace={"__doc__": config.__doc__, "__module__": __name__, "_IS_PRESET": True},
        frozen=True,
        kw_only=True,
    )


_PRESETS: Mapping[str, type[SelectorConfig]] = {
    "default": SelectorConfig,
    "paper": with_defaults(SelectorConfig, **PAPER),
}


def preset(name: str) -> type[SelectorConfig]:
    """`SelectorConfig` with our defaults or the paper's: `preset("paper")(layers=2)`."""
    return _PRESETS[name]

"""Effects as data: what a method may ask for, and what it gets back."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.graph import ReasoningGraph, Theorem
from graphmind_jax.core.problem import Problem


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(frozen=True)
class Chat:
    """One LLM completion, or `n` of one prompt. Answered by a `Completion`.

    If the last message is the assistant's, the completion is what comes next in that message,
    less any repeat of it or of its last line. So end it on a whole word or line.
    """

    stage: str  # Names the call in traces. It is neither sent nor part of the cache key.
    messages: tuple[Message, ...]
    max_tokens: int = 512  # --max_tokens overrides it.
    temperature: float = 0.0  # --llm_temperature overrides it.
    stop: tuple[str, ...] = ()
    schema: Mapping[str, Any] | None = None  # A JSON schema, enforced where the server can.
    sample: int = 0  # Tells repeats of one prompt apart, in the seed and in the cache key.
    # Asks for samples `sample` to `sample + n - 1`, in one request if the server allows.
    n: int = 1
    logprobs: int = 0  # Asks for `Completion.logprobs`, with this many likeliest tokens. True is 1.

    def __post_init__(self) -> None:
        for name, least in (("n", 1), ("logprobs", 0)):
            if not isinstance(value := getattr(self, name), int) or value < least:
                raise GraphMindError(
                    f"a Chat's {name} is a whole number from {least}, not {value!r}"
                )

    @property
    def singles(self) -> tuple["Chat", ...]:
        """The requests for one sample each that this one stands for, in the cache too."""
        if self.n == 1:
            return (self,)
        return tuple(replace(self, sample=self.sample + i, n=1) for i in range(self.n))

    @property
    def prefill(self) -> str:
        """The start of the reply, where the method has written it."""
        return "".join(m.content for m in self.messages[-1:] if m.role == "assistant")


@dataclass(frozen=True)
class Token:
    text: str
    logprob: float
    top: tuple[tuple[str, float], ...] = ()  # The likeliest tokens at its place, best first.


@dataclass(frozen=True)
class Completion:
    """The visible text of a reply: any thinking block is already removed."""

    text: str
    finish: Literal["stop", "length", "refused", "overflow"] = "stop"  # overflow: prompt too long
    logprobs: tuple[Token, ...] = ()  # Of all that the server wrote. Empty if it gave none.
    others: tuple["Completion", ...] = field(default=(), compare=False, repr=False)

    @property
    def samples(self) -> tuple["Completion", ...]:
        """All `n` samples that were asked for: this one, then the others."""
        return (self, *self.others)


@dataclass(frozen=True)
class Embed:
    """Text embeddings. Answered by `Vectors`."""

    texts: tuple[str, ...]


@dataclass(frozen=True)
class Vectors:
    rows: Any  # A read-only float32 numpy array [texts, width] with rows of unit length.


@dataclass(frozen=True)
class Select:
    """The theorems that best match a reasoning state (GraphMind, eq. 8). Answered by `Ranking`."""

    graph: ReasoningGraph
    top_k: int = 5
    policy: Literal["gnn", "mean", "random"] = "gnn"


@dataclass(frozen=True)
class Support:
    """A supporting condition (GraphMind, eq. 11): a fact, or one figure in it."""

    fact: int  # An index into `ReasoningGraph.facts`.
    text: str  # As the LLM reads it.
    span: tuple[int, int] | None = None  # Of the figure, within the fact.


@dataclass(frozen=True)
class Proposal:
    """An answer that the selector reaches by itself."""

    answer: str
    chance: float
    theorem: Theorem  # The last that it applies.
    support: tuple[Support, ...] = ()
    expression: str = ""  # The theorem's formula, with its operands written in.


@dataclass(frozen=True)
class Move:
    """Ours: a whole step to try, chosen as one."""

    theorem: Theorem  # Its id and statement are empty where the step only combines facts.
    uses: tuple[int, ...]  # Indices into `ReasoningGraph.facts`, in the order that proofs use.
    chance: float


@dataclass(frozen=True)
class Ranking:
    theorems: tuple[Theorem, ...]  # Best first.
    scores: tuple[float, ...]
    # Ours, from the trained network alone.
    stop: float | None = None  # The chance that no step is left to take.
    operands: tuple[float, ...] = ()  # The numbers that the next step is likely to take.
    confidence: float | None = None  # That the first theorem does the right thing.
    support: tuple[Support, ...] = ()  # The conditions that it is likely to need.
    proposals: tuple[Proposal, ...] = ()  # Best first, where the library's theorems give answers.
    moves: tuple[Move, ...] | None = None  # Best first, where the selector chooses premises.


@dataclass(frozen=True)
class Assess:
    """How sound the judge finds solutions of one problem, read together. Answered by `Verdicts`."""

    problem: Problem
    solutions: tuple[str, ...]
    partial: bool = False  # The solutions are unfinished, so they may lack an answer.
    answers: tuple[str | None, ...] = ()  # Of each solution, where the caller has read them.


@dataclass(frozen=True)
class ScoredStep:
    text: str
    score: float  # The probability that a solution that starts like this reaches the right answer.


@dataclass(frozen=True)
class Verdict:
    score: float | None  # The chance that the solution is right. None: the judge cannot read it.
    weight: float  # What it counts for in a vote. Where nothing can be read, all weigh the same.
    steps: tuple[ScoredStep, ...] = ()


@dataclass(frozen=True)
class Verdicts:
    each: tuple[Verdict, ...]  # In the order of the solutions.


@dataclass(frozen=True)
class RunProgram:
    """The answer sets of a logic program, from clingo. Answered by `ProgramRun`."""

    program: str  # It may have decimals, and its arithmetic is on fractions of any size.


@dataclass(frozen=True)
class ProgramRun:
    models: tuple[tuple[str, ...], ...] = ()  # The atoms of each answer set.
    error: str = ""  # Why the program was refused or did not finish.


Request = Chat | Embed | Select | Assess | RunProgram
Reply = Completion | Vectors | Ranking | Verdicts | ProgramRun

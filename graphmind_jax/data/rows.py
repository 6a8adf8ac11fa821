"""A row of a user's file before its answer is understood, and the answer afterwards."""

import re
from dataclasses import dataclass

from graphmind_jax.core.problem import AnswerKind
from graphmind_jax.data.record import Record


@dataclass(frozen=True)
class Row:
    record: Record
    question: str
    answer: str | tuple[str, ...]
    typed: bool  # The answer is a JSON number, so its spelling is not in doubt.
    choices: tuple[str, ...]

    @property
    def values(self) -> tuple[str, ...]:
        """The answer's values, out of any wrapping: a box, or a solution in GSM8K's style."""
        if isinstance(self.answer, tuple):
            return self.answer
        # Spreadsheets keep a number as text by writing '007 or ="007".
        answer = re.sub(r"^'(?=[-\d][^']*$)|^=\"(.*)\"$", r"\1", self.answer)
        answer = re.sub(r"^\$?\\boxed\{(.*)\}\$?$", r"\1", answer)
        return (answer.rpartition("####")[2].strip() or answer,)

    @property
    def text(self) -> str:
        return ", ".join(self.values)


@dataclass(frozen=True)
class Gold:
    kind: AnswerKind
    value: str | tuple[str, ...] | None
    choices: tuple[str, ...] = ()

"""Reads a written solution into steps."""

import math
from collections.abc import Sequence

from graphmind_jax.judge.reader.calculations import (
    Side,
    find_chains,
    leaves,
    root_of,
    terms,
    value_of,
)
from graphmind_jax.judge.reader.conditions import Conditions, rate_at
from graphmind_jax.judge.reader.provenance import Ledger, Mention
from graphmind_jax.judge.reader.records import Check, Line, Operand, Solution, Source, Step, key
from graphmind_jax.judge.reader.tokens import (
    Kind,
    Token,
    split_lines,
    stems,
    tokenize,
    unit_at,
    variables_in,
)

_CONVERSIONS = (100, 60, 1000, 12, 16)  # `2 * 30 minutes = 1 hour` is no slip.


def read_solution(conditions: Conditions, text: str, answer: float | None) -> Solution:
    """The steps of `text`, whose final answer, if it has reached one, is `answer`.

    Only the answer's own step depends on what follows it, so a prefix is read the same way as in
    the whole solution.
    """
    reader = _Reader(conditions)
    variables = variables_in(text)
    for sentence in split_lines(text):
        reader.read(sentence, tokenize(sentence, variables))
    final = None if answer is None or not reader.lines else reader.conclude(answer)
    return Solution(tuple(reader.lines), tuple(reader.ledger.steps), final, frozenset(reader.seen))


class _Reader:
    def __init__(self, conditions: Conditions) -> None:
        self.ledger = Ledger(conditions)
        self.lines: list[Line] = []
        self.seen: set[float] = set()
        self.tokens: Sequence[Token] = ()
        self.numbers: list[int] = []  # Where the sentence has them.
        self.units: dict[float, frozenset[str]] = {}  # Written beside each number, when last seen.
        self.number_words: frozenset[str] = frozenset()
        self.done: dict[tuple[tuple[str, float], ...], int] = {}  # A repeat is no new step.
        self.equation = -1  # The latest equation, while it is being solved.

    def read(self, text: str, tokens: Sequence[Token]) -> None:
        self.tokens, names = tokens, self.ledger.conditions.names
        near, subject = stems(tokens), next((t.stem for t in tokens if t.stem in names), "")
        if self.lines and (len(near) < 2 or self.lines[-1].text.rstrip("* ").endswith(":")):
            near, subject = near | self.lines[-1].stems, subject or self.lines[-1].subject
        words = frozenset([token.text for token in tokens if token.kind == Kind.WORD])
        self.lines.append(Line(text, words, near, subject))
        self.numbers = [at for at, token in enumerate(tokens) if token.kind == Kind.NUMBER]
        if not self.numbers:
            return
        units: dict[float, frozenset[str]] = {}
        for at in self.numbers:
            if unit := unit_at(tokens, at):
                units[tokens[at].value] = units.get(tokens[at].value, frozenset()) | {unit}
        self.units |= units
        self.number_words = frozenset([tokens[at].text for at in self.numbers]) - {"#", "#%", "#/#"}
        taken: set[int] = set()
        for chain in find_chains(tokens):
            places = [at for side in chain for at in leaves(side)]
            if any(tokens[at].kind == Kind.VARIABLE for at in places):
                taken.update(places if self._algebra(chain) else ())
            elif any(map(self._calculates, chain)):
                self._arithmetic(chain)
                taken.update(places)
        for at in self.numbers:
            token = tokens[at]
            self.seen.add(key(token.value))
            if at not in taken and token.text[0] == "#" and not self._is_known(token):
                self._infer(token.value, at, claim=True)

    def conclude(self, answer: float) -> Operand:
        ledger = self.ledger
        if key(answer) not in ledger.known:
            self._infer(abs(answer), None, claim=True)
        source, index = ledger.known[key(answer)][-1]
        return Operand("=", answer, source, index)

    def _is_known(self, token: Token) -> bool:
        values = (token.value, *token.readings[:1])
        return self.ledger.is_constant(token.value) or any(
            key(value) in self.ledger.known for value in values
        )

    def _calculates(self, side: Side) -> bool:
        """Whether a side is a calculation. `60/4` is one, and the problem's own `3/4` is not."""
        if not isinstance(side, int):
            return True
        token, known = self.tokens[side], self.ledger.known
        if not token.ratio or any(g.token == token for g in self.ledger.conditions.givens):
            return False
        top, bottom = token.ratio
        return top >= bottom or (key(token.value) not in known and top in known and bottom in known)

    def _arithmetic(self, chain: Sequence[Side]) -> None:
        """Reads `a = b = c`, where a side may restate the one before it or run on from it."""
        tokens, latest, size = self.tokens, -1, 0
        for side in chain:
            value, places = value_of(side, tokens), leaves(side)
            if latest >= 0:
                before = self.ledger.steps[latest].value
                begins = len(places) > size or _close(tokens[places[0]].value, before)
                runs_on = begins and not isinstance(side, int)
                if _close(value, before) or not runs_on:
                    self._state(latest, value, places[-1], isinstance(side, int))
                    continue
            if self._calculates(side):
                latest, size = self._operand("+", side, value).index, len(places)

    def _state(self, index: int, stated: float, at: int, alone: bool) -> None:
        """Compares a step with the value that the solution gives for it."""
        step, tokens = self.ledger.steps[index], self.tokens
        exact, check = abs(step.value), step.check
        if math.isnan(stated):
            return
        if _close(stated, exact):
            stated = step.value
        elif any(
            _close(stated * c, exact, 5e-3) or _close(stated, exact * c) for c in _CONVERSIONS
        ):
            pass
        elif abs(stated - exact) < (1 if stated.is_integer() else max(0.01, exact / 100)):
            check = Check.ROUNDED
        else:
            check = Check.SLIP
        if alone:
            step = step._replace(unit=unit_at(tokens, at), per=rate_at(tokens, at))
        self.ledger.steps[index] = step._replace(value=stated, check=check)
        self.ledger.name(index, stated, *tokens[at].readings[:alone])

    def _operand(self, role: str, side: Side, value: float) -> Operand:
        tokens, ledger = self.tokens, self.ledger
        if isinstance(side, int) and not self._calculates(side):
            return self._cite(role, value, side)
        shape = (
            tuple(zip("*/", tokens[side].ratio, strict=True))
            if isinstance(side, int)
            else terms(side, tokens)
        )
        index = self.done.get(shape, -1)
        if index < 0 or ledger.steps[index].line == len(self.lines) - 1:
            if isinstance(side, int):
                operands = tuple(self._cite(r, each, None) for r, each in shape)
            else:
                parts = zip(side.parts, shape, strict=True)
                operands = tuple(self._operand(r, part, each) for (r, part), (_, each) in parts)
            step = Step(operands, value, Check.HOLDS, len(self.lines) - 1)
            index = self.done[shape] = ledger.add(step)
        return Operand(role, ledger.steps[index].value, Source.STEP, index)

    def _cite(self, role: str, value: float, at: int | None) -> Operand:
        ledger = self.ledger
        if key(value) not in ledger.known and not ledger.is_constant(value) and value != 2:
            self._infer(value, at, claim=False)
        unit = "" if at is None else unit_at(self.tokens, at)
        return self._source(role, value, unit)

    def _source(self, role: str, value: float, unit: str = "") -> Operand:
        units = frozenset([unit]) if unit else self.units.get(value, frozenset())
        mention = Mention(self.lines[-1].stems, units, self.number_words)
        return self.ledger.cite(role, value, unit, mention)

    def _infer(self, value: float, at: int | None, claim: bool) -> None:
        """Adds the step behind a value that is written without its calculation."""
        tokens, ledger = self.tokens, self.ledger
        parts = ledger.explain(value, [tokens[i].value for i in self.numbers if i != at])
        if not parts and not claim:
            return
        operands = tuple(self._source(r, v) for r, v in parts)
        step = Step(operands, value, Check.IMPLIED if parts else Check.CLAIMED, len(self.lines) - 1)
        if at is None:
            ledger.add(step)
        else:
            step = step._replace(unit=unit_at(tokens, at), per=rate_at(tokens, at))
            ledger.add(step, *tokens[at].readings[:1])

    def _algebra(self, chain: Sequence[Side]) -> bool:
        """Reads a chain that has unknowns. False if it merely mentions numbers, as in `x = 5`."""
        tokens, ledger = self.tokens, self.ledger
        places = [leaves(side) for side in chain]
        letters = [{tokens[i].text for i in p if tokens[i].kind == Kind.VARIABLE} for p in places]
        earlier = ledger.steps[self.equation].value if self.equation >= 0 else math.nan
        tail = chain[max(index for index, found in enumerate(letters) if found) + 1 :]
        if len(tail) > 1 or (tail and isinstance(chain[0], int)):  # `x = 12 / 4 = 3`
            if not any(map(self._calculates, tail)):
                return False
            if not _close(earlier, value_of(tail[-1], tokens)):
                self._arithmetic(tail)
            self.equation = -1
            return True
        solvable = len(chain) > 1 and len(set().union(*letters)) == 1
        root = root_of(chain[0], chain[-1], tokens) if solvable else math.nan
        if _close(root, earlier):
            return True  # The same equation, rearranged.
        numbers = [tokens[at] for side in places for at in side if tokens[at].kind == Kind.NUMBER]
        values = [v for t in numbers for v in (t.value, *t.ratio) if key(v) in ledger.known]
        operands = [self._source("=", v) for v in dict.fromkeys(values)]
        if self.equation >= 0:
            operands.append(Operand("=", earlier, Source.STEP, self.equation))
        if numbers and operands:
            check = Check.ALGEBRA if math.isnan(earlier + root) else Check.CLAIMED
            self.equation = ledger.add(Step(tuple(operands), root, check, len(self.lines) - 1))
        return True


def _close(a: float, b: float, tolerance: float = 1e-6) -> bool:
    return math.isclose(abs(a), abs(b), rel_tol=tolerance, abs_tol=1e-9)

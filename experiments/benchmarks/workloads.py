"""Model-written inputs of any size, for `bench_commands.py`. No two problems have the same text."""

import json
import random
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from experiments.benchmarks.proofs import generate, rows

REPLIES = 8  # To each word problem.
_PLACES = ("depot", "school", "market", "farm", "museum", "harbour", "clinic", "workshop")
_THINGS = ("crates", "lamps", "tickets", "barrels", "chairs", "parcels", "tiles", "ropes")
_EVENTS = {
    "+": "Then {} more arrive.",
    "-": "Then {} are sent away.",
    "*": "Then the stock grows to {} times its size.",
}


def write_inputs(folder: Path, problems: int) -> None:
    """Word problems with worked answers, replies to them, and proofs by each problem's rules."""
    folder.mkdir(parents=True, exist_ok=True)
    rng, solved, replied = random.Random(problems), [], []
    for _ in range(problems):
        question, start, steps = story(rng, rng.randint(2, 5))
        slips = [rng.choice((0, 0, rng.randint(1, 99))) for _ in range(REPLIES)]
        replies = [_worked(start, steps, slip, rng) for slip in slips]
        solved.append({"question": question, "answer": _worked(start, steps, 0, rng, gold=True)})
        replied.append({"question": question, "replies": replies})
    _write(folder / "problems.jsonl", solved)
    _write(folder / "replies.jsonl", replied)
    rows.write(generate.generate("rules", problems, problems // 4, seed=problems), folder)


def story(rng: random.Random, events: int) -> tuple[str, int, list[tuple[str, int]]]:
    """A question, the number that it starts from, and each operation with its operand."""
    place, things, start = rng.choice(_PLACES), rng.choice(_THINGS), rng.randint(500, 9999)
    signs = rng.choices([*_EVENTS], (2 * events, 2 * events, 3), k=events)
    steps = [(sign, rng.randint(2, 4 if sign == "*" else 99)) for sign in signs]
    told = " ".join(_EVENTS[sign].format(number) for sign, number in steps)
    return f"A {place} has {start} {things}. {told} How many {things} has it now?", start, steps


def financial_page(lines: int) -> str:
    rng = random.Random(lines)
    names = [f"{_THINGS[n % 8]} at {_PLACES[n // 8 % 8]} {1 + n // 64}" for n in range(lines)]
    table = (
        f"{n}: 2023 is ${rng.randint(99, 999)}; 2024 is ${rng.randint(99, 999)}." for n in names
    )
    question = f"What was the percentage change in {names[-1]} from 2023 to 2024?"
    return "\n".join(["Sales, in millions.", "table: 2023; 2024.", *table, question])


def _worked(
    value: int, steps: list[tuple[str, int]], slip: int, rng: random.Random, gold: bool = False
) -> str:
    lines = []
    for sign, number in steps:
        result = {"+": value + number, "-": value - number, "*": value * number}[sign] + slip
        marked = f"<<{value}{sign}{number}={result}>>" * gold
        opening = rng.choice(("That makes", "Now there are", "This leaves", "So it has"))
        lines.append(f"{opening} {value} {sign} {number} = {marked}{result}.")
        value, slip = result, 0
    return "\n".join([*lines, f"#### {value}" if gold else f"The answer is {value}."])


def _write(path: Path, records: Iterable[Any]) -> None:
    path.write_text("".join(json.dumps(record) + "\n" for record in records))

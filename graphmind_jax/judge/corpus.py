"""Solved problems as the arrays that a judge trains on, and the folder that keeps them."""

import dataclasses
import enum
import random
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from graphmind_jax import answers
from graphmind_jax.core import files
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.hashing import digest
from graphmind_jax.core.problem import Example
from graphmind_jax.data import is_validation
from graphmind_jax.graphs.conditions import Conditions
from graphmind_jax.graphs.layout import Block, problem_block, solution_block
from graphmind_jax.graphs.pools import Blocks, join
from graphmind_jax.graphs.records import Solution
from graphmind_jax.judge import corruptions, reading

VERSION = 1  # Covers the features of `graphs`.
MANIFEST = "solutions.json"
ARRAYS = "solutions.npz"
_TERSE_SHARE = 0.1
_CORRUPTIONS = 3


class Origin(enum.IntEnum):
    PROBLEM, REPLY, MADE = range(
        3
    )  # MADE: a gold solution, a corruption, or one with a distractor.


class Corpus(NamedTuple):
    """B blocks: each problem's, followed by those of its solutions."""

    blocks: Blocks
    origin: np.ndarray  # [B]
    right: np.ndarray  # [B]
    held_out: np.ndarray  # [B]: of a validation problem.


class _Entry(NamedTuple):
    block: Block
    origin: Origin
    right: bool = False


def build(pools: Iterable[tuple[Example, Sequence[str]]]) -> Corpus:
    """From problems with their replies. What the judge cannot read is left out."""
    parts, rows = [], []
    for example, replies in pools:
        held_out = is_validation(example)
        if entries := list(_entries(example, replies, held_out)):
            parts.append(join([entry.block for entry in entries]))
            rows += [(entry.origin, entry.right, held_out) for entry in entries]
    if not parts:
        raise GraphMindError(
            "the judge can read none of these problems: it needs word problems that give numbers, "
            "ask for one, and have a gold answer"
        )
    origin, right, held = np.array(rows, np.int8).T
    return Corpus(
        Blocks(*map(np.concatenate, zip(*parts, strict=True))), origin, right > 0, held > 0
    )


def counts(corpus: Corpus) -> dict[str, int]:
    replies, made = corpus.origin == Origin.REPLY, corpus.origin == Origin.MADE
    problems = np.roll(replies, -1) & (corpus.origin == Origin.PROBLEM)
    masks = {
        "problems": problems,
        "validation_problems": problems & corpus.held_out,
        "right_replies": replies & corpus.right,
        "wrong_replies": replies & ~corpus.right,
        "made_solutions": made,
    }
    return {name: int(mask.sum()) for name, mask in masks.items()}


def save(folder: Path, corpus: Corpus, record: Mapping[str, Any]) -> None:
    arrays = corpus._asdict()
    with files.atomic(folder / ARRAYS) as scratch:
        np.savez(scratch, **arrays.pop("blocks")._asdict(), **arrays)
    files.write_json(folder / MANIFEST, record, VERSION)


def load(folder: Path) -> tuple[Corpus, dict[str, Any]]:
    record = files.read_json(folder / MANIFEST, VERSION)
    try:
        with np.load(folder / ARRAYS) as arrays:
            blocks = Blocks(*(arrays[name] for name in Blocks._fields))
            return Corpus(blocks, *(arrays[name] for name in Corpus._fields[1:])), record
    except (zipfile.BadZipFile, OSError, EOFError, KeyError, ValueError):
        raise GraphMindError(f"{folder / ARRAYS} is damaged: run graphmind prepare again") from None


def _entries(example: Example, replies: Sequence[str], held_out: bool) -> Iterator[_Entry]:
    problem = example.problem
    conditions = reading.conditions_of(problem)
    gold = answers.extract(f"#### {answers.gold_text(example)}", problem)
    if conditions is None or gold is None:
        return
    rng = random.Random(digest(problem.question))
    yield _Entry(problem_block(conditions), Origin.PROBLEM)
    sound = []
    for reply in sorted(replies):  # A reply's position may tell its author.
        answer = answers.extract(reply, problem)
        if not held_out and rng.random() < _TERSE_SHARE:
            reply = corruptions.tersely(reply, rng)
        if answer and (solution := reading.solution_of(conditions, reply, answer)):
            right = answers.is_correct(answer, example)
            sound += [(reply, solution)] * right
            yield _Entry(solution_block(conditions, solution), Origin.REPLY, right)
    solution = reading.solution_of(conditions, example.solution, gold)
    if solution and len(solution.lines) > 1:  # More than the bare answer.
        sound = [(example.solution, solution), *rng.sample(sound, min(1, len(sound)))]
    if not sound:
        return
    text, solution = rng.choice(sound)
    yield from _contrasted(conditions, solution, rng, False)
    if question := corruptions.with_distractor(problem.question, rng):
        harder = reading.conditions_of(dataclasses.replace(problem, question=question))
        if harder and (solution := reading.solution_of(harder, text, gold)):
            yield _Entry(problem_block(harder), Origin.PROBLEM)
            yield from _contrasted(harder, solution, rng, True)


def _contrasted(
    conditions: Conditions, solution: Solution, rng: random.Random, distracted: bool
) -> Iterator[_Entry]:
    """A right solution and its corruptions, which share its style."""
    yield _Entry(solution_block(conditions, solution), Origin.MADE, True)
    for index in range(_CORRUPTIONS - distracted):
        if wrong := corruptions.corrupt(conditions, solution, rng, distracted and index == 0):
            yield _Entry(solution_block(conditions, wrong), Origin.MADE)

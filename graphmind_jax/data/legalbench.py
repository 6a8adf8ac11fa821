"""LegalBench's classification tasks, each defined by the files of its own folder."""

import functools
from collections.abc import Iterator, Sequence
from pathlib import Path
from string import ascii_uppercase

from graphmind_jax.core.problem import AnswerKind, Example, Problem
from graphmind_jax.data.config import DataConfig
from graphmind_jax.data.decoding import log, read_text, tidy
from graphmind_jax.data.formats import read_records
from graphmind_jax.data.legal_prompts import Prompt, fill, parse
from graphmind_jax.data.record import Record
from graphmind_jax.data.tasks import selects

_OPEN_ENDED = "rule_qa,citation_prediction_open,definition_extraction,sara_numeric,ssla_*"
# The one task whose answer is a set. Its train split does not show all that its rule lists.
_LABEL_SETS: dict[str, tuple[str, ...]] = {
    "successor_liability": (
        *("de facto merger", "express agreement"),
        *("fraudulent conveyance", "mere continuation"),
    )
}
_GOLD_STEPS = ("slice", "parties_are_diverse", "aic_is_met")
_NOT_INPUT = {"index", "idx", "answer", "slice", "document_name", "case_id", "issue"}


def legalbench(path: Path, config: DataConfig) -> Iterator[Example]:
    task = path.absolute().parent.name
    if selects(_OPEN_ENDED, task):
        log.warning("skipped %s: %s is not a classification task", path, task)
        return
    records = list(read_records(path, ["answer"], config.encoding))
    if not records:
        return
    if task == "scalr":
        yield from map(_holdings, records)
        return
    prompt = _read_prompt(path.with_name("base_prompt.txt"), records[0], config)
    answers = {record.text("answer") for record in records}
    if task in _LABEL_SETS:
        kind, choices = AnswerKind.LABEL_SET, _LABEL_SETS[task]
    elif answers <= set(ascii_uppercase[: len(prompt.options)]):
        kind, choices = AnswerKind.CHOICE, prompt.options
    else:
        kind, choices = AnswerKind.LABEL, _labels(path, prompt, answers, config)
    for record in records:
        premises, question = fill(prompt, functools.partial(_cell, record))
        answer = record.text("answer")
        gold = tuple(sorted(map(tidy, answer.split(",")))) if task in _LABEL_SETS else answer
        problem = Problem(record.id_in(task), question, kind, premises, choices, prompt.rule, task)
        columns = {name: record.optional(name) for name in _GOLD_STEPS if record.has(name)}
        yield Example(problem, gold, columns=columns)


def _holdings(record: Record) -> Example:
    """SCALR: each row has options of its own, and the right one's position."""
    choices = tuple(record.text(f"choice_{index}") for index in range(5))
    if (answer := record.text("answer")) not in list("01234"):
        raise record.error(f"the answer {answer[:40]!r} is not a position from 0 to 4")
    question = f"{record.text('question')}\nWhich holding best answers this question?"
    problem = Problem(record.id_in("scalr"), question, AnswerKind.CHOICE, (), choices, "", "scalr")
    return Example(problem, ascii_uppercase[int(answer)])


def _read_prompt(path: Path, first: Record, config: DataConfig) -> Prompt:
    if path.is_file() and (prompt := parse(tidy(read_text(path, config.encoding)))):
        return prompt
    log.warning("%s is missing or has no {{slot}}, so the task's rule is not given", path)
    columns: Sequence[str] = ["text"] if first.has("text") else list(first.fields)
    template = tuple("{{" + name + "}}" for name in columns if name not in _NOT_INPUT)
    if not template:
        raise first.error("no column holds the text to classify")
    return Prompt(template)


def _labels(path: Path, prompt: Prompt, answers: set[str], config: DataConfig) -> tuple[str, ...]:
    """The task's labels, the same for every row, from its prompt and its train split."""
    train = path.with_name("train.tsv")
    examples = read_records(train, ["answer"], config.encoding) if train.is_file() else ()
    known = {each.lower(): each for each in [*prompt.labels, *(r.text("answer") for r in examples)]}
    used = {each.lower(): each for each in sorted(answers)}
    if known.keys() | used.keys() <= {"yes", "no"}:
        return "Yes", "No"
    if missing := sorted(used[label] for label in used.keys() - known.keys()):
        log.warning("%s: labels known only from this file: %s", path, ", ".join(missing[:9]))
    return tuple(sorted((used | known).values(), key=str.lower))


def _cell(record: Record, name: str) -> str:
    if not record.has(name):
        raise record.error(f"no {name!r} column, which the task's base_prompt.txt needs")
    return record.optional(name)

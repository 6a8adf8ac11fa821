"""AQuA, MMLU, BBH, Date and CLUTRR, in their publishers' and the SoT authors' forms."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from string import ascii_uppercase

from graphmind_jax.answers.dates import sole_date
from graphmind_jax.core.problem import AnswerKind, Example, Problem
from graphmind_jax.data.config import DataConfig
from graphmind_jax.data.decoding import read_text, unpacked
from graphmind_jax.data.formats import limited, records_of
from graphmind_jax.data.record import Record
from graphmind_jax.data.tables import read_rows

_LABEL_PAIRS = (("Yes", "No"), ("yes", "no"), ("True", "False"), ("valid", "invalid"))
_KIN = "father mother son daughter brother sister"
RELATIONS = (
    *_KIN.split(),
    *(f"{relation}-in-law" for relation in _KIN.split()),
    *("grandfather", "grandmother", "grandson", "granddaughter"),
    *("uncle", "aunt", "nephew", "niece", "husband", "wife"),
)


def aqua(path: Path, config: DataConfig) -> Iterator[Example]:
    for record in records_of(path, ["question"], config):
        question = record.text("question").partition("\n# Answer option:")[0].strip()
        options = zip(ascii_uppercase, record.texts("options"), strict=False)
        choices = [re.sub(rf"^(?:\(?{letter} ?\)\s*)+", "", text) for letter, text in options]
        problem = Problem(record.id, question, AnswerKind.CHOICE, choices=tuple(choices))
        gold = _letter(record.text("correct", "answer"), choices, record)
        yield Example(problem, gold, solution=record.optional("rationale"))


def mmlu(path: Path, config: DataConfig) -> Iterator[Example]:
    named = re.fullmatch(r"(.+)_(?:test|dev|val)", unpacked(path).stem)
    is_table = unpacked(path).suffix.lower() == ".csv"
    names = ["question", "input"]
    records = limited(_mmlu_rows(path, config)) if is_table else records_of(path, names, config)
    for record in records:
        question = record.text(*names)
        if record.has("choices"):
            choices = record.texts("choices")
        else:
            question, choices = _lettered_options(question)
        answer = record.text("answer")
        gold = ascii_uppercase[int(answer)] if re.fullmatch("[0-9]", answer) else answer
        subject = named[1] if named and is_table else record.optional("subject")
        problem = Problem(record.id, question, AnswerKind.CHOICE, choices=choices, task=subject)
        yield Example(problem, _letter(gold, choices, record))


def bbh(path: Path, config: DataConfig) -> Iterator[Example]:
    for record in records_of(path, ["input"], config):
        task = (
            unpacked(path).stem if record.has("target") else ""
        )  # The SoT authors' file mixes tasks.
        yield _bbh_example(record, task)


def date(path: Path, config: DataConfig) -> Iterator[Example]:
    for record in records_of(path, ["question", "input"], config):
        if record.has("target_scores"):
            yield _scored_options(record)
        elif record.has("target"):
            yield _bbh_example(record, "")
        elif gold := sole_date(record.text("answer")):
            yield Example(Problem(record.id, record.text("question"), AnswerKind.DATE), gold)
        else:
            raise record.error("the answer is not a date: check --dataset")


def clutrr(path: Path, config: DataConfig) -> Iterator[Example]:
    for record in records_of(path, ["question", "story"], config):
        if record.has("story"):
            pair = re.findall(r"[^\W\d][\w-]*", str(record.get("query") or ""))
            if len(pair) != 2:
                raise record.error("'query' must name two people")
            question = f"{record.text('story')}\nHow is [{pair[1]}] related to [{pair[0]}]?"
            gold = record.text("target_text", "target")
        else:
            question = record.text("question").replace("\nQuestion: ", "\n")
            gold = record.text("answer").rpartition("####")[2].strip()
        gold = gold.replace("neice", "niece")  # As the generator spells it.
        if gold not in RELATIONS:
            raise record.error(f"{gold[:40]!r} is not one of CLUTRR's relations: check --dataset")
        yield Example(Problem(record.id, question, AnswerKind.LABEL, choices=RELATIONS), gold)


def _mmlu_rows(path: Path, config: DataConfig) -> Iterator[Record]:
    """The publisher's CSV has no header: a question, four options and a letter."""
    rows = read_rows(read_text(path, config.encoding), path, ",")
    for index, (line, cells) in enumerate(rows):
        fields = {"question": cells[0], "choices": cells[1:-1], "answer": cells[-1]}
        record = Record(path, f"line {line}", index, fields)
        if len(cells) != 6:
            raise record.error(f"{len(cells)} cells, not a question, four options and a letter")
        yield record


def _bbh_example(record: Record, task: str) -> Example:
    text, gold = record.text("input"), record.text("target", "answer")
    question, choices = _lettered_options(text)
    if choices and re.fullmatch(r"\(?[A-Z]\)?", gold):
        kind, gold = AnswerKind.CHOICE, _letter(gold.strip("()"), choices, record)
    elif labels := next((pair for pair in _LABEL_PAIRS if gold in pair), None):
        kind, question, choices = AnswerKind.LABEL, text.partition("\nOptions:\n- ")[0], labels
    else:
        # Three published rows have options broken at commas, and text in place of a letter.
        kind = AnswerKind.NUMBER if re.fullmatch(r"-?\d+", gold) else AnswerKind.TEXT
        question, choices = text, ()
    return Example(Problem(record.id, question, kind, choices=choices, task=task), gold)


def _scored_options(record: Record) -> Example:
    """BIG-bench's form. It lists the right option first, so the options are shuffled."""
    question, scores = record.text("input"), record.get("target_scores")
    right = [option for option in scores if scores[option] == 1] if isinstance(scores, dict) else []
    if len(right) != 1 or len(scores) > len(ascii_uppercase):
        raise record.error("'target_scores' must score exactly one of up to 26 options with 1")
    choices = sorted(
        scores, key=lambda text: hashlib.sha256(ascii(question + text).encode()).digest()
    )
    problem = Problem(record.id, question, AnswerKind.CHOICE, choices=tuple(choices))
    return Example(problem, ascii_uppercase[choices.index(right[0])])


def _lettered_options(text: str) -> tuple[str, tuple[str, ...]]:
    """Separates a question from the lines `(A) text`, `A text` or `A12` under its `Options:`."""
    question, found, block = text.rpartition("\nOptions:\n")
    options: list[str] = []
    for line in block.split("\n") if found else ():
        letter = ascii_uppercase[len(options) : len(options) + 1]
        if start := letter and re.match(rf"\({letter}\)|{letter}(?![a-z])", line):
            options.append(line[start.end() :].strip())
        elif options:
            options[-1] += f"\n{line}"
        else:
            break
    return (question.strip(), tuple(options)) if options else (text, ())


def _letter(gold: str, choices: Sequence[str], record: Record) -> str:
    if gold not in list(ascii_uppercase[: len(choices)]):
        raise record.error(
            f"the answer {gold[:40]!r} is the letter of none of {len(choices)} options"
        )
    return gold

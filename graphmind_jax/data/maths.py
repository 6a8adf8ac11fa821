"""GSM8K, SVAMP, MultiArith, ASDiv and MATH, in their publishers' and the SoT authors' forms."""

import re
from collections.abc import Iterator
from pathlib import Path

from graphmind_jax.answers.reply import braced
from graphmind_jax.core.problem import AnswerKind, Example, Problem
from graphmind_jax.data.config import DataConfig
from graphmind_jax.data.decoding import log, unpacked
from graphmind_jax.data.formats import records_of
from graphmind_jax.data.record import Record, field_key

_NUMBER = re.compile(r"-?(?:\d[\d,]*(?:\.\d*)?|\.\d+)(?:/[1-9]\d*)?")


def gsm8k(path: Path, config: DataConfig) -> Iterator[Example]:
    for record in records_of(path, ["question"], config):
        question, answer = record.text("question"), record.text("answer")
        _, marker, gold = answer.rpartition("####")
        name = record.optional("id") if record.has("replies") else ""  # A pool keeps its ids.
        yield Example(
            Problem(name or record.id, question),
            _number(gold.strip(), record),
            solution=answer if marker else "",
            columns=record.others({"question", "answer"}),
        )


def svamp(path: Path, config: DataConfig) -> Iterator[Example]:
    for record in records_of(path, ["question"], config):
        problem = Problem(record.own_id("ID"), _body_and_question(record))
        yield Example(problem, _number(record.text("answer"), record))


def multiarith(path: Path, config: DataConfig) -> Iterator[Example]:
    for record in records_of(path, ["sQuestion", "question"], config):
        question = record.text("sQuestion", "question")
        solutions = record.texts("lSolutions") if record.has("lSolutions") else ()
        gold = "; ".join(solutions) or record.text("answer", "final_ans")
        yield Example(Problem(record.id, question), _number(gold, record))


def asdiv(path: Path, config: DataConfig) -> Iterator[Example]:
    for record in records_of(path, ["question"], config):
        question = _body_and_question(record)
        listed = isinstance(record.get("answer"), list)
        answer = "; ".join(record.texts("answer")) if listed else record.text("answer")
        # `9 (apples)` has a unit, and `-(1/3)` has none.
        bare = re.sub(r"[()]", "", re.sub(r"\s\([^()]*\)", "", answer))
        values = tuple(value.strip() for value in bare.split(";"))
        gold: str | tuple[str, ...]
        if not all(map(_NUMBER.fullmatch, values)):
            kind, gold = AnswerKind.TEXT, answer
        elif len(values) > 1:
            kind, gold = AnswerKind.LIST, values
        else:
            kind, gold = AnswerKind.NUMBER, values[0]
        yield Example(Problem(record.own_id("ID"), question, kind), gold)


def math(path: Path, config: DataConfig) -> Iterator[Example]:
    for record in records_of(path, ["problem"], config):
        question, solution = record.text("problem"), record.optional("solution")
        gold = record.optional("answer") or _last_box(solution, record)
        subject = field_key(record.optional("subject", "type").replace("&", "and"))
        # The publisher's archive has a numbered file for each problem.
        alone = unpacked(path).stem.isdigit() and f"{subject}/{unpacked(path).stem}"
        name = alone or record.optional("unique_id") or record.id_in(subject)
        if not gold:
            log.warning("%s, %s: the box is empty, so the row is not scored", path, record.place)
        yield Example(Problem(name, question, AnswerKind.LATEX, task=subject), gold, solution)


def _number(gold: str, record: Record) -> str:
    if not _NUMBER.fullmatch(gold):
        raise record.error(f"the answer {gold[-40:]!r} is not a number: check --dataset")
    return gold.replace(",", "")


def _body_and_question(record: Record) -> str:
    body, question = record.optional("Body"), record.text("question")
    if body[-1:].isalnum() or body.endswith(","):  # It is the question's opening clause.
        is_name = question.split()[0] in body.split()[1:]
        return f"{body.rstrip(',')}, {question if is_name else question[0].lower() + question[1:]}"
    return f"{body} {question}".strip()


def _last_box(solution: str, record: Record) -> str | None:
    for command in ("\\boxed", "\\fbox"):
        _, found, rest = solution.rpartition(command)
        rest = rest.lstrip()
        gold = braced(rest) if rest.startswith("{") else rest.partition("$")[0]
        if found and gold is not None:
            return gold.strip() or None
    raise record.error("no 'answer' field, and no \\boxed answer in the solution")

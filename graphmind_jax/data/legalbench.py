"""LegalBench's classification tasks, each defined by the files of its own folder."""

import fnmatch
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from graphmind_jax.core.problem import AnswerKind, Example, Problem
from graphmind_jax.data.config import DataConfig
from graphmind_jax.data.decoding import log, read_text, tidy
from graphmind_jax.data.formats import read_records
from graphmind_jax.data.record import Record

MAX_QUESTION_CHARACTERS = 2000  # A longer text becomes premises, among which retrieval can choose.

_OPEN_ENDED = (
    "rule_qa",
    "citation_prediction_open",
    "definition_extraction",
    "sara_numeric",
    "ssla_*",
)
# The one task whose answer is a set. Its train split does not show all that its rule lists.
_LABEL_SETS = {
    "successor_liability": (
        *("de facto merger", "express agreement"),
        *("fraudulent conveyance", "mere continuation"),
    )
}
_NOT_INPUT = {"index", "idx", "answer", "slice", "document_name", "case_id", "issue"}
_SLOT = re.compile(r"\{\{\s*([^{}]+?)\s*\}\}")
_HEADING = re.compile(r"([A-Z][\w /-]{0,40}):")
_SENTENCE_GAP = re.compile(r"(?<=[a-z)\"”][.?!])\s+(?=[A-Z(])|\n+")
_ASKS = re.compile(r"\?$|\b(?:identify|determine|classify|decide|indicate|choose|label)\b", re.I)


@dataclass(frozen=True)
class _Prompt:
    """A `base_prompt.txt`, taken apart."""

    rule: str = ""
    template: tuple[str, ...] = ()  # The lines that a row fills in.
    labels: tuple[str, ...] = ()  # Those that it lists as options or shows in worked examples.


def legalbench(path: Path, config: DataConfig) -> Iterator[Example]:
    task = path.resolve().parent.name
    if any(fnmatch.fnmatch(task, pattern) for pattern in _OPEN_ENDED):
        log.warning("skipped %s: %s is not a classification task", path, task)
        return
    prompt = _read_prompt(path.with_name("base_prompt.txt"), config)
    records = list(read_records(path, ["answer"], config.encoding))
    kind = AnswerKind.LABEL_SET if task in _LABEL_SETS else AnswerKind.LABEL
    labels = _LABEL_SETS.get(task) or _labels(path, prompt, records, config)
    for record in records:
        premises, question = _fill(prompt, record)
        answer = record.text("answer")
        gold = tuple(sorted(map(tidy, answer.split(",")))) if task in _LABEL_SETS else answer
        problem = Problem(record.id_in(task), question, kind, premises, labels, prompt.rule, task)
        yield Example(problem, gold)


def _read_prompt(path: Path, config: DataConfig) -> _Prompt:
    text = tidy(read_text(path, config.encoding)) if path.is_file() else ""
    slot = _SLOT.search(text)
    if not slot:
        log.warning("%s is missing or has no {{slot}}, so the task's rule is not given", path)
        return _Prompt()
    # The template is the paragraph of the first slot, and what follows it.
    start = max(0, text.rfind("\n\n", 0, slot.start()))
    before, template = text[:start], [line.strip() for line in text[start:].split("\n")]
    template = list(filter(None, template))
    cue = template.pop() if re.fullmatch(r"[^{}?]*:", template[-1]) else ""
    shown = re.findall(rf"^{re.escape(cue)} *(\S.*)", before, re.MULTILINE) if cue else []
    # The worked examples are copies of the template, so the rule ends where its first line recurs.
    opening = _HEADING.match(template[0])
    first = opening and re.search(rf"^{re.escape(opening[0])}", before, re.MULTILINE)
    if shown and first:
        before = before[: first.start()]
    elif shown:
        before = before[: before.find(f"\n{cue}")].rpartition("\n\n")[0]
    # Lines above the first slot are the same for every row, so they belong to the rule.
    fixed = next(index for index, line in enumerate(template) if _SLOT.search(line))
    fixed -= bool(fixed and template[fixed - 1].endswith(":"))
    rule = re.sub(r"\s*\n\s*", "\n", "\n".join([before, *template[:fixed]])).strip()
    options = re.findall(r"^Option ([A-Z]):", text, re.MULTILINE)
    return _Prompt(rule, tuple(template[fixed:]), tuple(map(tidy, options + shown)))


def _labels(
    path: Path, prompt: _Prompt, records: Sequence[Record], config: DataConfig
) -> tuple[str, ...]:
    """The task's labels, the same for every row, from its prompt and its train split."""
    train = path.with_name("train.tsv")
    examples = read_records(train, ["answer"], config.encoding) if train.is_file() else ()
    known = {each.lower(): each for each in [*prompt.labels, *(r.text("answer") for r in examples)]}
    used = {each.lower(): each for each in (record.text("answer") for record in records)}
    if known.keys() | used.keys() <= {"yes", "no"}:
        return "Yes", "No"
    if missing := sorted(used[label] for label in used.keys() - known.keys()):
        log.warning("%s: labels known only from this file: %s", path, ", ".join(missing[:9]))
    return tuple(sorted((used | known).values(), key=str.lower))


def _fill(prompt: _Prompt, record: Record) -> tuple[tuple[str, ...], str]:
    """A row's premises, and a question that ends with what is asked."""
    columns = [name for name in record.fields if name not in _NOT_INPUT]
    template = prompt.template or [
        f"{{{{{c}}}}}" for c in (["text"] if "text" in columns else columns)
    ]
    if not template:
        raise record.error("no column holds the text to classify")
    last = max(index for index, line in enumerate(template) if _SLOT.search(line))
    lines = [_SLOT.sub(lambda slot: _cell(record, slot[1]), line) for line in template]
    premises = lines[:last]
    question = re.sub(r"^(?:Q|Question): *", "", "\n".join(lines[last:])).strip()
    if not question.endswith("?"):
        sentences = _SENTENCE_GAP.split("\n".join([prompt.rule, *template[last + 1 :]]))
        asking = [each for each in sentences if _ASKS.search(each)]
        asked = (
            [each for each in asking if each.endswith("?")] or asking or ["Which label applies?"]
        )[-1]
        asked = re.sub(r"^Question: *", "", asked).replace("he following ", "he ")
        question += f"{'' if question.endswith(('.', '!')) else '.'}\n{asked}"
    if len(question) > MAX_QUESTION_CHARACTERS:
        *context, question = _SENTENCE_GAP.split(question)
        premises += context
    return tuple(filter(None, map(tidy, premises))), question


def _cell(record: Record, name: str) -> str:
    if not record.has(name):
        raise record.error(f"no {name!r} column, which the task's base_prompt.txt needs")
    return record.optional(name)

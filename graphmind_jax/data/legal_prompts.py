"""A LegalBench task's `base_prompt.txt`, taken apart: rule, worked examples, and a template."""

import re
from collections.abc import Callable
from dataclasses import dataclass

MAX_QUESTION_CHARACTERS = 2000  # A longer text becomes premises, among which retrieval can choose.

_SLOT = re.compile(r"\{\{ ?([^{}\n]{1,80}?) ?\}\}|\{(\w{1,80})\}")
_HEADING = re.compile(r"[A-Z][\w /-]{0,40}:")
_QUESTION_HEADING = re.compile(r"^(?:Q|Question): *")
_OPTION_LINE = re.compile(r"^Option [A-Z]: *(.*)\n?", re.MULTILINE)
_OPTION_LIST = re.compile(r"\[(A: [^\[\]]*)\]")
_SENTENCE_GAP = re.compile(r"(?<=[a-z)\"”][.?!])\s+(?=[A-Z(])|\n+")
_COMMAND = re.compile(
    r"\b(?:identify|determine|classify|decide|indicate|choose|select|label|answer whether)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Prompt:
    template: tuple[str, ...]  # The lines that a row fills in.
    rule: str = ""
    labels: tuple[str, ...] = ()  # Those that the worked examples show.
    options: tuple[str, ...] = ()  # What the labels A, B, ... stand for.


def parse(text: str) -> Prompt | None:
    """None if the text has no slot."""
    slot = _SLOT.search(text)
    if not slot:
        return None
    # The template is the paragraph of the first slot, and what follows it.
    start = max(0, text.rfind("\n\n", 0, slot.start()))
    before = text[:start]
    template = [line.strip() for line in text[start:].split("\n") if line.strip()]
    cue = template.pop()[:-1] if re.fullmatch(r"[^{}?]*:", template[-1]) else None
    shown = list(re.finditer(rf"^{re.escape(cue)}s?: *(\S.*)", before, re.MULTILINE)) if cue else []
    if shown:
        before = _without_examples(before[: shown[0].start()], template[0])
    # Lines above the first slot are the same for every row, so they belong to the rule.
    fixed = next(index for index, line in enumerate(template) if _SLOT.search(line))
    fixed -= bool(fixed and template[fixed - 1].endswith(":"))
    rule = "\n".join([before, *template[:fixed]])
    options = _OPTION_LINE.findall(rule)
    if not options and (listed := _OPTION_LIST.search(rule)):
        options = re.split(r"(?:^|; )[A-Z]: ", listed[1])[1:]
    lines = filter(None, map(str.strip, _OPTION_LINE.sub("", rule).split("\n")))
    labels = tuple(each[1].strip() for each in shown)
    return Prompt(tuple(template[fixed:]), "\n".join(lines), labels, tuple(options))


def fill(prompt: Prompt, cell: Callable[[str], str]) -> tuple[tuple[str, ...], str]:
    """A row's premises, and a question whose last sentence is the thing asked."""
    last = max(index for index, line in enumerate(prompt.template) if _SLOT.search(line))
    lines = [_SLOT.sub(lambda slot: cell(slot[1] or slot[2]), line) for line in prompt.template]
    if "?" in "".join(prompt.template[last + 1 :]):  # Drops a closing "Answer yes or no."
        lines[last + 1 :] = ["\n".join(lines[last + 1 :]).rpartition("?")[0] + "?"]
    premises = lines[:last]
    question = "\n".join(_QUESTION_HEADING.sub("", line) for line in lines[last:]).strip()
    if asked := _asked(prompt, question, last):
        stop = "" if question.endswith((".", "!", "?", '."', ".”")) else "."
        question = f"{question.rstrip(',;:')}{stop}\n{asked}"
    if len(question) > MAX_QUESTION_CHARACTERS:
        *context, question = _SENTENCE_GAP.split(question)
        premises += context
    return tuple(filter(None, map(str.strip, premises))), question


def _without_examples(before: str, opening: str) -> str:
    """What precedes the first worked example, which `before` ends inside."""
    heading = _HEADING.match(opening)
    first = heading and re.search(rf"^{re.escape(heading[0])}", before, re.MULTILINE)
    return before[: first.start()] if first else before.rpartition("\n\n")[0]


def _asked(prompt: Prompt, question: str, last: int) -> str:
    """The rule's own question or command; empty where the filled template asks already."""
    sentences = _SENTENCE_GAP.split(prompt.rule)
    questions = [each for each in sentences if each.endswith("?")]
    # A forum post may end in a question of its own, which is not the task's.
    asks = "?" in "".join(prompt.template[last:]) or _QUESTION_HEADING.match(prompt.template[last])
    if question.endswith("?") and (asks or not questions):
        return ""
    asked = questions or list(filter(_COMMAND.search, sentences)) or ["Which label applies?"]
    sentence = re.sub(r"^(?:Question|Instruction): *", "", asked[-1])
    return re.sub(r":$", ".", sentence.replace("he following ", "he "))

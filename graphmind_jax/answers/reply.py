"""Where in a reply the answer stands, whatever its kind.

Patterns that see a whole reply are linear in its length. All others see `WINDOW` characters.
"""

import collections
import re

WINDOW = 1500
MAX_MARKERS = 8  # Only the last ones are tried.

# What a reader returns for a statement such as "5 or 6": no answer, and no reason to look on.
UNDECIDED = ""

_THINKING = re.compile(r"<(/?)(?:think|thinking|thought|reasoning)>", re.IGNORECASE)
_VERB = r"(?:is|are|was|(?:would|will|should|must) be)"
_MARKER = re.compile(
    r"(?P<box>\\(?:boxed|fbox)(?![a-z]) ?)"
    r"|(?P<hashes>(?<!#)####(?!#))"
    r"|<answer>"
    rf"|\b(?:final_)?answers?(?: to (?:the|this|your) (?:question|problem))?[*_\"']{{0,3}}"
    rf"(?: {{1,3}}{_VERB}\b| ?[:=：])"
    rf"|\b(?:correct|right|best) (?:option|choice)\*{{0,2}}(?: {_VERB}\b|:)"
    r"|\bfinal answer\*{0,2}(?=\n)|\bans\.? ?[:=]"
    r"|\bans(?:wer)?\b[ .-]{1,3}(?=(?-i:\(?[A-Z]\)?)\.? ?(?:\n|$))",  # "Answer D"
    re.IGNORECASE,
)
_LEAD_IN = re.compile(
    r"(?:\b(?:so|thus|therefore|hence),? )?(?:\b(?:the|my|our) )?(?:\b(?:final|correct) )?"
    r"(?:\$\$?|\\[(\[])? ?\Z",
    re.IGNORECASE,
)
_LONGEST_LEAD_IN = 32
_OPENING = re.compile(r"(?:[\s:：]|\*\*|\\\[|\$\$)*")
_DENIAL = re.compile(r"[\s*]*(?:not|neither)\s", re.IGNORECASE)
_DECLINES = re.compile(
    r"^\W*(?:unknown|unclear|undetermined|indeterminate|not (?:known|possible|enough))\b"
    r"|\b(?:can ?not|can['’]t|unable to|impossible to|do not|don['’]t) (?:be )?"
    r"(?:determined?|answer(?:ed)?|solved?|calculated?|known?|tell|say|work)\b",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(
    r"(?<!\bMr)(?<!\bMs)(?<!\bMrs)(?<!\bDr)(?<!\bSt)(?<!\bRs)(?<!\bsq)(?<!\bapprox)"
    r"[.!?](?:\s+|$)|\n\s*"
)
_REASON = re.compile(r"\b(?:because|since)\b|, (?:as|which|so|not|but|where)\b", re.IGNORECASE)
_ITEM_LABEL = re.compile(
    r"^[ #*]{0,8}(?P<name>[A-Za-z]{1,12} |\(|)(?P<number>[0-9]{1,3})[.):]\*{0,2}(?= +\S)",
    re.MULTILINE,
)
_BRACE = re.compile(r"\\.|[{}]", re.DOTALL)
_WRAPPER = re.compile(r"\\(?:text|textbf|textit|mathrm|mathbf|mbox)\s?\{([^{}]*)\}")
_MARKUP = re.compile(r"\*\*|__|`|\\[()\[\]]|\\(?=[$%])|[\u200b\ufeff]")


def visible_text(reply: str) -> str:
    """The reply without its thinking blocks. One that is never closed hides all that follows."""
    kept: list[str] = []
    start, thinking = 0, False
    for tag in _THINKING.finditer(reply):
        closes = bool(tag[1])
        if closes and not thinking:
            kept.clear()  # The chat template opened the block, before the reply began.
        elif not thinking:
            kept.append(reply[start : tag.start()])
        start, thinking = tag.end(), not closes
    return "".join(kept if thinking else [*kept, reply[start:]]).strip()


def states_answer(reply: str) -> bool:
    """Whether the reply has an explicit marker, such as "answer is", `####` or `\\boxed`."""
    return bool(statements(visible_text(reply)))


def split_answer(text: str) -> tuple[str, str]:
    """The working, and all from the first statement of an answer on; that may be empty.

    A box inside a sentence, as in `2 + 2 = \\boxed{4}`, is both, so the working keeps its line.
    """
    for marker in _MARKER.finditer(text):
        if _statement(marker, text) is None:
            continue
        lead_in = _LEAD_IN.search(text, max(0, marker.start() - _LONGEST_LEAD_IN), marker.start())
        assert lead_in
        working, ending = text[: lead_in.start()], text[lead_in.start() :]
        if marker["box"] and working.rstrip(" ")[-1:] not in ("", ".", "\n"):
            working += ending.partition("\n")[0]
        return working, ending
    return text, ""


def statements(text: str, boxes_first: bool = False) -> list[str]:
    """The text that follows each answer marker, the last first, or boxes before all others."""
    markers = collections.deque(_MARKER.finditer(text), maxlen=MAX_MARKERS)
    ordered = sorted(markers, key=lambda marker: boxes_first and bool(marker["box"]))
    found = (_statement(marker, text) for marker in reversed(ordered))
    return [each for each in found if each]


def denies(statement: str) -> bool:
    """Whether a statement only rules something out, as in "the answer is not 5"."""
    return bool(_DENIAL.match(statement))


def declines(text: str) -> bool:
    """Whether the first sentence says that no answer can be given."""
    return bool(_DECLINES.search("".join(sentences(text)[:1])))


def braced(text: str) -> str | None:
    """What is inside the braces that `text` starts with; None if they never close."""
    depth = 0
    for token in _BRACE.finditer(text):
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if depth == 0:
            return text[1 : token.start()]
    return None


def plain(text: str) -> str:
    """`text` without Markdown emphasis and LaTeX wrappers."""
    return _MARKUP.sub("", _WRAPPER.sub(r"\1", text))


def sentences(text: str) -> list[str]:
    """The sentences and lines of `text`, without their closing marks."""
    return [part.strip() for part in _SENTENCE_END.split(text) if part.strip()]


def claim(text: str) -> str:
    """The first sentence, up to any reason that it gives."""
    return _REASON.split(next(iter(sentences(text)), ""))[0].strip(" ,")


def listing(text: str) -> str:
    """Like `claim`, but a bulleted or numbered list counts as one sentence."""
    items = re.match(r"(?:[ \t]*(?:[-*•]|\d{1,2}[.)]) +.*(?:\n+|$)){2,}", text)
    if not items:
        return claim(text)
    return ", ".join(
        claim(line.split(maxsplit=1)[-1]) for line in items[0].split("\n") if line.strip()
    )


def unnumbered(text: str) -> str:
    """`text` with a bullet for each label such as `2.` or `Step 2:`, which is no quantity.

    Only a neighbour in its sequence shows that a number is a label: "3. That is all." has none.
    """
    labels = {(each["name"], int(each["number"])) for each in _ITEM_LABEL.finditer(text)}

    def bullet(label: re.Match[str]) -> str:
        neighbours = {(label["name"], int(label["number"]) + step) for step in (-1, 1)}
        return "•" if neighbours & labels else label[0]

    return _ITEM_LABEL.sub(bullet, text)


def _statement(marker: re.Match[str], text: str) -> str | None:
    rest = text[marker.end() : marker.end() + WINDOW]
    if marker["box"]:
        return _boxed(rest)
    if marker["hashes"] and _is_heading(rest):
        return None
    if marker[0].endswith(('":', '" :')):  # A field of a JSON object.
        value = re.match(r'\s*(?:"((?:[^"\\]|\\.)*)"|(\[[^\]]*\]|[^,}\n]*))', rest)
        assert value
        return (value[1] or value[2] or "").replace("\\\\", "\\")
    opening = _OPENING.match(rest)
    assert opening
    return rest[opening.end() :].partition("</answer>")[0].strip()


def _boxed(rest: str) -> str | None:
    if not rest.startswith("{"):
        return re.split(r"[\s$]", rest)[0]  # `\boxed 5`
    inside = braced(rest)
    if inside is None:
        return None
    percent = re.match(r"[ $]{0,2}(?:\\\))?(?:\\?%|percent\b)", rest[len(inside) + 2 :])
    return inside.strip() + ("\\%" if percent else "")


def _is_heading(rest: str) -> bool:
    """Tells Markdown's `#### Step 2` from GSM8K's `#### 72`."""
    line, _, below = rest.strip(" *").partition("\n")
    titled = re.match(r"(?:\d+[.)] +\**)?[A-Za-z]{2}", line) and below.strip()
    return bool(titled or re.match(r"step\b", line, re.IGNORECASE))

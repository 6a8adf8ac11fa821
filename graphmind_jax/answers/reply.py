"""Where in a reply the answer stands, whatever its kind.

Patterns that see a whole reply are linear in its length. All others see `WINDOW` characters.
"""

import collections
import re
from typing import NamedTuple

from graphmind_jax.answers import languages
from graphmind_jax.answers.characters import folded
from graphmind_jax.answers.visible import visible_text

WINDOW = 1500
MAX_MARKERS = 8  # Only the last ones are tried.

# What a reader returns for a statement such as "5 or 6": no answer, and no reason to look on.
UNDECIDED = ""

_VERB = r"(?:is|are|was|(?:would|will|should|must) be)"
_MARKER = re.compile(
    rf"(?=[\\#<abcfr{languages.INITIALS}])(?<![a-z](?=[a-z]))"  # Skips most characters.
    r"(?:(?P<box>\\(?:boxed|fbox)(?![a-z]) ?)"
    r"|(?P<hashes>(?<!#)####(?!#))"
    rf"|<answer>|{languages.MARKER}"
    rf"|\b(?:final_)?answers?(?: to (?:the|this|your) (?:question|problem))?[*_\"']{{0,3}}"
    rf"(?: {{1,3}}{_VERB}\b| ?[:=：])"
    rf"|\b(?:correct|right|best) (?:option|choice)\*{{0,2}}(?: {_VERB}\b|:)"
    r"|\bfinal answer\*{0,2}(?=\n)|\bans\.? ?[:=]"
    r"|\bans(?:wer)?\b[ .-]{1,3}(?=(?-i:\(?[A-Z]\)?)\.? ?(?:\n|$)))",  # "Answer D"
    re.IGNORECASE,
)
_LEAD_IN = re.compile(
    r"(?:\b(?:so|thus|therefore|hence),? )?(?:\b(?:the|my|our) )?(?:\b(?:final|correct) )?"
    r"(?:\$\$?|\\[(\[])? ?\Z",
    re.IGNORECASE,
)
_LONGEST_LEAD_IN = 32
_OPENING = re.compile(r"(?:[\s:：、]|\*\*|\\\[|\$\$)*")
_DENIAL = re.compile(r"[\s*]*(?:not|neither)\s", re.IGNORECASE)
_DECLINES = re.compile(
    r"^\W*(?:unknown|unclear|undetermined|indeterminate|not (?:known|possible|enough))\b"
    r"|\b(?:can ?not|can['’]t|unable to|impossible to|do not|don['’]t) (?:be )?"
    r"(?:determined?|answer(?:ed)?|solved?|calculated?|known?|tell|say|work)\b",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(
    r"(?<!\bMr)(?<!\bMs)(?<!\bMrs)(?<!\bDr)(?<!\bSt)(?<!\bRs)(?<!\bsq)(?<!\bapprox)"
    r"[.!?](?:\s+|$)|[。।]\s*|\n\s*"
)
_REASON = re.compile(r"\b(?:because|since)\b|, (?:as|which|so|not|but|where)\b", re.IGNORECASE)
_ITEM_LABEL = re.compile(
    r"^[ #*]{0,8}(?P<name>[A-Za-z]{1,12} |\(|)(?P<number>[0-9]{1,3})[.):]\*{0,2}(?= +\S)",
    re.MULTILINE,
)
_BRACE = re.compile(r"\\.|[{}]", re.DOTALL)
_WRAPPER = re.compile(
    r"\\(?:text(?:bf|it|rm|sf|tt|sc|sl|up|md|normal|circled)?|math(?:rm|bf|it|sf|tt|normal)|[mh]box"
    r"|boldsymbol|bold|bm|pmb|emph|underline|operatorname|(?:text)?color\{\w+\})\s?\{([^{}]*)\}"
)
_DEEPEST_WRAPPER = 4
_BESIDE_BOX = 100
# What may stand between the boxes of one answer, apart from the word that joins them.
_AROUND_BOX = re.compile(r"\\q?quad|\\[,;: ]|\\\\|\\?\w+(?:_\{?\w\}?)? ?&?=|[$*•\s]|(?<=\n)-")
_JOINS = re.compile(r"[,;]? ?(?:and|or)?")
_MOVES_ON = re.compile(
    r"[.!?]\s|\n|\b(?:so|then|thus|hence|therefore|but|not|no|wait|rather|actually|which|giv\w+)\b",
    re.IGNORECASE,
)
_WITHDRAWS = re.compile(r"\b(?:wrong|incorrect|mistake|error|wait|actually|no)\b", re.IGNORECASE)
_MARKUP = re.compile(r"\*\*|__|`|\\[()\[\]]|\\(?=[$%])|[\u200b\ufeff]")


class Statement(NamedTuple):
    """What follows an answer marker."""

    text: str
    boxed: bool
    before: str = ""  # What stands beside a box, on its line.
    after: str = ""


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


def statements(text: str, several: bool = False) -> list[Statement]:
    """What follows each answer marker, the last first.

    Neighbouring boxes are one statement, `$1$ and $2$`. Where an answer may have `several` values,
    a few words may stand between them.
    """
    found: list[Statement] = []
    run: list[str] = []
    box_end = 0
    for marker in _last_markers(text):
        if not (said := _statement(marker, text)):
            continue
        before = after = ""
        if marker["box"]:
            joint = _joint(text[box_end : marker.start()], several) if run else None
            run = [*(each for each in run if joint and each != said), said]
            inside = braced(text[marker.end() : marker.end() + WINDOW])
            box_end = marker.end() + (len(said) if inside is None else len(inside) + 2)
            said = f" {joint} ".join(f"${each}$" for each in run) if run[1:] else said
            before = text[max(0, marker.start() - _BESIDE_BOX) : marker.start()].rpartition("\n")[2]
            after = text[box_end : box_end + _BESIDE_BOX].partition("\n")[0]
        found.append(Statement(said, bool(marker["box"]), before, after))
    return found[::-1]


def ends_in_marker(text: str) -> bool:
    """Whether the reply was cut off while it gave an answer that replaces the earlier ones."""
    if "\\" not in text and text[-1:] not in tuple("se:#"):
        return False  # The usual case, kept quick.
    markers = _last_markers(text)
    if not markers or _statement(last := markers[-1], text):
        return False
    rest = text[last.end() :]
    if last["box"]:
        return not rest or (rest[0] == "{" and braced(rest) is None)
    return bool(markers[1:] and not rest and _WITHDRAWS.search(text, markers[-2].end()))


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
    """`text` without Markdown emphasis and LaTeX wrappers, and with its digits in ASCII."""
    for _ in range(_DEEPEST_WRAPPER if "{" in text else 0):
        text = _WRAPPER.sub(r"\1", text)
    return folded(_MARKUP.sub("", text))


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


def _last_markers(text: str) -> list[re.Match[str]]:
    return list(collections.deque(_MARKER.finditer(text), maxlen=MAX_MARKERS))


def _joint(gap: str, several: bool) -> str | None:
    """The word that joins two boxes with `gap` between them; None if the second stands alone."""
    if not 0 < len(gap) <= 80:
        return None
    gap = plain(gap)
    words = " ".join(_AROUND_BOX.sub(" ", gap).split())
    listed = several and re.search(r"\b(?:and|or)\b|^\w*,$", words) and not _MOVES_ON.search(gap)
    if not (listed or (_JOINS.fullmatch(words) and (words or (several and "=" not in gap[:4])))):
        return None
    return "or" if "or" in words.split() else "and"


def _statement(marker: re.Match[str], text: str) -> str | None:
    rest = text[marker.end() : marker.end() + WINDOW]
    if marker["box"]:
        return _boxed(rest)
    if marker["hashes"] and _is_heading(rest):
        return None
    if marker[0].endswith(('":', '" :')):  # A field of a JSON object.
        value = re.match(r'\s*(?:"((?:[^"\\]|\\.)*)"|(\[[^\]]*\]|[^,}\n]*))', rest)
        assert value
        return (value[1] or value[2] or "null").replace("\\\\", "\\")
    opening = _OPENING.match(rest)
    assert opening
    said = rest[opening.end() :].partition("</answer>")[0].strip()
    if said.startswith("- ") and re.fullmatch(r"[\s:*]*\n *", opening[0]):
        said = "•" + said[1:]  # On a line of its own, the dash is no minus sign.
    return languages.undotted(said) if marker["dotted"] else said


def _boxed(rest: str) -> str | None:
    if not rest.startswith("{"):
        return re.split(r"[\s$]", rest, maxsplit=1)[0]  # `\boxed 5`
    inside = braced(rest) if "}" in rest else None
    if inside is None:
        return None
    percent = re.match(r"[ $]{0,2}(?:\\\))?(?:\\?%|percent\b)", rest[len(inside) + 2 :])
    # Spaces around an equation decide whether MATH's exact match drops its `x =`.
    return (inside if "=" in inside else inside.strip()) + ("\\%" if percent else "")


def _is_heading(rest: str) -> bool:
    """Tells Markdown's `#### Step 2` from GSM8K's `#### 72`."""
    line, _, below = rest.strip(" *").partition("\n")
    titled = re.match(r"(?:\d+[.)] +\**)?[A-Za-z]{2}", line) and below.strip()
    return bool(titled or re.match(r"step\b", line, re.IGNORECASE))

"""Multiple choice. The answer is a letter; a reply may also give the option's text."""

import itertools
import re
import string

from graphmind_jax.answers import dates, numbers
from graphmind_jax.answers.reply import UNDECIDED, claim, plain, sentences
from graphmind_jax.answers.text import key
from graphmind_jax.core.problem import Problem

_NAME = r"(?i:option|choice|letter)"
_ALONE = re.compile(rf"[\s$*_\"']*(?:{_NAME} )?[(\[]?([A-Za-z])[)\]]?[\s$*_\"'.]*")
_LEADING = re.compile(
    rf"[\s$*_\"']*(?:{_NAME}:? )?(?:[(\[]([A-Za-z])[)\]]|([a-z])\)|([A-Z])(?![\w'’]|[-.]\w))"
)
# "A" and "I" are also words.
_IS_WORD = re.compile(r" (?!(?:because|since|as|is|and|or|which)\b)[a-z]")
_TYPESETTING = re.compile(
    r"\\(?:[,;:! ]|(?:q?quad|left|right|[bB]igg?|(?:display|text)style|[lL]arge|[hH]uge|small"
    r"|(?:thin|med|thick|en)space|bf|rm|it|sf|tt)(?![a-z]))"
    r"|\\(?:hspace|color)\{[^{}]*\}|\\(?:math|text)[a-z]{0,6} (?=\(?[A-Z]\b)|~|\\$"
)
_GROUPED = re.compile(r"(?:\\math(?:bb|cal)|(?<![\w^{}]))\{+ *(\(?[A-Z]\)?) *\}+|\$(\(?[A-Z]\)?)\$")
# What makes a letter a variable, as in `A \cap B`.
_OPERATES = re.compile(
    r"[(^_]|\s*(?:[=+*<>≤≥≠≈∩∪⊂∈×·→|]|\\(?!d?frac|sqrt)[a-z]|[-−/] ?[A-Za-z]\b)|/\d"
)
_OPTION = re.compile(r"(?<!\w)\(([A-Za-z])\)|(?<![\w'’\\])([A-Zb-e])(?![\w'’]|[-.]\w)\)?")
_OR = (
    r"(?:\b(?:or|maybe|perhaps|possibly|(?:could|might|may) (?:also )?be)\b,? ?){1,3}"
    rf"(?:also |else |even |I think |it is )?(?:{_NAME} )?"
)
_NEXT_TO = re.compile(rf",? ?\(?(?:{_OR}|(?:and(?:/or)?|&) (?:{_NAME} )?|/ ?)|, ?")
# The first option's text may stand between the two letters.
_APART = re.compile(
    r"[.:]?(?:(?!\b(?:because|since|not)\b|[.;] ).){1,60}?"
    rf"(?:(?P<either>{_OR})|(?:\band|,) (?:{_NAME} )?)"
)
_DISCUSSED = re.compile(r",? (?:is|are|was|were|has|would|does|gives|fails|while|on the)\b")
_BOTH_RIGHT = re.compile(r" (?:are|seem) (?:both )?(?:correct|right|true|valid|possible)\b")
_RULES_OUT = re.compile(r"(?:not|n['’]t|rules? out|eliminate)(?: be| either)* $")
_MENTION = re.compile(
    rf"(?<![\w)])\(([A-Z])\)|\b{_NAME}:? ([A-Z])\b|(?<![\w(])(?<![-+*/=,] )([A-Z])\)"
    r"|\b(?:is|be|choose|pick|select|with|[Ss]o|[Tt]hus|[Tt]herefore|[Hh]ence)[,:]? ([A-Z])$"
    r"|\b([A-Z]) is (?:the )?(?:correct|right|best|answer)"
)
_REJECTED = re.compile(r"[^,;()]{0,40}?\b(?:incorrect|wrong|fails|(?:is|are|does) ?n[o'’]t)\b")


def stated(text: str, problem: Problem) -> str | None:
    text = _plain(text)
    line, sentence = text.partition("\n")[0], claim(text)
    if alone := _ALONE.fullmatch(line):
        return _valid(alone[1], problem) or _quoted(line, problem)
    if quoted := _quoted(line, problem) or _quoted(sentence, problem):
        return quoted
    named = _options(line, problem)
    if len(named) > 1 and named[0].start() < len(sentence) and _hedges(*named[:2]):
        return UNDECIDED
    if leading := _ALONE.fullmatch(sentence) or _LEADING.match(sentence):
        letter = _valid(_letter(leading), problem)
        is_word = leading[0].strip() in ("A", "I") and _IS_WORD.match(sentence, leading.end())
        is_variable = leading[0][-1].isalpha() and _OPERATES.match(sentence, leading.end())
        if letter and is_variable:  # "B = 12" may still name an option, and then its text.
            return letter if _quoted(sentence[leading.end() :].lstrip(" ="), problem) else None
        if letter and not is_word:
            return letter
    mentioned = _mentioned(sentence, problem)
    return _described(sentence, problem) if mentioned is None else mentioned


def implied(text: str, problem: Problem) -> str | None:
    text = _plain(text)
    parts = sentences(text)
    if not parts:
        return None
    headed = re.findall(r"^\(?([A-Z])(?:[).:]|$)", text, re.MULTILINE)
    named = _options(text.partition("\n")[0], problem)
    if len(headed) == 1 and re.match(r"\(?[A-Z](?:[).:]|\n|$)", text):
        return UNDECIDED if len(named) > 1 and _hedges(*named[:2]) else _valid(headed[0], problem)
    if alone := _ALONE.fullmatch(text.rpartition("\n")[2]):
        return _valid(alone[1], problem)
    if len(headed) > 1:  # The options are being listed, which picks none of them.
        parts = sentences(re.sub(r"^\(?[A-Z][).:].*", "", text, flags=re.MULTILINE))
    for sentence in reversed(parts):
        if (mentioned := _mentioned(sentence, problem)) is not None:
            return mentioned
    last = "".join(parts[-1:])
    return _quoted(last, problem) or _described(last, problem)


def is_letter(text: str) -> bool:
    """Whether the content of a box is surely an option's letter, and no formula."""
    text = _plain(text)
    return bool(
        _ALONE.fullmatch(text)
        or re.match(r"\(?[A-Z][).:](?: |$)|[A-Z](?:(?:,|,? or|,? and) [A-Z])+$", text)
    )


def _plain(text: str) -> str:
    """`text` without the LaTeX and Markdown in which a letter may be dressed."""
    text = plain(_TYPESETTING.sub(" ", text)).replace("（", "(").replace("）", ")")
    text = re.sub(" {2,}", " ", _GROUPED.sub(r"\1\2", re.sub(" {2,}", " ", text)))
    return re.sub(r"""[(\["“] ?([A-Za-z]) ?[)\]"”]""", r"(\1)", text).strip()


def _options(text: str, problem: Problem) -> list[re.Match[str]]:
    """The letters in `text` that may name options."""
    return [
        match
        for match in _OPTION.finditer(text)
        if _valid(_letter(match), problem)
        and not (match[0] in ("A", "I") and _IS_WORD.match(text, match.end()))
    ]


def _hedges(first: re.Match[str], second: re.Match[str]) -> bool:
    """Whether two letters are both offered: "B or C", "(A) 12 and (B) 15"."""
    text, gap = first.string, (first.end(), second.start())
    if _letter(first).upper() == _letter(second).upper() or _REJECTED.match(text, second.end()):
        return False
    discussed = _DISCUSSED.match(text, second.end())
    if joint := _NEXT_TO.fullmatch(text, *gap):
        return not (discussed and joint[0].startswith(",") and "or" not in joint[0])
    joint = _APART.fullmatch(text, *gap)
    return bool(joint and (joint["either"] or (second[0].endswith(")") and not discussed)))


def _letter(match: re.Match[str]) -> str:
    return next(filter(None, match.groups()))


def _valid(letter: str, problem: Problem) -> str | None:
    letters = string.ascii_uppercase[: len(problem.choices) or None]
    return letter.upper() if letter.upper() in letters else None


def _mentioned(sentence: str, problem: Problem) -> str | None:
    """The last option that the sentence names by letter and does not reject; or `UNDECIDED`."""
    for first, second in list(itertools.pairwise(_options(sentence, problem)))[-1:]:
        words = sentence[first.end() : second.start()].split()
        both = words == ["and"] and _BOTH_RIGHT.match(sentence, second.end())
        if (both or "or" in words) and _hedges(first, second):
            if not _RULES_OUT.search(sentence, max(0, first.start() - 30), first.start()):
                return UNDECIDED
            sentence = sentence[: first.start()]
    for match in reversed(list(_MENTION.finditer(sentence))):
        rejected = _REJECTED.match(sentence, match.end()) or sentence.endswith(
            "not ", 0, match.start()
        )
        if not rejected and (letter := _valid(_letter(match), problem)):
            return letter
    return None


def _quoted(text: str, problem: Problem) -> str | None:
    """The option that `text` is, in any spelling of its words, date or number."""
    for read in (key, dates.sole_date, numbers.sole_number):
        value = read(text.strip(" ."))
        if value is None or value == "":
            continue
        options = zip(string.ascii_uppercase, problem.choices, strict=False)
        matches = [(letter, option) for letter, option in options if read(option) == value]
        if len({key(option) for _, option in matches}) == 1:
            return matches[0][0]
    return None


def _described(sentence: str, problem: Problem) -> str | None:
    """The one option whose text the sentence contains."""
    words = f" {key(sentence)} "
    options = zip(string.ascii_uppercase, map(key, problem.choices), strict=False)
    found = {
        option: letter
        for letter, option in options
        if option not in ("", "a", "i")
        and f" {option} " in words
        and f" not {option} " not in words
    }
    whole = [option for option in found if not any(option in b and option != b for b in found)]
    return found[whole[0]] if len(whole) == 1 else None

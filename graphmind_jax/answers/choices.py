"""Multiple choice. The answer is a letter; a reply may also give the option's text."""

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
_SECOND = re.compile(
    rf"(?:,? (?:or|and) |, ?|/| & )(?:{_NAME} )?\(?([A-Z])(?:\)|\.|,|$| or | and )"
)
_MENTION = re.compile(
    rf"(?<![\w)])\(([A-Z])\)|\b{_NAME}:? ([A-Z])\b|(?<![\w(])(?<![-+*/=,] )([A-Z])\)"
    r"|\b(?:is|be|choose|pick|select|with|[Ss]o|[Tt]hus|[Tt]herefore|[Hh]ence)[,:]? ([A-Z])$"
    r"|\b([A-Z]) is (?:the )?(?:correct|right|best|answer)"
)
_REJECTED = re.compile(r"[^,;()]{0,40}?\b(?:incorrect|wrong|fails|(?:is|does) ?n[o'’]t)\b")


def stated(text: str, problem: Problem) -> str | None:
    text = plain(text)
    line, sentence = text.partition("\n")[0], claim(text)
    if alone := _ALONE.fullmatch(line):
        return _valid(alone[1], problem) or _quoted(line, problem)
    if quoted := _quoted(line, problem) or _quoted(sentence, problem):
        return quoted
    if leading := _ALONE.fullmatch(sentence) or _LEADING.match(sentence):
        letter = _valid(_letter(leading), problem)
        is_word = leading[0].strip() in ("A", "I") and _IS_WORD.match(sentence, leading.end())
        if letter and not is_word:
            second = _SECOND.match(sentence, leading.end())
            return UNDECIDED if second and _valid(second[1], problem) else letter
    return _mentioned(sentence, problem) or _described(sentence, problem)


def implied(text: str, problem: Problem) -> str | None:
    text = plain(text)
    parts = sentences(text)
    if not parts:
        return None
    headed = re.findall(r"^\(?([A-Z])(?:[).:]|$)", text, re.MULTILINE)
    if len(headed) == 1 and re.match(r"\(?[A-Z](?:[).:]|\n|$)", text):
        return _valid(headed[0], problem)
    if alone := _ALONE.fullmatch(text.rpartition("\n")[2]):
        return _valid(alone[1], problem)
    if len(headed) > 1:  # The options are being listed, which picks none of them.
        parts = sentences(re.sub(r"^\(?[A-Z][).:].*", "", text, flags=re.MULTILINE))
    mentioned = (_mentioned(sentence, problem) for sentence in reversed(parts))
    last = "".join(parts[-1:])
    return (
        next(filter(None, mentioned), None) or _quoted(last, problem) or _described(last, problem)
    )


def _letter(match: re.Match[str]) -> str:
    return next(filter(None, match.groups()))


def _valid(letter: str, problem: Problem) -> str | None:
    letters = string.ascii_uppercase[: len(problem.choices) or None]
    return letter.upper() if letter.upper() in letters else None


def _mentioned(sentence: str, problem: Problem) -> str | None:
    """The last option that the sentence names by letter and does not reject."""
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

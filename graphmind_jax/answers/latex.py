"""Mathematical expressions in LaTeX, as in MATH."""

import itertools
import re
from fractions import Fraction

from graphmind_jax.answers import notations, numbers, symbolic
from graphmind_jax.answers.characters import folded
from graphmind_jax.answers.reply import UNDECIDED, claim, plain, sentences
from graphmind_jax.core.problem import Problem

_MATH = re.compile(r"(?<!\\)\$\$?((?:[^$\\]|\\.)+)\$|\\\((.+?)\\\)|\\\[(.+?)\\\]", re.DOTALL)
_UNIT = r"\\(?:text|mbox|mathrm)\{\s*[A-Za-z][A-Za-z. ]+\}(?:\^\{?[23]\}?)?$"
_NORMAL_FORM = tuple(
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\\(?:left|right|displaystyle)(?![a-z])", ""),
        (r"\\[dt]frac", r"\\frac"),
        (r",\\!\s*|\{,\}", ""),
        (r"(?<!\\)\\[!,;: ]", ""),
        (r"\^\s?\{?\\circ\}?|°|\\?[$%]", ""),
        (rf"(?<=[\d}}])\s*{_UNIT}|(?<=[\d}}])(?: [a-z]{{3,}}){{1,2}}$", ""),
        (r"\\(?:text|textbf|mathrm|mathbf|mbox)\{([^{}]*)\}", r"\1"),
        (r"(?<=\d), (?=\d{3}\b)", ";"),  # A list, and no thousands.
        (r"\s+", ""),
        (r"^[A-Za-z]=(?=[^=]*$)", ""),
        (r"^\(([A-Z])\)$", r"\1"),
        (r"(?<!\d)\.(?=\d)", "0."),
        (r"(\\sqrt|\\frac|[_^])(\w)", r"\1{\2}"),
        (r"(\\frac\{[^{}]*\})(\w)", r"\1{\2}"),
        (r"^(-?)(\d+)/(\d+)$", r"\1\\frac{\2}{\3}"),
        (r"^-?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?$", lambda match: match[0].replace(",", "")),
        (r"^0\.5$", r"\\frac{1}{2}"),
    )
)
_RATIONAL = re.compile(
    r"(?P<sign>-?)(?:(?P<decimal>\d{1,99}(?:\.\d{1,99})?)"
    r"|(?P<whole>\d{0,99})\\frac\{(?P<top>-?\d{1,99})\}\{(?P<bottom>[1-9]\d{0,99})\})"
)
_WORD = re.compile(r"(?<![\\A-Za-z])[A-Za-z]{2,}")
_NAMES_CURVE = re.compile(
    r"\b(?:line|equation|asymptote|plane|axis|directrix|tangent|curve|circle|parabola|ellipse"
    r"|hyperbola|locus)\b[^$]{0,60}(?:\bis|\bbecomes|:| has equation) ?(?:\$|\\[(\[]|\S+ ?[-+=])"
)


def stated(text: str, problem: Problem) -> str | None:
    if re.match(r"[XN]\.(?!\S)", text) and f"${text[0]}$" not in problem.question:
        return None  # A prompt's placeholder, echoed.
    text = re.sub("^—", "-", folded(text.replace("**", "")))
    if "\\begin" in text.partition("\n")[0]:  # A matrix may run over several lines.
        rows, end, rest = text.rpartition("\\end")
        text = rows.replace("\n", " ") + end + rest
    sentence = claim(re.sub(r"!(?=\s|$)", "!{}", text)).replace("!{}", "!")
    spans = list(_MATH.finditer(sentence))
    if spans:
        gaps = [sentence[a.end() : b.start()].strip() for a, b in itertools.pairwise(spans)]
        listed = all(gap in (",", "and", ", and", "or") for gap in gaps)
        values = [_inside(span) for span in (spans if listed else spans[-1:])]
        restated = len(values) == 2 and gaps == ["or"] and same(*values)  # "$0.5$ or $1/2$"
        sentence = ", ".join(values[-1:] if restated else values)
    sentence = " ".join(re.sub(r"(?<!\\)(?:\$|\\[()\[\]])", "", sentence).split())
    sentence = re.sub(r"^(?:[ :•]|\.(?!\d))+", "", sentence.rstrip(" .:•"))
    if "\\boxed" in sentence or "\\fbox" in sentence:
        # A whole box is a marker itself, and was tried first. An open one was cut off.
        return UNDECIDED if sentence.count("{") > sentence.count("}") else None
    words = re.sub(r"\\[a-z]+(?:\{[^{}]*\})?", "", sentence)
    if re.match(r"[A-Za-z']{2,} [A-Za-z]{2,}", words):
        value = numbers.sole_number(sentence, unit=False)  # "negative five"
        return None if value is None else numbers.spell(value)  # Else prose, and no expression.
    if re.search(r"\d or -?\d", words):
        return UNDECIDED
    return sentence if re.search(r"\w", sentence) else None


def implied(text: str, problem: Problem) -> str | None:
    for sentence in reversed(sentences(text)):
        if spans := list(_MATH.finditer(sentence)):
            return stated(_result(_inside(spans[-1]), sentence), problem)
        if not _WORD.search(plain(sentence)):
            if found := stated(_result(sentence, sentence), problem):
                return found
        elif "=" in (tail := _result(_WORD.split(sentence)[-1].lstrip(" ,:"), sentence)):
            return stated(tail, problem)
        else:
            found = notations.last_time(sentence) or numbers.implied_number(sentence, problem)
            if found is not None:
                return found
    return None


def same(a: str, b: str) -> bool:
    """Whether `b` equals the reference `a`. Only true expressions are worth asking sympy about."""
    for compare in (notations.same_time, notations.same_numeral):
        if (verdict := compare(a, b)) is not None:
            return verdict
    if "=" not in a and b.count("=") == 1 and not re.match("[^=]*[,<>!]", b):
        b = b.partition("=")[2].strip()  # `p + q = 12` gives the value 12.
    a, b = notations.with_mixed_numbers(a), notations.with_mixed_numbers(b)
    left, right = normal_form(a), normal_form(b)
    if (value := _rational(left)) is not None and (written := _written(b)) is not None:
        return numbers.same_number(numbers.spell(value), numbers.spell(written))
    if left == right:  # But the line x = 3 is not the line y = 3.
        return len({name for each in (a, b) for name in re.findall(r"^([A-Za-z]) ?=", each)}) < 2
    if any(re.fullmatch(r"[A-Za-z]{3,}", each) for each in (left, right)):
        return left.lower() == right.lower()  # As products, "east" would equal "seat".
    if re.search(r"\d_", left + right):
        return False  # math-verify ignores the base of 52_8.
    values = _rational(left), _rational(right)
    if values[0] is not None and values[1] is not None:
        return numbers.same_number(numbers.spell(values[0]), numbers.spell(values[1]))
    return symbolic.verify(a, b)


def normal_form(latex: str) -> str:
    """`latex` without spaces, units, wrappers or optional braces."""
    for pattern, replacement in _NORMAL_FORM:
        latex = pattern.sub(replacement, latex)
    return latex


def _result(latex: str, sentence: str) -> str:
    """The value that a calculation ends with; or all of an equation, which may be the answer."""
    left, _, right = (side.strip() for side in latex.rpartition("="))
    variables = set(re.findall("[A-Za-z]", re.sub(r"\\[A-Za-z]+", "", left)))
    if "=" in left or not variables:
        return right
    is_relation = right == "0" or {"x", "y"} <= variables or re.search(r"[a-z)]\^", left)
    return latex.strip() if is_relation or _NAMES_CURVE.search(sentence) else right


def _inside(span: re.Match[str]) -> str:
    return next(filter(None, span.groups())).strip()


def _written(latex: str) -> Fraction | None:
    """The value of a number written as in prose: `1'250` or `3 million`, but not `3k`."""
    is_algebra = re.search(r"%|\d[ {]*[A-Za-z]\b|[\\(=]", latex)
    return None if is_algebra else numbers.sole_number(latex, unit=False)


def _rational(latex: str) -> Fraction | None:
    match = _RATIONAL.fullmatch(latex)
    if not match:
        return None
    value = Fraction(match["decimal"] or match["whole"] or 0)
    value += Fraction(int(match["top"] or 0), int(match["bottom"] or 1))
    return -value if match["sign"] else value

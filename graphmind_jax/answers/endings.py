"""How a reply can end badly: it runs on into another problem, breaks off, or gives no value."""

import itertools
import re
from collections.abc import Callable

from graphmind_jax.answers import languages
from graphmind_jax.answers.reply import MAX_MARKERS, claim, plain, sentences, statements

_NEW_PROBLEM = re.compile(
    r"(?=[\n.!।。])"  # Lets the search skip most characters.
    r"(?:(?:\n\n?|[.!।] |。|[.!](?=User|Human))[ #*\[]{0,8}"
    r"(?:(?:Next|New|(?:Here(?: is|'s) a|A)nother|Practice|Nächste|Neue|Siguiente|Nouvelle) )?"
    r"(?:(?P<role>User|Human|USER)|Q|[FP](?=:)"
    rf"|(?i:question|problem|exercise|example|instruction|{languages.PROBLEM}))"
    r" ?#?\d{0,3}\*{0,2} ?(?:[:：\]]|(?<=\d)\.|(?=\n))[\s*]{0,8}"
    # Without a heading: a paragraph that tells a story, and then asks about it.
    r"|\n\n(?P<bare>)(?![^\n]{0,400}\b(?:I|[Ww]e|[Ww]ait|But|Hmm|However|Now|So)\b)"
    r"(?=[A-Z][^\n?]{10,400}[.,] (?:[Hh]ow|[Ww]hat|[Ww]hich) [^\n?]{1,200}\?\s"
    r"|[A-Z][^\n]{5,400}\n\(?A[).] ))"
)
_ASKS = re.compile(
    r"[?？؟]|\b(?:Find|Compute|Calculate|Solve|Evaluate|Simplify|Determine|[Ww]hat|[Hh]ow)\b"
    r"|\bA[).] "
)
_SOLVES = re.compile(rf"\n\W{{0,20}}(?:A:|Answer|Solution|.{{0,30}}?(?i:{languages.SOLUTION}))")
_OPTIONS = re.compile(r"\bA[).] .{1,200}\bB[).] ", re.DOTALL)
_LONGEST_QUESTION = 500
_DANGLING = re.compile(
    r"(?:[=+×÷^,:({]|\\\[|[\d)] ?[-−/]| [-−*/]|\d x|(?:= ?| )\\?\$(?<![\d}] \$)"
    r"|\\(?:times|cdot|div|d?frac|sqrt)|\$\d{1,3},\d\d?"
    r"|(?<![\w'’-])(?:the|an|(?<=[a-z] )(?<!option )(?<!is )a|of|and|or|but|so|is|are|was|were|be"
    r"|to|by|that|which|because|since|then|if|we|s?he|they|equals|plus|minus|than|per|from|gives|get"
    r"|for|with|among|into|between|at|when|while|[Ww]ait|[Hh]owever|[Bb]ut|[Tt]hen))\Z"
)
_OPEN_SUM = re.compile(r"[\d)](?: ?[+×÷*] ?| [-−/x] )\$?[\d.,]*\d\)?\Z|\A[^*]*\d\*\Z")
_SIGN_OFF = re.compile(
    r"\b(?:hope|great|good|thanks?|done|let me know|answer|correct|all|yes|no)\b", re.IGNORECASE
)
_NO_VALUE = re.compile(
    r"\W*∞|\W*(?:that )?(?:(?:there|it) (?:is|are) )?(?:infinit\w+|infty|undefined|impossible"
    r"|unbounded|unlimited|neither|n/a|null|dne"
    r"|(?:it )?does(?: not|n['’]t) exist"
    r"|(?:any|every|all) (?:\w+ ){0,2}(?:integer|number|multiple|value)s?(?=\W*$| of )"
    r"|none(?:\W*$| of (?:these|them|those)(?! (?!options|choices)\w)"
    r"| of the (?:above|given|listed|options|choices|answers))"
    r"|all of the above|not (?:listed|among|given|defined|(?:in|one of|any of) the)"
    r"|no (?:\w+ )?(?:solution|answer|number|value|option|choice|such)s?)\b",
    re.IGNORECASE,
)
# "The answer is correct" and "the answer is in dollars" speak of an answer given elsewhere.
_COMMENT = re.compile(
    r"\b(?:correct|right|valid|reasonable|consistent|verified|confirmed|indeed|above|below|same"
    r"|follows|shown|given|stated|this|that|it|as|in|rounded|exact|final|unique|clear|obvious"
    r"|simple|simplified|integer|whole|positive|negative|number|answer|value|result|total|sum"
    r"|letter|label|option|choice|date|expression|yyyy)\b|^\W*[A-Z]\W*$|^\W*$|[<\[\\=]",
    re.IGNORECASE,
)


def own_part(text: str, question: str, implies_answer: Callable[[str], object]) -> str:
    """`text` up to where it has answered, and goes on to invent another problem.

    A question that a reply puts to itself on the way brings no data of its own.
    """
    # A reply may rehearse the prompt's examples, and only then come to the question.
    asked = text.find(question) if len(question) > 20 else -1
    headings = _NEW_PROBLEM.finditer(f"\n{text}", asked + 1)
    for index, heading in enumerate(itertools.islice(headings, MAX_MARKERS)):
        before = text[: heading.start()]
        rest = text[heading.end() - 1 :][:_LONGEST_QUESTION]
        posed = _SOLVES.split(rest)[0]
        if not (heading["role"] or posed != rest or _ASKS.search(posed)):
            continue
        known = set(re.findall(r"\d+", f"{question} {before}"))
        numbers = set(re.findall(r"\d+", posed.partition("?")[0]))
        is_new = not numbers <= known or _OPTIONS.search(posed)
        headed = heading["bare"] is None
        if statements(before) and (is_new or (headed and index == 0)):
            return before.rstrip()
        is_bare_answer = len(before.split(maxsplit=2)) == 1
        runs_on = (is_new or is_bare_answer) if headed else (is_new and is_bare_answer)
        if runs_on and implies_answer(before):
            return before.rstrip()
    return text


def dangles(text: str) -> bool:
    """Whether `text` ends on an operator, or on a word that needs another."""
    return bool(_DANGLING.search(text, max(0, len(text) - 12)))


def stops_working(text: str) -> bool:
    """Whether a calculation ends before its result, or in a sentence that reaches no value."""
    *earlier, last = sentences(text[-300:]) or [""]
    if not text.endswith(last):
        return False  # It has its full stop.
    if last.count("(") > last.count(")") and re.search(r"\(\$?[\d.,]+\Z", last):
        return True
    if _OPEN_SUM.search(last) and "=" not in last[-40:].rpartition(" is ")[2]:
        return True
    *clauses, clause = re.split(r", (?:and|so|then|but) ", last)
    wordy = re.fullmatch(r"[A-Za-z'’,• ]+ [A-Za-z]{2,}", clause)
    return bool((earlier or clauses) and wordy and not _SIGN_OFF.search(clause))


def names_no_value(statement: str) -> bool:
    """Whether a statement answers with "none of the above", "infinitely many" or the like."""
    return bool(_NO_VALUE.match(plain(claim(statement))))


def concludes_no_value(sentence: str, wants_value: bool) -> bool:
    """Whether unmarked working ends so. "So there are none" may be how a text or a label ends."""
    drawn = re.fullmatch(r"(?:So|Thus|Therefore|Hence),? (\D+)", sentence)
    said = drawn[1] if drawn else sentence
    is_verdict = said.lower().startswith("none of") or (drawn and wants_value)
    return bool(is_verdict) and names_no_value(said)


def is_last_word(statement: str) -> bool:
    """Whether a statement is a short answer that ends the reply, and no comment or placeholder."""
    said = sentences(plain(statement))
    return len(said) == 1 and len(claim(said[0]).split()) <= 6 and not _COMMENT.search(said[0])

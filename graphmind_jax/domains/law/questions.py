"""Which of LegalBench's tasks a question belongs to, if any.

One word can turn a question round, and a network cannot know a word that it never saw. So each
task lists the words that its question may have, and any other word makes it a stranger.
"""

import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

DIVERSITY = "diversity"

_PLAIN = """a an the this that these those it there here is are was were be does do did would will
    can could may in on of for to under as we i you me us so then now given following above case
    cases facts fact situation scenario q question quick please tell say determine decide whether
    if think based true"""
_COURT = """court courts federal district have has exist exists exercise assert hear heard proper
    properly present available established establish satisfied met valid appropriate apply applies
    over suit lawsuit action claim claims dispute matter requirements elements conditions"""
_CLAUSE = re.compile(
    r"^(?:(?:identify|determine|decide|say|tell me) (?:if|whether)|does|do|under|according to) "
    r"(?:clause|provision|text|agreement|nda) (?:(?:provides?|says?|states?|means?) (?:that )?)?"
)
_PARTY = r"(?:receiving party|recipient|receiver)"
_INFORMATION = r"(?:(?:any|some|all) )?(?:confidential )?(?:information|materials?)"
_MUST = rf"(?:{_PARTY} (?:shall|must|has to)|(?:must|shall) {_PARTY}|does {_PARTY} have to"
_MUST += rf"|is {_PARTY} (?:required|obliged|obligated) to|requires? {_PARTY} to)"
_MUST_NOT = rf"(?:{_PARTY} (?:shall not|must not|may not|cannot)|(?:(?:prohibit|bar|prevent|forbid)"
_MUST_NOT += rf"s?(?: {_PARTY} from)?|is {_PARTY} (?:prohibited|barred|forbidden) from))"
_MAY = rf"(?:{_PARTY} (?:may|can)|(?:may|can) {_PARTY}|is {_PARTY} (?:allowed|permitted) to"
_MAY += rf"|(?:allow|permit|let)s?(?: {_PARTY}(?: to)?)?)"
_END = r"(?:termination|expiration|expiry|end)(?: of (?:agreement|contract))?"
_END = rf"(?:{_END}|(?:agreement|contract) (?:ends|terminates|expires|is terminated))"
_EXISTENCE = r"(?:existence of agreement|fact that agreement was agreed or negotiated)"
_PURPOSES = r"(?:(?:stated|agreed|permitted) purposes?|purposes? (?:stated in|of) agreement)"
_MARKED = r"(?:expressly |explicitly )?(?:identified|marked)(?: as confidential| as such)?"
_MARKED += r"(?: by disclosing party)?"
_RETURN = r"(?:destroy(?:ed)? or return(?:ed)?|return(?:ed)? or destroy(?:ed)?)"


class Task(NamedTuple):
    question: str  # What the network reads, whatever the wording.
    pattern: str  # Without `words` it is the whole question, less its articles.
    words: str | None = None  # Those that the question may have, beside the plain ones.


TASKS = {
    DIVERSITY: Task(
        "Is there diversity jurisdiction?",
        r"diversity (?:of citizenship |subject matter )?jurisdiction|diversity (?:case|action)"
        r"|(?:jurisdiction|federal (?:district )?court).* (?:on|under|through|by|via|in|basis of"
        r"|grounds? of) diversity|jurisdiction under .*1332",
        f"""{_COURT} diversity jurisdiction citizenship subject basis ground grounds through by via
        qualify qualifies support supports sue bring brought file filed proceed her his their
        28 u s c usc section 1332 all""",
    ),
    "hearsay": Task(
        "Is there hearsay?",
        "hearsay",
        "hearsay evidence testimony statement count counts constitute constitutes qualify "
        "qualifies considered amount",
    ),
    "personal_jurisdiction": Task(
        "Is there personal jurisdiction?",
        "personal jurisdiction",
        f"{_COURT} personal jurisdiction defendant him her them forum subject",
    ),
    "abercrombie": Task(
        "What is the type of mark?",
        r"(?:type|kind|category|sort|class)\b.*mark|mark.*(?:type|categor|classif|generic)"
        r"|classify.*mark",
        "what which how type kind category sort class mark trademark classify classified should "
        "fall into belong abercrombie generic descriptive suggestive arbitrary fanciful or",
    ),
    "ucc_v_common_law": Task(
        "Is this contract governed by the UCC or the common law?",
        r"(?:ucc|code).* or .*common law|common law.* or .*(?:ucc|code)",
        "ucc uniform commercial code or common law contract agreement deal transaction governed "
        "govern governs by apply applies which what body fall falls covered controls control",
    ),
    "telemarketing_sales_rule": Task(
        "Is this a violation of the Telemarketing Sales Rule?",
        r"^(?=.*(?:violat|breach|break)).*(?:telemarketing sales rule|tsr)",
        "telemarketing sales rule tsr violation violate violates violated breach breached break "
        "has been conduct company seller telemarketer call constitute",
    ),
    "successor_liability": Task(
        "Which exceptions apply?",
        r"(?:which|what) .*exceptions?",
        "which what exception exceptions apply applies applicable successor liability pattern "
        "patterns four",
    ),
    "sara_entailment": Task(
        "Is the statement entailed under the statute?",
        r"entailed (?:under|by)|statute entails?|entail\w* or contradict|statement follows? from",
        "statement statements entailed entail entails entailment or contradiction contradicted "
        "statute by follow follows from",
    ),
    "contract_nli_confidentiality_of_agreement": Task(
        "Must the fact that the agreement was agreed or negotiated be kept secret?",
        rf"{_MUST_NOT} (?:disclos|reveal)\w* (?:of )?{_EXISTENCE}"
        rf"|(?:is|must|makes?|{_MUST} keep) {_EXISTENCE} (?:be )?(?:kept )?(?:confidential|secret)",
    ),
    "contract_nli_explicit_identification": Task(
        "Must confidential information be expressly identified?",
        rf"(?:(?:must|requires?(?: that)?|does) {_INFORMATION}(?: (?:have |need )?to)?"
        rf"|{_INFORMATION} (?:shall|must)) be {_MARKED}",
    ),
    "contract_nli_limited_use": Task(
        "Is the use of confidential information limited to the stated purposes?",
        rf"{_MUST_NOT} us(?:e|ing) (?:of )?{_INFORMATION} for (?:(?:any )?other purposes?"
        rf"|(?:any )?purposes? other than {_PURPOSES})"
        rf"|(?:limit|restrict)s? use of {_INFORMATION}(?: to {_PURPOSES})?"
        rf"|is use of {_INFORMATION} (?:limited|restricted)(?: to {_PURPOSES})?",
    ),
    "contract_nli_permissible_copy": Task(
        "May the recipient copy confidential information?",
        rf"{_MAY} (?:create |make )?cop(?:y|ies|ying)(?:(?: of)? {_INFORMATION})?"
        r"(?: in some circumstances)?|(?:is copying|are copies) (?:allowed|permitted)",
    ),
    "contract_nli_return_of_confidential_information": Task(
        "Must confidential information be returned or destroyed on termination?",
        rf"(?:{_MUST} {_RETURN} {_INFORMATION}|(?:must|requires?) {_INFORMATION} (?:to )?be "
        rf"{_RETURN}) (?:upon|on|at|after|when) {_END}",
    ),
    "contract_nli_survival_of_obligations": Task(
        "Do some obligations survive the termination of the agreement?",
        # LegalBench's prompt has "ome".
        r"(?:(?:do|will|may|can) )?(?:(?:s?ome|any) )?(?:obligations|duties)(?: of agreement)? "
        rf"(?:may |will )?(?:survive|continue after|outlast) (?:its )?{_END}",
    ),
}

_HOW_TO_ANSWER = re.compile(
    r"\W*(?:(?:please|briefly|just|answer|reply|respond|with|only|either|yes|or|no|a|in|one|word"
    r"|explain|and|(?:if (?:so|not), )?why(?: not)?|your|reasoning|discuss|thanks?|you)\b\W*)*",
    re.IGNORECASE,
)
_ASIDE = re.compile(r"\b(?:(?:answer )?yes (?:or )?no|true or false|or not|if any)\b")
# A party that the question names, where that cannot change what is asked.
_NAMED = re.compile(
    r"\b[A-Z][a-z]+['’]s(?= (?:suit|lawsuit|case|claims?|action|statement|testimony|conduct))"
    r"|(?<=personal jurisdiction over )[A-Z][a-z]+|(?<=^Did )(?:[A-Z][a-z]+ )+(?=violate)"
    r"|(?<=^Can )[A-Z][a-z]+(?= (?:sue|bring|file) )|(?<= sue )[A-Z][a-z]+(?= in federal)"
)
_OPENER = r"(?:Is|Are|Does|Do|Did|Would|Can|May|Must|What|Which|Identify|Determine)\b"
_AFTER_FACTS = re.compile(rf"\s(?={_OPENER})|(?<=[.”\"])\s|(?<=[,;:—–-])\s*(?=(?i:{_OPENER}))")
_BEFORE_FACTS = re.compile(r" (?=(?:if|when|where|given that) )|: ")
_LONGEST = 300  # Characters of a question.


class Asked(NamedTuple):
    task: str
    facts: tuple[str, ...]  # The conditions, with nothing in the question's place.


@functools.lru_cache(maxsize=1024)
def asked(conditions: tuple[str, ...]) -> Asked | None:
    """The task of a case's question: its last sentence or, where the facts follow it, its first."""
    said = [at for at, text in enumerate(conditions) if not _HOW_TO_ANSWER.fullmatch(text)]
    marked = [at for at in said if conditions[at].endswith("?")]
    places = said[-1:] + marked * (len(marked) == 1)
    for at in places:
        for question, beside in _divisions(conditions[at]):
            # What shares a sentence with the question may change it, so it must be read too.
            if (task := task_of(question)) and (
                task == DIVERSITY or _stands_alone(question, beside)
            ):
                facts = [text if n in said else "" for n, text in enumerate(conditions)]
                facts[at] = beside
                return Asked(task, tuple(facts))
    return None


def task_of(question: str) -> str | None:
    words = re.findall(r"[^\W_]+", _NAMED.sub("", question).lower())
    text = " ".join(_ASIDE.sub("", " ".join(words)).split())
    bare = re.sub(r"^(?:q|question) |\b(?:a|an|the|this) ", "", text)
    for name, task in TASKS.items():
        if task.words is None:
            if re.fullmatch(task.pattern, _CLAUSE.sub("", bare)):
                return name
        elif re.search(task.pattern, bare) and _allowed(task.words).issuperset(text.split()):
            return name
    return None


@functools.cache
def _allowed(words: str) -> frozenset[str]:
    return frozenset(f"{_PLAIN} {words}".split())


def _divisions(text: str) -> Iterator[tuple[str, str]]:
    """A sentence as a question, and the facts beside it."""
    if len(text) <= _LONGEST:
        yield text, ""
    for cut in _AFTER_FACTS.finditer(text, max(0, len(text) - _LONGEST)):
        yield text[cut.end() :], text[: cut.start()]
    for cut in _BEFORE_FACTS.finditer(text, 0, _LONGEST):
        yield text[: cut.start()], f"If {text[cut.end() :].rstrip('?')}"


def _stands_alone(question: str, beside: str) -> bool:
    """A sentence of its own, after one whose end was not found."""
    is_after = question.rstrip().endswith(("?", ".")) and not beside.startswith("If ")
    return not beside or (is_after and question[0].isupper())

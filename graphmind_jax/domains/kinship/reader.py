"""Has an LLM state the family relations in a story, as facts that the kinship rules can join.

The LLM reads a short passage at a time, and writes each relation the way round that the passage has
it: "Ann and her son Tom". The pronoun and the relation give both people's sex, so code can turn the
fact round. Code also checks each line against the passage. It composes no relations.
"""

import difflib
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from graphmind_jax.core.machine import Plan, ask
from graphmind_jax.core.problem import Problem
from graphmind_jax.core.requests import Chat
from graphmind_jax.core.sentences import split_sentences
from graphmind_jax.domains.kinship import rules
from graphmind_jax.domains.kinship.rules import KIND_OF, KINDS, Fact
from graphmind_jax.methods.prompting import dialogue
from graphmind_jax.methods.tally import fallback

_INSTRUCTION = (
    "List every family relation that the text states between two named people, one a line, "
    'like "Ann and her son Tom". Work out who each pronoun means. Add nothing else.'
)
_EXAMPLES = (  # Model-written.
    (
        "Omar's mom, Nadia, repainted the fence, and Omar held the ladder with his sister Lena.",
        "Omar and his mother Nadia\nOmar and his sister Lena",
    ),
    (
        "Iris waited an hour for her grandson. The train was late. At last Felix stepped off.",
        "Iris and her grandson Felix",
    ),
    (
        "Hugo, the eldest son of Greta, keeps bees. Petra is Hugo's aunt.",
        "Greta and her son Hugo\nHugo and his aunt Petra",
    ),
    (
        "Boris and Elsa have been married for years. Their kids, Mina and Paul, play the flute.",
        "Boris and his wife Elsa\nBoris and his daughter Mina\nBoris and his son Paul",
    ),
    (
        "Tessa lent Ivan a tent. Ivan is her father. He went camping with his brother Karl.",
        "Tessa and her father Ivan\nIvan and his brother Karl",
    ),
)
# Other English words for a relation, or for a kind of relation.
_ALSO = {
    "father": "dad daddy papa pa",
    "mother": "mom mommy mum mummy mama momma",
    "son": "boy",
    "daughter": "girl",
    "brother": "bro",
    "sister": "sis",
    "grandfather": "grandpa granddad grandad gramps",
    "grandmother": "grandma granny gran nana",
    "aunt": "auntie aunty",
    "child": "children kid baby born birth",
    "grandchild": "grandchildren grandkid",
    "sibling": "twin",
    "spouse": "married marry marriage wed wedding anniversary wives",
}
_MEANING = {word: word for word in (*KIND_OF, *KINDS)} | {
    word: meaning for meaning, words in _ALSO.items() for word in words.split()
}
_KIN_WORD = re.compile(rf"(?<![\w-])({'|'.join(sorted(_MEANING, key=len, reverse=True))})s?\b")
_PRONOUN = re.compile(r"\b(?:he|she|they|him|his|her|them|their)\b", re.IGNORECASE)
_WORD = re.compile(r"\w[\w-]+")
_LINE = re.compile(
    r"[\W\d]{0,9}+(.{1,80}?) and (his|her) (?:other |older |younger |little |baby )?"
    r"((?:[\w-]+'s )?[\w-]+),? (.{1,200}?)\W*"
)
_SIBLINGS = re.compile(r"(.{1,80}?) and (.{1,80}?) are (brother|sister)s\W*")
_ALIKE = 0.8  # The least likeness of two spellings of one word, by difflib's measure.


class _Line(NamedTuple):
    """A relation as the LLM wrote it."""

    fact: Fact
    female: bool  # Whether the pronoun for the fact's person is "her".


def state_facts(problem: Problem) -> Plan[Problem]:
    """The problem with its story's facts as premises, leading away from the question's person.

    It is returned unchanged if it is written as such facts already, or if it asks for no relation
    between two people.
    """
    *told, question = problem.sentences or ("",)
    if not told and all(map(rules.read_fact, problem.premises)):
        return problem
    if (pair := rules.asked_pair(question)) is None:
        yield from fallback("no_kinship_question")
        return problem
    if not problem.premises and _lead_to([*map(rules.read_fact, told)], *pair):
        return problem
    story = "\n".join([*problem.premises, *told])
    names = _names(story) | set(pair)
    passages = _passages(story, names)
    lines: list[_Line] = []
    # One call at a time, so that a local server reads the worked examples only once.
    for before, passage in itertools.pairwise(["", *passages]):
        found = yield from _ask("read", passage)
        if before and not found:  # A pronoun may reach back across the cut.
            yield from fallback("passage_widened")
            found = yield from _ask("reread", f"{before} {passage}")
        lines += found
    names |= {name for fact, _ in lines for name in (fact.person, fact.relative)}
    for passage, one, other in _neighbours(passages, names):
        if pair[1] not in _depths(lines, pair[0]) and other not in _depths(lines, one):
            yield from fallback("people_unlinked")
            lines += yield from _ask("reread", passage, f"\nHow are {one} and {other} related?")
    if pair[1] not in _depths(lines, pair[0]):
        yield from fallback("story_unconnected")
    facts = tuple(map(str, _leading_away(lines, pair[0])))
    return replace(problem, premises=facts, question=rules.question_about(*pair))


def _lead_to(facts: Sequence[Fact | None], person: str, relative: str) -> bool:
    """Whether sentences are all facts, which the rules can follow from one person to the other."""
    reached = {person}
    while new := {f.relative for f in facts if f and f.person in reached} - reached:
        reached |= new
    return all(facts) and relative in reached


def _names(story: str) -> set[str]:
    """Those in brackets, or else words with a capital inside a sentence or in several places."""
    if bracketed := re.findall(r"\[([^][]+)]", story):
        return set(bracketed)
    counts = Counter(_WORD.findall(story))
    repeated = [word for word, count in counts.items() if count > 1 and word.lower() not in counts]
    words = [*repeated, *re.findall(r"(?<=[\w,] )\w[\w-]+", story)]
    return {w for w in words if w[0].isupper() and not _kinds(w) and not _PRONOUN.match(w)}


def _named(text: str, names: Collection[str]) -> list[re.Match[str]]:
    """Each place where a text has one of the names."""
    longest_first = sorted(names, key=len, reverse=True)
    return list(re.finditer(rf"\b(?:{'|'.join(map(re.escape, longest_first))})\b", text))


def _kinds(text: str) -> set[str]:
    """The kinds of relation that a text has a word for, each seen both ways."""
    text = re.sub(r"s?[- ]in[- ]law", "-in-law", re.sub(r"\bgrand[- ]", "grand", text.lower()))
    meanings = (_MEANING[word] for word in _KIN_WORD.findall(text))
    kinds = {KIND_OF.get(meaning, meaning) for meaning in meanings}
    return kinds | {KINDS[kind][2] for kind in kinds}


def _passages(story: str, names: Collection[str]) -> list[str]:
    """Cuts a story wherever a sentence, or else two, can be understood without what came before."""

    def is_whole(text: str) -> bool:
        named = _named(text, names)
        related = len({each[0] for each in named}) > 1 and bool(_kinds(text))
        return related and not _PRONOUN.search(text, 0, named[0].start())

    # Two names in brackets, side by side, are two people with a full stop missing.
    sentences = split_sentences(re.sub(r"[][]", "", story.replace("] [", "]. [")))
    passages = list(sentences[:1])
    for sentence, following in itertools.pairwise([*sentences[1:], ""]):
        opens = _kinds(sentence) and is_whole(passages[-1]) and not is_whole(following)
        if is_whole(sentence) or (opens and is_whole(f"{sentence} {following}")):
            passages.append(sentence)
        else:
            passages[-1] += f" {sentence}"
    return passages


def _ask(stage: str, passage: str, question: str = "") -> Plan[list[_Line]]:
    """The lines of a reply that the passage supports."""
    messages = dialogue(_INSTRUCTION, _EXAMPLES, passage + question)
    reply = yield from ask(Chat(stage, messages, max_tokens=30 + len(passage) // 2))
    written = [text for text in reply.text.splitlines() if text.strip()]
    if reply.finish != "stop":  # Its last name may be cut short.
        written[-1:] = [""]
    lines: list[_Line] = []
    for text in written:
        if not (found := _checked(text, passage)):
            yield from fallback("fact_rejected")
        lines += found
    return lines


def _checked(text: str, passage: str) -> list[_Line]:
    """What a line of a reply states, if the passage has its names and a word for each relation."""
    if both := _SIBLINGS.fullmatch(text):
        text = f"{both[1]} and {'her' if both[3] == 'sister' else 'his'} {both[3]} {both[2]}"
    if not (found := _LINE.fullmatch(text)):
        return []
    *between, relation = words = [_relation(word, passage) for word in found[3].split("'s ")]
    names = [_spelt(name, passage) for name in (found[1], *re.split(",? and |, ", found[4]))]
    if not all(words) or not all(names) or len(set(names)) < len(names):
        return []
    person, female, lines = names[0], found[2] == "her", []
    for word in between:  # "His sister's son" passes through someone who has no name.
        unnamed = re.sub(r"\W", "", f"{word.title()}Of{person}")
        lines.append(_Line(Fact(person, word, unnamed), female))
        person, female = unnamed, _is_female(word)
    return lines + [_Line(Fact(person, relation, name), female) for name in names[1:]]


def _relation(word: str, passage: str) -> str:
    """The relation that a word means, or "" if the passage lacks it, even misspelt."""
    relation = _MEANING.get(word.lower().removesuffix("s"), "")
    misspelt = difflib.get_close_matches(relation, _WORD.findall(passage), 1, _ALIKE)
    return (
        relation
        if relation in KIND_OF and (KIND_OF[relation] in _kinds(passage) or misspelt)
        else ""
    )


def _spelt(name: str, passage: str) -> str:
    """A name as the passage has it, or "" if it has none like it. LLMs correct odd spellings."""
    if not name[:1].isupper() or _PRONOUN.match(name):
        return ""
    if _named(passage, [name]):
        return name
    alike = difflib.get_close_matches(name, set(_WORD.findall(passage)), 1, _ALIKE)
    return alike[0] if alike and alike[0][0].isupper() else ""


def _is_female(relation: str) -> bool:
    return relation == KINDS[KIND_OF[relation]][1]


def _neighbours(passages: Iterable[str], names: Collection[str]) -> Iterator[tuple[str, str, str]]:
    """Each passage with each two people whom it names one after the other."""
    for passage in passages:
        people = dict.fromkeys(each[0] for each in _named(passage, names))
        yield from ((passage, *two) for two in itertools.pairwise(people))


def _depths(lines: Sequence[_Line], start: str) -> dict[str, int]:
    """How many facts lie between `start` and each person who is connected to them."""
    linked = defaultdict(list)
    for (person, _, relative), _ in lines:
        linked[person].append(relative)
        linked[relative].append(person)
    depths, queue = {start: 0}, [start]
    for name in queue:
        new = {other: depths[name] + 1 for other in linked[name] if other not in depths}
        depths |= new
        queue += new
    return depths


def _leading_away(lines: Sequence[_Line], start: str) -> list[Fact]:
    """The first fact about each two people, from the one who is nearer to `start` to the other."""
    female: Counter[str] = Counter()
    for (person, relation, relative), her in lines:
        female[person] += 1 if her else -1  # Often the LLM's guess, so a relation's word wins.
        female[relative] += len(lines) * (1 if _is_female(relation) else -1)
    depths = _depths(lines, start)
    facts: dict[frozenset[str], Fact] = {}
    for fact, _ in lines:
        if depths.get(fact.relative, 0) < depths.get(fact.person, 0):
            fact = fact.turned(female=female[fact.person] > 0)
        facts.setdefault(frozenset((fact.person, fact.relative)), fact)
    return list(facts.values())

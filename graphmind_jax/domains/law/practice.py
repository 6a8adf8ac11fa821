"""Ours: further training chains, made from LegalBench's own and from model-written phrasings.

Some say a case in other words, and some are short new cases. In the others, the right step is to
decline.
"""

import functools
import json
import random
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from graphmind_jax.core.graph import Chain, Library, ReasoningGraph, Step, Theorem
from graphmind_jax.core.sentences import split_sentences
from graphmind_jax.domains.law import amounts, rewording
from graphmind_jax.domains.law.questions import DIVERSITY, TASKS, asked
from graphmind_jax.domains.law.rewording import Action, Case, Style
from graphmind_jax.domains.law.states import STATES
from graphmind_jax.domains.law.suits import read_suit

# It competes with the library's rules in training and in serving, and is stored with neither.
DECLINE = Theorem("(decline)", "None of these rules answers the question.")

_CLAUSES = "contract_nli"  # Any of these tasks' questions may be asked of any clause.
_REPEATS = 3  # Of each written case, with other names and choices.
_UNREAD, _MISMATCHED = 60, 36  # Chains that decline: in all, and for each task's question.


@functools.cache
def _wordings() -> Any:
    return json.loads(Path(__file__).with_name("wordings.json").read_bytes())


def reworded(chains: Sequence[Chain], times: int) -> Iterator[Chain]:
    """Each diversity case `times` in other words, and each other case once after its rule."""
    for chain in chains if times else ():
        rng, conditions = random.Random(chain.id), chain.graph.conditions
        if case := rewording.case_of(" ".join(conditions)):
            for _ in range(times):
                said = split_sentences(rewording.reworded(varied(case, rng), random_style(rng)))
                if (found := asked(said)) and read_suit(found.facts):
                    yield _restated(chain, said)
        elif rules := _wordings()["rules"].get(_task(chain)):
            yield _restated(chain, (*split_sentences(rng.choice(rules)), *conditions))


def written(chains: Sequence[Chain], library: Library) -> Iterator[Chain]:
    """Short cases of the tasks that `chains` have. LegalBench's are long, and seldom negated."""
    tasks, rng = set(map(_task, chains)), random.Random(0)
    for task, cases in _wordings()["cases"].items():
        for name, templates in cases.items() if task in tasks else ():
            for template in templates * _REPEATS if name in library.by_id else ():
                one, other = rng.sample(_wordings()["names"], 2)
                here, there = rng.sample(sorted(STATES), 2)
                text = template.format(a=one, b=other, x=here, y=there)
                text = re.sub(r"<(.*?)>", lambda match: rng.choice(match[1].split("|")), text)
                facts = split_sentences(text)
                step = Step(name, library.by_id[name].statement, tuple(range(len(facts))))
                yield Chain(name, ReasoningGraph((*facts, TASKS[task].question), (step,)))


def declined(chains: Sequence[Chain]) -> Iterator[Chain]:
    """Other questions about these cases, and these questions about other facts."""
    rng, wordings, cases = random.Random(0), _wordings(), defaultdict(list)
    for chain in chains:
        cases[_task(chain)].append(chain.graph.conditions[:-1])
    for _ in range(_UNREAD):
        facts = rng.choice(cases[rng.choice([*cases])])
        yield _declining(*facts, rng.choice(wordings["other_questions"]))
    for name, task in TASKS.items():
        is_clause = name.startswith(_CLAUSES) and name in cases
        others = [t for t in cases if t != name and not (is_clause and t.startswith(_CLAUSES))]
        yield _declining(task.question)
        for _ in range(_MISMATCHED):
            yield _declining(*rng.sample(wordings["other_facts"], rng.randint(1, 3)), task.question)
            if name == DIVERSITY and name in cases:
                unclear = rng.choice(wordings["unclear_facts"])
                yield _declining(*rng.choice(cases[name]), unclear, task.question)
            elif others:  # A suit is the nearest miss for most questions.
                other = (
                    DIVERSITY if DIVERSITY in others and rng.random() < 0.25 else rng.choice(others)
                )
                yield _declining(*rng.choice(cases[other]), task.question)


def random_style(rng: random.Random) -> Style:
    wordings = _wordings()
    fields = {name: rng.choice(values) for name, values in wordings["styles"].items()}
    if rng.random() < 0.5:
        return Style(**fields, action=rng.choice(wordings["whole_actions"]))
    action, further = (rng.choice(wordings[f"{each}_actions"]) for each in ("first", "further"))
    return Style(**fields, action=action, further=further)


def varied(case: Case, rng: random.Random) -> Case:
    """With other names and causes, and perhaps more parties. The same rules decide it."""
    names = iter(rng.sample(_wordings()["names"], len(case.homes) + 4))
    renamed = {name: next(names) for name in case.homes}
    homes = {renamed[name]: state for name, state in case.homes.items()}
    unused = iter(rng.sample(sorted(STATES.keys() - homes.values()), 4))

    def side(old: Sequence[str], added: Sequence[str]) -> tuple[str, ...]:
        return (*map(renamed.__getitem__, old), *added)

    def joining(old: Sequence[str]) -> list[str]:
        """One who joins a side may share a state with it, which leaves diversity as it was."""
        added = [next(names) for _ in range(rng.choice((0, 1, 1, 2)) * (len(old) > 1))]
        for name in added:
            homes[name] = case.homes[old[0]] if rng.random() < 0.5 else next(unused)
        return added

    plaintiffs, defendants = map(joining, case.actions[0][:2])
    actions = tuple(
        Action(
            side(each.plaintiffs, plaintiffs),
            side(each.defendants, defendants),
            tuple((rng.choice([old, *_wordings()["causes"]]), n) for old, n in each.claims),
        )
        for each in case.actions
    )
    return Case(dict(rng.sample([*homes.items()], len(homes))), actions)


def _task(chain: Chain) -> str:
    found = asked(chain.graph.conditions)
    return found.task if found else ""


def _restated(chain: Chain, conditions: tuple[str, ...]) -> Chain:
    """As in the annotator's chains, a rule about amounts uses only the facts that state one."""
    found = asked(conditions)
    facts = [*enumerate(map(amounts.in_full, found.facts if found else conditions[:-1]))]
    steps = []
    for place, step in enumerate(chain.graph.steps):
        uses = [at for at, text in facts if text and ("$" in text or "$" not in step.text)]
        earlier = range(len(conditions), len(conditions) + place)
        steps.append(replace(step, uses=(*uses, *earlier)))
    return Chain(chain.id, ReasoningGraph(conditions, tuple(steps)))


def _declining(*conditions: str) -> Chain:
    return Chain(DECLINE.id, ReasoningGraph(conditions, (Step(DECLINE.id, DECLINE.statement, ()),)))

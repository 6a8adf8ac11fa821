"""Says a case of LegalBench's diversity template again, in other words."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from graphmind_jax.core.sentences import listed
from graphmind_jax.domains.law.states import STATES

_HOME = re.compile(r"(\w+) is from ([\w ]+)\.")
_ACTION = re.compile(
    r"(\w+(?: and \w+)?) (?:both sue|sues) (\w+(?: and \w+)?)(?: each)? for (.+?)\."
)
_CLAIM = re.compile(r"(?:^| and )([a-z ]+?) for \$([\d,]+)")


class Action(NamedTuple):
    plaintiffs: tuple[str, ...]
    defendants: tuple[str, ...]
    claims: tuple[tuple[str, int], ...]  # A cause, and its amount against each defendant.


class Case(NamedTuple):
    homes: Mapping[str, str]
    actions: tuple[Action, ...]


@dataclass(frozen=True)
class Style:
    """Templates. `<a|b>` agrees with the number of plaintiffs, and `[a|b]` with the defendants'."""

    layout: str = "{homes} {actions} {question}"
    question: str = "Is there diversity jurisdiction?"
    home: str = "{name} is from {state}."
    same: str = ""  # For someone from the state that was just named.
    together: str = ""  # For all the `names` from one state.
    party: str = ""  # A party's first mention, in place of `home`.
    action: str = "{plaintiffs} <sues|both sue> {defendants}[| each] for {claims}."
    claim: str = "{cause} for {amount}"
    further: str = ""  # A second claim, as a sentence of its own.
    states: tuple[str, ...] = ("name",)  # Fields of `State`, taken in turn.
    amounts: str = "full"
    lower: bool = False


def _scaled(thousands: str, millions: str) -> Callable[[int], str]:
    return lambda n: millions.format(n / 10**6) if n >= 10**6 else thousands.format(n / 10**3)


AMOUNTS: Mapping[str, Callable[[int], str]] = {
    "full": "${:,}".format,
    "plain": "${}".format,
    "cents": "${:,}.00".format,
    "dollars": "{:,} dollars".format,
    "usd": "USD {:,}".format,
    "letters": _scaled("${:g}k", "${:g}M"),
    "words": _scaled("${:g} thousand", "${:g} million"),
}


def case_of(text: str) -> Case | None:
    """None unless `text` follows the template."""
    homes = dict(_HOME.findall(text))
    actions = tuple(
        Action(
            tuple(plaintiffs.split(" and ")),
            tuple(defendants.split(" and ")),
            tuple((cause, int(n.replace(",", ""))) for cause, n in _CLAIM.findall(claims)),
        )
        for plaintiffs, defendants, claims in _ACTION.findall(text)
    )
    parties = {name for each in actions for name in (*each.plaintiffs, *each.defendants)}
    is_whole = actions and all(each.claims for each in actions) and parties == homes.keys()
    return Case(homes, actions) if is_whole and STATES.keys() >= {*homes.values()} else None


def reworded(case: Case, style: Style) -> str:
    forms = style.states
    spelled = {
        name: getattr(STATES[state], forms[place % len(forms)]) or state
        for place, (name, state) in enumerate(case.homes.items())
    }
    text = style.layout.format(
        homes="" if style.party else " ".join(_homes(case, style, spelled)),
        actions=" ".join(_actions(case, style, spelled)),
        question=style.question,
    )
    text = re.sub(r"\b([Aa]) (?=[AEIO])", r"\1n ", re.sub(r"[,.]\.", ".", text.replace(",,", ",")))
    text = re.sub(" +", " ", text).strip()
    return text.lower() if style.lower else text


def _homes(case: Case, style: Style, spelled: Mapping[str, str]) -> Iterator[str]:
    groups = [[name] for name in case.homes]
    if style.same or style.together:
        state_of = case.homes.__getitem__
        groups = [[*names] for _, names in groupby(sorted(case.homes, key=state_of), state_of)]
    for first, *others in groups:
        if others and style.together:
            yield style.together.format(names=listed([first, *others]), state=spelled[first])
        else:
            yield style.home.format(name=first, state=spelled[first])
            yield from (style.same.format(name=name, other=first) for name in others)


def _actions(case: Case, style: Style, spelled: Mapping[str, str]) -> Iterator[str]:
    unmet = set(case.homes) if style.party else set()

    def named(names: tuple[str, ...]) -> str:
        said = [style.party.format(name=n, state=spelled[n]) if n in unmet else n for n in names]
        unmet.difference_update(names)
        return listed(said)

    for plaintiffs, defendants, claims in case.actions:
        stated = [{"cause": cause, "amount": AMOUNTS[style.amounts](n)} for cause, n in claims]
        parts = [[each] for each in stated] if style.further else [stated]
        for place, part in enumerate(parts):
            template = style.further if place else style.action
            template = re.sub(r"<(.*?)\|(.*?)>", rf"\{1 + (len(plaintiffs) > 1)}", template)
            template = re.sub(r"\[(.*?)\|(.*?)\]", rf"\{1 + (len(defendants) > 1)}", template)
            text = template.format(
                plaintiffs=named(plaintiffs),
                defendants=named(defendants),
                claims=" and ".join(style.claim.format(**each) for each in part),
                **part[0],
            )
            yield text[0].upper() + text[1:]

"""LLM-ARC (Kalyanpur et al. 2024): the LLM writes a program and its tests; clingo is critic."""

import re
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from graphmind_jax import answers
from graphmind_jax.core.config import option
from graphmind_jax.core.machine import Plan, ask, together
from graphmind_jax.core.problem import AnswerKind, Outcome, Problem, Result
from graphmind_jax.core.requests import Chat, Message, RunProgram
from graphmind_jax.exact.arithmetic import format_number
from graphmind_jax.methods.calls import SAMPLING, Attempt, conclude, unanswered
from graphmind_jax.methods.prompting import PromptConfig, dialogue, follow_up, render
from graphmind_jax.methods.spec import MethodSpec
from graphmind_jax.methods.tally import count_path, fallback

_MAX_TESTS = 6
# Extra facts, each with its full stop, and then a claim. One with no quantifier always holds.
_TEST = re.compile(
    r"^%+ *test: *(?P<facts>.*\. +(?=\S))?"
    r"(?:(?P<expect>always|sometimes|never|contradiction)\b)?(?P<claim>.*)$",
    re.MULTILINE | re.IGNORECASE,
)
# To clingo this is a comparison, and a false one makes the whole program contradict itself.
_ASSIGNMENT = re.compile(r"^ *[a-z]\w* *=[^=].*", re.MULTILINE)
# clingo leaves ceil(8/3) as it stands, and the number inside it is not the answer.
_CALL = re.compile(r"answer\((?!number\()(\w+)\(")
_SYSTEM = (
    "Translate the problem into an Answer Set Program for clingo that derives answer(X), once "
    'for each value asked for. {form} Then add tests as comments: "% test:", any extra facts, and '
    "always, sometimes or never with an atom, or contradiction. Write only the program."
)
_IN_NUMBERS = "Name each quantity with #const. Arithmetic is exact, and decimals are allowed."
_IN_WORDS = (
    "Never copy a sentence: state only the facts that matter, each as a short atom in lower "
    "case. Name each quantity with #const. Then write rules, which join atoms with commas. "
    'Write text as answer("text").'
)
# A program cannot write 5%. Put after the question, this makes the model divide every difference.
_AS_FRACTION = "If a percentage is asked for, give it as a fraction of 1: never multiply by 100."
_ARITHMETIC_DEMOS = (
    (
        "Mira buys 4 notebooks at $2.50 each and a pen for $7. She pays with $20. "
        "How much change does she get?",
        "#const notebooks = 4 * 2.50.\n#const spent = notebooks + 7.\nanswer(20 - spent).\n"
        "% test: always spent > notebooks",
    ),
    (
        "A club had 80 members in 2017, 95 in 2018 and 100 in 2019. By what share did it grow "
        "from 2017 to 2019?",
        "#const members_2017 = 80.\n#const members_2019 = 100.\n"
        "#const growth = members_2019 - members_2017.\n"
        "answer(growth / members_2017).\n% test: never answer(0)",
    ),
)
_LABEL_DEMOS = (
    (
        "Notices must be in writing, and are deemed received three days after posting.\n"
        "Does the clause allow notice by telephone?\nAllowed answers: Yes, No",
        "mentions(written_notice).\nmentions(time_of_receipt).\n"
        "allows_calls :- mentions(spoken_notice).\n"
        'answer("Yes") :- allows_calls.\nanswer("No") :- not allows_calls.\n'
        "% test: always mentions(written_notice)",
    ),
    (
        "A transfer is reported if it goes to another country and the sums add up to over "
        "$10,000. Omar lives in Peru, and Li Wei in New Zealand. Omar sends Li Wei $7,500 for "
        "rent and $4,000 for fees. Is it reported?\nAllowed answers: Yes, No",
        "home(omar, peru).\nhome(li_wei, new_zealand).\n#const sent = 7500 + 4000.\n"
        "abroad :- home(omar, A), home(li_wei, B), A != B.\nlarge :- sent > 10000.\n"
        'reported :- abroad, large.\nanswer("Yes") :- reported.\nanswer("No") :- not reported.\n'
        "% test: always large",
    ),
    (
        "Goods are sold, hired or given. Ana pays to use a drill for a week, and then returns "
        "it. What kind of deal is it?\nAllowed answers: sale, hire, gift",
        'paid.\nreturned.\nanswer("sale") :- paid, not returned.\n'
        'answer("hire") :- paid, returned.\nanswer("gift") :- not paid.\n% test: always paid',
    ),
)
_CHOICE_DEMO = (
    "Ivy is 9, Ben is 7 and Sol is 4. Who is the oldest?\n(A) Ivy\n(B) Ben\n(C) Sol",
    'age("A", 9). age("B", 7). age("C", 4).\nbeaten(P) :- age(P, X), age(_, Y), Y > X.\n'
    'answer(P) :- age(P, _), not beaten(P).\n% test: always beaten("C")',
)
_NUMERIC = tuple(kind for kind in AnswerKind if kind.is_numeric or kind is AnswerKind.LATEX)
_SEVERAL = (AnswerKind.LIST, AnswerKind.LABEL_SET)


@dataclass(frozen=True)
class ArcConfig(PromptConfig):
    """Method llm_arc:"""

    arc_rounds: int = option(4, "The most programs written for one problem.", minimum=1)


def llm_arc(config: ArcConfig, problem: Problem) -> Plan[Result]:
    opening = messages = _opening(config, problem)
    best = Attempt()
    rounds: list[dict[str, Any]] = []
    for round_ in range(config.arc_rounds):
        # A greedy model tends to answer criticism with the same program.
        warmth = SAMPLING if round_ else 0.0
        reply = yield from ask(
            Chat("program", messages, 300, warmth, stop=("\n```\n\n",), sample=round_)
        )
        program = _unfenced(reply.text)
        answer, failures = yield from criticise(problem, program)
        rounds.append({"program": program, "answer": answer, "failures": failures})
        if answer is not None:
            yield from count_path()
            best = Attempt(program, answer, Outcome.ANSWERED)
        elif best.answer is None:
            best = unanswered(reply)
        if not failures:
            break
        if program in (earlier["program"] for earlier in rounds[:-1]):
            messages = opening  # Shown its program again, it would only copy it again.
            continue
        # Without the question in sight, a small model corrects one of the demonstrations.
        request = f"Write a corrected program, with its tests, for: {problem.question}"
        messages = follow_up(opening, _fenced(program), "\n".join([*failures, request]))
    else:
        yield from fallback("no_working_program" if best.answer is None else "tests_still_fail")
    return conclude(best, rounds=rounds)


def _opening(config: ArcConfig, problem: Problem) -> tuple[Message, ...]:
    demos: tuple[tuple[str, str], ...]
    if problem.kind is AnswerKind.FINQA:
        demos, form = _ARITHMETIC_DEMOS, f"{_IN_NUMBERS} {_AS_FRACTION}"
    elif problem.kind in _NUMERIC:
        demos, form = _ARITHMETIC_DEMOS, _IN_NUMBERS
    elif problem.kind is AnswerKind.CHOICE:
        demos, form = (_CHOICE_DEMO, *_LABEL_DEMOS), _IN_WORDS
    else:
        demos, form = _LABEL_DEMOS, _IN_WORDS
    shown = [(question, _fenced(program)) for question, program in demos[: config.shots]]
    return dialogue(_SYSTEM.format(form=form), shown, render(problem))


def criticise(problem: Problem, program: str) -> Plan[tuple[str | None, list[str]]]:
    """The program's answer, and what is wrong with it, in words for the model."""
    run = yield from ask(RunProgram(f"{program}\n#show answer/1.\n#show answer/2."))
    if run.error:
        return None, [f"clingo failed: {run.error}"]
    if not run.models:
        if assignment := _ASSIGNMENT.search(program):
            return None, [f"A value is named with #const, in: {assignment[0][:200]}"]
        return None, ["The program contradicts itself: it has no answer set."]
    derived = {tuple(sorted(a for a in model if a.startswith("answer("))) for model in run.models}
    atoms = min(derived)
    if len(derived) > 1 or (len(atoms) > 1 and problem.kind not in _SEVERAL):
        return None, ["The program derives several different answers."]
    if atoms and problem.kind in _NUMERIC and (call := _CALL.match(atoms[0])):
        return None, [f"clingo has no function {call[1]}. Use only + - * / and **."]
    stated = ", ".join(_value(atom, problem.kind) for atom in atoms)
    answer = answers.extract(f"The answer is {stated}", problem) if atoms else None
    tests = list(_TEST.finditer(program))[:_MAX_TESTS]
    verdicts = yield from together(_failure(program, test) for test in tests)
    failures = [each for each in verdicts if each]
    if answer is None:
        allowed = ", ".join(f'answer("{each}")' for each in problem.choices)
        wanted = (
            f"none of {allowed}"
            if problem.kind is AnswerKind.LABEL
            else "no answer(X) of the kind asked for"
        )
        failures.append(f"The program derives {wanted}.")
    if not tests:
        failures.append("The program has no tests.")
    return answer, failures


def _failure(program: str, test: re.Match[str]) -> Plan[str | None]:
    """Decides a test by satisfiability, which holds however many answer sets there are."""
    expect, claim = (test["expect"] or "always").lower(), test["claim"].strip(" .")
    base = f"{program}\n{test['facts'] or ''}\n"
    run = yield from ask(RunProgram(base))
    passes = expect == "contradiction" and not run.models
    if run.models and expect != "contradiction":
        constraint = f"_claim :- {claim}. :- {'' if expect == 'always' else 'not'} _claim."
        run = yield from ask(RunProgram(base + constraint))
        passes = bool(run.models) == (expect == "sometimes")
    if run.error:  # Told that it fails, the model would change a program that may be right.
        return f"This test cannot be run ({run.error.partition(', in: ')[0]}): {test[0]}"
    return None if passes else f"This test fails: {test[0]}"


def _value(atom: str, kind: AnswerKind) -> str:
    inner = atom.removeprefix("answer(").removesuffix(")")
    inner = re.sub(r'number\("(-?[\d/]+)"\)', lambda m: format_number(Fraction(m[1])), inner)
    if kind in _SEVERAL:
        return inner.replace('"', "").replace(",", ", ")
    if fraction := re.fullmatch(r"(-?\d+),(-?[1-9]\d*)", inner):
        return format_number(Fraction(int(fraction[1]), int(fraction[2])))
    return inner.strip('"') if inner.startswith('"') else inner.replace("_", " ")


def _fenced(program: str) -> str:
    return f"```asp\n{program}\n```"


def _unfenced(text: str) -> str:
    _, opened, inside = text.partition("```")[2].partition("\n")
    return (inside.partition("```")[0] if opened else text).strip()


LLM_ARC = MethodSpec(llm_arc, ArcConfig, lambda config: min(config.arc_rounds, 2))

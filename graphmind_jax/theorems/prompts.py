"""What the LLM annotator asks. The examples are model-written, and come first to be reused."""

from collections.abc import Sequence
from dataclasses import dataclass

from graphmind_jax.core.problem import AnswerKind, Problem
from graphmind_jax.core.requests import Chat
from graphmind_jax.methods.calls import SAMPLING
from graphmind_jax.methods.prompting import answer_form, dialogue, numbered, render

_TOKENS_PER_RULE = 40
_TOKENS_PER_STEP = 50


@dataclass(frozen=True)
class _Example:
    problem: str
    rules: tuple[str, ...]
    steps: tuple[tuple[int, str], ...]  # The number of a rule, and its conclusion.
    answer: str


_IN_NUMBERS = (
    _Example(
        "A crate holds 6 melons. Ines has 4 crates and sells 9 melons. How many are left?",
        (
            "What remains is the total minus what was taken away.",
            "A total is the amount in each group times the number of groups.",
        ),
        ((2, "Ines has 6 * 4 = 24 melons."), (1, "She has 24 - 9 = 15 melons left.")),
        "15",
    ),
)
_IN_WORDS = (
    _Example(
        "Omar, aged 15, signed a loan that he fully understood. Does it bind him?",
        (
            "A contract does not bind a minor.",
            "A person under the age of majority is a minor.",
        ),
        ((2, "Omar is 15, so he is a minor."), (1, "As a minor, Omar is not bound by the loan.")),
        "No",
    ),
    _Example(
        "Lena took a shop's scarf without paying, to wear at home. Is this theft?",
        (
            "Taking goods without the owner's consent is a wrongful taking.",
            "A wrongful taking is theft if the taker means to keep the goods.",
        ),
        (
            (1, "Lena did not pay, so she took the scarf without consent."),
            (2, "She meant to keep the scarf, so the taking is theft."),
        ),
        "Yes",
    ),
)
_MERGE_EXAMPLE = (
    "- Children cannot be held to a contract.\n- A minor may cancel an agreement.",
    "A contract does not bind a minor.",
)


def extraction(problem: Problem, rules: int) -> Chat:
    system = (
        f"List up to {rules} general rules that are needed to solve the problem, one short "
        "sentence each. Use no names or figures from the problem. Do not solve it."
    )
    turns = [(e.problem, _bullets(e.rules[:rules])) for e in _examples(problem)]
    messages = dialogue(system, turns, render(problem))
    return Chat("extract", messages, _TOKENS_PER_RULE * rules, stop=("\n\n\n",))


def merging(rules: Sequence[str]) -> Chat:
    system = "Merge the rules into one general rule. Reply with one short sentence."
    return Chat("merge", dialogue(system, [_MERGE_EXAMPLE], _bullets(rules)), 2 * _TOKENS_PER_RULE)


def chain(problem: Problem, rules: Sequence[str], steps: int, attempt: int) -> Chat:
    system = (
        "Solve the problem step by step. Each line names one rule, then says what it shows in "
        f"this case. End with {answer_form(problem)}."
    )
    turns = [(_with_rules(e.problem, e.rules), _solution(e)) for e in _examples(problem)]
    messages = dialogue(system, turns, _with_rules(render(problem), rules))
    temperature = SAMPLING if attempt else 0.0
    return Chat("chain", messages, _TOKENS_PER_STEP * steps, temperature, sample=attempt)


def example_rules() -> frozenset[str]:
    """The verbal examples' rules, which a small model may echo whatever the subject."""
    return frozenset(rule for example in _IN_WORDS for rule in example.rules)


def _examples(problem: Problem) -> tuple[_Example, ...]:
    numeric = (AnswerKind.NUMBER, AnswerKind.FINQA, AnswerKind.LATEX, AnswerKind.LIST)
    return _IN_NUMBERS if problem.kind in numeric else _IN_WORDS


def _bullets(rules: Sequence[str]) -> str:
    return "\n".join(f"- {rule}" for rule in rules)


def _with_rules(problem: str, rules: Sequence[str]) -> str:
    return f"Rules:\n{numbered(rules)}\n\n{problem}"


def _solution(example: _Example) -> str:
    lines = [f"By rule {number}: {conclusion}" for number, conclusion in example.steps]
    return "\n".join([*lines, f"The answer is {example.answer}."])

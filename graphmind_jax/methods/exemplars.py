"""Worked examples for each kind of answer. All are model-written; none comes from a benchmark.

Every method draws on the same ones, so none has a larger exemplar budget than another.
"""

from dataclasses import dataclass

from graphmind_jax.core.problem import AnswerKind, Problem
from graphmind_jax.core.sentences import split_sentences


@dataclass(frozen=True)
class Exemplar:
    problem: Problem
    steps: tuple[str, ...]
    answer: str
    hints: tuple[str, ...] = ()  # The theorem that GraphMind's prompt offers before each step.
    formula: tuple[str, ...] = ()  # One theorem for the whole solution, then its operands.
    conditions: tuple[str, ...] = ()  # SoT's auxiliary ones, for the first exemplar of each kind.

    @property
    def solution(self) -> str:
        return "\n".join((*self.steps, f"The answer is {self.answer}."))

    @property
    def theorems(self) -> tuple[str, ...]:
        """The hints, each fitting its step."""
        return tuple(_MISFITS.get(hint, hint) for hint in self.hints)


def _worked(
    kind: AnswerKind,
    question: str,
    *steps: tuple[str, str],
    answer: str,
    choices: tuple[str, ...] = (),
    instruction: str = "",
    formula: tuple[str, ...] = (),
    conditions: str = "",
) -> Exemplar:
    problem = Problem("exemplar", question, kind, choices=choices, instruction=instruction)
    hints, texts = zip(*steps, strict=True)
    return Exemplar(problem, texts, answer, hints, formula, tuple(split_sentences(conditions)))


_RATE = "A total is the amount for each times the count."
_LEFT = "What is left is the whole minus the part taken."
_FACT = "Pick out the fact that the rule turns on."
_APPLY = "A rule applies only when all its conditions are met."
# A third of a selector's choices do not fit their step, so these show the model ignoring one.
_HALF = "Half of an amount is that amount divided by 2."
_ADD = "Add the separate amounts to get the total."
_EACH = "The total is the amount for each one times how many there are."
_MISFITS = {
    _HALF: _ADD,
    _ADD: "N percent of an amount is the amount times N over 100.",
    _EACH: _ADD,
}

_ALL = (
    _worked(
        AnswerKind.NUMBER,
        "Mira buys 4 notebooks at $3 each and a pen for $5. She pays with $20. "
        "How much change does she get?",
        (_RATE, "The notebooks cost 4 * 3 = 12 dollars."),
        (_HALF, "With the pen she spends 12 + 5 = 17 dollars."),
        (_LEFT, "Her change is 20 - 17 = 3 dollars."),
        answer="3",
        conditions="She buys 4 notebooks. Each notebook costs $3. The pen costs $5. She pays $20. "
        "The notebooks cost their count times their price. She spends on the notebooks and the "
        "pen. The change is what she pays minus what she spends.",
    ),
    _worked(
        AnswerKind.NUMBER,
        "A farm has 60 hens, and 25% of them are brown. How many hens are not brown?",
        (_ADD, "There are 60 * 25 / 100 = 15 brown hens."),
        (_LEFT, "So 60 - 15 = 45 hens are not brown."),
        answer="45",
    ),
    _worked(
        AnswerKind.NUMBER,
        "Tom picks 14 pears. Ana picks twice as many as Tom, and Raj picks 10 fewer than Ana. "
        "They pack all the pears in bags of 6. How many bags do they fill?",
        ("For N times as many, multiply the amount by N.", "Ana picks 2 * 14 = 28 pears."),
        ("For N fewer than an amount, subtract N from it.", "Raj picks 28 - 10 = 18 pears."),
        (_EACH, "Together they pick 14 + 28 + 18 = 60 pears."),
        ("The number of groups is the total over the group size.", "They fill 60 / 6 = 10 bags."),
        answer="10",
    ),
    _worked(
        AnswerKind.FINQA,
        "net sales: 2018 is $ 400; 2019 is $ 460.\n"
        "what was the percentage change in net sales from 2018 to 2019?",
        ("A change is the new value minus the old one.", "Net sales changed by 460 - 400 = 60."),
        ("A growth rate is the change over the old value.", "The rate is 60 / 400 = 0.15."),
        answer="0.15",
        conditions="Sales in 2018 are 400. Sales in 2019 are 460. The base year is 2018. The "
        "change is new minus old. Sales rose, so it is positive. The rate is the change over the "
        "base. It is given as a fraction of 1.",
        formula=(
            "A rate of change is the new value minus the base value, divided by the base value.",
            *("net sales, 2019: $460", "net sales, 2018: $400"),
        ),
    ),
    _worked(
        AnswerKind.FINQA,
        "leases: 2020 is 35; 2021 is 45.\ntotal debt: 2020 is 150; 2021 is 180.\n"
        "what portion of total debt in 2021 was leases?",
        ("A share is the part over the whole.", "Leases were 45 / 180 = 0.25 of total debt."),
        answer="0.25",
        formula=(
            "A share of a stated total is the item divided by that total.",
            *("leases, 2021: 45", "total debt, 2021: 180"),
        ),
    ),
    _worked(
        AnswerKind.LIST,
        "Two ropes are 30 m long together, and one is 4 m longer than the other. "
        "How long is each rope?",
        ("Take the difference from the sum and halve it.", "The short one is (30 - 4) / 2 = 13 m."),
        ("For N more than an amount, add N to it.", "The long one is 13 + 4 = 17 m."),
        answer="13, 17",
        conditions="There are two ropes. Their sum is 30. Their difference is 4. The long one "
        "is the short one plus 4. The sum less the difference is twice the short one. Both "
        "lengths are positive. Both are asked for.",
    ),
    _worked(
        AnswerKind.CHOICE,
        "A bus covers 150 km in 3 hours. How far does it go in 5 hours at that speed?",
        ("A rate is the amount over the time.", "Its speed is 150 / 3 = 50 km per hour."),
        (_RATE, "In 5 hours it goes 50 * 5 = 250 km, which is option (C)."),
        answer="(C)",
        conditions="The bus covers 150 km. That takes 3 hours. Its speed stays the same. Speed is "
        "distance over time. The new trip takes 5 hours. Distance is speed times time. The result "
        "must match one option.",
        choices=("200 km", "225 km", "250 km", "300 km"),
    ),
    _worked(
        AnswerKind.CHOICE,
        "Ivy is older than Ben, and Ben is older than Sol. Who is the oldest?",
        ("An order carries over along a chain.", "Ivy is older than both, which is option (A)."),
        answer="(A)",
        choices=("Ivy", "Ben", "Sol"),
    ),
    _worked(
        AnswerKind.LABEL,
        "Lena, who is 19, has lived in the town for two months. May she vote?",
        (_FACT, "Lena is over 18, but has lived there for only two months."),
        (_APPLY, "Two months is less than a year, so one condition fails."),
        answer="No",
        conditions="A voter must be over 18. A voter must have lived there for a year. Both are "
        "required. Lena is 19. She has lived there for two months. A year has twelve months. The "
        "question is whether she meets both.",
        choices=("Yes", "No"),
        instruction="A person may vote if they are over 18 and have lived in the town for a year.",
    ),
    _worked(
        AnswerKind.LABEL,
        "Omar brings back a kettle after a week, with its receipt. Is he owed a refund?",
        (_FACT, "Omar has a receipt, and returns the kettle after 7 days."),
        (_APPLY, "Seven days is within 30 days, so both conditions are met."),
        answer="Yes",
        choices=("Yes", "No"),
        instruction="A refund is owed for goods returned within 30 days with a receipt.",
    ),
    _worked(
        AnswerKind.LABEL_SET,
        "A parcel of glass weighs 30 kg and stays in the country. Which surcharges apply?",
        (_FACT, "Glass breaks easily, 30 kg is over 20 kg, and the parcel does not go abroad."),
        answer="fragile, heavy",
        conditions="The parcel holds glass. Glass breaks easily. It weighs 30 kg. Heavy means "
        "over 20 kg. It stays in the country. Each surcharge is judged alone. Several may apply.",
        choices=("fragile", "heavy", "abroad"),
        instruction="Surcharges apply to parcels that break easily, exceed 20 kg or go abroad.",
    ),
    _worked(
        AnswerKind.DATE,
        "Yesterday was March 30, 2011. What is the date in a week, in MM/DD/YYYY?",
        ("Fix today's date first.", "Today is one day after 03/30/2011, so it is 03/31/2011."),
        ("Days past a month's end run into the next.", "Seven days later it is 04/07/2011."),
        answer="04/07/2011",
        conditions="Yesterday was March 30. The year is 2011. March is month 03. March has 31 "
        "days. April follows March. The question looks a week ahead. That is 7 days to add.",
    ),
    _worked(
        AnswerKind.LATEX,
        "If $3x + 2 = 9$, what is $2x$?",
        ("Do the same to both sides of an equation.", "We get $3x = 7$, so $x = \\frac{7}{3}$."),
        ("Substitute a known value.", "Then $2x = \\frac{14}{3}$."),
        answer="$\\boxed{\\frac{14}{3}}$",
        conditions="The unknown is $x$. It satisfies $3x + 2 = 9$. The equation is linear. It has "
        "one solution. Both sides may be changed alike. The solution need not be whole. The goal "
        "is $2x$.",
    ),
    _worked(
        AnswerKind.LATEX,
        "A square has area 18. How long is its diagonal?",
        ("A square's area is its side squared.", "The side $s$ has $s^2 = 18$."),
        ("Use Pythagoras' theorem.", "The diagonal is $\\sqrt{2s^2} = \\sqrt{36} = 6$."),
        answer="$\\boxed{6}$",
    ),
    _worked(
        AnswerKind.TEXT,
        "Put these words in order of length: otter ox eel",
        ("Measure each item before comparing.", "The lengths are otter 5, ox 2 and eel 3."),
        ("List from least to greatest.", "From short to long they are ox, eel, otter."),
        answer="ox eel otter",
        conditions="There are three words. A word's length is its count of letters. Otter has 5. "
        "Ox has 2. Eel has 3. The shortest comes first. Each word appears once.",
    ),
)

# For labels that come with no rule to apply. Shown only yes and no, a model answers "No" there too.
_NAMING = (
    _worked(
        AnswerKind.LABEL,
        "The mill is north of the pond. The barn is east of the mill. "
        "Where is the barn, seen from the pond?",
        ("Follow a chain one link at a time.", "From the pond, the mill lies to the north."),
        ("Join the links of a chain.", "The barn is east of that, so north and east of the pond."),
        answer="northeast",
        conditions="The view starts at the pond. The mill is north of the pond. The barn is east "
        "of the mill. The mill links the pond to the barn. Directions add up along a path. North "
        "and east do not cancel. One allowed answer names the sum.",
        choices=("north", "east", "south", "west", "northeast", "southwest"),
    ),
    _worked(
        AnswerKind.LABEL,
        "Kim's concert is two days after her exam, which is on a Monday. When is the concert?",
        ("Count on from what is known.", "Two days after Monday come Tuesday, then Wednesday."),
        answer="Wednesday",
        choices=("Monday", "Tuesday", "Wednesday", "Thursday"),
    ),
)


def exemplars_for(problem: Problem, shots: int) -> tuple[Exemplar, ...]:
    """At most `shots` exemplars whose answers are of the problem's kind."""
    has_verdict = not problem.choices or "no" in map(str.lower, problem.choices)
    if problem.kind is AnswerKind.LABEL and not (problem.instruction or has_verdict):
        return _NAMING[:shots]
    return tuple(each for each in _ALL if each.problem.kind is problem.kind)[:shots]

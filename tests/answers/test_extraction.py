"""Model-written replies, by kind, with the answer that each one gives."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphmind_jax.answers import extract, split_answer, states_answer, visible_text
from graphmind_jax.core.problem import AnswerKind, Problem


def problem(kind, choices=(), question="How many after 3 days?"):
    return Problem("p", question, AnswerKind(kind), choices=choices)


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("The answer is 18.", "18"),
        ("The answer is **$1,234.50**.", "1234.5"),
        ("**Final Answer:** 72 apples", "72"),
        ("### Final Answer\n\n72\n\nChecked in 2 ways.", "72"),
        ("The answer is:\n\\[\n\\boxed{9{,}500}\n\\]", "9500"),
        ("\\boxed{\\$10,\\!080}", "10080"),
        ("\\boxed{\\text{12 dollars}}", "12"),
        ("<answer>7</answer> in 2 steps", "7"),
        ('{"answer": 14, "confidence": 0.9}', "14"),
        ('{"final_answer": "3/4", "steps": 2}', "0.75"),
        ("#### 8\nThat took 2 steps.", "8"),
        ("#### Step 1\nAdd 4 and 5 to get 9.", "9"),
        ("#### 1. Add them\n4 and 5 make 9.", "9"),
        ("The answer is 5. Wait, the answer is 6.", "6"),
        ("The answer is 18, since 9 * 2 = 18 and 4 are left.", "18"),
        ("The answer is 7 (3 + 4).", "7"),
        ("The answer is 3 + 4 = 7.", "7"),
        ("The answer is $3 x 4 = $12.", "12"),
        ("The answer is x = 5.", "5"),
        ("The answer is 45 - that is, all of them.", "45"),
        ("Answer: After 3 days she has 45 eggs.", "45"),
        ("Answer: First add 2 and 4. That is 6. Doubled, it is 12.", "12"),
        ("The answer is -$5.", "-5"),
        ("The answer is $-5.", "-5"),
        ("The answer is −5.", "-5"),
        ("The answer is negative 5.", "-5"),
        ("The answer is -0.", "0"),
        ("She reads pages 10-12", "12"),
        ("Left over:\n- 5", "5"),
        ("10 minus 4", "4"),
        ("The answer is .5", "0.5"),
        ("The answer is 1 1/2 cups.", "1.5"),
        ("The answer is 2½.", "2.5"),
        ("The answer is \\frac{1}{3}.", "1/3"),
        ("The answer is -\\dfrac{2}{8}.", "-0.25"),
        ("The answer is 1.2e3.", "1200"),
        ("The answer is 1.2 \\times 10^{3}.", "1200"),
        ("The answer is 1\u202f200.", "1200"),
        ("The answer is 1.5 million.", "1500000"),
        ("The answer is 25%.", "25"),
        ("The answer is 12345678901234567891.", "12345678901234567891"),
        ("The area is 24 cm^2.", "24"),
        ("The area is 24 m².", "24"),
        ("The answer is eighteen.", "18"),
        ("The answer is two hundred and forty-one days.", "241"),
        ("The answer is three months.", "3"),
        ("The answer is 3/4 or 75%.", "0.75"),
        ("The answer is 120 minutes, or 2 hours.", "120"),
        ("So 6 * 7 = 42.\nThe answer is <number>.", "42"),
        ("So 6 * 7 = 42.\nThe answer is X.", "42"),
        ("It is 4. The answer is not 5.", "4"),
        ("The answer is not 5.5.", None),
        ("The answer is 5 or 6.", None),
        ("The answer is either 5 or 6.", None),
        ("The answer is between 5 and 6.", None),
        ("The answer is 5-6.", None),
        ("The answer is 3 + 4.", None),
        ("The answer is two thirds.", None),
        ("The answer is one of them.", None),
        ("The answer is 1/0.", None),
        ("With 3 and 4 given, the answer is unknown.", None),
        ("There are 3 boxes, but I cannot determine the total.", None),
        ("", None),
    ],
)
def test_number(reply, answer):
    assert extract(reply, problem("number")) == answer


@pytest.mark.parametrize("kind", ["number", "finqa", "list", "latex"])
@pytest.mark.parametrize("label", ["{}.", "{})", "({})", "Condition {}:", "**Step {}:**"])
@pytest.mark.parametrize("opening", ["", "Answer:\n"])
def test_the_label_of_a_list_item_is_no_answer(kind, label, opening):
    items = ("Multiply them.", "That makes $42$.", "Nothing is left to do.")
    reply = "\n".join(f"{label.format(n)} {item}" for n, item in enumerate(items, 1))
    assert extract(opening + reply, problem(kind)) == "42"


@pytest.mark.parametrize(
    ("reply", "answer"), [("3. That is all.", "3"), ("1. Add.\n2. Halve.\n\n3.", "3")]
)
def test_a_number_that_opens_a_line_may_be_the_answer(reply, answer):
    assert extract(reply, problem("number")) == answer


def test_a_scale_that_the_question_asks_for_is_a_unit():
    asks = problem("number", question="How many million people live there?")
    assert extract("The answer is 1.5 million.", asks) == "1.5"


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("The answer is 12.5%.", "12.5%"),
        ("$\\boxed{12.5}$ percent", "12.5%"),
        ("\\boxed{-3.10\\%}", "-3.1%"),
        ("The answer is $94 million.", "94"),
        ("The answer is Yes.", "yes"),
        ("No, 2019 was lower than 2018.", "no"),
        ("The answer is no because 5 < 6.", "no"),
        ("No adjustment is needed, so it is 40.", "40"),
        ("The answer is subtract(5829, 5735).", "94"),
        ("subtract(120, const_100), divide(#0, const_100)", "0.2"),
        ("multiply(50%, const_m1), greater(#0, 1,000)", "no"),
        ("divide(1, 0)", None),
        ("add(1, 2), divide(#1, 3)", None),
        ("exp(9, 99999999)", None),
        ("table_sum(net sales, none)", "6.5"),
        ("table_average(net sales, none), multiply(#0, const_2)", "6.5"),
        ("table_max(costs, none)", None),
    ],
)
def test_finqa(reply, answer):
    page = Problem("p", "q", AnswerKind.FINQA, premises=("net sales: 2019 is $8; 2018 is -1.5.",))
    assert extract(reply, page) == answer


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("The answer is 5 years, 15 years and 20 years.", "5, 15, 20"),
        ("The answers are 6; 1,500.", "6, 1500"),
        ("The answer is:\n1. Ann is 7\n2. Bob is 9\n\nDone in 2 steps.", "7, 9"),
        ("First 2 + 2 = 4. So they are 4 and 8.", "4, 8"),
        ("No idea.", None),
    ],
)
def test_list(reply, answer):
    assert extract(reply, problem("list")) == answer


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("The answer is (B).", "B"),
        ("the answer is b", "B"),
        ("The answer is A.", "A"),
        ("The answer is A because it barks.", "A"),
        ("The answer is option C.", "C"),
        ("The correct option is D) 01/05/2015", "D"),
        ("Answer: B. $78.20", "B"),
        ("\\boxed{\\text{(C)}}", "C"),
        ("The answer is a dog.", "A"),
        ("The answer is 78.2.", "B"),
        ("The answer is January 5, 2015.", "D"),
        ("The answer is clearly the red fox.", "C"),
        ("The answer is none of these.", "E"),
        ("C", "C"),
        ("So x = 3.\nAnswer D", "D"),
        ("That is 10 ways. ANS:B", "B"),
        ("B) $78.20\nIt follows from the discount.", "B"),
        ("(C) fits, and (A) is wrong.", "C"),
        ("It is (B), not (D).", "B"),
        ("I think it must be D.", "D"),
        ("The answer is A or B.", None),
        ("The answer is (A) and (C).", None),
        ("The answer is Z.", None),
        ("A quick look tells me nothing.", None),
        ("A) a dog\nB) $78.20\nC) red fox", None),
        ("I cannot tell.", None),
    ],
)
def test_choice(reply, answer):
    options = ("a dog", "$78.20", "red fox", "01/05/2015", "None of these")
    assert extract(reply, problem("choice", options)) == answer


def test_a_letter_is_never_taken_for_the_text_of_another_option():
    assert extract("The answer is B.", problem("choice", ("B", "A"))) == "B"


def test_an_option_may_sound_like_a_refusal():
    options = ("4", "Cannot be determined", "Not enough data")
    assert extract("The answer is cannot be determined.", problem("choice", options)) == "B"
    assert extract("The answer is not enough data.", problem("choice", options)) == "C"


@pytest.mark.parametrize(
    ("labels", "reply", "answer"),
    [
        ("Yes|No", "The answer is **yes**.", "Yes"),
        ("Yes|No", "Yes, though there is no witness.", "Yes"),
        ("Yes|No", "There is no doubt about it.", None),
        ("Yes|No", "No court has ruled on it. Still, yes.", "Yes"),
        ("Yes|No", "The answer is yes or no.", None),
        ("Yes|No", "Nobody knows.", None),
        ("valid|invalid", "The argument is invalid.", "invalid"),
        ("valid|invalid", "The answer is not valid.", "invalid"),
        ("UCC|Common Law", "The common-law rules apply, not the UCC.", "Common Law"),
        ("son|grandson|son-in-law", "He is her son in law.", "son-in-law"),
        ("son|grandson|son-in-law", "The answer is great-grandson.", None),
        ("son|grandson|son-in-law", "He is her great grandson.", None),
        ("son|grandson|son-in-law", "He is her son's son, so her grandson.", "grandson"),
        ("son|grandson|son-in-law", "He is the grandson, being her son's boy.", "grandson"),
        ("son|grandson|son-in-law", "The answer is not son.", None),
        ("C|C++", "The answer is C++.", "C++"),
    ],
)
def test_label(labels, reply, answer):
    assert extract(reply, problem("label", tuple(labels.split("|")))) == answer


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("The answer is Waiver and bad faith.", "bad faith, waiver"),
        ("The answer is waiver, not duress.", "waiver"),
        ("The answer is:\n- duress\n- waiver", "duress, waiver"),
        ("The answer is waiver, unclean hands.", "unclean hands, waiver"),
        ("Both duress and waiver apply here.", "duress, waiver"),
        ("Nothing applies.", None),
    ],
)
def test_label_set(reply, answer):
    assert extract(reply, problem("label_set", ("waiver", "bad faith", "duress"))) == answer


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("The answer is 1/5/2015.", "01/05/2015"),
        ("The answer is 2015-01-05.", "01/05/2015"),
        ("The answer is Jan. 5th, 2015.", "01/05/2015"),
        ("It was 01/04/2015, so it is the 5th of January 2015.", "01/05/2015"),
        ("The answer is 25/12/2020.", "12/25/2020"),
        ("It is 01/05/2015. The answer is MM/DD/YYYY.", "01/05/2015"),
        ("The answer is 01/05/2015 or 01/06/2015.", None),
        ("The answer is 13/13/2015.", None),
    ],
)
def test_date(reply, answer):
    assert extract(reply, problem("date")) == answer


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("First \\boxed{1}, then \\boxed{\\frac{a}{b^{2}}}.", "\\frac{a}{b^{2}}"),
        ("The final answer is $\\boxed{\\{1, 2\\}}$. I hope it is right.", "\\{1, 2\\}"),
        ("\\fbox{7}", "7"),
        ("It is $\\boxed{44}$, and a check shows that our answer is correct.", "44"),
        ("So $\\boxed 5$.", "5"),
        ("The answer is $2\\sqrt{3}$, as shown.", "2\\sqrt{3}"),
        ("The answer is \\(5!\\).", "5!"),
        ("The answer is $1$ and $-2$.", "1, -2"),
        ("The answer is 42 because 6 * 7.", "42"),
        ("Hence $x = \\frac{1}{2}$ works.", "\\frac{1}{2}"),
        ("So there are 12 ways.", "12"),
        ("We get $7$.\nThe answer is X.", "7"),
        ("The answer is \\boxed{\\frac{1}{", None),
        ("\\boxed{}", None),
        ("I give up.", None),
    ],
)
def test_latex(reply, answer):
    assert extract(reply, problem("latex")) == answer


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ('The answer is "Mrs. Lee".', "Mrs. Lee"),
        ("The answer is ] ) >.", "] ) >"),
        ("The answer is `} ]`\nDone.", "} ]"),
        ("Paris", "Paris"),
        ("I don't know.", None),
    ],
)
def test_text(reply, answer):
    assert extract(reply, problem("text")) == answer


@pytest.mark.parametrize(
    ("reply", "visible"),
    [
        ("<think>a</think>b<thinking>c</thinking>d", "bd"),
        ("a</think> b", "b"),
        ("a <THINK>b", "a"),
        ("a < b", "a < b"),
    ],
)
def test_thinking_is_hidden(reply, visible):
    assert visible_text(reply) == visible


@pytest.mark.parametrize(
    ("reply", "stated"),
    [
        ("So the answer is 4.", True),
        ("#### 4", True),
        ("\\boxed{4}", True),
        ("2 + 2 = 4", False),
        ("#### Step 2\nAdd them.", False),
        ("<think>The answer is 4.</think> Next, add.", False),
        ("The answer is", False),
    ],
)
def test_states_answer(reply, stated):
    assert states_answer(reply) is stated


PIECES = ["So ", "the ", "answer is ", "#### ", "\\boxed{4}", "$", "2 + 2 = ", "4", ".", "\n"]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_a_split_loses_nothing_and_finds_every_stated_answer(text):
    working, ending = split_answer(text)
    assert text.startswith(working) and text.endswith(ending)
    assert len(working) + len(ending) >= len(text)
    assert ending or not states_answer(text)

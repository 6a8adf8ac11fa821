"""Model-written replies about financial reports, whose reading may rest on the question."""

import pytest

from graphmind_jax.answers import extract, is_correct
from graphmind_jax.core.problem import AnswerKind, Example, Problem

CHANGE = "what was the percentage change in sales from 2011 to 2012?"


def cases(question, *rows, kind="finqa"):
    """Makes a test of rows: a reply, and the answer that it gives to `question`."""

    @pytest.mark.parametrize(("reply", "answer"), rows)
    def test(reply, answer):
        problem = Problem("p", question, AnswerKind(kind))
        assert extract(reply, problem) == answer
        assert answer is None or is_correct(answer, Example(problem, answer))

    return test


def stated(answer, *spellings):
    return [(f"The answer is {each}.", answer) for each in spellings]


test_a_percent_sign_in_any_form = cases(
    "what share is that?",
    *stated(
        "7.5%", r"7.5\;\%", r"7.5~\%", r"7.5\ \%", r"$7.5$\%", r"7.5{\%}", "7.5\u202f%", "7.5﹪"
    ),
    *stated("7.5%", "٧٫٥٪", "7.5 pct", "7.5 per-cent", "7.5 (%)", "7,5 %", r"7.5\,\text{percent}"),
    *stated("7.5%", "7.5 percentage points", "seven point five percent", "**7.5** %"),
    *stated("7.5%", r"$\boxed{7.5}\,\%$", r"\boxed{7.5}％", r"\(\boxed{7.5}\) per cent"),
    *stated("7.5%", r"$\boxed{7.5}\text{\%}$", r"\boxed{7.5\%} percent"),
    *stated("7.5", "7.5 per century", "7.5 percentile"),
)

test_brackets_make_an_amount_negative = cases(
    "what was the net cash flow?",
    *stated("-86", "(86)", "$(86)", "$ (86)", "($86)", "( 86 )", "($86) million", "$(86 million)"),
    *stated(
        "-86", "€(86)", "USD (86)", "(86M)", "(-86)", "**$(86)**", r"$\boxed{\$(86)}$", "（86）"
    ),
    *stated("-86", r"\boxed{\left(86\right)}", "a net outflow of $(86) million"),
    *stated("-2.4%", "(2.4%)", "(2.4)%", "(2.4) percent", r"\boxed{(2.4)\%}"),
    ("So the flow was (1,086).", "-1086"),
    ("Cash moved $(86) million in 2015.", "-86"),
    # An aside, or a part of a sum.
    ("The answer is 0.125 (12.5%).", "0.125"),
    ("It is an eighth of the whole (12.5%).", "12.5%"),
    ("It is the larger figure ($86 million).", "86"),
    ("The answer is (90 - 4) / 2 = 43.", "43"),
    ("The answer is 86 (2015).", "86"),
)

FALLS = (
    *("a decline of 6%", "a 6% decrease", "a 6% year-over-year drop", "down 6%", "down by 6%"),
    *("6% lower", "6% (a decrease)", "6%, which is a decrease", "a reduction of about 6%"),
    *("that sales dropped 6%", "that sales decreased by approximately 6%", "a fall of 6 percent"),
    *("a decrease in net sales of 6%", "that sales fell from 2011 to 2012 by 6%"),
    *("that sales shrank from $200 to $188, a decrease of 6%", r"a decrease of $\boxed{6\%}$"),
    *(r"a \boxed{6}% decline", r"\boxed{6\% \text{ decrease}}", "a decrease of 6%. It was 200"),
)
test_a_fall_is_a_negative_change = cases(
    CHANGE,
    *stated("-6%", *FALLS, "a decrease of -6%", "a decrease of (6)%"),
    ("Sales fell by 6%, from $200 million to $188 million.", "-6%"),
    ("Sales declined 6% to $188 million in 2012.", "-6%"),
    *stated("6%", "an increase of 6%", "up 6%", "6%, down from 9%", "6%, despite lower prices"),
    ("Sales fell in 2011 but rose by 6% in 2012.", "6%"),
    ("The net loss increased by 6%.", "6%"),
    ("The change in net loss was 6%.", "6%"),
)
test_a_fall_is_a_positive_decrease = cases(
    "what was the percentage decrease in sales from 2011 to 2012?", *stated("6%", *FALLS)
)


@pytest.mark.parametrize("kind", ["finqa", "number"])
@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("by how much did debt change?", "-30"),
        ("what was the growth in debt?", "-30"),
        ("what was the increase (decrease) in debt?", "-30"),
        ("what was the decrease or increase in debt?", "-30"),
        ("what is the difference in debt between 2014 and 2015?", "-30"),
        ("If rates decline, what is the net change in debt?", "-30"),
        ("Rates fell. Find the change in debt.", "-30"),
        ("by how much did debt decline?", "30"),
        ("debt decreased by how much?", "30"),
        ("what was the reduction in debt due to the change in rates?", "30"),
        ("Prices change often. How much lower is the new one?", "30"),
        ("How much change does Ann get?", "30"),
        ("what is the figure?", "30"),
    ],
)
def test_the_question_decides_the_sign(kind, question, answer):
    problem = Problem("p", question, AnswerKind(kind))
    assert extract("The answer is a decrease of $30.", problem) == answer


DATED = (
    ("In 2014, the ratio was 1.75", "1.75"),
    ("The answer is: In 2014, the ratio was 1.75.", "1.75"),
    ("The ratio was 1.75 in 2014.", "1.75"),
    ("The ratio was 1.75 in fiscal year 2014.", "1.75"),
    ("It averaged 1.75 from 2012 to 2014.", "1.75"),
    ("It averaged 1.75 between 2012 and 2014.", "1.75"),
    ("It averaged 1.75 during 2012-2014.", "1.75"),
    ("It stood at 1.75 on December 31, 2014.", "1.75"),
    ("Answer: At 31 March 2014 it stood at 1.75.", "1.75"),
    ("Answer: As of Dec. 31, 2014, it was 1.75.", "1.75"),
    ("It was 1.75 as of 12/31/2014.", "1.75"),
    ("The answer is 2014.", "2014"),
    ("In 2013 the total was 2014.", "2014"),
    ("The answer is 2014 shares, or 3% of them.", "2014"),
    ("It cost $2014 in 2013.", "2014"),
    ("In 2013 it cost 2,014.", "2014"),
    ("So 1007 * 2 = 2014.", "2014"),
)
test_a_year_is_no_amount = cases(
    "what was the figure?",
    *DATED,
    ("Answer: 2014 revenue grew 9%.", "9%"),
    ("Answer: 2014: 1.75", "1.75"),
    ("Answer: 2016 to 2017: 6.2%", "6.2%"),
    ("Answer: 2013 sales: 36.5%", "36.5%"),
    ("The answer is that the 2014 ratio is 1.75.", "1.75"),
    ("It was 1.75 for 2014 compared with 2013.", "1.75"),
    ("It was 1.75 for the year ended June 30.", "1.75"),
    ("The ratio is 1.75. That is for 2014/15.", "1.75"),
    ("It rose by 2000 from 2016 to 2017.", "2000"),
    ("The answer is -2014.", "-2014"),
    ("The table has nothing on 2014.", None),
)
test_a_year_in_a_word_problem = cases(
    "Ann has 2000 eggs. How many are there?",
    *DATED,
    ("After 3 days she still has 2000.", "2000"),
    ("So 4 laps are run in 2000 seconds.", "2000"),
    ("It happened in 1987.", "1987"),
    kind="number",
)
test_a_year_that_is_asked_for = cases(
    "in which year was debt highest?", ("Debt peaked at $90 million in 2014.", "2014")
)


@pytest.mark.parametrize(
    ("unit", "said", "answer"),
    [
        ("in millions", "$2.4 billion", "2400"),
        ("in millions", "$2.4B", "2400"),
        ("in millions", "2.4bn", "2400"),
        ("in millions", r"$\boxed{2.4}$ billion", "2400"),
        ("in millions", "$(2.4) billion", "-2400"),
        ("in millions", "$3.5 trillion", "3500000"),
        ("in millions", "$640 thousand", "0.64"),
        ("in millions", "$640K", "0.64"),
        ("in millions", "$640,000", "0.64"),
        ("in millions", "38,814,870", "38.81487"),
        ("in millions", "7200000", "7.2"),
        ("in millions", "$2,400", "2400"),
        ("in millions", "$2,000", "2000"),
        ("in millions", "$146,180", "146180"),
        ("in millions", "$2,400 million", "2400"),
        ("in millions", "12%", "12%"),
        ("(in $ millions)", "$2.4 billion", "2400"),
        ("in millions of dollars", "$2.4 billion", "2400"),
        ("in us$ m", "$2.4 billion", "2400"),
        ("in billions", "$2,400 million", "2.4"),
        ("in billions", "2,400 (in millions)", "2.4"),
        ("in billions", "$2,400,000,000", "2.4"),
        ("in thousands", "$2.4 million", "2400"),
        ("in thousands", "$45,000", "45"),
        ("in thousands", "$45,120", "45120"),
        ("in dollars", "$2.4 million", "2400000"),
        ("after the $5 million charge", "$2.4 billion", "2.4"),
    ],
)
def test_an_amount_is_put_in_the_questions_unit(unit, said, answer):
    problem = Problem("p", f"what was the debt, {unit}?", AnswerKind.FINQA)
    assert extract(f"The answer is {said}.", problem) == answer
    assert is_correct(answer, Example(problem, answer))
    assert not is_correct(answer, Example(problem, "7200000"))


test_a_verdict_among_figures = cases(
    "in 2012, did sales exceed costs?",
    ("Sales were 540 and costs 580, so no, they did not.", "no"),
    ("Yes they did: 540 against 480.", "yes"),
    ("No it was lower, at 480.", "no"),
    ("The answer is yes as 540 exceeds 480.", "yes"),
    ("Answer: since 540 > 480, yes.", "yes"),
    ("Comparing 540 with 480: **Yes**, by 60.", "yes"),
    ("540 > 480. Therefore yes. The gap is 60.", "yes"),
    ("480 < 540, hence no (a gap of 60).", "no"),
    ("There was no change in costs, so yes, by 60.", "yes"),
    ("With 540 and 480, it could be yes or no.", None),
)
test_an_amount_is_no_verdict = cases(
    "what was the gap?", ("Did it grow? I checked, and yes, so the gap is 60.", "60")
)

test_the_working_shows_a_percentage = cases(
    "what portion of the leases are due?",
    ("9 / 40 = 0.225, or 22.5%.\nThe answer is 22.5.", "22.5%"),
    ("It is 22.46 percent.\n\\boxed{22.5}", "22.5%"),
    ("(9 / 40) * 100 = 22.5\n#### 22.5", "22.5%"),
    ("\\[100 \\times \\frac{9}{40} = \\boxed{22.5}\\]", "22.5%"),
    ("0.225 × 100 ≈ 22.5", "22.5%"),
    ("They fell 22.5%.\nFinal answer: -22.5\n\\boxed{-22.5}", "-22.5%"),
    ("That is 22.5%.\n<answer>22.5</answer>", "22.5%"),
    ("That is 22.5%.\nThe answer is 0.225.", "0.225"),
    ("Tax is 25%, and 50 / 2 = 25.\nThe answer is 25.", "25"),
    ("It is 25% of $100.\nThe answer is $25.", "25"),
    ("The rate is 0.6%.\nThe answer is 1.", "1"),
    ("<think>22.5%</think>The answer is 22.5.", "22.5"),
)
test_a_product_with_100_is_not_always_a_percentage = cases(
    "what do the bonds cost?", ("5 * 100 = 500\nThe answer is 500.", "500")
)


@pytest.mark.parametrize(
    ("page", "program", "correct"),
    [
        ("It went from 59.7% to 57.3%.", "subtract(57.3, 59.7)", True),
        ("It went from 59.7 to 57.3.", "subtract(57.3, 59.7)", False),
        ("It went from 59.7% to 57.3%.", "subtract(57.3, 59.7), divide(#0, 59.7)", False),
    ],
)
def test_a_gold_that_subtracts_bare_percentages_is_one(page, program, correct):
    problem = Problem("p", CHANGE, AnswerKind.FINQA, premises=(page,))
    answer = extract("57.3% - 59.7% = -2.4%.\nThe answer is -2.4.", problem)
    assert is_correct(answer, Example(problem, "-2.4", program=program)) is correct


@pytest.mark.parametrize(
    ("kind", "question", "reply", "answer"),
    [
        ("number", "What was the ratio?", "Answer: For 2014, the ratio was 1.75.", "1.75"),
        ("number", "What was the ratio?", "The ratio was 1.75 for 2014.", "1.75"),
        ("number", "What was the ratio?", "The answer is that the 2014 ratio was 1.75.", "1.75"),
        ("number", "What is the price?", "He sells the 2 bikes for 2000.", "2000"),
        ("finqa", "what was the ratio?", "The ratio was 1.75:1.", "1.75"),
        ("finqa", "what was the ratio?", "The ratio is 1.75 to 1.", "1.75"),
        ("finqa", "what was the return?", "The return was 12% for the S&P 500.", "12%"),
        ("finqa", "what was the return?", "The return was 12% over 5 years.", "12%"),
        ("finqa", "what was the ratio?", "It is 30% / 20% = 1.5", "1.5"),
        ("finqa", "was it greater than what it was?", "540 > 480, so yes, it was.", "yes"),
        ("finqa", "what was the change in revenue?", "Revenue plunged 40%.", "-40%"),
    ],
)
def test_the_number_that_fits_the_question_is_the_answer(kind, question, reply, answer):
    assert extract(reply, Problem("p", question, AnswerKind(kind))) == answer

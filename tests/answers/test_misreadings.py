"""Model-written replies of the kinds that scorers are known to misgrade, and their near misses."""

import json

import pytest

from graphmind_jax.answers import extract, is_correct, metrics, visible_text
from graphmind_jax.core.problem import AnswerKind, Example, Problem

QUESTION = "Ann packs 6 trays of 4 buns. How many buns is that?"
CHOICES = {"choice": ("10", "20", "30", "40"), "label": ("Yes", "No")}


def problem(kind):
    return Problem("p", QUESTION, AnswerKind(kind), choices=CHOICES.get(kind, ()))


def cases(*rows):
    """Makes a test of rows: the kind, a reply, and the answer that it gives."""

    @pytest.mark.parametrize(("kind", "reply", "answer"), rows)
    def test(kind, reply, answer):
        assert extract(reply, problem(kind)) == answer

    return test


def verdicts(*rows):
    """Makes a test of rows: a reply, a gold in LaTeX, and whether the reply is right."""

    @pytest.mark.parametrize(("reply", "gold", "correct"), rows)
    def test(reply, gold, correct):
        example = Example(problem("latex"), gold)
        assert is_correct(extract(reply, example.problem), example) is correct

    return test


@pytest.mark.parametrize("name", ["answers_failing", "answers_finance_law"])
def test_the_shared_cases(shared, name):
    lines = (shared / "cases" / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()
    for case in map(json.loads, lines):
        kind = AnswerKind(case["kind"].replace("math", "latex"))
        posed = Problem("p", case.get("question", "q"), kind, (), tuple(case.get("choices", ())))
        gold = tuple(case["gold"]) if isinstance(case["gold"], list) else case["gold"]
        answer = extract(case["reply"], posed)
        assert is_correct(answer, Example(posed, gold)) is case["correct"], case


test_an_invented_problem_is_not_read = cases(
    ("number", "#### 24\n\nA cab has 5 seats. How many have 2 cabs? 2 * 5 = 10. #### 10", "24"),
    (
        "number",
        "The answer is 24.\n\nQ: Bo has 9 hats and sells 2. Left?\nA: The answer is 7.",
        "24",
    ),
    ("number", "\\boxed{24}\n\n**Problem 2:** Find 7 + 8.\n\\boxed{15}", "24"),
    ("number", "The answer is 24. Question: What is 2 + 9? The answer is 11.", "24"),
    ("number", "That is 24 buns.\n\nQuestion: A cab has 5 seats. And 2 cabs?\nAnswer: 10", "24"),
    ("number", "#### 24\nHuman: thanks, now do 3 + 5\nAssistant: #### 8", "24"),
    ("number", "#### 24\n\nA cab has 5 seats. How many seats have 2 cabs?\n#### 10", "24"),
    ("number", "#### 24\n\n[Question]\nA cab has 5 seats. How many have 2?\n#### 10", "24"),
    ("number", "#### 24\n\nQuestion: A cab has 5 seats, and a bus has", "24"),
    ("number", f"Question: {QUESTION}\nAnswer: 24\n\nQuestion: What is 7 + 8?\nAnswer: 15", "24"),
    ("choice", "B\n\nQuestion: Which flies?\nA. cod\nB. elk\nC. owl\nAnswer: C", "B"),
    ("label", "Answer: Yes\n\nQ: Bo repeats a rumour. Is it hearsay?\nAnswer: No", "Yes"),
    ("latex", "So $\\boxed{x+1}$.\n\nProblem:\nSimplify $2y-y$.\nSolution: $\\boxed{y}$", "x+1"),
    ("number", "#### 24\n\nProblem: Bo has 9 hats, and sells 2.\nSolution: 7\n#### 7", "24"),
    ("text", "Quito\n\nQuestion: What is the capital of Peru?\nAnswer: Lima", "Quito"),
    ("choice", "Answer: B\n\nWhich flies?\nA. cod\nB. elk\nC. owl\nAnswer: C", "B"),
    # Its own sub-questions, second thoughts and the prompt's examples are no new problem.
    ("number", "Q1: How many trays?\nAnswer: 6\nQ2: How many buns?\nAnswer: 24", "24"),
    ("number", "She has 6 trays.\n\nQuestion: how many buns?\n\n6 * 4 = 24", "24"),
    ("number", "The answer is 10.\nProblem: I added. The answer is 24.", "24"),
    ("number", f"Q: 1 + 2?\nAnswer: 3\nQ: 5 + 2?\nAnswer: 7\nQ: {QUESTION}\nAnswer: 24", "24"),
)

test_neighbouring_boxes_are_one_answer = verdicts(
    ("\\boxed{1}, \\boxed{4}, and \\boxed{9}", "1, 4, 9", True),
    ("\\(x_1 = \\boxed{5}\\) or \\(x_2 = \\boxed{-1}\\)", "-1, 5", True),
    ("\\[\\boxed{2} \\quad \\text{and} \\quad \\boxed{7}\\]", "2,7", True),
    ("The zeros are:\n$$\\boxed{2}$$\n$$\\boxed{7}$$", "2,7", True),
    ("One root is \\boxed{2} and the other is \\boxed{7}.", "2,7", True),
    ("Either \\boxed{2} or \\boxed{7}.", "7", False),
    ("\\boxed{2}, \\boxed{7}", "7", False),
    ("\\boxed{1} and \\boxed{200}", "1200", False),
    ("\\boxed{0.25}, or \\boxed{\\frac14}", "\\frac{1}{4}", True),
    ("\\boxed{7}\n\n\\boxed{7}", "7", True),
    ("We get \\boxed{2}, and so the area is \\boxed{7}.", "7", True),
    ("I had \\boxed{2}. Redone, it is \\boxed{7}.", "7", True),
    ("$\\boxed{2+5} = \\boxed{7}$", "7", True),
)
test_boxes_of_other_kinds = cases(
    ("number", "It is \\boxed{3} or \\boxed{8}.", None),
    ("number", "The side is \\boxed{3} and the area is \\boxed{9}.", "9"),
    ("list", "They are \\boxed{3} and \\boxed{8}.", "3, 8"),
    ("choice", "\\boxed{A} or \\boxed{D}", None),
)

test_tiny_values_differ = verdicts(
    ("\\boxed{\\frac{1}{50!}}", "\\frac{1}{51!}", False),
    ("\\boxed{10^{-30}}", "0", False),
    ("\\boxed{3 \\times 10^{-9}}", "0.000000004", False),
    ("\\boxed{3.5 \\cdot 10^{-9}}", "3.6 \\cdot 10^{-9}", False),
    ("\\boxed{0.000001}", "\\frac{1}{1500000}", False),
    ("\\boxed{(1, 5^{-40})}", "(1, 5^{-41})", False),
    ("\\boxed{x = \\frac{\\pi}{7^{30}}}", "\\frac{\\pi}{7^{31}}", False),
    ("\\boxed{0.0000003}", "3 \\times 10^{-7}", True),
    ("\\boxed{.00003}", "3", False),
    ("\\boxed{.00003}", "0.00003", True),
    ("\\boxed{4^{-40}}", "\\frac{1}{2^{80}}", True),
    ("\\boxed{1.414214}", "\\sqrt{2}", True),
)

test_times_of_day = verdicts(
    ("\\boxed{12:00 \\text{ noon}}", "12:00 \\text{ midnight}", False),
    ("\\boxed{\\text{noon}}", "12:00 \\text{ p.m.}", True),
    ("\\boxed{\\text{7:15 am}}", "7:15\\text{ p.m.}", False),
    ("\\boxed{9 \\text{ a.m.}}", "9 \\text{ p.m.}", False),
    ("\\boxed{2:10}", "4:20", False),
    ("\\boxed{12:00\\,\\mathrm{AM}}", "12:00 \\text{ PM}", False),
    ("\\boxed{07\\!:\\!15 \\text{ PM}}", "\\text{7:15 p.m.}", True),
    ("\\boxed{19:15}", "7:15\\text{ p.m.}", True),
    ("\\boxed{7:15}", "7:15\\text{ p.m.}", True),
    ("The answer is 7:15 p.m.", "7:15\\text{ p.m.}", True),
    ("So she lands at 7:15 pm.", "7:15\\text{ p.m.}", True),
)

test_an_equation_is_read_whole = verdicts(
    ("So the plane is \\(x - y + 3z = 4\\).", "x-y+3z=4", True),
    ("We are left with $xy = 6$.", "xy=6", True),
    ("The ellipse is $\\frac{x^2}{4}+y^2=1$.", "\\frac{x^2}{4}+y^2=1", True),
    ("The tangent is 3x + y = 7.", "3x+y=7", True),
    ("The line is $x+y=0$.", "x-2y=0", False),
    ("The asymptote is $x=2$.", "y=2", False),
    ("The line is $y=2x+1$.", "y = 2x + 1", True),
    ("Therefore $x+y=12$.", "12", True),
    ("Therefore $3a-b=0$.", "3a-b=0", True),
    ("Therefore $f(3) = 4 + 8 = 12$.", "12", True),
)

test_mixed_numbers = verdicts(
    ("The answer is -2 1/3.", "-\\frac{7}{3}", True),
    ("\\boxed{4\\ 3/8}", "4.375", True),
    ("\\boxed{5 1/2 \\text{ cups}}", "\\frac{11}{2}", True),
    ("The answer is 1¾.", "\\frac74", True),
    ("The answer is 2 and 1/2.", "\\frac52", True),
    ("\\boxed{x = 3 1/3}", "\\frac{10}{3}", True),
    ("\\boxed{2 1/3}", "7", False),
    ("\\boxed{21/4}", "2 1/4", False),
)

test_a_base_may_be_left_out_but_not_changed = verdicts(
    ("The answer is 1302₅.", "1302_5", True),
    ("In binary it is \\boxed{1011}.", "1011_{2}", True),
    ("\\boxed{2A}", "2A_{16}", True),
    ("\\boxed{431 \\text{ (base 6)}}", "431_6", True),
    ("\\boxed{(431)_{\\text{six}}}", "431_6", True),
    ("\\boxed{431_{10}}", "431", True),
    ("\\boxed{431_7}", "431_6", False),
    ("\\boxed{431_7}", "431", False),
    ("\\boxed{-431}", "431_6", False),
)

test_a_last_answer_that_is_cut_off_leaves_none = cases(
    ("number", "\\boxed{10}. On checking, it is \\boxed{2", None),
    ("number", "The answer is 10. That was a mistake: $\\boxed", None),
    ("number", "The answer is 10. No, that is wrong. The answer is", None),
    ("latex", "\\boxed{3}, or rather \\fbox{\\sqrt{3}", None),
    ("choice", "Answer: B. Hmm, make that \\boxed{\\text{C", None),
    ("number", "The answer is 10. The answer is 10. The answer is", "10"),
    ("number", "\\boxed{10}, in a \\boxed{} as asked.", "10"),
)

test_a_formula_is_no_letter = cases(
    ("choice", "The answer is D, by $\\boxed{C = 2\\pi r}$.", "D"),
    ("choice", "Answer: B\n\\[\\boxed{A^2 + 1}\\]", "B"),
    ("choice", "Answer: B\nWe used \\boxed{x = 30}.", "B"),
    ("choice", "So (C) holds, as \\boxed{A \\subseteq B}.", "C"),
    ("choice", "Answer: C, from \\boxed{A(t) - B}", "C"),
    ("choice", "\\boxed{B = 20}", "B"),
    ("choice", "Answer: B. No: \\boxed{C}", "C"),
    ("choice", "\\boxed{30}", "C"),
)


@pytest.mark.parametrize(
    "box",
    [
        *(r"\;C\;", r"~C~", r"\quad C", r"\textbf{\text{(C)}}", r"{\bf C}", r"{C}", r"\mathsf{C}"),
        *(r"\left( C \right)", r"\displaystyle C", r"\textbf{(C)}\ 30", r"\color{red}{C}", "$C$"),
        *(r"\text{ C }", r"\boxed{C}", r"\!C\!", r"\mathbb{C}", r"\text{Option }\mathbf{C}"),
    ],
)
def test_a_letter_in_latex(box):
    assert extract(f"(A) is too small, so $\\boxed{{{box}}}$", problem("choice")) == "C"


test_a_letter_in_rarer_latex = cases(
    *(
        ("choice", f"\\boxed{{{box}}}", "B")
        for box in (r"\emph{B}", r"\hbox{B}", r"\color{red}B", r"\thinspace B", r"\mathbf B")
    )
)

test_two_letters_are_no_answer = cases(
    ("choice", "The answer is either A or D.", None),
    ("choice", "The answer is **B** or **C**.", None),
    ("choice", "Answer: \\(B\\) or possibly \\(C\\)", None),
    ("choice", "Answer: B. 20 or C. 30", None),
    ("choice", "The answer is (A) 10 and (D) 40.", None),
    ("choice", "The answer is B (or maybe C).", None),
    ("choice", "The answer is (b) or (c).", None),
    ("choice", "The answer is B/C.", None),
    ("choice", "Answer: [B] or [C]", None),
    ("choice", "The answer is (B), but it could be (C).", None),
    ("choice", "\\boxed{A, C}", None),
    ("choice", "Option (A) is close. It must be option B or option C.", None),
    ("choice", "(B) or (C)", None),
    ("choice", "The answer is (B), and (A) is wrong.", "B"),
    ("choice", "The answer is (B) 20, and (D) is twice that.", "B"),
    ("choice", "The answer is B, not A or C.", "B"),
    ("choice", "The answer is (D) both A and B.", "D"),
    ("choice", "So (C) fits. It cannot be (A) or (B).", "C"),
)


@pytest.mark.parametrize(
    "reply",
    [
        "analysisThe answer is 3?assistantfinalIt is 8.",
        "The answer is 3?assistantfinal It is 8.",
        "<|channel|>analysis<|message|>3<|end|><|start|>assistant<|channel|>final<|message|>"
        "It is 8.<|return|>",
        "[THINK]3[/THINK]It is 8.</s>",
        "◁think▷3◁/think▷It is 8.",
        "<seed:think>3</seed:think>It is 8.",
        "<|begin_of_thought|>3<|end_of_thought|><|begin_of_solution|>It is 8.<|end_of_solution|>",
        "<|START_THINKING|>3<|END_THINKING|><|START_RESPONSE|>It is 8.<|END_RESPONSE|>",
        "<|im_start|>assistant\nIt is 8.<|im_end|>\n<|im_start|>user\nAnd 3?",
        "<|start_header_id|>assistant<|end_header_id|>\n\nIt is 8.<|eot_id|>",
        "It is 8.<end_of_turn><eos>",
        "Thinking...\nThe answer is 3.\n...done thinking.\n\nIt is 8.",
        "<|think|>3<|/think|>It is 8.",
        "<mm:think>3</mm:think>It is 8.[e~[",
        "<analysis>3</analysis>It is 8.<extra_id_1>User",
        "The answer is 3.\n[BEGIN FINAL RESPONSE]\nIt is 8.\n[END FINAL RESPONSE]",
        "It is 8.[|endofturn|]",
        "It is 8.<|im_end|",
        "It is 8.<｜end▁of▁sentence｜>",
        "It is 8.<|endoftext|>Chapter 3",
    ],
)
def test_thinking_and_control_tokens_are_hidden(reply):
    assert visible_text(reply) == "It is 8."


test_control_tokens = cases(
    ("number", "<|begin_of_box|>24<|end_of_box|>, from 6 trays", "24"),
    ("latex", "It is <|begin_of_box|>\\frac{1}{2}<|end_of_box|>.", "\\frac{1}{2}"),
    ("text", "The answer is <|begin_of_box|>Lima<|end_of_box|>.", "Lima"),
    ("number", "analysisThe answer is 3, or is it", None),
    ("number", "[THINK]The answer is 3.", None),
    ("number", "[Reasoning] 1 + 2 = 3.", "3"),
    ("number", "analysis shows that it is 3.", "3"),
)

test_a_stated_answer_is_never_replaced_by_the_working = cases(
    ("number", "Try 7: it fails. The answer is no solution.", None),
    ("number", "The answer is 7. No: the answer is undefined.", None),
    ("number", "Answer: there are infinitely many, such as 7.", None),
    ("number", "Each of 7 and 14 works. \\boxed{\\text{any multiple}}", None),
    ("number", '{"work": "3 + 4 = 7", "answer": null}', None),
    ("number", "They tie at 7. The answer is never.", None),
    ("latex", "At $x=2$ it jumps. The answer is does not exist.", None),
    ("choice", "(A) is odd, and so is (B). The answer is neither.", None),
    ("choice", "Option C comes close. The answer is not listed.", None),
    ("choice", "Option C comes close. The answer is 35.", None),
    ("choice", "Option C comes close. The answer is all of the above.", None),
    ("choice", "Both (B) and (C) are correct.", None),
    ("choice", "Option C comes close. None of the options is right.", None),
    ("number", "It holds for 7. The answer is any odd number.", None),
    ("label", "Some say yes. The answer is maybe.", None),
    ("date", "It began on 01/05/2015. The answer is next spring.", None),
    ("number", "3 + 4 = 7. The answer is correct.", "7"),
    ("number", "3 + 4 = 7. The answer is in dollars.", "7"),
    ("number", "Answer: None of them rot, leaving 7.", "7"),
)

test_working_that_breaks_off_gives_no_answer = cases(
    *(
        ("number", f"She has 6 trays{ending}", None)
        for ending in (
            *(" and", ", so we", ":", ",", ", so 6 x", ", so 6 \\times", ", so 6 * 4 =", " = $"),
            *(" for", " with", ", which she shares among", ". Wait", " and the rest is (4"),
            *(
                ", so 6 * 4",
                ", and each tray holds",
                " (",
                ", so 6 -",
                ". Next we multiply",
                ". That leaves her with",
            ),
        )
    ),
    ("number", "Answer: She has 6 trays, and each of the", None),
    ("number", "The answer is 6 +", None),
    ("latex", "We have $x = 3$, so the area is $\\frac{", None),
    ("choice", "Option (A) gives 10, and option (B) gives", None),
    ("label", "No, because the witness is", "No"),
    ("number", "The answer is 24. To check it, we", "24"),
    ("number", "She has 6 trays. So she has 24 buns", "24"),
    ("number", "She has *24*", "24"),
    ("number", "She has 24. Hope this helps", "24"),
    ("number", "It comes to 24 $", "24"),
    ("latex", "So we get $ x = 3 $", "3"),
)


@pytest.mark.parametrize(
    ("box", "gold", "equal"),
    [
        ("east", "\\text{east}", False),
        ("58500", "58,500", False),
        ("C", "\\text{(C)}", False),
        ("12\\pi", "12\\pi\\text{ cm}", True),
        ("15", "15\\mbox{ cm}^2", False),
        ("10080", "10,\\!080", False),
        ("10,080", "10,\\!080", True),
        ("5.", "5", False),
        ("x = 5", "5", True),
        (" x = 5 ", "5", False),
        ("abc=5", "5", False),
        ("\\tfrac1{72}", "\\frac{1}{72}", True),
        ("\\frac{72}1", "\\frac{72}{1}", False),
        ("\\sqrt3", "\\sqrt{3}", True),
        ("x^2", "x^{2}", False),
        ("25%", "25\\%", False),
        (".5", "1/2", True),
        ("-3/4", "-\\frac{3}{4}", False),
        ("1 1/2", "\\frac{11}{2}", True),
        ("\\left(90^\\circ, \\$5\\%\\right)", "(90,5)", True),
        ("1\\text{ h }5\\text{ min}", "1\\text{ h }5\\text{ min}", True),
        ("1\\text{ h }5\\text{ min}", "1", False),
        ("2} and \\boxed{7", "7", True),
        ("2} and \\boxed{7", "2, 7", False),
    ],
)
def test_exact_match_is_the_publishers_rule_on_the_last_box(box, gold, equal):
    example = Example(problem("latex"), gold)
    answer = extract(f"So it is $\\boxed{{{box}}}$.", example.problem)
    assert metrics("math", [(example, answer)])["exact_match"] == equal


test_unmarked_endings = cases(
    ("latex", "Each multiple of $8$ fits. So there are infinitely many.", None),
    ("number", "With 6 it fails. So there is no solution.", None),
    ("choice", "(C) gives 12, which is off. Therefore none of the options is correct.", None),
    ("number", "She has 9 apples and then she", None),
    ("number", "It is 6 * 4. So there are 24.", "24"),
    ("number", "The answer is 14.Human: What is 3+9?\nAssistant: The answer is 12.", "14"),
    ("choice", "B\n\nWhich is a cell?\nA. x\nB. y\nC. z\nD. w\nAnswer: D", "B"),
    ("choice", "The answer is (C). We have \\boxed{A, B \\in S}", "C"),
)

test_an_unmarked_answer_stands_before_its_reason = cases(
    ("number", "The greatest such number is 2, since 2 is the GCD of 4 and 6.", "2"),
    ("number", "He needs 3 more because he has 7 of the 10.", "3"),
    ("number", "That makes 24 (since each of 4 boxes holds 6).", "24"),
    ("number", "She can fill 5, as each bag takes 1,200 grams.", "5"),
    ("number", "Since each of 4 boxes holds 6, there are 24.", "24"),
    ("number", "After 2 days, since he earns 5 a day, he has 10.", "10"),
    ("number", "In the 3 years since the move he saved 400.", "400"),
    ("number", "We multiply by 4, since that gives 6 * 4 = 24.", "24"),
    ("number", "He can't buy 5 because he can pay for only 4.", "4"),
)

test_a_word_that_changes_a_number_is_never_dropped = cases(
    ("number", "The answer is 3 lakh.", "300000"),
    ("number", "The answer is 2 crore rupees.", "20000000"),
    ("number", "The answer is 5 below zero.", "-5"),
    ("number", "The answer is 5°C below zero.", "-5"),
    ("number", "The answer is 5 below the limit.", "5"),
)

"""Model-written numbers in many spellings and languages, and their near misses."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphmind_jax.answers import extract, is_correct
from graphmind_jax.core.problem import AnswerKind, Example, Problem


def read(reply, kind="number", question="How much is it?", choices=()):
    return extract(reply, Problem("p", question, AnswerKind(kind), choices=choices))


SPELLINGS = {
    "-17": (
        *("- 17", "− 17", "– 17", "—17", "— 17", "―17", "‐17", "‑17", "‒17", "﹣17", "－１７"),
        *(
            "-\u200917",
            "-\xa017",
            r"-\,17",
            r"-\;17",
            r"-\ 17",
            r"-\!17",
            "-~17",
            "{-}17",
            "$- 17$",
        ),
        *(r"\text{-}17", "- $17", "$ -17", r"-\$17", "**- 17**", "minus 17", "negative $17"),
        *("negative seventeen", "minus seventeen", "Negative Seventeen", "$(17)", "($17)"),
    ),
    "-0.75": ("- 3/4", r"- \frac{3}{4}", "-(3/4)", "−¾", "-0,75", "negative zero point seven five"),
    "-243": ("negative two hundred and forty-three", "minus two hundred forty three"),
    "-2.5": ("negative two and a half", "minus two point five"),
    "64000": (
        *("64k", "64K", "64 k", "$64 K", "€64k", "64 thousand", "$64 grand", "0.064M", "64 000"),
        *("64'000", "64’000", "64\u202f000", "64\xa0000", r"64\,000", r"64\ 000", "64~000"),
        *("64_000", "６４，０００", "٦٤٬٠٠٠", "6.4万", "sixty-four thousand", "6.4 × 10⁴"),
    ),
    "2700000": (
        *("2.7M", "$2.7m", "$2.7 M", "£2.7mn", "2.7 mn", "$2.7MM", "$2.7 mil", "2.7 millions"),
        *("USD 2.7m", "2.7m dollars", "2,7 Millionen", "2.700.000", "27,00,000", "2 700 000"),
        *("2'700'000", "27 lakhs", r"\$2.7\text{M}", "two point seven million", "2.7-million"),
    ),
    "4000000000": ("4bn", "4 bn", "$4B", "$4 b", "4B", "4 bln", "0.004 tn", "$0.004T"),
    "1234.56": ("1.234,56", "1 234,56", "1'234.56", "1 234.56", "1234,56", "1{.}234{,}56"),
    "12345678": ("1,23,45,678", "12.345.678"),
    "8.4": ("8,4", "8,40", "8{,}4", "8,4 €", "８．４", "٨٫٤", "۸.۴", "८.४", "8,4 kg"),
    "0.125": ("0,125", "0.125"),
    "3.1416": ("3,1416",),
    "1250": ("1,250",),
    "1.25": ("1.250",),
    "57": ("５７", "٥٧", "۵۷", "५७", "৫৭", "๕๗", "౫౭", "௫௭", "၅၇", "𝟓𝟕", "５７。", "৫৭।"),
    "105": ("a hundred and five",),
    "36": ("three dozen", "3 dozen"),
}


@pytest.mark.parametrize("value", SPELLINGS)
@pytest.mark.parametrize("frame", ["The answer is {}.", "#### {}", "So \\boxed{{{}}} in 2 steps."])
def test_every_spelling_of_a_value(value, frame):
    found = {each: read(frame.format(each)) for each in SPELLINGS[value]}
    assert found == dict.fromkeys(found, value)


@pytest.mark.parametrize(
    ("written", "value"),
    [
        *(("－１７", "-17"), ("—17", "-17"), ("- 17", "-17"), ("negative seventeen", "-17")),
        *(("64'000", "64000"), ("64 000", "64000"), ("2.700.000", "2700000"), ("५७", "57")),
    ],
)
def test_all_kinds_share_the_grammar(written, value):
    reply = f"The answer is {written}."
    assert read(reply, "finqa") == value
    assert read(reply, "choice", choices=("17", value, "64")) == "B"
    assert is_correct(read(reply, "latex"), Example(Problem("p", "q", AnswerKind.LATEX), value))
    if "seventeen" not in written:
        assert read(f"The answer is {written} and 2.", "list") == f"{value}, 2"


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("So it ends at x = - 8", "-8"),
        ("The low is − 8 degrees.", "-8"),
        ("Taking 9 from 4 leaves negative five.", "-5"),
        ("The answer is $41,906,848 or $41.91 million.", "41906848"),
        ("Minus five", "-5"),
        ("The answer is five below zero.", "-5"),
        ("Sie zahlt 12,75 Euro.", "12.75"),
        ("She earns $45k a year.", "45000"),
        ("It is $\\boxed{1.5}$ million.", "1500000"),
        ("মোট ৩ + ৪ = ৭টি।", "7"),
        # A dash that is no sign.
        ("Answer:\n- 12", "12"),
        ("**Final Answer:**\n\n- 12 apples", "12"),
        ("Total - 12", "12"),
        ("She keeps the rest—12 apples.", "12"),
        ("The answer is 45 — 9 in each box.", "45"),
        ("The answer is 20 - 8 = 12.", "12"),
        # A letter that is no scale.
        ("The answer is 5 m.", "5"),
        ("The answer is 5m.", "5"),
        ("The answer is $5 m$.", "5"),
        ("The answer is $12\\text{ m}^2$.", "12"),
        ("The answer is 24 m².", "24"),
        ("The answer is 300 K.", "300"),
        ("The answer is 8 km.", "8"),
        ("The answer is 8 mm.", "8"),
        ("The answer is $8 t-shirts.", "8"),
        ("The answer is 8 MB.", "8"),
        ("The answer is 8 laces.", "8"),
        # A bracket that is no sign, and a space or comma that joins nothing.
        ("The answer is (42).", "42"),
        ("She buys the cheaper one ($42).", "42"),
        ("The answer is $(42)$.", "42"),
        ("The answer is 3, 5 being too many.", "3"),
        ("答案是3，5太多了。", "3"),
        ("She sold 2 100,000 times", "100000"),
        # No convention reads these, so no part of them is the answer.
        ("The answer is 1,2,3.", None),
        ("The answer is 12,34,5.", None),
        ("The answer is 1.2.3.", None),
        ("The answer is 1234,567.", None),
        ("First 7, and so 1,2,3", None),
        ("The answer is 10².", None),
        ("The answer is (2,8).", None),
        ("The answer is 52 to 60.", None),
        ("The house costs $76,00", None),
        ("The answer is 3,5 or 4,5.", None),
        ("The answer is $4k or $4M.", None),
        ("The answer is negative two thirds.", None),
        ("The answer is three and four.", None),
    ],
)
def test_in_context(reply, answer):
    assert read(reply) == answer


@pytest.mark.parametrize(
    ("said", "answer"),
    [
        ("3,5", "3, 5"),
        ("5,15,20", "5, 15, 20"),
        ("3,5; 4,25", "3.5, 4.25"),
        ("100 200 300", "100, 200, 300"),
        ("1 200 and 3k", "1200, 3000"),
        ("\n- 5\n- 6", "5, 6"),
    ],
)
def test_in_a_list_a_comma_parts_values(said, answer):
    assert read(f"The answer is {said}", "list") == answer


@pytest.mark.parametrize(
    ("answer", "gold", "correct"),
    [("3k", "3000", False), ("3 million", "3", False), ("3,5", "3.5", True), ("5,3", "3,5", True)],
)
def test_latex_keeps_its_variables_and_lists(answer, gold, correct):
    assert is_correct(answer, Example(Problem("p", "q", AnswerKind.LATEX), gold)) is correct


@pytest.mark.parametrize(
    ("question", "said", "answer"),
    [
        ("How many thousand fans came?", "45k", "45"),
        ("What is the cost, in millions?", "$1.5bn", "1500"),
        ("What is the cost, in millions?", "$2,500,000", "2.5"),
        ("How many dollars does she earn?", "2.5 M", "2500000"),
        ("How many dozen eggs is that?", "7 dozen", "7"),
        ("He deals in million-dollar homes. What does he earn?", "$2 million", "2000000"),
    ],
)
def test_the_question_names_the_unit(question, said, answer):
    assert read(f"The answer is {said}.", question=question) == answer


@given(
    st.integers(-(10**12), 10**12),
    st.integers(1, 99),
    st.sampled_from([",.", ".,", " ,", " .", "'.", "\u202f,"]),
    st.sampled_from("0０٠۰०০๐"),
)
def test_any_amount_in_any_convention_and_script(whole, cents, marks, zero):
    english = f"{whole:,}.{cents:02}"
    digits = "".join(chr(ord(zero) + n) for n in range(10))
    written = english.translate(str.maketrans(",.0123456789", marks + digits))
    assert read(f"The answer is {written}.") == english.replace(",", "").rstrip("0")


LANGUAGES = [
    ("Die Antwort lautet {}.", "Frage:", "Antwort:"),
    ("**Antwort:** {}.", "**Aufgabe 2:**", "Schritt-für-Schritt-Antwort:"),
    ("La respuesta final es {}.", "Pregunta:", "Respuesta paso a paso:"),
    ("La réponse est de {} euros.", "Question :", "Réponse :"),
    ("La risposta è {}.", "Domanda:", "Risposta:"),
    ("A resposta é {}.", "Pergunta:", "Resposta:"),
    ("Het antwoord is {}.", "Vraag:", "Antwoord:"),
    ("Ответ — {}.", "Задача:", "Пошаговое решение:"),
    ("Ответ: {}.", "Вопрос:", "Ответ:"),
    ("Cevap {}.", "Soru:", "Cevap:"),
    ("Jawabannya adalah {}.", "Pertanyaan:", "Jawaban:"),
    ("Đáp án là {}.", "Câu hỏi:", "Đáp án:"),
    ("Jibu ni {}.", "Swali:", "Jibu:"),
    ("所以答案是{}。", "问题：", "逐步解答："),
    ("答えは{}です。", "問題：", "答え："),
    ("정답은 {}입니다.", "질문:", "답:"),
    ("คำตอบคือ {}\n", "โจทย์:", "คำตอบ:"),
    ("उत्तर {} है।", "प्रश्न:", "उत्तर:"),
    ("উত্তর হল {}।", "প্রশ্ন:", "উত্তর:"),
    ("సమాధానం {}.", "ప్రశ్న:", "సమాధానం:"),
    ("الإجابة هي {}.", "سؤال:", "الإجابة:"),
]


@pytest.mark.parametrize(("says", "asks", "solves"), LANGUAGES)
def test_another_language_marks_its_answer_and_runs_on(says, asks, solves):
    answer = "4 * 4 = 16. " + says.format(16)
    assert read(f"{answer} 16 + 5 = 21.") == "16"
    assert read(f"{answer}\n\n{asks} 7, 9?\n{solves} 7 * 9 = 63. {says.format(63)}") == "16"
    assert read(f"{answer}\n\n{asks} 7, 9.\n{solves} 7 * 9 = 63. {says.format(63)}") == "16"
    assert read(f"{asks} 4, 4?\n{solves} {answer}", question="4, 4?") == "16"


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("Die Antwort ist 70.000.", "70000"),
        ("Die Antwort ist 0.125.", "0.125"),
        ("答：她有18个。验证：18+4=22", "18"),
        ("La respuesta es 5.\nP: ¿7 por 6?\nR: La respuesta es 42.", "5"),
        ("Die Antwort ist 5 oder 6.", None),
        ("Die Antwort ist 5. Nein, die Antwort ist 6. Probe: 6 + 1 = 7.", "6"),
        ("Antwort: Sie hat 3 Kisten. Das sind 3 * 4 = 12.", "12"),
        ("La respuesta está en la suma: 3 + 4 = 7. Luego 7 * 2 = 14.", "14"),
    ],
)
def test_a_foreign_statement(reply, answer):
    assert read(reply) == answer


def test_an_option_is_found_whatever_its_dash():
    assert read("The answer is (p − q)/2", "choice", choices=("p + q", "(p – q)/2")) == "B"

"""Users' files: every ordinary way to save one reads alike, and every doubt names its line."""

import csv
import io
import json
import unicodedata
from pathlib import Path

import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.data import decoding, formats

CLEAN = 'question,answer\n"Zoë has 5, and halves it?",2.5\nWhat is 3 - 1203?,-1200\n'
EXPECTED = [("Zoë has 5, and halves it?", "2.5"), ("What is 3 - 1203?", "-1200")]
RECORDS = [{"question": question, "answer": float(gold)} for question, gold in EXPECTED]
SAVED = {
    "clean.csv": CLEAN,
    "bom.csv": CLEAN.encode("utf-8-sig"),
    "utf16.csv": CLEAN.encode("utf-16"),
    "utf16_unmarked.csv": CLEAN.encode("utf-16-be"),
    "utf32.csv": CLEAN.encode("utf-32"),
    "windows.csv": CLEAN.replace("\n", "\r\n").encode("cp1252") + b"\x1a",
    "mac.csv": unicodedata.normalize("NFD", CLEAN).replace("\n", "\r"),
    "CASE.CSV": CLEAN.replace("question,answer", " Question , ANSWER:"),
    "blanks.csv": "\n" + CLEAN.replace("\n", "\n,\n \n"),
    "title.csv": "Question\nQuiz, week 3\n\n" + CLEAN,
    "trailing.csv": CLEAN.replace("\n", ",,\n"),
    "joined.csv": CLEAN.replace("2.5\n", "2.5\n\ufeffquestion,answer\n"),
    "fenced.csv": f"```csv\n{CLEAN}```\n",
    "de.csv": "sep=;\nquestion;answer\nZoë has 5, and halves it?;2,5\nWhat is 3 - 1203?;-1.200\n",
    "money.txt": "answer\tquestion\n$2.50\tZoë has 5, and halves it?\n(1,200)\tWhat is 3 - 1203?",
    "lines.jsonl": RECORDS,
    "lines.json": RECORDS,
    "array.jsonl": json.dumps(RECORDS, indent=2).encode("utf-16"),
    "wrapped.json": json.dumps({"name": "quiz", "data": RECORDS}),
    "keys.json": json.dumps(RECORDS).replace("question", "Question"),
}


@pytest.fixture
def golds(write, read):
    def golds(*answers, delimiter=",", **flags):
        rows = "".join(f'Why {n}?{delimiter}"{answer}"\n' for n, answer in enumerate(answers))
        path = write("a.csv", f"question{delimiter}answer\n{rows}")
        return [(each.problem.kind.value, each.gold) for each in read("custom", path, **flags)]

    return golds


@pytest.mark.parametrize("name", SAVED)
def test_every_way_to_save_a_file_reads_alike(write, read, name):
    examples = read("custom", write(name, SAVED[name]))
    assert [(each.problem.question, each.gold) for each in examples] == EXPECTED
    assert [each.problem.id for each in examples] == ["row-1", "row-2"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", "question,answer\n", "has no problems"),
        ("a.csv", "prompt,answer\nWhy?,1\n", "no header with a 'question'.*--question_column"),
        ("a.csv", "question,answer\nWhy?,1\nOne, two?,3\n", "line 3: 3 cells"),
        ("a.csv", "question,answer,solution\nWhy?,1,\nHow?,2,\nOne, two?,3,\n", "line 4: 4 cells"),
        ("a.csv", 'question,answer\n"Why?,1\nHow?,2\n', "line 2: a quoted cell is not closed"),
        ("a.tsv", 'question\tanswer\n"Why?\t1\nHow?\t2\n', "line 2: a quoted cell is not closed"),
        ("a.csv", 'question,answer\n"Two\nlines?",1\n,2\n', "line 4: the question is empty"),
        ("a.csv", "question,answer\nWhy?,1\nHow?,\n", "line 3: no answer"),
        ("a.csv", "question,answer\nWhy?,1\nHow?,#DIV/0!\n", "line 3: no answer"),
        ("a.csv", "question,answer\nWhy?,1\nHow?,n/a\n", "line 3: no answer"),
        ("a.csv", "question,answer\nWhy?,1\nTotal,1\n", "line 3: 'Total'"),
        ("a.csv", "question,answer,Answer\nWhy?,1,2\n", "line 2: 'answer' is given twice"),
        ("a.csv", "id,question\n7,Why?\n7.0,How?\n", "line 3: the id '7' is also that of line 2"),
        ("a.csv", "question;answer\nWhy?;1,234\n", "line 2.*1234 or 1.234.*--decimal"),
        ("a.csv", "question;answer\nWhy?;1.000\n", "line 2.*--decimal"),
        ("a.tsv", "question\tanswer\nWhy?\t1,000\n", "line 2.*--decimal"),
        ("a.csv", "question;answer\na;1,5\nb;1.5\nc;1,234\n", "line 4.*mixes comma and point"),
        ("a.csv", "question,answer\nWhy?,01/02/2024\n", "line 2.*--date_order"),
        ("a.csv", "question,answer\nWhat is 3/4?,4-Mar\n", "line 2.*without its full year"),
        ("a.csv", "question,answer\na,2024-03-01\nb,45353\nc,2024-03-03\n", "line 3.*for a date"),
        ("a.csv", "question,answer\nWhat day is next?,45382\n", "line 2.*number for a date"),
        ("a.csv", "question,answer\nWhen is it?,45353\n", "line 2.*number for a date"),
        ("a.csv", 'question,answer\na,"12,500"\nb,"2,3"\n', "line 3: the comma in .*'2,3'"),
        ("a.csv", 'question,answer\na,"12,500"\nb,"2,5 €"\n', "line 2.*12500 or 12.5"),
        ("a.csv", "question;answer\na;12,500\nb;2,3\nc;[1,2]\n", "line 3: the comma"),
        ("a.csv", "question;answer\na;(3,4)\n", "line 2: the comma"),
        ("a.tsv", "question\tanswer\na\t(1,200)\nb\t(3,4)\n", "line 2: the comma"),
        ("a.jsonl", '{"question": "a", "answer": "1,2; 3,4"}', "line 1: the comma"),
        ("a.tsv", 'question\tanswer\n"Hi\t2\nWho?\tAl\nIt is 5"\t5\n', "line 2: a quote joins 3"),
        ("a.csv", 'question,answer\n"Hi, Al?,2\nIt is 5",5\n', "line 2: a quote joins 2"),
        ("a.tsv", 'question\tanswer\nHi?\t"2\nHow long?\t5"\n', "line 2: a quote joins 2"),
        ("a.csv", 'question,choices,answer\nWhy?,"2|x|+1, 3|x|+1",B\n', "line 2.*split at '.' or"),
        (
            "a.csv",
            'question,choices,answer\nWhy?,"a|b, b|c",B\n',
            "line 2.*split at '.' or at ','",
        ),
        ("a.csv", 'question,choices,answer\nWhy?,"a|b, c, d",B\n', "line 2.*split at '.' or"),
        ("a.csv", 'question,answer\nWhere?,"(10,200)"\n', "line 2: the comma"),
        ("a.tsv", 'question\tanswer\n"Hi. Who?\tAl\nIt is 5"\t5\n', "line 2: a quote joins 2"),
        ("a.csv", 'question,answer\n"Who?,Al\nWhy?,7\nIt is 5",x\n', "line 2: a quote joins 3"),
        ("a.jsonl", '{"question": "a", "answer": NaN}', "line 1: 'answer' is NaN, not a finite"),
        ("a.jsonl", '{"question": "a", "answer": [1, -Infinity]}', "'answer' is -Infinity"),
        ("a.json", '{"a": {"question": "a"}, "a": {"question": "b"}}', "'a' is given twice"),
        ("a.json", '[{"question": "a", "choices": {"A": 1, "B": 2, "A": 3}}]', "each once"),
        ("a.csv", "question,choices,answer\nWhy?,red|blue,green\n", "line 2.*neither a choice"),
        ("a.csv", "question,choices,answer\nWhy?,red|blue,1\n", "line 2.*from 0 or 1"),
        ("a.csv", "question,choices,answer\nWhy?,B|A,A\n", "line 2.*letter and another's text"),
        ("a.csv", "question,choices,answer\nWhy?,red||blue,C\n", "line 2.*none empty"),
        ("a.csv", b"PK\x03\x04\x14\x00", "workbook"),
        (
            "a.jsonl",
            '{"question": "a"}\n{"question": "b"\n{"question": "c"}\n',
            "line 2: not valid",
        ),
        ("a.json", '[{"question": "a"},\n{"question": "b"}', "line 2.*never closed"),
        ("a.json", '[{"question": "a"},\n"b"]', "line 2: expected an object"),
        ("a.json", '[{"question": "a", "answer": 1, "answer": 2}]', "given twice"),
        ("a.json", '[{"question": {"text": "a"}}]', "must be text"),
        ("a.json", '[{"question": "\\ud83d"}]', "half of a Unicode character"),
        ("a.json", '[{"question": "a", "answer": 1e999999999}]', "over 100 digits"),
        pytest.param("a.json", '{"question": ' + "9" * 5000 + "}", "too long", id="digits"),
        pytest.param("a.json", "[" * 100_000, "nested more than 64", id="very deep"),
        pytest.param("a.json", '{"x": ' + "[" * 70 + "]" * 70 + "}", "nested more", id="deep"),
        pytest.param("a.csv", "question\n" + "x" * 1_000_001, "line 2.*over the limit", id="long"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_cause(write, read, name, content, message):
    with pytest.raises(GraphMindError, match=message):
        read("custom", write(name, content))


def test_size_limits(write, read, monkeypatch):
    monkeypatch.setattr(formats, "MAX_RECORDS", 1)
    with pytest.raises(GraphMindError, match="line 3: over the limit of 1 records"):
        read("custom", write("a.csv", CLEAN))
    monkeypatch.setattr(decoding, "MAX_FILE_BYTES", 10)
    with pytest.raises(GraphMindError, match=r"over the limit of \d+ MB"):
        read("custom", write("a.csv", CLEAN))


@pytest.mark.parametrize(
    ("answer", "kind", "gold"),
    [
        ("1,450,000", "number", "1450000"),
        ("1 234,5 €", "number", "1234.5"),
        ("1'234.50", "number", "1234.5"),
        ("12,34,567", "number", "1234567"),
        ("0,125", "number", "0.125"),
        ("−3", "number", "-3"),
        ("3-", "number", "-3"),
        ("1.2E+03", "number", "1200"),
        ("25%", "number", "25"),
        ("12 apples", "number", "12"),
        ("'007", "number", "7"),
        ("1 1/2", "number", "1.5"),
        ("2½", "number", "2.5"),
        ("1/3", "number", "1/3"),
        ("Add them.\n#### 1,200.5", "number", "1200.5"),
        ("\\boxed{7}", "number", "7"),
        ("5; 15", "list", ("5", "15")),
        ("[1,2,3]", "list", ("1", "2", "3")),
        ("2024-03-02 00:00:00", "date", "03/02/2024"),
        ("02.03.2024", "date", "03/02/2024"),
        ("Saturday, 2 March 2024", "date", "03/02/2024"),
        ("YES", "label", "Yes"),
        ("\\sqrt{2}", "latex", "\\sqrt{2}"),
        ("10²", "text", "10²"),
        ("3 pm", "text", "3 pm"),
        ("(3,4)", "text", "(3,4)"),
        ("5 km/h", "number", "5"),
        ("7 years old", "number", "7"),
        ("$5 each", "number", "5"),
        ("4 sheep", "number", "4"),
        ("2 x", "text", "2 x"),
        ("6 inverted", "text", "6 inverted"),
        ("not guilty", "text", "not guilty"),
    ],
)
def test_the_kind_and_value_of_an_answer(golds, answer, kind, gold):
    assert golds(answer) == [(kind, gold)]


def test_a_column_or_a_flag_settles_a_spelling(golds):
    assert golds("1,234", "2,5", delimiter=";")[0] == ("number", "1.234")
    assert golds("1,234", "2.5", delimiter=";")[0] == ("number", "1234")
    assert golds("1,234", decimal="comma") == [("number", "1.234")]
    assert golds("01/02/2024", "25/12/2024")[0] == ("date", "02/01/2024")
    assert golds("01/02/2024", date_order="mdy") == [("date", "01/02/2024")]


def test_a_flag_says_whether_a_comma_parts_numbers(golds):
    answers = ("12,500", "2,3", "(3,4)")
    parted = [("number", "12500"), ("list", ("2", "3")), ("text", "(3,4)")]
    assert golds(*answers, decimal="point") == parted
    assert [gold for _, gold in golds(*answers, decimal="comma")] == ["12.5", "2.3", "-3.4"]
    assert golds("12,500", "(3,4)") == parted[::2]
    assert golds("2,3", answer_kind="list") == [parted[1]]


@pytest.mark.parametrize(
    "answer",
    [
        *(
            "3 million",
            "5k",
            "$5 m",
            "$2.5 bn",
            "2 thirds",
            "1 half",
            "3 quarters",
            "7 tenths",
            "3 Lakh",
        ),
        *("2 crores", "2 dozens", "2 squared", "4 cubed", "5 below zero", "5 or more", "44 BC"),
        *("5°C below zero", "5 °F below", "Rs. 2 crores", "USD 2 billions", "EUR 3 m"),
    ],
)
def test_a_word_that_changes_a_number_is_never_dropped(golds, answer):
    with pytest.raises(GraphMindError, match=r"line 2: .* may change the value"):
        golds(answer)
    assert golds(answer, answer_kind="text") == [("text", answer)]


def test_the_question_shows_what_is_counted(write, read):
    rows = "How many quarters are left?,3 quarters\nHow much cattle is sold?,4 cattle\n"
    assert [e.gold for e in read("custom", write("a.csv", "question,answer\n" + rows))] == [
        "3",
        "4",
    ]


@pytest.mark.parametrize(
    "options",
    [
        ("P(A|B)", "P(A)", "P(B|A)"),
        ("x", "|x|", "2"),
        ("|x|", "|y|"),
        ("(1, 2)", "[0, 1)", "{a; b}"),
        ("1,200", "f(a,b)"),
        ('"Stop, now"', "a\\,b"),
    ],
)
def test_a_separator_inside_an_option_parts_nothing(write, read, options):
    for separator in (", ", "; "):
        row = {"question": "q", "choices": separator.join(options), "answer": "B"}
        assert read("custom", write("a.json", [row]))[0].problem.choices == options


@pytest.mark.parametrize(
    ("cell", "options"),
    [
        ("$|x|$, $x$", ("$|x|$", "$x$")),
        ("$5|$6|$7", ("$5", "$6", "$7")),
        ("5$|6$|7$", ("5$", "6$", "7$")),
        ("Rome, Italy|Lima, Peru", ("Rome, Italy", "Lima, Peru")),
    ],
)
def test_bars_beside_dollars_and_commas(write, read, cell, options):
    (example,) = read("custom", write("a.json", [{"question": "q", "choices": cell}]))
    assert example.problem.choices == options


def test_a_small_table_within_a_cell_is_one_row(write, read):
    (example,) = read("custom", write("a.csv", 'question,answer\n"x,y\n1,2\nSum?",3\n'))
    assert example.problem.question == "x,y\n1,2\nSum?"


def test_a_column_of_choices_keeps_to_one_separator(write, read):
    def first(*cells):
        rows = [{"question": "q", "choices": cell} for cell in cells]
        return read("custom", write("a.json", rows))[0].problem.choices

    assert first("a|b, c", "x, y") == ("a|b", "c")
    assert first("a|b, c", "x|y") == ("a", "b, c")
    assert first("Oslo, Norway|Rome, Italy") == ("Oslo, Norway", "Rome, Italy")


def test_nan_in_an_optional_field_is_an_empty_cell(write, read):
    (example,) = read("custom", write("a.jsonl", '{"question": "a", "answer": 1, "solution": NaN}'))
    assert (example.gold, example.solution) == ("1", "")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Janet’s “ducks”?", "cp1252"),
        ("Où est la bibliothèque? Léa a mangé 3 crêpes.", "cp1252"),
        ("Сколько яблок осталось у Маши?", "cp1251"),
        ("りんごは何個残っていますか?", "shift_jis"),
    ],
)
def test_a_legacy_encoding_is_detected_and_named(write, read, caplog, text, encoding):
    path = write("a.csv", f"question\n{text}\n".encode(encoding))
    assert read("custom", path)[0].problem.question == text
    assert "--encoding overrides" in caplog.text


def test_one_late_letter_makes_a_long_file_utf8(write):
    text = "How many?\n" * 30_000 + "Café?"
    assert decoding.read_text(Path(write("a.csv", text.encode()))) == text


def test_a_json_number_is_never_in_doubt(write, read):
    path = write(
        "a.jsonl", [{"question": "a", "answer": 1.234}, {"question": "b", "answer": "1.234"}]
    )
    assert [each.gold for each in read("custom", path, decimal="comma")] == ["1.234", "1234"]


def test_a_guess_is_reported(golds, caplog):
    assert golds("1,234", "5", "about 6")[0] == ("number", "1234")
    assert "line 2: read '1,234' as 1234" in caplog.text
    assert "line 4: 'about 6' is matched as text" in caplog.text


def test_labels_and_forced_kinds(golds):
    assert golds("GOOD", labels=("good", "bad")) == [("label", "good")]
    assert golds("b; a", "a", answer_kind="label_set")[0] == ("label_set", ("a", "b"))
    assert golds("007", answer_kind="text") == [("text", "007")]
    assert golds("12.5%", answer_kind="finqa") == [("finqa", "12.5%")]
    assert golds("yes", "unknown") == [("text", "Yes"), ("text", "unknown")]
    with pytest.raises(GraphMindError, match="line 2: 'fine' is none of good, bad"):
        golds("fine", labels=("good", "bad"))
    with pytest.raises(GraphMindError, match="line 2: the answer 'many' cannot be read as number"):
        golds("many", answer_kind="number")


@pytest.mark.parametrize(
    "cell",
    [
        "red|dark blue",
        "red; dark blue",
        "red, dark blue",
        "A) red\nB) dark blue",
        "(a) red (B) dark blue",
        '["red", "dark blue"]',
        "['red', 'dark blue']",
        "['red' 'dark blue']",
        {"B": "dark blue", "A": "red"},
    ],
)
@pytest.mark.parametrize("answer", ["b", "(B)", "Dark Blue", "B. dark blue", 2])
def test_choices_and_their_answers(write, read, cell, answer):
    (example,) = read(
        "custom", write("a.json", [{"question": "q", "choices": cell, "answer": answer}])
    )
    assert (example.problem.choices, example.gold) == (("red", "dark blue"), "B")


def test_flags_map_other_columns(write, read):
    path = write("a.csv", "No,Prompt,Facts,Rule,Opt A,Opt B,Key,Why\nx1,q,f,r,red,blue,0,since\n")
    flags = {"id_column": "no", "question_column": "prompt", "premises_column": "facts,rule"}
    flags |= {"choices_column": "opt_a,opt_b", "answer_column": "key", "solution_column": "why"}
    (example,) = read("custom", path, **flags)
    problem = example.problem
    assert (problem.id, problem.premises, problem.choices) == ("x1", ("f", "r"), ("red", "blue"))
    assert (example.gold, example.solution) == ("A", "since")
    with pytest.raises(GraphMindError, match=r"no 'gold' column.*--answer_column"):
        read("custom", path, question_column="prompt", answer_column="gold")


def test_questions_alone_need_no_quotes_and_have_no_gold(write, read):
    examples = read("custom", write("a.csv", 'question\nOne, two?\n"Hi", she said?\n'))
    assert [each.problem.question for each in examples] == ["One, two?", '"Hi", she said?']
    assert {each.gold for each in examples} == {None}


def test_an_unused_column_is_reported(write, read, caplog):
    read("custom", write("a.csv", "question,label\nWhy?,1\n"))
    assert "columns not shown to the model: label; no answers were found" in caplog.text


def test_a_named_encoding(write, read):
    path = write("a.csv", "question\nПочему?\n".encode("cp1251"))
    assert read("custom", path, encoding="cp1251")[0].problem.question == "Почему?"


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.text("ab ,;|\t\n\"'é?", max_size=12).map("Q{}?".format), min_size=1, max_size=4),
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le"]),
)
def test_what_a_csv_writer_saves_is_read_back(write, read, questions, delimiter, encoding):
    # Lines that each look like a row are refused, since two stray quotes look the same.
    assume(not any(delimiter in each.rpartition("\n")[0] for each in questions))
    file = io.StringIO()
    rows = [("question", "answer"), *((question, 1) for question in questions)]
    csv.writer(file, delimiter=delimiter).writerows(rows)
    examples = read("custom", write("a.csv", file.getvalue().encode(encoding)))
    assert [each.problem.question for each in examples] == questions

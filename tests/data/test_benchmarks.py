"""Each publisher's format, on model-written rows."""

import json

import pyarrow
import pyarrow.parquet
import pytest

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.data import DATASETS

PAGE = {
    "id": "ACME/2020/page_1.pdf-1",
    "pre_text": ["acme 2019s sales rose 5% ( 5 % ) .", "."],
    "post_text": ["costs fell ( see note 2 ) ."],
    "table": [["( in millions )", "2020", "2019"], ["profit", "$ 1.5", "-32 ( 32 )"]],
    "qa": {
        "question": "what was the change in profit?",
        "answer": "about 34",
        "exe_ans": 33.5,
        "program": "subtract(1.5, -32)",
        "gold_inds": {"table_1": "", "text_2": ""},
    },
}


def summary(example):
    problem = example.problem
    return problem.question, problem.kind.value, problem.choices, example.gold


@pytest.mark.parametrize(
    ("dataset", "record", "expected"),
    [
        ("gsm8k", {"question": "Q?", "answer": "So.\n#### 1,200"}, ("Q?", "number", (), "1200")),
        (
            "svamp",
            {"ID": "chal-1", "Body": "If Al has 2", "Question": "How many?", "Answer": 2.0},
            ("If Al has 2, how many?", "number", (), "2"),
        ),
        ("multiarith", {"sQuestion": " Q? ", "lSolutions": [4.0]}, ("Q?", "number", (), "4")),
        ("asdiv", {"question": "Q?", "answer": ["1", "2"]}, ("Q?", "list", (), ("1", "2"))),
        ("asdiv", {"question": "Q?", "answer": "-(1/3)"}, ("Q?", "number", (), "-1/3")),
        ("asdiv", {"question": "Q?", "answer": "5:45"}, ("Q?", "text", (), "5:45")),
        (
            "aqua",
            {"question": "Q?\n# Answer option: [..]", "options": ["A)A)5", "B)6"], "answer": "B"},
            ("Q?", "choice", ("5", "6"), "B"),
        ),
        (
            "mmlu",
            {"input": "Q?\nOptions:\nA A cat\nB0.5", "answer": "A"},
            ("Q?", "choice", ("A cat", "0.5"), "A"),
        ),
        (
            "bbh",
            {"examples": [{"input": "Q?\nOptions:\n(A) x\n(B) y", "target": "(B)"}]},
            ("Q?", "choice", ("x", "y"), "B"),
        ),
        (
            "bbh",
            {"examples": [{"input": "Q?\nOptions:\n- Yes\n- No", "target": "No"}]},
            ("Q?", "label", ("Yes", "No"), "No"),
        ),
        ("date", {"question": "Q?", "answer": " 05/01/2021"}, ("Q?", "date", (), "05/01/2021")),
        (
            "math",
            {"problem": "Q?", "solution": "\\boxed{1}, so $\\boxed{\\frac{1}{2}}$."},
            ("Q?", "latex", (), "\\frac{1}{2}"),
        ),
    ],
)
def test_a_record(write, read, dataset, record, expected):
    (example,) = read(dataset, write("set.json", [record]))
    assert summary(example) == expected


@pytest.mark.parametrize("dataset", DATASETS)
def test_another_dataset_s_file_is_refused(write, read, dataset):
    with pytest.raises(GraphMindError, match=r"set\.json"):
        read(dataset, write("set.json", [{"text": "Q?", "label": 1}]))


def test_gsm8k_keeps_the_published_solution(write, read):
    solution = "2 + 2 = <<2+2=4>>4\n#### 4"
    (example,) = read("gsm8k", write("train.jsonl", [{"question": "Q?", "answer": solution}]))
    assert (example.problem.id, example.solution) == ("train-0", solution)


def test_asdiv_xml(write, read):
    problem = "<Body>B.</Body><Question>Q?</Question><Answer>6 (cm); 15 (sq. cm)</Answer>"
    (example,) = read("asdiv", write("a.xml", f'<Set><Problem ID="n-1">{problem}</Problem></Set>'))
    assert summary(example) == ("B. Q?", "list", (), ("6", "15"))
    with pytest.raises(GraphMindError, match="not valid XML"):
        read("asdiv", write("a.xml", '<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>'))


def test_mmlu_csv_and_parquet_agree(write, read, tmp_path):
    row = {"question": "Q?", "subject": "logic", "choices": ["w", "x", "y", "z"], "answer": 2}
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist([row]), tmp_path / "test.parquet")
    for path in (write("logic_test.csv", "Q?,w,x,y,z,C\n"), tmp_path / "test.parquet"):
        (example,) = read("mmlu", path)
        assert summary(example) == ("Q?", "choice", ("w", "x", "y", "z"), "C")
        assert example.problem.task == "logic"


def test_math_archive_of_one_file_a_problem(write, read, tmp_path):
    record = {"problem": "Q?", "type": "Counting & Probability", "solution": "$\\boxed 2$"}
    write("MATH/test/counting/12.json", json.dumps(record, indent=4))
    (example,) = read("math", tmp_path / "MATH")
    assert (example.problem.id, example.gold) == ("counting_and_probability/12", "2")


@pytest.mark.parametrize("box", ["\\boxed{}", "\\boxed{ }", "\\fbox{}", "\\boxed{3}$, $\\boxed{}"])
def test_a_math_row_with_an_empty_box_has_no_gold(write, read, caplog, box):
    rows = [{"problem": "Q?", "solution": f"So ${each}$."} for each in (box, "\\boxed{0}")]
    examples = read("math", write("test.jsonl", "\n".join(map(json.dumps, rows))))
    assert [each.gold for each in examples] == [None, "0"]
    assert "not scored" in caplog.text


def test_clutrr_forms_agree(write, read):
    table = ",story,query,target,target_text\n0,[Al] met [Bo].,\"('Al', 'Bo')\",17,niece\n"
    question = "[Al] met [Bo].\nQuestion: How is [Bo] related to [Al]?"
    lines = [{"question": question, "answer": "sister-daughter #### niece"}]
    published, sot = read("clutrr", write("a.csv", table)), read("clutrr", write("a.jsonl", lines))
    assert summary(published[0]) == summary(sot[0])
    assert sot[0].gold == "niece"


def test_the_right_date_is_not_always_the_first_option(write, read):
    scores = {"right": 1, "wrong": 0, "worse": 0}
    rows = [{"input": f"Q{number}?", "target_scores": scores} for number in range(30)]
    examples = read("date", write("task.json", json.dumps({"examples": rows})))
    assert {each.gold for each in examples} == {"A", "B", "C"}
    assert {each.problem.choices["ABC".index(each.gold)] for each in examples} == {"right"}


def test_a_finqa_page_becomes_premises(write, read):
    (example,) = read("finqa", write("dev.json", [PAGE]))
    assert example.problem.premises == (
        "acme's sales rose 5%.",
        "table, (in millions): 2020; 2019.",
        "profit: 2020 is $1.5; 2019 is -32.",
        "costs fell (see note 2).",
    )
    assert (example.gold, example.program, example.evidence) == (
        "33.5",
        "subtract(1.5, -32)",
        (2, 3),
    )


@pytest.mark.parametrize(
    ("table", "lines"),
    [
        ([["cash", "$ 513"], ["debt", "438"]], ("cash: $513.", "debt: 438.")),
        (
            [["", "payments due in 2020", "payments due in 2021"], ["rent", "1", "2"]],
            ("table, payments due in: 2020; 2021.", "rent: 2020 is 1; 2021 is 2."),
        ),
    ],
)
def test_finqa_tables_without_a_header_or_with_a_long_one(write, read, table, lines):
    page = PAGE | {"table": table, "pre_text": [], "post_text": []}
    assert read("finqa", write("dev.json", [page]))[0].problem.premises == lines


@pytest.mark.parametrize(
    ("prompt", "rule", "question", "choices"),
    [
        (
            "A gift needs delivery.\n\nQ: Al kept it. Is it a gift?\nA: No\n\n"
            "Q: {{text}} Is it a gift?\nA:",
            "A gift needs delivery.",
            "Can I sue? Is it a gift?",
            ("Yes", "No"),
        ),
        (
            "Is the post about rent?\n\nLetter: It is due.\nLabels: Yes\n\nPost: {text}\nLabel:",
            "Is the post about rent?",
            "Post: Can I sue?\nIs the post about rent?",
            ("Yes", "No"),
        ),
        (
            "{{text}}\n\nQuestion: Does it name a court? Say yes or no.\nAnswer:",
            "",
            "Can I sue?\nDoes it name a court?",
            ("Yes", "No"),
        ),
        (
            "Question: Who pays?\nOption A: Buyer\nOption B: Seller\n\nDeal: Al pays.\n"
            "Answer: A\n\nDeal: {{text}}\nAnswer:",
            "Question: Who pays?",
            "Deal: Can I sue?\nWho pays?",
            ("Buyer", "Seller"),
        ),
    ],
)
def test_a_prompt_defines_a_legalbench_task(write, read, prompt, rule, question, choices):
    write("gifts/base_prompt.txt", prompt)
    answer = "No" if "No" in choices else "B"
    (example,) = read(
        "legalbench", write("gifts/test.tsv", f"answer\ttext\n{answer}\tCan I sue?\n")
    )
    problem = example.problem
    assert (problem.instruction, problem.question, problem.choices) == (rule, question, choices)
    assert (problem.id, problem.task, example.gold) == ("gifts/test-0", "gifts", answer)


def test_legalbench_labels_come_from_train_and_long_texts_become_premises(write, read):
    prompt = "Classify the following deed.\n\nLaw: {{law}}\nDeed: {{Deed Text}}\nLabel:"
    write("deeds/base_prompt.txt", prompt)
    write("deeds/train.tsv", "law\tdeed text\tanswer\nl\ta\tsale\nl\tb\tlease\n")
    long = "It is sold. " * 200
    path = write("deeds/test.tsv", f"law\tdeed text\tanswer\nl\tSold;\tsale\nl\t{long}\tsale\n")
    short, long = (each.problem for each in read("legalbench", path))
    assert (short.premises, short.question) == (("Law: l",), "Deed: Sold.\nClassify the deed.")
    assert short.choices == ("lease", "sale")
    assert (len(long.premises), long.question) == (201, "Classify the deed.")


def test_legalbench_says_what_it_skips_or_lacks(write, read, tmp_path, caplog):
    write("rule_qa/test.tsv", "text\tanswer\nWhy?\tBecause.\n")
    write("gifts/test.tsv", "text\tanswer\nAl kept it.\tNo\n")
    (example,) = read("legalbench", tmp_path)
    assert example.problem.question == "Al kept it.\nWhich label applies?"
    assert "rule_qa is not a classification task" in caplog.text
    assert "base_prompt.txt is missing" in caplog.text

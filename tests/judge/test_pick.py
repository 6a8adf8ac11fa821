"""`pick`, and the logs that it and `score` read.

`logs/` was written by lm-evaluation-harness 0.4.13 and Inspect AI 0.3.298, against `FakeServer`.
"""

import json
import sqlite3
from pathlib import Path

import pytest

import graphmind_jax as gm
from graphmind_jax import answers
from graphmind_jax.answers import guessing
from graphmind_jax.commands.main import run
from graphmind_jax.core.problem import Problem
from graphmind_jax.gnn import parts
from graphmind_jax.judge.logs import files
from graphmind_jax.judge.picking import choice
from graphmind_jax.judge.picking import files as picking

LOGS = Path(__file__).parent / "logs"
EGGS = "Ana has 4 boxes of 6 eggs. She eats 5 of the eggs. How many are left?"
PAGES = "Bo reads 7 pages a day for 3 days, and then 2 more. How many pages does he read?"
GOLD = [{"question": PAGES, "answer": 23}, {"question": EGGS, "answer": 19}]
RIGHT, SHORT = "4 * 6 = 24. 24 - 5 = 19. The answer is 19.", "4 * 6 = 24. The answer is 24."
READ = "7 * 3 = 21. 21 + 2 = 23. The answer is 23."
SAMPLES = [(EGGS, RIGHT), (PAGES, READ), (EGGS, SHORT), (EGGS, RIGHT)]


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, rows):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return name


def picks(replies, *flags):
    assert run(["pick", f"--replies={replies}", "--out=picks.jsonl", *flags]) == 0
    return [json.loads(line) for line in Path("picks.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("name", ["harness.jsonl", "inspect.eval", "inspect.json.gz"])
def test_another_tools_log_is_picked_from_and_scored(name):
    assert sorted((row["answer"], row["judged"]) for row in picks(LOGS / name)) == [
        *(("19", True), ("23", True))
    ]
    scored = gm.score(data=GOLD, replies=LOGS / name)
    assert (scored["accuracy"], scored["avg_samples"]) == (1, 3)


@pytest.mark.parametrize("held_whole", [0, 2**20])
def test_a_problems_samples_may_lie_anywhere(monkeypatch, held_whole):
    monkeypatch.setattr(files, "_HELD_WHOLE", held_whole)
    golds = {EGGS: 19, PAGES: 23}
    path = write(
        "rows.jsonl", [{"question": q, "answer": golds[q], "reply": r} for q, r in SAMPLES]
    )
    assert [(row["id"], row["reply"]) for row in picks(path)] == [("row-1", RIGHT), ("row-2", READ)]
    for data in (GOLD, path):
        scored = gm.score(data=data, replies=path, out=f"run{len(data)}")
        assert (scored["n"], scored["accuracy"], scored["avg_samples"]) == (2, 1, 2)


@pytest.mark.parametrize("flag", ["--requests", "--data"])
def test_a_batchs_failed_requests_are_counted_and_cast_no_vote(flag, capsys):
    asked = [{"messages": [{"role": "user", "content": q}]} for q, _ in [*SAMPLES, *SAMPLES[:2]]]
    write("in.jsonl", [{"custom_id": f"r{n}", "body": body} for n, body in enumerate(asked)])
    bodies = [
        {"choices": [{"message": {"content": r}, "finish_reason": "stop"}]} for _, r in SAMPLES
    ]
    ends = [{"status_code": 200, "body": body} for body in bodies]
    ends += [{"status_code": 500, "body": {"error": {"message": "24"}}}, None]
    write("out.jsonl", [{"custom_id": f"r{n}", "response": end} for n, end in enumerate(ends)])
    assert run(["pick", "--replies=out.jsonl", "--out=picks.jsonl"]) == 1
    assert "a batch's --requests" in capsys.readouterr().err
    found = picks("out.jsonl", f"{flag}=in.jsonl")
    assert [(row["answer"], row["failed"]) for row in found] == [("19", 1), ("23", 1)]
    scored = gm.score(data=GOLD, replies="out.jsonl", requests="in.jsonl")
    assert (scored["accuracy"], scored["avg_samples"], scored["failed_requests"]) == (1, 2, 2)


def test_a_cut_run_resumes_and_no_other_file_is_touched(capsys):
    rows = [{"question": EGGS, "replies": [RIGHT, SHORT]}, {"question": PAGES, "replies": [READ]}]
    whole, out = picks(write("pool.jsonl", rows)), Path("picks.jsonl")
    out.write_bytes(out.read_bytes()[:-30])
    assert picks("pool.jsonl") == whole == picks("pool.jsonl")
    for replies, target in ((write("other.jsonl", rows[::-1]), out), ("pool.jsonl", "pool.jsonl")):
        before = Path(target).read_bytes()
        assert run(["pick", f"--replies={replies}", f"--out={target}"]) == 1
        assert "choose another --out" in capsys.readouterr().err
        assert Path(target).read_bytes() == before


def test_one_unreadable_reply_changes_nothing():
    counting = " ".join(f"{n} + 1 = {n + 1}." for n in range(1, 250)) + " The answer is 24."
    alone, beside = (gm.pick(EGGS, [SHORT, RIGHT, *more]) for more in ([], [counting]))
    assert (beside.answer, beside.judged) == (alone.answer, alone.judged) == ("19", True)


@pytest.mark.parametrize(
    ("question", "replies", "answer", "reason"),
    [
        ("Solve $x^2 = 49$ for $x > 0$.", ["#### 7", "#### 7", "#### 9"], "7", "only English"),
        ("What is 1 of 2 parts?", [r"\boxed{\frac{1}{2}}"] * 2, r"\frac{1}{2}", "are numbers"),
        ("Norway's capital?", ["The answer is Oslo."] * 2, "Oslo", "are numbers"),
        (EGGS, [f"#### {n}" for n in (*range(300), 7)], "7", "at most 256"),
        (EGGS, ["", "I cannot tell."], None, "no reply has an answer"),
    ],
)
def test_where_the_vote_chooses_it_says_why(question, replies, answer, reason):
    pick = gm.pick(question, replies)
    assert (pick.answer, pick.judged) == (answer, False) and reason in pick.reason


def test_agreement_raises_the_confidence():
    split, agreed = (gm.pick(EGGS, [RIGHT, other, other]).confidence for other in (SHORT, RIGHT))
    assert 0 < split < agreed < 1


def test_very_many_spellings_still_vote_by_their_value():
    assert answers.vote([*map(str, range(900)), "7.0"], Problem("", "?")) == "7"


@pytest.mark.parametrize(
    ("usual", "other", "answer"),
    [
        ("The answer is 3:45 PM.", "The answer is 3:05 PM.", "3:45 PM"),
        ("Yes, 84 is more than 80.", "No, 19 is less than 80.", "Yes"),
        ("84 > 19 > 3. Answer: B", "84 > 19 > 3. Answer: C", "B"),
        ("The answer is July 20, 1969.", "The answer is May 20, 1969.", "07/20/1969"),
        ("The answer is Apollo 11.", "The answer is Gemini 11.", "Apollo 11"),
        ("The answer is 2 and 3.", "The answer is 2 and 5.", "2, 3"),
        ("Answer: she has about 19 eggs left.", "The answer is 20.", "19"),
        ("The answer is About 19.", "The answer is 20.", "19"),
    ],
)
def test_an_answer_with_digits_need_not_be_a_number(usual, other, answer):
    pick = gm.pick("Which is it?", [other, usual, usual])
    assert (pick.answer, pick.reply) == (answer, usual)


@pytest.mark.parametrize("replies", [None, 5, {"a": RIGHT}, RIGHT])
def test_replies_that_are_no_list_are_refused(replies):
    with pytest.raises(gm.GraphMindError, match="list of texts"):
        gm.pick(EGGS, replies)


@pytest.mark.parametrize(("ids", "problems"), [("abb", ["a", "b"]), ("abc", ["a"])])
def test_ids_that_repeat_name_problems_and_others_samples(ids, problems):
    rows = [{"id": name, "question": "Who?", "reply": "Li"} for name in ids]
    assert [row["id"] for row in picks(write("rows.jsonl", rows))] == problems


def test_requests_that_differ_in_any_message_are_different_problems():
    def request(name):
        turns = [{"role": "system", "content": f"Of {name}."}, {"role": "user", "content": "Who?"}]
        return {"custom_id": name, "body": {"messages": turns}}

    def reply(name):
        body = {"choices": [{"message": {"content": f"The answer is {name}."}}]}
        return {"custom_id": name, "response": {"status_code": 200, "body": body}}

    names = ["Li", "Bo"]
    write("in.jsonl", map(request, names))
    rows = picks(write("out.jsonl", map(reply, names)), "--requests=in.jsonl")
    assert [row["answer"] for row in rows] == names


def test_a_long_file_is_shared_among_processes_and_gives_the_same_rows(monkeypatch):
    pools = [(EGGS, [RIGHT, SHORT]), (PAGES, [READ]), ("Is it so?", ["Yes.", "No.", "Yes."])] * 4
    path = write(
        "pool.jsonl", [{"id": n, "question": q, "replies": r} for n, (q, r) in enumerate(pools)]
    )
    monkeypatch.setattr(choice, "_AT_ONCE", 2)
    alone = picks(path)
    Path("picks.jsonl").unlink()
    monkeypatch.setattr(parts, "_given", {})  # Another test's own layer would keep it here.
    monkeypatch.setattr(choice, "_WORTH_A_PROCESS", 1)
    monkeypatch.setattr(choice, "cores", lambda: 2)
    monkeypatch.setattr(choice, "_opened", None)  # So this process cannot be the one to judge.
    assert picks(path) == alone
    assert [row["answer"] for row in alone] == ["19", "23", "Yes"] * 4


@pytest.mark.parametrize(
    "table",
    [
        "table: 2023; 2024.\nnet sales: 2023 is $840; 2024 is $966.",
        "| year | sales |\n| 2023 | $840 |\n| 2024 | $966 |",
        "year\tsales\n2023\t$840\n2024\t$966",
    ],
)
def test_a_page_with_a_table_is_left_to_the_vote(table):
    replies = ["(840 - 966) / 966 = -0.13. The answer is -13%."] * 2
    replies += ["(966 - 840) / 840 = 0.15. The answer is 15%."]
    pick = gm.pick(f"{table}\nWhat was the percentage change from 2024 to 2023?", replies)
    assert (pick.answer, pick.judged) == ("-13", False)


@pytest.mark.parametrize(
    "content", [b'{"id": "a", "question": "Caf\xe9?"}', b'{"id": "a", "answer": 4, "question": "Wh']
)
def test_another_file_of_one_line_is_not_taken_for_a_torn_pick(content):
    Path("other.jsonl").write_bytes(content)
    pool = write("pool.jsonl", [{"question": "Who?", "replies": ["Li"]}])
    assert run(["pick", f"--replies={pool}", "--out=other.jsonl"]) == 1
    assert Path("other.jsonl").read_bytes() == content


def test_a_pick_may_be_torn_at_any_byte():
    picks(write("pool.jsonl", [{"id": 'a": "', "question": "Who?", "replies": ['"é": \\\nLi']}]))
    line = Path("picks.jsonl").read_bytes().rstrip()
    assert all(picking._is_torn(line[:size]) for size in range(1, len(line)))


def test_a_full_disk_is_named_and_loses_no_pick(monkeypatch, capsys):
    def cramped(name):
        spool = connect(name)
        spool.execute("PRAGMA max_page_count = 2")
        return spool

    before, connect = (
        picks(write("pool.jsonl", [{"question": "Who?", "reply": "Li"}])),
        sqlite3.connect,
    )
    monkeypatch.setattr(sqlite3, "connect", cramped)
    assert run(["pick", "--replies=pool.jsonl", "--out=picks.jsonl"]) == 1
    assert "disk is full" in capsys.readouterr().err
    assert [json.loads(Path("picks.jsonl").read_text())] == before


EVEN, CRATES = "Which are even? A) 4 B) 7 C) 10 D) 13", "What is 7 * 9?\nA. 16\nB. 63\nC. 72"


@pytest.mark.parametrize(
    ("question", "said", "answer"),
    [
        (EVEN, ["B", "A,C", "C, A"], "A, C"),
        (EVEN, ["B", "AC", "(C) and (A)"], "A, C"),
        (EVEN, ["A, B", "(B) a seven", "b"], "B"),
        ("Which are even?", ["B", "A C", "C and A"], "A, C"),
        (CRATES, ["(A)", "(B)", "(B) 63"], "B"),
        (CRATES, ["A", "B. 63", "63"], "B"),
        (CRATES, ["A", r"\boxed{\text{(B)}}", "option b"], "B"),
        ("Which is it?", ["A", "B) 63", "B"], "B"),
        ("Sort them. A) 4 B) 7 C) 1", ["A, B, C", "C, A, B", "C,A,B"], "C, A, B"),
        ("Which language?", ["C", "Go", "Go"], "Go"),
    ],
)
def test_an_options_spellings_vote_together(question, said, answer):
    pick = gm.pick(question, [f"The answer is {each}." for each in said])
    assert pick.answer.replace(" ", "") == answer.replace(" ", "") and pick.confidence > 0.8


@pytest.mark.parametrize(
    ("question", "reply", "number"),
    [
        ("Who wrote Emma?", "Jane Austen wrote it in 1815.", None),
        ("In which city is the 2nd tallest tower?", "The answer is Paris, built in 1889.", None),
        ("What is the capital of Peru?", "Lima, with 10 million people.", None),
        ("Who has the highest total?", "3 * 4 = 12, so Ann leads with 12.", None),
        ("Write a function that says how many there are.", "def f(x):\n    return x[0]", None),
        ("Qui a écrit Emma ?", "Jane Austen, en 1815.", None),
        ("When did Emma appear?", "Jane Austen wrote it in 1815.", "1815"),
        ("Ann, who has 4 eggs, eats 1. Find what is left.", "4 - 1 = 3, so 3 are left.", "3"),
        ("What is the boiling point of water?", "Water boils at 100 degrees.", "100"),
        ("Ann a 4 œufs et en mange 1. Combien en reste-t-il ?", "Il en reste donc 3.", "3"),
    ],
)
def test_a_number_is_the_answer_only_where_one_is_asked_for(question, reply, number):
    problem = guessing.with_kind(Problem("", question), [reply])
    assert (answers.extract(reply, problem) if problem.kind == "number" else None) == number


def test_the_compiled_judge_is_kept_in_the_cache_folder(tmp_path, monkeypatch):
    folders = []
    monkeypatch.setattr("graphmind_jax.gnn.devices.keep_compilations", folders.append)
    gm.pick("Why?", ["The answer is because."], cache_dir=tmp_path)
    assert folders == [tmp_path]

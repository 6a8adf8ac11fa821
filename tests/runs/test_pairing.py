"""Which problem a row of replies belongs to, and what a second scoring may replace."""

import json
import random

import pytest

import graphmind_jax as gm

PROBLEMS = [{"question": f"What is {n} + 1,000?", "answer": n + 1000} for n in range(12)]
ROWS = [{"question": p["question"], "reply": f"#### {p['answer']}"} for p in PROBLEMS]


def written(path, rows):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("numbered", [False, True])
def test_rows_in_any_order_find_their_question(seed, numbered):
    rows = random.Random(seed).sample(ROWS, len(ROWS))
    rows = [row | {"id": n} for n, row in enumerate(rows)] if numbered else rows
    assert gm.score(data=PROBLEMS, replies=rows)["accuracy"] == 1
    assert gm.score(data=PROBLEMS, replies=rows, limit=5)["accuracy"] == 1


def test_spacing_and_case_do_not_matter_but_an_operator_does():
    problems = [
        {"question": "What is 3+5?", "answer": 8},
        {"question": "What is 3*5?", "answer": 15},
    ]
    rows = [
        {"question": "what is 3 * 5?\n", "reply": "15"},
        {"question": "What is 3 + 5?", "reply": "8"},
    ]
    assert gm.score(data=problems, replies=rows)["accuracy"] == 1


def test_the_first_rows_of_a_pool_are_scored_on_their_own_problems():
    scored = gm.score(data=PROBLEMS, replies=ROWS[:5], limit=5)
    assert (scored["n"], scored["accuracy"]) == (5, 1)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (ROWS[:5], "is missing the ids"),
        ([*ROWS[1:], ROWS[1]], "is missing the id 'row-1'"),
        ([{"question": ROWS[0]["question"], "replies": ["1"]}] * 2, "2 rows for the 1 problem"),
        ([*ROWS[1:], {"question": "Who?", "reply": "1"}], "row 12 asks 'Who"),
        ([*ROWS[1:], {"reply": "1"}], "row 12 has no question"),
        ([row | {"id": f"row-{12 - n}"} for n, row in enumerate(ROWS)], "has the question of"),
    ],
)
def test_rows_that_do_not_pair_up_are_refused(rows, cause):
    with pytest.raises(gm.GraphMindError, match=cause):
        gm.score(data=PROBLEMS, replies=rows)


def test_a_scoring_is_replaced_only_by_one_of_the_same_files(tmp_path):
    data, replies = written(tmp_path / "a.jsonl", PROBLEMS), written(tmp_path / "r.jsonl", ROWS)
    same = {"data": data, "replies": replies, "out": tmp_path / "run"}
    gm.score(**same)
    before = (tmp_path / "run" / "results.jsonl").read_bytes()
    for other in (
        {"data": written(tmp_path / "b.jsonl", [p | {"answer": 1} for p in PROBLEMS])},
        {"replies": written(tmp_path / "other" / "r.jsonl", ROWS)},
        {"limit": 3},
    ):
        with pytest.raises(gm.GraphMindError, match="holds a different run"):
            gm.score(**same | other)
    assert (tmp_path / "run" / "results.jsonl").read_bytes() == before
    written(replies, [row | {"reply": "#### 1000"} for row in ROWS])
    assert gm.score(**same)["accuracy"] == 1 / 12

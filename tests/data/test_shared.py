"""The real benchmark files: each loads whole, and its golds score as they should."""

from fractions import Fraction

import pytest

from graphmind_jax.answers import extract, gold_text, is_correct
from graphmind_jax.core.problem import AnswerKind

# The rows of all files, and the test split of the folder, as the publishers count them.
ROWS = {
    "gsm8k": (7473 + 1319 + 1319, 1319),
    "svamp": (1000 + 1000, 1000),
    "multiarith": (600 + 596, 600),
    "asdiv": (2305 + 2097, 2305),
    "aqua": (3 * 254, 254),
    "mmlu": (974 + 9994, 974),
    "bbh": (6511 + 3320, 6511),
    "date": (369 + 358, 369),
    "clutrr": (1042, 1042),
    "math": (500 + 2956, 500),
    "finqa": (100 + 200 + 291 + 42 + 100 + 379 + 61 + 500, 554),
    "legalbench": (3208 + 115, 3208),
}


def wrong_answer(example):
    problem, gold = example.problem, gold_text(example)
    match problem.kind:
        case AnswerKind.CHOICE:
            return "B" if gold == "A" else "A"
        case AnswerKind.LABEL | AnswerKind.LABEL_SET:
            return next(label for label in problem.choices if label != gold)
        case AnswerKind.DATE:
            return f"{gold[:-4]}{int(gold[-4:]) + 1}"
        case AnswerKind.NUMBER | AnswerKind.FINQA if gold not in ("yes", "no"):
            return str(Fraction(gold) + 1)
        case AnswerKind.FINQA:
            return "no" if gold == "yes" else "yes"
        case _:
            return f"1{gold}" if gold.isdigit() else f"{gold}, 987"


def scores(answer, example):
    return is_correct(extract(f"So we are done. The answer is {answer}.", example.problem), example)


@pytest.mark.parametrize("dataset", ROWS)
def test_every_file_loads_whole_and_every_gold_scores(shared, read, dataset):
    folder = shared / "data" / dataset
    files = sorted(path for path in folder.rglob("*.*") if path.suffix != ".txt")
    examples = [example for path in files for example in read(dataset, path)]
    test = read(dataset, folder)
    assert (len(examples), len({each.problem.id for each in test})) == ROWS[dataset]
    assert [each.gold for each in examples if not scores(gold_text(each), each)] == []
    some = examples[:: 97 if dataset == "math" else 11]  # A wrong expression goes to sympy.
    assert [each.gold for each in some if scores(wrong_answer(each), each)] == []


def test_finqa_programs_reach_their_gold_through_the_premises(shared, read):
    examples = read("finqa", shared / "data" / "finqa", split="dev")
    assert len(examples) == 200
    assert all(each.evidence for each in examples)
    assert [each.program for each in examples if not scores(each.program, each)] == []


def test_legalbench_rules_hold_no_worked_example(shared, read):
    examples = read("legalbench", shared / "data" / "legalbench", split="train")
    assert len(examples) == 115
    for problem in (each.problem for each in examples):
        assert problem.instruction
        assert problem.question[12:60] not in problem.instruction
        assert len(problem.instruction) < 700

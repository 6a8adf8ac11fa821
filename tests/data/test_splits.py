import pytest

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.data import is_validation


def rows(name, count, start=0):
    return [{"question": f"{name} {n}?", "answer": str(n)} for n in range(start, start + count)]


def questions(examples):
    return [each.problem.question for each in examples]


@pytest.fixture
def folder(write, tmp_path):
    write("train.jsonl", [*rows("Train", 200), {"question": "TEST  0?", "answer": "0"}])
    write("train_socratic.jsonl", rows("Socratic", 2))
    write("dev.jsonl", rows("Dev", 3))
    write("test.jsonl", rows("Test", 50))
    write("sot_test.jsonl", rows("SoT", 4))
    write("example_model_solutions.jsonl", [{"other": 1}])
    return tmp_path


def test_a_folder_gives_one_version_of_one_split(read, folder):
    assert questions(read("gsm8k", folder)) == [f"Test {n}?" for n in range(50)]
    assert len(read("gsm8k", folder, data_version="sot")) == 4
    assert len(read("gsm8k", folder, split="dev")) == 3


def test_train_leaves_out_what_test_has_and_says_so(read, folder, caplog):
    assert questions(read("gsm8k", folder, "train")) == [f"Train {n}?" for n in range(200)]
    assert "left out 1 train problems" in caplog.text


def test_validation_is_a_fixed_tenth_of_train(read, folder):
    validation = read("gsm8k", folder, split="validation", seed=5)
    assert validation == tuple(filter(is_validation, read("gsm8k", folder, split="train")))
    assert set(validation) <= set(read("gsm8k", folder / "train.jsonl", split="validation"))
    assert 10 <= len(validation) <= 30


def test_dev_stands_in_for_a_missing_train_split(read, folder):
    (folder / "train.jsonl").unlink()
    assert questions(read("gsm8k", folder, "train")) == ["Dev 0?", "Dev 1?", "Dev 2?"]
    (folder / "dev.jsonl").unlink()
    with pytest.raises(GraphMindError, match="no train split: add --resplit"):
        read("gsm8k", folder, "train")


def test_a_file_is_read_whole_but_not_as_another_split(read, folder):
    assert len(read("gsm8k", folder / "train.jsonl")) == 201
    with pytest.raises(GraphMindError, match=r"holds test problems.*--resplit"):
        read("gsm8k", folder / "test.jsonl", split="train")
    with pytest.raises(GraphMindError, match="holds train problems"):
        read("gsm8k", folder / "train.jsonl", split="test")


def test_samples_are_seeded_nested_and_in_file_order(read, folder, write):
    everything = read("gsm8k", folder)
    ten, twenty = (read("gsm8k", folder, limit=limit) for limit in (10, 20))
    assert len(ten) == 10
    assert set(ten) < set(twenty)
    assert list(twenty) == [each for each in everything if each in twenty] != list(everything[:20])
    assert read("gsm8k", folder, limit=10, seed=1) != ten
    assert read("gsm8k", folder, limit=10, seed=1, sample_seed=0) == ten
    assert read("gsm8k", folder, limit=99) == everything
    reordered = write("other/copy.jsonl", rows("Test", 50)[::-1])
    assert set(questions(read("gsm8k", reordered, limit=10))) == set(questions(ten))


def test_resplit_is_80_20_and_moves_with_its_own_seed_only(read, write):
    path = write("all.jsonl", rows("Q", 100))
    train, test = (read("svamp", path, split, resplit=True) for split in ("train", "test"))
    assert (len(train), len(test), len({*train, *test})) == (80, 20, 100)
    assert read("svamp", path, resplit=True, seed=1) == test
    assert read("svamp", path, resplit=True, split_seed=1) != test
    assert set(read("svamp", path, resplit=True, split="validation")) < set(train)


@pytest.mark.parametrize("seed", range(3))
def test_resplit_keeps_repeated_questions_together(read, write, seed):
    path = write("all.jsonl", rows("Q", 30) + rows("q ", 30))
    train, test = (
        {each.gold for each in read("svamp", path, split, resplit=True, split_seed=seed)}
        for split in ("train", "test")
    )
    assert (len(train), len(test), train & test) == (24, 6, set())


def test_tasks_are_chosen_by_name_or_pattern_and_split_alike(read, write, tmp_path):
    for task in ("sum_a", "sum_b", "count"):
        write(f"{task}.json", [{"input": f"{task} {n}?", "target": "1"} for n in range(10)])
    assert {e.problem.task for e in read("bbh", tmp_path, task="sum_*")} == {"sum_a", "sum_b"}
    alone = read("bbh", tmp_path / "count.json", resplit=True)
    assert len(alone) == 2
    assert read("bbh", tmp_path, task="Count", resplit=True) == alone
    with pytest.raises(GraphMindError, match="--task=cont matches nothing: choose from count"):
        read("bbh", tmp_path, task="count,cont")


def test_ids_are_unique_across_the_files_of_a_folder(read, write, tmp_path):
    write("a/quiz.jsonl", rows("A", 1))
    write("b/quiz.jsonl", rows("B", 1))
    ids = [each.problem.id for each in read("custom", tmp_path)]
    assert ids == ["a/quiz.jsonl:row-1", "b/quiz.jsonl:row-1"]


def test_a_missing_path_or_an_empty_folder(read, tmp_path):
    with pytest.raises(GraphMindError, match="does not exist"):
        read("gsm8k", tmp_path / "none.jsonl")
    with pytest.raises(GraphMindError, match="holds no data files"):
        read("gsm8k", tmp_path)
